"""The estimators that the study compares. Each turns a draw into something with `theta` and an interval."""

from dataclasses import replace

import numpy as np

import orthofit
from orthofit.crossfit.nuisances import NuisanceFit
from orthofit.inference.estimates import Estimates

ESTIMATORS = {
    "plr": orthofit.DoubleMLPLR,
    "irm": orthofit.DoubleMLIRM,
    "pliv": orthofit.DoubleMLIV,
    "late": orthofit.DoubleMLLATE,
}


def default(draw, **changes):
    instrument = {} if draw.z is None else {"Z": draw.z}
    estimator = ESTIMATORS[draw.model](**draw.options, **changes)
    return estimator.fit(draw.y, draw.d, draw.x, clusters=draw.clusters, **instrument)


def peers_covariance(draw):
    return draw.options.get("vcov", "hc0" if draw.clusters is None else "cluster")


def oracle(draw):
    """Orthofit's score with the true nuisances, and a normal interval. It is never refused."""
    shell = default(replace(draw, x=np.ones((len(draw.y), 1))), learner="ols")
    known = {key: NuisanceFit(values, [], []) for key, values in draw.truth.items()}
    return replace(shell, predictions=[known]).with_inference(vcov=peers_covariance(draw))


def _doubleml(draw, learner):
    """DoubleML has no Newey–West errors, so it treats the autocorrelated rows as independent."""
    import doubleml

    clusters = {} if draw.clusters is None else {"cluster_vars": draw.clusters}
    np.random.seed(0)  # noqa: NPY002 - DoubleML draws its folds from the global state.
    data = doubleml.DoubleMLData.from_arrays(draw.x, draw.y, draw.d, **clusters)
    fit = doubleml.DoubleMLPLR(data, learner, learner).fit()
    return Estimates(("d",), fit.coef, np.diag(fit.se**2), 0.95)


def lasso(draw):
    from sklearn.linear_model import LassoCV

    scaled = replace(draw, x=draw.x / draw.x.std(axis=0))
    return _doubleml(scaled, LassoCV(alphas=15, eps=0.02, cv=3, tol=1e-3))


def boosting(draw):
    from lightgbm import LGBMRegressor

    return _doubleml(draw, LGBMRegressor(max_depth=3, num_leaves=8, max_bin=63, n_jobs=1, verbose=-1))


METHODS = {"default": default, "oracle": oracle, "lasso": lasso, "boosting": boosting}
