"""A table as the rules see it.

A rule tries many columns, so it first looks at a random part of the rows. Pairs of rows that share a value turn up even
in a small part, and they are all that most rules need. Only the column that passes is then checked in every row.
"""

from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property, wraps
from typing import Any, TypeVar

import numpy as np

from orthofit.arrays import Floats, Ints, Mask
from orthofit.data import column_names as names
from orthofit.data.column import Column
from orthofit.data.reference_levels import default_reference
from orthofit.data.roles import Roles, keeps_gaps
from orthofit.data.steps import Preparation
from orthofit.data.table import DataTable
from orthofit.data.transforms import filter_value
from orthofit.sampling.groups import dense_ranks
from orthofit.spec.specification import Specification

T = TypeVar("T")

_FEWEST_SAMPLED = 2000
_SAMPLED, _GLANCED = 20, 7
"""Times the root of the number of rows. That many rows hold about 200, or 25, of the pairs in a table of couples."""

_MOST_MISSING = 0.1
"""A column with more gaps would cost too many rows if it were adopted."""

_MOST_LABELS = 60


@dataclass(frozen=True, eq=False)
class Glance:
    """What a few rows show of one column."""

    column: Column
    distinct: int
    repeats: bool
    is_whole: bool
    low: float
    high: float

    @property
    def label_rank(self) -> int:
        """How much it looks like the name of a group: from 0 for a fraction to 3 for text that is named as an id."""
        if not self.is_whole:
            return 0
        return 1 + (self.column.kind == "category") + names.suggests(self.column.name, names.IDENTIFIER)


