"""How a file is to be read, and how large it may be."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal, TypeAlias

from orthofit.data.column import Kind
from orthofit.errors import DataError, Fix, SettingError
from orthofit.options import Declared, declared

DecimalMark: TypeAlias = Literal[".", ","]
DateOrder: TypeAlias = Literal["dmy", "mdy", "ymd"]
_ENCODINGS = [
    *("utf-8", "utf-16-le", "utf-16-be", "cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256"),
    *("cp1257", "koi8-r", "mac-roman", "cp932", "euc-jp", "gb18030", "big5", "cp949"),
]
DELIMITERS = {",": "Comma", ";": "Semicolon", "\t": "Tab", "|": "Pipe", " ": "Space"}


def _detected(label: str, help: str, choices: dict[str, str] | None = None, **more: Any) -> Any:
    """An option that is worked out from the file unless it is given: one of the choices, or else a row's number."""
    kind = {"kind": "choice", "choices": choices} if choices else {"kind": "whole", "bounds": (0, math.inf)}
    return declared(None, label, help, unset="Detect", **kind, **more)


@dataclass(frozen=True)
class ColumnType:
    """Reads a column as another kind than it seems to be.

    Parameters
    ----------
    column : str
        Its name.
    kind : {"number", "category", "date"}
        For a number or date, cells that hold anything else become missing.
    """

    column: str
    kind: Kind


@dataclass(frozen=True)
class ReadOptions(Declared):
    """How a file is read. None means: work it out from the file. Rows count from 1, as in a spreadsheet."""

    sheet: str | None = declared(None, "Sheet", "Of a workbook, or a file in a zip archive.", "text", unset="Detect")
    delimiter: str | None = _detected(
        "Separator", "Between cells.", DELIMITERS, synonyms={name.lower(): mark for mark, name in DELIMITERS.items()}
    )
    decimal: DecimalMark | None = _detected(
        "Decimal mark", "Before the fraction.", {".": "Point (1,234.5)", ",": "Comma (1.234,5)"}
    )
    date_order: DateOrder | None = _detected(
        "Dates", "Which part comes first.", {"dmy": "Day first", "mdy": "Month first", "ymd": "Year first"}
    )
    encoding: str | None = _detected("Encoding", "Of the text.", {name: name for name in _ENCODINGS})
    header_row: int | None = _detected("Header row", "0 if there is none.")
    first_row: int | None = _detected("First row of data", "Earlier rows are skipped.")
    last_row: int | None = _detected("Last row of data", "Later rows are skipped.")
    row_names: str | None = _detected(
        "Row names", "As R writes them.", {"first": "In an unnamed first column", "none": "None"}
    )
    percent: str = declared(
        "fraction", "Percentages", "Their scale.", "choice", {"fraction": "12% is 0.12", "points": "12% is 12"}
    )
    short_rows: str = declared(
        "refuse", "Short rows", "With too few cells.", "choice", {"refuse": "Refuse the file", "pad": "Fill as missing"}
    )
    missing_marks: tuple[str, ...] = declared((), "Also missing", "Further marks, such as -999.", "texts")
    not_missing: tuple[str, ...] = declared((), "Not missing", "Real values, such as NA for Namibia.", "texts")
    types: tuple[ColumnType, ...] = ()
    """Columns whose type is given, and not detected."""

    def __post_init__(self) -> None:
        super().__post_init__()
        rows = [row for row in (self.header_row, self.first_row, self.last_row) if row is not None]
        if rows != sorted(rows) or self.first_row == (self.header_row or 0):
            raise SettingError("The header row, first row and last row count from 1, and come in that order.")

    def kind_of(self, column: str) -> Kind | None:
        """The kind that a column is to be read as.

        Parameters
        ----------
        column : str
            Its name.

        Returns
        -------
        str or None
            None if it is to be worked out.
        """
        return {entry.column: entry.kind for entry in self.types}.get(column)

    def type_fix(self, label: str, column: str, kind: Kind) -> Fix:
        """A remedy that reads a column as another kind.

        Parameters
        ----------
        label : str
            The text of its button.
        column, kind : str
            As in `ColumnType`.

        Returns
        -------
        Fix
        """
        others = tuple(entry for entry in self.types if entry.column != column)
        return option_fix(label, "types", (*others, ColumnType(column, kind)))


def option_fix(label: str, option: str, value: object) -> Fix:
    return Fix(label, settings=((f"read.{option}", value),))


def sheet_fixes(sheets: Iterable[str]) -> list[Fix]:
    return [option_fix(f"Open '{sheet}'", "sheet", sheet) for sheet in islice(sheets, 30)]


@dataclass(frozen=True)
class Limits:
    file_bytes: int
    unpacked_bytes: int
    """Of the contents of a workbook, or of a compressed SPSS or Parquet file."""
    cells: int
    """Of the table, and again of the sample once categories are expanded."""
    columns: int
    expanded_columns: int
    advice: str

    def check_file(self, name: str, size: int, verb: str = "is") -> None:
        self._check(f"'{name}' {verb}", size / 1e6, self.file_bytes / 1e6, "MB")

    def check_unpacked(self, name: str, size: int) -> None:
        self._check(f"'{name}' unpacks to", size / 1e6, self.unpacked_bytes / 1e6, "MB")

    def check_shape(self, name: str, rows: int, columns: int) -> None:
        self._check(f"'{name}' has", columns, self.columns, "columns")
        self._check(f"'{name}' has", rows * columns, self.cells, "cells")

    def _check(self, subject: str, size: float, limit: float, unit: str) -> None:
        if size > limit:
            raise DataError(f"{subject} {size:,.0f} {unit}, above the limit of {limit:,.0f} {unit}. {self.advice}")


PAGE_LIMITS = Limits(
    file_bytes=250_000_000,
    unpacked_bytes=400_000_000,
    cells=40_000_000,
    columns=10_000,
    expanded_columns=2_000,
    advice="Use fewer rows or columns, or run the same analysis on the command line (orthofit fit).",
)
COMMAND_LIMITS = Limits(
    file_bytes=8_000_000_000,
    unpacked_bytes=8_000_000_000,
    cells=2_000_000_000,
    columns=200_000,
    expanded_columns=20_000,
    advice="Use fewer rows or columns, or pass arrays to the Python library.",
)
DEFAULT_OPTIONS = ReadOptions()
