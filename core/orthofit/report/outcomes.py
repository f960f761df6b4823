"""Several outcomes in one table and one forest plot."""

import math

import numpy as np

from orthofit.engine.estimation import Estimation
from orthofit.inference.displays import Entry, forest, interval_table
from orthofit.numerics.averages import mean, variance
from orthofit.postestimation.outcomes import OutcomeFamily
from orthofit.render import numbers
from orthofit.render.chart import SERIES, Axis, Band, Chart, Line, Mark, Rule
from orthofit.render.table import Cell, Table
from orthofit.report import prose
from orthofit.report.estimate import sample_notes
from orthofit.report.exhibit import Exhibit
from orthofit.report.phrases import capitalised

METHOD = (
    "Each outcome is analysed alike, on the rows where it is present. p-values are adjusted for the whole family by "
    "stepping down (Romano and Wolf 2005), with the correlation of the estimates' influence values."
)
CURVES_METHOD = (
    "Each outcome is analysed alike, on the rows where it is present. Each curve is tested for being flat, and the "
    "p-values are adjusted for the number of outcomes by Holm's method."
)


def method_text(family: OutcomeFamily) -> str:
    """What the methods paragraph says of several outcomes."""
    return CURVES_METHOD if family.curves else METHOD


def outcomes_table(family: OutcomeFamily) -> Table:
    """The table with a row for each estimate of each outcome."""
    first, about = family.fits[0], [_notes(fit) for fit in family.fits]
    shared = [note for note in about[0] if all(note in own for own in about)]
    tests = f"Adjusted p allows for all {len(family.rows)} tests (Romano–Wolf); p and the intervals do not."
    if family.curves:
        tests = f"Adjusted p tests that the whole curve is flat, allowing for {len(family.fits)} outcomes (Holm)."
    notes = [
        f"{capitalised(first.model.title)}; {prose.controls_text(first.sample)}; learner: {prose.learner_text(first)}. "
        + tests,
        *shared,
        *(
            f"{fit.sample.outcome.name}: {' '.join(rest)}"
            for fit, own in zip(family.fits, about, strict=True)
            if (rest := [note for note in own if note not in shared])
        ),
    ]
    extra: dict[str, list[Cell]] = {
        "Adjusted p": [*map(numbers.p_value, family.p_adjusted)],
        "Rows": [numbers.count(int(fit.counted.sum())) for fit, _ in family.rows],
    }
    treatments = first.sample.treatments
    about_what = treatments[0].title if len(treatments) == 1 else first.sample.listed("treatment")
    caption = f"{capitalised(first.model.effect_name)} of {about_what}, for {len(family.fits)} outcomes"
    return interval_table(caption, "Outcome", _entries(family), notes, extra, tested=not family.curves)


def _notes(fit: Estimation) -> list[str]:
    splitting = f"{capitalised(prose.splitting_text(fit))}."
    return [splitting, f"Standard errors are {prose.covariance_text(fit)}.", *sample_notes(fit)]


def _entries(family: OutcomeFamily) -> list[Entry]:
    return [
        Entry(fit.sample.outcome.title + (f": {fit.names[row]}" if len(fit.names) > 1 else ""), fit.estimates, row)
        for fit, row in family.rows
    ]


def outcomes_chart(family: OutcomeFamily) -> Chart:
    """Effects in unlike units share an axis as standard deviations of their outcomes. Ratios need no such step."""
    first, entries, title = family.fits[0], _entries(family), "Effects on every outcome"
    if family.curves:
        return _curves_chart(family)
    if not all(fit.parameters[row].change and _in_own_units(fit) for fit, row in family.rows):
        return forest(title, capitalised(first.model.effect_name), entries)
    for place, (fit, _) in enumerate(family.rows):
        entries[place] = entries[place]._replace(unit=math.sqrt(variance(fit.sample.y, fit.sample.weights)))
    return forest(title, "Effect, in standard deviations of the outcome", entries)


def _curves_chart(family: OutcomeFamily) -> Chart:
    """Each curve as a departure from its outcome's mean, in standard deviations."""
    marks: list[Mark] = [Rule("y", 0.0)]
    for place, fit in enumerate(family.fits):
        y, weights, found = fit.sample.y, fit.sample.weights, fit.estimates
        curve, lower, upper = (
            (each - mean(y, weights)) / math.sqrt(variance(y, weights)) for each in (found.theta, *found.simultaneous())
        )
        at, role = [each.at or 0.0 for each in fit.parameters], SERIES[place % len(SERIES)]
        marks.append(Band(at, lower, upper, role=role))
        marks.append(Line(at, curve, role=role, dashed=place >= len(SERIES), label=fit.sample.outcome.title))
    axes = Axis(family.fits[0].sample.listed("treatment")), Axis("Standard deviations from the outcome's mean")
    description = f"Each outcome's curve, in a band that covers all of it at once. {outcomes_reading(family)}"
    return Chart("The curve of every outcome", description, *axes, tuple(marks))


def _in_own_units(fit: Estimation) -> bool:
    return fit.estimates.null == 0 and np.array_equal(fit.by_split[0].theta, fit.as_solved[0].theta)


def outcomes_reading(family: OutcomeFamily) -> str:
    """Which effects stand once the number of tests is allowed for."""
    alpha, labels = 1 - family.fits[0].estimates.level, np.array([entry.label for entry in _entries(family)], object)
    adjusted, alone, tests = family.p_adjusted, family.stacked("p_value"), "tests"
    if family.curves:
        firsts = [place for place, (_, row) in enumerate(family.rows) if not row]
        labels = np.array([fit.sample.outcome.title for fit in family.fits], object)
        adjusted, alone, tests = adjusted[firsts], alone[firsts], "tests of a flat curve"
        if np.isnan(alone).all():
            return "One dose cannot show whether the dose has an effect. Ask for two or more."
    clear = adjusted < alpha
    lost = ~clear & (alone < alpha)
    found = f"an effect is clear for {_listed([*labels[clear]])}" if clear.any() else "no effect is clear"
    reading = f"Allowing for all {len(labels)} {tests} at the {100 * alpha:.6g}% level, {found}."
    if lost.any():
        reading += f" Tested alone, there would seem to be one for {_listed([*labels[lost]])}."
    return reading


def _listed(labels: list[str], most: int = 10) -> str:
    shown = "; ".join(labels[:most])
    return f"{shown} and {len(labels) - most:,} more" if len(labels) > most else shown


def focus_text(fit: Estimation) -> str:
    """Says which outcome the rest of the results are about."""
    return f"Comparisons, diagnostics and follow-ups are about {fit.sample.outcome.name}."


def outcomes_exhibit(family: OutcomeFamily, in_focus: Estimation) -> Exhibit:
    """The table and the chart of all the outcomes."""
    reading = f"{outcomes_reading(family)} {focus_text(in_focus)}"
    return Exhibit("All outcomes", reading, (outcomes_chart(family),), (outcomes_table(family),))
