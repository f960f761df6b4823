"""Partially linear designs that were known while the default learner was built."""

import numpy as np
from draws import correlated, expit, partially_linear, two_arms


def sparse_linear(rng):
    """500 × 20, correlated; coefficients 1/j²"""
    x = correlated(rng, 500, 20)
    index = x @ (1 / np.arange(1, 21) ** 2)
    return partially_linear(rng, x, index, index)


def dense_linear(rng):
    """500 × 100; every control a weak confounder"""
    x = rng.standard_normal((500, 100))
    return partially_linear(rng, x, x.sum(axis=1) / 10, x.sum(axis=1) / 10)


def quadratic(rng):
    """1,000 × 10; a squared confounder"""
    x = rng.standard_normal((1000, 10))
    square = x[:, 0] ** 2 - 1
    return partially_linear(rng, x, x[:, 0] + square, x[:, 0] + 1.5 * square + 0.5 * x[:, 1])


def step_interaction(rng):
    """1,000 × 10; a jump, a product and a corner"""
    x = rng.standard_normal((1000, 10))
    step, product, corner = x[:, 0] > 0.5, x[:, 1] * x[:, 2], (x[:, 3] > 0) & (x[:, 4] > 0)
    return partially_linear(rng, x, 1.5 * step + 0.5 * product + corner, step + 0.7 * product + corner)


def high_dim(rng):
    """500 × 600; five confounders"""
    x = rng.standard_normal((500, 600))
    index = 0.5 * x[:, :5].sum(axis=1)
    return partially_linear(rng, x, index, index)


def high_dim_decay(rng):
    """500 × 600; coefficients 1/j"""
    x = rng.standard_normal((500, 600))
    index = x @ (1 / np.arange(1, 601))
    return partially_linear(rng, x, index, index)


def binary_overlap(rng):
    """1,000 × 10; two-valued treatment, a kinked confounder"""
    x = rng.standard_normal((1000, 10))
    bend = np.abs(x[:, 1]) - 0.8
    return two_arms(rng, x, expit(0.7 * x[:, 0] + 0.8 * bend - 0.4 * x[:, 2]), x[:, 0] + 1.5 * bend - 0.5 * x[:, 2])


def skewed(rng):
    """500 × 6; lognormal controls that act through their logarithms"""
    z = correlated(rng, 500, 6)
    return partially_linear(rng, np.exp(1.5 * z), z[:, 0] + 0.5 * z[:, 2], z[:, 0] + 0.5 * z[:, 1])


def clustered(rng):
    """100 clusters of 10 × 10; half of the noise and three controls belong to the cluster"""
    clusters = np.repeat(np.arange(100), 10)
    x = np.hstack([rng.standard_normal((100, 3))[clusters], rng.standard_normal((1000, 7))])
    noise = (rng.standard_normal((2, 100))[:, clusters] + rng.standard_normal((2, 1000))) / np.sqrt(2)
    shared = 0.7 * x[:, 0] + np.abs(x[:, 3])
    return partially_linear(rng, x, shared, shared + 0.5 * x[:, 4], noise=noise, clusters=clusters)


def autocorrelated(rng):
    """1,000 × 10; controls and noise AR(1) with coefficient 0.5; Newey–West"""
    series = correlated(rng, 12, 1000)
    x = series[2:].T
    shared = 0.7 * x[:, 0] + np.abs(x[:, 1])
    return partially_linear(rng, x, shared, shared + 0.5 * x[:, 2], noise=series[:2], options={"vcov": "newey_west"})


def corner(rng):
    """1,000 × 10; an off-centre corner"""
    x = rng.standard_normal((1000, 10))
    shape = 2.0 * ((x[:, 0] > 0.6) & (x[:, 1] < -0.3))
    return partially_linear(rng, x, shape + 0.5 * x[:, 2], shape + 0.5 * x[:, 3])


def diagonal_wave(rng):
    """1,000 × 10; sin(2x₁ + 2x₂)"""
    x = rng.standard_normal((1000, 10))
    shape = np.sin(2 * (x[:, 0] + x[:, 1]))
    return partially_linear(rng, x, shape + 0.5 * x[:, 2], 1.5 * shape)


def coded_regions(rng):
    """1,000 × 5; fifty regions with effects of their own, left as the numbers 0 to 49"""
    region, others = rng.integers(50, size=1000), rng.standard_normal((1000, 4))
    local = 0.5 * rng.standard_normal(50)[region]
    return partially_linear(rng, np.column_stack([region, others]), local, local + others[:, 0])


def small_sample(rng):
    """100 × 5; a squared and a linear confounder"""
    x = rng.standard_normal((100, 5))
    return partially_linear(rng, x, 0.5 * x[:, 0] ** 2 + 0.5 * x[:, 1], 0.7 * x[:, 0] ** 2 + x[:, 1])


def experiment(rng):
    """500 × 20; a randomised treatment"""
    x = rng.standard_normal((500, 20))
    return two_arms(rng, x, np.full(500, 0.5), x[:, 0] + 0.5 * x[:, 1])


DESIGNS = (
    *(sparse_linear, dense_linear, quadratic, step_interaction, high_dim, high_dim_decay, binary_overlap, skewed),
    *(clustered, autocorrelated, corner, diagonal_wave, coded_regions, small_sample, experiment),
)
