"""Fixed effects against pyfixest, and staggered adoption against DoubleML, side by side in CPU time on one thread.

python benchmarks/panels.py
"""

import os
import tempfile
import time
from pathlib import Path

os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", NUMBA_NUM_THREADS="1", RAYON_NUM_THREADS="1")

import doubleml
import numpy as np
import pandas as pd
import pyfixest
from default import in_page
from questions import Question
from simulations.panel_designs import trends_by_controls
from sklearn.linear_model import LinearRegression, LogisticRegression

import orthofit
from orthofit.analysis import Analysis, Roles
from orthofit_app.site.build import build
from orthofit_app.site.server import serving


def quickest(run, times=2):
    def once():
        start = time.process_time()
        run()
        return time.process_time() - start

    return min(once() for _ in range(times))


def report(work, ours, peer):
    own, other = quickest(ours), quickest(peer)
    print(f"| {work} | {own:.2f} s | {other:.2f} s | {other / own:.2g}× |", flush=True)


def fixed_effects(n_controls, units=100_000, periods=10):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"unit": np.repeat(np.arange(units), periods), "time": np.tile(np.arange(periods), units)})
    names, level = [f"x{at}" for at in range(n_controls)], rng.normal(size=units)[rows.unit]
    rows[names] = rng.normal(size=(len(rows), n_controls))
    rows["d"] = rows.x0 + level + rng.normal(size=len(rows))
    rows["y"] = 0.5 * rows.d + rows.x0 + level + 0.1 * rows.time + rng.normal(size=len(rows))

    def ours():
        found = orthofit.dml_plr(rows.y, rows.d, rows[names], learner="lasso", fixed_effects=rows[["unit", "time"]])
        return found.se

    formula = f"y ~ d + {' + '.join(names)} | unit + time"
    report(
        f"Fixed effects, lasso, 1,000,000 × {n_controls}; pyfixest's OLS",
        ours,
        lambda: pyfixest.feols(formula, rows, vcov={"CRV1": "unit"}).coef()["d"],
    )


def staggered(units):
    rows = trends_by_controls(np.random.default_rng(0), units, periods=10).rows
    controls = [name for name in rows if name.startswith("x")]

    def ours():
        found = orthofit.DoubleMLDID(learner="ols").fit(rows.y, rows.d, rows[controls], unit=rows.unit, time=rows.time)
        return found.family("event_study").se

    def peer():
        data = doubleml.DoubleMLPanelData(rows, "y", "cohort", "time", "unit", x_cols=controls)
        fit = doubleml.did.DoubleMLDIDMulti(
            data, LinearRegression(), LogisticRegression(C=np.inf), "standard", "not_yet_treated"
        ).fit()
        return fit.aggregate("eventstudy").overall_aggregated_framework.thetas[0]

    report(f"Staggered adoption, least squares and logit, {units:,} × 10 periods; `DoubleMLDIDMulti`", ours, peer)


def staggered_in_page(units=3000):
    """With the default learner, from the click on Estimate."""
    rows = trends_by_controls(np.random.default_rng(0), units, periods=10).rows.drop(columns="cohort")
    with tempfile.TemporaryDirectory() as scratch, serving(build(Path(scratch, "site"))) as url:
        for controls in ((), ("x1", "x2", "x3")):
            analysis = Analysis(Roles("y", ("d",), controls, unit="unit", time="time"), model="did")
            print(f"{len(controls)} controls:", in_page(url, Question("", rows, analysis)), flush=True)


if __name__ == "__main__":
    for count in (10, 30):
        fixed_effects(count)
    for size in (3000, 30_000):
        staggered(size)
    staggered_in_page()
