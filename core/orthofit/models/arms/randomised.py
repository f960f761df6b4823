"""Randomised experiments: what was assigned, and the chances that the design gives."""

import numpy as np

from orthofit.arrays import Floats, Ints, Mask
from orthofit.crossfit.nuisances import Nuisance
from orthofit.data.sample import Sample
from orthofit.models.arms.levels import arms_of
from orthofit.numerics.averages import group_means, mean, totals

_LARGE_BLOCK = 30
"""With this many rows, and at least as many as there are blocks, an arm's weighted share is close to its chance."""

_STRAYS = 0.5
"""Clusters were assigned if arms vary within them by less than this share of what a draw of rows would give.

That allows for about a tenth of the rows having crossed to the other arm.
"""


def block_codes(sample: Sample) -> Ints:
    """For each row, a code for its block and period. An experiment with neither is one block."""
    strata = sample.sampling.assignment_strata
    return np.zeros(sample.n, np.intp) if strata is None else strata.codes


def with_assigned_clusters(sample: Sample) -> Sample:
    """The sample, knowing which of its clusters or units, if any, had one arm throughout each period."""
    codes, levels = arms_of(sample)
    members = (codes == np.arange(len(levels))[:, None]) * 1.0
    # A period in which everyone has the same arm says nothing of what was assigned.
    periods = np.zeros(sample.n, np.intp) if sample.time is None else sample.time.index
    by_rows = sum(((each - group_means(periods, each)) ** 2).mean() for each in members)
    for grouping in sample.sampling.groupings:
        groups = sample.sampling.within_periods(grouping)
        mixed = sum(((each - group_means(groups, each)) ** 2).sum() for each in members)
        if mixed <= _STRAYS * (sample.n - groups.max() - 1) * by_rows:
            return sample.with_sampling(assigned=grouping)
    return sample.with_sampling(assigned=None)


def unit_shares(sample: Sample) -> Floats:
    """Each row's share of the unit that was assigned, which is its cluster or itself. A row without weight has none."""
    weights, units = sample.row_weights, sample.sampling.assigned_units
    if units is None:
        return (weights > 0).astype(float)
    sizes = totals(units, weights)
    return weights / np.where(sizes > 0, sizes, 1.0)[units]


def arm_shares(sample: Sample, weights: Floats | None) -> Floats:
    """Arms × rows: each arm's share of those weights in the row's block."""
    (codes, levels), blocks = arms_of(sample), block_codes(sample)
    return np.array([group_means(blocks, (codes == arm) * 1.0, weights) for arm in range(len(levels))])


def chances(sample: Sample) -> Floats:
    """Arms × rows: each arm's share of the rows or clusters that were assigned in the row's block.

    In large blocks rows count by their weights, which may make up for an arm that was only partly followed up. In a
    small block that would make a row's chance depend on its own weight.
    """
    count = block_codes(sample).max() + 1
    by_weight = sample.sampling.assigned is None and (count == 1 or sample.n >= count * max(_LARGE_BLOCK, count))
    return arm_shares(sample, sample.weights if by_weight else unit_shares(sample))


def lacking_an_arm(sample: Sample) -> Mask:
    """The rows whose block, in their period, has nobody in some arm."""
    return np.asarray((chances(sample) == 0).any(axis=0))


def normalised(sample: Sample, arm_weights: Floats) -> Floats:
    """Arms × rows of weights, each with a mean of 1 (Hájek), since an arm may have drawn the larger units."""
    return np.array([each / mean(each, sample.weights) for each in arm_weights])


def without_controls(sample: Sample, nuisance: Nuisance) -> Floats:
    """An arm's mean for every row, with each block counting by its size."""
    own = chances(sample)[arms_of(sample)[0], np.arange(sample.n)]
    weights = np.asarray(nuisance.among) * sample.row_weights / own.clip(1e-12)
    return np.full(sample.n, mean(nuisance.target, weights))


def undeclared(sample: Sample) -> tuple[tuple[str, object], ...]:
    """The settings that leave the experiment undeclared, and still compare rows within any blocks."""
    named = [each.name for each in sample.sampling.blockings] + list(sample.roles.fixed_effects if sample.roles else ())
    if not (named or sample.unit):
        return (("design", "rows"),)
    return ("design", "panel"), ("roles.blocks", None), ("roles.fixed_effects", tuple(dict.fromkeys(named)))
