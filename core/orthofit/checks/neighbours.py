"""Dependence between rows that stand next to each other in the table."""

from collections.abc import Iterator

import numpy as np

from orthofit.engine.estimation import Estimation
from orthofit.errors import Finding

_SMALL_LEVEL = 10
"""Taking out the mean of fewer rows than this ties them together noticeably."""


def serial_dependence(estimation: Estimation) -> Iterator[Finding]:
    influence = estimation.solved[0].influence[:, 0]
    influence = influence / (np.abs(influence).max() or 1.0)
    products = influence[1:] * influence[:-1]
    # Comparing within a small block, such as a pair, makes its rows alike, and the standard errors allow for that.
    for effect in estimation.sample.fixed_effects:
        if estimation.sample.n < _SMALL_LEVEL * (effect.codes.max() + 1):
            products *= effect.codes[1:] != effect.codes[:-1]
    total, size = products.sum(), influence @ influence
    if total <= max(0.1 * size, 3.5 * np.sqrt(products @ products)):
        return
    # Sorting by the outcome makes neighbours alike without making them dependent.
    steps = np.sign(np.diff(estimation.sample.y))
    if abs(steps.sum()) < 0.8 * np.count_nonzero(steps) > 20:
        yield Finding(
            "serial_dependence",
            "warning",
            f"Neighbouring rows pull the estimate the same way (correlation {total / size:.2f}), so the interval is "
            "probably too narrow.",
            "Use Newey–West errors if the rows are a time series, or clusters if they come in groups.",
        )
