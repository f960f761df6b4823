"""Quantiles of one arm that vary with some columns: exactly within groups, or else by a quantile regression."""

from dataclasses import replace

import numpy as np

from orthofit.arrays import Floats, Mask
from orthofit.data.sample import Sample
from orthofit.errors import NotEstimableError
from orthofit.inference.effects import are_groups
from orthofit.inference.order_statistics import quantiles
from orthofit.inference.solver import Score, linearised_in, solve
from orthofit.models.quantile.scores import FEWEST_BEYOND, quantile_score
from orthofit.numerics.averages import effective_count, mean
from orthofit.numerics.least_squares import Regression

_SMOOTHING = 0.35
"""The scale of the logistic kernel, in interquartile ranges, before it shrinks with the rows for each term."""
_LARGEST_HEAP = 0.1
"""Smoothing evens out ties, but not a value that more than this share of an arm has."""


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
    trend = Regression(basis, mass).slopes(sample.y[:, None] - mean(sample.y, mass))[:, 0]
    left = sample.y - basis @ trend
    low, start, high = quantiles(left, [0.25, level, 0.75], mass * inside)
    width = _SMOOTHING * (high - low or np.ptp(left)) * (basis.shape[1] / effective_count(mass)) ** 0.25

    def solved(below: Floats, start: Floats) -> Score:
        def score(index: Floats) -> tuple[Floats, Floats]:
            is_below = (1 + np.tanh((index - sample.y) / (2 * width))) / 2
            return level - below - weights * (is_below - below), weights * is_below * (1 - is_below) / width

        return linearised_in(basis, score, start, 4 * width, sample.weights)

    guess = basis @ solve(solved(np.full(sample.n, level), start + basis @ trend), sample.weights).theta
    return replace(solved(_chances(sample.y <= guess, mass, prognosis, basis), guess), outcome_weights=weights)
