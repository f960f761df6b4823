"""Randomised experiments: the chances that the design gives, and checks of how it went."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.crossfit import Nuisance
from orthofit.data.design_matrix import singles_out
from orthofit.data.sample import FixedEffect, Sample
from orthofit.errors import Finding, Fix, NotEstimableError
from orthofit.models.arms import arms_of
from orthofit.numerics.averages import group_means, mean, totals
from orthofit.numerics.distributions import chi2_survival, two_sided_p
from orthofit.render import numbers
from orthofit.render.table import Cell, Table, columns
from orthofit.report.exhibit import Exhibit
from orthofit.report.intervals import Entry, forest
from orthofit.report.phrases import counted, p_text
from orthofit.report.section import Section

if TYPE_CHECKING:
    from orthofit.result import DMLResult

_SMALL_BLOCK = 10
"""With fewer rows or clusters, a block's mean is largely their own noise."""

_ENOUGH_BLOCKS = 10
"""To cluster by."""

_NOT_RANDOM, _UNEVEN_LOSS = 0.001, 0.01
"""The p-values below which imbalance, and attrition that differs by arm, are warned of."""


def _blocks(sample: Sample) -> Ints:
    return np.zeros(sample.n, np.intp) if sample.blocks is None else sample.blocks.codes


def chances(sample: Sample) -> Floats:
    """Arms × rows: each arm's share of the row's block."""
    codes, levels = arms_of(sample)
    return np.array([group_means(_blocks(sample), (codes == arm) * 1.0, sample.weights) for arm in range(len(levels))])


def without_controls(sample: Sample, nuisance: Nuisance) -> Floats:
    """An arm's mean for every row, with each block counting by its size."""
    own = chances(sample)[arms_of(sample)[0], np.arange(sample.n)]
    weights = np.asarray(nuisance.among) * (1.0 if sample.weights is None else sample.weights) / own.clip(1e-12)
    return np.full(sample.n, mean(nuisance.target, weights))


def given_by_cluster(sample: Sample) -> bool:
    """Whether all the rows of each cluster are in the same arm."""
    codes = arms_of(sample)[0]
    return sample.clusters is not None and np.allclose(group_means(sample.clusters, codes.astype(float)), codes)


def with_blocks(sample: Sample) -> Sample:
    """Without the blocks that lack an arm, and with the others as fixed effects."""
    if sample.blocks is None:
        return sample
    name, lacking = sample.blocks.name, (chances(sample) == 0).any(axis=0)
    if lacking.mean() > 0.5:
        raise NotEstimableError(
            f"{lacking.mean():.0%} of rows are in blocks of '{name}' that lack an arm, so the arms cannot have been "
            "drawn within those blocks. If whole groups were assigned, name them as the clusters instead.",
            [Fix(f"Cluster by '{name}' instead", settings=(("roles.blocks", None), ("roles.cluster", name)))],
        )
    if lacking.any():
        message = f"{counted(int(lacking.sum()), 'row')} in blocks of '{name}' that lack an arm were left out."
        sample = _noting(sample, Finding("incomplete_blocks", "note", message, "The estimate is for the other blocks."))
        sample = sample.dropping(lacking, f"In a block of '{name}' that lacks an arm")
    blocks, clustering = sample.blocks, sample.clustering
    assert blocks is not None
    count = len(blocks.labels)
    if clustering and given_by_cluster(sample) and len(clustering.labels) < _SMALL_BLOCK * count:
        # Taking out a block's mean ties its few clusters together, which their own variances would miss.
        if count < _ENOUGH_BLOCKS or sample.second_clustering:
            return sample
        message = f"Each block holds few clusters of '{clustering.name}', so standard errors are clustered by '{name}'."
        sample = _noting(replace(sample, clustering=blocks), Finding("clustered_by_block", "note", message, ""))
    large = bool(sample.controls) and sample.n >= _SMALL_BLOCK * count
    others = (each for each in sample.fixed_effects if each.name != name)
    return replace(sample, fixed_effects=(FixedEffect(name, blocks.codes, (), large, blocks.labels), *others))


