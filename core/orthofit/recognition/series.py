"""Recognising a time series: one time that identifies the rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.data import column_names as names
from orthofit.data.clocks import BULK
from orthofit.data.column import Column
from orthofit.errors import Fix
from orthofit.recognition.pairs import CLEAR
from orthofit.recognition.proposal import SEPARATE_ROWS, Objection, Proposal, Stage, rule
from orthofit.recognition.scan import Scan, once
from orthofit.recognition.times import Evidence, Time, times_in
from orthofit.recognition.visits import visits_in
from orthofit.sampling.groups import dense_ranks

_FEWEST_PERIODS, _MOST_FOLLOWED = 10, 3000
_CLEAR = CLEAR - 0.5
"""Few columns can be the time of a series, so the bar is lower than for groups."""

_STRONG = 0.6
"""A correlation with the last value that is clear even in a short series."""

_LEAST_SHARED = 0.1
"""The product of the outcome's and the treatment's persistence. With less, the order hardly changes the interval."""

_LEAST_UNNAMED = 0.25
"""The same along a bare counter. Neighbours in a file are often a little alike, as when it goes village by village."""

_MOST_SHARING = 0.02
"""The share of rows that may repeat a date in a series with gaps. With more, they are separate rows that have dates."""

_FINER_THAN_DAYS = ("hour", "minute", "second")
_OBJECTION = Objection(
    "looks_like_series",
    "As it was stated, the analysis ignores the order in time. Two series that each drift can seem related when they "
    "are not.",
)


@dataclass(frozen=True, eq=False)
class Series:
    """A time that gives nearly every row a period of its own."""

    time: Time

    @cached_property
    def _order(self) -> Ints:
        """The rows of the first periods, in the order of time. Of those that share a period, only one is kept."""
        scan, column = self.time.scan, self.time.column
        if column.kind == "category" and self.time.periods:
            codes = scan.codes(column)
            moments = np.where(codes < 0, np.nan, self.time.periods.index[codes])
        else:
            moments = scan.values(column)
        last = np.nanquantile(moments[scan.some], min(_MOST_FOLLOWED / scan.n, 1))
        early = np.flatnonzero(moments <= last)
        return early[np.unique(moments[early], return_index=True)[1]]

    def path(self, column: Column) -> Floats:
        return column.values[self.time.scan.rows[self._order]]

    @cached_property
    def _ranks(self) -> Floats:
        """Of the treatment, the outcome and the outcome less the treatment's part, which can hide a shared trend."""
        assigned, outcome = (
            dense_ranks(self.path(each)) for each in (self.time.scan.assigned[0], self.time.scan.outcome)
        )
        ranks = np.array([assigned - assigned.mean(), outcome - outcome.mean()])
        ranks = np.vstack([ranks, ranks[1] - ranks[0] * (ranks[0] @ ranks[1]) / (ranks[0] @ ranks[0] or 1.0)])
        return ranks / np.sqrt((ranks**2).sum(axis=1, keepdims=True)).clip(1e-6)

    @cached_property
    def _persistence(self) -> Floats:
        """For each of those three, the correlation with its last value; 0 unless it is clear."""
        found = (self._ranks[:, 1:] * self._ranks[:, :-1]).sum(axis=1)
        return found * (found > min(_CLEAR / np.sqrt(self._ranks.shape[1]), _STRONG))

    @cached_property
    def _trends(self) -> Floats:
        """For each of those three, the size of the correlation with time; 0 unless it is clear."""
        time = np.linspace(-1, 1, self._ranks.shape[1])
        found = np.abs(self._ranks @ time) / np.sqrt(time @ time)
        return found * (found > _CLEAR / np.sqrt(len(time)))

    @property
    def drifts(self) -> bool:
        """Whether the outcome or the treatment persists or trends."""
        return bool(self._persistence.any() or self._trends.any())

    @property
    def order_matters(self) -> bool:
        """Whether the outcome and the treatment both persist or both trend. Otherwise separate rows answer as well."""
        persistence, trends = (each[0] * each[1:].max() for each in (self._persistence, self._trends))
        if not self.time.evidence or self.may_be_durations:
            return bool(max(persistence, trends) >= _LEAST_UNNAMED)
        # Two trends make a correlation of their product, and a standard error is about 1 / √n.
        return bool(persistence >= _LEAST_SHARED or trends * np.sqrt(self._ranks.shape[1]) > 1)

    @property
    def is_unbroken(self) -> bool:
        periods = self.time.periods
        return bool(periods and len(periods.index) > 0.8 * periods.index.max())

    @property
    def may_be_durations(self) -> bool:
        """Scattered numbers that are named as a time are most often durations, such as how long each patient lived."""
        periods = self.time.periods
        is_run = periods and periods.is_ordered and self.is_unbroken
        return self.time.evidence == Evidence.NAMED and not is_run

    @property
    def is_regular(self) -> bool:
        """Whether it is a run of days, months or years with hardly a gap, which separate rows never have."""
        if self.time.evidence < Evidence.CALENDAR or not (periods := self.time.periods):
            return False
        first = self.time.columns[0]
        is_plain = first.kind == "number" and len(self.time.columns) == 1 and not names.suggests(first.name, names.TIME)
        if periods.unit in _FINER_THAN_DAYS or is_plain:
            return False
        return self.is_unbroken

    @property
    def is_scattered(self) -> bool:
        """Whether the dates fall anywhere, so that many days have no row while others have several."""
        scan, column = self.time.scan, self.time.column
        if column.kind != "date" or len(self.time.columns) > 1 or self.is_unbroken:
            return False
        if self.time.has_no_step:
            return True
        rows = len(np.unique(self.time.sampled + 1j * scan.sampled(scan.outcome)))
        return len(np.unique(self.time.sampled)) < (1 - _MOST_SHARING) * rows

    @property
    def is_explained_by_sorting(self) -> bool:
        """Whether the rows are merely sorted by some column, which makes neighbours alike."""
        scan = self.time.scan
        glances = (each for each in scan.glances.values() if each.column not in self.time.columns)
        others = (each for each in glances if each.repeats or not each.is_whole)
        for column in [scan.outcome, scan.treatment, *(each.column for each in others)][:60]:
            steps = np.diff(self.path(column))
            moves = steps[np.abs(steps) > 0]
            may_be_state = column is scan.treatment or (column is scan.outcome and column.two_values())
            in_runs = len(moves) < len(steps) / 3 and not may_be_state
            if in_runs or abs(np.sign(moves).sum()) > 0.85 * len(moves):
                return True
        return False


