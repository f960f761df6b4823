"""Propensities: how they are clipped, how they weight the arms, and where the arms lack overlap."""

import math
from dataclasses import dataclass

import numpy as np

from orthofit.arrays import Floats, Mask
from orthofit.numerics.averages import mean

EXTREME = 0.02
"""A row whose other arm is less likely than this has hardly any counterparts there."""

_TINY = 1e-12
"""Even an unclipped propensity stays this far from 0 and 1, so that it can be divided by."""

_BELOW_RATE = 8
"""In a lopsided experiment every propensity is small, so it must also be this many times below the arm's share."""

_TAIL_ROWS = 0.5
"""A tail holds this multiple of the square root of an arm's rows, so its share vanishes as the sample grows.

Chosen on the tuning designs.
"""


@dataclass(frozen=True, eq=False)
class Arms:
    """Two arms, as a model weights them."""

    arm: Floats
    """0 or 1 for each row."""
    propensity: Floats
    """Each row's chance of arm 1, unclipped. It is NaN where none was learned."""
    weights: Floats
    """What the estimator gives each row within its arm."""
    unclipped_weights: Floats
    n_clipped: int
    stranded: float
    """The share of the population in question with hardly any counterparts in the other arm."""
    row_weights: Floats | None = None
    """What each row counts for before those weights, if not its sampling weight. Rows with 0 are not compared."""


@dataclass(frozen=True, eq=False)
class Weighting:
    """How the rows of each arm are weighted to resemble the population whose effect is wanted."""

    chances: Floats
    """Arms × rows: the propensities, once clipped."""
    share: Floats
    """Each row's weight in that population, with a mean of 1."""
    expected_share: Floats
    """The mean of that weight given the controls."""
    by_arm: Floats
    """Arms × rows: what each row's outcome counts for in the arm's mean."""

    def signed(self, arm: int = 1) -> Floats:
        """What each row's outcome counts for in the difference between that arm and arm 0."""
        return np.asarray(self.by_arm[arm] - self.by_arm[0])


def implied_arms(d: Floats, expected: Floats, weights: Floats | None) -> Arms:
    """The arms of a two-valued treatment as partialling out weights them: each row by its chance of the other arm."""
    arm, propensity = (d == d.max()) * 1.0, ((expected - d.min()) / np.ptp(d)).clip(0, 1)
    own = np.abs(arm - propensity)
    return Arms(arm, propensity, own, own, 0, stranded_share(propensity, weights))


def stranded_share(propensity: Floats, weights: Floats | None) -> float:
    """The share of all rows with hardly any counterparts in the other arm."""
    rate = mean(propensity, weights)
    return mean((near_certain(propensity, rate) | near_certain(1 - propensity, 1 - rate)).astype(float), weights)


def clipped(
    chance: Floats,
    limits: tuple[float, float],
    weights: Floats | None,
    inside: Mask | None = None,
    outside: Mask | None = None,
) -> Floats:
    """The chance of being in an arm, as the inverse-propensity weights use it.

    It is kept within `limits`. The rows `inside` the arm also calibrate its lower tail, and those `outside` it the
    upper. A tail without such rows is only clipped to its limit.
    """
    low = 0.0 if inside is None else least_credible(chance, inside, weights)
    high = 1.0 if outside is None else 1 - least_credible(1 - chance, outside, weights)
    return chance.clip(low, high).clip(max(limits[0], _TINY), min(limits[1], 1 - _TINY))


def least_credible(chance: Floats, in_arm: Mask, weights: Floats | None) -> float:
    """A floor for the chance of being in an arm, which its few least likely rows support.

    A flexible fit is too sure in its tails, where one row could then carry the estimate. The floor is the arm's actual
    share of the rows in that tail, unless the whole tail is fitted below that.
    """
    own = chance[in_arm if weights is None else in_arm & (weights > 0)]
    last = math.ceil(_TAIL_ROWS * math.sqrt(len(own))) - 1
    edge = float(np.partition(own, last)[last])
    tail = chance <= edge + 1e-9  # Rows with the same controls stay together, whatever the rounding.
    return min(edge, mean(in_arm[tail].astype(float), None if weights is None else weights[tail]))


def near_certain(propensity: Floats, rate: float) -> Mask:
    """Where the other arm is all but impossible, given the share of rows in this one."""
    return 1 - propensity < min(EXTREME, (1 - rate) / _BELOW_RATE)
