"""Small seeded data sets that many tests share."""

import numpy as np


def confounded(seed=0, n=400, p=6):
    """A partially linear design with an effect of 0.5."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, p))
    d = x[:, 0] - 0.5 * x[:, 1] + rng.normal(size=n)
    return 0.5 * d + x[:, 0] + 0.7 * x[:, 2] + rng.normal(size=n), d, x


def two_arms(seed=0, n=800, p=4, slope=0.0):
    """A two-valued treatment whose effect is 1 + slope × the second control."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, p))
    d = (rng.random(n) < 1 / (1 + np.exp(-0.6 * x[:, 0]))) * 1.0
    return (1 + slope * x[:, 1]) * d + x[:, 0] + rng.normal(size=n), d, x


def instrumented(seed=0, n=600, strength=1.0, instruments=1):
    """An effect of 1, hidden confounding, and instruments of the given strength."""
    rng = np.random.default_rng(seed)
    x, hidden = rng.normal(size=(n, 3)), rng.normal(size=n)
    z = rng.normal(size=(n, instruments)) + 0.5 * x[:, :1]
    d = strength * z.sum(axis=1) + x[:, 0] + hidden + 0.4 * rng.normal(size=n)
    return d + x[:, 1] + hidden + 0.4 * rng.normal(size=n), d, x, z


def encouraged(seed=0, n=1000, one_sided=False):
    """A two-valued instrument and treatment, with an effect of 1."""
    rng = np.random.default_rng(seed)
    x, hidden = rng.normal(size=(n, 3)), rng.normal(size=n)
    z = (rng.random(n) < 1 / (1 + np.exp(-0.5 * x[:, 0]))) * 1.0
    d = (1.8 * z + 0.3 * x[:, 1] + hidden > 1) * (z if one_sided else 1.0)
    return d + x[:, 0] + 0.5 * hidden + rng.normal(size=n), d, x, z
