"""One division of the rows into folds, and the training sets that follow from it."""

from dataclasses import dataclass, replace

import numpy as np

from orthofit.arrays import Ints, Mask
from orthofit.learners.base import Part, TrainingSet

_LEAST_PARTS = 4


@dataclass(frozen=True, eq=False)
class Split:
    """One division of the rows into folds. With a single fold, models predict the rows they learned from."""

    folds: Ints
    seed: tuple[int, ...]
    clusters: Ints | None = None
    gap: int | None = None
    """For rows in time order: how many on each side of a held-out block are not trained on."""
    kind: str = "given folds"
    times: Ints | None = None
    """Each row's period, where the gap is in periods and not in rows."""
    on_straight_lines: bool = False
    """Whether the learners' predictions are laid over least squares on all rows."""
    cells: Ints | None = None
    """For clusters in two ways, each fold's group of the first way and of the second. It trains on neither."""

    def among(self, kept: Mask | Ints, clusters: Ints | None) -> "Split":
        """The same split of fewer rows."""
        left, folds = np.unique(self.folds[kept], return_inverse=True)
        times, cells = (
            None if self.times is None else self.times[kept],
            None if self.cells is None else self.cells[left],
        )
        return replace(self, folds=folds, clusters=clusters, times=times, cells=cells)

    @property
    def n_folds(self) -> int:
        return int(self.folds.max()) + 1

    def held_out(self) -> list[Ints]:
        return [np.flatnonzero(self.folds == fold) for fold in range(self.n_folds)]

    def training_sets(self, usable: Mask | None = None, stream: int = 0) -> list[TrainingSet]:
        """For each fold, the usable rows of the others. With few folds, each is cut up to allow inner folds."""
        held_out = self.held_out()
        pieces = -(-_LEAST_PARTS // max(len(held_out) - 1, 1))
        parts = [self._cut(rows if usable is None else rows[usable[rows]], pieces) for rows in held_out]
        if len(held_out) == 1:
            return [TrainingSet(tuple(parts[0]), (*self.seed, 0, stream))]
        sets = []
        for fold, rows in enumerate(held_out):
            others = [part for other, cut in enumerate(parts) if self._trains(fold, other) for part in cut]
            sets.append(TrainingSet(tuple(self._apart(others, rows)), (*self.seed, fold, stream)))
        return sets

    def _trains(self, fold: int, other: int) -> bool:
        return other != fold if self.cells is None else bool((self.cells[fold] != self.cells[other]).all())

    def _cut(self, rows: Ints, pieces: int) -> list[Part]:
        if pieces == 1 or self.gap is not None:
            cut = np.array_split(rows, pieces)
        else:
            cut = dealt_in_turn(rows, self.clusters, pieces)
        return [Part(piece) for piece in cut if len(piece)]

    def _apart(self, parts: list[Part], held_out: Ints) -> list[Part]:
        if not self.gap:
            return parts
        times = np.arange(len(self.folds)) if self.times is None else self.times
        held = np.unique(times[held_out])
        clear = [
            np.searchsorted(held, times[part.rows] - self.gap)
            == np.searchsorted(held, times[part.rows] + self.gap, "right")
            for part in parts
        ]
        return [
            part if far.all() else Part(part.rows[far]) for part, far in zip(parts, clear, strict=True) if far.any()
        ]


def dealt_in_turn(rows: Ints, clusters: Ints | None, count: int) -> list[Ints]:
    """The j-th row, or the j-th cluster, goes to piece j mod count."""
    if clusters is None:
        return [rows[piece::count] for piece in range(count)]
    ranks = np.unique(clusters[rows], return_inverse=True)[1]
    return [rows[ranks % count == piece] for piece in range(count)]


def no_split(n: int, seed: int = 0, clusters: Ints | None = None) -> Split:
    return Split(np.zeros(n, dtype=np.intp), (seed, 0), clusters)
