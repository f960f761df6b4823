"""Comparing an experiment's arms within blocks. Where it has a time, each period of a block is a block of its own."""

from dataclasses import replace

import numpy as np

from orthofit.arrays import Floats
from orthofit.data.sample import FixedEffect, Sample
from orthofit.errors import Finding, Fix, NotEstimableError, counted
from orthofit.models.arms.levels import arms_of
from orthofit.models.arms.randomised import arm_shares, block_codes, chances, lacking_an_arm, unit_shares
from orthofit.numerics.averages import group_means, is_nested, mean, totals

_SMALL_BLOCK = 10
"""With fewer rows or clusters, a block's mean is largely their own noise."""

_ENOUGH_BLOCKS = 10
"""Standard errors are clustered by block only if there are this many."""


def with_blocks(sample: Sample) -> Sample:
    """The sample without the blocks that lack an arm, and with the others as fixed effects."""
    if sample.sampling.assignment_strata is None:
        return sample
    sample = _with_complete_blocks(sample, sample.sampling.assignment_strata.name)
    strata, units = sample.sampling.assignment_strata, sample.sampling.assigned_units
    assert strata is not None
    count, uneven = len(strata.labels), not _in_proportion(sample)
    small = (sample.n if units is None else units.max() + 1) < _SMALL_BLOCK * count
    # Taking out a block's level ties its few units together, which their own variances would miss.
    if small and (units is not None or (uneven and not sample.clustering)):
        clustered = _clustered_by_block(sample)
        if clustered is None and units is not None:
            return sample
        sample = clustered or sample
    # The learners' first guess at a block's level reads all its rows, which uneven units must be kept from.
    guessed = bool(sample.controls) and sample.n >= _SMALL_BLOCK * count and not (uneven and _has_lone_units(sample))
    others = (each for each in sample.fixed_effects if each.name != strata.name)
    return replace(sample, fixed_effects=(FixedEffect(strata.name, strata.codes, (), guessed, strata.labels), *others))


def _clustered_by_block(sample: Sample) -> Sample | None:
    """The sample clustered by its blocks. None if they are too few, or cannot stand in for its present clusters."""
    blocks, assigned = sample.blocks, sample.sampling.assigned
    if blocks is None or len(blocks.labels) < _ENOUGH_BLOCKS or len(sample.sampling.clusterings) > 1:
        return None
    if assigned and not is_nested(assigned.codes, blocks.codes):
        return None
    units = f"clusters of '{assigned.name}'" if assigned else "rows, of unequal weight"
    message = f"Each block holds few {units}, so standard errors are clustered by '{blocks.name}'."
    return sample.clustered_by(blocks).noting(Finding("clustered_by_block", "note", message, ""))


def _with_complete_blocks(sample: Sample, name: str) -> Sample:
    lacking = lacking_an_arm(sample)
    if lacking.mean() > 0.5:
        raise NotEstimableError(
            f"{lacking.mean():.0%} of rows are in blocks of '{name}' that lack an arm, so the arms cannot have been "
            "drawn within those blocks. If whole groups were assigned, name them as the clusters instead.",
            [clustering_instead(each.name) for each in sample.sampling.blockings[:1]],
        )
    if not lacking.any():
        return sample
    message = f"{counted(int(lacking.sum()), 'row')} in blocks of '{name}' that lack an arm were left out."
    sample = sample.noting(Finding("incomplete_blocks", "note", message, "The estimate is for the other blocks."))
    return sample.dropping(lacking, f"In a block of '{name}' that lacks an arm")


def clustering_instead(blocks: str) -> Fix:
    """The remedy where the groups that were named as blocks were assigned as wholes."""
    return Fix(f"Cluster by '{blocks}' instead", settings=(("roles.blocks", None), ("roles.cluster", blocks)))


def _in_proportion(sample: Sample) -> bool:
    """Whether each arm holds just its chance's share of each block's weight, as it does when units are of one size."""
    if sample.sampling.assigned is None and sample.weights is None:
        return True
    return bool(np.allclose(chances(sample), arm_shares(sample, sample.weights)))


def _units_by_arm(sample: Sample) -> Floats:
    """Arms × rows: how many of each arm's units the row's block holds."""
    blocks, shares = block_codes(sample), unit_shares(sample)
    return arm_shares(sample, shares) * totals(blocks, shares)[blocks]


def _has_lone_units(sample: Sample) -> bool:
    """Whether some block, like a pair, has no two units in the same arm."""
    return bool((_units_by_arm(sample).max(axis=0) < 1.5).any())


def effects_in(sample: Sample, residual: Floats) -> Floats:
    """For each row, the part of a residual that belongs to its block and to any other fixed effects."""
    effects = residual - sample.within(residual)
    blocks = sample.sampling.assignment_strata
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
    (codes, _), blocks, shares = arms_of(sample), block_codes(sample), unit_shares(sample)
    units = np.arange(sample.n) if sample.sampling.assigned_units is None else sample.sampling.assigned_units
    level, counted_units = np.zeros(sample.n), np.zeros(sample.n)
    for arm, in_block in enumerate(_units_by_arm(sample)):
        own = shares * (codes == arm)
        total, others = (totals(blocks, each)[blocks] - totals(units, each)[units] for each in (own * residual, own))
        usable = in_block * (in_block > 1.5)
        level += usable * total / others.clip(0.5)
        counted_units += usable
    return level / counted_units.clip(1.0)
