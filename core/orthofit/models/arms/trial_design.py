"""What an experiment makes of a unit, a time and fixed effects.

Taking a column's means out of the outcome would also take out some of the effect wherever the share treated differs
between its levels. So the arms are compared within the levels, each with its own chances. Where that would cost many
rows and the shares are alike, the column becomes a control, which cannot bias a random draw.
"""

from dataclasses import replace

import numpy as np

from orthofit.arrays import Mask
from orthofit.data.sample import Sample, Variable
from orthofit.errors import Finding, Fix, NotEstimableError, counted, quoted
from orthofit.models.arms.blocks import clustering_instead, with_blocks
from orthofit.models.arms.levels import arms_of
from orthofit.models.arms.randomised import chances, lacking_an_arm, unit_shares, with_assigned_clusters
from orthofit.models.arms.trial_checks import with_attrition_finding
from orthofit.models.fixed_effects import with_level_indicators
from orthofit.numerics.averages import group_means, is_nested, mean, totals
from orthofit.numerics.distributions import chi2_survival
from orthofit.sampling.groups import Clustering, intersection, meets_most

_FEW_LOST = 0.05
"""The arms are compared within a column's levels whenever that leaves out no more than this share of the rows."""

_UNEQUAL_SHARES = 0.001
"""The p-value below which the arms' shares are taken to differ between a column's levels."""

_MOST_INDICATORS, _ROWS_PER_INDICATOR = 100, 10


def as_experiment(sample: Sample) -> Sample:
    """The sample with what was assigned, the groups within which the arms are compared, and the clusters to suit."""
    sample = with_assigned_clusters(sample)
    if sample.time:
        sample = _with_periods(sample)
    elif sample.unit and not (sample.blocks or sample.declared_effects):
        sample = _noting_changes_of_arm(sample, sample.unit)
    named = [Clustering(each.name, each.codes, each.labels) for each in sample.declared_effects]
    sample = replace(sample, fixed_effects=tuple(each for each in sample.fixed_effects if each.sources))
    for levels in named:
        sample = _with_levels(sample, levels.take(np.arange(sample.n)))
    return with_blocks(with_attrition_finding(sample))


def _with_periods(sample: Sample) -> Sample:
    """Compare the arms within each period or, where that costs many rows for no gain, make the time a control."""
    followed = sample.sampling.assigned or sample.unit
    in_waves = followed is not None and meets_most(followed, _periods(sample))
    if in_waves and not lacking_an_arm(sample.with_sampling(blockings=())).any():
        sample = _noting_all_periods_count(sample)
    elif in_waves or _shares_differ(sample.with_sampling(time=None), _periods(sample)):
        sample = _without_one_arm_periods(sample)
    timeless, periods = sample.with_sampling(time=None), _periods(sample)
    lost = lacking_an_arm(sample).mean()
    if lost > _FEW_LOST and not _shares_differ(timeless, periods):
        return _as_control(with_assigned_clusters(timeless), periods)
    if lost > 0.5:
        raise NotEstimableError(
            f"The share treated differs between the periods of '{periods.name}', so the arms must be compared within "
            f"each period and block, but {lost:.0%} of rows have no other arm there. If the blocks were assigned as "
            "wholes, name them as the clusters instead.",
            [clustering_instead(each.name) for each in sample.sampling.blockings],
        )
    return sample


def _noting_all_periods_count(sample: Sample) -> Sample:
    """Note that every period counts. If the treatment only names each unit's group, a baseline wave dilutes it."""
    periods, groupings = _periods(sample), sample.sampling.groupings
    if len(periods.labels) < 2 or not any(is_nested(each.codes, arms_of(sample)[0]) for each in groupings):
        return sample
    message = f"The estimate is the average effect over all {len(periods.labels):,} periods of '{periods.name}'."
    remedy = "If any of them came before the treatment began, mark everyone as untreated in those."
    return sample.noting(Finding("all_periods_count", "note", message, remedy))


def _noting_changes_of_arm(sample: Sample, unit: Clustering) -> Sample:
    if is_nested(unit.codes, arms_of(sample)[0]):
        return sample
    message = f"The arm changes within units of '{unit.name}', and no time is named."
    remedy = (
        "If the share treated changed over time, as after a baseline wave or in a stepped wedge, any trend passes "
        "for an effect. Name the time, so that the arms are compared within each period."
    )
    return sample.noting(Finding("arms_change_over_time", "warning", message, remedy))


def _with_levels(sample: Sample, levels: Clustering) -> Sample:
    """Take a fixed effect as further blocks, or else as a control."""
    assigned, strata = sample.sampling.assigned, sample.sampling.assignment_strata
    if strata and is_nested(strata.codes, levels.codes):
        return sample
    if assigned and is_nested(levels.codes, assigned.codes):
        return _left_out(sample, levels, f"the groups of '{assigned.name}' were assigned as wholes")
    blocked = sample.with_sampling(blockings=(*sample.sampling.blockings, levels))
    lost = lacking_an_arm(blocked).mean()
    is_free = lost <= _FEW_LOST and (assigned is None or is_nested(assigned.codes, levels.codes))
    if not (is_free or _shares_differ(sample, levels)):
        return _as_control(sample, levels)
    if lost > 0.5:
        others = tuple(name for name in (sample.roles.fixed_effects if sample.roles else ()) if name != levels.name)
        settings = (("roles.fixed_effects", others), ("roles.cluster", levels.name))
        raise NotEstimableError(
            f"The share treated differs between the levels of '{levels.name}', so the arms must be compared within "
            f"them, but {lost:.0%} of rows have no other arm there: its fixed effects would absorb the treatment. If "
            "its groups were assigned as wholes, name it as the clusters or the unit instead.",
            [Fix(f"Cluster by '{levels.name}' instead", settings=settings)],
        )
    return blocked


