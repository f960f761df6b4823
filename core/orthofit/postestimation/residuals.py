"""The residual scatter behind an estimate, and the rows that carry it."""

from dataclasses import dataclass

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.engine.estimation import Estimation
from orthofit.inference.solver import regression_residuals
from orthofit.models.base import residualise
from orthofit.numerics.averages import group_means, mean, totals
from orthofit.sampling.groups import intersection

_LEAST_IN_BIN = 10
_MOST_OF_A_KIND = 13
_MOST_INFLUENTIAL = 10
_FAR_FROM_LINE = 3.0
"""A row is an outlier if its distance from the line is this many times the root mean square distance."""


@dataclass(frozen=True, eq=False)
class Scatter:
    """The first split's residuals. With an instrument, x is the part of the treatment's residual that it predicts."""

    x: Floats
    y: Floats
    slope: float
    bin_x: Floats
    bin_y: Floats


def scatter(estimation: Estimation, treatment: int = 0) -> Scatter:
    sample, (u, v) = estimation.sample, estimation.residuals
    others = np.delete(v, treatment, axis=1)
    x, y = (regression_residuals(values, others, sample.weights) for values in (v[:, treatment], u))
    if sample.instruments:
        x = x - regression_residuals(x, residualise(sample, estimation.fitted[0], "instrument"), sample.weights)
    slope = mean(x * y, sample.weights) / mean(x**2, sample.weights)
    return Scatter(x, y, slope, *binned_means(x, y, sample.weights))


def binned_means(x: Floats, y: Floats, weights: Floats | None = None) -> tuple[Floats, Floats]:
    """The means of x and y within quantile groups of x."""
    weights = np.ones(len(x)) if weights is None else weights
    count = int(np.clip(len(x) // (3 * _LEAST_IN_BIN), 1, 20))
    bins = np.searchsorted(np.quantile(thinned(x), np.arange(1, count) / count), x)
    mass = np.bincount(bins, weights)
    shown = (np.bincount(bins) >= _LEAST_IN_BIN) & (mass > 0)
    bin_x, bin_y = (np.bincount(bins, weights * values)[shown] / mass[shown] for values in (x, y))
    return bin_x, bin_y


def thinned(values: Floats, most: int = 50_000) -> Floats:
    """Enough of the values to place bins and axes."""
    return values if len(values) <= most else values[np.random.default_rng(0).integers(len(values), size=most)]


@dataclass(frozen=True, eq=False)
class Influence:
    values: Floats
    """To first order, how much each row, or each cluster, adds to the estimate."""
    largest: Ints
    """The rows or clusters with the most influence, largest first."""
    shares: Floats
    """Their shares of the sum of squares."""


def influence(estimation: Estimation, place: int = 0) -> Influence:
    """Each row's influence on one parameter, in the first split."""
    return _ranked(row_influence(estimation)[:, place])


def row_influence(estimation: Estimation) -> Floats:
    """Rows × parameters. Where a unit's change over time is one observation, its rows share its influence evenly."""
    values, unit, time = estimation.solved[0].influence, estimation.sample.unit, estimation.sample.time
    if estimation.effects[0].by_cluster and unit and time:
        is_panel = intersection(unit.codes, time.index).max() + 1 == len(values)
        if is_panel:
            return np.column_stack([group_means(unit.codes, column) for column in values.T])
    return values


def cluster_influence(estimation: Estimation, clusters: Ints, place: int = 0) -> Influence:
    """Each cluster's influence in the first split: the estimate less the jackknife's estimate without it."""
    usual = estimation.by_default
    return _ranked(totals(clusters, usual.solved[0].contributions(usual.covariance)[:, place]))


def _ranked(values: Floats) -> Influence:
    squares = values**2
    largest = greatest(squares, _MOST_INFLUENTIAL)
    return Influence(values, largest, squares[largest] / (squares.sum() or 1.0))


def greatest(sizes: Floats, count: int) -> Ints:
    """The places of the greatest values, greatest first."""
    count = min(count, len(sizes))
    places = np.argpartition(sizes, -count)[-count:]
    return places[np.argsort(-sizes[places])]


def outlying(found: Scatter, pull: Influence, beyond: Floats) -> Ints:
    """The most influential rows, then those farthest off the chart (by `beyond`), then those far from the line."""
    misses = np.abs(found.y - found.slope * found.x)
    excesses = (beyond, misses - _FAR_FROM_LINE * np.sqrt(mean(misses**2)))
    farthest = [places[each[places] > 0] for each in excesses for places in [greatest(each, _MOST_OF_A_KIND)]]
    return np.array(list(dict.fromkeys(np.concatenate([pull.largest, *farthest]).tolist())), np.intp)
