"""The one reader, for the page and the command."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from orthofit.data.alignment import check_length, on_one_index
from orthofit.data.column import Column, obstacle_at
from orthofit.data.delimited import read_delimited
from orthofit.data.frames import column_from, split_columns
from orthofit.data.options import COMMAND_LIMITS, DEFAULT_OPTIONS, Limits, ReadOptions
from orthofit.data.stata import stata_frame
from orthofit.data.table import DataTable, distinct_names
from orthofit.data.typed import check_types
from orthofit.data.workbook import read_workbook
from orthofit.errors import DataError
from orthofit.work import Progress, ignore

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_OTHER_FORMATS: dict[tuple[bytes, ...], str] = {
    (b"$FL2", b"$FL3"): "an SPSS file. In SPSS, choose File, Export, CSV Data",
    (b"RDX2\n", b"RDX3\n", b"X\n\0\0"): 'an R data file. In R, run write.csv(data, "data.csv")',
    (
        b"\x1f\x8b",
        b"\xfd7zXZ",
        b"7z\xbc\xaf",
    ): "compressed (R's .rds and .RData files are too). Unpack it, or export CSV",
    (b"PAR1\x15", b"ARROW1\0"): "a Parquet or Arrow file. Export it as CSV",
    (b"%PDF-",): "a PDF document. Get the data as CSV or as an Excel workbook",
}


def is_workbook(content: bytes) -> bool:
    """Whether reading needs python-calamine rather than charset-normalizer."""
    return content.startswith(_WORKBOOKS)


def _is_stata(content: bytes) -> bool:
    # Older files start with a release number, a byte order and a file type of 1.
    older = len(content) > 3 and 102 <= content[0] <= 115 and content[1] <= 2 and content[2:4] == b"\1\0"
    return older or content.startswith(b"<stata_dta>")


def read_table(
    content: bytes,
    name: str,
    options: ReadOptions = DEFAULT_OPTIONS,
    limits: Limits = COMMAND_LIMITS,
    progress: Progress = ignore,
) -> DataTable:
    """A table from the bytes of a text file or workbook. The content decides which, not the name."""
    limits.check_file(name, len(content))
    if _is_stata(content):
        raise DataError(
            f"'{name}' is a Stata file. In Stata, run: export delimited using data.csv, and open that file. "
            "The command line (orthofit fit) reads Stata files as they are."
        )
    for signatures, advice in _OTHER_FORMATS.items():
        if content.startswith(signatures):
            raise DataError(f"'{name}' is {advice}.")
    read = read_workbook if is_workbook(content) else read_delimited
    try:
        return read(content, name, options, limits, progress)
    except MemoryError:
        raise DataError(f"There is not enough memory to read '{name}'. {limits.advice}") from None


def read_path(
    path: str | Path,
    options: ReadOptions = DEFAULT_OPTIONS,
    limits: Limits = COMMAND_LIMITS,
    progress: Progress = ignore,
) -> DataTable:
    """As `read_table`, and Stata files too."""
    path = Path(path)
    try:
        limits.check_file(path.name, path.stat().st_size)
        content = path.read_bytes()
    except OSError as error:
        raise DataError(f"'{path}' cannot be read: {error.strerror}.") from None
    if _is_stata(content):
        frame, notes = stata_frame(content, path.name, options)
        table = table_from(frame, path.name, options)
        return replace(table, layout=(*table.layout, *notes))
    return read_table(content, path.name, options, limits, progress)


def table_from(data: Any, name: str = "data", options: ReadOptions = DEFAULT_OPTIONS) -> DataTable:
    """A table from a data frame or a dictionary of columns. Its rows are numbered from 1."""
    parts = split_columns(on_one_index({name: data})[0][name], name)
    names, renamed = distinct_names(header for header, _ in parts)
    check_types(options, names)
    columns = [_finite(column_from(own, part[1], options)) for own, part in zip(names, parts, strict=True)]
    if not columns or not len(columns[0].values):
        raise DataError(f"'{name}' is empty: it has no rows of data.")
    rows = len(columns[0].values)
    for column in columns:
        check_length(len(column.values), rows, f"'{column.name}'", f"'{names[0]}'")
    return DataTable(name, tuple(columns), np.arange(1, rows + 1), tuple(renamed))


def _finite(column: Column) -> Column:
    infinite = np.isinf(column.values)
    if not infinite.any():
        return column
    obstacles = obstacle_at(infinite, column, f"'{column.name}' has infinite values", "Correct or remove them.")
    return replace(column, values=np.where(infinite, np.nan, column.values), obstacles=obstacles)
