"""Times that are written as one number, such as 20190930, 201909, 20193 or 2019.3 for the third quarter."""

from collections.abc import Iterator

import numpy as np

from orthofit.arrays import Floats, Ints, Mask
from orthofit.data.clocks import PARTS_A_YEAR, Clock, clock_of_amounts, clock_of_dates, in_bulk, is_year, usual
from orthofit.data.dates import days_of


class UnclearTimeError(Exception):
    """Why a column's times cannot be read, as the end of a sentence that names the column."""

    def __init__(self, reason: str, strays: Mask | None = None) -> None:
        super().__init__(reason)
        self.strays = strays
        """The values at fault, if the rest are clear."""


def check_rest(fitting: Mask) -> None:
    """Once the bulk of the values are known to follow a pattern, refuse any that do not."""
    if not fitting.all():
        raise UnclearTimeError("some are not written like the rest", ~fitting)


def whole_years(years: Ints) -> Ints:
    """Two-digit years with their century, chosen so that they lie as close together as they can."""
    if not (short := years < 100).any():
        return years
    seen = np.unique(years % 100)
    first = seen[np.diff(seen, prepend=seen[-1] - 100).argmax()]
    start = years[~short].min() - 49 if not short.all() else first + (2000 if first < 40 else 1900)
    return np.where(short, start + (years - start) % 100, years)


def clock_of_numbers(values: Floats, counts: Ints) -> Clock:
    """Numbers whose digits hold a date, or a year and a part of it, and otherwise plain amounts."""
    if len(values) > 1 and np.abs(values).max() < 1e15:
        read = _from_digits if in_bulk(values == np.floor(values), counts) else _from_decimals
        if clock := read(values, counts):
            return clock
    return clock_of_amounts(values, counts)


def _from_digits(values: Floats, counts: Ints) -> Clock | None:
    numbers = values.astype(np.int64)
    for size in (100, 10_000):
        year, following = np.divmod(numbers, size)
        if np.all(is_year(year) & (following == (year + 1) % size)):
            return Clock("year", year)  # Such as 201920, for the school year that began in 2019.
    if dated := [days for days in _as_dates(values) if in_bulk(~np.isnan(days), counts)]:
        days, *others = sorted(dated, key=lambda each: np.isnan(each).sum())
        check_rest(~np.isnan(days))
        if any(not np.isnan(other).any() and (other != days).any() for other in others):
            raise UnclearTimeError("they could have the day or the month first")
        return clock_of_dates(days, counts)
    for year, part, padded in _as_years_and_parts(numbers):
        most = 53 if padded and not in_bulk(part <= 12, counts) else 12 if part.max() > 9 else 4
        fitting = is_year(year) & (part >= 1) & (part <= most)
        if in_bulk(fitting, counts) and np.ptp(part[fitting]) and np.ptp(year[fitting]) < 10 * len(values):
            check_rest(fitting)
            return clock_of_parts(year, part, counts, padded=padded)
    return Clock("year", whole_years(numbers)) if years_before_2000(values) else None


def years_before_2000(values: Floats) -> int:
    """How many of these distinct numbers are two-digit years that run on past 99, as in 96, 98, 0, 2. Otherwise 0."""
    ordered = np.sort(values)
    if len(ordered) < 2 or ordered[0] < 0 or ordered[-1] > 99 or (ordered != np.floor(ordered)).any():
        return 0
    steps, across = np.diff(ordered), ordered[0] + 100 - ordered[-1]
    # Follow-ups after 0, 30 and 90 days have a long gap too, but 90 to 100 is not one of their steps.
    return int(len(steps) - steps.argmax()) if steps.max() > 50 and (across == 1 or across in steps) else 0


