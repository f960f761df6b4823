"""Small descriptions of a table, for showing it before anything is estimated."""

from dataclasses import dataclass

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.data.column import Column, Kind, number_label
from orthofit.data.identifiers import is_id_like
from orthofit.data.missing_codes import suspected_codes
from orthofit.data.reference_levels import default_reference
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
    apart: tuple[int, int]
    """How many codes and wild values lie below those in the histogram, and how many above."""
    codes: tuple[str, ...]
    """Values that look like codes for no answer."""
    label: str
    """What the file calls it in full."""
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


def preview(table: DataTable, count: int = 20) -> Preview:
    positions = range(table.n_rows)[:count]
    rows = tuple(tuple(_cell(column, at) for column in table.columns) for at in positions)
    return Preview(table.names, tuple(int(table.row_numbers[at]) for at in positions), rows)


def _cell(column: Column, position: int) -> str:
    unread = (obstacle.cells.get(position) for obstacle in column.obstacles if obstacle.cells and not column.origins)
    return next(filter(None, unread), column.label(column.values[position]))


def summarise(table: DataTable) -> tuple[ColumnSummary, ...]:
    return tuple(_summary(table, column) for column in table.columns)


def _summary(table: DataTable, column: Column) -> ColumnSummary:
    present = column.values[~column.missing]
    is_category = column.kind == "category"
    values, counts = _tally(present, is_category)
    listed = np.sort(np.argsort(-counts, kind="stable")[:_LEVELS_LISTED])
    levels = tuple((column.label(values[at]), int(counts[at])) for at in listed)
    histogram, span, apart, codes = counts[listed][:_BINS], None, (0, 0), suspected_codes(column)
    if len(present) and not is_category:
        span = column.label(present.min()), column.label(present.max())
        usual, apart = _usual(present, codes)
        histogram = (
            counts[(values >= usual.min()) & (values <= usual.max())] if 0 < len(counts) <= _BINS else _binned(usual)
        )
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
        apart=apart,
        codes=tuple(map(number_label, codes)),
        label=table.labels.get(column.name, ""),
        id_like=is_id_like(column),
        two_values=_reference_first(levels[0][0], levels[1][0], column) if len(values) == 2 else None,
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


def _usual(present: Floats, codes: tuple[float, ...]) -> tuple[Floats, tuple[int, int]]:
    """The values without codes and wild cells, which would squeeze the rest into one bar; and how many those are."""
    kept = present[~np.isin(present, codes)] if codes else present
    few = np.sort(kept[:: max(1, len(kept) // 5000)]) if len(kept) else present
    low, high = few[len(few) // 50] / 8, few[-1 - len(few) // 50] / 8
    if high > low:
        kept = kept[(kept / 8 >= low - 3 * (high - low)) & (kept / 8 <= high + 3 * (high - low))]
    kept = kept if len(kept) else present
    below = int(np.count_nonzero(present < kept.min()))
    return kept, (below, len(present) - len(kept) - below)


def _binned(present: Floats) -> Ints:
    # Scaled first, so that the widest of ranges cannot overflow.
    scaled = present / (np.abs(present).max() or 1.0)
    bins = ((scaled - scaled.min()) / (np.ptp(scaled) or 1.0) * _BINS).astype(np.intp)
    return np.bincount(np.minimum(bins, _BINS - 1))


def _reference_first(first: str, second: str, column: Column) -> tuple[str, str]:
    return (second, first) if default_reference((first, second), bool(column.codes), column.name) else (first, second)
