"""The exhibits about time: the event study, the choice of base period, and departures from parallel trends."""

import numpy as np

from orthofit.engine.estimation import Estimation
from orthofit.inference.displays import Entry, curve, entries_of, forest, interval_table
from orthofit.inference.estimates import Estimates
from orthofit.models.did.adoption import adoption_of, shares_of
from orthofit.models.did.earlier_periods import earlier_trends, event_times, model_of, rests_on_base
from orthofit.postestimation.study_fit import StudyFit
from orthofit.render import numbers
from orthofit.render.chart import Axis, Rule
from orthofit.render.numbers import readable
from orthofit.render.table import Table, columns
from orthofit.report.exhibit import Exhibit
from orthofit.report.phrases import counted, level_text, set_text

_FEW_DEGREES = 5


def base_times(result: Estimation) -> list[int]:
    """The event times of the cohorts' base periods, in order. They differ only where the periods have gaps."""
    adoption, cells = adoption_of(result.sample), model_of(result).cells(result.sample)
    return sorted({adoption.between(cell.cohort, cell.base) for cell in cells})


def _worth_drawing(found: Estimates) -> list[int]:
    """The rows left once the outermost periods go, if their intervals are so wide as to flatten all the rest."""
    widths = found.ci_upper - found.ci_lower
    kept = np.flatnonzero((found.df >= _FEW_DEGREES) | (widths <= 1.5 * np.median(widths)))
    return [*range(kept[0], kept[-1] + 1)] if len(kept) else [*range(len(widths))]


def event_study(result: StudyFit, _: int) -> Exhibit:
    """The effect by periods since treatment began, with the test of the earlier periods."""
    found, test = result.family("event_study"), earlier_trends(result)
    since, bases = event_times(result), base_times(result)
    base = f"period {bases[0]}" if len(bases) == 1 else f"each cohort's base period ({bases[0]} to {bases[-1]})"
    reading = "With no earlier period, parallel trends cannot be checked."
    if test:
        reading = f"Before {base} the estimates should be zero if trends were parallel"
        if test.p_value < 1 - found.level:
            reading += f", and they were not ({test.text})."
        elif rests_on_base(result):
            reading += (
                f". The test of them all is not decisive ({test.text}), but on average they lie away from zero: the "
                "base period is unlike those before it, and the estimate rests on that."
            )
        else:
            reading += f", and a test finds no clear departure ({test.text}). It can miss one, so look at them too."
    reading += " Later periods hold only the cohorts that began early enough, so a change may reflect who is counted."
    marks = Rule("y", 0.0), Rule("x", -0.5, "Treatment begins")
    axes = Axis("Periods since treatment began", integer=True), Axis(f"Effect on {result.sample.outcome.name}")
    notes = [f"Each is relative to {base}."] + ([f"Test of earlier trends: {test.text}."] if test else [])
    table = interval_table("Event study", "Periods since", entries_of(found), notes, simultaneous=True)
    drawn = _worth_drawing(found)
    if len(drawn) < len(since):
        left_out = counted(len(since) - len(drawn), "period")
        reading += f" The chart leaves out {left_out} with very few units, which the table includes."
    chart = curve("Event study", axes, [since[row] for row in drawn], found.take(drawn), marks, zero_at=bases[-1])
    return Exhibit("Event study", reading, (chart,), (table,))


def base_period(result: StudyFit, _: int) -> Exhibit:
    """The estimate beside the one that is measured from all earlier periods."""
    own, other, title = result.estimates, result.family("all_earlier"), "Choice of base period"
    entries = [Entry("From the base period", own), Entry("From all earlier periods", other, role="muted")]
    verdict = (
        "So the estimate rests on its base period, which is unlike the periods before it."
        if rests_on_base(result)
        else "If trends were parallel, both estimate the same effect."
    )
    reading = (
        f"Measured from the last period before treatment, the effect is {readable(own.theta[0])}. Measured from the "
        f"mean of that and all earlier periods, it is {readable(other.theta[0])} ({set_text(other)}). {verdict}"
    )
    chart = forest(title, f"Effect on {result.sample.outcome.name}", entries)
    return Exhibit(title, reading, (chart,), (interval_table(title, "Measured", entries[1:]),))


def departures(result: StudyFit, _: int) -> Exhibit:
    """A drift of δ a period biases each cell by δ times its distance from the base (Rambachan and Roth 2023)."""
    sample, own = result.sample, result.estimates
    adoption = adoption_of(sample)
    shares = shares_of(adoption, model_of(result).treated_cells(sample))
    distance = sum(share * adoption.between(cell.base, cell.period) for cell, share in shares.items())
    theta, margin = abs(own.theta[0]), max(own.ci_lower[0], -own.ci_upper[0], 0.0)
    reading = (
        f"If, without treatment, {sample.outcome.name} would have {'risen' if own.theta[0] > 0 else 'fallen'} by "
        f"{readable(theta / distance)} a period in treated units relative to the others, the true effect would be zero"
    )
    if margin:
        reading += f"; {readable(margin / distance)} a period would bring the interval to zero."
    else:
        reading += ". The interval includes zero already."
    drift = "Difference in trends, per period, that would"
    rows = [
        (f"{drift} explain the estimate", numbers.rounded(theta / distance)),
        (f"{drift} bring the {level_text(own.level)} interval to zero", numbers.rounded(margin / distance)),
    ]
    since, base = np.array(event_times(result)), base_times(result)[-1]
    if (since < base).any():
        path = np.append(result.family("event_study").theta[since < base], 0.0)
        largest = float(np.abs(np.diff(path) / np.diff(np.append(since[since < base], base))).max())
        rows.append(("Largest change per period before treatment", numbers.rounded(largest)))
        if largest:
            reading += (
                f" The first is {readable(theta / distance / largest, 2)} times the largest change between "
                "periods before treatment, which is itself estimated with noise."
            )
    table = Table("Parallel trends", columns("Quantity", "Value"), tuple(rows))
    return Exhibit("Departures from parallel trends", reading, tables=(table,))
