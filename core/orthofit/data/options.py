"""How a file is to be read, and how large it may be."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Literal, TypeAlias

from orthofit.data.column import Kind
from orthofit.errors import DataError, Fix, SettingError

Delimiter: TypeAlias = Literal[",", ";", "\t", "|", " "]
DecimalMark: TypeAlias = Literal[".", ","]
DateOrder: TypeAlias = Literal["dmy", "mdy", "ymd"]
Encoding: TypeAlias = Literal[
    "utf-8",
    "utf-16-le",
    "utf-16-be",
    "cp1252",
    "cp1250",
    "cp1251",
    "cp1253",
    "cp1254",
    "cp1255",
    "cp1256",
    "cp1257",
    "koi8-r",
    "mac-roman",
    "cp932",
    "euc-jp",
    "gb18030",
    "big5",
    "cp949",
]


@dataclass(frozen=True)
class ColumnType:
    column: str
    kind: Kind
    """For a number or date, cells that hold anything else become missing."""


@dataclass(frozen=True)
class ReadOptions:
    """None means: work it out from the file. Rows count from 1, as in a spreadsheet."""

    sheet: str | None = None
    """Of a workbook, or one of the files in a zip archive."""
    delimiter: Delimiter | None = None
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    encoding: Encoding | None = None
    header_row: int | None = None
    """0 for a file with no header."""
    first_row: int | None = None
    last_row: int | None = None
    row_names: Literal["first", "none"] | None = None
    """Where each row has one cell more than the header: whether that is the first, as R writes them."""
    percent: Literal["fraction", "points"] = "fraction"
    """Whether 12% is 0.12 or 12."""
    short_rows: Literal["refuse", "pad"] = "refuse"
    missing_marks: tuple[str, ...] = ()
    """Further marks for a missing value, such as -999."""
    not_missing: tuple[str, ...] = ()
    """Usual marks that are real values here, such as NA for Namibia."""
    types: tuple[ColumnType, ...] = ()

    def __post_init__(self) -> None:
        rows = [row for row in (self.header_row, self.first_row, self.last_row) if row is not None]
        if min(rows, default=0) < 0 or rows != sorted(rows) or self.first_row == (self.header_row or 0):
            raise SettingError("The header row, first row and last row count from 1, and come in that order.")

    def kind_of(self, column: str) -> Kind | None:
        return {entry.column: entry.kind for entry in self.types}.get(column)

    def type_fix(self, label: str, column: str, kind: Kind) -> Fix:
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
