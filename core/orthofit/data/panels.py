"""Noticing that a table follows the same units over time."""

import re
from collections.abc import Collection
from functools import cache
from typing import NamedTuple

import numpy as np

from orthofit.data.column import Column
from orthofit.data.table import DataTable
from orthofit.errors import Finding, Fix

TIME_NAME = re.compile(r"(?<![a-z])(year|yr|wave|time|period|month|quarter|qtr|week|day|date|round|visit|t)(?![a-z])")
_FIRST_YEAR, _LAST_YEAR = 1800, 2100
_FEWEST_UNITS = 8
_LEAST_FILLED = 0.4
"""Of all pairs of a unit and a time. Sparser pairs can be all different by chance."""

_MOST_COLUMNS, _MOST_ROWS = 60, 20_000
"""Looked at. The first rows of a longer table are a first test, which most columns fail."""


class Panel(NamedTuple):
    """Two columns that identify each row between them."""

    unit: str
    time: str
    n_units: int
    n_periods: int

    @property
    def description(self) -> str:
        return (
            f"These data seem to follow {self.n_units:,} units of '{self.unit}' over {self.n_periods:,} periods of "
            f"'{self.time}'"
        )

    @property
    def fix(self) -> Fix:
        settings = (("design", "panel"), ("roles.unit", self.unit), ("roles.time", self.time))
        return Fix("Treat as the same units over time", settings=settings)

    @property
    def finding(self) -> Finding:
        return Finding(
            "looks_like_panel",
            "warning",
            f"{self.description}, but the rows are taken as separate.",
            f"Name '{self.unit}' as the unit and '{self.time}' as the time. For a policy that began at some date, also "
            "choose difference in differences (the model 'did').",
            (self.fix,),
        )


def panel_in(table: DataTable, barred: Collection[str] = ()) -> Panel | None:
    """The first pair of columns that looks like a unit and a time, other than the barred ones."""
    columns = [column for column in table.columns if column.name not in barred and not column.obstacles]
    times = [column for column in columns if may_be_time(column)][:3]
    units = [column for column in columns[:_MOST_COLUMNS] if times and _is_whole(column) and not may_be_time(column)]

    @cache
    def codes(column: Column) -> np.ndarray:
        return np.unique(column.values, return_inverse=True, equal_nan=False)[1]

    for time in times:
        for unit in units:
            if _has_twins(unit.values[:_MOST_ROWS] + 1j * time.values[:_MOST_ROWS]):
                continue
            n_units, n_periods = (int(codes(column).max()) + 1 for column in (unit, time))
            full = table.n_rows >= max(_LEAST_FILLED * n_units * n_periods, 1.5 * n_units) and n_units >= _FEWEST_UNITS
            if full and np.bincount(codes(unit) * n_periods + codes(time)).max() == 1:
                return Panel(unit.name, time.name, n_units, n_periods)
    return None


def _has_twins(pairs: np.ndarray) -> bool:
    return len(np.unique(pairs[:500])) < len(pairs[:500]) or len(np.unique(pairs)) < len(pairs)


def _is_whole(column: Column) -> bool:
    start = column.values[:200]
    return bool((start == np.floor(start)).all())


def may_be_time(column: Column) -> bool:
    start = column.values[:200]
    years = column.kind == "number" and bool(((start >= _FIRST_YEAR) & (start <= _LAST_YEAR)).all())
    return column.kind == "date" or (_is_whole(column) and (years or bool(TIME_NAME.search(column.name.lower()))))
