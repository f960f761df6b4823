"""Trees of any depth, grown side by side a level at a time."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.learners.trees.binning import Codes
from orthofit.learners.trees.splits import (
    NEVER,
    Grid,
    best_splits,
    histograms,
    least_weights,
    pack,
    sums_by,
    whole_weights,
)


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
        flat, first_code = codes.ravel(), self.column * codes.shape[1]
        node = np.arange(self.count).repeat(rows.shape[-1]).reshape(self.count, -1)
        for _ in self.levels[2:]:
            at = first_code.take(node)
            at += rows
            right = flat.take(at) > self.threshold.take(node)
            node = self.left.take(node)
            node += right
        return node

    def families(self) -> list[tuple[Ints, slice]]:
        """From the top down, the nodes of a level that split, and their children."""
        return [
            (first + np.flatnonzero(self.left[first:middle] >= middle), slice(middle, end))
            for (first, middle), (_, end) in pairwise(pairwise(self.levels))
        ]

    def totals(self, leaf: Ints, values: Floats) -> Floats:
        """For each node, the sum of the values of the rows beneath it."""
        sums = sums_by(leaf.ravel(), values.ravel(), len(self.left))
        for parents, children in reversed(self.families()):
            sums[parents] = sums[children][::2] + sums[children][1::2]
        return sums


@dataclass(frozen=True)
class Limits:
    depth: int
    min_samples_leaf: int
    candidates: int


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
    trees, size = rows.shape
    local = codes.take(rows, axis=1)
    whole, _ = whole_weights(weights)
    packed = pack(whole, weighted_targets).ravel()
    least = least_weights(limits.min_samples_leaf, whole.sum(axis=1) / np.maximum((rows >= 0).sum(axis=1), 1))
    # Of the entries still descending: their place in `rows`, and their node among the open ones.
    entry, node = np.arange(rows.size), np.arange(trees).repeat(size)
    leaf = node.copy()
    tree = opened = np.arange(trees)
    levels = [0, trees]
    grown: list[tuple[Ints, Ints, Codes]] = []
    while len(opened) and len(grown) < limits.depth:
        draw = rng.random((trees, len(codes))).argsort(axis=1)[:, : limits.candidates]
        grid = Grid.for_nodes_of(len(entry) / len(opened), int(rng.integers(16)))
        tried = local[draw.T, np.arange(trees)].reshape(limits.candidates, -1)
        if len(entry) < rows.size:
            tried = tried.take(entry, axis=1)
        splits = best_splits(
            histograms(grid.cells(tried), node, packed, len(opened), grid.width), least[tree], grid
        )
        splitting = splits.threshold != NEVER
        # A node that these candidates cannot split passes whole to its left child, to try others.
        right = tried.ravel().take((splits.slot * len(entry)).take(node) + np.arange(len(entry)))
        child = 2 * node + (right > splits.threshold.take(node))
        grown.append((opened, draw[tree, splits.slot], splits.threshold))
        number = levels[-1] + np.arange(2 * len(opened))
        levels.append(levels[-1] + len(number))
        leaf[entry] = child + levels[-2]
        weight = np.rint(sums_by(child, packed, len(number)))
        tree = tree.repeat(2)
        stays_open = (weight >= 2 * least[tree]) & (splitting.repeat(2) | (limits.candidates < len(codes)))
        opened, tree = number[stays_open], tree[stays_open]
        node = np.where(stays_open, np.cumsum(stays_open) - 1, -1).take(child)
        if len(going := np.flatnonzero(node >= 0)) < len(node):
            entry, node, packed = entry.take(going), node.take(going), packed.take(going)
    column, threshold = np.zeros(levels[-1], np.intp), np.full(levels[-1], NEVER, np.uint8)
    left = np.arange(levels[-1])
    for (parents, columns, thresholds), first in zip(grown, levels[1:], strict=False):
        column[parents], threshold[parents] = columns, thresholds
        left[parents] = first + 2 * np.arange(len(parents))
    return DeepTrees(column, threshold, left, levels), leaf.reshape(rows.shape)
