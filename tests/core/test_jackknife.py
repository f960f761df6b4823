"""The default interval, against solving again without each unit and against the textbook degrees of freedom."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import orthofit
from orthofit.numerics.distributions import critical_value, f_survival, two_sided_p
from orthofit.result import fit_of
from synthetic import confounded, encouraged, instrumented, two_arms

QUICK = settings(max_examples=25, derandomize=True, deadline=None)


@QUICK
@given(st.floats(1, 1e6), st.floats(0.01, 0.9999), st.floats(0.01, 30), st.integers(1, 40))
def test_t_and_f_match_scipy(df, level, statistic, restrictions):
    assert critical_value(level, df) == pytest.approx(stats.t.ppf((1 + level) / 2, df), rel=1e-7)
    assert two_sided_p(-statistic, df) == pytest.approx(2 * stats.t.sf(statistic, df), rel=1e-7)
    assert f_survival(statistic, restrictions, df) == pytest.approx(stats.f.sf(statistic, restrictions, df), rel=1e-6)


def by_brute_force(z, a, b, units, noise=1.0):
    """The covariance, and Satterthwaite's count from the eigenvalues of each variance as a quadratic form."""

    def loadings(kept):
        return np.linalg.solve(z[kept].T @ a[kept], z.T * kept)

    shifts = np.array([loadings(units != unit) - loadings(units >= 0) for unit in np.unique(units)])
    values = [np.linalg.svd(shifts[:, place] * noise, compute_uv=False) ** 2 for place in range(z.shape[1])]
    return (shifts @ b).T @ (shifts @ b), [each.sum() ** 2 / (each @ each) for each in values]


@QUICK
@given(st.integers(0, 999), st.sampled_from([None, 8, 50]), st.integers(1, 3), st.booleans())
def test_it_equals_solving_again_without_each_unit(seed, count, treatments, weighted):
    (y, d, x), rng = confounded(seed, 120), np.random.default_rng(seed)
    d = np.column_stack([d, rng.normal(size=(120, treatments - 1))])
    clusters = count and np.append(np.arange(count), rng.integers(count, size=120 - count))
    weights = rng.uniform(0.5, 2, 120) if weighted else np.ones(120)
    result = orthofit.dml_plr(y, d, x, learner="ols", clusters=clusters, weights=weights)
    v = result.residuals_d.reshape(120, -1)
    vcov, df = by_brute_force(
        v * weights[:, None], v, result.residuals_y, np.arange(120) if count is None else clusters
    )
    np.testing.assert_allclose(result.vcov, vcov, rtol=1e-6, atol=1e-10)
    np.testing.assert_allclose(result.df, df, rtol=1e-6)
    np.testing.assert_allclose(result.ci_lower, result.theta - stats.t.ppf(0.975, df) * result.se, rtol=1e-6)
    np.testing.assert_allclose(result.p_value, 2 * stats.t.sf(np.abs(result.t_stat), df), rtol=1e-4)


CLUSTERS = np.arange(600) % 25


@pytest.mark.parametrize(
    "fit",
    [
        lambda: orthofit.DoubleMLIRM(learner="ols", estimand="att").fit(*two_arms(n=600), clusters=CLUSTERS),
        lambda: orthofit.DoubleMLIV(learner="ols").fit(*instrumented()[:3], Z=instrumented()[3], clusters=CLUSTERS),
        lambda: orthofit.DoubleMLLATE(learner="ols").fit(
            *encouraged(n=600)[:3], Z=encouraged(n=600)[3], clusters=CLUSTERS
        ),
    ],
    ids=["att", "iv", "late"],
)
def test_every_model_and_its_subgroups_use_it(fit):
    result = fit()
    groups = (result.sample.x[:, 1] > 0) * 1
    for found, basis in ((result, np.ones((600, 1))), (result.gate(groups), np.eye(2)[groups])):
        score = fit_of(result).effects[0].scores[0].interacted(basis)
        noise = 1.0 if score.outcome_weights is None else score.outcome_weights
        vcov, df = by_brute_force(score.instrument, score.regressor, score.response, CLUSTERS, noise)
        np.testing.assert_allclose(found.vcov, vcov, rtol=1e-6)
        np.testing.assert_allclose(found.df, df, rtol=1e-6)


def test_a_clean_interval_is_hardly_wider_than_the_peers():
    result = orthofit.dml_plr(*confounded(n=1000), learner="lasso")
    peers = result.with_inference(vcov="hc0")
    assert 1 < (result.ci_upper - result.ci_lower) / (peers.ci_upper - peers.ci_lower) < 1.01
    assert peers.df == np.inf


def some_treated(seed, treated, estimator=orthofit.DoubleMLPLR, **options):
    rng, clusters = np.random.default_rng(seed), np.repeat(np.arange(40), 10)
    x, d = rng.normal(size=(400, 2)), (clusters < treated) * 1.0
    y = d + x[:, 0] + 0.8 * rng.normal(size=40)[clusters] + rng.normal(size=400)
    return estimator(learner="ols", **options).fit(y, d, x, clusters=clusters)


@pytest.mark.parametrize("estimator", [orthofit.DoubleMLPLR, orthofit.DoubleMLIRM])
def test_three_treated_clusters_are_covered(estimator):
    fits = [some_treated(seed, 3, estimator) for seed in range(150)]
    assert np.mean([fit.ci_lower <= 1 <= fit.ci_upper for fit in fits]) >= 0.93
    assert "few_effective_clusters" in [finding.code for finding in fits[0].findings]


def test_the_peers_clustered_errors_fail_there_and_say_so():
    fits = [some_treated(seed, 3, vcov="cluster") for seed in range(150)]
    assert np.mean([fit.ci_lower <= 1 <= fit.ci_upper for fit in fits]) < 0.88
    assert {finding.code: finding.severity for finding in fits[0].findings}["few_effective_clusters"] == "warning"


def test_one_treated_cluster_is_refused_and_two_are_answered():
    with pytest.raises(orthofit.NotEstimableError, match="rest on one cluster: outside '0' of 'clusters'"):
        some_treated(0, 1)
    assert 1 <= some_treated(0, 2).df < 2


def test_what_is_not_named_is_kept():
    result = orthofit.dml_plr(*confounded(), learner="ols", lags=8, alpha=0.1)
    assert result.with_inference(alpha=0.01).se == result.with_inference(vcov="newey_west").se == result.se
    assert result.with_inference(vcov="hc1").ci_level == result.with_inference(lags=2).ci_level == 0.9
    assert result.with_inference(vcov="hc1").se != result.se != result.with_inference(lags=2).se
