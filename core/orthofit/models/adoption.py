"""Who was treated when, and the comparisons of two groups in two periods that follow from it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b

import numpy as np

from orthofit.arrays import Floats, Ints, Mask
from orthofit.data.sample import Sample
from orthofit.errors import NotEstimableError, SettingError, quoted

_MOST_UNIT_PERIODS = 100_000_000


@dataclass(frozen=True, eq=False)
class Cell:
    """One cohort against its comparison group, from the period before its treatment to another."""

    cohort: int
    period: int
    base: int
    rows: Ints
    """In a panel, one row for each unit; in cross-sections, the two groups' rows in the two periods."""
    treated: Mask
    compared: Mask
    """Of those rows."""

    @cached_property
    def signature(self) -> bytes:
        """Equal for cells that compare the same rows."""
        return blake2b(self.rows.tobytes() + self.treated.tobytes() + self.compared.tobytes()).digest()


class Adoption:
    """Periods are numbered from 0 among those that occur, and a cohort by its first treated period."""

    def __init__(self, sample: Sample) -> None:
        if sample.unit is None or sample.time is None:
            raise SettingError("A difference in differences needs the column of the unit, and that of the time.")
        self.sample, self.unit, self.time = sample, sample.unit, sample.time
        used = np.bincount(sample.time.index) > 0
        self.period, self.n_periods = (np.cumsum(used) - 1)[sample.time.index], int(used.sum())
        self.labels = (
            [sample.time.label(each) for each in np.flatnonzero(used).tolist()] if self.n_periods < 10_000 else []
        )
        n_units = len(sample.unit.labels)
        if not self.labels or n_units * self.n_periods > _MOST_UNIT_PERIODS:
            raise SettingError(f"'{sample.time.name}' has {self.n_periods:,} periods. Use coarser ones, such as years.")
        self.row_at = np.full((n_units, self.n_periods), -1, np.intp)
        self.row_at[self.unit.codes, self.period] = np.arange(sample.n)
        self.is_panel = np.count_nonzero(self.row_at >= 0) == sample.n
        self.first_rows = self.row_at[np.arange(n_units), (self.row_at >= 0).argmax(axis=1)]
        on = sample.d[:, 0] == sample.d.max()
        self.cohort = np.full(n_units, self.n_periods, np.intp)
        """For each unit; `n_periods` for one that is never treated."""
        np.minimum.at(self.cohort, self.unit.codes[on], self.period[on])
        self._check_stays_on(~on & (self.period >= self.row_cohort))

    @cached_property
    def row_cohort(self) -> Ints:
        return self.cohort[self.unit.codes]

    def _check_stays_on(self, off_again: Mask) -> None:
        if not off_again.any():
            return
        row, name = int(off_again.argmax()), self.sample.treatments[0].source
        units = quoted(map(self.unit.label, np.unique(self.unit.codes[off_again]).tolist()), 4)
        if self.period[row] == self.row_cohort[row]:
            raise NotEstimableError(
                f"'{name}' differs between rows of one unit and period, as in {units}. The unit must be whatever the "
                "treatment is given to, and the treatment must mark that unit's treated periods."
            )
        raise NotEstimableError(
            f"'{name}' switches off again in {units}, first in {self.labels[self.period[row]]} "
            f"({self.sample.row_name(row)}). A difference in differences needs a treatment that stays on. Code it as "
            "'has been treated by now', leave those units out, or use fixed effects (the same units over time)."
        )

    def cells(self, not_yet: bool, anticipation: int) -> Iterator[Cell]:
        """Every cohort in every period but its base. Some may have nobody on one side."""
        never, seen = self.n_periods, self.row_at >= 0
        for cohort in np.unique(self.cohort[self.cohort < never]).tolist():
            base = cohort - 1 - anticipation
            for period in (each for each in range(never) if each != base and base >= 0):
                untouched = self.cohort > max(period, base) + anticipation
                own, others = self.cohort == cohort, (self.cohort == never) | (untouched & not_yet)
                others &= ~own
                if self.is_panel:
                    both = seen[:, period] & seen[:, base]
                    yield Cell(cohort, period, base, self.first_rows, own & both, others & both)
                else:
                    rows = np.concatenate([self._rows_in[base], self._rows_in[period]])
                    rows = np.sort(rows[(own | others)[self.unit.codes[rows]]])
                    yield Cell(cohort, period, base, rows, own[self.unit.codes[rows]], others[self.unit.codes[rows]])

    @cached_property
    def _rows_in(self) -> list[Ints]:
        return np.split(np.argsort(self.period, kind="stable"), np.bincount(self.period).cumsum()[:-1])

    def sides(self, cell: Cell) -> list[tuple[Mask, Mask, float]]:
        """The treated and the compared rows of each mean that is differenced, with its sign."""
        if self.is_panel:
            return [(cell.treated, cell.compared, 1.0)]
        later = self.period[cell.rows] == cell.period
        return [(cell.treated & when, cell.compared & when, sign) for when, sign in ((later, 1.0), (~later, -1.0))]

    def outcome(self, cell: Cell) -> Floats:
        """In a panel, each unit's change; in cross-sections, each row's level."""
        y = self.sample.y
        if not self.is_panel:
            return y[cell.rows]
        change = y[self.row_at[:, cell.period]] - y[self.row_at[:, cell.base]]
        return np.where(cell.treated | cell.compared, change, 0.0)

    def controls(self, cell: Cell) -> Floats:
        """In a panel, as they were in the base period."""
        if not self.is_panel:
            return self.sample.x[cell.rows]
        if cell.base not in self._controls_in:
            rows = self.row_at[:, cell.base]
            own = self.sample.x[np.where(rows >= 0, rows, self.first_rows)]
            self._controls_in[cell.base] = next((x for x in self._controls_in.values() if np.array_equal(x, own)), own)
        return self._controls_in[cell.base]

    @cached_property
    def _controls_in(self) -> dict[int, Floats]:
        return {}

    def independent(self, rows: Ints) -> int:
        """How many clusters or, with none, rows these are."""
        clusters = self.sample.clusters
        return len(rows) if clusters is None else int(np.count_nonzero(np.bincount(clusters[rows])))


def adoption_of(sample: Sample) -> Adoption:
    """Worked out once for each sample."""
    if "adoption" not in sample.worked_out:
        sample.worked_out["adoption"] = Adoption(sample)
    return sample.worked_out["adoption"]
