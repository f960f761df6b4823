"""Moments as whole counts of the unit that the bulk of them keep to: years, quarters, working days and so on."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from orthofit.arrays import Floats, Ints, Mask
from orthofit.data.column import SECONDS_A_DAY
from orthofit.data.dates import MONTHS, month_limits

BULK = 0.9
"""A pattern that this share of the rows follow is the rule, and the other rows are strays."""

PARTS_A_YEAR = {"year": 1, "half-year": 2, "quarter": 4, "month": 12}

_DAYS_IN = {"week": 7, "day": 1, "hour": 1 / 24, "minute": 1 / 1440, "second": 1 / SECONDS_A_DAY}
_WOBBLE = 0.2
"""How far from its usual place in a period a moment may lie, as a share of the period."""

_LONG_STEP = 25
"""Whole numbers this far apart may count the days or seconds in months, which differ in length."""


@dataclass(frozen=True, eq=False)
class Clock:
    """A reading of the distinct values of a time column."""

    unit: str
    """Such as "quarter"; empty for plain numbers."""
    ticks: Ints
    """Whole units since some origin, which for parts of a year is the year 0."""
    irregular: Mask | bool = False
    """The values that are not where the others are in their period."""
    doubt: str = ""
    """Why the distances between the values are unsure, if they are."""
    is_ordered: bool = True
    """If not, even their order is unknown, and the ticks only tell them apart."""
    days: Floats | None = None
    """For values that were dates or weeks, the days since 1970 on which they fall or begin."""

    def name(self, tick: int) -> str:
        """A part of a year as people write it. Empty for any other unit."""
        year, part = divmod(tick, PARTS_A_YEAR.get(self.unit, 1))
        names = {"half-year": f"{year} H{part + 1}", "quarter": f"{year} Q{part + 1}"}
        return f"{MONTHS[part].capitalize()} {year}" if self.unit == "month" else names.get(self.unit, "")


def is_year(values: Floats | Ints) -> Mask:
    return (values >= 1500) & (values <= 2500)


def in_bulk(fitting: Mask, counts: Ints) -> bool:
    """Whether nearly all rows have one of the marked values."""
    return bool(counts[fitting].sum() >= BULK * counts.sum())


def usual(counts: Ints) -> Mask:
    """The values that have about as many rows as most do. In a panel, one row's mistyped time is not among them."""
    return counts >= np.median(np.repeat(counts, counts)) / 10


def steps_between(values: Ints) -> Ints:
    """From each value to the next larger one."""
    ordered = np.sort(values)
    return ordered[1:] - ordered[:-1]


def commonest(values: Ints, counts: Ints | None = None) -> int:
    distinct, places = np.unique(values, return_inverse=True)
    return int(distinct[np.bincount(places, counts).argmax()])


def clock_of_dates(days: Floats, counts: Ints) -> Clock:
    """The longest unit in which the dates, given as days since 1970, fall at regular places and one to a period."""
    for unit, elapsed in _elapsed(days, counts):
        if clock := _regular(unit, elapsed, counts):
            return replace(_in_working_days(clock, counts) if unit == "day" else clock, days=days)
    return replace(clock_of_amounts(days, counts), days=days)


def _elapsed(days: Floats, counts: Ints) -> Iterator[tuple[str, Floats]]:
    whole = np.floor(days).astype(np.int64)
    months = whole.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
    starts, ends = month_limits(months)
    steps = steps_between(whole[usual(counts)])
    # A step of 28 or 30 days drifts through the months. Only years are so alike that their length can recur.
    drifts = len(steps) > 3 and np.mean(steps == commonest(steps)) >= BULK and commonest(steps) < 360
    in_months = months + 1970 * 12 + (days - starts) / (ends - starts)
    year, month = np.divmod(in_months, 12)
    if len(days) > 2 and (month + 1 == (year + 1) % 100).all():
        yield "year", year  # School years, such as 2009-10 and 2010-11, look like months.
    for unit, parts in () if drifts else PARTS_A_YEAR.items():
        yield unit, in_months * parts / 12
    for unit, length in _DAYS_IN.items():
        yield unit, (days + 3 * (unit == "week")) / length  # Weeks begin on Monday, and 1970 on a Thursday.


