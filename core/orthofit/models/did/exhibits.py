"""What is shown of a difference in differences, besides its estimate."""

from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar, cast

import numpy as np

from orthofit.checks.dependence import undeclared_clusters
from orthofit.engine.estimation import Estimation
from orthofit.errors import Finding, quoted
from orthofit.inference.estimates import Caption, Estimates
from orthofit.models.did.adoption import Adoption, adoption_of, shares_of
from orthofit.models.did.cohorts import CohortEffects
from orthofit.models.did.earlier_periods import earlier_period_findings, earlier_trends, rests_on_base
from orthofit.models.did.two_by_two import SharedControls
from orthofit.postestimation.study_fit import StudyFit
from orthofit.render import numbers
from orthofit.render.chart import Axis, Chart, Line, Mark, Points, Rule
from orthofit.render.numbers import readable
from orthofit.render.table import Table, columns
from orthofit.report.exhibit import Exhibit
from orthofit.report.intervals import Entry, curve, entries_of, forest, interval_table
from orthofit.report.phrases import counted, level_text, set_text
from orthofit.report.presentation import Presentation
from orthofit.report.section import Section

_MOST_COHORTS_DRAWN = 30
_FEW_DEGREES = 5


def _since(result: Estimation) -> list[float]:
    return [each.at or 0.0 for each in result.families["event_study"].parameters]


def _bases(result: Estimation) -> list[int]:
    """The event times of the cohorts' base periods, in order. They differ only where the periods have gaps."""
    found = adoption_of(result.sample)
    return sorted(
        {found.between(cell.cohort, cell.base) for cell in cast(CohortEffects, result.model).cells(result.sample)}
    )


def _worth_drawing(found: Estimates) -> list[int]:
    """The rows left once the outermost periods go, if their intervals are so wide as to flatten all the rest."""
    widths = found.ci_upper - found.ci_lower
    kept = np.flatnonzero((found.df >= _FEW_DEGREES) | (widths <= 1.5 * np.median(widths)))
    return [*range(kept[0], kept[-1] + 1)] if len(kept) else [*range(len(widths))]


def event_study(result: StudyFit, _: int) -> Exhibit:
    found, since, test, bases = result.family("event_study"), _since(result), earlier_trends(result), _bases(result)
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


def cohorts(result: StudyFit, _: int) -> Exhibit:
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


def _how_compared(found: Adoption) -> str:
    if found.is_panel:
        return "Each is compared with itself in the period before treatment."
    how = (
        "Each period's rows look like a fresh sample of the same units, so they are pooled as repeated cross-sections."
        if found.is_pooled
        else "A unit has several rows in a period, and its mean is compared with its own mean before treatment."
    )
    if found.make_up_changes:
        how += (
            " The rows' controls differ between periods, so all are weighted to resemble the treated rows "
            "(Sant'Anna and Xu 2023). That assumes that the treatment does not affect the controls."
        )
    return how


def timing(result: StudyFit, _: int) -> Exhibit:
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
    ) + _how_compared(found)
    table = Table(
        "Units by cohort", columns("Treated from", "Units"), tuple(zip(names, map(numbers.count, sizes), strict=True))
    )
    return Exhibit(
        "Who is treated when",
        reading,
        (Chart("Cohorts, with their units", reading, across, up, tuple(marks)),),
        (table,),
    )


def two_way(result: StudyFit, _: int) -> Exhibit:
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


def departures(result: StudyFit, _: int) -> Exhibit:
    """A drift of δ a period biases each cell by δ times its distance from the base (Rambachan and Roth 2023)."""
    sample, own = result.sample, result.estimates
    cells = cast(CohortEffects, result.model).treated_cells(sample)
    found = adoption_of(sample)
    distance = sum(share * found.between(cell.base, cell.period) for cell, share in shares_of(found, cells).items())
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
        ("Difference in trends, per period, that would explain the estimate", numbers.rounded(theta / distance)),
        (
            f"Difference in trends, per period, that would bring the {level_text(own.level)} interval to zero",
            numbers.rounded(margin / distance),
        ),
    ]
    since, base = np.array(_since(result)), _bases(result)[-1]
    if (since < base).any():
        path = np.append(result.family("event_study").theta[since < base], 0.0)
        largest = float(np.abs(np.diff(path) / np.diff(np.append(since[since < base], base))).max())
        rows.append(("Largest change per period before treatment", numbers.rounded(largest)))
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


