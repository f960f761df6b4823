"""Intervals for an outcome that is concentrated in a few rows, such as a rare event.

An arm that happens to hold no event shows no variance, so a standard error alone is far too small. Every estimate is
a difference between two weighted means of the outcome. Each gets Wilson's score interval, and the two are combined as
in Newcombe (1998).
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from orthofit.arrays import Floats
from orthofit.inference.estimates import Estimates
from orthofit.inference.parameters import Parameters
from orthofit.numerics.averages import effective_count, mean, share_unexplained

FEW_EVENTS = 10
"""With fewer than this in an arm, the normal approximation to a count fails."""

_SKEWED_BELOW = 0.25
"""An outcome with many values is treated as an event of this probability or less, with the same mean and variance."""


@dataclass(frozen=True)
class _Arm:
    """One weighted mean of events, with Wilson's interval."""

    total: float
    """The sum of its rows' weights in the estimate."""
    rate: float
    rows: float
    """Their effective number."""

    def margins(self, critical: float) -> tuple[float, float]:
        share = critical**2 / self.rows
        shift = share * (0.5 - self.rate)
        half = math.sqrt(share * self.rate * (1 - self.rate) + share**2 / 4)
        return self.total * (half - shift) / (1 + share), self.total * (half + shift) / (1 + share)


@dataclass(frozen=True)
class ScoreInterval:
    """Newcombe's interval for one arm's mean less another's, as a widening of Wald's."""

    added: _Arm
    subtracted: _Arm
    note = (
        "The outcome is concentrated in few rows, so the interval and p allow for that with a score interval per arm."
    )

    def margins(self, critical: float, se: float) -> tuple[float, float]:
        (low, high), (other_low, other_high) = self.added.margins(critical), self.subtracted.margins(critical)
        return math.hypot(low, other_high), math.hypot(high, other_low)


@dataclass(frozen=True, eq=False)
class Events:
    """An outcome as a number of events in each row."""

    counts: Floats
    size: float
    """What one event adds to the outcome, less the part that the controls predict."""
    two_valued: bool

    def interval(self, weights: Floats, design_effect: float) -> ScoreInterval | None:
        """The interval of the estimate Σ weight × outcome; None if both arms have enough events."""
        arms = []
        for side in (1.0, -1.0):
            own = np.maximum(side * self.size * weights, 0.0)
            if not own.any():
                arms.append(_Arm(0.0, 0.5, math.inf))  # One arm's mean has nothing subtracted.
                continue
            arms.append(_Arm(own.sum(), min(mean(self.counts, own), 1.0), effective_count(own) / design_effect))
        fewest = min(arm.rows * (min(arm.rate, 1 - arm.rate) if self.two_valued else arm.rate) for arm in arms)
        return ScoreInterval(*arms) if fewest < FEW_EVENTS else None


def with_score_intervals(found: Estimates, parameters: Parameters, events: Events) -> Estimates:
    """The estimates, widened wherever an arm has few events."""
    widenings = []
    for row, if_independent in enumerate((parameters.influence**2).sum(axis=0).tolist()):
        design_effect = max(found.vcov[row, row] / if_independent, 1.0) if if_independent else 1.0
        if interval := events.interval(parameters.outcome_loadings[:, row], design_effect):
            widenings.append((row, interval))
    return replace(found, widenings=widenings)


def events_of(outcome: Floats, residuals: Floats, weights: Floats | None) -> Events | None:
    """The outcome as events, counted from the end of its range that most rows are near. None if it is spread out."""
    counted = outcome if weights is None else outcome[weights > 0]
    low, high = counted.min(), counted.max()
    excess = outcome - (low if mean(outcome, weights) - low <= (high - low) / 2 else high)
    first, second = mean(excess, weights), mean(excess**2, weights)
    two_valued = not ((counted > low) & (counted < high)).any()
    if not first or (first**2 > _SKEWED_BELOW * second and not two_valued):
        return None
    left = min(share_unexplained(outcome, outcome - residuals, weights), 1.0)
    return Events(excess * (first / second), second / first * math.sqrt(left), two_valued)