def _regular(unit: str, elapsed: Floats, counts: Ints) -> Clock | None:
    """Periods are the calendar's, unless the moments straddle its boundaries, as 31 March and 1 July do."""
    common, phase = usual(counts), np.angle(counts @ np.exp(2j * np.pi * elapsed)) / (2 * np.pi)
    centred = elapsed - (phase if phase > -0.002 else phase + 1)
    nearest = np.rint(centred).astype(np.int64)
    deviations = np.abs(centred - nearest)

    def steps(ticks: Ints) -> Ints:
        return steps_between(ticks[common])

    ticks = max(np.floor(elapsed + 1e-6).astype(np.int64), nearest, key=lambda each: np.sum(steps(each) == 1))
    if np.sum(steps(ticks) == 0) > (1 - BULK) * np.sum(common):
        return None
    if in_bulk(deviations <= _WOBBLE, counts):
        # Months differ in length by a few days, and the clocks change by an hour.
        allowed = max(3 * np.quantile(deviations, BULK, method="lower"), 0.01 if unit in PARTS_A_YEAR else 0.05)
        return Clock(unit, ticks, deviations > min(allowed, _WOBBLE))
    # A monthly reading may be taken on any day of the month, and a daily one at any hour.
    one_each = unit in ("month", "day") and np.sum(common) > 12 and np.mean(steps(ticks) == 1) >= BULK
    return Clock(unit, ticks) if one_each else None


def _in_working_days(clock: Clock, counts: Ints) -> Clock:
    """Days of the week on which next to nothing is observed, such as a market's weekends, are no gaps."""
    days, span = clock.ticks, np.ptp(clock.ticks)
    weekdays = (days + 3) % 7
    rows = np.bincount(weekdays, counts, 7)
    working = rows > 0.05 * rows.max()
    working[:5] |= span < 28  # A weekday can be absent from a few weeks by chance.
    ticks = np.busday_count(np.datetime64(0, "D"), days.astype("datetime64[D]"), working.tolist()).astype(np.int64)
    if np.ptp(ticks) == span or np.mean(np.diff(np.unique(ticks)) == 1) < 0.5:
        return clock
    return Clock("working day", ticks, clock.irregular | ~working[weekdays])


def clock_of_amounts(values: Floats, counts: Ints) -> Clock:
    """Plain numbers, such as years, waves or fractions of a year."""
    whole, years = values == np.floor(values), in_bulk(is_year(values), counts)
    steps = np.diff(np.unique(values[usual(counts)]))
    step = float(np.quantile(steps, 0.5, method="lower")) if len(steps) else 1.0
    if not (whole.all() and (years or step < _LONG_STEP)) and (clock := _in_steps(values, counts, step, years)):
        return clock
    # Uneven times keep their distances, down to the last decimal that the bulk of them use.
    scale = next((10**at for at in range(7) if in_bulk(_is_whole(values * 10**at), counts)), None)
    if scale is None:
        smallest = max(np.diff(np.unique(values)).min(initial=np.inf), np.ptp(values) * 1e-15)
        return Clock("", np.floor((values - values.min()) / smallest + 0.5).astype(np.int64))
    unit = "year" if years and scale == 1 else ""
    return Clock(unit, np.rint(values * scale).astype(np.int64), ~_is_whole(values * scale))


def _in_steps(values: Floats, counts: Ints, step: float, years: bool) -> Clock | None:
    """Numbers whose steps are alike but for rounding, or for the lengths of months."""
    for unit, parts in PARTS_A_YEAR.items() if years else ():
        if clock := _regular(unit, values * parts, counts):
            return clock
    distinct, places = np.unique(values, return_inverse=True)
    multiples = np.diff(distinct) / step
    if np.sum(np.abs(multiples - np.rint(multiples)) > 0.15) > (1 - BULK) * len(multiples):
        return None
    return Clock("", np.append(0, np.rint(multiples).cumsum()).astype(np.int64)[places])


def _is_whole(values: Floats) -> Mask:
    return np.abs(values - np.rint(values)) < 1e-4
