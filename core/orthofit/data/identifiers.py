"""Columns that name their rows rather than measure them."""

import re
from dataclasses import replace

import numpy as np

from orthofit.arrays import Floats, Mask
from orthofit.data.column import Column
from orthofit.data.exact_labels import as_identifier
from orthofit.data.roles import Roles, role_called
from orthofit.data.steps import Preparation
from orthofit.data.table import DataTable
from orthofit.errors import Finding, removal

_FEWEST_ROWS = 30
_ID_NAME = re.compile(r"(^|[\W_])(id|index|row)($|[\W_])|^column 1$", re.IGNORECASE)


def with_exact_identifiers(table: DataTable, roles: Roles | None, preparation: Preparation) -> DataTable:
    """The table with each column that groups rows as exact labels. Derived columns are not in it yet."""
    grouping = {table.find(step.column) for step in preparation.merged}
    if roles:
        groups = (names for role, names in roles.by_role().items() if role_called(role).holds == "groups")
        grouping |= {table.find(name) for names in groups for name in names}
        grouping |= {each for each in map(table.find, roles.controls) if each and each.kind == "category"}
    return replace(table, columns=tuple(as_identifier(each) if each in grouping else each for each in table.columns))


def is_id_like(column: Column) -> bool:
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
