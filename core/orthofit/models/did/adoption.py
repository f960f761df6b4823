"""Who was treated when, and the comparisons of two groups in two periods that follow from it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import blake2b
from itertools import groupby

import numpy as np

from orthofit.arrays import Floats, Ints, Mask
from orthofit.data.sample import Sample
from orthofit.errors import NotEstimableError, SettingError, quoted
from orthofit.models.arms.levels import treated_are
from orthofit.models.base import cached_on_sample
from orthofit.models.did.cross_sections import is_one_population, make_up_changes, unit_level_controls, unit_levels
from orthofit.numerics.averages import totals

FEWEST_TO_LEARN_FROM = 5
"""Rows from which an outcome's trend is learned. With fewer, some training set would hold next to none."""

_MOST_UNIT_PERIODS = 100_000_000
_FEWEST_TO_KEEP_WHOLE = 20
"""Among fewer units with many rows each, folds of whole units would hold out whole cohorts."""


@dataclass(frozen=True, eq=False)
class Cell:
    """One cohort against its comparison group, from the period before its treatment to another."""

    cohort: int
    period: int
    base: int
    rows: Ints
    """In a panel, one row for each unit; otherwise, the two groups' rows in the two periods."""
    treated: Mask
    compared: Mask
    """Which of those rows are in the cohort, and which in its comparison group."""
    whole: "Cell | None" = None
    """If this is one subgroup's part of a cell, that cell. The two have the same `rows`."""
    subgroup: Mask | None = None
    """The sample's rows in that subgroup."""

    @property
    def is_treated(self) -> bool:
        return self.period >= self.cohort

    @property
    def is_earlier(self) -> bool:
        """Whether it lies before the base, where parallel trends would make its effect zero."""
        return self.period < self.base

    @cached_property
    def signature(self) -> bytes:
        """Equal for cells that compare the same rows."""
        return blake2b(self.rows.tobytes() + self.treated.tobytes() + self.compared.tobytes()).digest()


