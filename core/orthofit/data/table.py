"""A file's contents as typed columns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property

from orthofit.arrays import Ints
from orthofit.data.column import Assumption, Column, level_key
from orthofit.errors import DataError, quoted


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

    def column(self, name: str) -> Column:
        """The column of that name, or the only one that matches it apart from case and spacing."""
        if name in self._by_name:
            return self._by_name[name]
        alike = [column for column in self.columns if level_key(column.name) == level_key(name)]
        if len(alike) == 1:
            return alike[0]
        close = [column.name for column in alike] or get_close_matches(name, self.names, 3)
        hint = f"The closest: {quoted(close)}. " if close else ""
        raise DataError(f"'{self.name}' has no column named '{name}'. {hint}Its columns are {quoted(self.names, 20)}.")

    def row_name(self, position: int) -> str:
        return f"row {self.row_numbers[position]}"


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
