"""What a propensity says of two arms."""

from dataclasses import dataclass

from orthofit.arrays import Floats, Mask
from orthofit.numerics.averages import mean

EXTREME = 0.02
"""A row whose other arm is less likely than this has hardly any counterparts there."""

_BELOW_RATE = 8
"""In a lopsided experiment every propensity is small, so it must also be this many times below the arm's share."""


@dataclass(frozen=True, eq=False)
class Arms:
    """Two arms, as a model weights them."""

    arm: Floats
    """0 or 1 for each row."""
    propensity: Floats
    """Unclipped."""
    weights: Floats
    """What the estimator gives each row within its arm."""
    unclipped_weights: Floats
    n_clipped: int
    stranded: float


def stranded_share(propensity: Floats, weights: Floats | None) -> float:
    """The share of all rows with hardly any counterparts in the other arm."""
    rate = mean(propensity, weights)
    return mean((near_certain(propensity, rate) | near_certain(1 - propensity, 1 - rate)).astype(float), weights)


def near_certain(propensity: Floats, rate: float) -> Mask:
    """Where the other arm is all but impossible, given the share of rows in this one."""
    return 1 - propensity < min(EXTREME, (1 - rate) / _BELOW_RATE)
