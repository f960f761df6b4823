"""The one reader, for the page and the command."""

from collections.abc import Collection, Mapping, Sized
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, cast

import numpy as np

from orthofit.arrays import Data, Frame
from orthofit.data.alignment import check_length, index_of, on_one_index
from orthofit.data.column import Column, Obstacle
from orthofit.data.frames import column_from, index_columns, is_frame, split_columns
from orthofit.data.options import COMMAND_LIMITS, DEFAULT_OPTIONS, Limits, ReadOptions
from orthofit.data.table import DataTable, distinct_names, whole_table
from orthofit.errors import DataError
from orthofit.io import spss
from orthofit.io.archives import ZIP, parts_error, unpacked
from orthofit.io.delimited import read_delimited
from orthofit.io.stata import is_stata, read_stata
from orthofit.work import Progress, ignore

_WORKBOOKS = (ZIP, b"\xd0\xcf\x11\xe0")
_OF_SHEETS = ("sheet", "header_row", "first_row", "last_row")
_OF_TEXT = ("delimiter", "encoding", "header_row", "first_row", "last_row", "row_names", "short_rows")
_OTHER_FORMATS: dict[tuple[bytes, ...], str] = {
    (b"RDX2\n", b"RDX3\n", b"X\n\0\0"): 'an R data file. In R, run write.csv(data, "data.csv")',
    (
        b"\xfd7zXZ",
        b"7z\xbc\xaf",
        b"BZh9",
        b"Rar!",
        b"\x28\xb5\x2f\xfd",
    ): "compressed other than by gzip or zip. Unpack it",
    (b"ARROW1\0",): "an Arrow file. Export it as Parquet or CSV",
    (b"%PDF-",): "a PDF document. Get the data as CSV or as an Excel workbook",
}


def read_table(
    content: bytes,
    name: str,
    options: ReadOptions = DEFAULT_OPTIONS,
    limits: Limits = COMMAND_LIMITS,
    progress: Progress = ignore,
) -> DataTable:
    """A table from the bytes of a file. The content decides its format, not the name."""
    limits.check_file(name, len(content))
    try:
        inner, members, member, notes = unpacked(content, name, options.sheet, limits)
        table = _read(inner, name, replace(options, sheet=None) if members else options, limits, progress)
    except MemoryError:
        raise DataError(f"There is not enough memory to read '{name}'. {limits.advice}") from None
    reread = partial(read_table, content, name, limits=limits) if options.missing_marks else None
    table = replace(table, layout=(*notes, *table.layout), real_marks=options.not_missing, reread=reread)
    return replace(table, sheets=members, sheet=member) if members else table


def _read(content: bytes, name: str, options: ReadOptions, limits: Limits, progress: Progress) -> DataTable:
    for signatures, advice in _OTHER_FORMATS.items():
        if content.startswith(signatures):
            raise DataError(f"'{name}' is {advice}.")
    if content.startswith(b"PARE") and content.endswith(b"PARE"):
        raise DataError(f"'{name}' is an encrypted Parquet file. Export it again without encryption.")
    if content[257:263] in (b"ustar\0", b"ustar "):
        raise DataError(f"'{name}' is a tar archive. Unpack it, and open the data file that is in it.")
    if is_stata(content):
        return _noting_idle(read_stata(content, name, options, limits, progress), options, ["encoding"])
    if content.startswith(spss.SIGNATURES):
        return _noting_idle(spss.read_spss(content, name, options, limits, progress), options, ["encoding"])
    # These two readers are imported late, since their libraries are large and the page fetches them on demand.
    if _is_parquet(content):
        from orthofit.io.parquet import read_parquet

        return _noting_idle(read_parquet(content, name, options, limits, progress), options)
    if content.startswith(_WORKBOOKS):
        from orthofit.io.workbook import read_workbook

        table = _noting_idle(read_workbook(content, name, options, limits, progress), options, _OF_SHEETS)
    else:
        table = _noting_idle(read_delimited(content, name, options, limits, progress), options, _OF_TEXT)
    if all(_is_prose(column) for column in table.columns):
        raise DataError(
            f"'{name}' does not look like a table of data: no column holds numbers, dates or a repeated value. "
            "If it is one, set its separator and header row."
        )
    return table


def _is_parquet(content: bytes) -> bool:
    """A table of text may begin with a name such as PAR10."""
    return content.startswith(b"PAR1") and not (content[4:5].isalnum() or content[4:5] in (b",", b";", b"\t", b"_"))