def _noting(sample: Sample, *findings: Finding) -> Sample:
    return replace(sample, findings=(*sample.findings, *findings))


@dataclass(frozen=True)
class Imbalance:
    """The control that differs most clearly between arms, with a p-value that allows for the search (Bonferroni)."""

    control: str
    z: float
    p_value: float


def imbalance(sample: Sample) -> Imbalance | None:
    """None if there is no control to compare."""
    (codes, levels), blocks = arms_of(sample), _blocks(sample)
    surprise = (codes == np.arange(len(levels))[:, None]) - chances(sample)
    surprise = surprise[len(levels) == 2 :] * (1.0 if sample.weights is None else sample.weights)
    units, sizes = sample.clusters, np.bincount(blocks)
    if units is None:
        # A block's rows share its mean, so their terms vary less than independent ones would.
        surprise = surprise * np.sqrt(sizes / np.maximum(sizes - 1, 1))[blocks]
        shrink = np.sqrt(np.maximum(sizes - 1, 1) / sizes)[blocks]
    found = {}
    for variable, values in zip(sample.controls, sample.x.T, strict=True):
        centred = values - group_means(blocks, values, sample.weights)
        if centred.std() > 1e-9 * np.ptp(values) and not singles_out(values):
            terms = surprise * centred
            total = (terms * shrink if units is None else terms).sum(axis=1)
            terms = terms if units is None else np.array([totals(units, each) for each in terms])
            found[variable.name] = float((np.abs(total) / np.sqrt((terms**2).sum(axis=1)).clip(1e-300)).max())
    if not found:
        return None
    worst = max(found, key=found.__getitem__)
    return Imbalance(worst, found[worst], min(two_sided_p(found[worst]) * len(found) * len(surprise), 1.0))


def imbalance_findings(sample: Sample) -> Iterator[Finding]:
    if (found := imbalance(sample)) and found.p_value < _NOT_RANDOM:
        yield Finding(
            "not_balanced",
            "warning",
            f"The arms differ in '{found.control}' by more than a random draw would give (z = {found.z:.1f}, "
            f"{p_text(found.p_value)}).",
            "Name any blocks or clusters that the draw used, and remove controls measured after it. If treatment was "
            "not drawn at random, do not declare an experiment.",
            (Fix("Do not assume random assignment", settings=(("design", "rows"),)),),
        )


@dataclass(frozen=True, eq=False)
class Attrition:
    """For each arm, the rows of the file that were assigned to it, and those of them with no outcome."""

    assigned: Floats
    lost: Floats

    @property
    def p_value(self) -> float:
        """Of Pearson's test that every arm loses the same share."""
        rate = self.lost.sum() / self.assigned.sum()
        statistic = ((self.lost - rate * self.assigned) ** 2 / self.assigned).sum() / (rate * (1 - rate) or 1.0)
        return chi2_survival(float(statistic), len(self.lost) - 1)


def attrition(sample: Sample) -> Attrition | None:
    """None for arrays, which have no gaps, and where rows that a filter removed cannot be told from those lost."""
    if sample.table is None:
        return None
    (codes, levels), source = arms_of(sample), (sample.instruments or sample.treatments)[0].source
    column = sample.table.column(source)
    in_arm = np.array([np.isin(column.values, column.values[sample.rows][codes == arm]) for arm in range(len(levels))])
    elsewhere = ~in_arm.any(axis=0)
    filtered = sum(each.rows_dropped for each in sample.ledger if each.reason.startswith(("Outside the", "Left out")))
    if filtered not in (elsewhere.sum(), (elsewhere & ~column.missing).sum()):
        return None
    lost = in_arm & sample.table.column(sample.outcome.source).missing
    return Attrition(in_arm.sum(axis=1) * 1.0, lost.sum(axis=1) * 1.0)


def with_attrition_finding(sample: Sample) -> Sample:
    """Made before any labels, since it reads the file's columns by name."""
    if not ((found := attrition(sample)) and found.p_value < _UNEVEN_LOSS):
        return sample
    rates = found.lost / found.assigned
    message = (
        f"The outcome is missing for {rates.min():.1%} of one arm and {rates.max():.1%} of another "
        f"({p_text(found.p_value)}), so the rows that remain may no longer be alike."
    )
    remedy = "Report the attrition by arm, and adjust for what predicts dropping out."
    return _noting(sample, Finding("uneven_attrition", "warning", message, remedy))


