"""Runs a reference case through the public interface. NumPy only, so that it runs in Pyodide too."""

import csv
import json
from functools import cache, partial
from pathlib import Path

import numpy as np

import orthofit
from orthofit.learners.catalogue import learner_spec
from orthofit.postestimation.sensitivity import BiasModel
from orthofit.result import fit_of

FOLDER = Path(__file__).parent / "reference"
CASES = json.loads((FOLDER / "cases.json").read_text())["cases"]


@cache
def read(name):
    header, *rows = csv.reader((FOLDER / name).read_text().splitlines())
    return {key: _typed(values) for key, values in zip(header, zip(*rows, strict=True), strict=True)}


def _typed(values):
    try:
        return np.array([float(value) for value in values])
    except ValueError:
        return np.array(values)


def column(case, role):
    return read(case["data"])[case["columns"][role]]


def matrix(case, role):
    return np.column_stack([read(case["data"])[name] for name in case["columns"][role]])


def variables(case):
    return column(case, "outcome"), matrix(case, "treatments"), matrix(case, "controls")


def alias_and_options(described):
    options = {key.replace("penalties", "penalty"): value for key, value in described.items() if key != "name"}
    return {"lasso_ic": "lasso", "ridge_gcv": "ridge", "ridge": "ridge_cv"}.get(
        described["name"], described["name"]
    ), options


def learner_for(settings, role):
    described = settings.get(f"{role}_learner") or settings.get("learner")
    return described and learner_spec(*alias_and_options(described))


def fit(case):
    settings = case["settings"]
    model = settings.get("base_model", case["model"])
    options = {"learner": learner_for(settings, "outcome"), "treatment_learner": learner_for(settings, "treatment")}
    options |= {"vcov": "hc0", "alpha": 1 - settings.get("level", 0.95)} | (
        {"clip": settings["clip"]} if "clip" in settings else {}
    )
    rows = {"Z": matrix(case, "instruments")} if case["columns"]["instruments"] else {}
    if "fold_rule" in settings:
        options |= {"n_folds": settings["n_folds"], "random_state": settings["seed"], "split": settings["fold_rule"]}
    else:
        rows["folds"] = matrix(case, "folds")
    estimator = {
        "plr": orthofit.DoubleMLPLR,
        "irm": partial(orthofit.DoubleMLIRM, estimand=settings.get("score")),
        "pliv": orthofit.DoubleMLIV,
        "iivm": orthofit.DoubleMLLATE,
    }[model]
    return estimator(**options).fit(*variables(case), **rows)


def intervals(found):
    names = {"coef": "theta", "z": "t_stat"}
    return {key: getattr(found, names.get(key, key)) for key in ("coef", "se", "z", "p_value", "ci_lower", "ci_upper")}


def cross_fitted(case):
    result = fit(case)
    np.testing.assert_array_equal(result.folds, matrix(case, "folds").squeeze())
    estimation = fit_of(result)
    got = intervals(result) | {
        "outcome_residual_head": result.residuals_y,
        "treatment_residual_head": result.residuals_d.reshape(result.n_obs, -1),
        "coef_by_split": np.array([each.theta for each in estimation.by_split]).T,
        "se_by_split": np.array([each.se for each in estimation.by_split]).T,
    }
    if case["model"] in ("irm", "iivm"):
        got |= {
            "propensity_head": estimation.model.chances(estimation.sample, estimation.fitted[0])[1],
            "n_clipped": result.overlap().n_clipped,
        }
    return got


def front(case):
    settings = case["settings"]
    if case["model"] == "eplm":
        estimator = orthofit.EPLM()
    else:
        options = alias_and_options(settings["learner"])[1]
        estimator = orthofit.PartiallyLinearDML(**options, n_folds=settings["n_folds"], seed=settings["seed"])
    clusters = column(case, "cluster") if settings["vcov"] == "cluster" else None
    return estimator.fit(*variables(case)).summary(settings["vcov"], settings["lags"], clusters)


def folds(case):
    data, settings = read(case["data"]), case["settings"]
    estimator = orthofit.PartiallyLinearDML(1.0, n_folds=settings["n_folds"], seed=settings["seed"])
    return {"folds": estimator.fit(data["y"], data["d"], data["x1"]).result.folds}


def learner(case):
    alias, options = alias_and_options(case["settings"]["learner"])
    x = matrix(case, "controls")
    model = {"lasso": orthofit.LassoCoordinateDescent, "ridge": orthofit.RidgeGCV}[alias](**options)
    model.fit(x, column(case, "outcome"))
    return {
        "penalty": model.alpha_,
        "intercept": model.intercept_,
        "coef": model.coef_,
        "n_nonzero": np.count_nonzero(model.coef_),
        "prediction_head": model.predict(x),
    }


def gate(case):
    found = fit(case).gate(column(case, "group"))
    return intervals(found) | {"groups": list(found.names)}


def blp(case):
    modifiers = matrix(case, "effect_modifiers")
    found = fit(case).blp(modifiers)
    head = found.effect(modifiers[:20])
    return intervals(found) | {
        "effect_head": head.theta,
        "effect_ci_lower_head": head.ci_lower,
        "effect_ci_upper_head": head.ci_upper,
    }


def sensitivity(case):
    result, settings = fit(case), case["settings"]
    found, bias = (
        result.sensitivity(*(settings[key] for key in ("cf_y", "cf_d", "rho", "null"))),
        BiasModel(fit_of(result)),
    )
    got = vars(found) | {"coef": found.theta, "sigma2": bias.sigma2, "nu2": bias.nu2}
    if left_out := settings.get("benchmark_controls"):
        names = [f"X{case['columns']['controls'].index(name) + 1}" for name in left_out]
        got |= {f"benchmark_{key}": value for key, value in vars(result.benchmark(names)).items()}
    return got


def meta(case):
    settings = case["settings"]
    estimator = orthofit.MetaLearner(
        settings["kind"],
        learner_for(settings, "outcome"),
        treatment_learner=learner_for(settings, "treatment"),
        final_learner=learner_for(settings, "final"),
        clip=settings.get("clip", 0.01),
    )
    effects = estimator.fit(
        *variables(case), folds=matrix(case, "folds") if case["columns"]["folds"] else None
    ).effects_
    design = np.column_stack([np.ones(len(effects)), matrix(case, "controls")])
    return {
        "effect_head": effects,
        "effect_mean": effects.mean(),
        "effect_sd": effects.std(),
        "final_coef": np.linalg.lstsq(design, effects)[0],
    }


def check(case):
    runners = {"folds": folds, "learner": learner, "gate": gate, "blp": blp, "sensitivity": sensitivity, "meta": meta}
    got = runners.get(case["model"], front if case["source"]["package"] == "crabbymetrics" else cross_fitted)(case)
    for key, want in case["expected"].items():
        if key == "groups":
            assert got[key] == want
            continue
        value = got[key][: len(want)] if key.endswith("_head") else got[key]
        tolerance = case["tolerance"].get("keys", {}).get(key, case["tolerance"])
        np.testing.assert_allclose(
            np.ravel(value),
            np.ravel(want),
            rtol=tolerance["rtol"],
            atol=tolerance["atol"],
            err_msg=f"{case['id']}: {key}",
        )
