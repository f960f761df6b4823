"""The outcome's mean in each period, for each cohort and for the units that are never treated."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from orthofit.arrays import Floats, Ints, Mask
from orthofit.data.design_matrix import FEWEST_SHOWN
from orthofit.models.did.adoption import Adoption, adoption_of
from orthofit.models.did.cohort_exhibits import period_axis
from orthofit.numerics.averages import divided, totals
from orthofit.postestimation.study_fit import StudyFit
from orthofit.render import numbers
from orthofit.render.chart import SERIES, Axis, Chart, Line, Mark, Points, Role, Rule
from orthofit.render.table import Table, columns
from orthofit.report.exhibit import Exhibit

TITLE = "Raw trends"
_NEVER = "Never treated"

_MOST_LINES, _MOST_DOTTED_PERIODS = 40, 40
_COLUMNS_PER_TABLE, _MOST_TABLE_ROWS = 6, 40

_MOST_FROM_ONE = 0.9
"""A mean in which one unit has more of the weight than this is as good as that unit's own value."""


@dataclass(frozen=True, eq=False)
class Trend:
    """One cohort, several neighbouring ones or the never treated. Each array has an entry for each period."""

    name: str
    start: int
    """The first period in which any of its units is treated."""
    means: Floats
    """NaN where it has no rows."""
    units: Ints
    rows: Ints
    discloses: Mask
    """Where the mean is that of so few that it counts as row-level data."""

    @property
    def label(self) -> str:
        return self.name if self.name == _NEVER else f"Began {self.name}"

    def discreet(self) -> "Trend":
        return replace(self, means=np.where(self.discloses, np.nan, self.means))


