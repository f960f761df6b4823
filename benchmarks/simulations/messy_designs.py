"""Designs like real data: few clusters, fine categories, wild cells, long tails, rare events, many instruments."""

from dataclasses import replace

import numpy as np
import pandas as pd
from draws import Draw, expit, partially_linear


def _unequal(rng, count, rows):
    """Each row's cluster. Sizes are lognormal, so the largest is often ten times the smallest."""
    shares = np.exp(0.8 * rng.standard_normal(count))
    return np.repeat(np.arange(count), np.maximum(np.round(rows * shares / shares.sum()), 3).astype(int))


def _shared_noise(rng, clusters):
    """Two columns of noise, half of whose variance belongs to the cluster."""
    return (
        rng.standard_normal((2, clusters.max() + 1))[:, clusters] + rng.standard_normal((2, len(clusters)))
    ) / 2**0.5


def eight_clusters(rng, count=8):
    """400 × 3 in 8 unequal clusters, which share half of both noises"""
    clusters = _unequal(rng, count, 400)
    x = rng.standard_normal((len(clusters), 3))
    return partially_linear(rng, x, x[:, 0], x[:, 0], noise=_shared_noise(rng, clusters), clusters=clusters)


def fifteen_clusters(rng):
    """The same in 15"""
    return eight_clusters(rng, 15)


def three_treated(rng, count=30, treated=3):
    """500 × 3 in 30 unequal clusters, of which 3 are treated"""
    clusters = _unequal(rng, count, 500)
    x, d = rng.standard_normal((len(clusters), 3)), (clusters < treated) * 1.0
    return Draw(d + x[:, 0] + _shared_noise(rng, clusters)[0], d, x, 1.0, {}, clusters=clusters)


def four_treated_ate(rng):
    """The ATE with 4 of 12 treated"""
    return replace(three_treated(rng, 12, 4), model="irm")


def _levels(rng, level, size):
    """Controls that go with the levels' effects, as a frame with the category; a curved shape; and the effects."""
    effects = rng.standard_normal(level.max() + 1)[level]
    x = rng.standard_normal((len(level), 3)) + 0.5 * effects[:, None]
    shape = 0.5 * x[:, 0] ** 2 + np.abs(x[:, 1] - x[:, 2])
    return pd.DataFrame(x).assign(level=pd.Categorical(level)), shape, size * effects


def nested_levels(rng):
    """500 × 4; a category of 20 levels that are also the clusters, with large effects; a curved confounder"""
    level = _unequal(rng, 20, 500)
    x, shape, effects = _levels(rng, level, 3)
    return partially_linear(rng, x, shape + effects, shape + effects, clusters=level)


def tiny_levels(rng):
    """About 450 × 4; the same with 150 levels of 1 to 5 rows, and no clusters given"""
    x, shape, effects = _levels(rng, np.repeat(np.arange(150), rng.integers(1, 6, 150)), 3)
    return partially_linear(rng, x, shape + effects, shape + effects)


def small_levels_ate(rng):
    """600 × 4; the ATE, with 50 levels of 12 rows that move both the odds of treatment and the outcome"""
    x, shape, effects = _levels(rng, np.repeat(np.arange(50), 12), 2)
    d = (rng.random(600) < expit(0.3 * effects + 0.3 * (shape - 1.7))) * 1.0
    return Draw(d + shape + effects + rng.standard_normal(600), d, x, 1.0, {}, model="irm")


def _plain(rng):
    x = rng.standard_normal((400, 4))
    return partially_linear(rng, x, x[:, 0], x[:, 0] + 0.5 * x[:, 1], theta=1.0)


def wild_control(rng):
    """400 × 4; one cell of the confounder is mistyped as anything from 5 to 5,000 standard deviations"""
    draw = _plain(rng)
    draw.x[0, 0] = 5 * 1000 ** rng.random()
    return draw


def wild_control_lasso(rng):
    """The same, with the lasso"""
    return replace(wild_control(rng), options={"learner": "lasso"})


def wild_treatment(rng):
    """The same, with the wild cell in the treatment"""
    draw = _plain(rng)
    draw.d[0] = 5 * 1000 ** rng.random()
    return draw


def heavy_tails(rng):
    """400 × 4; controls and outcome noise are t with 3 degrees of freedom, and the treatment's noise is lognormal"""
    x = rng.standard_t(3, (400, 4))
    noise = np.exp(rng.standard_normal(400)) - np.exp(0.5), rng.standard_t(3, 400)
    return partially_linear(rng, x, 0.5 * x[:, 0], 0.5 * x[:, 0] + 0.5 * x[:, 1], noise=noise)


def skewed_outcome(rng):
    """500 × 4; a lognormal outcome (σ = 1.3), and 8% treated"""
    x, d = rng.standard_normal((500, 4)), (rng.random(500) < 0.08) * 1.0
    return Draw(np.exp(0.5 * x[:, 0] + 1.2 * rng.standard_normal(500)), d, x, 0.0, {})


def rare_events(rng):
    """1,000 × 4; 1% have the event and 5% are treated, with no effect"""
    y, d = (rng.random((2, 1000)) < [[0.01], [0.05]]) * 1.0
    return Draw(y, d, rng.standard_normal((1000, 4)), 0.0, {})


def rare_events_ate(rng):
    """600 × 4; the ATE of a confounded treatment that raises a risk of about 1% by two points"""
    x = rng.standard_normal((600, 4))
    d = (rng.random(600) < expit(0.5 * x[:, 0] - 1.5)) * 1.0
    return Draw((rng.random(600) < 0.02 * expit(x[:, 0]) + 0.02 * d) * 1.0, d, x, 0.02, {}, model="irm")


def many_instruments(rng, pull=0.17):
    """1,000 × 2; 25 instruments with an effective F of about 30, errors correlated at 0.9, and the lasso"""
    x, z, (v, e) = rng.standard_normal((1000, 2)), rng.standard_normal((1000, 25)), rng.standard_normal((2, 1000))
    d = pull * z.sum(axis=1) + x[:, 0] + v
    y = 0.5 * d + x[:, 0] + 0.9 * v + 0.44 * e
    return Draw(y, d, x, 0.5, {}, z=z, model="pliv", options={"learner": "lasso"})


def many_weak_instruments(rng):
    """The same, with an effective F of about 5"""
    return many_instruments(rng, pull=0.065)


def uneven_instruments(rng):
    """1,500 × 2; 10 instruments, one for each group, of which one has next to no noise; least squares"""
    group, z, (v, e) = np.arange(1500) % 10, rng.choice([-1.0, 1.0], 1500), rng.standard_normal((2, 1500))
    noise = np.where(group == 0, 0.05, 1)
    d, y = np.where(group == 0, 0.09, 0.04) * z + noise * v, noise * (0.9 * v + 0.44 * e)
    instruments = z[:, None] * (group[:, None] == np.arange(10))
    return Draw(y, d, rng.standard_normal((1500, 2)), 0.0, {}, z=instruments, model="pliv", options={"learner": "ols"})


DESIGNS = (
    *(eight_clusters, fifteen_clusters, three_treated, four_treated_ate, nested_levels, tiny_levels, small_levels_ate),
    *(wild_control, wild_control_lasso, wild_treatment, heavy_tails, skewed_outcome, rare_events, rare_events_ate),
    *(many_instruments, many_weak_instruments, uneven_instruments),
)
