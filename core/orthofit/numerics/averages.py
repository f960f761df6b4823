"""Means and variances over rows, with optional weights."""

import numpy as np
from numpy.typing import ArrayLike

from orthofit.arrays import Floats, Ints


def mean(values: Floats, weights: Floats | None = None) -> float:
    return float(values.mean() if weights is None else (values * weights).sum() / weights.sum())


def variance(values: Floats, weights: Floats | None = None) -> float:
    return mean((values - mean(values, weights)) ** 2, weights)


def share_unexplained(target: Floats, prediction: Floats, weights: Floats | None = None) -> float:
    """One minus R²; NaN for a constant target."""
    total = variance(target, weights)
    return mean((target - prediction) ** 2, weights) / total if total > 0 else np.nan


def effective_count(weights: Floats) -> float:
    """Kish's effective sample size."""
    shares = weights / weights.sum()
    return float(1 / (shares @ shares))


def totals(groups: Ints, values: ArrayLike | None, count: int = 0) -> Floats:
    """The sum of the values in each group; with no values, the group's size."""
    return np.asarray(np.bincount(groups, values, count), dtype=float)
