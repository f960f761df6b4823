"""A Parquet file's columns, gathered batch by batch and typed as those of a data frame are."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from arro3.core import Array, DataType

from orthofit.arrays import Floats
from orthofit.data.calendar_units import pandas_calendar
from orthofit.data.column import (
    SECONDS_A_DAY,
    Assumption,
    Column,
    Obstacle,
    Severity,
    category_column,
    coded,
    new_codebook,
)
from orthofit.data.exact_labels import has_long_integers
from orthofit.data.frames import column_from, level_labels, number_column, of_stated_type
from orthofit.data.options import ReadOptions
from orthofit.io.binary import date_column, labelled_column, text_column
from orthofit.io.parquet_pandas import ColumnNote, interval_label, period_starts

_A_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
_INT96 = np.dtype([("nanoseconds", "<i8"), ("julian_day", "<i4")])
_JULIAN_DAY_OF_1970 = 2_440_588


class Gathering:
    """One column. This base class keeps none of its values, and stands for one of lists or records."""

    def __init__(self, kind: DataType, note: ColumnNote) -> None:
        self.kind, self.note = kind, note
        self.pieces: list[Any] = []

    def add(self, array: Array) -> None:
        self.pieces.append(np.full(len(array), np.nan))

    def column(self, name: str, options: ReadOptions) -> Column:
        problem = Obstacle(f"'{name}' holds lists or records.", "Make a column for each part of them.")
        return Column(name, "number", self._joined(), obstacles=(problem,))

    def _joined(self) -> Any:
        pieces, self.pieces = self.pieces, []
        return np.concatenate(pieces)


class _Numbers(Gathering):
    def __init__(self, kind: DataType, note: ColumnNote) -> None:
        super().__init__(kind, note)
        self.exact: list[Array] = []

    def add(self, array: Array) -> None:
        array = array.cast(self.kind)
        if not DataType.is_floating(self.kind) and (self.kind.bit_width or 0) >= 64:
            self.exact.append(array.take(np.arange(len(array))))  # A copy, so that the rest of the batch can go.
        # By way of its text, a decimal is rounded to the nearest double.
        self.pieces.append(_floats(array.cast(DataType.string()) if DataType.is_decimal(self.kind) else array))

    def column(self, name: str, options: ReadOptions) -> Column:
        values, exact, self.exact = self._joined(), self.exact, []
        if (days := period_starts(values, self.note.dtype)) is not None:
            return date_column(name, days, options, pandas_calendar(self.note.dtype))
        if exact and has_long_integers(values) and options.kind_of(name) != "date":
            if DataType.is_integer(self.kind) and not np.isnan(values).any():
                return column_from(name, np.concatenate([array.to_numpy() for array in exact]), options)
            return column_from(name, np.array([item for each in exact for item in each.to_pylist()], object), options)
        if DataType.is_floating(self.kind):
            values = values.astype(f"f{(self.kind.bit_width or 64) // 8}", copy=False)
        return labelled_column(number_column(name, values, options), {}, options)


class _Times(Gathering):
    """Dates and instants as days since 1970, and durations as days."""

    def add(self, array: Array) -> None:
        ticks = _floats(array.cast(self.kind).cast(DataType.int32() if self.kind.bit_width == 32 else DataType.int64()))
        unit = self.kind.time_unit or ("ms" if self.kind.bit_width == 64 else None)
        self.pieces.append(ticks / (_A_SECOND[unit] * SECONDS_A_DAY) if unit else ticks)

    def column(self, name: str, options: ReadOptions) -> Column:
        if DataType.is_duration(self.kind) or DataType.is_time(self.kind):
            return labelled_column(Column(name, "number", self._joined()), {}, options)
        return date_column(name, _local_dates(self._joined(), self.note.zone or self.kind.tz), options)


class _Int96Times(_Times):
    def add(self, array: Array) -> None:
        cells = array.to_pylist()
        parts = np.frombuffer(b"".join(cell or bytes(_INT96.itemsize) for cell in cells), _INT96)
        days = parts["julian_day"] - float(_JULIAN_DAY_OF_1970)
        absent = np.fromiter((cell is None for cell in cells), bool, len(cells))
        self.pieces.append(np.where(absent, np.nan, days + parts["nanoseconds"] / (1e9 * SECONDS_A_DAY)))


class _Texts(Gathering):
    """Text, bytes, flags and the like, as places among their distinct values."""

    def __init__(self, kind: DataType, note: ColumnNote) -> None:
        super().__init__(kind, note)
        self.codebook = new_codebook()
        coded([None], self.codebook)  # A gap has the first place.

    def add(self, array: Array) -> None:
        items: Any = array.to_pylist()
        if self.note.dtype.startswith("interval"):
            items = [item and interval_label(item, self.note.dtype) for item in items]
        self.pieces.append(coded(items, self.codebook))

    def column(self, name: str, options: ReadOptions) -> Column:
        return text_column(name, self._joined(), ["", *level_labels(list(self.codebook)[1:])], options)


class _Levels(_Texts):
    """A category of pandas. The file keeps the order of its levels only if they are text."""

    def __init__(self, kind: DataType, note: ColumnNote, order: list[Any]) -> None:
        super().__init__(kind, note)
        self.knows_order = len(order) == note.n_levels
        coded(order if self.knows_order else [], self.codebook)

    def column(self, name: str, options: ReadOptions) -> Column:
        items: Any = list(self.codebook)[1:]
        if DataType.is_floating(self.kind):
            items = np.array(items, f"f{(self.kind.bit_width or 64) // 8}")
        places, labels = self._joined(), ["", *level_labels(items)]
        column = category_column(name, places, labels, keep_order=self.knows_order)
        if self.note.is_ordered and not self.knows_order:
            message = f"The file does not keep the order of the levels of '{name}', so check its reference level."
            # Numbers were most likely in rising order, as they are now.
            severity: Severity = "warning" if any(isinstance(item, str) for item in items) else "note"
            column = replace(column, assumptions=(Assumption(message, "", (name,), severity),))
        return of_stated_type(column, options)


def gathering(stored: DataType, note: ColumnNote, levels: list[Any], is_int96: bool) -> Gathering:
    """The way to gather a column of that type. `levels` are the values in its dictionary, if it has one."""
    kind = stored.value_type if DataType.is_dictionary(stored) and stored.value_type else stored
    if is_int96 and DataType.is_fixed_size_binary(kind):
        return _Int96Times(kind, note)
    if note.dtype.startswith("interval") and DataType.is_struct(kind):
        return _Texts(kind, note)
    if DataType.is_nested(kind) or DataType.is_interval(kind):
        return Gathering(kind, note)
    is_text = not (DataType.is_temporal(kind) or DataType.is_numeric(kind))
    if note.is_category:
        return _Levels(kind, note, levels if is_text else [])
    if is_text or (note.dtype and DataType.is_time(kind)):
        return _Texts(kind, note)
    return _Times(kind, note) if DataType.is_temporal(kind) else _Numbers(kind, note)


def _floats(array: Array) -> Floats:
    array = array.cast(DataType.float64())
    return np.array(array.to_pylist(), float) if array.null_count else array.to_numpy()


def _local_dates(days: Floats, zone: str | None) -> Floats:
    """Instants that are all midnights in their zone stand for those dates. Any others stay as they are, in UTC."""
    known = np.flatnonzero(~np.isnan(days))
    if not (zone and len(known)):
        return days
    with suppress(Exception):  # arro3 raises a plain Exception for a zone that it does not know.
        seconds = Array.from_numpy(np.rint(days[known] * SECONDS_A_DAY).astype(np.int64))
        local = seconds.cast(DataType.timestamp("s", tz=zone.removeprefix("dateutil/")))
        parts = local.slice(0, min(len(known), 100)), local
        if not any(_floats(part.cast(DataType.time32("s")).cast(DataType.int32())).any() for part in parts):
            days[known] = _floats(local.cast(DataType.date32()).cast(DataType.int32()))
    return days
