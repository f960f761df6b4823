"""The sections of a result that report on an experiment itself."""

from typing import TYPE_CHECKING

import numpy as np

from orthofit.models.arms.levels import arms_of
from orthofit.models.arms.randomised import chances, without_controls
from orthofit.models.arms.trial_checks import attrition, imbalance
from orthofit.render import numbers
from orthofit.render.table import Cell, Table, columns
from orthofit.report.exhibit import Exhibit
from orthofit.report.intervals import Entry, forest
from orthofit.report.phrases import counted, p_text
from orthofit.report.section import Section

if TYPE_CHECKING:
    from orthofit.result import DMLResult


def randomisation(result: "DMLResult", _: int) -> Exhibit:
    sample, (codes, levels), shares = result.sample, arms_of(result.sample), chances(result.sample)
    within = f" within {counted(len(sample.blocks.labels), 'block')} of {sample.blocks.name}" if sample.blocks else ""
    units = f"clusters of {sample.assigned.name}, which were assigned as wholes" if sample.assigned else "rows"
    sentences = [f"Arms are taken as drawn at random{within}, so each one's chance is its share of the {units}."]
    if found := imbalance(sample):
        verdict = "more than chance would give" if found.p_value < 0.05 else "which chance could give"
        sentences.append(
            f"The least balanced control is {found.control} (z = {found.z:.1f}), {verdict} "
            f"({p_text(found.p_value)}, allowing for the number of controls)."
        )
    spans = (" to ".join(dict.fromkeys(f"{end:.1%}" for end in (each.min(), each.max()))) for each in shares)
    counts = {"Rows analysed": np.bincount(codes).tolist()}
    if sample.assigned:
        counts["Clusters"] = [len(np.unique(sample.assigned.codes[codes == arm])) for arm in range(len(levels))]
    rows = tuple(zip(levels, *(map(numbers.count, each) for each in counts.values()), spans, strict=True))
    tables = [Table("Assignment", columns("Arm", *counts, "Chance"), rows)]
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
