"""Which values of a table so few people have that naming one could identify someone."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from orthofit.arrays import Floats, Ints, Mask
from orthofit.data.column import Column, level_key
from orthofit.data.design_matrix import FEWEST_SHOWN
from orthofit.data.exact_labels import as_identifier
from orthofit.data.identifiers import with_exact_identifiers
from orthofit.data.roles import Roles, keeps_gaps
from orthofit.data.steps import Preparation, RowFilter
from orthofit.data.table import DataTable
from orthofit.data.transforms import filter_value, is_in_file, not_left_out, passing, recoded, with_derived
from orthofit.errors import OrthofitError
from orthofit.sampling.groups import intersection, ranks

RARE_LEVEL = "(a rare level)"

_NAMING_TESTS = ("is", "is not")
_WORD = re.compile(r"\w+")
_EVERYDAY = frozenset(("other", "others", "none", "all", "any", "yes", "not", "missing", "unknown", "rare", "level"))
"""Words that are often levels, but are more often just words, and that give nobody away."""


class Level(NamedTuple):
    """One value of a column of the file."""

    column: Column
    value: float

    @property
    def name(self) -> str:
        return self.column.label(self.value)


StandIn = Callable[[Level], str]
"""Gives what to write in place of a rare level's name."""


@dataclass(frozen=True, eq=False)
class RareLevels:
    """A level is rare if one to four people have it, in the file, among the filtered rows or among the complete ones.

    A person is a row, except in a panel, where it is a unit with all of its periods.
    """

    table: DataTable
    """As it was read, but with identifiers as exact labels."""
    roles: Roles
    preparation: Preparation
    _found: dict[str, Floats] = field(default_factory=dict)

    @classmethod
    def of(cls, table: DataTable, roles: Roles, preparation: Preparation) -> "RareLevels":
        """For a table as it was read."""
        table = with_exact_identifiers(table, roles, preparation)
        picked = {table.find(rule.column) for rule in preparation.filters if rule.test in _NAMING_TESTS}
        columns = tuple(as_identifier(each) if each in picked else each for each in table.columns)
        return cls(replace(table, columns=columns), roles, preparation)

    def values_in(self, column: Column) -> Floats:
        """The column's rare values. The periods of a single series are nobody's."""
        if column.name not in self._found:
            is_series = any(self._is(column, name) for name in self.roles.times) and not self.roles.unit
            kept = ~column.missing & self._kept_apart_from(column)
            subsets = () if is_series else (~column.missing, kept, kept & self._complete)
            self._found[column.name] = np.unique(np.concatenate([[], *(self._few(column, rows) for rows in subsets)]))
        return self._found[column.name]

    def level(self, column: Column, text: str) -> Level | None:
        """The value that a step would take the text for, if the column has it."""
        with suppress(OrthofitError):
            value = filter_value(column, text)
            if (column.values == value).any():
                return Level(column, value)
        return None

    def is_rare(self, level: Level) -> bool:
        return level.value in self.values_in(level.column)

    def column(self, name: str) -> Column | None:
        """The file's column of that name or, for a lag or a lead, the one whose values it has."""
        for step in reversed(self.preparation.derived):
            name = step.column if step.name == name and step.operation in ("lag", "lead") else name
        return self.table.column(name) if is_in_file(name, self.table, self.preparation) else None

    def levels_in(self, columns: Sequence[Column]) -> list[Level]:
        """The rare levels of whichever of these columns are categories."""
        categories = (column for column in columns if column.kind == "category")
        return [Level(column, value) for column in categories for value in self.values_in(column).tolist()]

    def steps_without(self, stand_in: StandIn) -> Preparation:
        """The steps, with a stand-in wherever a merge, a filter or a reference names a rare level."""

        def hidden(name: str, text: str) -> str:
            if (column := self.column(name)) is None:
                return text
            if level := self.level(column, text):
                return stand_in(level) if self.is_rare(level) else text
            # This is the name of merged levels, which may have been made from theirs.
            merged = (step for step in self.preparation.merged if self.column(step.column) is column)
            parts = (self.level(column, each) for step in merged for each in step.levels)
            others = (level for level in self.levels_in([column]) if is_distinctive(level.name))
            return Names([*(level for level in parts if level and self.is_rare(level)), *others]).replaced(
                text, stand_in
            )

        return with_levels(self.preparation, hidden)

    def _few(self, column: Column, rows: Mask) -> Floats:
        values, codes = np.unique(column.values[rows], return_inverse=True)
        # However few units are treated, or seen in some period, those words are the design and not their names.
        design = (*self.roles.outcomes, *self.roles.treatments, *self.roles.instruments, *self.roles.times)
        if self._people is not None and not any(self._is(column, name) for name in design):
            codes = np.unique(codes.astype(np.int64) * len(rows) + self._people[rows]) // len(rows)
        return values[np.bincount(codes.astype(np.intp)) < FEWEST_SHOWN]

    @cached_property
    def _people(self) -> Ints | None:
        """Each row's unit, unless most units have several rows in a period, and so are groups of people."""
        unit = self.column(self.roles.unit) if self.roles.unit else None
        if unit is None:
            return None
        units = np.unique(unit.values, return_inverse=True)[1]
        times = [ranks(np.nan_to_num(column.values)) for column in map(self.column, self.roles.times) if column]
        if times and reduce(intersection, times, units).max() + 1 <= len(units) / 2:
            return None
        return units

    def _kept_apart_from(self, column: Column) -> Mask:
        """The rows that the filters on other columns keep. The ledger can show how many of those have a level."""
        kept = np.ones(self.table.n_rows, bool)
        for rule, passes in self._passing:
            kept &= passes | (self.column(rule.column) is column)
        return kept

    @cached_property
    def _passing(self) -> list[tuple[RowFilter, Mask]]:
        """Settings can be saved before they work, so a filter that cannot be applied is passed over."""
        found = []
        with suppress(OrthofitError):
            kept = not_left_out(self.table, self.preparation)
            for rule in self.preparation.filters:
                with suppress(OrthofitError):
                    found.append((rule, passing(self._prepared, rule, np.zeros_like(kept)) & kept))
        return found

    @cached_property
    def _prepared(self) -> DataTable:
        """With its derived columns, if they can be made."""
        with suppress(OrthofitError):
            return with_derived(self.table, self.preparation, self.roles)
        return recoded(self.table, self.preparation)

    @cached_property
    def _complete(self) -> Mask:
        """The rows that are not dropped for a gap."""
        required = [own for role, own in self.roles.by_role().items() if not keeps_gaps(role, self.preparation.missing)]
        complete = np.ones(self.table.n_rows, bool)
        with suppress(OrthofitError):
            for column in filter(None, (self._prepared.find(name) for own in required for name in own)):
                complete &= ~column.missing
        return complete

    def _is(self, column: Column, name: str | None) -> bool:
        return name is not None and level_key(name) == level_key(column.name)


