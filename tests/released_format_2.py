"""Analyses in format 2 whose defaults have since changed. Run this file under commit 280af4f to write them again.

That writes each saved analysis, with the numbers that it gave then, to analysis/format_2_cases.json.
"""

import json
from pathlib import Path

import numpy as np

SAVED = Path(__file__).parent / "analysis" / "format_2_cases.json"


def rows():
    rng, n = np.random.default_rng(0), 480
    unit, t = np.divmod(np.arange(n), 8)
    x, kind = rng.normal(size=n), rng.choice(3, n, p=[0.2, 0.3, 0.5])
    drift = np.cumsum(rng.normal(size=n)) / 8
    d, arm = x + drift + rng.normal(size=n), (3 * x + rng.normal(size=n) > 0) * 1
    policy = ((unit < 30) & (t >= 4)) * 1
    return {
        "y": d + arm + policy + x + kind + drift + rng.normal(size=n),
        "d": d,
        "arm": np.array(["A", "B"])[arm],
        "policy": policy,
        "x": x,
        "age": np.where(np.arange(n) % 30 == 0, -99, rng.integers(20, 60, n)),
        "kind": np.array(["p", "q", "r"])[kind],
        "unit": unit,
        "year": 2000 + t,
        "month": np.arange(n),
        "region": unit % 6,
        "rare": (2 * x + rng.logistic(size=n) > 3) * 1,
        **fresh_samples(rng, x),
    }


def fresh_samples(rng, x):
    """Two waves of a survey. Few rows are in the treated districts, and those with a low x hardly ever are."""
    is_treated, wave = 2 * x + rng.logistic(size=len(x)) > 2, rng.integers(2, size=len(x))
    district = np.where(is_treated, rng.integers(3, size=len(x)), rng.integers(3, 12, len(x)))
    reform = is_treated * wave
    return {"district": district, "wave": wave, "reform": reform, "pay": reform + x + 2 * rng.normal(size=len(x))}


def cases():
    from orthofit.analysis import Analysis, Roles

    def case(treatment, controls, roles, **options):
        return Analysis(Roles("y", (treatment,), controls, **roles), **{"learner": "lasso"} | options)

    over_time = {"unit": "unit", "time": "year"}
    return {
        "a category and a suspected code": case("d", ("x", "kind", "age"), {}),
        "a clip that lifted the refusal": case("arm", ("x",), {}, model="irm", clip=0.02, learner="ols"),
        "the treated by their order": case("arm", ("kind",), {}, estimand="att"),
        "named effects alone": case("d", ("x",), over_time | {"fixed_effects": ("region",)}),
        "a panel": case("d", ("x",), over_time),
        "a series": case("d", ("x",), {"time": "month"}),
        "a series in the order of its rows": case("d", ("x",), {}, design="series"),
        "local projections": case("d", ("x",), {"time": "month"}, horizons=2),
        "a policy with a changing control": case("policy", ("d",), over_time, model="did", learner="ols"),
        "a rare treatment under hc1": case("rare", ("x",), {}, estimand="att", vcov="hc1", learner="ols"),
        "a rare treatment in a series": case("rare", ("x",), {"time": "month"}, estimand="att", learner="ols"),
        "a rare treatment in a clustered series": case(
            "rare", ("x",), {"time": "month", "cluster": "unit"}, estimand="att", learner="ols"
        ),
        "cross-sections under hc0": Analysis(
            Roles("pay", ("reform",), ("x",), unit="district", time="wave"), model="did", vcov="hc0", learner="ols"
        ),
    }


if __name__ == "__main__":
    from orthofit.analysis import run, table_from, to_json
    from orthofit.analysis.running import stamped

    table = table_from(rows())
    saved = {name: to_json(stamped(each, table, run(each, table)), None) for name, each in cases().items()}
    SAVED.write_text(json.dumps(saved, indent=1) + "\n")
