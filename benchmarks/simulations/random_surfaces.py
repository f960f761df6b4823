"""Observational studies with mixed controls and response surfaces drawn at random, for tuning the default.

They follow the outline of Dorie, Hill, Shalit, Scott and Cervone (2019), but share no data or function with their
competition, which is kept for judging.
"""

import numpy as np
from draws import expit

ROWS, CONTROLS = 4000, 50


def mixed_controls(rng):
    """Correlated measurements, skewed amounts, counts that are mostly zero, and yes-or-no answers."""
    factors = rng.standard_normal((ROWS, 6)) @ (rng.standard_normal((6, CONTROLS)) * (rng.random((6, CONTROLS)) < 0.3))
    latent = 0.6 * factors + rng.standard_normal((ROWS, CONTROLS))
    latent /= latent.std(axis=0)
    kinds = (
        lambda v: np.round(8 * v),
        lambda v: np.round(10 * np.exp(0.6 * v)),
        lambda v: rng.poisson(np.exp(v - rng.uniform(0, 3))),
        lambda v: np.round(v).clip(-2, 3),
        lambda v: v > rng.uniform(-1, 1.5),
    )
    return np.column_stack([kinds[at % len(kinds)](each) for at, each in enumerate(latent.T)]).astype(float)


def _standardised(values):
    return (values - values.mean()) / (values.std() or 1.0)


def _shape(rng, column, jumps):
    """A line, with powers or else with a step or hinge."""
    v = _standardised(column).clip(-5, 5)
    if rng.random() < 0.3:
        return v
    if not jumps:
        return _standardised(v + rng.normal(0, 0.5) * v**2 + rng.normal(0, 0.12) * v**3)
    knot = np.quantile(v, rng.uniform(0.15, 0.85))
    return _standardised((v > knot) * (1.0 if rng.random() < 0.5 else v - knot) + rng.normal(0, 0.3) * v)


def _terms(rng, x, count, jumps):
    """Curves in single controls, and products of two or three of them."""
    shapes = [_shape(rng, x[:, at], jumps) for at in rng.choice(CONTROLS, count, replace=False)]
    orders = rng.choice([2, 2, 3], count // 2)
    products = [
        np.prod([shapes[at] + rng.normal(0, 0.5) for at in rng.choice(count, each, False)], 0) for each in orders
    ]
    return np.array([*shapes, *(0.7 * _standardised(each).clip(-8, 8) for each in products)])


def random_surfaces(rng):
    """The controls, treatment and outcome, and the true propensity and means of the two arms."""
    x, jumps = mixed_controls(rng), rng.random() < 0.5
    terms = _terms(rng, x, rng.integers(7, 13), jumps)
    shared = rng.random(len(terms)) < rng.choice([0.25, 0.75])
    odds = (shared * rng.standard_t(5, len(terms))) @ terms + _terms(rng, x, 4, jumps).sum(axis=0) * 0.4
    e = expit(rng.uniform(0.9, 1.8) * _standardised(odds).clip(-2.5, 2) + rng.choice([-0.8, 0.6]))
    corner = np.all([each >= np.quantile(each, 0.6) for each in terms[:2]], axis=0)
    if rng.random() < 0.6 and corner.mean() < 0.9:  # Nobody there is treated.
        e[corner] = 0
    untreated = rng.standard_t(5, len(terms)) @ terms
    if rng.random() < 0.4:
        untreated += (
            untreated.std() * 0.6 * _standardised(np.exp(0.5 * terms[rng.choice(len(terms), 3)].sum(0).clip(-4, 4)))
        )
    untreated = 4.5 * _standardised(untreated)
    modifiers = terms[rng.choice(len(terms), rng.choice([0, 3, 6], p=[0.1, 0.45, 0.45]), replace=False)]
    effect = 4 + rng.uniform(1, 3.5) * _standardised(rng.standard_normal(len(modifiers)) @ modifiers)
    d = (rng.random(ROWS) < e) * 1.0
    return x, d, untreated + d * effect + rng.standard_t(10, ROWS), (e, untreated, untreated + effect)
