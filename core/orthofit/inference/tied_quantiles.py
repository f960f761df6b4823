"""Intervals for the quantiles of an outcome with ties, such as a score in whole points or a heap at zero.

Such a quantile has no normal error: it stands still, or jumps to the next value. Its distribution function does have
one, so the interval holds every value that an error of that size could make the quantile (Woodruff 1952).
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from orthofit.arrays import Floats
from orthofit.inference.covariance import Covariance
from orthofit.inference.intervals import Widening
from orthofit.inference.solver import Score, Solution

_SHARES = np.linspace(0, 1, 65)
"""The ways of dividing a squared critical value among the quantiles that an estimate compares."""


@dataclass(frozen=True, eq=False)
class Staircase:
    """A distribution function around one of its quantiles."""

    values: Floats
    """The outcome's distinct values, in rising order."""
    excess: Floats
    """At each, the share of rows at or below it, less the quantile's level."""
    influence: Floats
    """Rows × 2: each row's influence on that share at the quantile, and at the value before it."""

    def quantile(self, error: Floats | float = 0.0) -> Floats:
        """Where the quantile would be, had the shares been overestimated by this much."""
        return np.asarray(self.values[np.searchsorted(self.excess, error).clip(max=len(self.values) - 1)])


@dataclass(frozen=True, eq=False)
class TiedScore(Score):
    """The linear form of a quantile's score, with the staircase that its interval is read from."""

    staircase: Staircase = field(kw_only=True)


@dataclass(frozen=True, eq=False)
class _Jumps:
    """How far a sum of quantiles can move while the errors of their shares stay inside a ball."""

    parts: tuple[tuple[float, Staircase | None, float], ...]
    """Each quantile's multiplier, its staircase, and the standard error of its share or, without ties, of itself."""

    note = "Many rows share a value, so an interval reaches every value that the quantiles could jump to."

    def margins(self, critical: float, se: float) -> tuple[float, float]:
        return self._furthest(-critical), self._furthest(critical)

    def _furthest(self, critical: float) -> float:
        best, count = np.zeros(len(_SHARES)), len(_SHARES)
        spent = np.subtract.outer(np.arange(count), np.arange(count))
        for multiplier, staircase, se in self.parts:
            errors = np.sign(multiplier) * critical * se * np.sqrt(_SHARES)
            moves = np.abs(errors if staircase is None else staircase.quantile(errors) - staircase.quantile())
            best = np.where(spent >= 0, best[spent] + abs(multiplier) * moves, 0.0).max(axis=1)
        return float(f"{best[-1]:.12g}")  # An end that is meant to be a whole number must hold that number.


def jump_widenings(
    solutions: Sequence[Solution], gradient: Floats, covariance: Covariance
) -> list[tuple[int, Widening]]:
    """A widening for each parameter that draws on a tied quantile. Every solution must then be of one quantile."""
    staircases = [each.score.staircase if isinstance(each.score, TiedScore) else None for each in solutions]
    if not any(staircases):
        return []
    errors = [
        float(np.sqrt(covariance.of(own.influence if own else each.influence).diagonal().max()))
        for each, own in zip(solutions, staircases, strict=True)
    ]
    parts = [tuple(each for each in zip(row, staircases, errors, strict=True) if each[0]) for row in gradient.tolist()]
    return [(row, _Jumps(own)) for row, own in enumerate(parts) if any(staircase for _, staircase, _ in own)]
