"""What a design returns, and the pieces that designs share. Noise is N(0, 1) unless a design says otherwise."""

from dataclasses import dataclass, field

import numpy as np

from orthofit.crossfit.nuisances import OUTCOME, TREATMENT, Key


@dataclass(frozen=True)
class Draw:
    y: np.ndarray
    d: np.ndarray
    x: np.ndarray
    theta: float
    truth: dict[Key, np.ndarray]
    """The true nuisances, under the keys that the model gives them."""
    z: np.ndarray | None = None
    clusters: np.ndarray | None = None
    model: str = "plr"
    options: dict = field(default_factory=dict)


def correlated(rng, n, p, rho=0.5):
    """Standard normal columns, j and k correlated by rho ** |j − k|."""
    x = rng.standard_normal((n, p))
    for j in range(1, p):
        x[:, j] = rho * x[:, j - 1] + np.sqrt(1 - rho**2) * x[:, j]
    return x


def expit(score):
    return 1 / (1 + np.exp(-score))


def partially_linear(rng, x, m, g, theta=0.5, noise=None, **extras):
    """d = m + v and y = theta × d + g + e."""
    v, e = rng.standard_normal((2, len(x))) if noise is None else noise
    return Draw(theta * (m + v) + g + e, m + v, x, theta, {OUTCOME: theta * m + g, TREATMENT: m}, **extras)


def two_arms(rng, x, propensity, g, theta=1.0):
    """A two-valued treatment with a constant effect."""
    d = (rng.random(len(x)) < propensity) * 1.0
    y = theta * d + g + rng.standard_normal(len(x))
    return Draw(y, d, x, theta, {OUTCOME: theta * propensity + g, TREATMENT: propensity})


def covers(found, truth):
    """Whether each interval of a set of estimates holds its true value."""
    return (found.ci_lower <= truth) & (truth <= found.ci_upper)
