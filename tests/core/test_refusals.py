"""Each refusal, and beside it an ordinary near miss that must get an estimate."""

import numpy as np
import pandas as pd
import pytest

import orthofit
from orthofit import NotEstimableError, SettingError
from synthetic import confounded, encouraged, instrumented

Y, D, X = confounded(n=500)
X = pd.DataFrame(X, columns=list("abcefg"))
NOISE = np.random.default_rng(9).normal(size=500)
FIRST = np.arange(500)


def fit(y=Y, d=D, x=X, learner="lasso", **options):
    return orthofit.dml_plr(y, d, x, learner=learner, **options)


REFUSED = {
    "constant outcome": ({"y": np.full(500, 3.3)}, "outcome 'Y' is constant"),
    "constant treatment": ({"d": np.full(500, 0.1)}, "treatment 'D' is constant"),
    "copy": ({"d": X.b.to_numpy()}, "treatment 'D' is determined.*'b'"),
    "multiple": ({"d": 5 - 1e-7 * X.b.to_numpy()}, "treatment 'D' is determined.*'b'"),
    "transformation": ({"d": np.exp(X.c.to_numpy())}, "determined.*'c'"),
    "combination": ({"d": (X.a - 2 * X.f).to_numpy(), "learner": "forest"}, "linear combination of 'a' and 'f'"),
    "rounded combination": ({"d": (X.a / 3 + X.f).round(5).to_numpy()}, "linear combination"),
    "threshold": ({"d": X.e.to_numpy() > 0.3}, "threshold of 'e'"),
    "rare threshold": ({"d": X.e.to_numpy() > np.sort(X.e)[-13]}, "threshold of 'e'"),
    "learned rule": (
        {"d": np.abs(X.e.round(1)).to_numpy() > 0.7, "x": X.round(1), "learner": "boosting"},
        "all but determine",
    ),
    "outcome among controls": ({"x": X.assign(again=1000 * Y + 1)}, "outcome 'Y' is determined.*'again'"),
    "logged outcome among controls": ({"x": X.assign(level=np.exp(Y))}, "outcome 'Y' is determined.*'level'"),
    "outcome as treatment": ({"d": Y}, "outcome 'Y' and the treatment 'D'"),
    "collinear treatments": ({"d": np.column_stack([D, NOISE, 3 * D])}, "treatment 'D1' and the treatment 'D3'"),
    "collinear given controls": ({"d": np.column_stack([D, D + X.a])}, "together with the controls"),
    "thin arm": ({"d": FIRST < 9}, "only 9 rows"),
    "thin reference level": ({"d": np.where(FIRST < 4, "a", np.where(FIRST % 2, "b", "c"))}, "is a in only 4 rows"),
    "thin arm by weight": ({"d": FIRST < 30, "weights": 1.0 * (FIRST > 25)}, "only 4 rows"),
    "few clusters": ({"clusters": FIRST % 4}, "5 folds but only 4 clusters"),
    "more folds than rows": ({"n_folds": 501}, "only 500 rows"),
    "least squares that interpolates": (
        {"y": Y[:8], "d": D[:8], "x": X[:8], "learner": "ols"},
        "pass through|determined",
    ),
}

ACCEPTED = {
    "tiny outcome": {"y": 1e-12 * Y},
    "tiny treatment": {"d": 1e-12 * D},
    "well predicted treatment": {"d": X.b.to_numpy() + 0.1 * NOISE},
    "fuzzy threshold": {"d": X.e.to_numpy() + 0.5 * NOISE > 0.3},
    "lagged outcome": {"x": X.assign(before=Y + 0.2 * NOISE)},
    "noiseless outcome": {"y": 2 * D + X.a.to_numpy()},
    "correlated treatments": {"d": np.column_stack([D, D + 0.05 * NOISE])},
    "treatments in unlike units": {"d": np.column_stack([1e-8 * D, 1e8 * NOISE])},
    "ten in an arm": {"d": FIRST < 10},
    "as many clusters as folds": {"clusters": FIRST % 5},
    "as many folds as rows": {"y": Y[:30], "d": D[:30], "x": X[:30], "n_folds": 30},
    "two folds": {"n_folds": 2},
    "no controls": {"x": None},
    "more controls than rows": {"x": np.random.default_rng(1).normal(size=(500, 520))},
}


