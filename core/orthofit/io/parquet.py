"""Parquet files, through arro3."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from arro3.core import DataType, RecordBatch, dictionary_dictionary
from arro3.io import read_parquet as open_parquet

from orthofit.data.frames import column_from
from orthofit.data.options import Limits, ReadOptions
from orthofit.data.table import DataTable, distinct_names, whole_table
from orthofit.errors import DataError
from orthofit.io.binary import Cursor
from orthofit.io.parquet_columns import gathering
from orthofit.io.parquet_footer import with_int96_as_bytes, with_plain_flags
from orthofit.io.parquet_pandas import ColumnNote, frame_notes
from orthofit.work import Progress

_BATCH_CELLS = 500_000


def read_parquet(content: bytes, name: str, options: ReadOptions, limits: Limits, progress: Progress) -> DataTable:
    file, int96 = with_int96_as_bytes(Cursor(content, f"The Parquet file '{name}'"))
    with _damage_named(file):
        schema = open_parquet(file.content).schema
        file = with_plain_flags(file, schema)
    headers, notes = schema.names, frame_notes(schema.metadata)
    orders = _level_orders(file) if any(note.is_category for note in notes.columns.values()) else {}
    gathered = [
        gathering(kind, notes.columns.get(header, ColumnNote()), orders.get(header, []), header in int96)
        for header, kind in zip(headers, schema.types, strict=True)
    ]
    rows = size = 0
    for batch in _batches(file, max(_BATCH_CELLS // max(len(headers), 1), 100)):
        rows, size = rows + batch.num_rows, size + batch.nbytes
        limits.check_shape(name, rows, batch.num_columns)
        limits.check_unpacked(name, size)
        for own, array in zip(gathered, batch.columns, strict=True):
            own.add(array)
        progress(0.8 * size / (size + len(content) / 2), "Reading rows")
    if not (rows and gathered):
        raise DataError(f"'{name}' is empty: it has no rows of data.")
    ranges = {
        header: np.array(own)
        for header, own in notes.ranges.items()
        if header not in headers and len(own[: rows + 1]) == rows
    }
    names, renamed = distinct_names([*headers, *ranges])
    columns = [own.column(header, options) for header, own in zip(names, gathered, strict=False)]
    columns += [column_from(*each, options) for each in zip(names[len(headers) :], ranges.values(), strict=True)]
    return whole_table(name, columns, renamed, [], options)


def _level_orders(file: Cursor) -> dict[str, Any]:
    """The levels of each coded column. They are in their own order in a batch that lies within one group of rows."""
    first = next(_batches(file, 1), None)
    columns = zip(first.schema.names, first.columns, strict=True) if first is not None else ()
    return {name: dictionary_dictionary(own).to_pylist() for name, own in columns if DataType.is_dictionary(own.type)}


def _batches(file: Cursor, rows: int) -> Iterator[RecordBatch]:
    with _damage_named(file):
        yield from open_parquet(file.content, batch_size=rows)


@contextmanager
def _damage_named(file: Cursor) -> Iterator[None]:
    try:
        yield
    except (KeyboardInterrupt, GeneratorExit, MemoryError):
        raise
    # The library raises plain Exceptions for a damaged file, and its panics derive from BaseException.
    except BaseException:
        raise file.damaged("its contents cannot be decoded") from None
