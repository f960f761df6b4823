"""Units, shifts, column order, redundant controls and the scale of weights do not matter."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import orthofit
from orthofit.learners.catalogue import CATALOGUE
from synthetic import confounded, encouraged, instrumented, two_arms

FEW = settings(max_examples=4, derandomize=True, deadline=None)
seeds = st.integers(0, 10_000)
every_learner = pytest.mark.parametrize("learner", [alias for alias in CATALOGUE if alias != "logit"])


def numbers(result, scale=1.0):
    return np.array([result.theta, result.se]) / scale


def units(rng, size=None):
    return 10.0 ** rng.integers(-8, 9, size)


def assert_close(changed, original, errors=1e-4):
    np.testing.assert_allclose(changed, original, rtol=0, atol=errors * original[1])


@every_learner
@FEW
@given(seeds)
def test_units_and_shifts_only_rescale_the_answer(learner, seed):
    (y, d, x), rng = confounded(seed, 200, 4), np.random.default_rng(seed)
    of_y, of_d = units(rng), units(rng)
    moved = (x + rng.normal(size=4) * 1000) * units(rng, 4)
    moved[:, 0] = 1.7e9 + 86_400 * x[:, 0]
    changed = orthofit.dml_plr((y + 1e4) * of_y, (d - 300) * of_d, moved, learner=learner)
    assert_close(numbers(changed, of_y / of_d), numbers(orthofit.dml_plr(y, d, x, learner=learner)))


@every_learner
@FEW
@given(seeds)
def test_column_order_and_constant_or_copied_controls_change_nothing(learner, seed):
    (y, d, x), rng = confounded(seed, 200, 4), np.random.default_rng(seed)
    padded = rng.permutation(np.column_stack([x, np.full(200, 0.1), x[:, 0], 12 * x[:, 2] + 1]), axis=1)
    assert_close(*(numbers(orthofit.dml_plr(y, d, each, learner=learner)) for each in (padded, x)))


@every_learner
@FEW
@given(seeds)
def test_a_collinear_control_is_harmless(learner, seed):
    y, d, x = confounded(seed, 300, 4)
    padded = np.column_stack([x, x[:, 1] - 2 * x[:, 3]])
    errors = 1e-6 if learner == "ols" else 1.0
    assert_close(*(numbers(orthofit.dml_plr(y, d, each, learner=learner)) for each in (padded, x)), errors)


@every_learner
def test_the_scale_of_weights_does_not_matter(learner):
    y, d, x = two_arms(n=300)
    weights = np.random.default_rng(0).exponential(size=300)
    estimator = orthofit.DoubleMLIRM(learner=learner)
    assert_close(*(numbers(estimator.fit(y, d, x, weights=weights * scale)) for scale in (1e6, 1)))


@pytest.mark.parametrize("learner", ["ols", "ridge", "lasso"])
def test_rows_without_weight_are_as_if_absent(learner):
    y, d, x = confounded()
    kept, folds = np.arange(400) % 7 > 0, np.arange(400) % 5
    weighted = orthofit.dml_plr(
        np.where(kept, y, 1e3), d, x, learner=learner, weights=1.0 * kept, folds=folds, vcov="hc1"
    )
    dropped = orthofit.dml_plr(y[kept], d[kept], x[kept], learner=learner, folds=folds[kept], vcov="hc1")
    assert_close(numbers(weighted), numbers(dropped), 1e-8)
    assert weighted.sensitivity().rva == pytest.approx(dropped.sensitivity().rva)


@FEW
@given(seeds)
def test_instrument_models_ignore_units_and_codings(seed):
    rng = np.random.default_rng(seed)
    y, d, x, z = instrumented(seed, strength=0.15, instruments=2)
    estimator, of_y, of_d = orthofit.DoubleMLIV(learner="lasso"), units(rng), units(rng)
    plain, scaled = estimator.fit(y, d, x, Z=z), estimator.fit(y * of_y, d * of_d, x, Z=z * units(rng, 2))
    np.testing.assert_allclose(np.array(scaled.anderson_rubin()) * of_d / of_y, plain.anderson_rubin(), rtol=1e-6)
    assert scaled.first_stage_f == pytest.approx(plain.first_stage_f)
    y, d, x, z = encouraged(seed)
    estimator = orthofit.DoubleMLLATE(learner="ols")
    recoded = estimator.fit(y * of_y, d + 1, x * units(rng, 3), Z=np.where(z, "no", "yes"))
    assert_close(numbers(recoded, of_y), numbers(estimator.fit(y, d, x, Z=z)))


@FEW
@given(seeds)
def test_follow_ups_ignore_units(seed):
    (y, d, x), rng = two_arms(seed, slope=1), np.random.default_rng(seed)
    of_y, of_x = units(rng), units(rng)
    plain, scaled = (orthofit.DoubleMLIRM(learner="ols").fit(outcome, d, x) for outcome in (y, y * of_y))
    modifier = (x[:, 1] + 1e5) * of_x
    assert scaled.sensitivity().rva == pytest.approx(plain.sensitivity().rva)
    assert scaled.blp(modifier).se[1] * of_x / of_y == pytest.approx(plain.blp(x[:, 1]).se[1])
    np.testing.assert_allclose(scaled.effect_curve(modifier).theta / of_y, plain.effect_curve(x[:, 1]).theta, atol=1e-6)


def test_the_default_ridge_front_sees_small_scale_confounders():
    y, d, x = confounded(n=1000)
    small, plain = (orthofit.PartiallyLinearDML().fit(y, d, x * scale).summary() for scale in (0.002, 1))
    assert small["coef"] == pytest.approx(plain["coef"])
    assert abs(small["coef"] - 0.5) < 3 * small["se"]