@pytest.mark.parametrize(("arguments", "message"), REFUSED.values(), ids=REFUSED)
def test_what_cannot_be_estimated_is_refused(arguments, message):
    with pytest.raises(NotEstimableError, match=message):
        fit(**arguments)


@pytest.mark.parametrize("arguments", ACCEPTED.values(), ids=ACCEPTED)
def test_a_near_miss_is_estimated(arguments):
    result = fit(**arguments)
    assert np.isfinite(result.theta).all()
    assert np.all(result.se > 0)


def test_a_refusal_offers_to_drop_the_culprit():
    with pytest.raises(NotEstimableError) as refusal:
        fit(d=2 * X.b.to_numpy())
    assert refusal.value.fixes[0].drop_controls == ("b",)


def test_one_column_cannot_have_two_roles():
    with pytest.raises(ValueError, match="'a'"):
        fit(d=X.a)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_folds": 1}, "at least 2"),
        ({"n_folds": 2.5}, "whole number"),
        ({"alpha": 1.5}, "significance level"),
        ({"n_repeats": 0}, "repeats"),
        ({"random_state": -1}, "seed"),
        ({"learner": "xgboost"}, "no learner 'xgboost'"),
        ({"criterion": "gcv"}, "criterion"),
        ({"depth": 3}, "no option 'depth'"),
        ({"vcov": "hc3"}, r"vcov\) must be one of"),
        ({"vcov": "cluster"}, "need clusters"),
        ({"vcov": "hc1", "lags": 2}, "lags.*would have no effect"),
        ({"lags": 2, "clusters": FIRST % 50}, "either clusters or lags"),
        ({"split": "random"}, "split"),
        ({"folds": np.zeros(500)}, "at least 2 folds"),
        ({"folds": FIRST % 5, "n_repeats": 3}, "one for each repeat"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(SettingError, match=message):
        fit(**options)


def test_models_refuse_columns_that_do_not_suit_them():
    with pytest.raises(SettingError, match="two values"):
        orthofit.DoubleMLIRM(learner="ols").fit(Y, D, X)
    y, d, x, z = instrumented()
    with pytest.raises(SettingError, match="one treatment"):
        orthofit.DoubleMLIV(learner="ols").fit(y, np.column_stack([d, x[:, 2]]), x[:, :2], Z=z)
    with pytest.raises(NotEstimableError, match="instrument 'Z' is determined"):
        orthofit.DoubleMLIV(learner="ols").fit(y, d, x, Z=x[:, 0] + x[:, 1])
    y, d, x, z = encouraged()
    with pytest.raises(SettingError, match="instrument with two values"):
        orthofit.DoubleMLLATE(learner="ols").fit(y, d, x, Z=z + np.arange(1000) % 2)


def test_failed_overlap_offers_estimands_that_work():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3000, 3))
    d = (5 * x[:, 0] + rng.logistic(size=3000) > 0) * 1.0
    y = d + x[:, 0] + rng.normal(size=3000)
    with pytest.raises(NotEstimableError, match="Overlap fails") as refusal:
        orthofit.DoubleMLIRM(learner="ols").fit(y, d, x)
    offered = [dict(fix.settings)["estimand"] for fix in refusal.value.fixes]
    assert offered == ["overlap", "trimmed"]
    for estimand in offered:
        result = orthofit.DoubleMLIRM(learner="ols", estimand=estimand).fit(y, d, x)
        assert abs(result.theta - 1) < 3 * result.se
    chosen = orthofit.DoubleMLIRM(learner="ols", clip=0.05, accept_poor_overlap=True).fit(y, d, x)
    assert "clipped_propensities" in codes(chosen)


