"""Lasso and ridge, against every peer that can do the same job."""

from functools import partial

import numpy as np
from comparison import Comparison, Outcome

import orthofit

GRID = np.logspace(-2, 4, 16)

SHAPES = {(10_000, 100): (10, 2), (100_000, 50): (10, 2), (1000, 20): (5, 1), (2000, 500): (5, 1)}
"""Rows and controls, with the native and the browser goal."""


def confounded(rows, controls):
    """Correlated controls on unlike scales; a dozen matter much, and all of them a little."""
    rng = np.random.default_rng(31_415)
    x = rng.standard_normal((rows, controls))
    x[:, 1:] += 0.5 * x[:, :-1]
    strength = rng.permutation(np.where(np.arange(controls) < 12, 0.4, 0.2 / controls))
    d = x @ (strength * rng.uniform(0, 1, controls)) + rng.standard_normal(rows)
    y = 0.5 * d + x @ (strength * rng.uniform(-1, 1, controls)) + rng.standard_normal(rows)
    return y, d, x * rng.uniform(0.5, 5, controls)


def ours(data, **options):
    """With the checks that the peers do not make."""
    result = orthofit.dml_plr(*data, **options)
    assert not result.findings
    return Outcome(result.theta)


def ours_by_front(penalty, data):
    return Outcome(orthofit.PartiallyLinearDML(penalty).fit(*data).summary()["coef"])


def puremacro(learner, data):
    from puremacro.causal.dml import dml_plr

    return Outcome(dml_plr(*data, learner=learner).theta)


def crabbymetrics(penalty, data):
    from crabbymetrics import PartiallyLinearDML

    model = PartiallyLinearDML(penalty=penalty)
    model.fit(*data)
    return Outcome(model.summary()["coef"])


def scikit_learner(job):
    from sklearn import linear_model as linear
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    # Our cross-validated lasso uses the other four folds as inner folds, so the peers get four too.
    standardised = {
        "Lasso (BIC)": linear.LassoLarsIC("bic"),
        "Lasso (CV)": linear.LassoCV(alphas=50, cv=4),
        "Ridge (GCV)": linear.RidgeCV(np.logspace(-4, 6, 100)),
    }
    raw = {"Ridge (one penalty)": linear.Ridge(1.0), "Ridge grid": linear.RidgeCV(GRID, cv=5)}
    return raw[job] if job in raw else make_pipeline(StandardScaler(), standardised[job])


def doubleml(job, data):
    from doubleml import DoubleMLData, DoubleMLPLR

    y, d, x = data
    return Outcome(
        DoubleMLPLR(DoubleMLData.from_arrays(x, y, d), scikit_learner(job), scikit_learner(job)).fit().coef[0]
    )


def econml(job, data):
    from econml.dml import LinearDML

    y, d, x = data
    model = LinearDML(model_y=scikit_learner(job), model_t=scikit_learner(job), cv=5, random_state=0)
    return Outcome(float(model.fit(y, d, W=x).intercept_))


JOBS = {
    "Lasso (BIC)": (partial(ours, learner="lasso"), {"puremacro": partial(puremacro, "lasso")}),
    "Lasso (CV)": (partial(ours, learner="lasso", criterion="cv"), {}),
    "Ridge (GCV)": (partial(ours, learner="ridge"), {"puremacro": partial(puremacro, "ridge")}),
    "Ridge (one penalty)": (partial(ours_by_front, 1.0), {"crabbymetrics": partial(crabbymetrics, 1.0)}),
    "Ridge grid": (partial(ours_by_front, GRID), {"crabbymetrics": partial(crabbymetrics, GRID)}),
}

COMPARISONS = [
    Comparison(
        f"{job}, {rows:,} × {controls}",
        partial(confounded, rows, controls),
        own,
        # The grid of crabbymetrics takes minutes on the larger shapes, where it is by far the slowest.
        (peers if job != "Ridge grid" or rows == 1000 else {})
        | {"DoubleML": partial(doubleml, job), "EconML": partial(econml, job)},
        *goals,
    )
    for (rows, controls), goals in SHAPES.items()
    for job, (own, peers) in JOBS.items()
]
