"""A table's time column: asking which it is, and finding each row's earlier or later one."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import TypeAlias

import numpy as np

from orthofit.arrays import Floats, Ints, Mask
from orthofit.data.clocks import BULK
from orthofit.data.column import Column, first_appearance_codes
from orthofit.data.column_names import TIME, suggests
from orthofit.data.periods import Periods, shifted_rows
from orthofit.data.repeated_rows import strays_in
from orthofit.data.roles import Roles
from orthofit.data.sample import Sample
from orthofit.data.table import DataTable
from orthofit.data.time_parts import joined_time
from orthofit.errors import DataError, Fix, SettingError

_MOST_TRIED, _MOST_OFFERED = 200, 4

Computation: TypeAlias = Callable[[Ints, Periods, Ints | None], Floats]
"""Gives a value for each of some rows of a table, from their positions, their periods and any units."""


def time_question(sample: Sample, needing: str) -> SettingError:
    """The refusal of a sample that has no time. `needing` is the subject and verb of its first sentence."""
    if sample.rows is None:
        return _question(needing, [])
    return _question(needing, _candidates(sample.columns, sample.rows, sample.unit.codes if sample.unit else 0))


def _question(needing: str, names: list[str], *settings: tuple[str, object]) -> SettingError:
    return SettingError(
        f"{needing} the column that holds the time, since the order of the rows is never taken for it. Name that "
        "column or, if the rows are in time order, add one that numbers them.",
        [Fix(f"The time is '{name}'", settings=(*settings, ("roles.time", name))) for name in names],
    )


def _candidates(columns: Iterable[Column], rows: Ints, units: Ints | int) -> list[str]:
    """Columns that give each row a period of its own. A bare counter may only number the rows, and is not offered."""
    found = []
    for column in [each for each in columns if not (each.obstacles or each.origins)][:_MOST_TRIED]:
        known, named = ~column.missing[rows], suggests(column.name, TIME)
        if len(np.unique((column.values[rows] + 1j * units)[known])) < max(BULK * len(rows), 1):
            continue
        with suppress(DataError):
            time = Periods.of(column.take(rows[known]))
            regular = column.kind == "date" or 2 * len(np.unique(time.index)) > time.index.max()
            if regular and (time.unit or named):
                found.append((not time.unit, not named, column.name))
    return [name for *_, name in sorted(found)[:_MOST_OFFERED]]


def time_in(table: DataTable, roles: Roles, rows: Ints | slice = slice(None)) -> Column:
    """The time in those rows, as one column even if the table has it in several."""
    first, *parts = (table.column(name).take(rows) for name in roles.times)
    return joined_time(first, parts)


def along_time(table: DataTable, roles: Roles | None, kept: Mask, needing: str, compute: Computation) -> Floats:
    """Compute a derived column in the rows that have a time; the others get NaN. `needing` begins any refusal.

    Rows that are not kept take part too, unless that fails, as when their times are unreadable or repeated.
    """
    unit = table.column(roles.unit) if roles and roles.unit else None
    units = first_appearance_codes(unit.values) if unit else None
    if roles is None or not roles.times:
        names = _candidates(table.columns, np.flatnonzero(kept), 0 if units is None else units[kept])
        design = [] if roles and (roles.unit or roles.fixed_effects) else [("design", "series")]
        raise _question(needing, names, *design)
    placed = ~unit.missing if unit else np.ones(table.n_rows, bool)
    for column in map(table.column, roles.times):
        column.check_usable(table.row_name, kept)
        placed &= ~column.missing

    def among(rows: Ints) -> Floats:
        values = np.full(table.n_rows, np.nan)
        if len(rows):
            values[rows] = compute(
                rows, Periods.of(time_in(table, roles, rows)), None if units is None else units[rows]
            )
        return values

    with suppress(DataError):
        return among(np.flatnonzero(placed))
    return among(np.flatnonzero(placed & kept))


def other_rows(table: DataTable, roles: Roles | None, kept: Mask, by: int, name: str) -> Ints:
    """For the derived column `name`: each row's row of the same unit `by` periods later; −1 where there is none."""
    needing = f"'{name}' looks at other periods, so it needs"
    found = along_time(table, roles, kept, needing, partial(_other_rows_among, table, by))
    return np.nan_to_num(found, nan=-1).astype(np.intp)


def _other_rows_among(table: DataTable, by: int, rows: Ints, periods: Periods, units: Ints | None) -> Floats:
    try:
        others = shifted_rows(periods, units, by)
    except DataError:
        if strays := strays_in(units, periods.index, [each.values[rows] for each in table.columns]):
            fixes = [strays.leaving_out(table.row_numbers[rows])]
            advice = "Lags and leads are then ambiguous. Correct those rows, or leave them out."
            raise strays.question(lambda at: table.row_name(rows[at]), advice, fixes) from None
        raise
    return np.where(others >= 0, rows[others], np.nan)
