"""A file's contents as typed columns."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property
from typing import Any

import numpy as np

from orthofit.arrays import Ints
from orthofit.data.column import Assumption, Column, level_key, obstacle_at
from orthofit.data.options import ReadOptions
from orthofit.data.type_inference import check_types
from orthofit.errors import DataError, quoted


@dataclass(frozen=True)
class LedgerEntry:
    """Rows that are not analysed, and why."""

    reason: str
    rows_dropped: int


@dataclass(frozen=True, eq=False)
class DataTable:
    name: str
    columns: tuple[Column, ...]
    row_numbers: Ints
    """Each row's number in the file, from 1, as a spreadsheet would show it."""
    layout: tuple[Assumption, ...] = ()
    """What was assumed about the file as a whole."""
    sheets: tuple[str, ...] = ()
    sheet: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    """What the file itself calls its columns in full."""
    skipped: tuple[LedgerEntry, ...] = ()
    """The rows of the file, other than empty ones and the header, that are not in the table."""
    real_marks: tuple[str, ...] = ()
    """Values that the user has said are real in every column."""
    reread: "Callable[[ReadOptions], DataTable] | None" = None
    """Reads the same data with other options. It is there if the user's own marks for a missing value were given."""
    idle_options: tuple[str, ...] = ()
    """The reading options that were given, but that mean nothing for this kind of source."""
    index: Any = None
    """If the caller holds the data, their pandas index or else a `range`. Results then have a value for every row."""

    @property
    def n_rows(self) -> int:
        return len(self.row_numbers)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self._by_name)

    @property
    def assumptions(self) -> tuple[Assumption, ...]:
        return (*self.layout, *(assumption for column in self.columns for assumption in column.assumptions))

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    def _alike(self, name: str) -> list[Column]:
        return [column for column in self.columns if level_key(column.name) == level_key(name)]

    def find(self, name: str) -> Column | None:
        """The column of that name, or the only one that matches it apart from case and spacing."""
        alike = [self._by_name[name]] if name in self._by_name else self._alike(name)
        return alike[0] if len(alike) == 1 else None

    def column(self, name: str) -> Column:
        """As `find`, but a name that matches no column is refused."""
        if found := self.find(name):
            return found
        close = [column.name for column in self._alike(name)] or get_close_matches(name, self.names, 3)
        guessed = "".join(f" {note.message}" for note in self.layout if note.option == "encoding" and note.fixes)
        hint = f"The closest: {quoted(close)}. " if close else ""
        raise DataError(
            f"'{self.name}' has no column named '{name}'. {hint}Its columns are {quoted(self.names, 20)}.{guessed}"
        )

    def row_name(self, position: int) -> str:
        label = "" if self.index is None or isinstance(self.index, range) else f" (index label {self.index[position]})"
        return f"row {self.row_numbers[position]}{label}"


def whole_table(
    name: str, columns: Sequence[Column], notes: Sequence[Assumption], labels: Sequence[str], options: ReadOptions
) -> DataTable:
    """From a source whose every row is data, numbered from 1. A label that several columns share names none."""
    check_types(options, [column.name for column in columns])
    texts = [" ".join(label.split()) for label in labels]
    uses = Counter([*texts, *(column.name for column in columns)])
    named = {column.name: text for column, text in zip(columns, texts, strict=False) if text and uses[text] == 1}
    rows = np.arange(1, len(columns[0].values) + 1)
    return DataTable(name, tuple(map(_finite, columns)), rows, tuple(notes), labels=named)


def _finite(column: Column) -> Column:
    infinite = np.isinf(column.values)
    if not infinite.any():
        return column
    obstacles = obstacle_at(infinite, column, f"'{column.name}' has infinite values", "Correct or remove them.")
    return replace(column, values=np.where(infinite, np.nan, column.values), obstacles=obstacles)


def distinct_names(headers: Iterable[str | None]) -> tuple[list[str], list[Assumption]]:
    """A tidy, unique name for each column."""
    given = [" ".join((text or "").split()) or f"Column {at}" for at, text in enumerate(headers, 1)]
    taken = set(given)
    copies: dict[str, int] = {}
    names, assumptions = [], []
    for header in given:
        name = header
        copies[header] = copies.get(header, 0) + 1
        if copies[header] > 1:
            name = f"{header} ({copies[header]})"
            while name in taken:
                name += "'"
            taken.add(name)
            message = f"Several columns are headed '{header}'. The first keeps that name; a later one is '{name}'."
            assumptions.append(Assumption(message, "header_row", (header, name), "warning"))
        names.append(name)
    return names, assumptions


def row_list(numbers: Sequence[int]) -> str:
    if len(numbers) == 1:
        return f"row {numbers[0]}"
    return "rows " + quoted(numbers).replace("'", "")
