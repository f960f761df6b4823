from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Lasso as ScikitLasso
from sklearn.linear_model import LassoCV, Ridge, lars_path, lasso_path
from sklearn.model_selection import GridSearchCV, PredefinedSplit

import orthofit
from orthofit.learners.base import Training
from orthofit.learners.linear.lasso import Lasso
from orthofit.learners.linear.lasso_path import LassoPaths, polish
from orthofit.learners.linear.least_squares import LeastSquares
from orthofit.learners.linear.ridge import RidgeCV
from orthofit.learners.split import Split, no_split
from orthofit.numerics import positive_definite, products

QUICK = settings(max_examples=40, derandomize=True, deadline=None)


def correlated(seed, n, p, rho=0.8, decay=1.0):
    rng = np.random.default_rng(seed)
    x = rho * rng.normal(size=(n, 1)) + np.sqrt(1 - rho**2) * rng.normal(size=(n, p))
    return x, x @ (rng.choice([-1, 1], p) / np.arange(1, p + 1) ** decay) + rng.normal(size=n)


def standardised(x):
    return (x - x.mean(axis=0)) / x.std(axis=0)


def fit_all(learner, x, y, weights=None):
    return learner.fit_sets(Training(x, y[:, None], no_split(len(y)).training_sets(), weights))[0][0]


@QUICK
@given(st.integers(0, 10_000), st.integers(12, 80), st.integers(1, 60), st.sampled_from([0, 0.9, 0.999]), st.booleans())
def test_every_point_of_a_path_meets_the_optimality_conditions(seed, n, p, rho, discrete):
    x, y = correlated(seed, n, p, rho)
    if discrete:
        x, y = np.column_stack([x > 0, x[:, 0] <= 0]) * 1.0, np.round(y)
    x, y = x - x.mean(axis=0), y - y.mean()
    gram, covariance = x.T @ x / n, x.T @ y / n
    paths = LassoPaths(gram[None], np.array([0]), covariance[None], np.array([x.shape[1]]))
    penalties = paths.reached[0] * np.geomspace(1, 1e-3, 15)
    paths.descend(penalties[-1:])
    for penalty, coef in zip(penalties, paths.at(np.array([0]), penalties[None])[0], strict=True):
        pull, active = covariance - gram @ coef, np.abs(coef) > 1e-12
        assert np.abs(pull).max() <= penalty * (1 + 1e-6) + 1e-12
        np.testing.assert_allclose(pull[active], penalty * np.sign(coef[active]), rtol=1e-6, atol=1e-12)


@pytest.mark.parametrize("p", [40, 230])
def test_paths_traced_together_are_scikit_learns_through_joins_and_departures(p):
    x, y = correlated(9, 260, p, 0.9, decay=0.3)
    z, targets = standardised(x), standardised(np.column_stack([y, x[:, 0] + 0.01 * y]))
    paths = LassoPaths((z.T @ z / 260)[None], np.array([0, 0]), targets.T @ z / 260, np.array([p, p]))
    penalties = paths.reached[:, None] * np.geomspace(1, 1e-4, 12)
    paths.descend(penalties[:, -1])
    for target, grid, coefs in zip(targets.T, penalties, paths.at(np.arange(2), penalties), strict=True):
        knots, _, exact = lars_path(z, target, method="lasso", alpha_min=grid[-1], max_iter=5000)
        expected = [np.interp(grid, knots[::-1], each[::-1]) for each in exact]
        np.testing.assert_allclose(coefs.T, expected, atol=1e-6)


def test_polishing_alone_reaches_scikit_learns_lasso():
    x, y = correlated(0, 100, 8, 0.5)
    z = standardised(x)
    coef = polish(z.T @ z / 100, z.T @ y / 100, np.zeros(8), 0.05, 1e-12, 10_000)
    np.testing.assert_allclose(coef, ScikitLasso(0.05, tol=1e-14).fit(z, y).coef_, atol=1e-9)


@pytest.mark.parametrize("criterion", ["bic", "aic"])
@pytest.mark.parametrize("decay", [0.0, 1.0, 3.0])
def test_stopping_early_finds_the_best_criterion_of_the_whole_path(criterion, decay):
    x, y = correlated(3, 600, 150, 0.5, decay)
    z, centred = standardised(x), y - y.mean()
    penalties, coefs, _ = lasso_path(z, centred, eps=1e-3, alphas=50, tol=1e-12, max_iter=100_000)
    cost = (np.abs(coefs) > 1e-12).sum(axis=0) * (2 if criterion == "aic" else np.log(600))
    scores = 600 * np.log(((centred[:, None] - z @ coefs) ** 2).mean(axis=0)) + cost
    assert orthofit.LassoCoordinateDescent(criterion=criterion).fit(x, y).alpha_ == pytest.approx(
        penalties[scores.argmin()]
    )