class Adoption:
    """When each unit of a sample adopted the treatment, and which rows can be compared.

    Periods are numbered from 0 among those that occur, and a cohort by its first treated period. Those numbers only
    give the order. Every distance in time comes from `elapsed`.
    """

    def __init__(self, sample: Sample) -> None:
        if sample.unit is None or sample.time is None:
            raise SettingError("A difference in differences needs the column of the unit, and that of the time.")
        self.sample, self.unit, self.time, self.weights = sample, sample.unit, sample.time, sample.row_weights
        used = np.bincount(sample.time.index) > 0
        self.period, self.n_periods = (np.cumsum(used) - 1)[sample.time.index], int(used.sum())
        self.elapsed = np.flatnonzero(used)
        """For each period that occurs, the time since the first, with any gaps counted."""
        self.labels = [sample.time.label(each) for each in self.elapsed.tolist()] if self.n_periods < 10_000 else []
        n_units = len(sample.unit.labels)
        if not self.labels or n_units * self.n_periods > _MOST_UNIT_PERIODS:
            raise SettingError(f"'{sample.time.name}' has {self.n_periods:,} periods. Use coarser ones, such as years.")
        self.row_at = np.full((n_units, self.n_periods), -1, np.intp)
        """Units × periods: one of the rows there, or −1 if there is none."""
        self.row_at[self.unit.codes, self.period] = np.arange(sample.n)
        self.is_panel = np.count_nonzero(self.row_at >= 0) == sample.n
        """Whether no unit has several rows in a period."""
        self.first_rows = self.row_at[np.arange(n_units), (self.row_at >= 0).argmax(axis=1)]
        on = sample.d[:, 0] == sample.d.max()
        self.cohort = np.full(n_units, self.n_periods, np.intp)
        """Each unit's first treated period; `n_periods` for one that is never treated."""
        np.minimum.at(self.cohort, self.unit.codes[on], self.period[on])
        self.row_cohort = self.cohort[self.unit.codes]
        self._controls_in: dict[int, Floats] = {}
        if (off_again := ~on & (self.period >= self.row_cohort)).any():
            self._check_not_reversed(on)
            raise self._switching_off(off_again)

    @property
    def peers(self) -> Ints:
        """For each row, one fixed row of the same unit and period."""
        return self.row_at[self.unit.codes, self.period]

    def in_first_rows(self, terms: Floats) -> Floats:
        """Rows × columns, with each unit's total moved to its first row, which stands for it in a panel's cells."""
        return np.column_stack([totals(self.first_rows[self.unit.codes], each, self.sample.n) for each in terms.T])

    def _check_not_reversed(self, on: Mask) -> None:
        """With 1 for yes and 2 for no, a treatment that starts and stays on seems to stop and stay off."""
        stops = np.full(len(self.cohort), self.n_periods, np.intp)
        np.minimum.at(stops, self.unit.codes[~on], self.period[~on])
        if not (on & (self.period >= stops[self.unit.codes])).any():
            treatment = self.sample.treatments[0]
            name, before, after = treatment.source, str(treatment.level), str(treatment.reference)
            raise NotEstimableError(
                f"'{name}' only ever goes from '{before}' to '{after}', yet '{before}' is taken for the treated level. "
                f"If the change to '{after}' is the policy, code that as the treated level.",
                [treated_are(name, after, before)],
            )

    def _switching_off(self, off_again: Mask) -> NotEstimableError:
        row, name = int(off_again.argmax()), self.sample.treatments[0].source
        units = quoted(map(self.unit.label, np.unique(self.unit.codes[off_again]).tolist()), 4)
        if self.period[row] == self.row_cohort[row]:
            return NotEstimableError(
                f"'{name}' differs between rows of one unit and period, as in {units}. The unit must be whatever the "
                "treatment is given to, and the treatment must mark that unit's treated periods."
            )
        return NotEstimableError(
            f"'{name}' switches off again in {units}, first in {self.labels[self.period[row]]} "
            f"({self.sample.row_name(row)}). A difference in differences needs a treatment that stays on. Code it as "
            "'has been treated by now', leave those units out, or use fixed effects (the same units over time)."
        )

    def between(self, earlier: int, later: int) -> int:
        """The time from one period to another."""
        return int(self.elapsed[later] - self.elapsed[earlier])

    def since(self, cell: Cell) -> int:
        """The cell's event time: how long after its cohort's first treated period it lies."""
        return self.between(cell.cohort, cell.period)

    def bases(self, anticipation: int) -> Ints:
        """For each cohort, the last period that occurs before it may react; −1 if there is none."""
        return np.searchsorted(self.elapsed, self.elapsed - anticipation) - 1

    @cached_property
    def is_pooled(self) -> bool:
        """Whether each group's rows are pooled, as in repeated cross-sections. If not, each unit is its own control."""
        if self.is_panel or len(self.changing_controls):
            return False
        return is_one_population(self.sample, self.unit.codes, self.period, self.row_cohort)

    @cached_property
    def make_up_changes(self) -> bool:
        """Whether the rows within units differ in their controls from one period to another."""
        if self.is_panel:
            return False
        return make_up_changes(self.sample, ~self._unit_level, self.unit.codes, self.period, self.row_cohort)

    @cached_property
    def _unit_level(self) -> Mask:
        if self.is_panel:
            return np.ones(self.sample.x.shape[1], bool)
        return unit_level_controls(self.sample.x, self.peers)

    @cached_property
    def changing_controls(self) -> Ints:
        """The places of the controls that describe a whole unit and change over time."""
        x, rows = self.sample.x, self.row_at[self.row_at >= 0]
        firsts = self.first_rows[self.unit.codes[rows]]
        return np.array([at for at in np.flatnonzero(self._unit_level) if (x[rows, at] != x[firsts, at]).any()], int)

    @cached_property
    def changing_scales(self) -> tuple[Floats, Floats]:
        """The means and the standard deviations of those controls."""
        x = self.sample.x[:, self.changing_controls]
        return x.mean(axis=0), x.std(axis=0)

    @cached_property
    def unit_levels(self) -> Floats:
        return unit_levels(self.sample, self.unit.codes, self.period, self.row_cohort)

    @property
    def folds_keep_units_whole(self) -> bool:
        return bool(self.sample.controls) and (self.is_panel or len(self.cohort) >= _FEWEST_TO_KEEP_WHOLE)

    def cells(self, not_yet: bool, anticipation: int) -> Iterator[Cell]:
        """Every cohort in every period but its base. Some may have nobody on one side."""
        never, bases = self.n_periods, self.bases(anticipation)
        last_untouched = np.append(bases, never)[self.cohort]
        for cohort in np.unique(self.cohort[self.cohort < never]).tolist():
            base, own = int(bases[cohort]), self.cohort == cohort
            for period in (each for each in range(never) if each != base and base >= 0):
                others = ~own & ((self.cohort == never) | ((last_untouched >= max(period, base)) & not_yet))
                both = self.is_pooled | (self._seen[:, period] & self._seen[:, base])
                treated, compared = own & both, others & both
                if self.is_panel:
                    yield Cell(cohort, period, base, self.first_rows, treated, compared)
                else:
                    rows = np.concatenate([self._rows_in[base], self._rows_in[period]])
                    rows = np.sort(rows[(treated | compared)[self.unit.codes[rows]]])
                    units = self.unit.codes[rows]
                    yield Cell(cohort, period, base, rows, treated[units], compared[units])

    @cached_property
    def _seen(self) -> Mask:
        """Units × periods: where there is a row with any weight."""
        seen = np.zeros(self.row_at.shape, bool)
        rows = slice(None) if self.sample.weights is None else self.sample.weights > 0
        seen[self.unit.codes[rows], self.period[rows]] = True
        return seen

    @cached_property
    def _rows_in(self) -> list[Ints]:
        return np.split(np.argsort(self.period, kind="stable"), np.bincount(self.period).cumsum()[:-1])

    def in_period(self, cell: Cell) -> Mask:
        """Which of the cell's rows stand for its own period, and not for its base."""
        return np.ones(len(cell.rows), bool) if self.is_panel else self.period[cell.rows] == cell.period

    def sides(self, cell: Cell) -> list[tuple[Mask, Mask, float]]:
        """The treated and the compared rows of each mean that is differenced, with its sign."""
        if self.is_panel:
            return [(cell.treated, cell.compared, 1.0)]
        own = self.in_period(cell)
        return [(cell.treated & when, cell.compared & when, sign) for when, sign in ((own, 1.0), (~own, -1.0))]

    def part(self, cell: Cell, subgroup: Mask) -> Cell:
        """The cell with only a subgroup's treated and compared rows, as it would be if the others were not there."""
        inside = subgroup[cell.rows]
        if not (self.is_panel or self.is_pooled):
            units, own = self.unit.codes[cell.rows], self.in_period(cell)
            now, before = (totals(units, self.weights[cell.rows] * inside * rows)[units] for rows in (own, ~own))
            inside = inside & (now > 0) & (before > 0)
        treated, compared = cell.treated & inside, cell.compared & inside
        return replace(cell, treated=treated, compared=compared, whole=cell, subgroup=subgroup)

    def is_usable(self, cell: Cell) -> bool:
        """Whether the cell has a treated unit, and enough to compare it with."""
        least, has_weight = self.fewest_compared, self.weights[cell.rows] > 0
        for treated, compared, _ in self.sides(cell):
            own, others = cell.rows[treated & has_weight], cell.rows[compared & has_weight]
            if len(own) < (least if self.is_pooled else 1) or len(others) < least or self.independent(others) < 2:
                return False
        return True

    @property
    def fewest_compared(self) -> int:
        """How many rows a comparison group needs."""
        return FEWEST_TO_LEARN_FROM if self.sample.controls else 2

    def members(self, cell: Cell) -> Ints:
        """The rows whose weight is the cell's in an average. Pooled rows go by their whole cohort, as in R's did."""
        if self.is_pooled:
            in_cohort = self.row_cohort == cell.cohort
            return np.flatnonzero(in_cohort if cell.subgroup is None else in_cohort & cell.subgroup)
        return cell.rows[cell.treated & self.in_period(cell)]

    def values(self, cell: Cell, column: Floats) -> Floats:
        """A column in the cell's rows: in a panel, each unit's change; otherwise, each row's level."""
        if not self.is_panel:
            return column[cell.rows]
        change = column[self.row_at[:, cell.period]] - column[self.row_at[:, cell.base]]
        return np.where(cell.treated | cell.compared, change, 0.0)

    def controls(self, cell: Cell) -> Floats:
        """The controls of the cell's rows. Those that describe a whole unit are as they were in the base period."""
        if not self.is_panel:
            x = self.sample.x[cell.rows]
            x[:, self.changing_controls] = self.changing_values(cell, cell.base)
            return x
        if cell.base not in self._controls_in:
            own = self.sample.x[self.rows_for(cell.base)]
            self._controls_in[cell.base] = next((x for x in self._controls_in.values() if np.array_equal(x, own)), own)
        return self._controls_in[cell.base]

    def changing_values(self, cell: Cell, period: int) -> Floats:
        """For the cell's rows, their units' changing controls in one period."""
        return self.sample.x[np.ix_(self.rows_for(period)[self.unit.codes[cell.rows]], self.changing_controls)]

    def rows_for(self, period: int) -> Ints:
        """Each unit's row in that period. A unit without one takes no part there, so any row will do."""
        return np.where(self.row_at[:, period] >= 0, self.row_at[:, period], self.first_rows)

    def independent(self, rows: Ints) -> int:
        """The number of clusters that these rows lie in or, without clusters, the number of rows."""
        clusters = self.sample.clusters
        return len(rows) if clusters is None else int(np.count_nonzero(np.bincount(clusters[rows])))


adoption_of = cached_on_sample(Adoption)


def shares_of(adoption: Adoption, cells: Sequence[Cell]) -> dict[Cell, float]:
    """What each cell counts for in their average."""
    sizes = np.array([adoption.weights[adoption.members(cell)].sum() for cell in cells])
    return dict(zip(cells, (sizes / sizes.sum()).tolist(), strict=True))


def earlier_by_cohort(cells: Sequence[Cell]) -> dict[int, list[Cell]]:
    """Each cohort's cells that lie before its base period."""
    earlier = (cell for cell in cells if cell.is_earlier)
    return {cohort: [*own] for cohort, own in groupby(earlier, lambda cell: cell.cohort)}