def _periods(sample: Sample) -> Clustering:
    assert sample.sampling.period_groups
    return sample.sampling.period_groups


def _shares_differ(sample: Sample, levels: Clustering) -> bool:
    """Pearson's test of whether some arm's share differs between the levels, given any blocks and periods."""
    arms, shares, assigned = arms_of(sample)[0], unit_shares(sample), sample.sampling.assigned
    # The rows that a cluster has in one level were drawn together, so they count as one.
    drawn = np.arange(sample.n) if assigned is None else intersection(assigned.codes, levels.codes)
    for arm, chance in enumerate(chances(sample)):
        surplus = totals(levels.codes, shares * ((arms == arm) - chance))
        spread = shares * np.sqrt(chance * (1 - chance).clip(0))
        variance = totals(levels.codes, spread * totals(drawn, spread)[drawn])
        statistic = (surplus[variance > 0] ** 2 / variance[variance > 0]).sum()
        if chi2_survival(statistic, max(int(np.count_nonzero(variance)) - 1, 1)) < _UNEQUAL_SHARES:
            return True
    return False


def _without_one_arm_periods(sample: Sample) -> Sample:
    """Drop any period that lacks an arm, such as a baseline wave, since it holds no randomised comparison."""
    assert sample.time
    time, lacking = sample.time, lacking_an_arm(sample.with_sampling(blockings=()))
    if lacking.all():
        fix = Fix(f"Cluster by '{time.name}' instead", settings=(("roles.time", None), ("roles.cluster", time.name)))
        raise NotEstimableError(
            f"No period of '{time.name}' has every arm, so the effect cannot be told from anything else that changed "
            "over time. If the periods themselves were drawn into arms, name them as the clusters and not as the time.",
            [] if sample.roles and sample.roles.time_parts else [fix],
        )
    if not lacking.any():
        return sample
    periods = np.unique(time.index[lacking]).tolist()
    left_out = f"{counted(len(periods), 'period')} of '{time.name}' without every arm"
    message = f"The comparison leaves out {left_out}: {quoted(map(time.label, periods))}."
    remedy = "The estimate is the average effect over the rows of the other periods."
    if time.is_ordered and (adjusted := _with_baseline(sample, time.index < time.index[arms_of(sample)[0] > 0].min())):
        sample, remedy = adjusted, f"{remedy} The outcome before anyone was treated serves as a control."
    sample = sample.noting(Finding("one_arm_periods", "note", message, remedy, (), f"It leaves out {left_out}."))
    return sample.dropping(lacking, f"In a period of '{time.name}' that lacks an arm")


def _with_baseline(sample: Sample, before: Mask) -> Sample | None:
    """Add each unit's mean outcome in those rows as a control; None unless most units were seen then."""
    weights = sample.row_weights * before
    for groups in filter(None, (sample.unit, sample.sampling.assigned)):
        seen = totals(groups.codes, weights)[groups.codes] > 0
        means = group_means(groups.codes, sample.y, weights)
        if not before.all() and seen[~before].mean() > 0.5 and np.ptp(means[seen]):
            baseline = Variable(f"{sample.outcome.name} at baseline", "the baseline", from_past=True)
            x = np.column_stack([sample.x, np.where(seen, means, mean(sample.y, weights))])
            return replace(sample, x=x, controls=(*sample.controls, baseline))
    return None


def _as_control(sample: Sample, levels: Clustering) -> Sample:
    """Add an indicator for each level, unless the levels are too small to be learned from other folds."""
    name, count = levels.name, len(levels.labels)
    if name in sample.control_names:
        return sample
    held_out_whole = any(is_nested(levels.codes, each.codes) for each in sample.sampling.clusterings)
    if held_out_whole or count > min(_MOST_INDICATORS, sample.n / _ROWS_PER_INDICATOR):
        return _left_out(sample, levels, "its levels are too small to compare the arms within")
    message = f"'{name}' is adjusted for as a control, since the arms cannot be compared within each of its levels."
    return with_level_indicators(sample, name, name, levels.codes).noting(_not_absorbed(message))


def _left_out(sample: Sample, levels: Clustering, reason: str) -> Sample:
    return sample.noting(_not_absorbed(f"'{levels.name}' gets no fixed effects, since {reason}."))


def _not_absorbed(message: str) -> Finding:
    remedy = "After a random draw that causes no bias. If lots were drawn within its levels, name it as the blocks."
    return Finding("effect_not_absorbed", "note", message, remedy)
