"""Pairing the rows of pandas inputs by label, never by position."""

from collections.abc import Mapping
from typing import Any

from orthofit.arrays import Ints
from orthofit.errors import DataError, counted, quoted


def index_of(values: Any) -> Any:
    """The row labels of a pandas object or a dictionary of them; None for anything else."""
    if isinstance(values, Mapping):
        return next((index for index in map(index_of, values.values()) if index is not None), None)
    return values.index if hasattr(values, "iloc") else None


def in_order(values: Any, index: Any, role: str, anchor: str) -> Any:
    """The values in the order of `index`; the same object if they are in that order already."""
    own = index_of(values)
    if own is None or index is None:
        return values
    if isinstance(values, Mapping):
        parts = {name: in_order(part, index, f"'{name}'", anchor) for name, part in values.items()}
        return values if all(parts[name] is values[name] for name in parts) else parts
    if own.equals(index):
        return values
    check_length(len(own), len(index), role, anchor)
    advice = "Give them one index, or pass plain arrays (.to_numpy()) to pair the rows by position."
    if not (own.is_unique and index.is_unique):
        raise DataError(
            f"The index of {role} differs from that of {anchor}, and repeated labels leave no way "
            f"to align them. {advice}"
        )
    positions = own.get_indexer(index)
    if (positions < 0).any():
        raise DataError(
            f"The index of {role} lacks labels that {anchor} has ({quoted(index[positions < 0])}). {advice}"
        )
    return values.iloc[positions]


def on_one_index(inputs: Mapping[str, Any]) -> tuple[dict[str, Any], Any]:
    """The inputs in the order of the first that has an index, and that index."""
    labelled = [role for role, values in inputs.items() if index_of(values) is not None]
    if not labelled:
        return dict(inputs), None
    index = index_of(inputs[labelled[0]])
    ordered = {role: in_order(values, index, role, labelled[0]) for role, values in inputs.items()}
    moved = [role for role in inputs if ordered[role] is not inputs[role]]
    plain = [role for role in inputs if role not in labelled]
    if moved and plain:
        raise DataError(
            f"{labelled[0]} and {moved[0]} have the same labels in different orders, and {plain[0]} has "
            f"no index to tell which order it follows. Give {plain[0]} an index, or sort them all alike."
        )
    return ordered, index


def in_rows_analysed(values: Any, index: Any, rows: Ints, role: str) -> Any:
    """Take those rows of the data from a column, which may have all the data's rows or only the ones analysed.

    `index` is the data's pandas index, or a `range` if they have none.
    """
    if len(values) not in (len(index), len(rows)):
        raise DataError(
            f"{role} has {counted(len(values), 'row')}, but the data have {len(index):,}, of which {len(rows):,} "
            "were analysed. Give the column's name, or a value for every row of the data."
        )
    whole, own = len(values) == len(index), index_of(values)
    if own is None:
        if not whole:
            return values
        return [values[row] for row in rows] if isinstance(values, list | tuple) else values[rows]
    if not isinstance(index, range):
        values = in_order(values, index if whole else index[rows], role, "the data")
    elif own.tolist() != (list(index) if whole else rows.tolist()):
        raise DataError(
            f"{role} has an index of its own, but the data have none to match it with. Give the column's name, or "
            "pass a plain array (.to_numpy()) in the order of the data's rows."
        )
    return values.iloc[rows] if whole else values


def check_length(rows: int, expected: int, role: str, anchor: str) -> None:
    if rows != expected:
        raise DataError(
            f"{role} has {counted(rows, 'row')} but {anchor} has {expected:,}. All inputs must have the same length."
        )
