"""The tree of depth one or two whose leaves gain most from their best arms, by exhaustive search over histograms."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from orthofit.arrays import Floats, Ints, Mask
from orthofit.data.column import Column
from orthofit.numerics.averages import totals
from orthofit.numerics.products import dots

FEWEST_NAMED = 5
"""A level or a value that fewer rows hold could identify someone, so no rule names it."""

_MOST_BINS = 64
_MOST_LEVELS_NAMED = 7
"""The most levels that one split may list. A longer list is no rule that someone could read."""

Leaf: TypeAlias = dict[int, Mask]
"""By the place of each column that it depends on, the bins that it holds."""


@dataclass(frozen=True, eq=False)
class Binned:
    """A column in bins: the stretches between its cut-points or else its levels, with all rare ones in a last bin."""

    column: Column
    codes: Ints
    cuts: tuple[float, ...] = ()
    levels: tuple[str, ...] = ()

    @classmethod
    def of(cls, column: Column, counted: Mask) -> "Binned":
        """Bin a column by its counted rows alone. A number with only two values is binned as levels."""
        if column.kind != "category" and len(np.unique(column.values)) > 2:
            cuts = cut_points(column.values[counted])
            return cls(column, np.searchsorted(cuts, column.values), cuts=cuts)
        column = column.as_category()
        own = column.values.astype(np.intp)
        named = np.flatnonzero(np.bincount(own[counted], minlength=len(column.levels)) >= FEWEST_NAMED)
        bins = np.full(len(column.levels), len(named))
        bins[named] = np.arange(len(named))
        return cls(column, bins[own], levels=tuple(column.levels[at] for at in named))

    @property
    def size(self) -> int:
        """The number of bins."""
        return len(self.cuts or self.levels) + 1

    def sides(self, rows: Ints, gains: Floats) -> Mask:
        """Splits × bins: one side of every split to try. No such side holds the last bin."""
        count = self.size - 1
        if self.cuts or not count:
            return np.tri(count, self.size, dtype=bool)
        if count <= _MOST_LEVELS_NAMED:
            return (np.arange(1, 2**count)[:, None] >> np.arange(self.size)) % 2 == 1
        # Too many subsets to try them all: each level alone, and the few that favour one arm most over another.
        codes, sizes = self.codes[rows], np.arange(2, _MOST_LEVELS_NAMED + 1)[:, None]
        means = [
            (totals(codes, each, self.size) / np.maximum(totals(codes, None, self.size), 1))[:-1] for each in gains
        ]
        sides = np.eye(count, dtype=bool)
        for other, one in combinations([np.zeros(count), *means], 2):
            ranks = np.argsort(np.argsort(one - other, kind="stable"))
            sides = np.vstack([sides, ranks < sizes, ranks >= count - sizes])
        return np.column_stack([sides, np.zeros(len(sides), bool)])


def cut_points(values: Floats) -> tuple[float, ...]:
    """Cut at every value or, if there are many, at quantiles. A cut at a rare value moves to a round number nearby."""
    ordered, (distinct, counts) = np.sort(values), np.unique(values, return_counts=True)
    held = dict(zip(distinct.tolist(), counts.tolist(), strict=True))
    quantiles = np.arange(1, _MOST_BINS) * len(values) // _MOST_BINS
    places = counts.cumsum()[:-1] - 1 if len(distinct) <= _MOST_BINS else quantiles
    reach, cuts = max(2, len(values) // (4 * _MOST_BINS)), set()
    for place in places.tolist():
        cut = float(ordered[place])
        if held[cut] < FEWEST_NAMED:
            low, high = float(ordered[max(place - reach, 0)]), float(ordered[min(place + reach, len(values) - 1)])
            step = 10.0 ** math.floor(math.log10(high - low or abs(cut) or 1.0))
            cut = float(f"{round(cut / step) * step:.14g}")
            if 0 < held.get(cut, 0) < FEWEST_NAMED:
                cut = float(f"{cut + step / 2:.14g}")
        if not 0 < held.get(cut, 0) < FEWEST_NAMED and ordered[0] <= cut < ordered[-1]:
            cuts.add(cut)
    return tuple(sorted(cuts))


def best_tree(
    columns: Sequence[Binned], rows: Ints, gains: Floats, depth: int, least: int, price: float = 0.0
) -> list[Leaf]:
    """The leaves that give the greatest total gain, if each is given its best arm.

    `gains` is arms × `rows`: what each arm but the reference adds to each row that chooses the tree, with its weight.
    A leaf holds at least `least` of those rows, and a split below the first has to add `price` to the total.
    """
    codes, sides = [each.codes[rows] for each in columns], [each.sides(rows, gains) for each in columns]
    usable = [at for at, own in enumerate(sides) if len(own)]
    rounding = 1e-10 * float(np.abs(gains).sum())
    most, leaves = float(_best_gain(gains.sum(axis=1))), list[Leaf]([{}])
    for first in usable:
        # Each side of each split of this column is a node: first the listed sides, then the others.
        nodes, half = np.vstack([sides[first], ~sides[first]]), len(sides[first])
        holds = nodes.astype(float)
        counts, *sums = (dots(holds, totals(codes[first], each, nodes.shape[1])[None]) for each in (None, *gains))
        value = np.where(counts >= least, _best_gain(sums), -np.inf)[:, 0]
        second_split = np.full((len(nodes), 2), -1)
        for second in usable if depth > 1 else ():
            cells, shape = codes[first] * columns[second].size + codes[second], (nodes.shape[1], columns[second].size)
            size, *parts = (
                dots(holds, dots(sides[second].astype(float), totals(cells, each, math.prod(shape)).reshape(shape)))
                for each in (None, *gains)
            )
            allowed = (size >= least) & (counts - size >= least)
            split = np.where(allowed, _best_gain(parts) + _best_gain(np.subtract(sums, parts)) - price, -np.inf)
            better = np.flatnonzero(split.max(axis=1) > value + rounding)
            value[better] = split[better].max(axis=1)
            second_split[better, 0], second_split[better, 1] = second, _first_best(split[better], rounding)
        total = value[:half] + value[half:]
        best = int(_first_best(total, rounding))
        if total[best] > most + rounding:
            most, leaves = float(total[best]), []
            for node in (best, best + half):
                second, side = second_split[node].tolist()
                parent = {first: nodes[node]}
                halves = () if second < 0 else (sides[second][side], ~sides[second][side])
                leaves += [parent | {second: parent.get(second, True) & each} for each in halves] or [parent]
    return leaves


def _best_gain(by_arm: ArrayLike) -> Floats:
    """The greatest along the first axis, or zero where the reference is best."""
    return np.asarray(np.max(by_arm, axis=0, initial=0.0))


def _first_best(values: Floats, rounding: float) -> Ints:
    """The place of the first maximum along the last axis. Rounding must not settle ties differently elsewhere."""
    return np.asarray((values >= values.max(axis=-1, keepdims=True) - rounding).argmax(axis=-1))
