"""Pairs of rows that share a value, and whether they share anything else more often than chance would have it."""

from functools import reduce
from operator import and_
from typing import TypeAlias

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.sampling.groups import dense_ranks

Pairs: TypeAlias = tuple[Ints, Ints]

CLEAR = 4.0
"""A z-statistic that chance will not give, even among hundreds of columns."""


def pairs_sharing(*columns: Floats) -> Pairs:
    """Chain together the rows that agree in all the columns. For rows in random order, these are random pairs."""
    order = np.lexsort(columns) if len(columns) > 1 else np.argsort(columns[0])
    alike = reduce(and_, (each[1:] == each[:-1] for each in (column[order] for column in columns)))
    return order[:-1][alike], order[1:][alike]


def chance_of_match(values: Floats) -> float:
    """The chance that two different rows, drawn at random, have the same value."""
    return count_of_pairs(dense_ranks(values)) / max(len(values) * (len(values) - 1) / 2, 1)


def count_of_pairs(codes: Ints) -> float:
    """The number of pairs of rows with the same code. A code of −1 matches nothing."""
    sizes = np.bincount(codes + 1)[1:].astype(float)
    return float(sizes @ (sizes - 1) / 2)


def always_agree(pairs: Pairs, values: Floats) -> bool:
    """Whether the two rows of each pair have the same value, or both have none."""
    first, second = values[pairs[0]], values[pairs[1]]
    return bool(((first == second) | (np.isnan(first) & np.isnan(second))).all())


def ever_agree(pairs: Pairs, values: Floats) -> bool:
    """Whether the two rows of any pair have the same value."""
    return bool((values[pairs[0]] == values[pairs[1]]).any())


def differing(pairs: Pairs, values: Floats) -> Pairs:
    """The pairs whose two rows have different values."""
    differs = np.abs(values[pairs[0]] - values[pairs[1]]) > 0
    return pairs[0][differs], pairs[1][differs]


def are_alike(pairs: Pairs, values: Floats) -> bool:
    """Whether the two rows of a pair clearly resemble each other in the values. Ranks keep outliers from deciding."""
    ranks = dense_ranks(values).astype(float)
    ranks -= ranks.mean()
    products = ranks[pairs[0]] * ranks[pairs[1]]
    return bool(products.sum() > CLEAR * ranks.var() * np.sqrt(len(products)) > 0)