def _noting_idle(table: DataTable, options: ReadOptions, used: Collection[str] = ()) -> DataTable:
    """Record which options about a file's layout were given, other than those that its reader uses."""
    unused = (name for name in dict.fromkeys((*_OF_SHEETS, *_OF_TEXT)) if name not in used)
    idle = tuple(name for name in unused if getattr(options, name) != getattr(DEFAULT_OPTIONS, name))
    return replace(table, idle_options=idle)


def _is_prose(column: Column) -> bool:
    return column.kind == "category" and len(column.levels) == np.count_nonzero(~column.missing)


def read_path(
    path: str | PathLike[str],
    options: ReadOptions = DEFAULT_OPTIONS,
    limits: Limits = COMMAND_LIMITS,
    progress: Progress = ignore,
) -> DataTable:
    """Read a CSV, Excel, Stata, SPSS or Parquet file, which may be in an archive.

    Parameters
    ----------
    path : str or Path
        The file.
    options : ReadOptions, optional
        Whatever should not be worked out from the file.
    limits : Limits, optional
        How large it may be.
    progress : callable, optional
        Told how far the reading has come.

    Returns
    -------
    DataTable
    """
    path = Path(path)
    if path.is_dir():
        raise _folder_error(path)
    try:
        limits.check_file(path.name, path.stat().st_size)
        content = path.read_bytes()
    except OSError as error:
        raise DataError(f"'{path}' cannot be read: {error.strerror}.") from None
    return read_table(content, path.name, options, limits, progress)


def _folder_error(path: Path) -> DataError:
    if path.suffix == ".parquet" or any(path.glob("*.parquet")) or any(path.glob("*=*/**/*.parquet")):
        return parts_error(f"'{path}' is a folder of Parquet files")
    return DataError(f"'{path}' is a folder. Give the data file that is in it.")


def table_from(
    data: Frame | Mapping[str, object], name: str = "data", options: ReadOptions = DEFAULT_OPTIONS
) -> DataTable:
    """A table from data in memory. Its rows are numbered from 1.

    Parameters
    ----------
    data : DataFrame or dict
        The columns, by name, of pandas, Polars or NumPy. A frame's index is a further column if it has a name.
    name : str, default "data"
        What messages and reports call it.
    options : ReadOptions, optional
        Such as the types of columns.

    Returns
    -------
    DataTable
    """
    if _is_lazy(data):
        data = cast(Any, data).collect()
    parts = split_columns(on_one_index({name: data})[0][name], name)
    parts += index_columns(data, [header for header, _ in parts])
    names, renamed = distinct_names(header for header, _ in parts)
    columns = [_column_or_obstacle(own, part[1], options) for own, part in zip(names, parts, strict=True)]
    if not columns or not len(columns[0].values):
        raise DataError(f"'{name}' is empty: it has no rows of data.")
    for column in columns:
        check_length(len(column.values), len(columns[0].values), f"'{column.name}'", f"'{names[0]}'")
    table = _noting_idle(whole_table(name, columns, renamed, [], options), options)
    return replace(table, reread=partial(table_from, data, name)) if options.missing_marks else table


def _column_or_obstacle(name: str, values: Any, options: ReadOptions) -> Column:
    """A column that cannot be read, such as one of lists, is refused only if it is used."""
    try:
        return column_from(name, values, options)
    except DataError as refusal:
        if isinstance(values, str) or not isinstance(values, Sized):
            raise
        return Column(name, "number", np.full(len(values), np.nan), obstacles=(Obstacle(str(refusal), ""),))


def table_of(data: Data, options: ReadOptions = DEFAULT_OPTIONS, progress: Progress = ignore) -> DataTable:
    """Read a path, a frame or a mapping of columns, as a table that remembers the labels of its rows."""
    if isinstance(data, str | PathLike):
        table = read_path(data, options, progress=progress)
    elif _has_named_columns(data):
        table = table_from(data, options=options)
    else:
        raise DataError(
            f"The data must be a pandas or Polars frame, a mapping of columns or a path, not {type(data).__name__}. "
            "For separate arrays, use an estimator such as DoubleMLPLR."
        )
    index = index_of(data)
    return replace(table, index=range(table.n_rows) if index is None else index)


def _has_named_columns(data: Any) -> bool:
    fields = getattr(getattr(data, "dtype", None), "names", None)
    return _is_lazy(data) or is_frame(data) or isinstance(data, Mapping) or bool(fields)


def _is_lazy(data: object) -> bool:
    """Whether it is a Polars frame whose rows are still to be worked out."""
    return type(data).__name__ == "LazyFrame"
