"""Means, variances and quantiles over rows, with optional weights."""

import numpy as np
from numpy.typing import ArrayLike

from orthofit.arrays import Floats, Ints, Mask


def mean(values: Floats, weights: Floats | None = None) -> float:
    return float(values.mean() if weights is None else (values * weights).sum() / weights.sum())


def variance(values: Floats, weights: Floats | None = None) -> float:
    return mean((values - mean(values, weights)) ** 2, weights)


def standardised(values: Floats) -> Floats:
    """With a mean of 0 and a variance of 1; all 0 if they are constant."""
    centred = values - values.mean()
    return centred / (centred.std() or 1.0)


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


def divided(numerator: ArrayLike, denominator: Floats) -> Floats:
    """The quotient, or 0 wherever the denominator is not positive."""
    return np.divide(numerator, denominator, out=np.zeros(denominator.shape), where=denominator > 0)


def column_ranges(matrix: Floats) -> Floats:
    """2 × columns: the least values, then the greatest."""
    n, width = matrix.shape
    if not (matrix.flags.c_contiguous and width and n > 4096):
        return np.array([matrix.min(axis=0), matrix.max(axis=0)])
    # NumPy reduces many short rows slowly, so they are laid end to end.
    step = max(1, 2048 // width)
    long = matrix[: n - n % step].reshape(-1, step * width)
    ends = long.min(axis=0), long.max(axis=0)
    few = np.vstack([*(each.reshape(step, width) for each in ends), matrix[n - n % step :]])
    return np.array([few.min(axis=0), few.max(axis=0)])


def column_totals(groups: Ints | None, values: Floats) -> Floats:
    """Groups × columns. With no groups, each row is its own."""
    return values if groups is None else np.column_stack([totals(groups, column) for column in values.T])


def group_means(groups: Ints, values: Floats, weights: Floats | None = None) -> Floats:
    """For each row, the mean of its group; 0 for a group without weight."""
    sizes = totals(groups, weights)
    return (totals(groups, values if weights is None else values * weights) / np.where(sizes > 0, sizes, 1.0))[groups]


def places_in_groups(groups: Ints) -> Ints:
    """For each row, how many earlier rows are in its group."""
    order, places = np.argsort(groups, kind="stable"), np.empty(len(groups), np.intp)
    places[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return places


def lagged_products(series: Floats) -> Floats:
    """For each row of a matrix and each lag from 0, the sum of the products of its values that far apart."""
    length = series.shape[1]
    size = 1 << (2 * length - 1).bit_length()
    return np.fft.irfft(np.abs(np.fft.rfft(series, size)) ** 2, size)[:, :length].astype(float)


def is_nested(finer: Ints, coarser: Ints | Floats | Mask) -> bool:
    """Whether each of the finer groups lies within one of the coarser, which may be any values."""
    home = np.zeros(finer.max() + 1, coarser.dtype)
    home[finer] = coarser
    return bool((home[finer] == coarser).all())


def quantiles(values: Floats, levels: ArrayLike, weights: Floats) -> Floats:
    """For each level, the least value with at least that share of the weight at or below it."""
    kept = weights > 0
    return np.quantile(values[kept], np.asarray(levels, float), weights=weights[kept], method="inverted_cdf")
