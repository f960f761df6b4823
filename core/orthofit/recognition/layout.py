"""A unit and a time, and what the table's columns do within them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from orthofit.arrays import Floats, Ints, Mask
from orthofit.data.column import Column
from orthofit.errors import counted
from orthofit.numerics.averages import is_nested
from orthofit.recognition.pairs import (
    always_agree,
    are_alike,
    pairs_sharing,
)
from orthofit.recognition.scan import Scan
from orthofit.recognition.times import Time
from orthofit.sampling.groups import dense_ranks

_ROWS_PER_PERIOD = 2
_SCREENED = 3000


@dataclass(frozen=True, eq=False)
class Layout:
    """A unit and a time. Its arrays are in the scan's rows that have both."""

    scan: Scan
    unit: Column
    time: Time
    identifies_rows: bool
    """If not, each unit has many rows in a period, all with the same treatment."""

    @cached_property
    def _placed(self) -> Mask | slice:
        if not (self.unit.has_gaps or self.time.column.has_gaps):
            return slice(None)
        return (self.scan.codes(self.unit) >= 0) & (self.scan.codes(self.time.column) >= 0)

    def values(self, column: Column) -> Floats:
        return self.scan.values(column)[self._placed]

    def marks(self, rows: Mask) -> Mask:
        """Marks of the scan's rows, in the layout's."""
        return rows[self._placed]

    @cached_property
    def units(self) -> Ints:
        return self.scan.codes(self.unit)[self._placed]

    @cached_property
    def periods(self) -> Ints:
        """Numbered from 0 among those that occur, in the order of time if that is known."""
        codes, read = self.scan.codes(self.time.column)[self._placed], self.time.periods
        if read is None or (np.diff(read.index) > 0).all():
            return codes
        return dense_ranks(read.index.astype(float))[codes]

    @cached_property
    def n_units(self) -> int:
        return int(self.units.max()) + 1

    @cached_property
    def n_periods(self) -> int:
        return int(self.periods.max()) + 1

    @cached_property
    def cells(self) -> Ints:
        """A code for each row's unit and period. Some codes may be unused."""
        keys = self.units * np.int64(self.n_periods)
        keys += self.periods
        return keys if self.n_units * self.n_periods < 4 * len(keys) else dense_ranks(keys.astype(float))

    @property
    def n_cells(self) -> int:
        """The number of pairs of a unit and a period that occur."""
        return self.scan.remembered(("cells", self.unit, self.time.columns), self._count_cells)

    def _count_cells(self) -> int:
        used = np.zeros(self.cells.max() + 1, bool)
        used[self.cells] = True
        return int(np.count_nonzero(used))

    def period_label(self, period: int) -> str:
        column = self.time.column
        return column.label(self.values(column)[np.argmax(self.periods == period)])

    @cached_property
    def _same_unit(self) -> tuple[Ints, Ints]:
        return pairs_sharing(self.scan.sampled(self.unit))

    def is_constant_in_units(self, column: Column) -> bool:
        return always_agree(self._same_unit, self.scan.sampled(column)) and self._is_set_by(self.units, column)

    def is_constant_in_periods(self, column: Column) -> bool:
        if self.has_own_dates:
            return False
        quick = always_agree(pairs_sharing(self.time.sampled[:_SCREENED]), self.scan.sampled(column, _SCREENED))
        return quick and self._is_set_by(self.periods, column)

    def _is_set_by(self, groups: Ints, column: Column) -> bool:
        return is_nested(groups, np.nan_to_num(self.values(column), nan=np.inf))

    def is_alike_in_units(self, column: Column) -> bool:
        return are_alike(self._same_unit, self.scan.sampled(column))

    def is_alike_in_periods(self, column: Column) -> bool:
        return are_alike(pairs_sharing(self.time.sampled), self.scan.sampled(column))

    @property
    def has_own_dates(self) -> bool:
        """Whether few rows share a period, as for visits on any day. Effects of the periods would leave little."""
        return len(self.units) < _ROWS_PER_PERIOD * self.n_periods

    @property
    def only_numbers_rows(self) -> bool:
        """Whether the time may just number the members of groups of different sizes: 1, 2, 3 in each family."""
        sizes, last = np.bincount(self.units), np.zeros(self.n_units, np.intp)
        np.maximum.at(last, self.units, self.periods)
        return bool(np.mean(last + 1 == sizes) > 0.95 and sizes.mean() < 0.9 * self.n_periods)

    @property
    def described(self) -> str:
        """The start of a sentence, such as "50 units ('state') over 20 years ('year')"."""
        if self.has_own_dates and self.n_units > 2:
            return f"{counted(self.n_units, 'unit')} ('{self.unit.name}') at times of their own ({self.time.title})"
        each = "" if self.identifies_rows else ", with many rows for each"
        return f"{counted(self.n_units, 'unit')} ('{self.unit.name}') over {self.time.span} ({self.time.title}){each}"

    @property
    def settings(self) -> tuple[tuple[str, object], ...]:
        """What gives the two their roles. Moments that follow no step cannot be periods, so they get none."""
        unit = [] if self.scan.roles.unit else [("roles.unit", self.unit.name)]
        return *unit, *(() if self.time.has_no_step else self.time.settings)

    @property
    def as_controls(self) -> tuple[str, ...]:
        """The names under which the unit and the time are among the controls, unless the user named them as both."""
        scan = self.scan
        own = [*([] if scan.roles.unit else [self.unit]), *([] if scan.roles.time else self.time.columns)]
        return tuple(scan.controls[each] for each in own if each in scan.controls)