def randomisation(result: "DMLResult", _: int) -> Exhibit:
    sample, (codes, levels), shares = result.sample, arms_of(result.sample), chances(result.sample)
    unit = f"clusters of {sample.clustering.name}" if sample.clustering and given_by_cluster(sample) else "rows"
    within = f" within {counted(len(sample.blocks.labels), 'block')} of {sample.blocks.name}" if sample.blocks else ""
    sentences = [f"Arms are taken as drawn at random{within}, so each one's chance is its share of the rows."]
    sentences += [f"Whole {unit} were assigned."] * (unit != "rows")
    if found := imbalance(sample):
        verdict = "more than chance would give" if found.p_value < 0.05 else "which chance could give"
        sentences.append(
            f"The least balanced control is {found.control} (z = {found.z:.1f}), {verdict} "
            f"({p_text(found.p_value)}, allowing for the number of controls)."
        )
    spans = (" to ".join(dict.fromkeys(f"{end:.1%}" for end in (each.min(), each.max()))) for each in shares)
    rows = tuple(zip(levels, map(numbers.count, np.bincount(codes).tolist()), spans, strict=True))
    tables = [Table("Assignment", columns("Arm", "Rows analysed", "Chance"), rows)]
    if loss := attrition(result.unlabelled.sample):
        cells = tuple(
            (level, numbers.count(int(assigned)), numbers.count(int(lost)), numbers.percent(lost / assigned))
            for level, assigned, lost in zip(levels, loss.assigned, loss.lost, strict=True)
        )
        tables.append(Table("Attrition by arm", columns("Arm", "Assigned", "Outcome missing", "Share lost"), cells))
        sentences.append(
            f"The outcome is missing for {loss.lost.sum() / loss.assigned.sum():.1%} of those assigned (test of equal "
            f"attrition in every arm: {p_text(loss.p_value)})."
            if loss.lost.any()
            else "No outcome is missing."
        )
    elif sample.table is not None:
        sentences.append("Attrition by arm is not counted, since filters also removed rows from these arms.")
    return Exhibit("Randomisation", " ".join(sentences), tables=tuple(tables))


def precision(result: "DMLResult", focus: int) -> Exhibit:
    sample, own = result.sample, result.estimates
    means = {key: without_controls(sample, each) for key, each in result.nuisances.items() if each.among is not None}
    plain = result.estimates_with(means)
    # A ratio's interval is made on the log scale, where its width does not depend on the estimate.
    kept = own.se / plain.se * (plain.theta / own.theta if own.null else 1.0)
    change = f"narrowed the interval by {1 - kept[focus]:.0%}, as much as {kept[focus] ** -2 - 1:.0%} more rows would"
    if kept[focus] > 0.995:
        change = "did not narrow the interval"
    reading = (
        f"For {own.names[focus]}, the controls {change}. After a random draw they are not needed to remove bias, "
        "so the two estimates should be close."
    )
    rows: tuple[tuple[Cell, ...], ...] = tuple(
        (
            name,
            *numbers.aligned(plain.theta[row], plain.se[row], own.theta[row], own.se[row]),
            numbers.percent(1 - kept[row]),
        )
        for row, name in enumerate(own.names)
    )
    heads = columns("Effect", "Without controls", "Std. error", "With controls", "Std. error", "Narrower by")
    entries = [Entry("Without controls", plain, focus, "muted"), Entry("With controls", own, focus)]
    chart = forest("With and without the controls", f"Estimate for {own.names[focus]}", entries)
    return Exhibit("What the controls add", reading, (chart,), (Table("What the controls add", heads, rows),))


def _randomised(result: "DMLResult") -> bool:
    return result.sample.design == "experiment"


SECTIONS = {
    "precision": Section(
        "Estimates", "What the controls add", precision, lambda fit: _randomised(fit) and fit.sample.controls
    ),
    "randomisation": Section("Diagnostics", "Randomisation", randomisation, _randomised),
}
