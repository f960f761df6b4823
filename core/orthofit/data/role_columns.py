"""The columns in the roles that models declare, in the form that each role asks for."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from orthofit.data.column import Column
from orthofit.data.design_matrix import contrast_block
from orthofit.data.roles import Role, model_roles
from orthofit.data.steps import Reference
from orthofit.errors import DataError, Fix, quoted


def model_role_columns(
    columns: Mapping[str, Sequence[Column]], references: Mapping[str, str]
) -> dict[str, tuple[Column, ...]]:
    """What `Sample.by_role` holds. `columns` are in the sample's rows, under each role's noun."""
    return {
        name: tuple(_as_declared(column, role, references.get(column.name)) for column in columns[role.noun])
        for name, role in model_roles().items()
        if columns.get(role.noun)
    }


def _as_declared(column: Column, role: Role, reference: str | None) -> Column:
    if column.missing.all():
        raise DataError(f"The {role.noun} '{column.name}' has no values in the rows analysed.")
    if role.holds == "groups":
        return column.as_category()
    if role.holds != "numbers":
        return column
    if reference is not None or (column.kind == "category" and len(column.as_category().levels) == 2):
        return _indicator(column.as_category(), role, reference)
    if (numbers := column.as_number()).kind == "category":
        raise DataError(f"The {role.noun} '{column.name}' must hold numbers, or have just two levels.")
    return numbers


def _indicator(column: Column, role: Role, reference: str | None) -> Column:
    """0 at the reference level and 1 at the other. A guess could turn the answer round, so none is made."""
    if len(column.levels) != 2:
        raise DataError(f"The {role.noun} '{column.name}' has a reference level, so it must have just two levels.")
    block = contrast_block(column, role.noun, reference)
    if block.variables[0].reference_is_guess:
        raise DataError(
            f"The {role.noun} '{column.name}' has the levels {quoted(column.levels)}, and it is not clear which counts "
            "as 0. Make that one the reference level, or code the column as 0 and 1.",
            [
                Fix(f"'{level}' counts as 0", additions=(("preparation.references", Reference(column.name, level)),))
                for level in column.levels
            ],
        )
    values = np.where(column.missing, np.nan, column.values == block.marked)
    return replace(column, kind="number", values=values, levels=(), codes=())
