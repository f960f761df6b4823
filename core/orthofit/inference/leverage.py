"""Wider intervals for a time series in which a few large shocks carry the estimate."""

from dataclasses import dataclass, replace

import numpy as np

from orthofit.inference.covariance import Covariance
from orthofit.inference.estimates import Estimates
from orthofit.inference.jackknife import unit_count
from orthofit.inference.parameters import Parameters
from orthofit.numerics.distributions import critical_value, two_sided_p

_FEW = 20
"""Where more rows carry the estimate, the allowance would be only a few per cent."""


@dataclass(frozen=True)
class FewShocks:
    """A standard error that is `stretch` times as large, with Student's t."""

    stretch: float
    df: float
    note = "The interval and p allow for a few large shocks carrying the estimate."

    def margins(self, critical: float, se: float) -> tuple[float, float]:
        level = min(1 - two_sided_p(critical), 1 - 1e-12)
        return (self.stretch * se * critical_value(level, self.df),) * 2


def with_few_shocks(found: Estimates, parameters: Parameters, n: int) -> Estimates:
    """A large shock pulls the line to itself, which hides its own noise from Newey and West's formula.

    A jackknife overcorrects that by as much again, so the stretch goes half the way, as HC2 does.
    """
    rows = unit_count(parameters.outcome_loadings, None) + 1
    careful, plain = (
        np.sum(parameters.contributions(Covariance(kind, n)) ** 2, axis=0) for kind in ("jackknife", "hc0")
    )
    few = np.flatnonzero((rows < _FEW) & (plain > 0)).tolist()
    added = [(row, FewShocks(float(careful[row] / plain[row]) ** 0.25, float(rows[row]))) for row in few]
    return replace(found, widenings=[*found.widenings, *added])
