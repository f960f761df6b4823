"""Which columns may hold the time, and how strong the evidence is."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property

import numpy as np

from orthofit.arrays import Floats
from orthofit.data import column_names as names
from orthofit.data.column import Column
from orthofit.data.dates import month_named
from orthofit.data.periods import Periods
from orthofit.data.time_parts import joined_time
from orthofit.errors import DataError, counted, quoted
from orthofit.recognition.scan import Glance, Scan, once

_FIRST_YEAR, _LAST_YEAR = 1700, 2100
_MOST_TRIED, _MOST_COUNTERS = 12, 40
_LAST_PARTS = (4, 12, 52, 53)


class Evidence(IntEnum):
    """Why a column is taken for the time."""

    COUNTER = 0
    """It only counts 1, 2, 3, as the seats in a class do too."""
    NAMED = 1
    """It counts, and its name or its labels speak of time."""
    CALENDAR = 2
    """It holds dates, years or parts of years."""
    STATED = 3


@dataclass(frozen=True, eq=False)
class Time:
    """A column that may hold the time, or a year and the columns of its parts."""

    scan: Scan
    columns: tuple[Column, ...]
    evidence: Evidence

    @property
    def title(self) -> str:
        return quoted(each.name for each in self.columns)

    @property
    def settings(self) -> tuple[tuple[str, object], ...]:
        """What gives these columns the role of the time."""
        first, *parts = (each.name for each in self.columns)
        return () if self.evidence == Evidence.STATED else (("roles.time", first), ("roles.time_parts", tuple(parts)))

    @cached_property
    def sampled(self) -> Floats:
        """A number for the period of each sampled row. It tells periods apart, but need not put them in order."""
        first, *parts = map(self.scan.sampled, self.columns)
        for part in parts:
            first = 4096 * first + part
        return first

    @property
    def column(self) -> Column:
        """As one column, in all the table's rows."""
        first, *parts = self.columns
        return self.scan.remembered(self.columns, lambda: joined_time(first, parts)) if parts else first

    @property
    def periods(self) -> Periods | None:
        """The periods of the distinct times, in the order of `scan.codes(column)`; None if they cannot be read."""
        return self.scan.remembered(("periods", self.columns), self._read_periods)

    @property
    def has_no_step(self) -> bool:
        """Whether it holds moments that fall anywhere, such as when each form was sent."""
        return self.column.kind == "date" and self.periods is None

    def _read_periods(self) -> Periods | None:
        values, codes = self.scan.values(self.column), self.scan.codes(self.column)
        distinct = np.empty(codes.max() + 2)
        distinct[codes] = values
        return _periods_of(self.column, distinct[:-1])

    @property
    def span(self) -> str:
        """The number of periods in words, such as "20 years"."""
        periods = self.periods
        noun = periods.unit if periods and periods.unit and periods.step == 1 else "period"
        return counted(int(self.scan.codes(self.column).max()) + 1, noun)


def _periods_of(column: Column, values: Floats) -> Periods | None:
    with suppress(DataError):
        return Periods.of(replace(column, values=values))
    return None


@once
def times_in(scan: Scan) -> list[Time]:
    """The likeliest first. If the user has named the time, only that, alone or with a part that goes with it."""
    roles = scan.roles
    if roles.time and roles.time_parts:
        return [Time(scan, tuple(map(scan.table.column, (roles.time, *roles.time_parts))), Evidence.STATED)]
    single = _single_times(scan)
    joined = [*_joined_times(scan, single)]
    if stated := scan.named(roles.time):
        return [Time(scan, (stated,), Evidence.STATED), *(each for each in joined if stated in each.columns)]
    return sorted([*single, *joined], key=lambda time: -min(time.evidence, Evidence.CALENDAR))


@once
def columns_of_times(scan: Scan) -> set[Column]:
    return {column for time in times_in(scan) if time.evidence for column in time.columns}


def _single_times(scan: Scan) -> list[Time]:
    grouping = scan.named(scan.roles.unit)
    glances = [each for each in scan.glances.values() if each.column is not grouping]
    dated = [each for each in glances if each.column.kind != "number" or _may_be_dates(each)]
    found = [Time(scan, (each.column,), level) for each in dated[:200] if (level := _evidence(scan, each)) is not None]
    known = {time.columns[0] for time in found}
    counters = [each for each in glances if each.column.kind == "number" and each.is_whole and each.column not in known]
    ends = counters if len(counters) < 400 else counters[:200] + counters[-200:]
    named = [each for each in ends if _is_named(each)]
    found += [Time(scan, (each.column,), Evidence.NAMED) for each in named]
    strong = sorted((time for time in found if time.evidence), key=lambda time: -time.evidence)[:_MOST_TRIED]
    bare = [Time(scan, (each.column,), Evidence.COUNTER) for each in ends if each not in named and _counts(scan, each)]
    weak = [*(time for time in found if not time.evidence), *bare]
    return strong + (weak if len(weak) <= _MOST_COUNTERS else weak[: _MOST_COUNTERS - 10] + weak[-10:])


