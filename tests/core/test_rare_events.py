"""An outcome that few rows have."""

import numpy as np
import pytest
from statsmodels.stats.proportion import confint_proportions_2indep

import orthofit


def trial(seed, effect=0.0):
    rng = np.random.default_rng(seed)
    d = (rng.random(1000) < 0.05) * 1.0
    return (rng.random(1000) < 0.01 + effect * d) * 1.0, d, rng.normal(size=(1000, 2))


@pytest.mark.parametrize("effect", [0.0, 0.02])
@pytest.mark.parametrize("size", [1.0, -250.0], ids=["events", "rare losses"])
def test_intervals_cover_where_the_peers_do_not(effect, size):
    draws = (trial(seed, effect) for seed in range(100))
    fits = [
        orthofit.dml_plr(y * size * (1 + (size < 0) * (x[:, 0] > 0) * 0.01), d, x, learner="ols") for y, d, x in draws
    ]
    covered = [
        [each.ci_lower <= effect * size <= each.ci_upper for each in (fit, fit.with_inference(vcov="hc0"))]
        for fit in fits
    ]
    ours, peers = np.mean(covered, axis=0)
    assert ours >= 0.93 > 0.85 > peers


@pytest.mark.parametrize("estimator", [orthofit.DoubleMLPLR, orthofit.DoubleMLIRM])
def test_no_events_against_forty_is_answered_with_newcombes_interval(estimator):
    d, x = np.arange(1000) % 2, np.random.default_rng(0).normal(size=(1000, 2))
    result = estimator().fit((d == 0) & (np.arange(1000) < 80), d, x)
    low, high = confint_proportions_2indep(0, 500, 40, 500, method="newcomb")
    assert result.ci_lower == pytest.approx(low, abs=0.004)
    assert result.ci_upper == pytest.approx(high, abs=0.004)
    assert result.p_value < 0.001
    assert "score interval" in result.summary()


def test_p_agrees_with_the_interval_and_subgroups_are_widened_too():
    y, d, x = trial(1)
    result = orthofit.dml_plr(y * (1 - d), d, x, learner="ols")
    assert result.with_inference(alpha=result.p_value).ci_upper == pytest.approx(0, abs=1e-8)
    assert result.ci_upper > 0.03
    assert np.all(result.gate(x[:, 0] > 0).ci_upper > 0.05)


def test_a_common_outcome_keeps_the_plain_interval():
    _, d, x = trial(0)
    result = orthofit.dml_plr(x[:, 0] > 0, d, x[:, 1], learner="ols")
    assert result.ci_upper - result.theta == pytest.approx(result.theta - result.ci_lower)
