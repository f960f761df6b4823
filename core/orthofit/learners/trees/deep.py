"""Trees of any depth, grown side by side a level at a time."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from orthofit.arrays import Floats, Ints, Mask
from orthofit.learners.trees.binning import Codes
from orthofit.learners.trees.splits import NEVER, Grid, Splits, best_splits, gather, histograms, pack
from orthofit.numerics.averages import totals


@dataclass(frozen=True, eq=False)
class DeepTrees:
    """The nodes of several trees, numbered level after level."""

    column: Ints
    threshold: Codes
    left: Ints
    """The right child follows the left. A leaf is its own left child."""
    levels: list[int]
    """Where each level starts, and where the last ends."""

    @property
    def count(self) -> int:
        return self.levels[1]

    def leaves(self, codes: Codes, rows: Ints) -> Ints:
        """Trees × rows, for the same rows in every tree or a row of them for each."""
        # Side by side, so that a level costs one look-up for the node and one for the code.
        rules = np.column_stack([self.column * codes.shape[1], self.left << 8 | self.threshold])
        node = np.arange(self.count).repeat(rows.shape[-1]).reshape(self.count, -1)
        for _ in self.levels[2:]:
            rule = gather(rules, node, axis=0)
            node = rule[..., 1] >> 8
            node += gather(codes, rule[..., 0] + rows) > rule[..., 1].astype(np.uint8)
        return node

    def families(self) -> list[tuple[Ints, slice]]:
        """From the top down, the nodes of a level that split, and their children."""
        return [
            (first + np.flatnonzero(self.left[first:middle] >= middle), slice(middle, end))
            for (first, middle), (_, end) in pairwise(pairwise(self.levels))
        ]

    def totals(self, leaf: Ints, values: Floats) -> Floats:
        """For each node, the sum of the values of the rows beneath it."""
        sums = totals(leaf.ravel(), values.ravel(), len(self.left))
        for parents, children in reversed(self.families()):
            sums[parents] = sums[children][::2] + sums[children][1::2]
        return sums


@dataclass(frozen=True)
class Limits:
    depth: int
    min_samples_leaf: int
    candidates: int


class _Frontier:
    """Where each row of each tree has got to. Rows that have reached a leaf share one spare node."""

    def __init__(self, codes: Codes, packed: Floats) -> None:
        trees, size = packed.shape
        self._codes = codes
        self._entries = np.arange(packed.size)
        self._leaf = np.arange(trees).repeat(size)
        self._reached = self._leaf.copy()
        self._positions = self._entries
        self.node = self._leaf.copy()
        """Counted among the open nodes of this level."""
        self.packed = packed.ravel()
        self.descending = packed.size

    def codes_of(self, columns: Ints) -> Codes:
        """Candidates × rows, for trees × candidates of columns."""
        codes = self._codes[columns.T, np.arange(len(columns))].reshape(columns.shape[1], -1)
        return codes if len(self._entries) == len(self._leaf) else gather(codes, self._entries, axis=1)

    def children(self, codes: Codes, splits: Splits) -> Ints:
        rule = gather(np.append(splits.slot << 8 | splits.threshold, NEVER), self.node)
        code = gather(codes, (rule >> 8) * len(rule) + self._positions)
        return 2 * self.node + (code > rule.astype(np.uint8))

    def descend(self, child: Ints, first_child: int, stays_open: Mask) -> None:
        np.maximum(self._reached, (child + first_child) * (child < len(stays_open)), out=self._reached)
        spare = np.count_nonzero(stays_open)
        renumbered = np.where(stays_open, np.cumsum(stays_open) - 1, spare)
        self.node = gather(np.append(renumbered, spare), child)
        going = self.node < spare
        self.descending = int(np.count_nonzero(going))
        # Picking rows out costs more than carrying them along, until few are left.
        if 3 * self.descending < len(going):
            self.leaves()
            kept = np.flatnonzero(going)
            self._entries, self._reached = gather(self._entries, kept), gather(self._reached, kept)
            self.node, self.packed = gather(self.node, kept), gather(self.packed, kept)
            self._positions = self._positions[: len(kept)]

    def leaves(self) -> Ints:
        self._leaf[self._entries] = self._reached
        return self._leaf


def grow_deep(
    codes: Codes,
    rows: Ints,
    weights: Floats,
    weighted_targets: Floats,
    limits: Limits,
    rng: np.random.Generator,
) -> tuple[DeepTrees, Ints]:
    """Grow a tree on each row of `rows`, and give the leaf of each entry.

    The nodes of one level of one tree share their candidate columns. Any one point still meets a fresh draw
    at each split on its way down, and the codes can be copied in runs.
    """
    packed, least = pack(weights, weighted_targets, limits.min_samples_leaf)
    frontier = _Frontier(gather(codes, rows, axis=1), packed)
    tree = opened = np.arange(len(rows))
    levels = [0, len(rows)]
    grown: list[tuple[Ints, Ints, Codes]] = []
    while len(opened) and len(grown) < limits.depth:
        draw = rng.random((len(rows), len(codes))).argsort(axis=1)[:, : limits.candidates]
        grid = Grid.for_nodes_of(frontier.descending / len(opened), int(rng.integers(16)))
        tried = frontier.codes_of(draw)
        sums = histograms(grid.cells(tried), frontier.node, frontier.packed, len(opened) + 1, grid.width)
        splits = best_splits(sums[:-1], least[tree], grid)
        grown.append((opened, draw[tree, splits.slot], splits.threshold))
        # A node that these candidates cannot split passes whole to its left child, which tries others.
        hopeful = (splits.threshold != NEVER) | (limits.candidates < len(codes))
        stays_open = (splits.weights >= 2 * least[tree, None]) & hopeful[:, None]
        frontier.descend(frontier.children(tried, splits), levels[-1], stays_open.ravel())
        children = np.flatnonzero(stays_open)
        opened, tree = levels[-1] + children, tree[children // 2]
        levels.append(levels[-1] + stays_open.size)
    return _assemble(grown, levels), frontier.leaves().reshape(rows.shape)


def _assemble(grown: list[tuple[Ints, Ints, Codes]], levels: list[int]) -> DeepTrees:
    column, threshold = np.zeros(levels[-1], np.intp), np.full(levels[-1], NEVER, np.uint8)
    left = np.arange(levels[-1])
    for (parents, columns, thresholds), first in zip(grown, levels[1:], strict=False):
        column[parents], threshold[parents] = columns, thresholds
        left[parents] = first + 2 * np.arange(len(parents))
    return DeepTrees(column, threshold, left, levels)