@once
def _series_in(scan: Scan) -> tuple[Series, bool] | None:
    """The series that the rows form, if any, and whether that is sure enough to adopt."""
    if scan.n < _FEWEST_PERIODS:
        return None
    unsure = None
    for time in times_in(scan):
        if _has_too_few_values(time) or not _identifies_rows(time):
            continue
        series = Series(time)
        if _is_sure(series):
            return series, True
        if not unsure and _is_worth_asking(series):
            unsure = series, False
    return unsure


def _is_sure(series: Series) -> bool:
    time, scan = series.time, series.time.scan
    is_asked_for = scan.spec.design.design == "series" and len(time.columns) > 1
    if is_asked_for or series.is_regular:
        return True
    if visits_in(scan):
        return False
    if not time.evidence:
        return len(time.columns) > 1 and _runs_on_through_parts(series)
    if scan.roles.time:
        return True
    if series.may_be_durations or not (series.order_matters or (series.drifts and series.is_unbroken)):
        return False
    return time.evidence == Evidence.CALENDAR or not _is_sorted_by_the_question(series)


def _is_worth_asking(series: Series) -> bool:
    time = series.time
    if visits_in(time.scan) or (len(time.columns) == 1 and _names_each_row(time)):
        return False
    if time.evidence:
        return series.may_be_durations and series.order_matters
    if len(time.columns) > 1:
        return time.scan.glances[time.columns[1]].high <= 12
    return series.order_matters and not series.is_explained_by_sorting


def _names_each_row(time: Time) -> bool:
    """Whether another column gives each row a name in words, as in a ranked list of firms or countries."""
    scan = time.scan
    texts = (each for each in scan.glances if each.kind == "category" and each not in time.columns)
    return any(len(each.levels) > 0.9 * scan.n and not any(map(str.isdigit, each.levels[-1])) for each in texts)


def _has_too_few_values(time: Time) -> bool:
    """Whether a glance shows already that many rows must share each period."""
    scan = time.scan
    if len(time.columns) > 1 or (glance := scan.glances.get(time.columns[0])) is None:
        return False
    return glance.distinct < min(scan.n, 300) / 2 or (glance.is_whole and glance.high - glance.low < scan.n / 4)


