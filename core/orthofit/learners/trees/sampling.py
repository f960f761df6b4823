"""Draws of rows that keep clusters whole."""

from collections.abc import Sequence

import numpy as np

from orthofit.arrays import Ints


class SamplingUnits:
    """The things that are drawn: clusters where there are any, and otherwise rows."""

    def __init__(self, rows: int, clusters: Ints | None) -> None:
        self._of_row = None if clusters is None else np.unique(clusters, return_inverse=True)[1]
        self.count = rows if self._of_row is None else int(self._of_row.max()) + 1

    def rows_of(self, units: Ints) -> Ints:
        if self._of_row is None:
            return units
        drawn = np.zeros(self.count, bool)
        drawn[units] = True
        return np.flatnonzero(drawn[self._of_row])


def padded(draws: Sequence[Ints], multiple: int = 1) -> Ints:
    """Draws × rows, with -1 where a draw is short."""
    longest = max(1, *map(len, draws))
    table = np.full((len(draws), longest + -longest % multiple), -1, np.intp)
    for row, draw in zip(table, draws, strict=True):
        row[: len(draw)] = draw
    return table
