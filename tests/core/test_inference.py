from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from messy_designs import many_instruments, uneven_instruments
from methods import default
from scipy import stats

import orthofit
from orthofit.numerics.distributions import chi2_quantile, chi2_survival, two_sided_p
from orthofit.result import fit_of
from synthetic import confounded, encouraged, instrumented


@pytest.mark.parametrize("df", [1, 2, 3, 8, 51, 400])
def test_chi_squared_matches_scipy(df):
    for statistic in (0.01, df, 3.0 * df + 30):
        assert chi2_survival(statistic, df) == pytest.approx(stats.chi2.sf(statistic, df), rel=1e-10)
    assert chi2_quantile(0.95, df) == pytest.approx(stats.chi2.ppf(0.95, df))


def test_small_p_values_keep_their_digits():
    np.testing.assert_allclose([two_sided_p(0.3), two_sided_p(-9.0)], 2 * stats.norm.sf([0.3, 9.0]), rtol=1e-12)


CLUSTERS = np.arange(400) % 37


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({}, {"cov_type": "HC3"}),
        ({"vcov": "hc0"}, {"cov_type": "HC0"}),
        ({"vcov": "hc1"}, {"cov_type": "HC1"}),
        ({"lags": 4, "split": "blocks"}, {"cov_type": "HAC", "cov_kwds": {"maxlags": 4, "use_correction": True}}),
        ({"clusters": CLUSTERS, "vcov": "cluster"}, {"cov_type": "cluster", "cov_kwds": {"groups": CLUSTERS}}),
    ],
)
def test_the_final_stage_matches_statsmodels(ours, theirs, weighted):
    y, d, x = confounded()
    weights = 1 + np.arange(400) % 4 if weighted else np.ones(400)
    result = orthofit.dml_plr(
        y, np.column_stack([d, x[:, 0] + x[:, 5]]), x[:, :5], learner="ols", weights=weights, **ours
    )
    expected = sm.WLS(result.residuals_y, result.residuals_d, weights).fit(**theirs)
    np.testing.assert_allclose(result.theta, expected.params)
    np.testing.assert_allclose(result.vcov, expected.cov_params())
    assert result.joint_test().statistic == pytest.approx(
        expected.wald_test(np.eye(2), use_f=False, scalar=True).statistic
    )


def test_eplm_is_least_squares_even_with_redundant_controls():
    y, d, x = confounded()
    expected = sm.OLS(y, sm.add_constant(np.column_stack([d, x]))).fit(cov_type="HC1")
    found = orthofit.EPLM().fit(y, d, np.column_stack([x, x[:, 0] - x[:, 1], np.ones(400)])).summary()
    assert (found["coef"], found["se"]) == pytest.approx((expected.params[1], expected.bse[1]))


def test_baselines_are_the_plain_regressions():
    y, d, x = confounded()
    baselines = orthofit.dml_plr(y, d, x, learner="lasso").baselines()
    for label, design in (("Unadjusted", d), ("OLS", np.column_stack([d, x]))):
        expected = sm.OLS(y, sm.add_constant(design)).fit(cov_type="HC1")
        assert (baselines[label].theta[0], baselines[label].se[0]) == pytest.approx(
            (expected.params[1], expected.bse[1])
        )


def test_simultaneous_intervals_of_independent_estimates_are_sidaks():
    rng = np.random.default_rng(0)
    d = rng.normal(size=(5000, 4))
    result = orthofit.dml_plr(rng.normal(size=5000), d, rng.normal(size=5000), learner="ols")
    critical = (result.simultaneous_intervals()[1] - result.theta) / result.se
    np.testing.assert_allclose(critical, stats.norm.ppf((1 + 0.95**0.25) / 2), atol=0.03)


def test_repeats_follow_the_median_rule_and_keep_a_valid_covariance():
    y, d, x = confounded(n=120)
    treatments = np.column_stack([d, x[:, 5]])
    result = orthofit.dml_plr(y, treatments, x[:, :5], learner="ridge", n_repeats=4)
    singles = [orthofit.dml_plr(y, treatments, x[:, :5], learner="ridge", folds=folds) for folds in result.folds.T]
    thetas, errors = (np.array([getattr(each, name) for each in singles]) for name in ("theta", "se"))
    np.testing.assert_allclose(result.theta, np.median(thetas, axis=0))
    np.testing.assert_allclose(result.se**2, np.median(errors**2 + (thetas - result.theta) ** 2, axis=0))
    assert np.linalg.eigvalsh(result.vcov).min() > 0