def _identifies_rows(time: Time) -> bool:
    """Whether nearly every row has a period of its own. Exact copies of a row count as one."""
    scan, sampled = time.scan, time.sampled
    rows = len(np.unique(sampled + 1j * scan.sampled(scan.outcome)))
    if len(np.unique(sampled)) < max(BULK * rows, len(sampled) / 2):
        return False
    if len(sampled) == scan.n or (not time.evidence and len(time.columns) == 1):
        return len(time.columns) == 1 or time.periods is not None
    return bool(scan.codes(time.column).max() >= BULK * scan.n * rows / len(sampled))


def _is_sorted_by_the_question(series: Series) -> bool:
    steps = np.sign(np.diff(series.path(series.time.scan.outcome)))
    return bool(abs(steps.sum()) == np.count_nonzero(steps)) and len(steps) > 100


def _runs_on_through_parts(series: Series) -> bool:
    """Whether neighbouring parts of a year are alike, as months are and as twelve firms are not."""
    scan = series.time.scan
    years, parts = (dense_ranks(series.path(each)) for each in series.time.columns)
    if years.min() < 0 or parts.min() < 0:
        return False
    for column in (scan.outcome, scan.treatment):
        left = series.path(column)
        left = left - (np.bincount(parts, left) / np.bincount(parts))[parts]
        # In a series, the next part is more like this one than the same part of the next year is.
        count = parts.max() + 1
        near, far = np.diff(left) ** 2, (left[count:] - left[:-count]) ** 2
        if len(far) > count and np.log(far.mean() / (near.mean() or np.inf) + 1e-300) > 2 * CLEAR / np.sqrt(len(far)):
            return True
    return False


def is_one_series(scan: Scan) -> bool:
    """Whether the rows are surely the periods of one series, so that they are no panel."""
    return not scan.roles.unit and (found := _series_in(scan)) is not None and found[1]


def may_be_one_series(scan: Scan) -> bool:
    """Whether that is so, or what seem to be a panel's units may be the months or the quarters of its years."""
    if is_one_series(scan):
        return True
    found = None if scan.roles.unit or scan.spec.design.design == "panel" else _series_in(scan)
    return found is not None and len(found[0].time.columns) > 1


def _applies(scan: Scan) -> bool:
    design = scan.spec.design.design
    return design == "series" or (design == "rows" and scan.spec.inference.vcov != "newey_west")


@rule(Stage.OVER_TIME, "a time series", _applies)
def series(scan: Scan) -> Iterator[Proposal]:
    """One time that identifies the rows. Where it may only number them, the data must also persist along it."""
    if (found := _series_in(scan)) is None:
        return
    (own, is_sure), time = found, found[0].time
    fix = Fix(
        "This is one time series",
        settings=(("design", "series"), *time.settings),
        follows="The interval allows for dependence over time, and any trend or persistence is adjusted for.",
    )
    if is_sure and own.is_scattered and not scan.roles.time and scan.spec.design.design == "rows":
        yield from _dated_rows(own)
    elif is_sure:
        seen = f"The rows are one series of {time.span} ({time.title})."
        objection = _OBJECTION if own.drifts else None
        yield Proposal("series", seen, (fix, SEPARATE_ROWS), objection=objection)
    elif len(time.columns) > 1:
        year, part = (each.name for each in time.columns)
        seen = f"Each value of '{part}' occurs once in each year ('{year}')."
        as_units = Fix(
            "They are units, such as firms",
            settings=(("design", "panel"), ("roles.unit", part), ("roles.time", year)),
            follows="Each unit is compared with itself, with effects of the units and the years, and clusters by unit.",
        )
        answers = replace(fix, label="They are parts of the year"), as_units, SEPARATE_ROWS
        yield Proposal("series", seen, answers, f"What are the values of '{part}'?")
    else:
        seen = f"In the order of {time.title}, the outcome and the treatment both change gradually."
        yield Proposal("series", seen, (fix, SEPARATE_ROWS), "Are the rows one time series?")


def _dated_rows(own: Series) -> Iterator[Proposal]:
    """Separate rows, such as admissions, that were gathered while the outcome and the treatment both changed."""
    column = own.time.column
    if column not in own.time.scan.controls:
        follows = f"'{column.name}' is a control, so that rows are compared with others of about the same time."
        fix = Fix(f"Adjust for '{column.name}'", additions=(("roles.controls", column.name),), follows=follows)
        seen = f"The outcome and the treatment both change with {own.time.title}."
        yield Proposal("series", seen, (fix, Fix("Do not adjust for it", settings=(("as_stated", True),))))
