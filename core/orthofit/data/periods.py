"""A time column as elapsed periods, so that a lag is one period back and never merely one row.

Every lag, event time and covariance counts in these periods. `time_labels`, `time_codes` and `clocks` read the values.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from orthofit.arrays import Floats, Ints, Mask
from orthofit.data.clocks import Clock, clock_of_amounts, clock_of_dates, commonest, steps_between, usual
from orthofit.data.column import Column
from orthofit.data.dates import days_in_labels, in_one_run
from orthofit.data.reference_levels import reference_by_words
from orthofit.data.steps import Merged, RowFilter
from orthofit.data.time_codes import UnclearTimeError, clock_of_numbers
from orthofit.data.time_labels import clock_of_labels
from orthofit.errors import DataError, Finding, Fix, counted, quoted

_MOST_PERIODS = 20_000_000
_MOST_STRAYS = 0.05
"""The share of the rows that may be off the usual step. With more, the waves are uneven."""

_MOST_LISTED = 12
"""Periods whose order can be put to the user in a question."""

_DATE_RANGE = re.compile(r"(?<=^\d{4}-\d\d-\d\d)/.*")


@dataclass(frozen=True, eq=False)
class Periods:
    """When each row was observed."""

    name: str
    index: Ints
    """Whole periods since the first. One that no row has is a gap."""
    column: Column
    unit: str = ""
    """What the values count, such as "quarter"; empty for plain numbers."""
    summary: str = ""
    """How the column was read, such as "120 quarters, 1990 Q1 to 2019 Q4, with no gaps"."""
    strays: tuple[str, ...] = ()
    """The values that are off the usual step, each of which counts in the period that it fits best."""
    doubt: str = ""
    """Why the distances between the periods are unsure, if they are. Fixed effects can do without them."""
    is_ordered: bool = True
    """If not, the index only tells the periods apart."""
    step: int = 1
    """How many of its units one period lasts."""

    @classmethod
    def of(cls, column: Column) -> "Periods":
        """From complete numbers, dates or labels. The period is the usual step between the bulk of them."""
        values, places, counts = np.unique(column.values, return_inverse=True, return_counts=True)
        distinct = replace(column, values=values)
        try:
            clock = clock_of(distinct, counts)
        except UnclearTimeError as doubt:
            raise _refusal(distinct, doubt) from None
        index, step, off_step = _in_steps(clock.ticks, counts)
        if index.max() > _MOST_PERIODS:
            raise DataError(f"The times in '{column.name}' follow no regular step. Give a year, month or wave number.")
        strays = tuple(map(column.label, values[off_step | clock.irregular].tolist()))
        summary = _summary(distinct, clock, index, step)
        known = clock.doubt, clock.is_ordered, step
        return cls(column.name, index.astype(np.intp)[places], column, clock.unit, summary, strays, *known)

    def label(self, period: int) -> str:
        """As the data write it. A period that no row has is counted from the one before it."""
        row = int(np.where(self.index <= period, self.index, -1).argmax())
        label, later = self.column.label(self.column.values[row]), period - int(self.index[row])
        return f"{counted(abs(later), 'period')} {'after' if later > 0 else 'before'} {label}" if later else label

    def check_distances(self) -> None:
        """Refuse times whose distances are unsure, before anything counts in them."""
        if not self.is_ordered and len(np.unique(self.index)) <= _MOST_LISTED:
            raise _order_question(self.column)
        if self.doubt:
            raise _refusal(replace(self.column, values=np.unique(self.column.values)), UnclearTimeError(self.doubt))

    def take(self, rows: Ints) -> "Periods":
        return replace(self, index=self.index[rows], column=self.column.take(rows))

    @property
    def findings(self) -> tuple[Finding, ...]:
        if not self.strays:
            return ()
        problem = f"'{self.name}' has {counted(len(self.strays), 'value')} off its usual step"
        return (
            Finding(
                "irregular_times",
                "note",
                f"{problem}: {quoted(self.strays)}.",
                "Each is counted in the period that it fits best. If that is wrong, correct it or leave its rows out.",
                (leaving_out(self.column, self.strays),),
                f"{problem}.",
            ),
        )


def clock_of(distinct: Column, counts: Ints) -> Clock:
    """Read a column's distinct values, given how many rows have each."""
    if distinct.kind == "number":
        return clock_of_numbers(distinct.values, counts)
    if distinct.kind == "date" and (calendar := distinct.calendar):
        return Clock(calendar.name, calendar.counts(distinct.values).astype(np.int64) + 1970 * calendar.in_a_year)
    if distinct.kind == "date":
        return clock_of_dates(in_one_run(distinct.values), counts)
    labels = [distinct.label(value) for value in distinct.values.tolist()]
    days = days_in_labels([_DATE_RANGE.sub("", label) for label in labels])
    if days is not None:
        return clock_of_dates(days, counts)
    try:
        # A file's codes only put its labels in order, while labels such as 2000, 2002 and 2005 give distances too.
        clock = clock_of_labels(labels, counts)
    except UnclearTimeError:
        if not distinct.codes:
            raise
        clock = None
    if clock:
        return clock
    if distinct.codes:
        return clock_of_amounts(distinct.as_number().values, counts)
    places = np.arange(len(labels), dtype=np.int64)
    if len(labels) <= 2 and (earlier := reference_by_words(labels)) is not None:
        return Clock("", (places != earlier).astype(np.int64))  # Such as no and yes, in a column named "after".
    return Clock("", places, doubt="they are not numbers, dates or parts of a year", is_ordered=False)


