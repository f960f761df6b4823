"""Columns from what Python users hold: arrays, lists, dictionaries and data frames."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from numbers import Integral, Real
from typing import Any
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from orthofit.arrays import Mask
from orthofit.data.calendar_units import pandas_calendar
from orthofit.data.cells import packed
from orthofit.data.column import Column, category_column, coded, days_since_1970, new_codebook
from orthofit.data.exact_labels import has_long_integers, of_long_integers, written_as, written_levels
from orthofit.data.options import DEFAULT_OPTIONS, ReadOptions
from orthofit.data.short_floats import as_typed, is_short
from orthofit.data.type_inference import typed_columns, without_coded_gaps
from orthofit.errors import DataError

_MOST_CODES = 200


def is_frame(values: Any) -> bool:
    return hasattr(values, "columns")


def as_array(values: Any, role: str) -> NDArray[Any]:
    """An array of one or two dimensions, with masked entries made missing."""
    if hasattr(values, "toarray"):
        values = values.toarray()
    try:
        array = np.asarray(values)
        if array.dtype.kind in "US" and not isinstance(values, np.ndarray):
            # NumPy would turn the numbers and NaNs among the text into text too.
            array = np.asarray(values, dtype=object)
        elif _may_be_rounded(values, array):
            array = np.array(list(values), dtype=object)
    except ValueError:
        raise DataError(f"The rows of {role} differ in length. Give each the same columns.") from None
    if array.ndim not in (1, 2):
        raise DataError(f"{role} must have one row per observation, but its shape is {array.shape}.")
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        return np.where(np.ma.getmaskarray(values), np.nan, array if array.dtype.kind == "f" else array.astype(object))
    return array


def _may_be_rounded(values: Any, array: NDArray[Any]) -> bool:
    """Whether NumPy may have made floats of long integers, as it does if there are gaps among them."""
    held_as_floats = getattr(getattr(values, "dtype", None), "kind", None) == "f"
    return array.dtype == np.float64 and not (held_as_floats or is_frame(values)) and has_long_integers(array)


def split_columns(values: Any, role: str) -> list[tuple[str | None, Any]]:
    """Each column of the input, with its name if it has one."""
    if is_frame(values):
        if hasattr(values, "iloc"):
            parts = [part for _, part in values.items()]
        else:
            parts = [values[name] for name in values.columns]
        return list(zip(frame_names(values), parts, strict=True))
    if isinstance(values, Mapping):
        return [(str(name), part) for name, part in values.items()]
    if fields := getattr(getattr(values, "dtype", None), "names", None):
        return [(name, values[name]) for name in fields]
    if hasattr(values, "name") and hasattr(values, "to_numpy"):
        return [(None if values.name in (None, 0, "") else str(values.name), values)]
    array = as_array(values, role)
    return [(None, part) for part in (array.T if array.ndim == 2 else [array])]


def index_columns(frame: Any, taken: Sequence[str | None]) -> list[tuple[str | None, Any]]:
    """Each level of a pandas frame's index that has a name which no column has. Unnamed dates are "date"."""
    if not (is_frame(frame) and hasattr(frame, "iloc")):
        return []
    is_dated = frame.index.name is None and str(frame.index.dtype).startswith(("datetime", "period"))
    names = ["date"] if is_dated else frame.index.names
    named = {str(name): place for place, name in enumerate(names) if name is not None}
    return [
        (name, frame.index.get_level_values(place).to_series()) for name, place in named.items() if name not in taken
    ]


def frame_names(frame: Any) -> list[str | None]:
    labels = list(frame.columns)
    if labels == list(range(len(labels))):
        return [None] * len(labels)
    return [str(label) for label in labels]


def one_dimensional(values: Any, name: str) -> tuple[NDArray[Any], Mask]:
    """A column's entries, and which of them are missing."""
    if str(getattr(values, "dtype", "")).startswith("period"):
        values = values.dt.to_timestamp() if hasattr(values, "dt") else values.to_timestamp()
    clock = _local_times(values)
    if clock is not None:
        # Local midnights stand for their dates, which in UTC would often be the days before.
        are_dates = not (clock > clock.astype("datetime64[D]")).any()
        values = clock if are_dates else np.asarray(values, "datetime64[us]")
    array = as_array(values, f"'{name}'")
    if array.ndim != 1:
        raise DataError(f"'{name}' must be one column, but its shape is {array.shape}.")
    if hasattr(values, "isna") and array.dtype.kind != "f":
        return array, np.asarray(values.isna())
    if array.dtype.kind == "O":
        return array, np.fromiter(map(_is_absent, array), bool, len(array))
    return array, np.zeros(len(array), bool) if array.dtype.kind == "V" else array != array


def _local_times(values: Any) -> NDArray[Any] | None:
    """The times on the clock, for a pandas or Polars column that has a time zone."""
    dtype = getattr(values, "dtype", None)
    if getattr(dtype, "tz", None) is not None:
        return np.asarray(getattr(values, "dt", values).tz_localize(None), "datetime64[us]")
    if getattr(dtype, "time_zone", None) is not None:
        return np.asarray(values.dt.replace_time_zone(None), "datetime64[us]")
    return None


def _is_absent(item: Any) -> bool:
    if item is None or type(item).__name__ in ("NAType", "MaskedConstant"):
        return True
    differs = item != item
    return differs is True or differs is np.True_


def column_from(name: str, values: Any, options: ReadOptions = DEFAULT_OPTIONS) -> Column:
    return of_stated_type(without_coded_gaps(_natural_column(name, values, options), options), options)


