"""Controls as one-byte codes that depend on ranks alone, not on units, signs or column order."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from orthofit.arrays import Floats
from orthofit.learners.base import Training

Codes: TypeAlias = NDArray[np.uint8]

CODES = 240
"""Leaves room in a byte for the jitter that the split search adds."""

# Off centre, so that rounding never decides the side of a new value halfway between two old ones.
EDGE_POSITION = 0.4990234


@dataclass(frozen=True, eq=False)
class _Column:
    position: int
    sign: float
    edges: Floats
    codes: Codes

    def encode(self, x: Floats) -> Codes:
        return self.codes[np.searchsorted(self.edges, self.sign * x[:, self.position])]


@dataclass(frozen=True, eq=False)
class Bins:
    """The distinct, varying controls, in an order that their contents decide."""

    columns: tuple[_Column, ...]

    def encode(self, x: Floats) -> Codes:
        """Columns × rows. With no varying control there is one constant column, which never splits."""
        codes = np.zeros((max(len(self.columns), 1), len(x)), np.uint8)
        for row, column in zip(codes, self.columns, strict=False):
            row[:] = column.encode(x)
        return codes


def bin_controls(x: Floats) -> tuple[Bins, Codes]:
    distinct: dict[bytes, _Column] = {}
    for position in range(x.shape[1]):
        if column := _bin_column(x[:, position], position):
            distinct.setdefault(column.encode(x).tobytes(), column)
    contents = sorted(distinct)
    codes = np.frombuffer(b"".join(contents) or bytes(len(x)), np.uint8).reshape(-1, len(x))
    return Bins(tuple(distinct[content] for content in contents)), codes


def shared_bins(training: Training) -> tuple[Bins, Codes]:
    return training.shared("tree bins", lambda: bin_controls(training.x))


def _bin_column(values: Floats, position: int) -> _Column | None:
    # A column and its negative are turned the same way: rising at their first change.
    changed = values[np.argmax(values != values[0])]
    if changed == values[0]:
        return None
    sign = 1.0 if changed > values[0] else -1.0
    levels, counts = np.unique(sign * values, return_counts=True)
    codes = _level_codes(counts)
    last = np.flatnonzero(np.diff(codes))
    below, above = levels[last], levels[last + 1]
    edges = np.minimum(below + EDGE_POSITION * (above - below), np.nextafter(above, below))
    return _Column(position, sign, edges, np.append(codes[last], codes[-1]))


def _level_codes(counts: NDArray[np.intp]) -> Codes:
    """Spread over the whole range, so that a coarser grid still tells a few levels apart."""
    if len(counts) <= CODES:
        return (np.arange(len(counts)) * (CODES - 1) // (len(counts) - 1)).astype(np.uint8)
    rank = (np.cumsum(counts) - counts / 2) / counts.sum()
    # Narrower bins in the tails, where equal counts would span the widest ranges.
    return ((1 + np.sqrt(rank) - np.sqrt(1 - rank)) * (CODES / 2)).astype(np.uint8)
