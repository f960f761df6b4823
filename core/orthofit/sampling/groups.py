"""Groups of rows, and their intersections."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from orthofit.arrays import Floats, Ints
from orthofit.data.column import Column, first_appearance_codes, number_label


@dataclass(frozen=True, eq=False)
class Clustering:
    """A division of the rows into named groups: clusters, units or blocks."""

    name: str
    codes: Ints
    """0 … G − 1, in order of first appearance."""
    labels: NDArray[Any]
    """What the user calls each cluster."""
    implied: bool = False
    """Whether nobody named these clusters, and they are the levels of a fixed effect."""

    @classmethod
    def of(cls, name: str, labels: NDArray[Any]) -> "Clustering":
        codes = first_appearance_codes(labels)
        distinct = np.empty(codes.max() + 1, labels.dtype)
        distinct[codes] = labels
        return cls(name, codes, distinct)

    @classmethod
    def of_column(cls, column: Column) -> "Clustering":
        found = cls.of(column.name, column.values)
        if column.kind == "number":
            return found
        return replace(found, labels=np.array(list(map(column.label, found.labels.tolist())), object))

    def label(self, code: int) -> str:
        label = self.labels[code]
        return number_label(label) if isinstance(label, float) else str(label)

    def described(self, code: int) -> str:
        """One cluster, for a message."""
        return f"'{self.label(code)}' of '{self.name}'"

    def take(self, rows: Ints) -> "Clustering":
        kept = Clustering.of(self.name, self.codes[rows])
        return replace(self, codes=kept.codes, labels=self.labels[kept.labels])


def ranks(values: NDArray[Any]) -> Ints:
    """For each value, its place among the distinct values in rising order."""
    return np.unique(values, return_inverse=True)[1]


def dense_ranks(values: Floats) -> Ints:
    """As `ranks`, but with −1 for a gap. Whole numbers that lie close together are not sorted, which is quicker."""
    low, high = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
    gaps = np.isnan(values)
    if 0 <= high - low < 8 * len(values) and abs(low) < np.iinfo(np.intp).max / 2:
        filled = np.where(gaps, low, values) if gaps.any() else values
        if ((places := filled.astype(np.intp)) == filled).all():
            places -= int(low)
            used = np.bincount(places) > 0
            codes = places if used.all() else (np.cumsum(used) - 1)[places]
            codes[gaps] = -1
            return codes
    codes = ranks(values)
    codes[gaps] = -1
    return codes


def intersection(first: Ints, second: Ints) -> Ints:
    """For each row, a code for its pair of groups."""
    return ranks(first.astype(np.int64) * (second.max() + 1) + second)


def meets_most(first: Clustering, second: Clustering) -> bool:
    """Whether the average group of one shares rows with at least half of the other's, as units do with waves."""
    return bool(2 * (intersection(first.codes, second.codes).max() + 1) >= len(first.labels) * len(second.labels))


def crossed(groupings: Sequence[Clustering | None]) -> Clustering | None:
    """The groups of rows that agree in all of those that are given; None if none is."""
    found = None
    for each in filter(None, groupings):
        found = Clustering.of(f"{found.name} × {each.name}", intersection(found.codes, each.codes)) if found else each
    return found
