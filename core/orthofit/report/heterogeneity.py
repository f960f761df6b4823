"""Who is affected most: subgroups, straight lines, a curve, and effects row by row."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from orthofit.engine.estimation import Estimation
from orthofit.errors import quoted
from orthofit.postestimation.projection import EffectCurve, GroupEffects, LinearEffect, Varying
from orthofit.postestimation.row_effects import Heterogeneity
from orthofit.render import numbers
from orthofit.render.chart import Axis, Band, Bars, Chart, Line, Rule
from orthofit.render.table import Table, columns
from orthofit.report.estimate import effect_axis
from orthofit.report.exhibit import Exhibit
from orthofit.report.intervals import entries_of, forest, interval_table
from orthofit.report.phrases import level_text, p_text, wald_text
from orthofit.report.presentation import presentation
from orthofit.report.residuals import histogram


def _verdict(found: Varying) -> str:
    test = found.constant_effect
    if not test.df:
        return "There is only one group, so there is nothing to compare."
    if test.p_value < 1 - found.level:
        return f"The effect differs with {found.variable} by more than chance would explain ({wald_text(test)})."
    return f"The data are consistent with an effect that does not depend on {found.variable} ({wald_text(test)})."


def _overall(estimation: Estimation, found: Varying) -> tuple[str, float]:
    treatment = estimation.names.index(found.treatment)
    return effect_axis(estimation, treatment), float(estimation.estimates.theta[treatment])


def with_added_controls(
    exhibit: Exhibit, original: Estimation, refit: Estimation, added: Sequence[str], row: int
) -> Exhibit:
    """Says that the exhibit comes from a fit with further controls, if it does, and what they do to the estimate."""
    if not added:
        return exhibit
    before, after, one = original.estimates, refit.estimates, len(added) == 1
    sentence = (
        f"{quoted(added)} {'is' if one else 'are'} not among the controls, so this section comes from a new fit that "
        f"adjusts for {'it' if one else 'them'} too. That fit's overall estimate is "
        f"{numbers.readable(after.theta[row])}, against {numbers.readable(before.theta[row])} in the main result."
    )
    if abs(after.theta[row] - before.theta[row]) > 2 * before.se[row]:
        sentence += " The main result therefore seems to lack a control: add any that was fixed before the treatment."
    return replace(exhibit, reading=f"{exhibit.reading} {sentence}")


def groups_exhibit(estimation: Estimation, found: GroupEffects) -> Exhibit:
    (axis, overall), entries = _overall(estimation, found), entries_of(found)
    chart = forest(
        f"Effects by {found.variable}",
        axis,
        entries,
        [Rule("x", overall, presentation(estimation).everyone, role="secondary")],
    )
    extra = {found.counted: [numbers.count(count) for count in found.counts]}
    notes = [f"Test that the effects are equal: {wald_text(found.constant_effect)}."]
    table = interval_table(f"{axis} by {found.variable}", found.variable, entries, notes, dict(extra))
    return Exhibit("Subgroups", _verdict(found), (chart,), (table,))


def linear_exhibit(estimation: Estimation, found: LinearEffect) -> Exhibit:
    reading = f"Each slope is the change in the effect for one more unit of that variable. {_verdict(found)}"
    table = interval_table(f"{_overall(estimation, found)[0]}: best linear predictor", "Term", entries_of(found))
    return Exhibit("Best linear predictor", reading, tables=(table,))


def curve_exhibit(estimation: Estimation, found: EffectCurve) -> Exhibit:
    axis, overall = _overall(estimation, found)
    marks = (
        Rule("y", 0.0),
        Rule("y", overall, presentation(estimation).everyone, role="secondary"),
        Band(found.grid, *found.simultaneous(), label=f"{level_text(found.level)} simultaneous band"),
        Line(found.grid, found.theta, label="Effect"),
    )
    ends = [numbers.readable(value) for value in (found.theta[0], found.grid[0], found.theta[-1], found.grid[-1])]
    course = f"The effect goes from {ends[0]} where {found.variable} is {ends[1]} to {ends[2]} where it is {ends[3]}."
    chart = Chart(f"The effect along {found.variable}", course, Axis(found.variable), Axis(axis), marks)
    return Exhibit("Effect curve", f"{course} {_verdict(found)}", (chart,))


def row_effects_exhibit(found: Heterogeneity) -> Exhibit:
    best, real = found.best, found.p_value < 1 - found.estimation.spec.inference.level
    rows = tuple(
        (
            each.method + " (a constant)" * each.constant,
            *map(numbers.rounded, (each.mean, each.spread)),
            numbers.fixed(each.loss),
            "–" if each.constant else numbers.p_value(each.p_value),
        )
        for each in found.methods.values()
    )
    notes = [
        f"Base learner: {found.learner}. Held-out loss is the R-loss over that of one constant effect, so below 1 is a "
        "gain. p tests whether rows predicted to gain more really do."
    ]
    notes += filter(None, [found.left_out])
    if found.estimation.estimates.null:
        notes.append(
            "These effects are differences, not ratios. A constant ratio can still give differences that vary."
        )
    if "s" in found.methods and found.methods["s"].constant:
        notes.append("The S-learner's base has no interactions with the treatment, so it cannot show heterogeneity.")
    table = Table(
        "Methods compared", columns("Method", "Mean effect", "Spread", "Held-out loss", "p"), rows, notes=tuple(notes)
    )
    reading = (
        f"The effect really differs between rows ({p_text(found.p_value)}, allowing for {len(rows)} methods), and the "
        f"{best.method} has the least held-out loss. Any one row's effect is still very uncertain."
        if real
        else f"The differences between rows cannot be told from noise ({p_text(found.p_value)}, allowing for "
        f"{len(rows)} methods), so do not read the spread below as real."
    )
    axes = (
        Axis(f"Effect of {found.estimation.names[0]} on {found.estimation.sample.outcome.name}"),
        Axis("Rows", integer=True),
    )
    marks = (Bars(*histogram(best.effects[~np.isnan(best.effects)])), Rule("x", best.mean, "Mean", role="secondary"))
    chart = Chart(f"Predicted effects ({best.method})", f"A histogram of each row's effect. {reading}", *axes, marks)
    return Exhibit("Effects row by row", reading, (chart,), (table,))
