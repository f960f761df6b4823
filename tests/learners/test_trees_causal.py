"""The causal forest, on residuals with a known effect."""

import numpy as np
import pytest

from orthofit.errors import NotEstimableError, SettingError
from orthofit.learners.trees.causal import CausalForest


def draw(rows, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.random((rows, 6))
    effect = 2 * x[:, 0] + (x[:, 1] > 0.5)
    v = rng.standard_normal(rows) * (0.5 + x[:, 2])
    return x, effect * v + rng.standard_normal(rows), v, effect


def test_recovers_effects_out_of_bag_and_at_new_rows():
    x, u, v, effect = draw(4000)
    new, _, _, new_effect = draw(1000, seed=1)
    fitted = CausalForest().fit(x, u, v)
    assert np.mean((fitted.effects - effect) ** 2) < 0.06 * effect.var()
    assert np.mean((fitted.predict(new) - new_effect) ** 2) < 0.06 * effect.var()


def test_a_constant_effect_shows_little_spread():
    x, u, v, effect = draw(3000)
    effects = CausalForest().fit(x, u + (1 - effect) * v, v).effects
    assert np.sqrt(np.mean((effects - 1) ** 2)) < 0.08


@pytest.mark.parametrize("size", [1, 10])
def test_out_of_bag_effects_do_not_echo_the_noise_of_the_row_or_its_cluster(size):
    rng = np.random.default_rng(0)
    clusters = np.arange(1000).repeat(size)
    x, noise = rng.random((1000, 4))[clusters], rng.standard_normal(1000)[clusters]
    v = rng.choice([-1.0, 1.0], len(x))
    fitted = CausalForest(60).fit(x, noise * v, v, clusters=clusters if size > 1 else None)
    assert np.corrcoef(fitted.effects, noise)[0, 1] < 0.08
    assert np.corrcoef(fitted.predict(x), noise)[0, 1] > 0.2


def test_weights_decide_whose_effect_is_learned():
    x, u, v, effect = draw(4000)
    favoured = np.arange(4000) % 2
    effects = CausalForest(40).fit(x, u + 2 * favoured * v, v, weights=1 + 8.0 * favoured).effects
    assert np.mean(effects - effect) == pytest.approx(1.8, abs=0.12)


def test_units_only_rescale_the_effects():
    x, u, v, _ = draw(600)
    forest, weights = CausalForest(40), 0.5 + x[:, 3]
    moved = forest.fit(5 - 1e6 * x[:, ::-1], 1e8 * u, -1e-8 * v, weights=1e-5 * weights)
    np.testing.assert_allclose(moved.effects / -1e16, forest.fit(x, u, v, weights=weights).effects, atol=1e-8)


def test_refuses_what_cannot_give_out_of_bag_effects():
    x, u, v, _ = draw(50)
    with pytest.raises(NotEstimableError, match="no variation"):
        CausalForest().fit(x, u, 0 * v)
    with pytest.raises(SettingError, match="max_samples"):
        CausalForest(max_samples=1.0)
