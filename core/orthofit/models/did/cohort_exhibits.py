"""What is said and shown of cohorts: their effects, who is treated when, and what two-way OLS makes of them."""

from collections.abc import Iterator, Sequence

import numpy as np

from orthofit.errors import Finding, quoted
from orthofit.inference.displays import entries_of, forest, interval_table
from orthofit.models.did.adoption import Adoption, Cell, adoption_of
from orthofit.postestimation.study_fit import StudyFit
from orthofit.render import numbers
from orthofit.render.chart import Axis, Chart, Line, Mark, Points, Rule
from orthofit.render.numbers import readable
from orthofit.render.table import Table, columns
from orthofit.report.exhibit import Exhibit
from orthofit.report.phrases import counted, set_text

_MOST_COHORTS_DRAWN = 30


def cohorts(result: StudyFit, _: int) -> Exhibit:
    """The average effect in each cohort."""
    title, entries = "Effects by cohort", entries_of(result.family("cohorts"))
    overall = Rule("x", float(result.estimates.theta[0]), "All cohorts", role="secondary")
    reading = (
        "Each cohort is the units whose treatment began in the same period. Its effect is an average over its treated "
        "periods, so an early cohort's covers a longer exposure."
    )
    chart = forest(title, f"Effect on {result.sample.outcome.name}", entries[:_MOST_COHORTS_DRAWN], [overall])
    return Exhibit(title, reading, (chart,), (interval_table(title, "Treated from", entries),))


def _how_compared(adoption: Adoption) -> str:
    if adoption.is_panel:
        return "Each is compared with itself in the period before treatment."
    how = (
        "Each period's rows look like a fresh sample of the same units, so they are pooled as repeated cross-sections."
        if adoption.is_pooled
        else "A unit has several rows in a period, and its mean is compared with its own mean before treatment."
    )
    if adoption.make_up_changes:
        how += (
            " The rows' controls differ between periods, so all are weighted to resemble the treated rows "
            "(Sant'Anna and Xu 2023). That assumes that the treatment does not affect the controls."
        )
    return how


def period_axis(adoption: Adoption) -> Axis:
    """The periods by name, each at its elapsed time, so that gaps keep their width."""
    return Axis(adoption.time.name, named=tuple(zip(adoption.elapsed.tolist(), adoption.labels, strict=True)))


def timing(result: StudyFit, _: int) -> Exhibit:
    adoption = adoption_of(result.sample)
    starts, sizes = np.unique(adoption.cohort, return_counts=True)
    names = [adoption.labels[start] if start < adoption.n_periods else "Never" for start in starts.tolist()]
    drawn, last = np.unique(np.linspace(0, len(starts) - 1, _MOST_COHORTS_DRAWN).astype(int)), adoption.n_periods - 1
    marks: list[Mark] = []
    for place, start in enumerate(starts[drawn].tolist()):
        first, begins, end = adoption.elapsed[[0, min(start, last), last]].tolist()
        marks.append(Line([first, begins], [place] * 2, role="muted", width=1.2, label="Untreated"))
        if start <= last:
            marks += [Line([begins, end], [place] * 2, width=5, label="Treated"), Points([begins], [place], radius=4.5)]
    up = Axis(categories=tuple(f"{names[at]} ({sizes[at]:,})" for at in drawn.tolist()))
    treated = int(np.count_nonzero(adoption.cohort <= last))
    reading = (
        f"{treated:,} of {counted(len(adoption.cohort), 'unit')} of '{adoption.unit.name}' become treated, in "
        f"{counted(int(np.count_nonzero(starts <= last)), 'cohort')}, over {counted(adoption.n_periods, 'period')}. "
    ) + _how_compared(adoption)
    rows = tuple(zip(names, map(numbers.count, sizes), strict=True))
    table = Table("Units by cohort", columns("Treated from", "Units"), rows)
    chart = Chart("Cohorts, with their units", reading, period_axis(adoption), up, tuple(marks))
    return Exhibit("Who is treated when", reading, (chart,), (table,))


def two_way(result: StudyFit, _: int) -> Exhibit:
    ols, own, sample = result.baselines().get("Two-way OLS"), result.estimates, result.sample
    if ols is None:
        return Exhibit("Two-way OLS compared", "Two-way OLS cannot be computed with these controls.")
    far = abs(ols.theta[0] - own.theta[0]) > own.se[0]
    reading = (
        f"Two-way OLS gives {readable(ols.theta[0])} ({set_text(ols)}), {'more' if far else 'less'} than a standard "
        f"error from {readable(own.theta[0])}."
    )
    adoption, treated = adoption_of(sample), sample.d[:, 0] == 1
    if len(np.unique(adoption.cohort[adoption.cohort < adoption.n_periods])) > 1:
        share = np.mean(result.residuals[1][treated, 0] < -1e-9)
        negative = f", and {share:.0%} of the treated rows a negative one" if share else ""
        reading += (
            " It also compares units that begin treatment with those treated already, whose own effects may be "
            "changing, and it gives long-treated periods little weight"
            f"{negative}. This estimate weights every treated period alike."
        )
    if adoption.n_periods > 2:
        reading += " OLS measures from the mean of all earlier periods, and this estimate from the last of them."
    if sample.controls:
        reading += " OLS lets the controls shift the outcome in straight lines, but not give units different trends."
    return Exhibit("Two-way OLS compared", reading)


def cohort_findings(adoption: Adoption, cells: Sequence[Cell]) -> Iterator[Finding]:
    """Yield the concerns about an average of these treated cells."""
    sample = adoption.sample
    if sample.clustering is None:
        yield Finding(
            "too_few_units",
            "warning",
            f"'{adoption.unit.name}' has a single treated or a single untreated unit, so the interval takes the "
            "rows as independent. It leaves out any shock that hit a whole group in one period.",
            "Read it as the least uncertainty that there can be.",
        )
    used = np.zeros(adoption.row_at.shape, bool)
    for cell in cells:
        used[adoption.unit.codes[cell.rows[cell.treated]], cell.period] = True
    if left := int(np.count_nonzero(sample.d[:, 0] * adoption.weights * ~used[adoption.unit.codes, adoption.period])):
        yield Finding(
            "treated_without_comparison",
            "note",
            f"{left:,} of {int(sample.d.sum()):,} treated rows have too few untreated units to compare with, "
            "or no row in the period before treatment.",
            "The estimate is an average over the others.",
        )
    lone = sorted({cell.cohort for cell in cells if adoption.independent(cell.rows[cell.treated]) < 2})
    if lone:
        starts = quoted(adoption.labels[cohort] for cohort in lone)
        yield Finding(
            "tiny_cohorts",
            "note",
            f"Only one unit or cluster began treatment in {'each of ' if len(lone) > 1 else ''}{starts}.",
            "Such a unit counts in the average. Its own interval takes its noise from the units compared with it, "
            "scaled by its size and by its own noise before treatment.",
        )
