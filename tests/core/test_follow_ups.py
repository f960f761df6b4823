import numpy as np
import pytest
import statsmodels.api as sm

import orthofit
from orthofit.postestimation.residuals import scatter
from orthofit.result import fit_of
from synthetic import confounded, encouraged, instrumented, two_arms


def irm(*data, estimand="ate", **rows):
    return orthofit.DoubleMLIRM(learner="ols", estimand=estimand).fit(*data, **rows)


def test_subgroups_respect_clusters_and_weights():
    y, d, x = confounded()
    clusters, weights, groups = np.arange(400) // 8, 1 + np.arange(400) % 3, np.arange(400) % 4 // 2
    result = orthofit.dml_plr(
        y, d, x, learner="ols", clusters=clusters, weights=weights, vcov="cluster", conventions="peers"
    )
    design = np.eye(2)[groups] * result.residuals_d[:, None]
    expected = sm.WLS(result.residuals_y, design, weights).fit(cov_type="cluster", cov_kwds={"groups": clusters})
    found = result.gate(groups)
    np.testing.assert_allclose([found.theta, found.se], [expected.params, expected.bse])
    assert found.constant_effect.p_value == pytest.approx(expected.wald_test([1, -1], use_f=False, scalar=True).pvalue)


def every_model():
    yield irm(*two_arms(), estimand="att")
    yield irm(*two_arms(), estimand="trimmed")
    y, d, x, z = instrumented(instruments=2)
    yield orthofit.DoubleMLIV(learner="ols", n_repeats=3).fit(y, d, x, Z=z)
    y, d, x, z = encouraged()
    yield orthofit.DoubleMLLATE(learner="ols").fit(y, d, x, Z=z)


def test_one_group_of_everyone_is_the_estimate():
    for result in every_model():
        found = result.gate(np.zeros(result.n_obs))
        assert (found.theta[0], found.se[0]) == pytest.approx((result.theta, result.se))


def test_quantile_groups_find_a_rising_effect():
    y, d, x = two_arms(n=4000, slope=1)
    found = irm(y, d, x).gate(x[:, 1], quantiles=4)
    assert found.counts == (1000,) * 4
    assert np.all(np.abs(found.theta - (1 + np.array([-1.271, -0.325, 0.325, 1.271]))) < 3 * found.se)
    assert found.constant_effect.p_value < 1e-6


def test_groups_that_cannot_support_an_interval_are_refused():
    y, d, x = two_arms()
    result = irm(y, d, x)
    for groups, message in (
        (np.arange(800) < 5, "fewer than 10 rows"),
        ((d == 1) & (x[:, 1] > 0), "an arm of 'D'"),
        (x[:, 0], "limit is 100"),
    ):
        with pytest.raises(ValueError, match=message):
            result.gate(groups)
    with pytest.raises(ValueError, match="fewer than 5 clusters"):
        irm(y, d, x, clusters=np.arange(800) // 40).gate(np.arange(800) < 80)
    y, d, x, z = instrumented(strength=0.05)
    with pytest.raises(ValueError, match="instrument is weak"):
        orthofit.DoubleMLIV(learner="ols").fit(y, d, x, Z=z).gate(x[:, 0] > 0)


def test_the_band_covers_a_bent_effect_everywhere_at_once():
    covered = []
    for seed in range(60):
        y, d, x = two_arms(seed, n=1500)
        curve = irm(y + d * np.sin(x[:, 1]), d, x).effect_curve(x[:, 1])
        low, high = curve.simultaneous()
        covered.append(np.all((low < 1 + np.sin(curve.grid)) & (1 + np.sin(curve.grid) < high)))
    assert np.mean(covered) >= 0.88


def test_real_heterogeneity_is_found_and_a_linear_s_learner_is_called_constant():
    y, d, x = two_arms(n=1500, slope=1)
    found = irm(y, d, x).heterogeneity()
    assert found.p_value < 1e-6
    assert found.methods["s"].constant
    for key in ("t", "x", "r", "dr", "forest"):
        assert found.methods[key].loss < 1
        assert np.sqrt(np.mean((found.effects[key] - 1 - x[:, 1]) ** 2)) < 0.4


def test_row_effects_do_not_depend_on_the_model_that_came_before():
    y, d, x = two_arms(slope=1)
    after_plr = orthofit.dml_plr(y, 10 * d, x, learner="ols").heterogeneity()
    np.testing.assert_allclose(after_plr.effects["dr"], irm(y, d, x).heterogeneity().effects["dr"])


def test_noise_is_seldom_called_heterogeneity():
    p_values = [irm(*two_arms(seed, n=300)).heterogeneity().p_value for seed in range(40)]
    assert np.mean(np.array(p_values) < 0.05) <= 0.1


def test_a_dose_gets_the_methods_that_need_no_arms():
    y, d, x = confounded(n=1500)
    found = orthofit.dml_plr(y + d * x[:, 3], d, x, learner="ols").heterogeneity()
    assert list(found.methods) == ["r", "forest"]
    assert np.corrcoef(found.best.effects, x[:, 3])[0, 1] > 0.9


@pytest.mark.parametrize("kind", ["s", "t", "x", "r", "dr", "forest"])
def test_meta_learners_take_a_stack_and_any_coding(kind):
    y, d, x = two_arms(n=1200, slope=1)
    effects = orthofit.MetaLearner(kind, ["lasso", "boosting"]).fit(y, np.where(d, "yes", "no"), x).effects_
    assert np.sqrt(np.mean((effects - 1 - x[:, 1]) ** 2)) < 0.5


def test_a_benchmarks_bound_recovers_a_hidden_confounder():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(20_000, 2))
    d = x @ [1, 0.5] + rng.normal(size=20_000)
    y = d + x @ [1, 0.7] + rng.normal(size=20_000)
    short = orthofit.dml_plr(y, d, x[:, 0], learner="ols")
    left_of_outcome = 0.49 * (1 - 0.2)
    bounds = short.sensitivity(cf_y=left_of_outcome / (1 + left_of_outcome), cf_d=0.25 / 1.25)
    assert bounds.theta_lower == pytest.approx(1, abs=0.02)
    assert short.sensitivity(bounds.rv, bounds.rv).theta_lower == pytest.approx(0, abs=1e-9)
    assert orthofit.dml_plr(y, d, x, learner="ols").benchmark("X2").delta_theta == pytest.approx(0.28, abs=0.02)


