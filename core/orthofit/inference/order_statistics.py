"""Quantiles of weighted rows."""

import numpy as np
from numpy.typing import ArrayLike

from orthofit.arrays import Floats


def quantiles(values: Floats, levels: ArrayLike, weights: Floats) -> Floats:
    """For each level, the least value with at least that share of the weight at or below it."""
    kept = weights > 0
    return np.quantile(values[kept], np.asarray(levels, float), weights=weights[kept], method="inverted_cdf")