@pytest.mark.parametrize("criterion", ["BIC", "cv"])
def test_a_signal_that_enters_late_is_not_missed(criterion):
    rng = np.random.default_rng(1)
    x = rng.normal(size=(2000, 120))
    x[:, 1] = x[:, 0] + 0.15 * x[:, 1]
    truth = 3 * x[:, 2] + 4 * (x[:, 1] - x[:, 0])
    model = orthofit.LassoCoordinateDescent(criterion=criterion).fit(x, truth + 0.3 * rng.normal(size=2000))
    assert np.mean((model.predict(x) - truth) ** 2) < 0.1 * np.var(4 * (x[:, 1] - x[:, 0]))


@pytest.mark.parametrize(("n", "p"), [(300, 20), (500, 200), (150, 300)])
def test_cross_validated_lasso_predicts_as_well_as_scikit_learns(n, p):
    x, y = correlated(5, n + 3000, p, 0.5)
    errors = [
        np.mean((model.fit(x[:n], y[:n]).predict(x[n:]) - y[n:]) ** 2)
        for model in (orthofit.LassoCoordinateDescent(criterion="cv"), LassoCV(max_iter=5000))
    ]
    assert errors[0] < 1.05 * errors[1]


@pytest.mark.parametrize("p", [70, 79, 80, 200])
@pytest.mark.parametrize(
    "model",
    [orthofit.RidgeGCV(), *(orthofit.LassoCoordinateDescent(criterion=rule) for rule in ("bic", "aic", "cv"))],
    ids=repr,
)
def test_no_tuning_rule_interpolates_a_thin_sample(model, p):
    x, y = correlated(p, 80, p, 0.3)
    assert np.mean((model.fit(x, y).predict(x) - y) ** 2) > 0.05


def exact_residuals(x, y):
    """Least squares in rational arithmetic."""
    columns = [[Fraction(1)] * len(y), *([Fraction(value) for value in column] for column in (*x.T, y))]
    for done, pivot in enumerate(columns[:-1]):
        size = sum(value * value for value in pivot)
        for other in columns[done + 1 :]:
            share = sum(a * b for a, b in zip(pivot, other, strict=True)) / size
            other[:] = [b - share * a for a, b in zip(pivot, other, strict=True)]
    return np.array([float(value) for value in columns[-1]])


@pytest.mark.parametrize("design", ["powers of a year", "near copy", "wild scales"])
def test_least_squares_is_accurate_on_awkward_columns(design):
    rng = np.random.default_rng(2)
    base = rng.normal(size=(60, 4))
    x = {
        "powers of a year": np.vander(rng.integers(1980, 2021, 60) * 1.0, 5)[:, :-1],
        "near copy": np.column_stack([base[:, :3], base[:, 0] + 1e-8 * base[:, 3]]),
        "wild scales": base * [1e-8, 1e8, 1, 1e3] + [0, 0, 1e6, 1.7e9],
    }[design]
    y = base[:, 3] + rng.normal(size=60)
    np.testing.assert_allclose(y - fit_all(LeastSquares(), x, y).predict(x), exact_residuals(x, y), atol=1e-5)


@pytest.mark.filterwarnings("ignore:An ill-conditioned matrix")
def test_raw_ridge_is_accurate_when_scales_differ_widely():
    x, y = correlated(4, 200, 5)
    x *= [1e-6, 1e-2, 1, 1e4, 1e8]
    fit = fit_all(RidgeCV([0.1, 1.0, 10.0, 100.0]), x, y)
    np.testing.assert_allclose(
        fit.predict(x), Ridge(fit.tuning.penalty, solver="cholesky").fit(x, y).predict(x), atol=1e-7
    )


@pytest.mark.parametrize("has_blas", [True, False])
@pytest.mark.parametrize(("size", "rank"), [(1, 1), (16, 16), (17, 17), (50, 9), (307, 307)])
def test_wide_solvers_agree_with_numpys(monkeypatch, has_blas, size, rank):
    monkeypatch.setattr(products, "HAS_BLAS", has_blas)
    rng = np.random.default_rng(size)
    root, sides, shifts = rng.normal(size=(rank, size)), rng.normal(size=(3, size)), np.array([0.01, 1.0, 100.0])
    root[:, 1:2] = 0.0
    matrix = root.T @ root
    for shift, together in zip(
        shifts, positive_definite.solve_shifted(matrix, sides, shifts).swapaxes(0, 1), strict=True
    ):
        shifted = matrix + shift * np.eye(size)
        expected = np.linalg.solve(shifted, sides.T).T
        np.testing.assert_allclose([together, positive_definite.solve(shifted, sides)], [expected] * 2, atol=1e-7)