def is_distinctive(name: str) -> bool:
    """Whether words are unlikely to turn up by chance, as a number or a letter or two does in any text."""
    return len(name) > 2 and any(map(str.isalpha, name))


def with_levels(preparation: Preparation, change: Callable[[str, str], str]) -> Preparation:
    """The same steps, with each level that they name changed. `change` is given the column's name and the level."""

    def changed(column: str, texts: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(change(column, text) for text in texts)

    return replace(
        preparation,
        filters=tuple(
            replace(rule, values=changed(rule.column, rule.values)) if rule.test in _NAMING_TESTS else rule
            for rule in preparation.filters
        ),
        references=tuple(replace(each, level=change(each.column, each.level)) for each in preparation.references),
        merged=tuple(
            replace(step, level=change(step.column, step.level), levels=changed(step.column, step.levels))
            for step in preparation.merged
        ),
    )


class Names:
    """Finds the names of levels as whole words in a text, however many levels there are."""

    def __init__(self, levels: Sequence[Level]) -> None:
        self._levels: dict[str, list[Level]] = {}
        self._shapes: dict[str, set[tuple[int, int]]] = {}
        """By a name's first word, where that word starts in it and how long the name is."""
        for level in levels:
            name = level.name
            if name.casefold() not in _EVERYDAY and (word := _WORD.search(name)):
                self._levels.setdefault(name.casefold(), []).append(level)
                self._shapes.setdefault(word[0].casefold(), set()).add((word.start(), len(name)))

    def replaced(
        self, text: str, stand_in: StandIn, is_meant: Callable[[Level, str, int, int], bool] = lambda *_: True
    ) -> str:
        """`is_meant` is given a level, the text, and where the level's name starts and ends there."""
        parts, done = [], 0
        for level, start, end in self._matches(text):
            if start >= done and is_meant(level, text, start, end):
                parts += [text[done:start], stand_in(level)]
                done = end
        return "".join(parts) + text[done:]

    def _matches(self, text: str) -> Iterator[tuple[Level, int, int]]:
        for word in _WORD.finditer(text):
            for offset, length in sorted(self._shapes.get(word[0].casefold(), ()), key=lambda shape: -shape[1]):
                start = word.start() - offset
                end = start + length
                if start >= 0 and end <= len(text) and not _WORD.match(text, end):
                    yield from ((level, start, end) for level in self._levels.get(text[start:end].casefold(), ()))
