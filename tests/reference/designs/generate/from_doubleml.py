"""Two-period difference in differences, arms and quantile effects, by DoubleML on given folds."""

import doubleml
import numpy as np
from doubleml.utils import PSProcessorConfig
from files import read
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import PredefinedSplit

CONTROLS = ["x1", "x2", "x3"]
LOGIT = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-14, max_iter=1000)
# The default limit reaches few rows or none, so the larger one is what exercises clipping.
CLIPS = [0.01, 0.1]


def fitted(model, table):
    return model.set_sample_splitting([list(PredefinedSplit(table.fold).split())]).fit()


def two_periods(model, data, table, settings):
    options = {"in_sample_normalization": settings["normalize"], "clipping_threshold": settings["clip"]}
    fit = fitted(model(data, LinearRegression(), LOGIT, score="observational", **options), table)
    return {"coef": fit.coef.item(), "se": fit.se.item(), "n": len(table)}


def panel(table, settings):
    before, after = (rows.set_index("unit") for _, rows in table.groupby("time"))
    changes = before.assign(y=after.y - before.y).reset_index()
    data = doubleml.DoubleMLDIDData(changes, "y", "group", CONTROLS)
    return two_periods(doubleml.DoubleMLDID, data, changes, settings)


def cross_sections(table, settings):
    data = doubleml.DoubleMLDIDData(table.assign(time=table.time - 1), "y", "group", CONTROLS, t_col="time")
    return two_periods(doubleml.DoubleMLDIDCS, data, table, settings)


def weighting(settings):
    limits = PSProcessorConfig(clipping_threshold=settings["clip"])
    return {"normalize_ipw": settings["normalize"], "ps_processor_config": limits}


def arms(table, settings):
    data = doubleml.DoubleMLData(table, "y", "d", CONTROLS)
    fit = fitted(
        doubleml.DoubleMLAPOS(data, LinearRegression(), LOGIT, settings["levels"], **weighting(settings)), table
    )
    contrasts = fit.causal_contrast(settings["levels"][:-1])
    return {
        "means": {"coef": fit.coef.tolist(), "se": fit.se.tolist()},
        "contrasts": {
            "name": contrasts.treatment_names,
            "coef": contrasts.thetas.tolist(),
            "se": contrasts.ses.tolist(),
        },
    }


def quantiles(table, settings):
    data = doubleml.DoubleMLData(table, "y", "d", CONTROLS)
    fit = fitted(doubleml.DoubleMLQTE(data, LOGIT, LOGIT, settings["levels"], **weighting(settings)), table)
    return {"coef": fit.coef.tolist(), "se": fit.se.tolist()} | {
        name: {"coef": [part.coef.item() for part in parts], "se": [part.se.item() for part in parts]}
        for name, parts in [("untreated", fit.modellist_0), ("treated", fit.modellist_1)]
    }


def cases():
    quantile_settings = {"outcome_learner": "logit", "levels": [0.1, 0.25, 0.5, 0.75, 0.9]}
    designs = [
        ("two_period_panel", panel, {"unit": "unit", "time": "time", "group": "group"}, {}, CLIPS),
        ("two_period_cross_sections", cross_sections, {"time": "time", "group": "group"}, {}, CLIPS),
        ("arms", arms, {}, {"levels": [0, 1, 2]}, CLIPS),
        ("quantiles", quantiles, {}, quantile_settings, CLIPS[:1]),
    ]
    for name, estimate, columns, options, clips in designs:
        for clip in clips:
            for normalize in [False, True]:
                learners = {"outcome_learner": "ols", "treatment_learner": "logit"}
                settings = learners | {"clip": clip, "normalize": normalize} | options
                yield {
                    "id": f"doubleml.{name}" + ".clipped" * (clip > CLIPS[0]) + ".normalized" * normalize,
                    "model": name,
                    "data": f"{name}.csv",
                    "columns": {"outcome": "y", "treatment": "d", "controls": CONTROLS, "folds": "fold"} | columns,
                    "settings": settings,
                    "source": {"package": "DoubleML", "version": doubleml.__version__},
                    "expected": estimate(read(f"{name}.csv"), settings),
                }
