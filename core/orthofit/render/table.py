"""A table, described once for every format."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from orthofit.render.numbers import Number

Cell: TypeAlias = str | Number
Align: TypeAlias = Literal["left", "center", "right"]


@dataclass(frozen=True)
class Column:
    title: str
    align: Align = "right"


@dataclass(frozen=True)
class Table:
    """The first cell of a row names it. A rule is drawn above each row whose index is in `rules`."""

    caption: str
    columns: tuple[Column, ...]
    rows: tuple[tuple[Cell, ...], ...]
    rules: tuple[int, ...] = ()
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not self.columns or any(len(row) != len(self.columns) for row in self.rows):
            raise ValueError(f"Every row of the table '{self.caption}' needs one cell for each column.")

    @property
    def header(self) -> tuple[str, ...]:
        return tuple(column.title for column in self.columns)


def columns(first: str, *rest: str) -> tuple[Column, ...]:
    """The usual layout: names on the left, then numbers."""
    return (Column(first, "left"), *map(Column, rest))


def shown(cell: Cell) -> str:
    return cell if isinstance(cell, str) else cell.text
