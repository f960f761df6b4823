"""Least squares with fixed effects, by pyfixest, with R's fixest as a second opinion."""

from importlib.metadata import version
from itertools import product

import pyfixest
from files import read, run_r

DATA = "fixed_effects.csv"
DEMEANER = pyfixest.MapDemeaner(fixef_tol=1e-12)
EFFECTS = {"one_way": ["firm"], "two_way": ["firm", "year"], "three_way": ["firm", "year", "sector"]}
CLUSTERS = {"hetero": [], "firm": ["firm"], "state": ["state"], "firm+year": ["firm", "year"]}


def formula(columns):
    effects = " + ".join(columns["fixed_effects"])
    if columns["instruments"]:
        return f"y ~ {' + '.join(columns['controls']) or 1} | {effects} | d ~ {' + '.join(columns['instruments'])}"
    return f"y ~ {' + '.join(['d', *columns['controls']])} | {effects}"


def regress(columns):
    fit = pyfixest.feols(formula(columns), read(DATA), weights=columns["weights"], demeaner=DEMEANER)
    expected = {"coef": fit.coef()["d"], "n": int(fit._N), "se": {}, "k": {}, "df": {}, "variance_factor": {}}
    for name, clusters in CLUSTERS.items():
        fit.vcov({"CRV1": name} if clusters else "hetero")
        expected["se"][name] = fit.se()["d"]
        expected["k"][name], expected["df"][name] = int(fit._df_k), int(fit._df_t)
        expected["variance_factor"][name] = float(fit._ssc.flat[0])
    return expected


def cases():
    found = []
    for ways, controls, weights, instruments in product(EFFECTS, [[], ["x1", "x2"]], [None, "w"], [[], ["z"]]):
        extras = {"controls": controls, "weights": weights, "instruments": instruments}
        columns = {"outcome": "y", "treatment": "d", "fixed_effects": EFFECTS[ways]} | extras
        found.append(
            {
                "id": ".".join(["pyfixest", ways, *filter(extras.get, extras)]),
                "model": "fixed_effects",
                "data": DATA,
                "columns": columns,
                "settings": {"formula": formula(columns), "clusters": CLUSTERS},
                "source": {"package": "pyfixest", "version": version("pyfixest")},
                "expected": regress(columns),
            }
        )
    asked = [case["settings"] | {"data": DATA, "weights": case["columns"]["weights"]} for case in found]
    return [case | {"fixest": answer} for case, answer in zip(found, run_r("fixest.R", asked), strict=True)]
