"""Randomised experiments: what was assigned, the chances that the design gives, and comparisons within blocks."""

from dataclasses import replace

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.crossfit.nuisances import Nuisance
from orthofit.data.sample import FixedEffect, Sample
from orthofit.errors import Finding, Fix, NotEstimableError, counted
from orthofit.models.arms.levels import arms_of
from orthofit.numerics.averages import group_means, mean, totals

_SMALL_BLOCK = 10
"""With fewer rows or clusters, a block's mean is largely their own noise."""

_LARGE_BLOCK = 30
"""With this many rows, and at least as many as there are blocks, an arm's weighted share is close to its chance."""

_ENOUGH_BLOCKS = 10
"""To cluster by."""

_STRAYS = 0.5
"""Clusters were assigned if arms vary within them by less than this share of what a draw of rows would give.

That allows for about a tenth of the rows having crossed to the other arm.
"""


def block_codes(sample: Sample) -> Ints:
    """Each row's block. An experiment without blocks is one block."""
    return np.zeros(sample.n, np.intp) if sample.blocks is None else sample.blocks.codes


def with_assigned_clusters(sample: Sample) -> Sample:
    """The sample, knowing which of its clusters, if any, were drawn into arms as wholes."""
    codes, levels = arms_of(sample)
    members = (codes == np.arange(len(levels))[:, None]) * 1.0
    given = [each for each in (sample.sampling.assigned, *sample.sampling.clusterings) if each]
    for clustering in sorted(given, key=lambda each: len(each.labels)):
        mixed = sum(((each - group_means(clustering.codes, each)) ** 2).sum() for each in members)
        if mixed <= _STRAYS * (sample.n - len(clustering.labels)) * members.var(axis=1).sum():
            return sample.with_sampling(assigned=clustering)
    return sample.with_sampling(assigned=None)


def _unit_shares(sample: Sample) -> Floats:
    """Each row's share of the unit that was assigned, which is its cluster or itself. A row without weight has none."""
    weights = sample.row_weights
    if sample.sampling.assigned is None:
        return (weights > 0).astype(float)
    sizes = totals(sample.sampling.assigned.codes, weights)
    return weights / np.where(sizes > 0, sizes, 1.0)[sample.sampling.assigned.codes]


def _arm_shares(sample: Sample, weights: Floats | None) -> Floats:
    (codes, levels), blocks = arms_of(sample), block_codes(sample)
    return np.array([group_means(blocks, (codes == arm) * 1.0, weights) for arm in range(len(levels))])


def chances(sample: Sample) -> Floats:
    """Arms × rows: each arm's share of the rows or clusters that were assigned in the row's block.

    In large blocks rows count by their weights, which may make up for an arm that was only partly followed up. In a
    small block that would make a row's chance depend on its own weight.
    """
    count = block_codes(sample).max() + 1
    by_weight = sample.sampling.assigned is None and (count == 1 or sample.n >= count * max(_LARGE_BLOCK, count))
    return _arm_shares(sample, sample.weights if by_weight else _unit_shares(sample))


def _in_proportion(sample: Sample) -> bool:
    """Whether each arm holds just its chance's share of each block's weight, as it does when units are of one size."""
    if sample.sampling.assigned is None and sample.weights is None:
        return True
    return bool(np.allclose(chances(sample), _arm_shares(sample, sample.weights)))


def normalised(sample: Sample, arm_weights: Floats) -> Floats:
    """Arms × rows of weights, each with a mean of 1 (Hájek), since an arm may have drawn the larger units."""
    return np.array([each / mean(each, sample.weights) for each in arm_weights])


def without_controls(sample: Sample, nuisance: Nuisance) -> Floats:
    """An arm's mean for every row, with each block counting by its size."""
    own = chances(sample)[arms_of(sample)[0], np.arange(sample.n)]
    weights = np.asarray(nuisance.among) * sample.row_weights / own.clip(1e-12)
    return np.full(sample.n, mean(nuisance.target, weights))


