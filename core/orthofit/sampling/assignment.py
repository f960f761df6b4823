"""Telling whether a treatment was given to whole groups."""

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.numerics.averages import is_nested

FEWEST_GROUPS = 6
"""Fewer are usually kinds of row, whose effects may differ, and not a sample of groups."""

_LEAST_SIZE = 1.15
"""In smaller groups, on average, clustering would hardly change the interval."""

_MOST_ALONE = 0.4
"""Where more of the rows are alone in their group, the rest usually share a common value, such as 0, and no group."""


def is_grouped(codes: Ints, fewest: int = FEWEST_GROUPS) -> bool:
    """Whether the codes divide the rows into enough groups, of which none is most of the rows."""
    sizes = np.bincount(codes)
    return bool(fewest <= np.count_nonzero(sizes) <= len(codes) / _LEAST_SIZE and sizes.max() < 0.4 * len(codes))


def share_alone(codes: Ints) -> float:
    """The share of the groups that have a single row. A code of −1 is no group."""
    return float(np.mean(np.bincount(codes + 1)[1:] == 1))


def is_given_to_groups(codes: Ints, values: Floats, is_ordered: bool, least_evidence: float = 15) -> bool:
    """Whether every group has one value, when chance would have mixed at least `least_evidence` of them.

    If the groups `is_ordered`, they are the values of a number. The values may then be a threshold or a recoding of
    that number, which is no set of groups.
    """
    if not (is_grouped(codes) and is_nested(codes, values)):
        return False
    sizes, of_group = np.bincount(codes), np.zeros(codes.max() + 1)
    of_group[codes] = values
    of_group, sizes = of_group[sizes > 0], sizes[sizes > 0]
    if np.count_nonzero(sizes == 1) > _MOST_ALONE * len(codes):
        return False
    distinct, places = np.unique(of_group, return_inverse=True)
    shares = np.bincount(places, sizes) / len(codes)
    if (len(codes) - len(sizes)) * (1 - shares @ shares) < least_evidence:
        return False
    if is_ordered:
        return _is_scattered(of_group)
    # Years of schooling have a label each. Each school's own budget is not like that.
    is_scale = (distinct == np.floor(distinct)).all() and np.ptp(distinct) < 2 * len(distinct)
    return not (is_scale and len(sizes) < 1.3 * len(distinct))


def _is_scattered(values: Floats) -> bool:
    """Whether neighbouring values differ nearly as any two do, and not only at the few steps of a rule."""
    steps = np.diff(values)
    turns = np.count_nonzero(np.diff(np.sign(steps[steps != 0])))
    return bool(turns > 1 and np.mean(steps**2) > 0.25 * 2 * values.var())
