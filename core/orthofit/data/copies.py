"""Rows that are copies of earlier ones, as a careless merge leaves them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from orthofit.arrays import Floats, Ints, Mask
from orthofit.data.column import Column
from orthofit.data.identifiers import is_id_like
from orthofit.numerics.products import row_chunks


def row_hashes(*blocks: Floats) -> NDArray[np.uint64]:
    """A number for each row of these matrices, which is equal for rows that match in all of them."""
    hashes = np.zeros(len(blocks[0]), dtype=np.uint64)
    rng = np.random.default_rng(0)
    for block in blocks:
        multipliers = rng.integers(2**63, size=block.shape[1], dtype=np.uint64) | np.uint64(1)
        for chunk in row_chunks(len(block), block.shape[1]):
            own = block[chunk]
            bits = np.where(own == own, own + 0.0, np.inf).view(np.uint64)
            hashes[chunk] += ((bits ^ (bits >> np.uint64(32))) * multipliers).sum(axis=1)
    return hashes


def count_of_repeats(keys: NDArray[np.generic]) -> int:
    """How many of the keys equal an earlier one."""
    ordered = np.sort(keys)
    return int(np.count_nonzero(ordered[1:] == ordered[:-1]))


def matches(column: Floats, *rest: Floats) -> tuple[NDArray[np.uint64], int]:
    """Each row's hash, and how many rows would match by chance, as shuffling the first column shows."""
    own, others = row_hashes(column[:, None]), row_hashes(*rest) * np.uint64(3)
    return own + others, count_of_repeats(np.random.default_rng(0).permutation(own) + others)


def widening(hashes: NDArray[np.uint64]) -> float:
    """By what share an interval should be wider, if rows that match are one observation."""
    copies = np.unique(hashes, return_counts=True)[1]
    return float(np.sqrt(copies @ copies / len(hashes)) - 1)


def numbers_rows(column: Column) -> bool:
    """Whether a column gives every row a number of its own, as one that was added after the copying would."""
    return column.kind == "number" and is_id_like(column)


def copied_rows(columns: Sequence[Column], rows: Ints) -> Mask:
    """Which of those rows match an earlier one in every column, apart from any that only numbers the rows."""
    hashes = row_hashes(np.zeros((len(rows), 1)))
    for column in (each for each in columns if not (each.origins or numbers_rows(each))):
        hashes = hashes * np.uint64(0x9E3779B97F4A7C15) + row_hashes(column.values[rows, None])
    copied = np.ones(len(rows), bool)
    copied[np.unique(hashes, return_index=True)[1]] = False
    return copied