def with_blocks(sample: Sample) -> Sample:
    """Without the blocks that lack an arm, and with the others as fixed effects."""
    if sample.blocks is None:
        return sample
    sample = _with_complete_blocks(sample, sample.blocks.name)
    blocks, assigned = sample.blocks, sample.sampling.assigned
    assert blocks is not None
    count, uneven = len(blocks.labels), not _in_proportion(sample)
    small = (len(assigned.labels) if assigned else sample.n) < _SMALL_BLOCK * count
    # Taking out a block's level ties its few units together, which their own variances would miss.
    if small and assigned and (count < _ENOUGH_BLOCKS or len(sample.sampling.clusterings) > 1):
        return sample
    if small and count >= _ENOUGH_BLOCKS and (assigned or (uneven and not sample.clustering)):
        units = f"clusters of '{assigned.name}'" if assigned else "rows, of unequal weight"
        message = f"Each block holds few {units}, so standard errors are clustered by '{blocks.name}'."
        sample = sample.clustered_by(blocks).noting(Finding("clustered_by_block", "note", message, ""))
    # The learners' first guess at a block's level reads all its rows, which uneven units must be kept from.
    guessed = bool(sample.controls) and sample.n >= _SMALL_BLOCK * count and not (uneven and _has_lone_units(sample))
    others = (each for each in sample.fixed_effects if each.name != blocks.name)
    return replace(sample, fixed_effects=(FixedEffect(blocks.name, blocks.codes, (), guessed, blocks.labels), *others))


def _with_complete_blocks(sample: Sample, name: str) -> Sample:
    lacking = (chances(sample) == 0).any(axis=0)
    if lacking.mean() > 0.5:
        raise NotEstimableError(
            f"{lacking.mean():.0%} of rows are in blocks of '{name}' that lack an arm, so the arms cannot have been "
            "drawn within those blocks. If whole groups were assigned, name them as the clusters instead.",
            [Fix(f"Cluster by '{name}' instead", settings=(("roles.blocks", None), ("roles.cluster", name)))],
        )
    if not lacking.any():
        return sample
    message = f"{counted(int(lacking.sum()), 'row')} in blocks of '{name}' that lack an arm were left out."
    sample = sample.noting(Finding("incomplete_blocks", "note", message, "The estimate is for the other blocks."))
    return sample.dropping(lacking, f"In a block of '{name}' that lacks an arm")


def undeclared(sample: Sample) -> tuple[tuple[str, object], ...]:
    """The settings that leave the experiment undeclared, and still compare rows within any blocks."""
    if sample.blocks is None:
        return (("design", "rows"),)
    return ("design", "panel"), ("roles.blocks", None), ("roles.fixed_effects", (sample.blocks.name,))


def _units_by_arm(sample: Sample) -> Floats:
    """Arms × rows: how many of each arm's units the row's block holds."""
    blocks, shares = block_codes(sample), _unit_shares(sample)
    return _arm_shares(sample, shares) * totals(blocks, shares)[blocks]


def _has_lone_units(sample: Sample) -> bool:
    """Whether some block, like a pair, has no two units in the same arm."""
    return bool((_units_by_arm(sample).max(axis=0) < 1.5).any())


def effects_in(sample: Sample, residual: Floats) -> Floats:
    """For each row, the part of a residual that belongs to its block and to any other fixed effects."""
    effects = residual - sample.within(residual)
    blocks = sample.blocks
    if not (blocks and any(each.name == blocks.name for each in sample.declared_effects)) or _in_proportion(sample):
        return effects
    change = _level_of_the_others(sample, residual) - group_means(blocks.codes, residual, sample.weights)
    return effects + change - mean(change, sample.weights)


def _level_of_the_others(sample: Sample, residual: Floats) -> Floats:
    """A block's level as its other units show it, in a way whose expectation does not depend on the unit's own arm.

    The plain mean holds the unit's own effect. Where effects vary with the units' sizes, subtracting it leaves a bias
    that does not shrink as blocks are added. So each arm with two units or more gives the mean of its other units, and
    those means are averaged in fixed proportions. A pair has no such arm, and gets 0.
    """
    (codes, _), blocks, shares = arms_of(sample), block_codes(sample), _unit_shares(sample)
    units = np.arange(sample.n) if sample.sampling.assigned is None else sample.sampling.assigned.codes
    level, counted_units = np.zeros(sample.n), np.zeros(sample.n)
    for arm, in_block in enumerate(_units_by_arm(sample)):
        own = shares * (codes == arm)
        total, others = (totals(blocks, each)[blocks] - totals(units, each)[units] for each in (own * residual, own))
        usable = in_block * (in_block > 1.5)
        level += usable * total / others.clip(0.5)
        counted_units += usable
    return level / counted_units.clip(1.0)
