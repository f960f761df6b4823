"""The histogram search for splits that every kind of tree uses.

A row's weight and weighted target travel in one float: the weight as a whole number, the target as a
fixed-point fraction. One `bincount` then sums both, and every sum is exact. Equal splits therefore tie
exactly, and rounding in the inputs (other units, another processor) does not change which one wins.
"""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from orthofit.arrays import Floats, Ints
from orthofit.learners.trees.binning import Codes
from orthofit.numerics.averages import totals

Scalar = TypeVar("Scalar", bound=np.generic)

NEVER = 255
"""The threshold of a node that sends every row left."""

# What a tree's weights and absolute targets sum to. Not round, which keeps tidy data off rounding edges.
WEIGHT_TOTAL = 2.0**23 * 0.9171828183
TARGET_TOTAL = 2.0**27 * 0.9141592654
TARGET_UNIT = 2.0**-29

CACHED_CELLS = 1 << 16
"""Arrays of about this many numbers stay in the processor's cache."""


@dataclass(frozen=True, eq=False)
class Splits:
    """For each node. Rows whose code exceeds the threshold go right."""

    slot: Ints
    """Which of the candidate columns."""
    threshold: Codes
    gains: Floats
    """Nodes × candidates: the most that each could gain."""
    weights: Floats
    """Nodes × 2: what goes left and right."""


def gather(values: NDArray[Scalar], index: Ints, axis: int | None = None) -> NDArray[Scalar]:
    """In WebAssembly this mode of `take` is nearly twice as fast as the default."""
    return values.take(index, axis=axis, mode="wrap")


def pack(weights: Floats, weighted_targets: Floats, min_samples_leaf: int) -> tuple[Floats, Floats]:
    """Trees × rows in packed form, and for each tree the packed weight of that many average rows."""
    whole = np.rint(weights * (WEIGHT_TOTAL / _tree_sums(weights)))
    packed = weighted_targets * (TARGET_TOTAL / _tree_sums(np.abs(weighted_targets)))
    np.rint(packed, out=packed)
    packed *= TARGET_UNIT
    packed += whole
    average = whole.sum(axis=1) / np.maximum(np.count_nonzero(weights, axis=1), 1)
    # The margin keeps rounding from deciding whether exactly that many rows are enough.
    return packed, np.ceil((min_samples_leaf - 0.37) * average)


def _tree_sums(values: Floats) -> Floats:
    return np.maximum(values.sum(axis=1, keepdims=True), 1e-200)


@dataclass(frozen=True)
class Grid:
    """Codes merged in runs of `2 ** shift`. Moving the runs from tree to tree restores the resolution."""

    shift: int
    turn: int

    @classmethod
    def for_nodes_of(cls, rows: float, turn: int) -> "Grid":
        """A grid whose histograms cost less to search than to fill."""
        return cls(sum(rows < limit for limit in (150, 1000, 3000, 8000)), turn)

    @property
    def width(self) -> int:
        return 256 >> self.shift

    @property
    def jitter(self) -> int:
        return self.turn * 7 % (1 << self.shift)

    def cells(self, codes: Codes) -> Codes:
        return (codes + np.uint8(self.jitter)) >> np.uint8(self.shift)

    def last_code(self, cell: Ints) -> Ints:
        return ((cell + 1) << self.shift) - (1 + self.jitter)


def histograms(cells: Codes, node: Ints, packed: Floats, nodes: int, width: int) -> Floats:
    """Running sums, as nodes × candidates × cells, from `cells` of candidates × rows."""
    candidates, rows = cells.shape
    step = min(max(CACHED_CELLS // 4 // rows, 1), candidates)
    index = node * width + (np.arange(step) * (nodes * width))[:, None]
    values = np.tile(packed, step) if step > 1 else packed
    sums = np.empty((nodes, candidates, width))
    for first in range(0, candidates, step):
        block = cells[first : first + step]
        flat = block.astype(np.intp)
        flat += index[: len(block)]
        counted = totals(flat.ravel(), values[: block.size], len(block) * nodes * width)
        np.cumsum(counted.reshape(-1, nodes, width).swapaxes(0, 1), axis=2, out=sums[:, first : first + step])
    return sums


def best_splits(sums: Floats, least_weight: Floats, grid: Grid) -> Splits:
    """The split of each node that most reduces squared error and leaves enough weight on both sides."""
    each = np.arange(len(sums))
    step = max(CACHED_CELLS // 2 // sums[0].size, 1)
    found = [_best_cells(sums[at : at + step], least_weight[at : at + step]) for at in each[::step]]
    cells, gains = (np.concatenate(part) for part in zip(*found, strict=True))
    slot = gains.argmax(axis=1)
    cell, chosen = cells[each, slot], sums[each, slot]
    # Cut in the middle of any run of empty cells.
    cell += ((chosen == chosen[each, cell][:, None]).sum(axis=1) - 1) // 2
    gainful = gains[each, slot] > 0
    threshold = np.where(gainful, grid.last_code(cell), NEVER).astype(np.uint8)
    left = np.rint(chosen[each, np.where(gainful, cell, -1)])
    return Splits(slot, threshold, gains, np.column_stack([left, np.rint(chosen[:, -1]) - left]))


def _best_cells(sums: Floats, least_weight: Floats) -> tuple[Ints, Floats]:
    flat = sums.reshape(len(sums), -1)
    left = np.rint(flat)
    gain = flat - left
    weight, least = left[:, -1:].copy(), least_weight[:, None]
    spread = left * (gain[:, -1:] / np.maximum(weight, 1))
    gain -= spread
    gain *= gain
    np.subtract(weight, left, out=spread)
    spread *= left
    # Both sides reach the least weight just when their product reaches this.
    floor = np.where(weight >= 2 * least, np.maximum(least * (weight - least), 1), np.inf)
    gain *= spread >= floor
    gain /= np.maximum(spread, floor, out=spread)
    by_column = gain.reshape(-1, sums.shape[2])
    cell = by_column.argmax(axis=1)
    best = by_column[np.arange(len(cell)), cell]
    return cell.reshape(len(sums), -1), best.reshape(len(sums), -1) * weight
