"""crabbymetrics' two estimators. It draws its own folds from the seed."""

import crabbymetrics
import numpy as np
from inputs import values, variables
from sklearn.linear_model import Ridge
from sklearn.model_selection import PredefinedSplit, cross_val_predict


def splitmix64(seeds):
    key = seeds + 0x9E3779B97F4A7C15
    key = (key ^ (key >> 30)) * 0xBF58476D1CE4E5B9
    key = (key ^ (key >> 27)) * 0x94D049BB133111EB
    return key ^ (key >> 31)


def folds(case):
    """The package hides its folds. So these come from its rule, and must lead to the estimate that it gives."""
    settings = case["settings"]
    keys = splitmix64(np.arange(settings["n"], dtype=np.uint64) ^ settings["seed"])
    found = keys.argsort().argsort() % settings["n_folds"]
    y, d, x = variables(case | {"columns": {"outcome": "y", "treatments": ["d"], "controls": ["x1"]}})
    u, v = (target - cross_val_predict(Ridge(1.0), x, target, cv=PredefinedSplit(found)) for target in (y, d))
    model = crabbymetrics.PartiallyLinearDML(1.0, n_folds=settings["n_folds"], seed=settings["seed"])
    model.fit(y, d, x)
    np.testing.assert_allclose(v @ u / (v @ v), model.summary()["coef"], rtol=1e-9)
    return {"folds": found}


def run(case):
    settings = case["settings"]
    if case["model"] == "folds":
        return folds(case)
    if case["model"] == "eplm":
        model = crabbymetrics.EPLM()
    else:
        ridge = settings["learner"]
        penalty = np.array(ridge["penalties"]) if "penalties" in ridge else ridge["penalty"]
        model = crabbymetrics.PartiallyLinearDML(penalty, ridge.get("cv", 5), settings["n_folds"], settings["seed"])
    model.fit(*variables(case))
    clusters = values(case, "cluster") if case["columns"]["cluster"] else None
    summary = model.summary(settings["vcov"].replace("hc0", "vanilla"), settings["lags"], clusters)
    return summary | {"coef": [summary["coef"]], "se": [summary["se"]]}
