"""What is shown of a difference in differences, besides its estimate."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from orthofit.errors import Finding
from orthofit.inference.estimates import WaldTest
from orthofit.models.adoption import adoption_of
from orthofit.render import numbers
from orthofit.render.chart import Axis, Chart, Line, Mark, Points, Rule
from orthofit.render.numbers import readable
from orthofit.render.table import Table, columns
from orthofit.report.exhibit import Exhibit
from orthofit.report.intervals import curve, entries_of, forest, interval_cell, interval_table
from orthofit.report.phrases import counted, level_text, set_text, wald_text
from orthofit.report.section import Section

if TYPE_CHECKING:
    from orthofit.engine.estimation import Estimation
    from orthofit.result import DMLResult

_MOST_COHORTS_DRAWN = 30
_CLEARLY_APART = 0.01
"""The p-value of earlier trends below which a finding warns. At 5%, one sound design in twenty would be warned of."""


def _since(result: "Estimation") -> list[float]:
    return [each.at or 0.0 for each in result.families["event_study"].parameters]


def _base(result: "Estimation") -> int:
    return -1 - result.spec.value("anticipation")


def earlier_trends(result: "Estimation") -> WaldTest | None:
    """The test that the event study is zero in every period before the base; None if there is none."""
    earlier = [row for row, at in enumerate(_since(result)) if at < _base(result)]
    return result.family("event_study").take(earlier).joint_test() if earlier else None


def earlier_trends_finding(result: "Estimation") -> Iterator[Finding]:
    if (test := earlier_trends(result)) and test.p_value < _CLEARLY_APART:
        yield Finding(
            "earlier_trends",
            "warning",
            f"Treated and untreated units were already moving apart before the treatment ({wald_text(test)}), so the "
            "estimate probably includes that drift.",
            "Look at the event study. Add controls that predict the trend, or allow for anticipation.",
        )


def event_study(result: "DMLResult", _: int) -> Exhibit:
    found, since, test, base = result.family("event_study"), _since(result), earlier_trends(result), _base(result)
    reading = "With no earlier period, parallel trends cannot be checked."
    if test:
        verdict = "they were not" if test.p_value < 1 - found.level else "the data do not contradict that"
        reading = f"Before period {base} the estimates should be zero if trends were parallel"
        reading += f", and {verdict} ({wald_text(test)})."
    reading += " Later periods hold only the cohorts that began early enough, so a change may reflect who is counted."
    marks = Rule("y", 0.0), Rule("x", -0.5, "Treatment begins")
    axes = Axis("Periods since treatment began", integer=True), Axis(f"Effect on {result.sample.outcome.name}")
    bands = [interval_cell(found, row, [ends]) for row, ends in enumerate(zip(*found.simultaneous(), strict=True))]
    notes = [f"Each is relative to period {base}."] + ([f"Test of earlier trends: {wald_text(test)}."] if test else [])
    table = interval_table("Event study", "Periods since", entries_of(found), notes, {"Simultaneous": bands})
    return Exhibit("Event study", reading, (curve("Event study", axes, since, found, marks, zero_at=base),), (table,))


def cohorts(result: "DMLResult", _: int) -> Exhibit:
    found, axis = result.family("cohorts"), f"Effect on {result.sample.outcome.name}"
    entries, overall = entries_of(found), Rule("x", float(result.estimates.theta[0]), "All cohorts", role="secondary")
    reading = (
        "Each cohort is the units whose treatment began in the same period. Its effect is an average over its treated "
        "periods, so an early cohort's covers a longer exposure."
    )
    chart = forest("Effects by cohort", axis, entries[:_MOST_COHORTS_DRAWN], [overall])
    return Exhibit(
        "Effects by cohort", reading, (chart,), (interval_table("Effects by cohort", "Treated from", entries),)
    )


def timing(result: "DMLResult", _: int) -> Exhibit:
    found = adoption_of(result.sample)
    starts, sizes = np.unique(found.cohort, return_counts=True)
    names = [found.labels[start] if start < found.n_periods else "Never" for start in starts.tolist()]
    drawn, last = np.unique(np.linspace(0, len(starts) - 1, _MOST_COHORTS_DRAWN).astype(int)), found.n_periods - 1
    marks: list[Mark] = []
    for place, start in enumerate(starts[drawn].tolist()):
        marks.append(Line([0, min(start, last)], [place] * 2, role="muted", width=1.2, label="Untreated"))
        if start <= last:
            marks += [Line([start, last], [place] * 2, width=5, label="Treated"), Points([start], [place], radius=4.5)]
    step = found.n_periods // 8 + 1
    across = Axis(found.time.name, categories=tuple(label * (at % step == 0) for at, label in enumerate(found.labels)))
    up = Axis(categories=tuple(f"{names[at]} ({sizes[at]:,})" for at in drawn.tolist()))
    treated = int(np.count_nonzero(found.cohort <= last))
    reading = (
        f"{treated:,} of {counted(len(found.cohort), 'unit')} of '{found.unit.name}' become treated, in "
        f"{counted(int(np.count_nonzero(starts <= last)), 'cohort')}, over {counted(found.n_periods, 'period')}. "
    ) + (
        "Each is compared with itself in the period before treatment."
        if found.is_panel
        else "A unit has several rows in a period, so these are repeated cross-sections, and means are compared."
    )
    table = Table(
        "Units by cohort", columns("Treated from", "Units"), tuple(zip(names, map(numbers.count, sizes), strict=True))
    )
    return Exhibit(
        "Who is treated when",
        reading,
        (Chart("Cohorts, with their units", reading, across, up, tuple(marks)),),
        (table,),
    )


def two_way(result: "DMLResult", _: int) -> Exhibit:
    ols, own, sample = result.baselines().get("Two-way OLS"), result.estimates, result.sample
    if ols is None:
        return Exhibit("Two-way OLS compared", "Two-way OLS cannot be computed with these controls.")
    far = abs(ols.theta[0] - own.theta[0]) > own.se[0]
    reading = (
        f"Two-way OLS gives {readable(ols.theta[0])} ({set_text(ols)}), {'more' if far else 'less'} than a standard "
        f"error from {readable(own.theta[0])}."
    )
    found, treated = adoption_of(sample), sample.d[:, 0] == 1
    if len(np.unique(found.cohort[found.cohort < found.n_periods])) > 1:
        negative = np.mean(result.residuals[1][treated, 0] < -1e-9)
        reading += (
            " It also compares units that begin treatment with those treated already, whose own effects may be "
            "changing, and it gives long-treated periods little weight"
            f"{f', and {negative:.0%} of the treated rows a negative one' * bool(negative)}. This estimate "
            "weights every treated period alike."
        )
    if found.n_periods > 2:
        reading += " OLS measures from the mean of all earlier periods, and this estimate from the last of them."
    if sample.controls:
        reading += " OLS lets the controls shift the outcome in straight lines, but not give units different trends."
    return Exhibit("Two-way OLS compared", reading)


def departures(result: "DMLResult", _: int) -> Exhibit:
    """A drift of δ a period biases each cell by δ times its distance from the base (Rambachan and Roth 2023)."""
    sample, own = result.sample, result.estimates
    cells = result.model.treated_cells(sample)  # type: ignore[attr-defined]
    sizes = [
        cell.treated.sum() if sample.weights is None else sample.weights[cell.rows] @ cell.treated for cell in cells
    ]
    distance = float(np.average([cell.period - cell.base for cell in cells], weights=sizes))
    theta, margin = abs(own.theta[0]), max(own.ci_lower[0], -own.ci_upper[0], 0.0)
    reading = (
        f"If, without treatment, {sample.outcome.name} would have {'risen' if own.theta[0] > 0 else 'fallen'} by "
        f"{readable(theta / distance)} a period in treated units relative to the others, the true effect would be zero"
    ) + (
        f"; {readable(margin / distance)} a period would bring the interval to zero."
        if margin
        else ". The interval includes zero already."
    )
    rows = [
        ("Drift a period that brings the estimate to zero", numbers.rounded(theta / distance)),
        (
            f"Drift a period that brings the {level_text(own.level)} interval to zero",
            numbers.rounded(margin / distance),
        ),
    ]
    since, base = np.array(_since(result)), _base(result)
    if (since < base).any():
        path = np.append(result.family("event_study").theta[since < base], 0.0)
        largest = float(np.abs(np.diff(path) / np.diff(np.append(since[since < base], base))).max())
        rows.append(("Largest change a period before treatment", numbers.rounded(largest)))
        if largest:
            reading += (
                f" The first is {readable(theta / distance / largest, 2)} times the largest change between "
                "periods before treatment, which is itself estimated with noise."
            )
    return Exhibit(
        "Departures from parallel trends",
        reading,
        tables=(Table("Parallel trends", columns("Quantity", "Value"), tuple(rows)),),
    )


SECTIONS = {
    "event_study": Section("Estimates", "Event study", event_study, lambda fit: len(_since(fit)) > 1),
    "cohorts": Section(
        "Estimates", "Effects by cohort", cohorts, lambda fit: len(fit.families["cohorts"].parameters) > 1
    ),
    "timing": Section("Estimates", "Who is treated when", timing),
    "two_way": Section("Estimates", "Two-way OLS compared", two_way),
    "trends": Section("Sensitivity", "Departures from parallel trends", departures),
}
