"""Recognising a table again without keeping any of its values."""

import hashlib
import zlib
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from orthofit.arrays import Mask
from orthofit.data.column import Column, first_appearance_codes, level_key
from orthofit.data.design_matrix import FEWEST_SHOWN
from orthofit.data.table import DataTable
from orthofit.errors import counted, quoted

_MIXER = np.uint64(0x9E3779B97F4A7C15)
_MOST_GUESSED = 20
"""A digest of more rare names than this cannot be matched by guessing, so they may as well count."""


@dataclass(frozen=True)
class ColumnDigest:
    """One column of a `Fingerprint`.

    Attributes
    ----------
    name : str
        The column's name.
    digest : str
        A short hash of its values.
    """

    name: str
    digest: str


@dataclass(frozen=True)
class Fingerprint:
    """Enough of a table to tell whether a later file holds the same data.

    Attributes
    ----------
    rows : int
        How many there were.
    columns : tuple of ColumnDigest
        Those that the analysis used.
    """

    rows: int
    columns: tuple[ColumnDigest, ...]


def fingerprint(table: DataTable, names: Iterable[str] | None = None, discreet: bool = False) -> Fingerprint:
    """Of the named columns, or of all. It depends on their values, and not on how the file spells them.

    If `discreet`, it does not depend on what rare levels are called either, so it cannot confirm a guess at one.
    """
    columns = table.columns if names is None else map(table.column, dict.fromkeys(names))
    return Fingerprint(table.n_rows, tuple(ColumnDigest(column.name, _digest(column, discreet)) for column in columns))


def secret_of(table: DataTable, names: Iterable[str]) -> bytes:
    """A digest that only someone with these columns can make. Rare levels and the order of the rows play no part."""
    rows = np.zeros(table.n_rows, np.uint64)
    for column in map(table.column, names):
        values = column.values
        if column.kind == "category":
            shown = zip(column.levels, ~_is_rare(column), strict=True)
            numbers = [zlib.crc32(level_key(level).encode(errors="replace")) if on else np.nan for level, on in shown]
            values = column.by_level(numbers)
        rows = (rows ^ (np.nan_to_num(values, nan=np.inf) + 0.0).view(np.uint64)) * _MIXER
        rows ^= rows >> np.uint64(32)
    return hashlib.sha256(np.sort(rows).astype("<u8").tobytes()).digest()


def changed_columns(saved: Fingerprint, table: DataTable) -> list[str]:
    """The saved columns that the table lacks, or has with other values."""
    return [entry.name for entry, column in _found(saved, table).items() if not (column and _holds(column, entry))]


def differences(saved: Fingerprint, table: DataTable) -> tuple[str, ...]:
    """A sentence for each way in which the table differs. Further columns are no difference."""
    sentences = []
    if table.n_rows != saved.rows:
        sentences.append(f"The file has {counted(table.n_rows, 'row')}; the analysis was saved with {saved.rows:,}.")
    found = _found(saved, table)
    if absent := [entry for entry, column in found.items() if column is None]:
        sentences.append(f"The file lacks {quoted(entry.name for entry in absent)}.")
        others = [column for column in table.columns if column not in found.values()]
        holders = {_digest(column, discreet): column.name for column in others for discreet in (False, True)}
        sentences += [
            f"The values of '{entry.name}' are now under '{holders[entry.digest]}'."
            for entry in absent
            if entry.digest in holders
        ]
    if table.n_rows == saved.rows:
        changed = [entry.name for entry, column in found.items() if column and not _holds(column, entry)]
        if len(changed) == len(found) > 1:
            sentences.append("Every column differs: the rows are in another order, or these are other data.")
        elif changed:
            sentences.append(f"Values have changed in {quoted(changed)}.")
    return tuple(sentences)


def _found(saved: Fingerprint, table: DataTable) -> dict[ColumnDigest, Column | None]:
    present = {level_key(column.name): column for column in table.columns} | dict(
        zip(table.names, table.columns, strict=True)
    )
    return {entry: present.get(entry.name) or present.get(level_key(entry.name)) for entry in saved.columns}


def _holds(column: Column, entry: ColumnDigest) -> bool:
    return any(_digest(column, discreet) == entry.digest for discreet in (False, True))


def _is_rare(column: Column) -> Mask:
    """For each level of a category."""
    return np.bincount(column.values[~column.missing].astype(np.intp), minlength=len(column.levels)) < FEWEST_SHOWN


def _digest(column: Column, discreet: bool) -> str:
    missing = column.missing
    values = column.values[~missing] + 0.0
    if column.kind == "number":
        values = values.astype(f"f{column.float_bytes}", copy=False)  # As the file stores them.
    digest = hashlib.sha256(np.packbits(missing).tobytes())
    if column.kind == "category":
        codes = values.astype(np.intp)
        renumbered = first_appearance_codes(codes)
        levels = np.zeros(renumbered.max(initial=-1) + 1, np.intp)
        levels[renumbered] = codes
        unnamed = _is_rare(column)[levels]
        unnamed &= discreet and np.count_nonzero(unnamed) <= _MOST_GUESSED
        names = (
            "" if rare else level_key(column.levels[at]) for at, rare in zip(levels.tolist(), unnamed, strict=True)
        )
        digest.update("\0".join(names).encode(errors="replace"))
        values = renumbered.astype(float)
    digest.update(values.astype("<f8", copy=False).tobytes())
    return digest.hexdigest()[:16]