def test_sensitivity_widens_with_clusters():
    y, d, x = (np.repeat(values, 4, axis=0) for values in confounded(n=200))
    clustered = orthofit.dml_plr(y, d, x, learner="ols", clusters=np.arange(800) // 4, vcov="cluster")
    assert clustered.sensitivity().se_lower / clustered.with_inference(
        vcov="hc0"
    ).sensitivity().se_lower == pytest.approx(2, rel=0.01)


def test_balance_and_overlap_describe_the_weighting():
    y, d, x = two_arms(n=5000)
    result = irm(y, d, x)
    balance, overlap = result.balance(), result.overlap()
    np.testing.assert_allclose(balance.before, (x[d == 1].mean(axis=0) - x[d == 0].mean(axis=0)) / x.std(axis=0))
    assert balance.before[0] > 0.4 > 0.03 > np.abs(balance.after).max()
    assert 0.8 * d.sum() < overlap.effective_counts[1] < overlap.counts[1] == d.sum()
    y, d, x = confounded()
    assert orthofit.dml_plr(y, d, x, learner="ols").balance().before[0] == pytest.approx(np.corrcoef(d, x[:, 0])[0, 1])


def test_influence_predicts_the_change_from_dropping_a_row():
    y, d, x = confounded(n=3000)
    result = orthofit.dml_plr(y, d, x, learner="ols")
    row = np.abs(result.influence).argmax()
    without = orthofit.dml_plr(y, d, x, learner="ols", folds=result.folds, weights=1.0 * (np.arange(3000) != row))
    assert result.theta - without.theta == pytest.approx(result.influence[row], rel=0.15)


def test_the_scatters_slope_is_the_estimate():
    y, d, x, z = instrumented()
    joint = orthofit.dml_plr(y, np.column_stack([d, z]), x, learner="ols", weights=1 + np.arange(600) % 2)
    assert scatter(fit_of(joint), 1).slope == pytest.approx(joint.theta[1])
    iv = orthofit.DoubleMLIV(learner="ols").fit(y, d, x, Z=z)
    assert scatter(fit_of(iv)).slope == pytest.approx(iv.theta)


def test_stability_refits_and_a_placebo_finds_nothing():
    data = confounded()
    result = orthofit.dml_plr(*data, learner="lasso")
    assert result.stability()["10 folds, seed 42"].theta[0] == orthofit.dml_plr(*data, 10, "lasso").theta
    for each in (result, *every_model()):
        assert all(abs(draw.t_stat[0]) < 3.5 for draw in each.placebo().values())
