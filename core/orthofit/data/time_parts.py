"""A time that is spread over several columns, such as a year and a month, joined into one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np

from orthofit.arrays import Floats, Ints, Mask
from orthofit.data.calendar_units import CalendarUnit
from orthofit.data.clocks import in_bulk, is_year
from orthofit.data.column import Column
from orthofit.data.column_names import plain_words
from orthofit.data.dates import days_of
from orthofit.data.periods import Periods, leaving_out
from orthofit.data.time_codes import whole_years
from orthofit.data.time_labels import part_in_label
from orthofit.errors import DataError, quoted
from orthofit.sampling.groups import dense_ranks

_CALENDARS = {"half-year": CalendarUnit("H"), "quarter": CalendarUnit("Q"), "month": CalendarUnit("M")}
_MOST = {"half-year": 2, "quarter": 4, "month": 12, "week": 53, "day": 366}
_MOST_VALUES = 1100
"""No part of a date has more: there are about a thousand years that a time may fall in."""

_NAMES = {
    "half-year": r"h|hy|half|halfyear|sem|semest\w+|halbjahr",
    "quarter": r"q|qtr|qrt|quart\w+|trim|trimest\w+|kwartaal",
    "month": r"mo|mon|mth|mnth|mm|months?|monat|mois|mes|mese|maand",
    "week": r"wk|kw|(epi|iso)?weeks?|woche|semaine|semana|settimana",
    "day": r"dd|doy|days?|tag|jour|dia|giorno|dag",
    "year": r"yr|yy|yyyy|years?|jahr|annee|ano|anio|anno|jaar",
}
"""Words in a column's name that say what it counts. They decide only what the values leave open."""

_FOREIGN_MONTHS = (
    *("jan|ene|gen", "feb|fev", "mar|maa|mrz|mrt", "apr|avr|abr", "mai|may|mag|mei", "jun|juin|giu"),
    *("jul|juil|lug", "aug|aou|ago", "sep|set", "oct|okt|ott|out", "nov", "dec|dez|dic"),
)
"""How the months' names begin in Dutch, French, German, Italian, Portuguese and Spanish."""

_YEAR_LABEL = re.compile(r"(?P<fiscal>[fas]y)?\D*(?P<year>\d{4}|\d\d?)(\.0+|(?P<span> ?[-/–] ?\d{2,4}))?", re.I)


@dataclass(frozen=True, eq=False)
class _Part:
    """One of the columns, in one row for each distinct time."""

    column: Column
    numbers: Floats
    """NaN for a value that is no whole number, and names none."""
    unit: str
    """What its labels or its name say that it counts, if they do."""
    is_fiscal: bool = False

    def check(self, fitting: Mask, what: str) -> None:
        if fitting.all():
            return
        strays = tuple(map(self.column.label, np.unique(self.column.values[~fitting]).tolist()))
        problem = f"'{self.column.name}' is part of the time, but {quoted(strays)} cannot be {what}."
        if fitting.mean() > 0.5:
            raise DataError(f"{problem} Correct those rows, or leave them out.", [leaving_out(self.column, strays)])
        raise DataError(f"{problem} Give a year with its half, quarter, month or week, or with a month and a day.")


def joined_time(year: Column, parts: Sequence[Column]) -> Column:
    """The time as one column that `Periods.of` reads. It is missing wherever any part is.

    The columns may come in any order. Where their values and names leave it open, they are taken as given.
    """
    if not parts:
        return year
    columns = [year, *parts]
    names = [column.name for column in columns]
    if len(parts) > 2:
        raise DataError(f"The time can be in three columns at most, a year, a month and a day, not in {quoted(names)}.")
    name = f"{', '.join(names[:-1])} and {names[-1]}"
    values = np.full(len(year.values), np.nan)
    joined = Column(name, "date", values)
    rows = np.flatnonzero(~np.any([column.missing for column in columns], axis=0))
    if len(rows):
        times = _distinct_times(columns, rows)
        examples = np.empty(times.max() + 1, np.intp)
        examples[times] = rows
        joined = _likeliest(name, [_read(column.take(examples)) for column in columns])
        values[rows] = joined.values[times]
    origins = tuple(dict.fromkeys(source for column in columns for source in column.sources))
    return replace(joined, values=values, origins=origins)


def _distinct_times(columns: Sequence[Column], rows: Ints) -> Ints:
    """A code for each row, which is the same wherever all the parts are."""
    times = np.zeros(len(rows), np.intp)
    for column in columns:
        codes = dense_ranks(column.values[rows])
        if codes.max() >= _MOST_VALUES:
            raise DataError(f"'{column.name}' has too many different values to be a year, or a part of one.")
        times = dense_ranks(times * (codes.max() + 1.0) + codes)
    return times


def _unit_in_name(name: str) -> str:
    words = plain_words(name).split()
    units = (unit for unit, pattern in _NAMES.items() for word in words if re.fullmatch(pattern, word))
    # A year comes last among the units, so that "week of year" is a week. "Day of month" is a day.
    found = list(dict.fromkeys(units))
    return "day" if "day" in found else next(iter(found), "")


