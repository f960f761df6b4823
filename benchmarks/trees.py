"""Boosting, the forest and the causal forest, against their compiled peers at equal error."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from comparison import Comparison, Outcome

import orthofit
from orthofit.arrays import Floats, Ints
from orthofit.learners.trees.causal import CausalForest

FOLDS = 5

# The peers are tuned on these data: of 15 settings for LightGBM and 6 for the forest, these came nearest to
# our error for the least time. Ours run with their defaults.
LIGHTGBM = {
    "n_estimators": 200,
    "learning_rate": 0.12,
    "num_leaves": 4,
    "min_child_samples": 10,
    "max_bin": 63,
}
FOREST = {"n_estimators": 50, "max_samples": 0.6, "min_samples_leaf": 3, "max_features": 0.6}


@dataclass(frozen=True)
class Data:
    y: Floats
    d: Floats
    x: Floats


@dataclass(frozen=True)
class EffectData(Data):
    new_x: Floats
    new_effects: Floats


def confounded(rows: int, columns: int) -> Data:
    """Skewed, counted, two-valued and normal controls that act through bends, steps and products."""
    rng = np.random.default_rng(2718)
    x = rng.standard_normal((rows, columns))
    x[:, 0], x[:, 1], x[:, 2] = np.exp(x[:, 0]), rng.poisson(3, rows), x[:, 2] > 0
    shared = np.log1p(x[:, 0]) * (1 + x[:, 2]) + np.cos(x[:, 3] + x[:, 4])
    d = shared + 0.5 * (x[:, 1] > 3) + 0.4 * x[:, 5] + rng.standard_normal(rows)
    y = 0.5 * d + shared - np.maximum(x[:, 5], x[:, 6]) + 0.2 * x[:, 1] + rng.standard_normal(rows)
    return Data(y, d, x)


def varying_effect(rows: int, binary: bool) -> EffectData:
    """A smooth effect of a continuous treatment, or an effect with a corner of a binary one."""
    rng = np.random.default_rng(1414)
    x = rng.uniform(-1, 1, (2 * rows, 10))
    if binary:
        effect = 1 + 1.5 * ((x[:, 0] > 0.2) & (x[:, 1] < 0.4)) + np.abs(x[:, 2])
        d = (rng.random(2 * rows) < 0.5 + 0.2 * x[:, 3]).astype(float)
    else:
        effect = np.exp(x[:, 0]) + np.sin(3 * x[:, 1])
        d = 0.3 * x[:, 3] + rng.standard_normal(2 * rows)
    y = effect * d + x[:, 3] - x[:, 4] + rng.standard_normal(2 * rows)
    return EffectData(y[:rows], d[:rows], x[:rows], x[rows:], effect[rows:])


def _held_out_error(residuals_y: Floats, residuals_d: Floats) -> float:
    """The geometric mean of the two nuisances' root mean squared errors."""
    return float((np.mean(residuals_y**2) * np.mean(residuals_d**2)) ** 0.25)


def _fold_ids(data: Data) -> Ints:
    return np.arange(len(data.y)) % FOLDS


def ours(learner: str, data: Data) -> Outcome:
    result = orthofit.dml_plr(data.y, data.d, data.x, learner=learner, folds=_fold_ids(data))
    return Outcome(float(result.theta), _held_out_error(result.residuals_y, result.residuals_d))


def _doubleml(regressor: Any, data: Data) -> Outcome:
    from doubleml import DoubleMLData, DoubleMLPLR

    model = DoubleMLPLR(
        DoubleMLData.from_arrays(data.x, data.y, data.d), regressor, regressor, draw_sample_splitting=False
    )
    ids = _fold_ids(data)
    model.set_sample_splitting([(np.flatnonzero(ids != k), np.flatnonzero(ids == k)) for k in range(FOLDS)])
    predicted = model.fit().predictions
    error = _held_out_error(data.y - predicted["ml_l"].ravel(), data.d - predicted["ml_m"].ravel())
    return Outcome(float(model.coef[0]), error)


def lightgbm(data: Data) -> Outcome:
    from lightgbm import LGBMRegressor

    return _doubleml(LGBMRegressor(n_jobs=1, verbose=-1, random_state=0, **LIGHTGBM), data)


def random_forest(data: Data) -> Outcome:
    from sklearn.ensemble import RandomForestRegressor

    return _doubleml(RandomForestRegressor(n_jobs=1, random_state=0, **FOREST), data)


def _effect_outcome(effects: Floats, data: EffectData) -> Outcome:
    return Outcome(float(effects.mean()), float(np.sqrt(np.mean((effects - data.new_effects) ** 2))))


def our_causal_forest(data: EffectData) -> Outcome:
    """Both sides residualise by least squares, so that the forests are what is timed."""
    result = orthofit.dml_plr(data.y, data.d, data.x, learner="ols", n_folds=FOLDS)
    forest = CausalForest().fit(data.x, np.ravel(result.residuals_y), np.ravel(result.residuals_d))
    return _effect_outcome(forest.predict(data.new_x), data)


def econml(data: EffectData) -> Outcome:
    from econml.dml import CausalForestDML
    from sklearn.linear_model import LinearRegression

    model = CausalForestDML(model_y=LinearRegression(), model_t=LinearRegression(), cv=FOLDS, n_jobs=1, random_state=0)
    return _effect_outcome(model.fit(data.y, data.d, X=data.x).effect(data.new_x), data)


def _boosting(rows: int, columns: int) -> Comparison:
    data = partial(confounded, rows, columns)
    return Comparison(
        f"Boosting, {rows:,} × {columns}",
        data,
        partial(ours, "boosting"),
        {"DoubleML, LightGBM": lightgbm},
        1 / 1.5,
        1 / 3,
    )


def _forest(rows: int, columns: int) -> Comparison:
    data = partial(confounded, rows, columns)
    return Comparison(
        f"Forest, {rows:,} × {columns}",
        data,
        partial(ours, "forest"),
        {"DoubleML, scikit-learn forest": random_forest},
        2,
        1,
    )


def _causal_forest(treatment: str) -> Comparison:
    data = partial(varying_effect, 5000, binary=treatment == "binary")
    name = f"Causal forest, {treatment} treatment, 5,000 × 10"
    return Comparison(name, data, our_causal_forest, {"EconML CausalForestDML": econml}, 2, 1)


COMPARISONS = [
    _boosting(2000, 10),
    _boosting(10_000, 20),
    _forest(2000, 10),
    _forest(10_000, 20),
    _causal_forest("continuous"),
    _causal_forest("binary"),
]
