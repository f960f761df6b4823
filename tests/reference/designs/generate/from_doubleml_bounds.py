"""Bounds on hidden confounding of a policy change's trend, by DoubleML on given folds."""

import doubleml
import numpy as np
from doubleml.did import DoubleMLDIDMulti
from files import read
from from_doubleml import CONTROLS, LOGIT, fitted
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import PredefinedSplit

CONFOUNDER = {"cf_y": 0.05, "cf_d": 0.08, "rho": 0.9}


def bounds(fit, coef):
    fit.sensitivity_analysis(**CONFOUNDER)
    found = fit.sensitivity_params
    ends = {f"theta_{side}": found["theta"][side].item() for side in ("lower", "upper")}
    # DoubleML 0.11.4 has the two standard errors exchanged, as in the other reference cases.
    ends |= {"se_lower": found["se"]["upper"].item(), "se_upper": found["se"]["lower"].item()}
    return {"coef": coef.item(), "rv": found["rv"].item()} | ends


def panel(table, _):
    before, after = (rows.set_index("unit") for _, rows in table.groupby("time"))
    changes = before.assign(y=after.y - before.y).reset_index()
    data = doubleml.DoubleMLDIDData(changes, "y", "group", CONTROLS)
    fit = fitted(doubleml.DoubleMLDID(data, LinearRegression(), LOGIT), changes)
    return bounds(fit, fit.coef) | {"benchmark": fit.sensitivity_benchmark(["x1"]).iloc[0].to_dict()}


def cross_sections(table, _):
    data = doubleml.DoubleMLDIDData(table.assign(time=table.time - 1), "y", "group", CONTROLS, t_col="time")
    fit = fitted(doubleml.DoubleMLDIDCS(data, LinearRegression(), LOGIT), table)
    return bounds(fit, fit.coef)


def staggered(table, comparison):
    """The mean of the treated cells, weighted by their cohorts' sizes."""
    starts = table.assign(cohort=table.cohort.replace(0, np.inf))
    data = doubleml.data.DoubleMLPanelData(starts, "y", "cohort", "time", "unit", CONTROLS)
    sizes = table[table.cohort > 0].groupby("cohort").unit.nunique()
    cells = [(cohort, cohort - 1, time) for cohort in sizes.index for time in range(cohort, table.time.max() + 1)]
    group = {"never": "never_treated", "not_yet": "not_yet_treated"}[comparison]
    model = DoubleMLDIDMulti(data, LinearRegression(), LOGIT, cells, group, draw_sample_splitting=False)
    folds = table.groupby("unit").fold.first()
    for cell in model.modellist:
        cell.set_sample_splitting([list(PredefinedSplit(folds[cell.data_subset.unit]).split())])
    model.fit()
    weights = np.array([sizes[cohort] for cohort, _, _ in cells])
    first, *others = (
        float(share) * cell.framework for share, cell in zip(weights / weights.sum(), model.modellist, strict=True)
    )
    average = sum(others, first)
    return bounds(average, average.thetas)


def cases():
    designs = [
        ("two_period_panel", panel, "unit", "not_yet"),
        ("two_period_cross_sections", cross_sections, "group", "not_yet"),
        ("staggered_controls", staggered, "unit", "not_yet"),
        ("staggered_controls", staggered, "unit", "never"),
    ]
    for name, estimate, unit, comparison in designs:
        columns = {"outcome": "y", "treatment": "d", "controls": CONTROLS, "folds": "fold"}
        yield {
            "id": f"doubleml.bounds.{name}.{comparison}",
            "model": "trend_bounds",
            "data": f"{name}.csv",
            "columns": columns | {"unit": unit, "time": "time"},
            "settings": {"comparison": comparison, "confounder": CONFOUNDER},
            "source": {"package": "DoubleML", "version": doubleml.__version__},
            "expected": estimate(read(f"{name}.csv"), comparison),
        }