def _read(column: Column) -> _Part:
    named = _unit_in_name(column.name)
    if column.kind == "number":
        return _Part(column, np.where(column.values == np.floor(column.values), column.values, np.nan), named)
    if column.kind == "date":
        years = CalendarUnit("Y").counts(column.values) + 1970
        if len(np.unique(years)) < len(np.unique(column.values)):
            raise DataError(f"'{column.name}' holds whole dates already. Give it alone as the time.")
        return _Part(column, years, "year")
    column = column.as_category()
    units, numbers = zip(*map(_in_label, column.levels), strict=True)
    if column.codes and np.isnan(numbers).any():
        return _read(column.as_number())
    is_fiscal = "fiscal year" in units
    marked = {"year"} if is_fiscal else set(units) - {""}
    if len(marked) > 1:
        raise DataError(f"'{column.name}' is part of the time, but it mixes {quoted(column.levels)}. Write them alike.")
    return _Part(column, column.by_level(numbers), next(iter(marked), named), is_fiscal)


def _in_label(label: str) -> tuple[str, float]:
    """What a label says that it counts, if it does, and its number."""
    if found := part_in_label(label):
        return found
    if year := _YEAR_LABEL.fullmatch(label):
        return "fiscal year" if year["fiscal"] or year["span"] else "", float(year["year"])
    word = plain_words(label)
    return next((("month", at) for at, start in enumerate(_FOREIGN_MONTHS, 1) if re.match(start, word)), ("", np.nan))


def _likeliest(name: str, parts: Sequence[_Part]) -> Column:
    """Try each column as the year, the month and the day. The order that leaves the fewest gaps wins."""
    four_digits = [each for each in parts if in_bulk(is_year(each.numbers), np.ones(len(each.numbers), np.intp))]
    years = four_digits or [each for each in parts if each.unit == "year"] or [each for each in parts if not each.unit]
    readings, refusals = [], []
    for year, *rest in permutations(parts):
        expected = [("month", ""), ("day", "")] if len(rest) == 2 else [(*_MOST, "")]
        if year in years and all(part.unit in units for part, units in zip(rest, expected, strict=True)):
            try:
                joined = _joined(name, year, rest)
                readings.append((int(Periods.of(joined).index.max()), joined))
            except DataError as refusal:
                refusals.append(refusal)
    if readings:
        return min(readings, key=lambda reading: reading[0])[1]
    raise (
        max(refusals, key=lambda refusal: bool(refusal.fixes))
        if refusals
        else DataError(
            f"{quoted(each.column.name for each in parts)} make no time together. Give a year with its half, quarter, "
            "month or week, or with a month and a day."
        )
    )


def _joined(name: str, year: _Part, parts: Sequence[_Part]) -> Column:
    year.check((year.numbers >= 0) & ((year.numbers < 100) | is_year(year.numbers)), "a year")
    years = whole_years(year.numbers.astype(np.int64))
    part = parts[0]
    unit = "month" if len(parts) == 2 else part.unit or _unit_of(part.numbers, years)
    numbers = part.numbers
    if unit in _CALENDARS and (numbers.min(), numbers.max()) == (0, _MOST[unit] - 1):
        numbers = numbers + 1  # Some programs count from 0.
    part.check((numbers >= 1) & (numbers <= _MOST[unit or "week"]), f"a {unit or 'part of a year'}")
    if year.is_fiscal and unit == "month":
        raise DataError(
            f"'{year.column.name}' holds fiscal or school years, so the calendar year of each month in "
            f"'{part.column.name}' cannot be told. Give the calendar year, or a date."
        )
    if len(parts) == 2:
        days = days_of(years.astype(float), numbers, parts[1].numbers)
        parts[1].check(~np.isnan(days), "a day of its month")
        return Column(name, "date", days)
    if unit == "day":
        first, following = (CalendarUnit("Y").first_days(years - 1970.0 + later) for later in (0, 1))
        part.check(numbers <= following - first, "a day of its year")
        if numbers.max() <= 31 and np.ptp(years):
            raise DataError(f"'{part.column.name}' seems to hold days of the month. Give the month too.")
        return Column(name, "date", first + numbers - 1)
    if calendar := _CALENDARS.get(unit):
        counts = (years - 1970) * calendar.in_a_year + numbers - 1
        return Column(name, "date", calendar.first_days(counts), calendar=calendar)
    # Calendars differ in their weeks, and unnamed parts may not fill the year. The reader of labels weighs both.
    keys, places = np.unique(years * 100 + numbers.astype(np.int64), return_inverse=True)
    form = "{}W{:02}" if unit else "{}:{}"
    return Column(
        name, "category", places.astype(float), tuple(form.format(*divmod(key, 100)) for key in keys.tolist())
    )


def _unit_of(numbers: Floats, years: Ints) -> str:
    """What unnamed parts count, as told by the last that the bulk of the times use; empty if that leaves it open."""
    if np.isnan(numbers).all():
        return ""
    seen = numbers[~np.isnan(numbers)]
    # A stray, such as 99 for an unknown month, must not make the rest look like days.
    distinct = np.unique(seen)
    jump = np.flatnonzero(np.diff(distinct) > np.maximum(distinct[:-1], 12))
    last = distinct[jump[0]] if len(jump) and (seen <= distinct[jump[0]]).mean() > 0.75 else distinct[-1]
    last += distinct[0] == 0 and last in (3, 11)
    if last > _MOST["week"]:
        return "day"
    if last > 12:
        return "week" if last >= 52 or not np.ptp(years) else ""
    return "month" if last > 4 else {2: "half-year", 4: "quarter"}.get(int(last), "")
