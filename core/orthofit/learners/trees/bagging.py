"""Averages of deep trees on subsamples: what the random forest and the causal forest share."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from orthofit.arrays import Floats, Ints, Mask
from orthofit.learners.trees.binning import Bins, Codes
from orthofit.learners.trees.deep import DeepTrees, Limits, grow_deep
from orthofit.learners.trees.hyperparameters import (
    MaxFeatures,
    candidate_count,
    check_count,
    check_max_features,
    check_share,
)
from orthofit.learners.trees.sampling import SamplingUnits, padded
from orthofit.learners.trees.splits import CACHED_CELLS, gather
from orthofit.options import check_whole
from orthofit.work import Tick

MOST_ROWS_PER_TREE = 100_000
TUNING_ROWS = 2000
SHRINKAGES = (0.25, 1.5, 6.0, 20.0, 60.0, 200.0, 800.0)
"""A node's mean is pulled towards its parent's as if by this many rows."""


@dataclass(frozen=True)
class ForestOptions:
    """An option left as None is set from the size of the data."""

    honest: ClassVar[bool] = False
    """Each tree takes its splits from one half of its draw and its values from the other."""

    n_estimators: int = 100
    max_depth: int | None = None
    min_samples_leaf: int | None = None
    """Counted in rows of average weight."""
    max_features: MaxFeatures = None
    """Controls tried at each split."""
    max_samples: float | None = None
    """The share of rows, or of clusters, that each tree draws, without replacement."""

    def __post_init__(self) -> None:
        check_whole("n_estimators", self.n_estimators, 1)
        check_count("max_depth", self.max_depth)
        check_count("min_samples_leaf", self.min_samples_leaf)
        check_max_features(self.max_features)
        check_share("max_samples", self.max_samples)

    def share(self, rows: int) -> float:
        return self.max_samples or min(0.7 if self.honest else 0.5, MOST_ROWS_PER_TREE / rows)

    def limits(self, rows: int, columns: int) -> Limits:
        leaf = self.min_samples_leaf or max(3, round(rows**0.5 / 16))
        depth = self.max_depth or 3 + math.ceil(math.log2(max(rows / leaf, 2)))
        usual = 20 + columns**0.5 if self.honest else math.ceil(0.6 * columns)
        return Limits(depth, leaf, candidate_count(self.max_features, columns, usual))


@dataclass(frozen=True, eq=False)
class ForestTarget:
    """What a forest learns: the local value of Σ numerator / Σ weight."""

    codes: Codes
    numerator: Floats
    weight: Floats
    clusters: Ints | None


@dataclass(frozen=True, eq=False)
class _TreeBatch:
    """Trees that were grown together."""

    trees: DeepTrees
    numerator: Floats
    weight: Floats
    drawn: Codes
    """Trees × rows, a bit each."""

    def values(self, shrinkage: Floats | float) -> Floats:
        """A value for each node, along the last axis. Above the roots stands the overall mean, zero."""
        values = self.numerator / (self.weight + shrinkage)
        pull = shrinkage / (self.weight + shrinkage)
        for parents, children in self.trees.families():
            values[..., children] += pull[..., children] * gather(values, parents.repeat(2), axis=-1)
        return values

    def unseen(self, rows: Ints) -> Mask:
        return gather(self.drawn, rows >> 3, axis=1) & (128 >> (rows & 7)).astype(np.uint8) == 0


@dataclass(frozen=True, eq=False)
class AveragedTrees:
    """A fitted forest."""

    bins: Bins
    mean: float
    batches: list[tuple[DeepTrees, Floats]]

    def predict(self, x: Floats) -> Floats:
        total = np.zeros(len(x))
        for rows in _runs(len(x), CACHED_CELLS):
            codes = self.bins.encode(x[rows])
            for trees, values in self.batches:
                for some in _runs(len(rows), CACHED_CELLS // trees.count):
                    total[rows[some]] += gather(values, trees.leaves(codes, some)).sum(axis=0)
        return self.mean + total / sum(trees.count for trees, _ in self.batches)


class Bagging:
    """Grows a forest, and chooses its shrinkage by the error on rows that each tree did not draw."""

    def __init__(self, ratio: ForestTarget, options: ForestOptions, rng: np.random.Generator, tick: Tick) -> None:
        self._codes, self._honest, self._rng = ratio.codes, options.honest, rng
        columns, rows = ratio.codes.shape
        self._mean = float(ratio.numerator.sum() / ratio.weight.sum())
        # The last entry is what padding reads.
        self._numerator = np.append(ratio.numerator - self._mean * ratio.weight, 0) / ratio.weight.mean()
        self._weight = np.append(ratio.weight, 0) / ratio.weight.mean()
        self._units = SamplingUnits(rows, ratio.clusters)
        share = options.share(rows)
        self._limits = options.limits(round(rows * share), columns)
        self._batches = []
        together = max(CACHED_CELLS * 8 // math.ceil(rows * share * max(self._limits.candidates, 12)), 1)
        for batch in _runs(options.n_estimators, together):
            self._batches.append(self._grow(len(batch), share))
            tick((batch[-1] + 1) / options.n_estimators)
        self.shrinkage = self._tune()

    def average(self, bins: Bins) -> AveragedTrees:
        return AveragedTrees(bins, self._mean, [(own.trees, own.values(self.shrinkage)) for own in self._batches])

    def out_of_bag(self) -> Floats:
        """For each row, the mean of the trees that drew neither it nor its cluster."""
        rows = np.arange(self._codes.shape[1])
        return self._mean + self._unseen_means(rows, np.array([self.shrinkage]))[0]

    def _grow(self, trees: int, share: float) -> _TreeBatch:
        units = self._units
        size = max(round(units.count * share), 1)
        draws = [self._rng.choice(units.count, size, replace=False).astype(np.intp) for _ in range(trees)]
        searched = padded([units.rows_of(draw[::2] if self._honest else draw) for draw in draws])
        grown, leaf = grow_deep(
            self._codes, searched, self._weight[searched], self._numerator[searched], self._limits, self._rng
        )
        averaged = searched
        if self._honest:
            averaged = padded([units.rows_of(draw[1::2]) for draw in draws])
            leaf = grown.leaves(self._codes, averaged)
        drawn = np.zeros((trees, len(self._weight)), bool)
        np.put_along_axis(drawn, np.hstack([searched, averaged]), True, axis=1)
        numerator, weight = (grown.totals(leaf, values[averaged]) for values in (self._numerator, self._weight))
        return _TreeBatch(grown, numerator, weight, np.packbits(drawn, axis=1))

    def _tune(self) -> float:
        count = self._codes.shape[1]
        rows = np.sort(self._rng.permutation(count)[: max(TUNING_ROWS, count // 10)])
        # In a small sample, chance alone would too often choose to shrink everything away.
        choices = [shrinkage for shrinkage in SHRINKAGES if shrinkage <= count / 8] or [SHRINKAGES[0]]
        means = self._unseen_means(rows, np.array(choices))
        loss = (means * (means * self._weight[rows] - 2 * self._numerator[rows])).sum(axis=1)
        return choices[int(loss.argmin())]

    def _unseen_means(self, rows: Ints, shrinkages: Floats) -> Floats:
        total, votes = np.zeros((len(rows), len(shrinkages))), np.zeros(len(rows))
        for batch in self._batches:
            # A last node of zeros stands in for the trees that drew the row.
            values = np.vstack([batch.values(shrinkages[:, None]).T, np.zeros(len(shrinkages))])
            for some in _runs(len(rows), CACHED_CELLS // batch.trees.count):
                unseen = batch.unseen(rows[some])
                leaf = np.where(unseen, batch.trees.leaves(self._codes, rows[some]), -1)
                total[some] += gather(values, leaf, axis=0).sum(axis=0)
                votes[some] += unseen.sum(axis=0)
        return total.T / np.maximum(votes, 1)


def _runs(count: int, length: int) -> Iterator[Ints]:
    length = max(length, 1)
    return (np.arange(first, min(first + length, count)) for first in range(0, count, length))
