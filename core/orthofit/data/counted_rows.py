"""Whether weights may count identical observations, and so are not the sampling weights that they are taken for."""

import re
from collections.abc import Iterator

import numpy as np

from orthofit.arrays import Floats
from orthofit.data.column import Column
from orthofit.data.column_names import suggests
from orthofit.errors import Finding

_COUNT_NAME = re.compile(r"\b(n|f|fw|fweights?|freq\w*|frecuencia|counts?|cases|anzahl|haufigkeit|effectifs?)\b")
_SURVEY_NAME = re.compile(r"\b(pw|pweights?|(per|hh|fnl|final) ?w(eigh|g)?t|sa?mpl?\w*|svy\w*|survey\w*)\b")

_LARGEST_USUAL = 30
"""Unless the table is a small one, the typical row has fewer twins than this."""

_MOST_CELLS, _MOST_OUTCOMES = 300, 12
"""A table of counts has few rows, and an outcome with few values."""


def weight_findings(column: Column, outcome: Floats) -> Iterator[Finding]:
    weights = column.values[column.values > 0]
    if weights.max() < 2 or (weights != np.floor(weights)).any() or not _may_count(column.name, weights, outcome):
        return
    typical = weights.max() * np.mean(weights / weights.max())
    yield Finding(
        "weights_may_be_counts",
        "note",
        f"The weights '{column.name}' look like counts, but are taken as sampling weights: each row is one "
        "observation.",
        f"If they count identical observations, standard errors are at least {np.sqrt(typical):.2g} times too "
        "large: repeat each row that many times instead.",
    )


def _may_count(name: str, weights: Floats, outcome: Floats) -> bool:
    """A survey's weights are often whole numbers too, but each of its many rows stands for hundreds of people."""
    if suggests(name, _SURVEY_NAME):
        return False
    is_table_of_cells = len(outcome) <= _MOST_CELLS and len(np.unique(outcome)) <= _MOST_OUTCOMES
    return suggests(name, _COUNT_NAME) or is_table_of_cells or bool(np.median(weights) < _LARGEST_USUAL)
