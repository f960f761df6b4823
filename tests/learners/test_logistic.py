"""The logistic learners, the post-lasso and the flexible lasso, against scikit-learn and statsmodels."""

import pickle

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit
from sklearn.linear_model import LassoCV, LogisticRegression
from sklearn.preprocessing import PolynomialFeatures

from orthofit import DoubleMLIRM, LogisticCoordinateDescent, SettingError, dml_plr
from orthofit.crossfit.nuisances import TREATMENT
from orthofit.learners.base import Training
from orthofit.learners.catalogue import CATALOGUE, learner_spec
from orthofit.learners.split import no_split

LINEAR = ["lasso", "post_lasso", "flexible_lasso", "ridge", "ridge_cv", "ols"]


def draw(rows=600, columns=6, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((rows, columns))
    chance = expit(1.2 * x[:, 0] - 0.8 * x[:, 1] - 0.4)
    return x, (rng.random(rows) < chance) * 1.0, chance


def fit(alias, x, y, weights=None, probability=True, **options):
    weights = None if weights is None else weights / weights.mean()
    training = Training(x, y[:, None], no_split(len(y)).training_sets(), weights, probability=probability)
    (learner,) = learner_spec(alias, options).members(training).values()
    return learner.fit_sets(training)[0][0]


def test_logit_is_the_weighted_maximum_likelihood_estimate():
    x, y, _ = draw()
    weights = np.random.default_rng(1).exponential(size=len(y))
    truth = sm.GLM(y, sm.add_constant(x), sm.families.Binomial(), var_weights=weights).fit(tol=1e-14).params
    ours = fit("logit", x, y, weights)
    assert [ours.intercept, *ours.coef] == pytest.approx(truth, abs=1e-10)


@pytest.mark.parametrize("intercept", [True, False])
def test_lasso_with_a_given_penalty_matches_scikit_learn(intercept):
    x, y, _ = draw()
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    peer = LogisticRegression(C=1 / (0.02 * len(y)), l1_ratio=1, solver="saga", tol=1e-10, fit_intercept=intercept)
    ours = LogisticCoordinateDescent(alpha=0.02, fit_intercept=intercept).fit(x, y)
    assert ours.predict_proba(x) == pytest.approx(peer.fit(x, y).predict_proba(x), abs=1e-7)
    assert np.array_equal(ours.predict(x), peer.predict(x))
    assert 0 < np.count_nonzero(ours.coef_) < 6


def test_ridge_with_a_given_penalty_matches_scikit_learn():
    x, y, _ = draw()
    x, standard = x * [1, 5, 0.1, 1, 2, 3], (x - x.mean(axis=0)) / x.std(axis=0)
    peer = LogisticRegression(C=1 / 30, solver="newton-cholesky", tol=1e-12)
    assert fit("ridge_cv", x, y, penalty=30).coef == pytest.approx(peer.fit(x, y).coef_[0], abs=1e-8)
    assert fit("ridge", x, y, alphas=30).predict(x) == pytest.approx(
        peer.fit(standard, y).predict_proba(standard)[:, 1], abs=1e-8
    )


@pytest.mark.parametrize("criterion", ["bic", "AIC", "cv"])
@pytest.mark.parametrize("shape", [(800, 12), (200, 250)])
def test_a_tuned_lasso_is_near_the_best_penalty_in_hindsight(criterion, shape):
    (x, y, _), (new, _, chance) = draw(*shape), draw(2000, shape[1], seed=1)

    def error(**options):
        return np.mean((LogisticCoordinateDescent(**options).fit(x, y).predict_proba(new)[:, 1] - chance) ** 2)

    best = min(error(alpha=alpha) for alpha in (0.1, 0.06, 0.035, 0.02, 0.01))
    assert error(criterion=criterion) < 2 * best + 0.001


def test_the_post_lasso_refits_the_true_support():
    x, y, _ = draw(1500, 30)
    assert fit("post_lasso", x, y).predict(x) == pytest.approx(
        sm.Logit(y, sm.add_constant(x[:, :2])).fit(disp=0).predict(), abs=1e-8
    )
    x, noise = draw(150, 300)[0], np.random.default_rng(1).standard_normal(150)
    y = 2 * x[:, :3].sum(axis=1) + noise
    assert fit("post_lasso", x, y, probability=False).predict(x) == pytest.approx(
        sm.OLS(y, sm.add_constant(x[:, :3])).fit().predict(), abs=1e-8
    )


def test_the_flexible_lasso_beats_a_polynomial_lasso_on_a_kink():
    def mean(x):
        return x[:, 0] * x[:, 1] + 2 * np.abs(x[:, 2]) + 1.5 * (x[:, 3] > 0)

    x, new, expand = draw(1000)[0], draw(2000, seed=1)[0], PolynomialFeatures(2).fit_transform
    y = mean(x) + np.random.default_rng(2).standard_normal(1000)
    ours, peer = fit("flexible_lasso", x, y, probability=False), LassoCV().fit(expand(x), y)
    assert np.var(ours.predict(new) - mean(new)) < 0.5 * np.var(peer.predict(expand(new)) - mean(new))


@pytest.mark.parametrize("alias", LINEAR)
def test_units_order_and_copies_change_no_probability(alias):
    x, y, chance = draw()
    changed = np.column_stack([(x * [1e-8, -1e8, 1, 3, 1, 1] + [0, 0, 1e7, 0, 0, 0])[:, ::-1], x[:, 0], x[:, 0] * 0])
    plain = fit(alias, x, y).predict(x)
    assert pickle.loads(pickle.dumps(fit(alias, changed, y))).predict(changed) == pytest.approx(plain, abs=1e-6)
    assert np.mean((plain - chance) ** 2) < 0.006


@pytest.mark.parametrize("alias", LINEAR)
def test_weights_decide_which_rows_are_followed(alias):
    x, y, chance = draw(1200)
    heavy = np.arange(1200) % 8 < 4
    fitted = fit(alias, x, np.where(heavy, y, 1 - y), np.where(heavy, 1.0, 0.001)).predict(x)
    assert np.mean((fitted - chance) ** 2) < 0.015


@pytest.mark.parametrize("alias", LINEAR)
def test_separated_and_constant_targets_are_safe(alias):
    x = draw(200)[0]
    x[:, 5], y = x[:, 0] + x[:, 1], (x[:, 0] > 0) * 1.0
    assert np.mean(np.abs(fit(alias, x, y).predict(x) - y)) < 0.1
    assert np.array_equal(fit(alias, x, np.ones(200)).predict(x), np.ones(200))
    assert fit(alias, np.ones((200, 1)), y).predict(np.ones((1, 1))) == pytest.approx(y.mean())


def test_logit_works_on_any_coding_of_two_values_and_on_nothing_else():
    x, d, _ = draw()
    y = d + x[:, 0] + np.random.default_rng(1).standard_normal(len(d))
    plain, recoded = (dml_plr(y, each, x, learner="ols", treatment_learner="logit") for each in (d, 100 * d + 1))
    assert 100 * recoded.theta == pytest.approx(plain.theta, rel=1e-9)
    with pytest.raises(SettingError, match="two values"):
        dml_plr(y, d, x, learner="logit")


def test_an_alias_gives_its_options_to_its_logistic_counterpart():
    x, d, _ = draw()
    result = DoubleMLIRM(learner="lasso", learner_kwargs={"alpha": 0.03}).fit(d + x[:, 0] + x[::-1, 2], d, x)
    assert {each.penalty for each in result.predictions[0][TREATMENT].members[0].tunings} == {0.03}
    assert next(iter(CATALOGUE)) == "auto"


def test_predicting_before_fitting_is_an_error():
    with pytest.raises(RuntimeError, match="not fitted"):
        LogisticCoordinateDescent().predict_proba(np.ones((2, 2)))