def _is_named(glance: Glance) -> bool:
    name = glance.column.name
    return names.suggests(name, names.TIME) or (glance.distinct == 2 and names.suggests(name, names.AFTER))


def _counts(scan: Scan, glance: Glance) -> bool:
    """Whether its whole numbers lie close together, as those of periods do."""
    return glance.high - glance.low < 6 * (glance.distinct if glance.distinct < 100 else scan.n)


def _may_be_dates(glance: Glance) -> bool:
    """Whether the numbers are years, or years with the digits of a quarter, a month or a day after them."""
    return any(_FIRST_YEAR * size <= glance.low and glance.high <= _LAST_YEAR * size for size in (1, 10, 100, 10_000))


def _evidence(scan: Scan, glance: Glance) -> Evidence | None:
    """What the values say of a column of dates, labels or year-like numbers. None if they are no times."""
    column, is_named = glance.column, names.suggests(glance.column.name, names.TIME)
    if names.suggests(column.name, names.BIRTH):
        return None
    if column.kind == "date":
        return Evidence.CALENDAR
    if names.suggests(column.name, names.IDENTIFIER) and not is_named:
        return None
    values = scan.sampled(column, 300)
    values = np.unique(values[~np.isnan(values)])
    if column.kind == "category":
        first = column.label(values[0])
        if not (is_named or len(values) <= 3 or any(map(str.isdigit, first))):
            return None
        is_named = is_named or names.suggests(first, names.TIME)
        values = values[:40]
    periods = _periods_of(column, values)
    if periods and periods.unit and periods.is_ordered:
        return Evidence.CALENDAR
    if is_named or any(names.suggests(level, names.AFTER) for level in column.levels[:3]):
        return Evidence.NAMED
    if column.kind == "number" and _are_months_of_one_year(values):
        return Evidence.NAMED
    return Evidence.COUNTER if column.kind == "category" and periods and periods.is_ordered else None


def _are_months_of_one_year(values: Floats) -> bool:
    """Numbers such as 200301 to 200304. With no turn of the year among them, they could also be codes."""
    years, months = np.divmod(values, 100)
    return bool(_FIRST_YEAR <= years[0] == years[-1] <= _LAST_YEAR and np.isin(months, range(1, 13)).all())


def _joined_times(scan: Scan, single: list[Time]) -> Iterator[Time]:
    """A year with a month, a quarter or a week, and perhaps a day. Unless the part is named, the evidence is weak."""
    numbers = [time for time in single if time.evidence and time.columns[0].kind == "number"]
    years = [
        time.columns[0]
        for time in numbers
        if scan.glances[time.columns[0]].high <= _LAST_YEAR
        and (time.evidence == Evidence.CALENDAR or names.suggests(time.columns[0].name, names.YEAR))
    ]
    if not years:
        return
    short = [each for each in scan.glances.values() if each.is_whole and each.low >= 0 and each.high <= 53][:400]
    parts = [(each.column, level) for each in short if (level := _evidence_of_part(each)) is not None]
    days = [each.column for each in short if each.high >= 28 and names.suggests(each.column.name, names.DAY)]
    for year in years[:2]:
        for part, level in sorted(parts, key=lambda pair: -pair[1])[:3]:
            level = level or _evidence_of_run(scan.sampled(year), scan.sampled(part))
            yield Time(scan, (year, part), level)
            if days and level:
                yield Time(scan, (year, part, days[0]), level)


def _evidence_of_run(years: Floats, parts: Floats) -> Evidence:
    """Twelve firms are all there in the first year and the last. Months begin and end part of the way through."""
    count = np.nanmax(parts)
    periods = np.unique(years * count + parts - 1)
    periods = periods[~np.isnan(periods)]
    lacking = periods[0] % count + count - 1 - periods[-1] % count
    is_unbroken = len(periods) > 0.85 * (np.ptp(periods) + 1)
    return Evidence.CALENDAR if is_unbroken and lacking >= 3 else Evidence.COUNTER


def _evidence_of_part(glance: Glance) -> Evidence | None:
    column = glance.column
    if names.suggests(column.name, names.PART_OF_YEAR):
        return Evidence.CALENDAR
    if column.kind == "category":
        is_part = (
            month_named(level.casefold()) or level.upper() in ("Q1", "Q2", "Q3", "Q4") for level in column.levels
        )
        return Evidence.CALENDAR if all(is_part) else None
    fits = glance.low == 1 and glance.high in _LAST_PARTS and not names.suggests(column.name, names.IDENTIFIER)
    return Evidence.COUNTER if fits else None