def test_changing_the_inference_equals_fitting_with_it():
    y, d, x = confounded()
    changed = orthofit.dml_plr(y, d, x, learner="lasso").with_inference(0.1, "hc1")
    assert changed.ci_lower == orthofit.dml_plr(y, d, x, learner="lasso", alpha=0.1, vcov="hc1").ci_lower


def iv(seed=0, **design):
    y, d, x, z = instrumented(seed, **design)
    return orthofit.DoubleMLIV(learner="ols").fit(y, d, x, Z=z)


@pytest.mark.parametrize("instruments", [1, 3])
def test_first_stage_f_matches_statsmodels(instruments):
    y, d, x, z = instrumented(strength=0.2, instruments=instruments)
    result = orthofit.DoubleMLIV(learner="ols").fit(y, d, x, Z=z)
    left = orthofit.dml_plr(y, z, x, learner="ols").residuals_d
    first = sm.OLS(result.residuals_d, left).fit(cov_type="HC3")
    products = first.model.exog.T @ first.model.exog
    effective = first.params @ products @ first.params / np.trace(first.cov_params() @ products)
    assert result.first_stage_f == pytest.approx(effective)
    if instruments == 1:
        assert result.first_stage_f == pytest.approx(first.fvalue)


def test_one_instrument_without_noise_does_not_hide_that_the_rest_are_weak():
    fits = [default(uneven_instruments(np.random.default_rng(seed))) for seed in range(40)]
    assert max(fit.first_stage_f for fit in fits) < 5
    assert np.mean([fit.ci_lower <= 0 <= fit.ci_upper for fit in fits]) >= 0.9


def test_many_strong_instruments_get_an_interval_that_allows_for_their_bias():
    fits = [
        default(replace(many_instruments(np.random.default_rng(seed)), options={"learner": "ols"}))
        for seed in range(60)
    ]
    assert np.mean([fit.theta > 0.5 for fit in fits]) > 0.65
    assert np.mean([fit.ci_lower <= 0.5 <= fit.ci_upper for fit in fits]) >= 0.92
    assert "many instruments" in fits[0].summary()
    assert "many instruments" not in iv(instruments=3).summary()


@pytest.mark.parametrize("seed", range(12))
def test_the_anderson_rubin_set_solves_its_quadratic(seed):
    result = iv(seed, strength=0.07)
    score = fit_of(result).effects[0].scores[0]
    a, b = score.instrument[:, 0] * score.regressor[:, 0], score.instrument[:, 0] * score.response
    critical = stats.chi2.ppf(0.95, 1)
    square, linear, constant = (p.sum() * q.sum() - critical * p @ q for p, q in ((a, a), (a, b), (b, b)))
    roots = np.sort(np.roots([square, -2 * linear, constant]))
    expected = [-np.inf, np.inf] if np.iscomplexobj(roots) else roots if square > 0 else [-np.inf, *roots, np.inf]
    np.testing.assert_allclose(np.ravel(result.anderson_rubin()), expected, rtol=1e-7)
    assert (result.ci_lower, result.ci_upper) == pytest.approx((expected[0], expected[-1]))
    assert "weak_instrument" in [finding.code for finding in result.findings]


@pytest.mark.parametrize("instruments", [1, 2])
def test_the_reported_set_covers_with_a_weak_instrument(instruments):
    sets = [
        fit_of(iv(seed, n=300, strength=0.05, instruments=instruments)).estimates.confidence_set()
        for seed in range(120)
    ]
    assert np.mean([any(low <= 1 <= high for low, high in pieces) for pieces in sets]) >= 0.9


def test_a_strong_instrument_keeps_the_wald_interval():
    result = iv()
    assert result.ci_upper == pytest.approx(result.theta + stats.t.ppf(0.975, result.df) * result.se)
    assert not result.findings


def test_instruments_that_disagree_are_reported():
    y, d, x, z = instrumented(instruments=2)
    result = orthofit.DoubleMLIV(learner="ols").fit(y + z[:, 0], d, x, Z=z)
    assert [finding.code for finding in result.findings] == ["instruments_disagree"]


def test_one_sided_compliance_is_not_fitted():
    y, d, x, z = encouraged(one_sided=True)
    result = orthofit.DoubleMLLATE(learner="ols").fit(y, d, x, Z=z)
    assert {row["nuisance"] for row in result.fold_table} == {"Z", "Y where Z is 0", "Y where Z is 1", "D where Z is 1"}
    assert result.ci_lower < 1 < result.ci_upper


def test_perfect_compliance_gives_the_average_effect():
    y, _, x, z = encouraged()
    late = orthofit.DoubleMLLATE(learner="ols").fit(y, z, x, Z=z)
    ate = orthofit.DoubleMLIRM(learner="ols").fit(y, z, x)
    assert (late.theta, late.se) == pytest.approx((ate.theta, ate.se))
