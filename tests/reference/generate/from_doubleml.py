"""DoubleML's models on the cases' folds. Two kinds of standard error are corrected, as the README says."""

import doubleml
import numpy as np
import pandas as pd
from doubleml.utils import PSProcessorConfig
from inputs import HEAD, scikit_learner, splits, table
from scipy.optimize import brentq
from scipy.stats import norm


def fitted(case):
    columns, settings = case["columns"], case["settings"]
    roles = [columns["outcome"], columns["treatments"], columns["controls"], columns["instruments"] or None]
    data = doubleml.DoubleMLData(table(case), *roles)
    kind = settings.get("base_model", case["model"])
    # DoubleML takes the instrument's learner before the treatment's.
    names = ["outcome_learner", "instrument_learner", "treatment_learner"]
    learners = [scikit_learner(settings[name]) for name in names if name in settings]
    options = {
        "score": {"partialling_out": "partialling out", "ate": "ATE", "att": "ATTE", "late": "LATE"}[settings["score"]]
    }
    if "clip" in settings:
        options["ps_processor_config"] = PSProcessorConfig(clipping_threshold=settings["clip"])
        options["normalize_ipw"] = settings["normalize_ipw"]
    if kind == "iivm":
        options["subgroups"] = {key: settings[key] for key in ["always_takers", "never_takers"]}
    model = getattr(doubleml, f"DoubleML{kind.upper()}")(data, *learners, **options)
    return model.set_sample_splitting(splits(case)).fit()


def estimate(fit, case):
    settings = case["settings"]
    if fit.n_rep > 1:
        # The median rule of Chernozhukov et al. (2018), where DoubleML has one of its own.
        se = np.sqrt(np.median(fit.all_se**2 + (fit.all_coef - fit.coef[:, None]) ** 2, axis=1))
        return {"coef": fit.coef, "se": se, "coef_by_split": fit.all_coef, "se_by_split": fit.all_se}
    lower, upper = fit.confint(level=settings["level"]).to_numpy().T
    found = {"coef": fit.coef, "se": fit.se, "z": fit.t_stat, "p_value": fit.pval, "ci_lower": lower, "ci_upper": upper}
    if clip := settings.get("clip"):
        propensity = fit.predictions["ml_m"].ravel()
        found |= {"propensity_head": propensity[:HEAD], "n_clipped": np.isin(propensity, [clip, 1 - clip]).sum()}
    return found


def projection(predictor, level):
    lower, _, upper = predictor.confint(level=level).to_numpy().T
    return {"coef": predictor.coef, "se": predictor.se, "ci_lower": lower, "ci_upper": upper}


def gate(fit, case):
    groups = pd.get_dummies(table(case)[case["columns"]["group"]])
    return {"groups": list(groups)} | projection(fit.gate(groups), case["settings"]["level"])


def blp(fit, case):
    basis, level = table(case)[case["columns"]["effect_modifiers"]], case["settings"]["level"]
    basis.insert(0, "intercept", 1.0)
    predictor = fit.cate(basis)
    lower, effect, upper = predictor.confint(basis[:HEAD], level=level).to_numpy().T
    rows = {"effect_head": effect, "effect_ci_lower_head": lower, "effect_ci_upper_head": upper}
    return rows | projection(predictor, level)


def bounds(fit, settings, cf_y, cf_d):
    params = fit.sensitivity_analysis(
        cf_y, cf_d, settings["rho"], settings["level"], settings["null"]
    ).sensitivity_params
    found = {"rv": params["rv"].item()}
    for side, other, sign in [("lower", "upper", -1), ("upper", "lower", 1)]:
        # DoubleML gives each bound the other's standard error.
        theta, se = params["theta"][side].item(), params["se"][other].item()
        found |= {
            f"theta_{side}": theta,
            f"se_{side}": se,
            f"ci_{side}": theta + sign * norm.ppf(settings["level"]) * se,
        }
    return found


def sensitivity(fit, case):
    settings = case["settings"]
    facing = "ci_upper" if settings["null"] > fit.coef.item() else "ci_lower"
    found = bounds(fit, settings, settings["cf_y"], settings["cf_d"]) | {
        "coef": fit.coef.item(),
        "sigma2": fit.sensitivity_elements["sigma2"].ravel(),
        "nu2": fit.sensitivity_elements["nu2"].ravel(),
        "rva": brentq(lambda share: bounds(fit, settings, share, share)[facing] - settings["null"], 0.0, 0.9999),
    }
    if controls := settings.get("benchmark_controls"):
        found |= fit.sensitivity_benchmark(controls).iloc[0].add_prefix("benchmark_").to_dict()
    return found


def run(case):
    return {"gate": gate, "blp": blp, "sensitivity": sensitivity}.get(case["model"], estimate)(fitted(case), case)