def codes(result):
    return [finding.code for finding in result.findings]


def test_dependent_neighbours_are_noticed_but_sorting_is_not():
    d, noise = (np.convolve(values, np.ones(4), "same") for values in (D, NOISE))
    assert codes(fit(d + noise, d)) == ["serial_dependence"]
    assert codes(fit(d + noise, d, lags=8)) == []
    order = np.lexsort((Y, NOISE > 0))
    assert codes(fit(Y[order], NOISE[order] > 0, X.to_numpy()[order])) == []


def test_a_bend_in_the_outcome_alone_is_no_confounding():
    assert codes(fit(y=Y + X.g.to_numpy() ** 2, x=X.assign(flag=X.a > 0, constant=0.1))) == []


@pytest.mark.parametrize("seed", range(10))
def test_a_clean_experiment_raises_no_finding(seed):
    rng = np.random.default_rng(seed)
    x, d = rng.normal(size=(300, 5)), rng.integers(2, size=300)
    y = d + x[:, 0] + rng.normal(size=300)
    assert codes(fit(y, d, x, n_repeats=3)) == codes(orthofit.DoubleMLIRM(learner="lasso").fit(y, d, x)) == []
    assert codes(fit(y > 0, d, x > 0)) == []


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ({"y": np.tile(Y, 2), "d": np.tile(D, 2), "x": np.tile(X, (2, 1)), "as_stated": True}, "duplicate_rows"),
        ({"y": Y[:30], "d": D[:30], "x": X[:30]}, "few_rows"),
        ({"y": Y + X.g.to_numpy() ** 2, "d": D + X.g.to_numpy() ** 2}, "missed_curvature"),
        ({"clusters": FIRST % 8, "vcov": "cluster"}, "few_clusters"),
        ({"clusters": np.minimum(FIRST, 100), "vcov": "cluster"}, "few_clusters"),
        ({"x": X.assign(id=FIRST + 1)}, "id_like_control"),
        ({"y": Y + 500 * (FIRST == 7)}, "influential_rows"),
        ({"d": X.b.to_numpy() + 0.1 * NOISE}, "little_variation"),
        ({"clusters": FIRST % 50, "vcov": "hc1"}, "clusters_ignored"),
        ({"clusters": FIRST % 50, "split": "permutation"}, "clusters_divided"),
        (
            {"x": np.random.default_rng(1).normal(size=(500, 240)), "learner": "ols", "n_folds": 2, "n_repeats": 5},
            "unstable_splits",
        ),
        ({"x": np.random.default_rng(1).normal(size=(500, 240)), "learner": "ols"}, "poor_fit"),
    ],
)
def test_lesser_concerns_are_findings(arguments, code):
    result = fit(**arguments)
    finding = next(each for each in result.findings if each.code == code)
    assert finding.remedy in result.summary()


@pytest.mark.parametrize("estimand", ["trimmed", "overlap"])
def test_the_ways_out_estimate_their_own_populations(estimand):
    rng = np.random.default_rng(1)
    x = rng.normal(size=(8000, 2))
    e, effect = 1 / (1 + np.exp(-2.5 * x[:, 0])), 1 + x[:, 0] ** 2
    d = (rng.random(8000) < e) * 1.0
    estimator = orthofit.DoubleMLIRM(learner="ols", estimand=estimand)
    result = estimator.fit(effect * d + x[:, 0] + rng.normal(size=8000), d, np.column_stack([x, x**2]))
    truth = np.average(effect, weights=np.abs(e - 0.5) < 0.4 if estimand == "trimmed" else e * (1 - e))
    assert abs(result.theta - truth) < 3 * result.se < abs(result.theta - effect.mean())
