"""Bounds on hidden confounding for contrasts of several arms, by DoubleML on given folds. It writes arm_bounds.json."""

import json

import doubleml
from files import FOLDER, read
from from_doubleml import CLIPS, CONTROLS, LOGIT, fitted, weighting
from scipy.stats import norm
from sklearn.linear_model import LinearRegression

STRENGTH = {"cf_y": 0.08, "cf_d": 0.05, "rho": 0.9}
LEVEL = 0.95


def bounds(table, clip):
    data, levels = doubleml.DoubleMLData(table, "y", "d", CONTROLS), sorted(set(table.d))
    options = weighting({"clip": clip, "normalize": False})
    fit = fitted(doubleml.DoubleMLAPOS(data, LinearRegression(), LOGIT, levels, **options), table)
    params = fit.causal_contrast(0).sensitivity_analysis(**STRENGTH, level=LEVEL).sensitivity_params
    found = {"rv": params["rv"]}
    for side, other, sign in [("lower", "upper", -1), ("upper", "lower", 1)]:
        # DoubleML gives each bound the other's standard error.
        theta, se = params["theta"][side], params["se"][other]
        found |= {f"theta_{side}": theta, f"se_{side}": se, f"ci_{side}": theta + sign * norm.ppf(LEVEL) * se}
    return {name: values.tolist() for name, values in found.items()}


def write():
    table = read("arms.csv")
    cases = [
        {"arms": count, "clip": clip, "strength": STRENGTH, "expected": bounds(table[table.d < count], clip)}
        for count in (2, 3)
        for clip in CLIPS
    ]
    source = json.dumps({"package": "DoubleML", "version": doubleml.__version__})
    lines = ",\n".join(json.dumps(case, allow_nan=False) for case in cases)
    (FOLDER / "arm_bounds.json").write_text(f'{{"source": {source}, "cases": [\n{lines}\n]}}\n', encoding="utf-8")


if __name__ == "__main__":
    write()
