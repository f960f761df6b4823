"""puremacro's partially linear model and its two learners. It draws its own folds from the seed."""

import numpy as np
from inputs import HEAD, scikit_learner, values
from puremacro.causal import dml


def learner(setting):
    options = {key: value for key, value in setting.items() if key != "name"}
    own = {"lasso_ic": dml.LassoCoordinateDescent, "ridge_gcv": dml.RidgeGCV}.get(setting["name"])
    return own(**options) if own else scikit_learner(setting)


def run(case):
    settings, y, x = case["settings"], values(case, "outcome"), values(case, "controls")
    chosen = learner(settings["learner"])
    if case["model"] == "learner":
        chosen.fit(x, y)
        return {
            "penalty": chosen.alpha_,
            "intercept": chosen.intercept_,
            "coef": chosen.coef_,
            "n_nonzero": np.count_nonzero(chosen.coef_),
            "prediction_head": chosen.predict(x[:HEAD]),
        }
    model = dml.DoubleMLPLR(settings["n_folds"], chosen, alpha=1 - settings["level"], random_state=settings["seed"])
    fit = model.fit(y, values(case, "treatments"), x)
    inference = {"coef": fit.theta, "se": fit.se, "z": fit.t_stat, "p_value": fit.p_value}
    inference |= {"ci_lower": fit.ci_lower, "ci_upper": fit.ci_upper}
    return {key: np.atleast_1d(value) for key, value in inference.items()} | {
        "outcome_residual_head": fit.residuals_y[:HEAD],
        "treatment_residual_head": fit.residuals_d.reshape(len(y), -1)[:HEAD],
    }
