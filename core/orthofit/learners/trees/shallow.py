"""Complete trees of a few levels, grown side by side. Rows find their leaves by byte arithmetic alone."""

from dataclasses import dataclass

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.learners.trees.binning import Codes
from orthofit.learners.trees.splits import Grid, best_splits, histograms

MOST_LEVELS = 8
WORD = 8
"""Rows come in multiples of this, so that masks combine a machine word at a time."""


@dataclass(frozen=True, eq=False)
class ShallowTrees:
    """Trees × nodes, level after level. Node k of a level of K has children k and K + k in the next."""

    column: Ints
    threshold: Codes

    def leaves(self, codes: Codes, first_column: Ints | int = 0) -> Codes:
        """Trees × rows, for `codes` of columns × rows. Each tree's columns start at `first_column`."""
        columns = self.column + first_column
        descent = _Descent(len(columns), codes.shape[1])
        for level in range(columns.shape[1].bit_length()):
            nodes = slice(2**level - 1, 2 ** (level + 1) - 1)
            descent.step(codes[columns[:, nodes]], self.threshold[:, nodes])
        return descent.node


class _Descent:
    def __init__(self, trees: int, rows: int) -> None:
        self._words = np.zeros((trees, rows // WORD), np.uint64)
        self._turns: list[np.ndarray[tuple[int, ...], np.dtype[np.uint64]]] = []

    @property
    def node(self) -> Codes:
        return self._words.view(np.uint8)

    def step(self, codes: Codes, threshold: Codes) -> None:
        """Go down one level, given trees × nodes × rows of the codes that its nodes test."""
        right = (codes > threshold[:, :, None]).view(np.uint64)
        # Each earlier turn rules out half of the nodes, until a row's own remains.
        for turn in reversed(self._turns):
            half = right.shape[1] // 2
            low, high = right[:, :half], right[:, half:]
            high ^= low
            high &= turn
            high ^= low
            right = high
        self._words |= right[:, 0] << np.uint64(len(self._turns))
        self._turns.append(right)


def grow_shallow(
    codes: Codes, packed: Floats, least_weight: Floats, depth: int, grid: Grid
) -> tuple[ShallowTrees, Floats]:
    """Grow on `codes` of candidates × trees × rows. Also gives trees × candidates of the gain on offer."""
    candidates, trees, rows = codes.shape
    cells = grid.cells(codes).reshape(candidates, -1)
    tree = np.arange(trees)[:, None]
    descent = _Descent(trees, rows)
    slots, thresholds, promise = [], [], np.zeros((trees, candidates))
    for level in range(depth):
        nodes = 2**level
        node = (tree * nodes + descent.node).ravel()
        sums = histograms(cells, node, packed.ravel(), trees * nodes, grid.width)
        splits = best_splits(sums, least_weight.repeat(nodes), grid)
        slots.append(splits.slot.reshape(trees, nodes))
        thresholds.append(splits.threshold.reshape(trees, nodes))
        np.maximum(promise, splits.gains.reshape(trees, nodes, -1).max(axis=1), out=promise)
        if level + 1 < depth:
            descent.step(codes[slots[-1], tree], thresholds[-1])
    return ShallowTrees(np.hstack(slots), np.hstack(thresholds)), promise
