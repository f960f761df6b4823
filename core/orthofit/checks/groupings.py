"""The ways in which a sample's rows might fall into groups that nobody has named."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.data import column_names as names
from orthofit.data.column import Column
from orthofit.data.sample import Sample
from orthofit.errors import Finding, Fix
from orthofit.numerics.averages import is_nested
from orthofit.recognition.proposal import ADOPTED, SEPARATE_ROWS
from orthofit.sampling.assignment import FEWEST_GROUPS, is_grouped
from orthofit.sampling.groups import Clustering, dense_ranks

MOST_SORTED = 100_000
"""Among more rows, only whole numbers and categories are tried, since those need no sorting."""

_MOST_COLUMNS = 200
_MOST_MISSING = 0.1


@dataclass(frozen=True, eq=False)
class Grouping:
    """The groups of one column."""

    name: str
    codes: Ints
    """For each row or, if the sample has clusters, for each of those."""
    is_ordered: bool
    is_control: bool
    is_amount: bool = False
    """Whether its values have fractions or are named as weights, so that they are no codes."""

    @property
    def count(self) -> int:
        return int(self.codes.max()) + 1

    @property
    def fix(self) -> Fix:
        return Fix(f"Cluster by '{self.name}'", settings=(("roles.cluster", self.name), ("vcov", None)))


class Screen(NamedTuple):
    """A quick test in some of the sample's rows, which spares most columns a pass over all of them."""

    rows: Ints
    passes: Callable[[Ints], bool]
    """Given a column's codes in those rows, with −1 for a gap."""


def clustered(sample: Sample, groups: Grouping, seen: str) -> Sample:
    """A sample without clusters, now with those, and with a note of what was `seen`."""
    follows = "Rows are clustered by those groups, so the interval counts them and not the rows."
    note = Finding(ADOPTED, "note", seen, follows, (replace(SEPARATE_ROWS, settings=(("as_stated", True),)),))
    return sample.clustered_by(Clustering.of(groups.name, groups.codes)).noting(note)


def groupings_of(sample: Sample, screen: Screen | None = None, controls_only: bool = False) -> Iterator[Grouping]:
    """The columns that repeat their values, that pass the screen, and that keep any clusters whole."""
    controls = sample.control_names
    declared = [sample.sampling.weights_name, *(each.name for each in sample.sampling.clusterings)]
    columns = [each for each in sample.columns if each.name in controls or not controls_only]
    columns = sorted(columns, key=lambda column: column.name not in controls)[:_MOST_COLUMNS]
    few = some_rows(sample.n)
    if sample.rows is None:
        tied = np.flatnonzero(_may_be_groups(sample.x[few, :_MOST_COLUMNS].T))
        columns += [Column(sample.controls[at].name, "number", sample.x[:, at]) for at in tied]
    rows = slice(None) if sample.rows is None else sample.rows
    few = few if sample.rows is None else sample.rows[few]
    glanced = np.array([each.values[few] for each in columns]).reshape(len(columns), len(few))
    likely = (columns[at] for at in np.flatnonzero(_may_be_groups(glanced)) if columns[at].name not in declared)
    if screen:
        screened = screen.rows if sample.rows is None else sample.rows[screen.rows]
        likely = (each for each in likely if screen.passes(dense_ranks(each.values[screened])))
    found = ((column, _group_codes(column.values[rows], sample.clusters)) for column in likely)
    return (
        Grouping(column.name, codes, column.kind != "category", column.name in controls, _is_amount(column, few))
        for column, codes in found
        if codes is not None and is_grouped(codes)
    )


def _is_amount(column: Column, rows: Ints) -> bool:
    values = column.values[rows]
    is_fractional = bool((values > np.floor(values)).any())
    return column.kind == "number" and (is_fractional or names.suggests(column.name, names.WEIGHT))


def some_rows(n: int, times_root: float = 6) -> Ints:
    """Enough rows that some are bound to share a group, however small the groups are."""
    drawn = np.zeros(n, bool)
    drawn[np.random.default_rng(0).integers(n, size=int(times_root * np.sqrt(n)))] = True
    return np.flatnonzero(drawn)


def _may_be_groups(columns: Floats) -> np.ndarray:
    """For each row of the matrix, whether it has several values, and some of them twice."""
    ordered = np.sort(columns, axis=1)
    ties = np.count_nonzero(ordered[:, 1:] == ordered[:, :-1], axis=1)
    return (ties > 0) & (columns.shape[1] - ties >= FEWEST_GROUPS - 1)


def _group_codes(values: Floats, clusters: Ints | None) -> Ints | None:
    """None if the values have many gaps, or divide a cluster. A row with a gap is a group of its own."""
    if clusters is None and len(values) > MOST_SORTED and (values[:100] > np.floor(values[:100])).any():
        return None
    if clusters is not None:
        if np.isnan(values).any() or not is_nested(clusters, values):
            return None
        of_cluster = np.empty(clusters.max() + 1)
        of_cluster[clusters] = values
        values = of_cluster
    codes = dense_ranks(values)
    if (gaps := codes < 0).mean() > _MOST_MISSING:
        return None
    codes[gaps] = codes.max() + 1 + np.arange(gaps.sum())
    return codes
