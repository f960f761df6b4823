"""The exhibits about time: the event study, and the choice of base period."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from orthofit.engine.estimation import Estimation
from orthofit.inference.displays import Entry, curve, entries_of, forest, interval_table
from orthofit.inference.estimates import Estimates
from orthofit.models.did.adoption import Adoption, Cell, adoption_of
from orthofit.models.did.earlier_periods import earlier_trends, event_times, model_of, rests_on_base
from orthofit.models.did.window import span_text
from orthofit.postestimation.study_fit import StudyFit
from orthofit.render import numbers
from orthofit.render.chart import Axis, Rule
from orthofit.render.numbers import readable
from orthofit.report.exhibit import Exhibit
from orthofit.report.phrases import counted, set_text

_FEW_DEGREES = 5


class Counts(NamedTuple):
    """How many cohorts and treated units stand behind an average of cells."""

    cohorts: int
    units: int


def counts_behind(adoption: Adoption, cells: Sequence[Cell]) -> Counts:
    rows = np.concatenate([cell.rows[cell.treated & adoption.in_period(cell)] for cell in cells])
    units = np.bincount(adoption.unit.codes[rows], adoption.weights[rows])
    return Counts(len({cell.cohort for cell in cells}), int(np.count_nonzero(units)))


def counts_of(adoption: Adoption, by_time: Mapping[int, Sequence[Cell]]) -> dict[str, Sequence[numbers.Number]]:
    """The columns of a table that say who stands behind each event time."""
    cohorts, units = zip(*(counts_behind(adoption, cells) for cells in by_time.values()), strict=True)
    return {"Cohorts": [*map(numbers.count, cohorts)], "Units": [*map(numbers.count, units)]}


def base_times(result: Estimation) -> list[int]:
    """The event times of the shown cohorts' base periods, in order. They differ only where the periods have gaps."""
    adoption, by_time = adoption_of(result.sample), model_of(result).event_cells(result.sample)
    return sorted({adoption.between(cell.cohort, cell.base) for cells in by_time.values() for cell in cells})


def _who_is_counted(result: Estimation) -> str:
    """Sentences on the cohorts behind the event study, and on any window."""
    adoption, model = adoption_of(result.sample), model_of(result)
    window, by_time, sentences = model.window, model.event_cells(result.sample), []
    if window.text:
        sentences.append(f"The window runs {window.text}.")
    if window.balanced:
        shown = counts_behind(adoption, by_time[max(by_time)]).cohorts
        every = len({cell.cohort for cell in model.treated_cells(result.sample)})
        which = "period" if window.composition == "balanced" else "treated period"
        sentences.append(f"Every {which} holds the same {shown:,} of {counted(every, 'cohort')}.")
        by_time = by_time if window.composition == "balanced" else model.treated_event_cells(result.sample)
    if len({frozenset(cell.cohort for cell in cells) for cells in by_time.values()}) > 1:
        sentences.append("The periods hold different cohorts, so a change may reflect who is counted.")
    elif not adoption.is_pooled and len({counts_behind(adoption, cells).units for cells in by_time.values()}) > 1:
        sentences.append("Units enter or leave, so a change may reflect who is counted.")
    if not window.is_whole:
        mean = result.family("window_mean")
        sentences.append(
            f"The mean effect in {span_text([*model.treated_event_cells(result.sample)])} is "
            f"{readable(mean.theta[0])} ({set_text(mean)}). The estimate of {readable(result.estimates.theta[0])} is "
            "unchanged: it averages all the treated periods of all cohorts."
        )
    return " ".join(sentences)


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
    where = "" if model_of(result).window.is_whole else " in the window"
    reading = f"With no earlier period{where}, parallel trends cannot be checked."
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
    reading = f"{reading} {_who_is_counted(result)}".rstrip()
    marks = Rule("y", 0.0), Rule("x", -0.5, "Treatment begins")
    axes = Axis("Periods since treatment began", integer=True), Axis(f"Effect on {result.sample.outcome.name}")
    notes = [f"Each is relative to {base}."] + ([f"Test of earlier trends: {test.text}."] if test else [])
    counts = counts_of(adoption_of(result.sample), model_of(result).event_cells(result.sample))
    table = interval_table("Event study", "Periods since", entries_of(found), notes, counts, simultaneous=True)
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
