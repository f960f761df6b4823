"""Small descriptions of a table, for showing it before anything is estimated."""

from dataclasses import dataclass

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.data import encoding
from orthofit.data.column import Column, Kind
from orthofit.data.identifiers import is_id_like
from orthofit.data.table import DataTable
from orthofit.errors import Fix

_BINS = 16
_LEVELS_LISTED = 50


@dataclass(frozen=True)
class ColumnSummary:
    name: str
    kind: Kind
    missing: int
    distinct: int | None
    """None for numbers or dates with too many values to list."""
    levels: tuple[tuple[str, int], ...]
    """Values and their counts: all of them in order if there are few, else a category's commonest."""
    span: tuple[str, str] | None
    """The least and greatest number or date."""
    histogram: tuple[int, ...]
    id_like: bool
    two_values: tuple[str, str] | None
    """The default reference level, then the other."""
    problem: str | None
    """Why it cannot be used as it stands."""
    fixes: tuple[Fix, ...]


@dataclass(frozen=True)
class Preview:
    names: tuple[str, ...]
    row_numbers: tuple[int, ...]
    rows: tuple[tuple[str, ...], ...]
    """Cells as they were understood; empty where a value is missing."""


def preview(table: DataTable, count: int = 20, start: int = 0) -> Preview:
    positions = range(table.n_rows)[start : start + count]
    rows = tuple(tuple(_cell(column, at) for column in table.columns) for at in positions)
    return Preview(table.names, tuple(int(table.row_numbers[at]) for at in positions), rows)


def _cell(column: Column, position: int) -> str:
    unread = (obstacle.cells.get(position) for obstacle in column.obstacles if obstacle.cells and not column.origin)
    return next(filter(None, unread), column.label(column.values[position]))


def summarise(table: DataTable) -> tuple[ColumnSummary, ...]:
    return tuple(_summary(table, column) for column in table.columns)


def _summary(table: DataTable, column: Column) -> ColumnSummary:
    present = column.values[~column.missing]
    is_category = column.kind == "category"
    values, counts = _tally(present, is_category)
    listed = np.sort(np.argsort(-counts, kind="stable")[:_LEVELS_LISTED])
    levels = tuple((column.label(values[at]), int(counts[at])) for at in listed)
    histogram, span = counts[listed][:_BINS], None
    if len(present) and not is_category:
        span = column.label(present.min()), column.label(present.max())
        histogram = counts if 0 < len(counts) <= _BINS else _binned(present)
    problems = [(text, entry.fixes) for entry in column.obstacles if (text := entry.message(table.row_name))]
    problem, fixes = problems[0] if problems else (None, ())
    return ColumnSummary(
        name=column.name,
        kind=column.kind,
        missing=table.n_rows - len(present),
        distinct=len(values) if len(values) or not len(present) else None,
        levels=levels,
        span=span,
        histogram=tuple(histogram.tolist()),
        id_like=is_id_like(column),
        two_values=_reference_first(levels[0][0], levels[1][0]) if len(values) == 2 else None,
        problem=problem,
        fixes=fixes,
    )


def _tally(present: Floats, is_category: bool) -> tuple[Floats, Ints]:
    """The distinct values and their counts; none for numbers that have many."""
    if is_category:
        counts = np.bincount(present.astype(np.intp))
        return np.flatnonzero(counts).astype(float), counts[counts > 0]
    # Looking at the first rows saves sorting most columns of measurements.
    for part in (present[:1000], present):
        values, counts = np.unique(part, return_counts=True)
        if len(values) > _LEVELS_LISTED:
            return values[:0], counts[:0]
    return values, counts


def _binned(present: Floats) -> Ints:
    # Scaled first, so that the widest of ranges cannot overflow.
    scaled = present / np.abs(present).max()
    bins = ((scaled - scaled.min()) / np.ptp(scaled) * _BINS).astype(np.intp)
    return np.bincount(np.minimum(bins, _BINS - 1))


def _reference_first(first: str, second: str) -> tuple[str, str]:
    return (second, first) if encoding.default_reference((first, second)) else (first, second)