def of_stated_type(column: Column, options: ReadOptions) -> Column:
    name, kind = column.name, options.kind_of(column.name)
    if kind in (None, column.kind):
        return column
    if kind == "category":
        return written_levels(column)
    return _column_of_text(name, list(map(column.label, column.values.tolist())), options)


def _natural_column(name: str, values: Any, options: ReadOptions) -> Column:
    dtype: Any = getattr(values, "dtype", None)
    if type(dtype).__name__ == "Enum":  # The categories of Polars that have an order.
        labels = [*dtype.categories, ""]
        return category_column(name, np.asarray(values.to_physical().fill_null(-1), np.intp), labels, keep_order=True)
    if type(dtype).__name__ == "Categorical":  # The categories of Polars that have no order.
        return _column_of_levels(name, [level or "" for level in values.to_list()])
    if hasattr(dtype, "categories"):
        categorical = getattr(values, "cat", values)
        labels = [*level_labels(categorical.categories), ""]
        return category_column(name, np.asarray(categorical.codes, np.intp), labels, keep_order=True)
    array, absent = one_dimensional(values, name)
    kind = array.dtype.kind
    if kind in "fiu":
        return number_column(name, array, options)
    if kind == "b":
        return category_column(name, array.astype(np.intp), ["False", "True"])
    if kind == "M":
        calendar = pandas_calendar(str(getattr(values, "dtype", "")))
        return Column(name, "date", days_since_1970(array), calendar=calendar)
    if kind == "m":
        return Column(name, "number", array / np.timedelta64(1, "D"))
    return _column_of_objects(name, array, absent, options)


def number_column(name: str, numbers: NDArray[Any], options: ReadOptions, absent: Mask | None = None) -> Column:
    """Make a column from integers or floats of any size. `absent` marks any gaps that are not NaN."""
    if absent is not None and absent.any():
        values = as_typed(np.where(absent, numbers.dtype.type(0), numbers))
        values[absent] = np.nan
    else:
        values = as_typed(numbers)
    column = Column(name, "number", values, float_bytes=numbers.itemsize if is_short(numbers.dtype) else 8)
    if numbers.dtype.kind in "iu" and numbers.itemsize == 8 and has_long_integers(values):
        return of_long_integers(replace(column, written=written_as(numbers)), options)
    return column


def level_labels(items: Any) -> list[str]:
    """The text of each item. Bytes that are not all text are given in hexadecimal, so that no two become one."""
    if getattr(getattr(items, "dtype", None), "kind", "") == "f":
        items = as_typed(np.asarray(items)).tolist()
    items = list(items)
    if not _are_binary(items):
        return [item.decode() if isinstance(item, bytes) else str(item) for item in items]
    return [_hexadecimal(item) if isinstance(item, bytes) else str(item) for item in items]


def _are_binary(items: Sequence[Any]) -> bool:
    text = b" ".join(item for item in items if isinstance(item, bytes)).decode(errors="surrogateescape")
    return not "".join(text.split()).isprintable()


def _hexadecimal(item: bytes) -> str:
    return str(UUID(bytes=item)) if len(item) == 16 else f"0x{item.hex()}"


def _column_of_objects(name: str, array: NDArray[Any], absent: Mask, options: ReadOptions) -> Column:
    items = array[~absent].tolist()
    types = set(map(type, items))
    if any(issubclass(kind, complex | np.complexfloating) for kind in types):
        raise DataError(f"'{name}' holds complex numbers. Give its real and imaginary parts as two columns.")
    if any(issubclass(kind, list | dict | set | np.ndarray) for kind in types):
        raise DataError(f"'{name}' holds collections. Give one value in each row.")
    if types != {bool} and all(issubclass(kind, Real | Decimal) for kind in types):
        numbers = np.full(len(array), np.nan, np.float32 if types == {np.float32} else np.float64)
        numbers[~absent] = np.fromiter(map(float, items), float, len(items))
        column = number_column(name, numbers, options)
        if Decimal in types or (has_long_integers(numbers) and any(issubclass(kind, Integral) for kind in types)):
            return of_long_integers(replace(column, written=written_as(array)), options)
        return column
    texts = np.full(len(array), "", object)
    texts[~absent] = level_labels(items) if types & {bytes, np.bytes_} else list(map(str, items))
    column = _column_of_text(name, texts.tolist(), options)
    if types <= {str, np.str_, bytes, np.bytes_} and options.kind_of(name) is None and _looks_coded(column, absent):
        return _column_of_levels(name, texts.tolist())
    return column


def _looks_coded(column: Column, absent: Mask) -> bool:
    """Whether text holds only a few whole numbers, as after astype(str). They are then taken as levels."""
    numbers = column.values[~column.missing]
    whole = column.kind == "number" and np.array_equal(numbers, np.floor(numbers))
    has_marks = not column.obstacles and (column.missing != absent).any()
    return whole and not has_marks and len(np.unique(numbers)) <= _MOST_CODES


def _column_of_text(name: str, texts: list[str], options: ReadOptions) -> Column:
    """Infer the type as for a file's cells, except that in a column of words, a word such as NA is never a gap."""
    if "\0" in "".join(texts):
        raise DataError(f"'{name}' holds binary data, not text.")
    column = typed_columns([name], [[packed(texts)]], options)[0] if texts else None
    if column and not (column.kind == "category" and column.assumptions):
        return column
    return _column_of_levels(name, texts)


def _column_of_levels(name: str, texts: list[str]) -> Column:
    codebook = new_codebook()
    return category_column(name, coded(texts, codebook), list(codebook))
