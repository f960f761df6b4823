"""How many splits the default learner needs. The rule reads only the fits, never the clock, so it replays exactly."""

import math

import numpy as np

from orthofit.arrays import Floats
from orthofit.engine.estimation import Estimation

SETTLED = 0.18
"""How far another seed may be expected to move the result, in standard errors."""

MOST_SPLITS = 15

_MEDIAN_ERROR = math.sqrt(math.pi / 2)
"""The standard error of a median over that of a mean."""

_MOST_AT_ONCE = 4
_GUESS_WORTH = 2
"""How many splits the first split's guess at their spread is worth."""


def further_splits(estimation: Estimation) -> int:
    """How many more to fit before asking again; 0 once the result has settled. The total is odd, for the median."""
    done, spread = len(estimation.splits), _spread(estimation.by_default)
    if done == 1 and spread <= SETTLED:
        return 0
    needed = min(math.ceil((_MEDIAN_ERROR * spread / SETTLED) ** 2) | 1, MOST_SPLITS)
    return min(max(needed - done, 0), _MOST_AT_ONCE)


def _spread(estimation: Estimation) -> float:
    """Of the estimate from split to split, in standard errors, for the treatment where that is largest.

    A curve is read as a whole, so its points are averaged.
    """
    thetas = np.array([each.theta for each in estimation.as_solved])
    variance = np.median([each.se for each in estimation.as_solved], axis=0) ** 2
    squares = _GUESS_WORTH * _disagreement(estimation) + len(thetas) * thetas.var(axis=0)
    each = squares / np.where(variance > 0, variance, np.inf) / (_GUESS_WORTH + len(thetas) - 1)
    return math.sqrt(each.mean() if estimation.is_curve else each.max())


def _disagreement(estimation: Estimation) -> Floats:
    """The variance of the gap between the stack's estimate and a member's, in the first split.

    Where members tell different stories of the same rows, so will the same member trained on other rows. The most
    distant is passed over, since straight lines on curved data are distant and yet stable.
    """
    members = (estimation.member_alone(name, 0) for name in estimation.member_names)
    gaps = np.sort([each.gap_variance for each in members if each and each.gap_variance is not None], axis=0)
    return gaps[-2] if len(gaps) > 1 else np.zeros(len(estimation.names))
