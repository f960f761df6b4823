"""Who is treated when, from a column of start dates, or from a group's flag and a flag for afterwards."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from orthofit.arrays import Floats, Ints, Mask
from orthofit.data.calendar_units import CalendarUnit
from orthofit.data.clocks import PARTS_A_YEAR, Clock, is_year
from orthofit.data.column import LEADING_NUMBER, Assumption, Column, Obstacle, level_key
from orthofit.data.dates import days_in_labels, days_of, in_one_run, month_limits
from orthofit.data.design_matrix import contrast_block
from orthofit.data.periods import Periods, clock_of
from orthofit.data.reference_levels import reference_by_words
from orthofit.data.steps import Reference
from orthofit.data.time_codes import UnclearTimeError
from orthofit.errors import DataError, Fix, quoted

_ALWAYS = re.compile(r"(always|already)\b.*", re.IGNORECASE)
_NEVER = re.compile(r"\D*|[-0/.: ]+|-[\d.]+|9{4,}(\.0*|-\d\d-\d\d)?|\d\d?[-/.]\d\d?[-/.]9999")
"""Cells that mark a unit which is never treated, in a column of any type."""

_DAYS_IN = {"week": 7.0, "day": 1.0, "working day": 1.0}
_INSTANT = 1e-6
_MOST_WORDS = 2
"""A column of more words than this, and of nothing else, is no column of start dates."""


@dataclass(frozen=True, eq=False)
class _Axis:
    """The distinct starts and the distinct times, on one scale."""

    starts: Floats
    ends: Floats
    """Where each time is over. A start before that has been reached."""


def start_periods(start: Column, time: Periods) -> Floats:
    """For each row, the index of its first treated period: negative if before the data, and infinite for never.

    A start inside a period counts for that period. A `DataError` is raised if the two columns cannot be compared.
    """
    if not time.is_ordered:
        time.check_distances()
    start = with_marks_read(start)
    start.check_usable(lambda at: f"row {at + 1}")
    values, places = np.unique(start.values, return_inverse=True)
    times, rows, counts = np.unique(time.column.values, return_index=True, return_counts=True)
    starts, distinct = replace(start, values=values), replace(time.column, values=times)
    first, index = np.full(len(values), np.inf), time.index[rows]
    unread = ~starts.missing
    if start.kind == "category":
        periods = dict(zip(map(level_key, _labels(distinct)), index.tolist(), strict=True))
        words = 0
        for at, label in enumerate(_labels(starts)):
            if label and (level_key(label) in periods or _NEVER.fullmatch(label)):
                words += level_key(label) not in periods and not re.search(r"\d", label)
                mark = -1 if _ALWAYS.fullmatch(label) else np.inf
                first[at], unread[at] = mark if label == "0" else periods.get(level_key(label), mark), False
        if words > _MOST_WORDS and not unread.any() and np.isinf(first).all():
            raise _refusal(starts.take(np.flatnonzero(~starts.missing)), distinct)
    elif start.kind == "number":
        unread &= (values > 0) & np.isfinite(values)
    if unread.any():
        dated = _as_written(starts.take(np.flatnonzero(unread)))
        axis = _axis(dated, distinct, counts)
        if axis is None:
            raise _refusal(dated, distinct)
        first[unread] = _first_periods(axis, index)
    return first[places]


def with_marks_read(start: Column) -> Column:
    """The column without the objections to cells such as "never" or "inf", which mean something here.

    Where such marks outnumber the dates, the column has taken its type from them. It is then read again as labels.
    """
    cells = {at: text for obstacle in start.obstacles for at, text in (obstacle.cells or {}).items()}
    if not cells:
        return start
    texts = list(dict.fromkeys(cells.values()))
    real = {text for text in texts if _ALWAYS.fullmatch(text) or not _NEVER.fullmatch(text)}
    values, places = np.unique(start.values, return_inverse=True) if real else (np.empty(0), np.empty(0, np.intp))
    labels = _labels(replace(start, values=values))
    if real and (all(map(_NEVER.fullmatch, labels)) or all(map(_ALWAYS.fullmatch, real))):
        levels = list(dict.fromkeys([*labels, *texts]))
        code = {label: float(at) if label else np.nan for at, label in enumerate(levels)}
        codes = np.array([code[label] for label in labels])[places]
        codes[list(cells)] = [code[text] for text in cells.values()]
        return Column(start.name, "category", codes, tuple(levels), origins=start.origins)

    def remaining(obstacle: Obstacle) -> Obstacle:
        if obstacle.cells is None:
            return obstacle
        # Reading an unreadable start as missing would make its unit one that is never treated.
        strays = {at: text for at, text in obstacle.cells.items() if text in real}
        return Obstacle(obstacle.problem, "Correct them, or leave their rows out.", cells=strays)

    return replace(start, obstacles=tuple(map(remaining, start.obstacles)))


def has_begun(start: Column, time: Periods, units: Ints | None) -> Floats:
    """1 from each row's start onwards, and otherwise 0. A blank takes its unit's start, if the unit has only one."""
    first = start_periods(start, time)
    if units is not None and (blank := start.missing).any():
        earliest, latest = np.full(units.max() + 1, np.inf), np.full(units.max() + 1, -np.inf)
        np.minimum.at(earliest, units[~blank], first[~blank])
        np.maximum.at(latest, units[~blank], first[~blank])
        first = np.where(blank & (earliest == latest)[units], earliest[units], first)
    return (time.index >= first).astype(float)


def _labels(column: Column) -> list[str]:
    return [column.label(value) for value in column.values.tolist()]


def _refusal(starts: Column, times: Column) -> DataError:
    return DataError(
        f"The starts in '{starts.name}' ({quoted(_labels(starts.take(slice(100))), 3)}) cannot be compared with the "
        f"times in '{times.name}' ({quoted(_labels(times.take(slice(100))), 3)}). Write each start as the time is "
        "written, and leave it blank for a unit that is never treated."
    )


def _as_written(column: Column) -> Column:
    """Labels as the numbers or the dates that they spell, if they all do."""
    if column.kind != "category":
        return column
    labels = _labels(column)
    if all(map(LEADING_NUMBER.fullmatch, labels)):
        return Column(column.name, "number", np.array(labels, float))
    days = days_in_labels(labels)
    return column if days is None else Column(column.name, "date", days)


def _first_periods(axis: _Axis, index: Ints) -> Floats:
    """A start in a gap, or before the data, is counted back from the first time that has reached it."""
    order = np.argsort(axis.ends, kind="stable")
    ends, index = axis.ends[order], index[order]
    reached = np.searchsorted(ends, axis.starts, side="right")
    at = reached.clip(max=len(ends) - 1)
    length = np.ptp(ends) / np.ptp(index) if np.ptp(ends) and np.ptp(index) else 1.0
    earlier = np.maximum(np.ceil((ends[at] - axis.starts) / length - 1e-9) - 1, 0)
    first = np.maximum(index[at] - earlier, np.where(at > 0, np.minimum(index[at - 1] + 1, index[at]), -np.inf))
    return np.where(reached < len(ends), first, np.inf)


def _axis(starts: Column, times: Column, counts: Ints) -> _Axis | None:
    clock = clock_of(times, counts)
    if not (clock.unit or times.kind == "date" or clock.days is not None):
        return _in_plain_numbers(starts, times) or _read_together(starts, times, counts, clock)
    is_coded = starts.kind == "number" and (starts.values.min() >= 10_000 or bool((starts.values % 1).any()))
    together = _read_together(starts, times, counts, clock) if is_coded or starts.kind == "category" else None
    return together or _in_calendar(starts, times, clock)


def _numbers_in(column: Column) -> Floats | None:
    """The values themselves, or the one number in each label such as "wave 3"."""
    if column.kind != "category":
        return column.values if column.kind == "number" else None
    found = [re.findall(r"\d+(?:\.\d+)?", label) for label in _labels(column)]
    if all(len(each) == 1 for each in found):
        return np.array(found, float)[:, 0]
    return column.as_number().values if column.codes else None


def _in_plain_numbers(starts: Column, times: Column) -> _Axis | None:
    """For times that only count, such as waves."""
    begins, counted = _numbers_in(starts), _numbers_in(times)
    if begins is None or counted is None or (starts.kind == times.kind == "category"):
        return None
    real = begins[~_is_mark(begins)]
    is_inside = (real >= counted.min()) & (real < counted.max() + 1)
    if len(real) and not is_inside.any() and (is_year(real).any() or real.min() > 10 * counted.max()):
        return None
    return _Axis(begins, counted + (_INSTANT if (counted % 1).any() else 1))


def _is_mark(numbers: Floats) -> Mask:
    """Numbers such as 999 and 10000, which stand for a start that never comes."""
    return np.isin(numbers, [10.0**digits - less for digits in range(2, 16) for less in (0, 1)])


def _read_together(starts: Column, times: Column, counts: Ints, clock: Clock) -> _Axis | None:
    """Starts that are written like the times are read with them, since a few starts alone may not show their form."""
    times = _as_written(times)
    if starts.kind != times.kind or starts.kind == "date":
        return None
    real = ~_is_mark(starts.values) if starts.kind == "number" else np.ones(len(starts.values), bool)
    written: Sequence[object] = [*times.values, *starts.values[real]]
    if starts.kind == "category":
        written = [*_labels(times), *_labels(starts)]
    distinct, places = np.unique(np.array(written), return_inverse=True)
    both = Column("", "number", distinct)
    if starts.kind == "category":
        both = Column("", "category", np.arange(len(distinct), dtype=float), tuple(distinct.tolist()))
    # The times outweigh the starts, so that they alone decide the unit.
    weights = np.bincount(places, [*(counts * 100 * len(real)), *np.ones(real.sum())]).astype(np.intp)
    with suppress(UnclearTimeError):
        joint = clock_of(both, weights)
        own = joint.ticks[places[: len(counts)]]
        if joint.is_ordered and joint.unit == clock.unit and (np.argsort(own) == np.argsort(clock.ticks)).all():
            if joint.days is not None or (clock.unit == "year" and starts.kind == "number"):
                days = np.full(len(real), np.inf)
                days[real] = np.nan if joint.days is None else joint.days[places[len(counts) :]]
                return _in_calendar(starts if joint.days is None else Column("", "date", days), times, clock)
            ticks = np.full(len(real), np.inf)
            ticks[real] = joint.ticks[places[len(counts) :]]
            return _Axis(ticks, own.astype(float) + 1)
    return None


def _in_calendar(starts: Column, times: Column, clock: Clock) -> _Axis | None:
    begins = times.values if times.calendar else _first_days(clock)
    if begins is None or (days := _start_days(starts, times, begins)) is None:
        return None
    if times.calendar and times.calendar.unit == "W":
        return _Axis(times.calendar.counts(days.clip(max=1e7)), times.calendar.counts(begins) + 1)
    if clock.unit in PARTS_A_YEAR:
        length = 12 // PARTS_A_YEAR[clock.unit]
        months = _months(begins)
        return _Axis(_months(days), (months if times.calendar else months // length * length) + length)
    return _Axis(days, np.floor(begins) + _DAYS_IN[clock.unit] if clock.unit in _DAYS_IN else begins + _INSTANT)


def _months(days: Floats) -> Floats:
    return np.where(np.isinf(days), days, CalendarUnit("M").counts(days))


def _first_days(clock: Clock) -> Floats | None:
    if clock.days is not None or clock.unit not in PARTS_A_YEAR:
        return clock.days
    return month_limits(clock.ticks * (12 // PARTS_A_YEAR[clock.unit]) - 1970 * 12)[0].astype(float)


def _start_days(starts: Column, times: Column, begins: Floats) -> Floats | None:
    """The day on which each start falls or, if it names a longer period, on which that begins."""
    if starts.kind == "date":
        return in_one_run(starts.values) if np.isfinite(starts.values).all() else starts.values
    if starts.kind == "category":
        with suppress(UnclearTimeError):
            clock = clock_of(starts, np.ones(len(starts.values), np.intp))
            if (days := _first_days(clock)) is not None:
                return days
        return None
    numbers, years = starts.values, CalendarUnit("Y").counts(begins) + 1970
    never = _is_mark(numbers) | ((numbers > 2500) & (numbers < 10_000))
    if (short := numbers < 100).any() and not is_year(numbers).any():
        # A small number may be a year without its century, or count the periods. Only the first can be compared.
        is_short_too = times.kind == "number" and times.values.max() < 100
        if not is_short_too and numbers.min() <= max(31, len(np.unique(years))):
            return None
        middle = np.median(years).round() - 50
        numbers = np.where(short, middle + (numbers - middle) % 100, numbers)
        never &= ~(short & (numbers >= years.min()) & (numbers <= years.max()))
        if not (never.all() or ((numbers >= years.min()) & (numbers <= years.max())).any()):
            return None
    days = np.where(never, np.inf, _days_in_numbers(np.where(never, 2000, numbers)))
    return None if np.isnan(days).any() else days


def _days_in_numbers(numbers: Floats) -> Floats:
    """For 2005, 2005.5, 20053 (a quarter), 200507 and 20050701; NaN for any other."""
    forms = [numbers < 10**digits for digits in (4, 5, 6, 8)]
    year = np.select(forms, [numbers // size for size in (1, 10, 100, 10_000)], 0)
    month = np.select(
        forms, [np.floor(numbers % 1 * 12 + 0.05) + 1, numbers % 10 * 3 - 2, numbers % 100, numbers // 100 % 100]
    )
    days = days_of(year, month, np.where(forms[2], 1, numbers % 100))
    return np.where(is_year(year), days, np.nan)


def is_on(column: Column, reference: str | None = None) -> Floats:
    """For a column with two values: 0 at its reference level, 1 at the other, and NaN for a gap.

    Of two numbers the higher is on, and of two times the later. A `DataError` is raised unless there are just two.
    """
    return _flag(column, reference)[0]


def _flag(column: Column, reference: str | None) -> tuple[Floats, bool]:
    """The values of `is_on`, and whether it is only a guess which level is on."""
    if (pair := column.two_values()) is None:
        count = len(np.unique(column.values[~column.missing]))
        raise DataError(
            f"'{column.name}' must have just two values, such as 0 and 1 or before and after, but it has {count:,}. "
            "Merge its levels, or derive a threshold from it."
        )
    both = replace(column, values=np.array(pair))
    if column.kind == "category" or reference is not None:
        block = contrast_block(both.as_category(), "flag", reference)
        on, is_guess = pair[int(block.marked[0]) if block.marked else 1], block.variables[0].reference_is_guess
        if reference is None and reference_by_words(_labels(both), column.name) is None:
            with suppress(DataError):
                if (time := Periods.of(replace(both, codes=()))).is_ordered:
                    on, is_guess = pair[time.index.argmax()], is_guess and not time.unit
    else:
        on, is_guess = pair[1], contrast_block(both, "flag").variables[0].reference_is_guess
    return np.where(column.missing, np.nan, column.values == on), is_guess


def flag_with_doubts(column: Column, reference: str | None, is_time: bool) -> tuple[Floats, tuple[Assumption, ...]]:
    """The values of `is_on`, with a warning if the levels do not say which is on."""
    values, is_guess = _flag(column, reference)
    if not is_guess or (is_time and Periods.of(column.take(np.flatnonzero(~column.missing))).is_ordered):
        return values, ()
    off, on = (column.label(column.values[(values == side).argmax()]) for side in (0, 1))
    message = (
        f"In '{column.name}', '{on}' is taken to mean treated or afterwards, and '{off}' the opposite. If that is "
        f"wrong, make '{on}' the reference level."
    )
    fix = Fix(f"Make '{on}' the reference level", additions=(("preparation.references", Reference(column.name, on)),))
    return values, (Assumption(message, "", column.sources, "warning", (fix,)),)
