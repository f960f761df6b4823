"""Columns that name their rows rather than measure them."""

import re
from contextlib import suppress
from dataclasses import replace

import numpy as np

from orthofit.arrays import Floats, Mask
from orthofit.data.column import Column
from orthofit.data.column_names import TIME, suggests
from orthofit.data.exact_labels import as_identifier
from orthofit.data.periods import clock_of
from orthofit.data.roles import Roles, role_called
from orthofit.data.steps import Preparation
from orthofit.data.table import DataTable
from orthofit.data.time_codes import UnclearTimeError
from orthofit.errors import Finding, removal

_FEWEST_ROWS = 30
_ID_NAME = re.compile(r"(^|[\W_])(id|index|row)($|[\W_])|^column 1$", re.IGNORECASE)
_LABEL_NAME = re.compile(
    r"(\b(id|code|fips)|^\s*(row|rownames|column|unnamed|group|cluster|block|site|unit|school|class|village|state|county"
    r"|firm|household|family)(id)?)\s*$"
)
"""Names that cannot be those of a score. "Poverty index" and "class size" can."""

_EARLIEST_YEAR, _LATEST_YEAR = 1600, 2100


def with_exact_identifiers(table: DataTable, roles: Roles | None, preparation: Preparation) -> DataTable:
    """The table with each column that groups rows as exact labels. Derived columns are not in it yet."""
    grouping = {table.find(step.column) for step in preparation.merged}
    pairs = (step for step in preparation.derived if step.operation == "pair")
    grouping |= {table.find(name) for step in pairs for name in (step.column, step.other or step.column)}
    if roles:
        groups = (names for role, names in roles.by_role().items() if role_called(role).holds == "groups")
        grouping |= {table.find(name) for names in groups for name in names}
        grouping |= {each for each in map(table.find, roles.controls) if each and each.kind == "category"}
    return replace(table, columns=tuple(as_identifier(each) if each in grouping else each for each in table.columns))


def is_named_as_label(name: str) -> bool:
    """Whether the name says that the column's numbers only tell rows or groups apart."""
    return suggests(name, _LABEL_NAME)


def is_id_like(column: Column) -> bool:
    """Whether the column names its rows. The time of a series differs in every row too, but it measures something."""
    return _differs_in_every_row(column) and not _is_time(column)


def _is_time(column: Column) -> bool:
    if is_named_as_label(column.name):
        return False
    if column.kind == "number":
        low, high = np.nanmin(column.values), np.nanmax(column.values)
        return bool(low >= _EARLIEST_YEAR and high <= _LATEST_YEAR) or suggests(column.name, TIME)
    some = np.unique(column.values[~column.missing][:_FEWEST_ROWS])
    with suppress(UnclearTimeError):
        return bool(clock_of(replace(column, values=some), np.ones(len(some), np.intp)).unit)
    return False


def _differs_in_every_row(column: Column) -> bool:
    if len(column.values) < _FEWEST_ROWS or column.kind == "date":
        return False
    start = column.values[:_FEWEST_ROWS]
    if column.kind == "number" and not may_be_ids(start[~np.isnan(start), None])[0]:
        return False
    values = column.values[~column.missing]
    if len(values) < _FEWEST_ROWS:
        return False
    if column.kind == "category":
        return bool(np.count_nonzero(np.bincount(values.astype(np.intp))) > len(values) / 2)
    dense = values.max() < values.min() + 1.5 * len(values)
    whole = (values == np.floor(values)).all()
    return bool(whole and (dense or _ID_NAME.search(column.name)) and len(np.unique(values)) == len(values))


def may_be_ids(matrix: Floats) -> Mask:
    """A cheap first look at each column: do its first rows hold distinct whole numbers?"""
    start = np.sort(matrix[:_FEWEST_ROWS], axis=0)
    return (start == np.floor(start)).all(axis=0) & (start[1:] != start[:-1]).all(axis=0)


def id_findings(column: Column, role: str) -> list[Finding]:
    """About a column of numbers."""
    if column.kind != "number" or not is_id_like(column):
        return []
    message = f"The {role} '{column.name}' looks like an identifier: it is a different whole number in every row."
    if role != "control":
        remedy = "Unless it measures something, such as a rank or time, the estimate means nothing."
        return [Finding(f"id_like_{role}", "warning", message, remedy)]
    remedy = (
        "An identifier adjusts for nothing, and gives the treatment away if the rows were sorted by it. "
        "Remove it unless it measures something, such as time."
    )
    return [Finding("id_like_control", "note", message, remedy, (removal(column.name),))]