def _as_dates(values: Floats) -> Iterator[Floats]:
    """Days since 1970 under each order of the digits, and NaN where that gives no date."""

    def digits(place: int, count: int = 2) -> Floats:
        return values // 10**place % 10**count

    def dated(year: Floats | Ints, month: Floats, day: Floats) -> Floats:
        return np.where(is_year(year), days_of(year.astype(float), month, day), np.nan)

    width = len(str(int(np.median(values))))
    if (clock := width - 8) in (0, 2, 4, 6):
        hours = sum(digits(clock - 2 * at) / (24 * 60 ** (at - 1)) for at in range(1, clock // 2 + 1))
        yield dated(digits(clock + 4, 5), digits(clock + 2), digits(clock)) + hours
    if width in (7, 8):
        yield dated(digits(0, 4), digits(4), values // 10**6)
        yield dated(digits(0, 4), values // 10**6, digits(4))
    # Six digits that end in 01 to 12 are a year and a month, though those of 2001 to 2012 could be days of 2020.
    days = digits(0)
    if width in (5, 6) and len(values) > 12 and values.min() > 0 and (np.median(days) > 12 or not np.ptp(days)):
        yield dated(whole_years((values // 10**4).astype(np.int64)), digits(2), days)


def _as_years_and_parts(numbers: Ints) -> Iterator[tuple[Ints, Ints, bool]]:
    """Each way to split the digits, and whether the part always has two."""
    long = numbers >= 100_000
    size = np.where(long, 100, 10)
    yield numbers // size, numbers % size, bool(long.mean() > 0.5)
    if numbers.min() > 10_000:
        yield numbers % 10_000, numbers // 10_000, False
    elif numbers.min() > 0 and numbers.max() < 10_000 and len(numbers) > 12 and (numbers % 100).max() == 12:
        yield whole_years(numbers // 100), numbers % 100, True


def _from_decimals(values: Floats, counts: Ints) -> Clock | None:
    """2019.1 to 2019.4 are quarters and 2019.01 to 2019.12 months, if the rest of each year is never used."""
    year = np.floor(values).astype(np.int64)
    hundredths = (values - year) * 100
    part = np.rint(hundredths).astype(np.int64)
    if not (is_year(year).all() and np.ptp(year) and np.ptp(part) and np.abs(hundredths - part).max() < 0.02):
        return None
    if part.min() >= 1 and part.max() <= 12:
        return clock_of_parts(year, part, counts, padded=True)
    if np.isin(part, (10, 20, 30, 40)).all():
        return clock_of_parts(year, part // 10, counts)
    if np.isin(part, (11, 12, *range(10, 100, 10))).all() and 12 in part:
        raise UnclearTimeError("as numbers, January (.1) and October (.10) are the same")
    return None


def clock_of_parts(year: Ints, part: Ints, counts: Ints, unit: str = "", padded: bool = False) -> Clock:
    """Years and their numbered parts. Unless the unit is named, the last part that is in use tells it."""
    last = int(part[usual(counts)].max())
    known = 4 + padded <= last <= 12 or last >= 52
    if not (unit or known):
        if not np.ptp(year):
            return Clock("", part)
        if np.array_equal(np.unique(part), np.arange(last) + 1):
            doubt = f"each year has parts 1 to {last}, which may be all of it or only its start"
            return Clock("", year * last + part, doubt=doubt)
    unit = unit or ("quarter" if last <= 4 and not padded else "month" if last <= 12 else "week")
    if unit == "week":
        return clock_of_weeks(year, part)
    if not (fitting := (part >= 1) & (part <= PARTS_A_YEAR[unit])).any():
        raise UnclearTimeError(f"a year has no such {unit}s")
    check_rest(fitting)
    return Clock(unit, year * PARTS_A_YEAR[unit] + part - 1)


def clock_of_weeks(year: Ints, week: Ints, iso: bool = False) -> Clock:
    """ISO weeks. Stata's years all have 52, and other calendars put their 53rd in other years than ISO's."""
    if not week.all():
        raise UnclearTimeError("a week 0 may or may not be the last week of the year before")
    check_rest(week <= 53)
    years = np.arange(year.min(), year.max() + 2)
    # The first week holds 4 January.
    firsts = (days_of(years * 1.0, np.ones(len(years)), np.full(len(years), 4.0)).astype(np.int64) + 3) // 7
    mondays = 7.0 * (firsts[year - year.min()] + week - 1) - 3
    long = np.isin(years[:-1], year[week == 53])
    if (long & (np.diff(firsts) == 52)).any() or not (iso or long.any()):
        firsts = np.append(0, (52 + long).cumsum())
    return Clock("week", firsts[year - year.min()] + week - 1, days=mondays)
