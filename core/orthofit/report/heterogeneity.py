"""Who is affected most: subgroups, straight lines, a curve, and effects row by row."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, TypeVar

import numpy as np

from orthofit.engine.estimation import Estimation
from orthofit.errors import quoted
from orthofit.inference.estimates import Caption
from orthofit.postestimation.projection import is_mean_curve
from orthofit.postestimation.row_effects import Heterogeneity
from orthofit.postestimation.study_fit import StudyFit
from orthofit.postestimation.subgroups import EffectCurve, GroupEffects, LinearEffect, Varying
from orthofit.render import numbers
from orthofit.render.chart import Axis, Bars, Chart, Rule
from orthofit.render.notebook import as_table
from orthofit.report.estimate import effect_axis
from orthofit.report.exhibit import Exhibit
from orthofit.report.phrases import p_text, wald_text
from orthofit.report.presentation import presentation
from orthofit.report.prose import for_which
from orthofit.report.residuals import histogram

V = TypeVar("V", bound=Varying)


def _verdict(found: Varying) -> str:
    test = found.constant_effect
    if not test.df:
        return "There is only one group, so there is nothing to compare."
    if test.p_value < 1 - found.level:
        return f"The effect differs with {found.variable} by more than chance would explain ({wald_text(test)})."
    return f"The data are consistent with an effect that does not depend on {found.variable} ({wald_text(test)})."


def with_added_controls(exhibit: Exhibit, original: StudyFit, refit: StudyFit, added: Sequence[str]) -> Exhibit:
    """Say that the exhibit comes from a fit with further controls, if it does, and what they do to the estimate."""
    if not added:
        return exhibit
    before, after, row, one = original.estimates, refit.estimates, original.focus, len(added) == 1
    sentence = (
        f"{quoted(added)} {'is' if one else 'are'} not among the controls, so this section comes from a new fit that "
        f"adjusts for {'it' if one else 'them'} too. That fit's overall estimate{for_which(original, row)} is "
        f"{numbers.readable(after.theta[row])}, against {numbers.readable(before.theta[row])} in the main result."
    )
    if abs(after.theta[row] - before.theta[row]) > 2 * before.se[row]:
        sentence += " The main result therefore seems to lack a control: add any that was fixed before the treatment."
    return replace(exhibit, reading=f"{exhibit.reading} {sentence}")


def captioned(estimation: Estimation, found: V) -> V:
    """Give varying effects the titles, the notes and the reference line for their table and their chart."""
    place = estimation.names.index(found.treatment) if found.treatment in estimation.names else None
    axis, heading, rules = effect_axis(estimation, place), found.variable, []
    if is_mean_curve(estimation):
        to = "" if place is None else f" to {found.treatment}"
        axis = f"Change in {estimation.sample.outcome.name} from {estimation.names[0]}{to}"
    elif place is not None:
        side: Literal["x", "y"] = "y" if isinstance(found, EffectCurve) else "x"
        overall = float(estimation.estimates.theta[place])
        rules = [Rule(side, overall, presentation(estimation).everyone, role="secondary")]
    title = f"{axis} by {found.variable}"
    if isinstance(found, LinearEffect):
        axis = f"{axis} (logarithm)" if estimation.estimates.null else axis
        title, heading, rules = f"{axis}: best linear predictor", "Term", []
    if place is None:
        heading = f"{heading}: {presentation(estimation).axis}"
    notes = [f"Test that the effects are equal: {wald_text(found.constant_effect)}."]
    if found.added_controls:
        notes.append(f"Also adjusted for {quoted(found.added_controls)}.")
    words = Caption(title, heading, axis, tuple(notes), tuple(rules))
    if isinstance(found, EffectCurve) and found.is_date:
        words = replace(words, across=f"{found.variable} (days since 1970)")
    if isinstance(found, GroupEffects):
        legend = tuple(f"{found.variable} is {group}" for group in found.groups)
        words = replace(words, across=presentation(estimation).axis, series=legend)
    return replace(found, caption=words)


def groups_exhibit(estimation: Estimation, found: GroupEffects) -> Exhibit:
    found = captioned(estimation, found)
    return Exhibit("Subgroups", _verdict(found), (found.chart,), (found.table,))


def linear_exhibit(estimation: Estimation, found: LinearEffect) -> Exhibit:
    what = "the logarithm of the ratio" if estimation.estimates.null else "the effect"
    reading = f"Each slope is the change in {what} for one more unit of that variable. {_verdict(found)}"
    return Exhibit("Best linear predictor", reading, tables=(captioned(estimation, found).table,))


def curve_exhibit(estimation: Estimation, found: EffectCurve) -> Exhibit:
    (first, last), (start, *_, end) = map(numbers.readable, found.theta[[0, -1]]), found.names
    subject = ("The ratio" if found.null else "The effect") + for_which(
        estimation, estimation.names.index(found.treatment)
    )
    course = f"{subject} goes from {first} where {found.variable} is {start} to {last} where it is {end}."
    chart = replace(captioned(estimation, found).chart, title=f"The effect along {found.variable}", description=course)
    return Exhibit("Effect curve", f"{course} {_verdict(found)}", (chart,))


def row_effects_exhibit(found: Heterogeneity) -> Exhibit:
    best = found.best
    fit, test = found.estimation, f"{p_text(found.p_value)}, allowing for {len(found.methods)} methods"
    reading = (
        f"The differences between rows cannot be told from noise ({test}), so do not read the spread below as real."
    )
    if found.p_value < 1 - fit.spec.inference.level:
        reading = (
            f"The effect really differs between rows ({test}), and the {best.method} has the least held-out loss. "
            "Any one row's effect is still very uncertain."
        )
    axes = Axis(f"Effect of {fit.names[0]} on {fit.sample.outcome.name}"), Axis("Rows", integer=True)
    marks = (Bars(*histogram(best.effects[~np.isnan(best.effects)])), Rule("x", best.mean, "Mean", role="secondary"))
    chart = Chart(f"Predicted effects ({best.method})", f"A histogram of each row's effect. {reading}", *axes, marks)
    return Exhibit("Effects row by row", reading, (chart,), (as_table(found),))
