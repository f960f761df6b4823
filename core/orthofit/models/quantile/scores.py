"""The doubly robust score of one arm's quantile, for an outcome with ties or without."""

import math
from dataclasses import replace

import numpy as np

from orthofit.arrays import Floats
from orthofit.data.sample import Sample
from orthofit.inference.order_statistics import quantiles
from orthofit.inference.solver import Score, linearised
from orthofit.inference.tied_quantiles import Staircase, TiedScore
from orthofit.numerics.averages import column_totals, effective_count, mean, totals
from orthofit.numerics.distributions import normal_quantile

FEWEST_BEYOND = 5
"""Rows of each arm that must lie beyond a quantile."""

_FEWEST_TIED, _LEAST_STEP = 4, 0.25
"""Ties matter if that many rows share a value near the quantile, and hold this many standard errors of its share."""

_NEAR = 3.0
"""A value is near within this many standard errors of the share, or within the density's bandwidth."""

_JUMP_ERRORS = 2.0
"""A jump that an error of this many standard errors would bring counts as this many of the quantile's own."""


def quantile_score(sample: Sample, weights: Floats, below: Floats, level: float) -> Score:
    """`weights` have mean 1 and are zero outside the arm; `below` is each row's chance of an outcome that low."""
    mass = weights * sample.row_weights
    y, mass = sample.y[mass > 0], mass[mass > 0]
    rest, span, rows = level - below * (1 - weights), np.ptp(y) or np.ptp(sample.y), effective_count(mass)
    values, places, counts = np.unique(y, return_inverse=True, return_counts=True)
    steps = totals(places, mass) / mass.sum()
    excess, noise = steps.cumsum() - mean(rest, sample.weights), math.sqrt(level * (1 - level) / rows)
    reach = _bandwidth(level, rows)
    window = max(reach, _NEAR * noise)
    near = (excess >= -window) & (excess - steps <= window)
    if (near & (counts >= _FEWEST_TIED) & (steps >= _LEAST_STEP * noise)).any():
        return _tied_score(sample, weights, _staircase(sample, weights, below, values, excess), reach)
    low, high = quantiles(y, [level - reach, level + reach], mass)
    found = linearised(
        lambda theta: rest - weights * (sample.y <= theta),
        lambda _: np.full(sample.n, 2 * reach / (high - low) if high > low else 1 / span),
        np.array([y.min() - 1e-9 * span, y.max()]),
        sample.weights,
    )
    return replace(found, outcome_weights=weights)


def _bandwidth(level: float, rows: float) -> float:
    """Bofinger's: how far apart in level are the two quantiles whose spacing gives the density."""
    z = normal_quantile(level)
    reach: float = (4.5 * math.exp(-2 * z**2) / (2 * math.pi * (2 * z**2 + 1)) ** 2 / rows) ** 0.2
    return min(reach, 0.8 * level, 0.8 * (1 - level))


def _staircase(sample: Sample, weights: Floats, below: Floats, values: Floats, excess: Floats) -> Staircase:
    # A share that is just the level reaches it, whatever the rounding.
    found = Staircase(values, excess + 1e-12, np.empty((0, 2)))
    columns = []
    for counted in (sample.y <= found.quantile(), sample.y < found.quantile()):
        residual = counted - below
        own = weights * (residual - mean(weights * residual, sample.weights)) + below - mean(below, sample.weights)
        columns.append(own * sample.row_weights / sample.n)
    return replace(found, influence=np.column_stack(columns))


def _tied_score(sample: Sample, weights: Floats, staircase: Staircase, reach: float) -> TiedScore:
    """There is no density, so the standard error is that of a smoothed outcome, or more if a jump is likely."""
    values, excess, root = staircase.values, staircase.excess, float(staircase.quantile())
    errors = np.linalg.norm(column_totals(sample.clusters, staircase.influence), axis=0)
    first_step = values[1] - values[0] if len(values) > 1 else np.ptp(sample.y)
    ramp = np.append(excess[-1] - 1, excess), np.append(values[0] - first_step, values)
    spacing = np.ptp(np.interp([-reach, reach], *ramp)) / (2 * reach)
    jump = np.abs(staircase.quantile(_JUMP_ERRORS * errors.max() * np.array([-1, 1])) - root).max()
    sparsity = max(spacing, jump / (_JUMP_ERRORS * errors.max() or 1.0))
    mass = np.where(sample.row_weights > 0, sample.row_weights, 1.0)
    ones, own = np.ones((sample.n, 1)), staircase.influence[:, errors.argmax()] * sample.n / mass
    return TiedScore(ones, ones / sparsity, root / sparsity - own, weights, staircase=staircase)
