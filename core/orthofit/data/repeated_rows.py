"""Rows that share a unit and a period: whether they are the design or a few strays, and what to ask about strays."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from orthofit.arrays import Ints, Mask
from orthofit.data.copies import copied_rows
from orthofit.data.sample import Sample
from orthofit.data.steps import LeftOut
from orthofit.errors import DataError, Fix, counted

_MOST_STRAYS = 0.2
"""If a larger share of the unit-periods has several rows that differ, then that is how the data were collected."""

_MOST_NAMED = 4


@dataclass(frozen=True, eq=False)
class Strays:
    """The repeated rows of data that otherwise have one row for each unit and period."""

    first: Ints
    """For each row, the first one with its unit and period."""
    conflicting: Mask
    """Every row of a unit and period whose rows differ."""
    has_units: bool

    @property
    def repeats(self) -> Mask:
        return self.first != np.arange(len(self.first))

    @property
    def copies(self) -> Mask:
        return self.repeats & ~self.conflicting

    @property
    def dropped(self) -> Mask:
        """Nothing says which of two conflicting rows is right, so both go."""
        return self.repeats | self.conflicting

    @property
    def label_of_dropping(self) -> str:
        copies, conflicts = int(self.copies.sum()), int(self.conflicting.sum())
        parts = (copies, counted(copies, "copied row")), (conflicts, f"{conflicts:,} rows that conflict")
        return "Leave out the " + " and the ".join(words for count, words in parts if count)

    def leaving_out(self, row_numbers: Ints) -> Fix:
        """The remedy for a step that reads a table before there is a sample, given these rows' numbers in the file."""
        steps = (("preparation.left_out", LeftOut(number)) for number in row_numbers[self.dropped].tolist())
        return Fix(self.label_of_dropping, additions=tuple(steps))

    def question(self, row_name: Callable[[int], str], advice: str, fixes: Iterable[Fix]) -> DataError:
        """The refusal that names the strays."""
        rows = np.flatnonzero(self.repeats)
        named = [
            f"{row_name(row)} {'conflicts with' if self.conflicting[row] else 'is a copy of'} "
            f"{row_name(int(self.first[row]))}"
            for row in rows[:_MOST_NAMED].tolist()
        ]
        more = f", and {len(rows) - len(named):,} more" if len(rows) > len(named) else ""
        what = "unit and period" if self.has_units else "period"
        return DataError(
            f"These data seem meant to have one row for each {what}, but {counted(len(rows), 'row')} "
            f"repeat{'s' * (len(rows) == 1)} an earlier row's {what}: {', '.join(named)}{more}. {advice}",
            fixes,
        )


def strays_in(units: Ints | None, periods: Ints, values: Sequence[NDArray[np.generic]]) -> Strays | None:
    """None if no row is repeated, or if several rows for a unit and period are the rule.

    `values` are columns or matrices. A repeat is a copy if it agrees with the first row in all of them.
    """
    keys = periods.astype(np.int64) + (0 if units is None else units.astype(np.int64) * (int(periods.max()) + 1))
    if (np.diff(keys) > 0).all() or np.diff(np.sort(keys)).all():
        return None
    _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    first, differs = firsts[places], np.zeros(len(keys), bool)
    repeats = np.flatnonzero(first != np.arange(len(keys)))
    for each in values:
        alike = repeats[~differs[repeats]]
        own, other = each[alike], each[first[alike]]
        unequal = (own != other) & ((own == own) | (other == other))  # Two gaps agree.
        differs[alike] = unequal.any(axis=tuple(range(1, each.ndim)))
    several = np.count_nonzero(np.bincount(places) > 1)
    if differs.any() and several > max(_MOST_STRAYS * len(firsts), 1):
        return None
    return Strays(first, np.bincount(places, differs)[places] > 0, units is not None)


def _strays_of(sample: Sample) -> Strays | None:
    if sample.time is None:
        return None
    columns = (sample.y, sample.d, sample.z, sample.x, sample.weights, *(each.codes for each in sample.fixed_effects))
    values = [each for each in columns if each is not None]
    values += [column.values for own in sample.by_role.values() for column in own]
    return strays_in(sample.unit.codes if sample.unit else None, sample.time.index, values)


def check_no_strays(sample: Sample, may_keep: bool = False) -> None:
    """Ask about any strays. `may_keep` says whether the method can use several rows for a unit and period."""
    if strays := _strays_of(sample):
        advice = "Correct them, or leave out the copies and the rows that conflict (repeated rows: drop)."
        fixes = [Fix(strays.label_of_dropping, settings=(("repeated_rows", "drop"),))]
        if may_keep:
            advice += " If each is an observation of its own, keep them all (repeated rows: keep)."
            fixes.append(Fix("Keep them: each is an observation of its own", settings=(("repeated_rows", "keep"),)))
        raise strays.question(sample.row_name, advice, fixes)


def with_strays_settled(sample: Sample, design: str, answer: str) -> Sample:
    """Carry out the option `repeated_rows`. A policy change asks here; a method that needs lags asks for itself."""
    if answer == "ask" and design == "policy" and sample.unit and not sample.design:
        check_no_strays(sample, may_keep=True)
    if answer == "drop" and sample.time is None and sample.table is not None and sample.rows is not None:
        return sample.dropping(copied_rows(sample.table.columns, sample.rows), "Copies of an earlier row")
    if answer != "drop" or not (strays := _strays_of(sample)):
        return sample
    sample = sample.dropping(strays.copies, "Copies of an earlier row")
    return sample.dropping(strays.conflicting[~strays.copies], "Rows of one unit and period that conflict")