class PolicyChangePresentation(Presentation, model=CohortEffects):
    short_name, diagnostics, checks = "DiD", (), (undeclared_clusters,)
    sections: ClassVar = {
        "event_study": Section("Estimates", "Event study", event_study, lambda fit: len(_since(fit)) > 1),
        "cohorts": Section(
            "Estimates", "Effects by cohort", cohorts, lambda fit: len(fit.families["cohorts"].parameters) > 1
        ),
        "timing": Section("Estimates", "Who is treated when", timing),
        "two_way": Section("Estimates", "Two-way OLS compared", two_way),
        "base_period": Section(
            "Sensitivity", "Choice of base period", base_period, lambda fit: "all_earlier" in fit.families
        ),
        "trends": Section("Sensitivity", "Departures from parallel trends", departures),
    }

    @property
    def model(self) -> CohortEffects:
        return cast(CohortEffects, self.fit.model)

    def caption(self, family: str, usual: Caption) -> Caption:
        if family == "event_study":
            heading, base = "Periods since treatment began", _bases(self.fit)[-1]
            return replace(usual, heading=heading, rules=(Rule("x", -0.5, "Treatment begins"),), zero_at=base)
        return replace(usual, title="Effects by cohort", heading="First treated") if family == "cohorts" else usual

    def findings(self) -> Iterator[Finding]:
        found, cells = adoption_of(self.sample), self.model.treated_cells(self.sample)
        if self.sample.clustering is None:
            yield Finding(
                "too_few_units",
                "warning",
                f"'{found.unit.name}' has a single treated or a single untreated unit, so the interval takes the "
                "rows as independent. It leaves out any shock that hit a whole group in one period.",
                "Read it as the least uncertainty that there can be.",
            )
        used = np.zeros(found.row_at.shape, bool)
        for cell in cells:
            used[found.unit.codes[cell.rows[cell.treated]], cell.period] = True
        if left := int(np.count_nonzero(self.sample.d[:, 0] * found.weights * ~used[found.unit.codes, found.period])):
            yield Finding(
                "treated_without_comparison",
                "note",
                f"{left:,} of {int(self.sample.d.sum()):,} treated rows have too few untreated units to compare with, "
                "or no row in the period before treatment.",
                "The estimate is an average over the others.",
            )
        if small := [
            *dict.fromkeys(
                found.labels[cell.cohort] for cell in cells if found.independent(cell.rows[cell.treated]) < 2
            )
        ]:
            yield Finding(
                "tiny_cohorts",
                "note",
                f"Only one unit or cluster began treatment in {'each of ' * (len(small) > 1)}{quoted(small)}.",
                "Such a unit counts in the average. Its own interval takes its noise from the units compared with it, "
                "scaled by its size and by its own noise before treatment.",
            )

        yield from earlier_period_findings(self.fit)

    @property
    def whom(self) -> str:
        return " in the treated units' treated periods"

    def assumption(self) -> str:
        like = " with the same controls" * bool(self.sample.controls)
        when = f"more than {self.model.anticipation} period{'s' * (self.model.anticipation > 1)} " * bool(
            self.model.anticipation
        )
        return (
            f", without the treatment, {self.sample.outcome.name} would have moved in parallel in treated units and in "
            f"untreated ones{like}, and nobody reacted {when}before it began"
        )

    def balance_sentences(self) -> list[str]:
        sentences = ["Each cohort is compared with its comparison units in its base period."]
        cells = self.model.fitted_cells(self.sample, self.fit.fitted[0])
        if not all(cells.fit(cell).design.tilts for cell in cells.treated):
            sentences.append(
                "Where either has too few units for a propensity, the weights stay as they are, and only the outcome's "
                "trend is adjusted for the controls."
            )
        return sentences

    def method_sentences(self) -> list[str]:
        others = "not yet treated" if self.model.comparison == "not_yet" else "never treated"
        adjusts = self.model.changing_controls == "adjust"
        return [
            f"Each cohort is compared with units {others}, in each period against the last one before its treatment"
            f"{f' less {self.model.anticipation} for anticipation' * bool(self.model.anticipation)}, by a "
            "doubly robust score (Sant'Anna and Zhao 2020). The estimate is the average over treated unit-periods "
            "(Callaway and Sant'Anna 2021).",
            *(["The changes of controls that vary over time are adjusted for too."] if adjusts else []),
        ]


class TwoByTwoPresentation(PolicyChangePresentation, model=SharedControls):
    def findings(self) -> Iterator[Finding]:
        yield from super().findings()
        if self.sample.controls:
            fewest = np.bincount(self.model.fold_groups(self.sample)[1]).min()  # type: ignore[arg-type]
            yield Finding(
                "controls_shared",
                "note",
                f"One group has only {fewest:,} rows in one period, too few to learn how the controls act there alone.",
                f"They are taken to act on {self.sample.outcome.name} in the same way in both groups and both periods.",
            )

    def balance_sentences(self) -> list[str]:
        return ["The treated group's later rows are compared with all the other rows."]

    def assumption(self) -> str:
        return f"{super().assumption()}, and the controls act alike in both groups and periods"

    def method_sentences(self) -> list[str]:
        return [
            "The treatment's coefficient is that of a partially linear model with fixed effects for the two groups "
            "and the two periods."
        ]
