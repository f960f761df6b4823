"""Settling what 1,234 and 03/04/2026 mean: by the column, then by the file, then by asking."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from orthofit.data.cells import END, Cells, having_shape
from orthofit.data.column import Assumption, Obstacle, Severity
from orthofit.data.dates import Dates
from orthofit.data.numerals import MARKS, Numerals
from orthofit.data.options import DateOrder, DecimalMark, ReadOptions, option_fix
from orthofit.errors import Fix

T = TypeVar("T")

_MARK_NAMES = {".": "point", ",": "comma"}
_ORDER_NAMES: dict[DateOrder, str] = {"dmy": "day first", "mdy": "month first"}


@dataclass(frozen=True)
class Ruling(Generic[T]):
    choice: T
    assumptions: tuple[Assumption, ...] = ()
    obstacles: tuple[Obstacle, ...] = ()


@dataclass(frozen=True)
class Conventions:
    options: ReadOptions
    delimiter: str | None
    marks: frozenset[DecimalMark]
    """The decimal marks that some column of the file proves."""
    orders: frozenset[DateOrder]

    def decimal_mark(self, name: str, numerals: Numerals, proven: DecimalMark | None) -> Ruling[DecimalMark]:
        if self.options.decimal:
            return Ruling(self.options.decimal)
        mark = proven or (self._likely_mark(numerals) if numerals.separator else ".")
        other: DecimalMark = "." if mark == "," else ","
        if mark is None or numerals.follows_a_zero(other):
            example = _example(numerals.cells, numerals.shapes_with(numerals.separator if mark is None else other))
            problem = f"In '{name}', '{example}' could hold decimals or thousands."
            return Ruling(".", obstacles=(Obstacle(problem, "Set the decimal mark.", tuple(map(_mark_fix, MARKS))),))
        if other in numerals.separator and not numerals.groups_with(other):
            example = _example(numerals.cells, numerals.shapes_with(other))
            message = f"In '{name}', the {_MARK_NAMES[other]} in numbers like '{example}' marks thousands."
            severity: Severity = "note" if self.marks and not proven else "warning"
            return Ruling(
                mark, (Assumption(message, "decimal", (name,), severity, (_mark_fix(other),), quotes_cells=True),)
            )
        if mark == ".":
            return Ruling(mark)
        message = f"'{name}' is read as numbers with a decimal comma."
        if "." not in self.marks:
            return Ruling(mark, (Assumption(message, "decimal", (name,)),))
        # Beside decimal points, 1,2 may be a list of answers.
        fix = self.options.type_fix(f"Make '{name}' a category", name, "category")
        return Ruling(mark, (Assumption(message, "types", (name,), "warning", (fix,)),))

    def _likely_mark(self, numerals: Numerals) -> DecimalMark | None:
        if len(numerals.separator) > 1:
            return None
        if self.delimiter in (",", None):
            if "," not in self.marks or (numerals.separator == "." and "." in self.marks):
                return "."
            return "," if numerals.separator == "," and "." not in self.marks else None
        if self.marks:
            return next(iter(self.marks)) if len(self.marks) == 1 else None
        # Fixed decimals would not leave whole numbers bare, but grouped thousands would.
        fixed_decimals = numerals.separator == "." and not numerals.has_bare_integers
        return "." if fixed_decimals and self.delimiter != ";" else None

    def date_order(self, name: str, dates: Dates, proven: DateOrder | None) -> Ruling[DateOrder]:
        if self.options.date_order or not dates.needs_order:
            return Ruling(self.options.date_order or "dmy")
        fixes = {
            order: option_fix(f"Dates have the {words}", "date_order", order) for order, words in _ORDER_NAMES.items()
        }
        order = proven or (next(iter(self.orders)) if len(self.orders) == 1 else None)
        if order is None:
            example = _example(dates.cells, dates.shapes)
            problem = f"Dates in '{name}', such as '{example}', could have the day or the month first."
            return Ruling("dmy", obstacles=(Obstacle(problem, "Set the date order.", tuple(fixes.values())),))
        del fixes[order]
        message = f"Dates in '{name}' are read with the {_ORDER_NAMES[order]}."
        severity: Severity | None = None if proven and not dates.has_short_years else "note"
        return Ruling(order, (Assumption(message, "date_order", (name,), severity, tuple(fixes.values())),))


def _mark_fix(mark: DecimalMark) -> Fix:
    return option_fix(f"The decimal mark is a {_MARK_NAMES[mark]}", "decimal", mark)


def _example(cells: Cells, shapes: Collection[bytes]) -> str:
    found = (piece.split(END)[at] for piece in cells.texts for at in np.flatnonzero(having_shape(piece, shapes))[:1])
    return next(found).decode().strip()
