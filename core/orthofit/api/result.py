"""What an estimator returns."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from orthofit.arrays import Floats
from orthofit.checks.findings import fit_findings, sample_findings
from orthofit.diagnostics.learning import LearnerRow, learner_rows
from orthofit.engine.estimation import Estimation
from orthofit.errors import Finding


def _statistic(name: str) -> Any:
    def read(result: "DMLResult") -> float | Floats:
        values = getattr(result.estimation.estimates, name)
        return float(values[0]) if len(values) == 1 else values.copy()

    return property(read)


@dataclass(frozen=True, eq=False, repr=False)
class DMLResult:
    estimation: Estimation

    theta = _statistic("theta")
    se = _statistic("se")
    ci_lower = _statistic("ci_lower")
    ci_upper = _statistic("ci_upper")

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        return (*sample_findings(self.estimation.sample), *fit_findings(self.estimation))

    @property
    def learner_table(self) -> list[LearnerRow]:
        return learner_rows(self.estimation)