class Trends:
    """The outcome's totals by unit and period, from which any grouping of the cohorts gets its means."""

    def __init__(self, adoption: Adoption) -> None:
        self._adoption, weights, shape = adoption, adoption.weights, adoption.row_at.shape
        places = adoption.unit.codes * np.intp(adoption.n_periods) + adoption.period
        self._weights, self._sums, rows = (
            totals(places, each, adoption.row_at.size).reshape(shape)
            for each in (weights, weights * adoption.sample.y, 1.0 * (weights > 0))
        )
        # Where the unit only marks the treated group, the people are the rows.
        self._rows_are_people = len(adoption.cohort) == 2 and not adoption.is_panel
        self._rows, self._people = rows.astype(np.intp), rows if self._rows_are_people else rows > 0
        self._cohort = np.where(rows.any(axis=1), adoption.cohort, -1)
        self.cohorts: list[int] = [each for each in np.unique(self._cohort).tolist() if 0 <= each < adoption.n_periods]

    def of(self, groups: Sequence[Sequence[int]]) -> list[Trend]:
        """A trend for each group of cohorts, and then one for the never treated if there are any."""
        never = self._adoption.n_periods
        return [self._trend(each) for each in (*groups, *([[never]] if never in self._cohort else []))]

    def neighbours(self, least: int) -> list[list[int]]:
        """The cohorts in runs that each have so many people, if they can, and that are few enough to draw."""
        sizes = [int(self._people[self._cohort == each].max(axis=1).sum()) for each in self.cohorts]
        runs: list[list[int]] = []
        shortest, size = -(-len(sizes) // _MOST_LINES), 0
        for cohort, own in zip(self.cohorts, sizes, strict=True):
            if not runs or (size >= least and len(runs[-1]) >= shortest):
                runs, size = [*runs, []], 0
            runs[-1].append(cohort)
            size += own
        return [*runs[:-2], runs[-2] + runs[-1]] if size < least and len(runs) > 1 else runs

    def _trend(self, cohorts: Sequence[int]) -> Trend:
        adoption, inside = self._adoption, np.isin(self._cohort, cohorts)
        weights, people = self._weights[inside], self._people[inside].sum(axis=0)
        total, name = weights.sum(axis=0), _NEVER
        if cohorts[0] < adoption.n_periods:
            name = " to ".join(dict.fromkeys(adoption.labels[each] for each in (cohorts[0], cohorts[-1])))
        means = np.where(total > 0, divided(self._sums[inside].sum(axis=0), total), np.nan)
        is_dominated = (weights.max(axis=0) > _MOST_FROM_ONE * total) & (not self._rows_are_people)
        discloses = (total > 0) & ((people < FEWEST_SHOWN) | is_dominated)
        units, rows = np.count_nonzero(weights, axis=0), self._rows[inside].sum(axis=0)
        return Trend(name, cohorts[0], means, units, rows, discloses)


def raw_trends(result: StudyFit, _: int) -> Exhibit:
    """Each cohort's means. If some are of too few units they are row-level, and pooled ones stand beside them."""
    adoption = adoption_of(result.sample)
    source = Trends(adoption)
    each = source.of([[cohort] for cohort in source.cohorts])
    finest, pooled = source.neighbours(1), source.neighbours(FEWEST_SHOWN)
    own, public = source.of(finest), source.of(pooled)
    reading, values = _reading(adoption, each), _values(adoption, each)
    if len(finest) < len(source.cohorts):
        reading += " There are too many cohorts to draw, so neighbouring ones share a line."
    if not any(trend.discloses.any() for trend in own):
        return Exhibit(TITLE, reading, (_chart(adoption, own, TITLE),), _tables(adoption, own, TITLE), values=values)

    # Only one grouping is public, since a pooled mean less a large cohort's would give a small cohort's away.
    is_pooled, is_cut = pooled != finest, any(trend.discloses.any() for trend in public)
    steps = ["pools small cohorts with their neighbours"] * is_pooled + ["leaves such means out"] * is_cut
    reading += (
        f" A mean of fewer than {FEWEST_SHOWN} units, or mostly of one, is row-level data, so a report without such "
        f"data {' and '.join(steps or ['pools the cohorts'])}."
    )
    title = f"{TITLE}, with small cohorts pooled" if is_pooled else f"{TITLE}, without the means of few units"
    public = [trend.discreet() for trend in public if not np.isnan(trend.discreet().means).all()]
    charts = [_chart(adoption, own, TITLE, row_level=True), *([_chart(adoption, public, title)] if public else [])]
    tables = _tables(adoption, public, title)
    return Exhibit(TITLE, reading, tuple(charts), tables, _tables(adoption, own, TITLE), values=values)


def _reading(adoption: Adoption, trends: list[Trend]) -> str:
    sample = adoption.sample
    reading = (
        f"Each line is the {'' if sample.weights is None else 'weighted '}mean of {sample.outcome.name} among units "
        "whose treatment began together. "
    )
    if any(1 < trend.start < adoption.n_periods for trend in trends):
        reading += "Until it begins, the lines should move in parallel, though their levels may differ."
    else:
        reading += "With just one period before it, the lines cannot show whether trends were parallel."
    if trends[-1].start < adoption.n_periods:
        reading += " Every unit is treated in the end, so the later cohorts serve for comparison."
    if sample.controls:
        reading += (
            " These means are not adjusted for the controls, and the estimate needs parallel trends only given those."
        )
    seen = adoption.row_at >= 0
    if not adoption.is_pooled and not seen.all():
        reading += (
            " Units enter or leave, so a line can move because of who is counted. The event study compares each unit "
            "with itself."
        )
    return reading


def _values(adoption: Adoption, trends: list[Trend]) -> dict[str, object]:
    rows = [
        (
            trend.name,
            adoption.labels[period],
            period >= trend.start,
            float(trend.means[period]),
            int(trend.units[period]),
            int(trend.rows[period]),
        )
        for trend in trends
        for period in np.flatnonzero(trend.units).tolist()
    ]
    names = "cohort", "period", "treated", "mean", "units", "rows"
    return dict(zip(names, map(list, zip(*rows, strict=True)), strict=True))


def _tables(adoption: Adoption, trends: list[Trend], title: str) -> tuple[Table, ...]:
    """Periods by cohorts, in as many tables as it takes to fit a page."""
    periods = np.unique(np.linspace(0, adoption.n_periods - 1, _MOST_TABLE_ROWS).round().astype(int)).tolist()
    noun = "units" if adoption.is_panel else "rows"
    notes = [f"In brackets is the most {noun} that a group has in any period."]
    if len(periods) < adoption.n_periods:
        notes.append(f"These are {len(periods)} of the {adoption.n_periods:,} periods, evenly spaced.")
    y, tables = adoption.sample.y, []
    decimals = numbers.decimals_for([float(np.abs(y).mean()), float(y.std()) / 10])
    for first in range(0, len(trends), _COLUMNS_PER_TABLE):
        own = trends[first : first + _COLUMNS_PER_TABLE]
        heads = columns(adoption.time.name, *(f"{each.label} ({each.rows.max():,})" for each in own))
        rows = tuple(
            (adoption.labels[at], *(numbers.fixed(each.means[at], decimals) for each in own)) for at in periods
        )
        tables.append(
            Table(f"{title}, continued" if first else title, heads, rows, notes=() if first else tuple(notes))
        )
    return tuple(tables)


def _chart(adoption: Adoption, trends: list[Trend], title: str, row_level: bool = False) -> Chart:
    """A few cohorts each get a colour. Among many, colour tells treated periods from untreated ones instead."""
    across, places = period_axis(adoption), adoption.elapsed
    treated = [trend for trend in trends if trend.start < adoption.n_periods]
    marks: list[Mark] = []
    if len(treated) > len(SERIES):
        marks += [mark for trend in treated for mark in _by_status(adoption, trend)]
        key = "A line turns orange where its treatment begins."
    else:
        key = "Filled dots mark treated periods."
        across = replace(across, label=f"{across.label} (dots are filled once treatment has begun)")
        if len(treated) == 1 and treated[0].name == adoption.labels[treated[0].start]:
            marks.append(Rule("x", places[treated[0].start] - 0.5, "Treatment begins"))
        for trend, role in zip(treated, SERIES, strict=False):
            marks += _with_dots(adoption, trend, role)
    for trend in trends[len(treated) :]:
        marks += _with_dots(adoption, trend, "ink" if len(treated) > len(SERIES) else "muted")
    outcome = adoption.sample.outcome.name
    description = f"The mean of {outcome} in each period, with a line for each cohort. {key}"
    marks = [replace(mark, row_level=row_level) for mark in marks]
    return Chart(title, description, across, Axis(f"Mean of {outcome}"), tuple(marks))


def _with_dots(adoption: Adoption, trend: Trend, role: Role) -> list[Mark]:
    """A line in the cohort's own colour. In a long panel, only its first treated period has a dot."""
    seen = np.flatnonzero(~np.isnan(trend.means))
    before, after = seen[seen < trend.start], seen[seen >= trend.start]
    if adoption.n_periods > _MOST_DOTTED_PERIODS:
        before, after = before[:0], after[:1]
    return [
        Line(adoption.elapsed[seen], trend.means[seen], role=role, label=trend.label),
        _dots(adoption, trend, before, role, hollow=True),
        _dots(adoption, trend, after, role),
    ]


def _by_status(adoption: Adoption, trend: Trend) -> list[Mark]:
    """A thin line that changes colour at the first treated period."""
    seen = np.flatnonzero(~np.isnan(trend.means))
    after = seen[seen >= trend.start]
    before = seen[: len(seen) - len(after) + 1]
    return [
        Line(adoption.elapsed[before], trend.means[before], role="quinary", width=1.1, label="Not yet treated"),
        Line(adoption.elapsed[after], trend.means[after], role="secondary", width=1.1, label="Treated"),
        _dots(adoption, trend, after[:1], "secondary"),
    ]


def _dots(adoption: Adoption, trend: Trend, periods: Ints, role: Role, hollow: bool = False) -> Points:
    tips = tuple(
        f"{trend.label}; mean in {adoption.labels[at]}: {numbers.readable(trend.means[at])}" for at in periods.tolist()
    )
    return Points(adoption.elapsed[periods], trend.means[periods], role=role, radius=3, hollow=hollow, tooltips=tips)
