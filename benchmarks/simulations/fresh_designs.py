"""Partially linear designs on which the default learner's search for terms was not tuned."""

import numpy as np
from draws import correlated, expit, partially_linear, two_arms


def saddle_and_kink(rng):
    """1,000 × 8, correlated; a saturating product and a kink between two controls"""
    x = correlated(rng, 1000, 8)
    saddle, kink = np.tanh(x[:, 0] * x[:, 3]), np.minimum(x[:, 1], 0.5 * x[:, 5])
    return partially_linear(rng, x, 1.2 * saddle + kink, 1.5 * saddle + 0.7 * kink + 0.5 * x[:, 2], theta=-1.0)


def earnings(rng):
    """1,500 × 12; age, lognormal income, a ratio with a cap, regions and a rule of eligibility"""
    age, size = rng.integers(20, 66, 1500), rng.integers(1, 7, 1500)
    income, region = np.exp(10 + 0.01 * age + 0.7 * rng.standard_normal(1500)), rng.integers(0, 6, 1500)
    x = np.column_stack([age, size, income, np.eye(6)[region][:, 1:], rng.standard_normal((1500, 4))])
    comfort, eligible = np.minimum(income / size / 15_000, 2.5), (age >= 50) & (size <= 2)
    career = -(((age - 45) / 15) ** 2)
    m = 0.8 * comfort + eligible + 0.4 * career * (region < 2)
    return partially_linear(rng, x, m, comfort + 0.8 * eligible + 0.5 * career + 0.2 * region, theta=2.0)


def two_hills(rng):
    """1,000 × 6, uniform; a hill and a hollow on a map"""
    x = rng.random((1000, 6))
    hill, hollow = (np.exp(-((x[:, :2] - at) ** 2).sum(axis=1) / 0.05) for at in ([0.3, 0.7], [0.75, 0.35]))
    return partially_linear(rng, x, 2 * hill - 2 * hollow + x[:, 2], 2.5 * hill - 1.5 * hollow + x[:, 3] ** 2)


def regimes(rng):
    """800 × 15; slopes that switch at a threshold, with noise that is heavy-tailed and unequal"""
    x = rng.standard_normal((800, 15))
    shape = np.where(x[:, 0] > 0.3, x[:, 1] + 0.5, 0.8 * x[:, 2] - 0.5 * x[:, 1])
    noise = rng.standard_t(5, (2, 800)) * (0.5 + 0.35 * np.abs(x[:, 3]))
    return partially_linear(rng, x, shape, shape + 0.5 * x[:, 4], noise=noise)


def chirp(rng):
    """1,000 × 10; two-valued treatment; a wave that speeds up, and a softened hinge on an index"""
    x = rng.uniform(-2, 2, (1000, 10))
    wave, hinge = np.sin((x[:, 0] + 2) ** 2 / 1.5), np.logaddexp(0, 2 * (x[:, 1] - x[:, 2] + 0.5 * x[:, 3])) / 2
    return two_arms(rng, x, expit(wave + 0.6 * hinge - 0.5), 1.5 * wave + hinge)


DESIGNS = (saddle_and_kink, earnings, two_hills, regimes, chirp)