def _in_steps(ticks: Ints, counts: Ints) -> tuple[Ints, int, Mask]:
    """Each value's period, the ticks in a period, and which values lie between periods."""
    common = usual(counts)
    steps = steps_between(ticks[common])
    step = commonest(steps[steps > 0]) if steps.any() else 1
    between = ticks % step != commonest(ticks % step, counts)
    # In a panel, a whole wave that comes early or late is no stray.
    if counts[between].sum() > _MOST_STRAYS * counts.sum() or (counts[between & common] > 1).any():
        step, between = int(np.gcd.reduce(ticks - ticks[0])) or 1, np.zeros(len(ticks), bool)
    index = (ticks - commonest(ticks % step, counts) + (step - 1) // 2) // step
    return index - index.min(), step, between


def _summary(distinct: Column, clock: Clock, index: Ints, step: int) -> str:
    def named(place: np.intp) -> str:
        if clock.unit == "year" and distinct.kind == "date":
            return str(clock.ticks[place])
        return clock.name(int(clock.ticks[place])) or distinct.label(distinct.values[place])

    count = int(np.count_nonzero(np.bincount(index)))
    if not clock.is_ordered:
        return f"{counted(count, 'period')}, in no known order"
    periods = counted(count, clock.unit if clock.unit and step == 1 else "period")
    periods += f" of {counted(step, clock.unit)}" if clock.unit and step > 1 else ""
    gaps = int(index.max()) + 1 - count
    absent = f"{gaps:,} more missing in between" if gaps else "no gaps"
    return f"{periods}, {named(index.argmin())} to {named(index.argmax())}, with {absent}"


def leaving_out(column: Column, labels: tuple[str, ...]) -> Fix:
    rule = RowFilter(column.name, "is not", labels)
    return Fix(f"Leave out the rows of {quoted(labels, 3)}", additions=(("preparation.filters", rule),))


def _refusal(distinct: Column, doubt: UnclearTimeError) -> DataError:
    if doubt.strays is not None:
        strays = tuple(map(distinct.label, distinct.values[doubt.strays].tolist()))
        return DataError(
            f"Some times in '{distinct.name}' cannot be read as the rest are: {quoted(strays)}. Correct them, or leave "
            "their rows out.",
            [leaving_out(distinct, strays)],
        )
    examples = quoted(map(distinct.label, distinct.values[:1000].tolist()), 4)
    return DataError(
        f"The order of the times in '{distinct.name}' ({examples}), or their distances, cannot be told for certain: "
        f"{doubt}. Write them as years, as dates such as 2019-09-30, or like 2019-09, 2019Q3 or 2019H2."
    )


def _order_question(column: Column) -> DataError:
    """The answer numbers the periods. The order in which the rows first show them is offered first."""
    labels = [column.label(value) for value in dict.fromkeys(column.values.tolist())]

    def numbering(order: list[str]) -> Fix:
        steps = (Merged(column.name, str(number), (label,)) for number, label in enumerate(order, 1))
        label = "The order is " + ", then ".join(f"'{each}'" for each in order)
        return Fix(label, additions=tuple(("preparation.merged", step) for step in steps))

    return DataError(
        f"The order of the times in '{column.name}' ({quoted(labels, _MOST_LISTED)}) cannot be told for certain. "
        "Number them in order or, if they are not evenly spaced, write them as years or dates.",
        map(numbering, [labels, labels[::-1]] if len(labels) == 2 else [labels]),
    )


def common_periods(parts: Sequence[Periods], places: Sequence[Ints], n: int) -> Ints:
    """The periods of n rows, from readings of one column in some of them each."""
    values = np.empty(n)
    for part, rows in zip(parts, places, strict=True):
        values[rows] = part.column.values
    return Periods.of(replace(parts[0].column, values=values)).index


def shifted_rows(time: Periods, units: Ints | None, by: int) -> Ints:
    """For each row, the row of the same unit `by` periods later; −1 where there is none."""
    time.check_distances()
    span = int(time.index.max()) + abs(by) + 1
    keys = time.index.astype(np.int64) + (0 if units is None else units.astype(np.int64) * span)
    order = np.argsort(keys, kind="stable")
    ordered = keys[order]
    if len(twice := np.flatnonzero(ordered[1:] == ordered[:-1])):
        whose = "Say which column is the unit" if units is None else "Keep one row for each unit and time"
        raise DataError(
            f"'{time.name}' is {time.label(time.index[order[twice[0]]])} in several rows"
            f"{'' if units is None else ' of one unit'}, so lags and leads are ambiguous. {whose}."
        )
    found = np.searchsorted(ordered, keys + by).clip(max=len(keys) - 1)
    return np.where(ordered[found] == keys + by, order[found], -1)


def shifted(values: Floats, rows: Ints) -> Floats:
    """The values in those rows, and NaN for −1."""
    return np.where(rows >= 0, values[rows].T, np.nan).T