def test_a_matrix_without_a_cholesky_factor_is_still_solved():
    diagonal = np.append(np.ones(400), -1.0)
    np.testing.assert_allclose(positive_definite.solve(np.diag(diagonal), np.ones((1, 401))), [diagonal])


@pytest.mark.parametrize(("n", "least"), [(500, 1.0), (150, 1.0), (150, 1e-12)])
def test_a_wide_ridge_grid_chooses_and_fits_as_scikit_learn_does(n, least):
    x, y = correlated(10, n, 200, 0.5)
    x[:, 7], x[:, 8] = 3.0, 2 * x[:, 9]
    grid, folds = [least, 30.0, 100.0, 300.0, 1e4], PredefinedSplit(np.arange(n) % 5)
    search = GridSearchCV(Ridge(solver="svd"), {"alpha": grid}, cv=folds, scoring="neg_mean_squared_error").fit(x, y)
    fit = fit_all(RidgeCV(grid), x, y)
    assert fit.tuning.penalty == search.best_params_["alpha"]
    np.testing.assert_allclose(fit.predict(x), search.predict(x), atol=1e-8)


@pytest.mark.parametrize("learner", [Lasso(criterion="cv"), RidgeCV([1.0, 10.0, 100.0, 1000.0])], ids=repr)
def test_held_out_rows_do_not_affect_even_the_rounding_of_a_wide_fit(learner):
    x, y = correlated(11, 300, 210, 0.3, decay=0.5)
    folds = np.arange(300) % 3
    sets = Split(folds, (0,)).training_sets()
    before, after = (
        learner.fit_sets(Training(x, each[:, None], sets)) for each in (y, y + 9 * x[:, 50] * (folds == 0))
    )
    np.testing.assert_array_equal(before[0][0].coef, after[0][0].coef)
    assert not np.allclose(before[1][0].coef, after[1][0].coef)


@pytest.mark.parametrize("learner", [LeastSquares(), Lasso(alpha=0.05), RidgeCV(0.0)], ids=repr)
def test_whole_weights_act_as_repeated_rows(learner):
    x, y = correlated(6, 90, 5)
    copies = np.arange(90) % 3 + 1
    repeated = fit_all(learner, np.repeat(x, copies, axis=0), np.repeat(y, copies))
    np.testing.assert_allclose(fit_all(learner, x, y, copies / 2).coef, repeated.coef, atol=1e-10)


def test_wide_problems_give_the_same_fits_a_set_at_a_time(monkeypatch):
    x, y = correlated(7, 200, 30)
    training = Training(x, y[:, None], Split(np.arange(200) % 5, (0,)).training_sets())
    together = Lasso(criterion="cv").fit_sets(training)
    monkeypatch.setattr("orthofit.learners.linear.lasso._BATCH_CELLS", 1)
    for (one,), (other,) in zip(together, Lasso(criterion="cv").fit_sets(training), strict=True):
        np.testing.assert_allclose(one.coef, other.coef, atol=1e-12)


@pytest.mark.parametrize("shape", [(1, 1), (4, 20), (50, 7), (300, 41)])
def test_products_without_blas_agree_with_matmul(monkeypatch, shape):
    monkeypatch.setattr(products, "HAS_BLAS", False)
    block = np.random.default_rng(0).normal(size=shape)
    np.testing.assert_allclose(products.gram(block), block.T @ block)
    np.testing.assert_allclose(products.dots(block, block[:3]), block @ block[:3].T)
    np.testing.assert_allclose(products.combine(block[:, 0], block), block[:, 0] @ block)


@pytest.mark.parametrize("kind", [orthofit.LassoCoordinateDescent, orthofit.RidgeGCV])
def test_standalone_learners_say_what_is_wrong(kind):
    x, y = correlated(8, 40, 3)
    with pytest.raises(RuntimeError, match="not fitted"):
        kind().predict(x)
    with pytest.raises(ValueError, match="3 columns"):
        kind().fit(x, y).predict(x[:, :2])
    with pytest.raises(ValueError, match="NaN"):
        kind().fit(x, np.where(y > 0, np.nan, y))
    np.testing.assert_allclose(kind().fit(x, np.full(40, 7.0)).predict(x), 7.0)
