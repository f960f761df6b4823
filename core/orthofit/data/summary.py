"""Small descriptions of a table, for showing it before anything is estimated."""

from dataclasses import dataclass

import numpy as np

from orthofit.data import encoding
from orthofit.data.column import Column, Kind
from orthofit.data.table import DataTable
from orthofit.errors import Fix

_BINS = 16
_LEVELS_LISTED = 50


@dataclass(frozen=True)
class ColumnSummary:
    name: str
    kind: Kind
    missing: int
    distinct: int
    levels: tuple[tuple[str, int], ...]
    """Values and their counts: all of them in order if there are few, else a category's commonest."""
    span: tuple[str, str] | None
    """The least and greatest number or date."""
    histogram: tuple[int, ...]
    id_like: bool
    two_values: tuple[str, str] | None
    """The default reference level, then the other."""
    width: int
    """How many columns it becomes as a control."""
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


def summarise(table: DataTable, pool_below: int = encoding.POOL_BELOW) -> tuple[ColumnSummary, ...]:
    return tuple(_summary(table, column, pool_below) for column in table.columns)


def _summary(table: DataTable, column: Column, pool_below: int) -> ColumnSummary:
    present = column.values[~column.missing]
    if column.kind == "category":
        counts = np.bincount(present.astype(np.intp))
        values, counts = np.flatnonzero(counts).astype(float), counts[counts > 0]
        listed = np.sort(np.argsort(-counts, kind="stable")[:_LEVELS_LISTED])
        histogram, span = np.sort(counts)[::-1][:_BINS], None
        pooled = len(encoding.rare_levels(counts, pool_below))
        width = max(len(counts) - max(pooled, 1), 0)
    else:
        values, counts = np.unique(present, return_counts=True)
        listed = np.arange(len(values) if len(values) <= _LEVELS_LISTED else 0)
        span = (column.label(values[0]), column.label(values[-1])) if len(values) else None
        histogram, width = counts, 1
        if len(values) > _BINS:
            # Halved, so that the widest of ranges cannot overflow.
            share = (values / 2 - values[0] / 2) / (values[-1] / 2 - values[0] / 2)
            histogram = np.bincount(np.minimum(share * _BINS, _BINS - 1).astype(np.intp), counts).astype(np.intp)
    levels = tuple((column.label(values[at]), int(counts[at])) for at in listed)
    problems = [(text, entry.fixes) for entry in column.obstacles if (text := entry.message(table.row_name))]
    problem, fixes = problems[0] if problems else (None, ())
    return ColumnSummary(
        name=column.name,
        kind=column.kind,
        missing=table.n_rows - len(present),
        distinct=len(values),
        levels=levels,
        span=span,
        histogram=tuple(histogram.tolist()),
        id_like=encoding.is_id_like(column),
        two_values=_reference_first(levels[0][0], levels[1][0]) if len(values) == 2 else None,
        width=width,
        problem=problem,
        fixes=fixes,
    )


def _reference_first(first: str, second: str) -> tuple[str, str]:
    return (second, first) if encoding.default_reference((first, second)) else (first, second)
