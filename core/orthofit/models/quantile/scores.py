"""The doubly robust scores of one arm's quantile: in all rows, within groups, or as a quantile regression."""

import math
from dataclasses import replace

import numpy as np

from orthofit.arrays import Floats, Mask
from orthofit.data.sample import Sample
from orthofit.errors import NotEstimableError
from orthofit.inference.effects import are_groups
from orthofit.inference.solver import Score, linearised, linearised_in, solve
from orthofit.inference.tied_quantiles import Staircase, TiedScore
from orthofit.numerics.averages import column_totals, effective_count, mean, quantiles, totals
from orthofit.numerics.distributions import normal_quantile
from orthofit.numerics.least_squares import Regression

FEWEST_BEYOND = 5
"""Rows of each arm that must lie beyond a quantile."""

_FEWEST_TIED, _LEAST_STEP = 4, 0.25
"""Ties matter if that many rows share a value near the quantile, and hold this many standard errors of its share."""

_NEAR = 3.0
"""A value is near within this many standard errors of the share, or within the density's bandwidth."""

_JUMP_ERRORS = 2.0
"""A jump that an error of this many standard errors would bring counts as this many of the quantile's own."""

_SMOOTHING = 0.7
"""The scale of the logistic kernel, in median absolute deviations, before it shrinks with the rows for each term."""
_ROUNDS = 15

_LARGEST_HEAP = 0.1
"""Smoothing evens out ties, but not a value that more than this share of an arm has."""


def quantile_score(sample: Sample, weights: Floats, below: Floats, level: float) -> Score:
    """The score of one arm's quantile at that level, in its linear form.

    `weights` have mean 1 and are zero outside the arm, and `below` is each row's chance of an outcome that low.
    """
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
    """Bofinger's bandwidth: how far apart in level are the two quantiles whose spacing gives the density."""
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


def varying_quantile(sample: Sample, weights: Floats, prognosis: Floats, level: float, basis: Floats) -> list[Score]:
    """The scores of one arm's quantile at that level, with one coefficient in all for each column of the basis.

    `weights` are the arm's, and `prognosis` is a learned chance of a low outcome in it. That chance was learned at the
    whole sample's quantiles, so a regression carries it over to each row's own.
    """
    mass = weights * sample.row_weights
    counts = basis[mass > 0].sum(axis=0) if are_groups(basis) else basis[mass > 0].any(axis=1).sum() / basis.shape[1]
    if round(np.min(counts) * min(level, 1 - level), 9) < FEWEST_BEYOND:
        raise NotEstimableError(
            f"An arm has fewer than {FEWEST_BEYOND} rows beyond the quantile at {level:g} for each group or term. "
            "Choose levels nearer 0.5, or fewer groups or modifiers."
        )
    if not are_groups(basis):
        return [_regression_score(sample, weights, prognosis, level, basis)]
    guesses = np.array([quantiles(sample.y, level, mass * group) for group in basis.T])
    below = _chances(sample.y <= basis @ guesses, mass, prognosis, basis)
    return [_group_score(sample, weights, below, level, group) for group in basis.T]


def _chances(is_below: Mask, mass: Floats, prognosis: Floats, basis: Floats) -> Floats:
    lines = Regression(np.hstack([basis, basis * (prognosis - prognosis.mean())[:, None]]), mass)
    return (lines.x @ lines.slopes(is_below[:, None].astype(float)))[:, 0].clip(0, 1)


def _group_score(sample: Sample, weights: Floats, below: Floats, level: float, group: Floats) -> Score:
    """The whole sample's score, as it would be if only this group's rows had any weight."""
    inside = group * sample.row_weights
    own = sample.with_sampling(weights=inside / inside.mean())
    found = quantile_score(own, group * weights / mean(weights, own.weights), below, level)
    return replace(found, instrument=found.instrument * group[:, None])


def _regression_score(sample: Sample, weights: Floats, prognosis: Floats, level: float, basis: Floats) -> Score:
    """A doubly robust quantile regression, smoothed so that Newton's method can solve it (Fernandes et al. 2021)."""
    mass, inside = weights * sample.row_weights, basis.any(axis=1)
    if mean((sample.y == quantiles(sample.y, level, mass)).astype(float), mass) > _LARGEST_HEAP:
        raise NotEstimableError(
            f"Many rows have the very same value of '{sample.outcome.name}' at the quantile {level:g}, so it can only "
            "jump, and cannot follow a line or a curve. Leave out that level, or compare subgroups instead."
        )
    start = _rough_quantile(sample.y, level, mass * inside, basis)
    # The kernel follows the outcome's spread, which can differ a hundredfold, as savings do with income.
    distance = np.abs(sample.y - _rough_quantile(sample.y, 0.5, mass * inside, basis))
    spread = _rough_quantile(distance, 0.5, mass * inside, basis).clip(mean(distance, mass * inside) / 20)
    width = _SMOOTHING * spread * (basis.shape[1] / effective_count(mass)) ** 0.25

    def solved(below: Floats, start: Floats) -> Score:
        def score(index: Floats) -> tuple[Floats, Floats]:
            is_below = (1 + np.tanh((index - sample.y) / (2 * width))) / 2
            return level - below - weights * (is_below - below), weights * is_below * (1 - is_below) / width

        return linearised_in(basis, score, start, 4 * width, sample.weights)

    guess = basis @ solve(solved(np.full(sample.n, level), start), sample.weights).theta
    return replace(solved(_chances(sample.y <= guess, mass, prognosis, basis), guess), outcome_weights=weights)


def _rough_quantile(values: Floats, level: float, mass: Floats, basis: Floats) -> Floats:
    """Each row's fitted value in a quantile regression, after a few rounds of reweighted least squares."""
    centre = mean(values, mass)
    fitted, least = np.full(len(values), centre), mean(np.abs(values - centre), mass) / 100
    for _ in range(_ROUNDS):
        pull = np.where(values > fitted, level, 1 - level) / np.abs(values - fitted).clip(least)
        fitted = centre + basis @ Regression(basis, mass * pull).slopes(values[:, None] - centre)[:, 0]
    return fitted