@dataclass(frozen=True, eq=False)
class Scan:
    """An analysis so far, with the rows that it would use. Every array that it gives is in those rows."""

    table: DataTable
    """With the derived columns."""
    roles: Roles
    spec: Specification
    preparation: Preparation
    kept: Mask
    """The rows that pass the filters."""
    may_be_missing: Collection[str] = ()
    """Columns whose gaps do not cost a row here, although they would in a fit."""
    cache: dict[Any, Any] = field(default_factory=dict)
    """What the rules have found for this analysis."""
    of_rows: dict[Any, Any] = field(default_factory=dict)
    """What is known of the columns in these rows, whatever their roles."""

    def for_analysis(self, roles: Roles, spec: Specification) -> "Scan":
        """The scan of the same table for other roles. If it has the same rows, it keeps what is known of them."""
        scan = replace(self, roles=roles, spec=spec, cache={}, of_rows={})
        if np.array_equal(scan._complete, self._complete) and roles.treatments == self.roles.treatments:
            scan.of_rows.update(self.of_rows)
            known = vars(self).keys() & {"rows", "some", "glances", "labels", "two_treatments"}
            vars(scan).update({name: vars(self)[name] for name in known})
        return scan

    @cached_property
    def _complete(self) -> Mask:
        complete = self.kept.copy()
        for role, own in (self.roles.by_role() | {"outcome": (self.outcome.name,)}).items():
            for name in () if keeps_gaps(role, self.preparation.missing) else own:
                if name not in self.may_be_missing and (column := self.table.column(name)).has_gaps:
                    complete &= ~column.missing
        return complete

    @cached_property
    def rows(self) -> Ints:
        return np.flatnonzero(self._complete)

    @cached_property
    def n(self) -> int:
        return int(np.count_nonzero(self._complete))

    @cached_property
    def some(self) -> Ints:
        """The places of a random part of the rows, in random order."""
        count = min(self.n, max(_FEWEST_SAMPLED, int(_SAMPLED * np.sqrt(self.n))))
        return np.random.default_rng(0).choice(self.n, count, replace=False)

    @cached_property
    def _sampled_rows(self) -> Ints:
        return self.some if self.n == self.table.n_rows else self.rows[self.some]

    def values(self, column: Column) -> Floats:
        return column.values if self.n == self.table.n_rows else column.values[self.rows]

    def sampled(self, column: Column, count: int | None = None) -> Floats:
        """The column in the rows of `some`, or in the first so many of those."""
        if count is not None:
            return column.values[self._sampled_rows[:count]]
        return self.remembered(("sampled", column), lambda: column.values[self._sampled_rows])

    def codes(self, column: Column) -> Ints:
        """Each row's place among the column's distinct values, and −1 for a gap."""
        return self.remembered(column, lambda: dense_ranks(self.values(column)))

    def remembered(self, key: Hashable, find: Callable[[], T]) -> T:
        """A fact about the rows, worked out once. The key must name the columns that it is about."""
        if key not in self.of_rows:
            self.of_rows[key] = find()
        return self.of_rows[key]

    def named(self, name: str | None) -> Column | None:
        return None if name is None else self.table.column(name)

    def unused_name(self, name: str) -> str:
        """For a derived column."""
        while self.table.find(name):
            name += "'"
        return name

    @cached_property
    def outcome(self) -> Column:
        """Of several, the one with the fewest gaps. One that was measured only at the end would hide a panel."""
        columns = map(self.table.column, self.roles.outcomes)
        return min(columns, key=lambda column: column.has_gaps and np.count_nonzero(column.missing))

    @property
    def treatment(self) -> Column:
        return self.table.column(self.roles.treatments[0])

    @property
    def assigned(self) -> list[Column]:
        """The instruments and the treatments."""
        return [*map(self.table.column, (*self.roles.instruments, *self.roles.treatments))]

    @cached_property
    def two_treatments(self) -> tuple[float, float] | None:
        """The treatment's lower and higher value, if it has exactly two."""
        return replace(self.treatment, values=self.values(self.treatment)).two_values()

    @cached_property
    def untreated(self) -> Mask:
        """The rows in which the treatment is at its reference level or, if it is an amount, is 0."""
        column, values = self.treatment, self.values(self.treatment)
        chosen = (each.level for each in self.preparation.references if self.table.find(each.column) is column)
        if (level := next(chosen, None)) is not None:
            return values == filter_value(column, level)
        if column.kind != "category":
            return values == (self.two_treatments[0] if self.two_treatments else 0)
        used = np.flatnonzero(np.bincount(values.astype(np.intp)))
        levels = [column.levels[place] for place in used.tolist()]
        return values == used[default_reference(levels, bool(column.codes), column.name)]

    @cached_property
    def controls(self) -> dict[Column, str]:
        """Each control, with its name as the user gave it."""
        return {self.table.column(name): name for name in self.roles.controls}

    @cached_property
    def glances(self) -> dict[Column, Glance]:
        """Every column that varies and is nearly complete, other than those that the question is about."""
        asked = [*map(self.table.column, (*self.roles.outcomes, *filter(None, [self.roles.weights]))), *self.assigned]
        sources = {name for each in asked for name in each.sources}
        columns = [
            column
            for column in self.table.columns
            if sources.isdisjoint(column.sources) or not any(column.comes_from(each) for each in asked)
        ]
        count = max(300, int(_GLANCED * np.sqrt(self.n)))
        few = np.array([self.sampled(column, count) for column in columns]).reshape(
            len(columns), len(self.some[:count])
        )
        few.sort(axis=1)
        present = np.count_nonzero(few == few, axis=1)
        distinct = present - np.count_nonzero(few[:, 1:] == few[:, :-1], axis=1)
        whole = ~(few > np.floor(few)).any(axis=1)
        facts = distinct, distinct < present, whole, few[:, 0], few[np.arange(len(few)), present - 1]
        usable = (present >= (1 - _MOST_MISSING) * few.shape[1]) & (distinct > 1)
        found = zip(columns, usable.tolist(), *(each.tolist() for each in facts), strict=True)
        return {column: Glance(column, *own) for column, is_usable, *own in found if is_usable}

    @cached_property
    def labels(self) -> list[Glance]:
        """The columns that might name groups of rows, with the likeliest first."""
        repeating = sorted((each for each in self.glances.values() if each.repeats), key=lambda each: -each.distinct)
        if len(repeating) > 4 * _MOST_LABELS:  # Reading thousands of names would take longer than all the rest.
            ends = {*self.table.columns[:_MOST_LABELS], *self.table.columns[-_MOST_LABELS:]}
            repeating = [
                each
                for place, each in enumerate(repeating)
                if place < _MOST_LABELS or each.column in ends or each.column.kind != "number"
            ]
        return sorted(repeating, key=lambda each: -each.label_rank)[:_MOST_LABELS]


def once(find: Callable[[Scan], T]) -> Callable[[Scan], T]:
    """Keep a function's answer with the scan, so that several rules can ask for it."""

    @wraps(find)
    def cached(scan: Scan) -> T:
        if find not in scan.cache:
            scan.cache[find] = find(scan)
        return scan.cache[find]

    return cached
