"""A fitted analysis, and everything that can be shown of it."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

from orthofit.analysis.running import estimation_of, label_of, labelled, labels_for
from orthofit.analysis.specification import Analysis, Label
from orthofit.api.result import DMLResult
from orthofit.arrays import Ints
from orthofit.checks.modifiers import circular
from orthofit.data.column import Column
from orthofit.data.fingerprint import fingerprint
from orthofit.data.options import COMMAND_LIMITS, Limits
from orthofit.data.preparing import sample_column
from orthofit.data.sample import Sample
from orthofit.data.table import DataTable
from orthofit.data.transforms import with_derived
from orthofit.diagnostics.baselines import baseline_estimates, baseline_fits
from orthofit.diagnostics.sensitivity import BiasModel, Sensitivity
from orthofit.engine.estimation import Estimation
from orthofit.inference.estimates import Estimates
from orthofit.work import Work

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Study:
    analysis: Analysis
    table: DataTable
    """With the derived columns."""
    fit: Estimation
    """Under the columns' own names."""
    as_read: DataTable
    """Before codes and merges, as a fingerprint must see it."""
    _baseline_fits: dict[str, Estimation]
    _refits: dict[Hashable, Any] = field(default_factory=dict)

    @classmethod
    def start(
        cls,
        analysis: Analysis,
        table: DataTable,
        limits: Limits = COMMAND_LIMITS,
        on_repeat: Callable[[Estimation], None] | None = None,
    ) -> Work["Study"]:
        fit = yield from estimation_of(analysis, table, limits, on_repeat)
        return cls(analysis.effective(), with_derived(table, analysis.preparation), fit, table, baseline_fits(fit))

    def updated(self, analysis: Analysis) -> "Study":
        """For a change that needs no refit."""
        if self.analysis.needs_refit(analysis):
            raise ValueError("This change needs a new fit.")
        how = analysis.effective()
        return replace(self, analysis=how, fit=self.fit.with_inference(how.level, how.vcov, how.lags))

    @cached_property
    def labels(self) -> tuple[Label, ...]:
        return labels_for(self.analysis, self.table)

    @cached_property
    def estimation(self) -> Estimation:
        return labelled(self.fit, self.labels)

    @cached_property
    def result(self) -> DMLResult:
        return DMLResult(self.estimation)

    @cached_property
    def baselines(self) -> dict[str, Estimates]:
        return baseline_estimates(self._baseline_fits, self.fit)

    @property
    def focus(self) -> int:
        return focus_of(self.analysis, self.fit.sample)

    @cached_property
    def bias(self) -> BiasModel:
        return BiasModel(self.estimation, self.focus)

    @cached_property
    def sensitivity(self) -> Sensitivity | None:
        how = self.analysis
        return None if self.fit.model.instrumented else self.bias.bounds(how.cf_y, how.cf_d, how.rho, how.null)

    @property
    def row_numbers(self) -> Ints:
        """In the file, of the rows analysed."""
        return self.table.row_numbers[self.fit.sample.rows]

    def column(self, name: str, as_groups: bool = False) -> Column:
        """One that effects may vary with: in the rows analysed, under its label."""
        roles = self.analysis.roles
        own, *affected = (self.table.column(each) for each in (name, roles.outcome, *roles.treatments))
        if source := next((each for each in affected if own.comes_from(each)), None):
            raise circular(own.name, source.sources[0])
        column = sample_column(self.table, self.fit.sample, name, as_groups)
        return replace(column, name=label_of(self.labels, column.name))

    def remembered(self, key: Hashable, work: Callable[[], Work[T]]) -> Work[T]:
        """A refit is done once, however the level or the labels change afterwards."""
        if key not in self._refits:
            self._refits[key] = yield from work()
        return self._refits[key]


def focus_of(analysis: Analysis, sample: Sample) -> int:
    """The place of the treatment that follow-ups are about."""
    names = [(variable.name, variable.source) for variable in sample.treatments]
    return next((place for place, own in enumerate(names) if analysis.focus in own), 0)


def stamped(analysis: Analysis, table: DataTable) -> Analysis:
    """The analysis with a fingerprint of the file's columns that it uses."""
    steps = analysis.preparation
    names = [
        *(name for names in analysis.roles.by_role().values() for name in names),
        *(step.column for step in steps.filters),
        *(name for step in steps.derived for name in step.inputs),
        *filter(None, (analysis.subgroups, analysis.curve, *analysis.modifiers)),
    ]
    derived = {step.name for step in steps.derived}
    return replace(analysis, data=fingerprint(table, (name for name in names if name and name not in derived)))
