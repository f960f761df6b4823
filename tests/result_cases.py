"""One small fit of each kind of model, for tests of what every result can do."""

from functools import cache

import numpy as np
import pandas as pd

import orthofit

AWKWARD = "<script>$a$ & b</script>"


@cache
def people(n=600):
    rng = np.random.default_rng(0)
    age, skill, noise, luck = rng.normal(size=(4, n))
    offer, trained = rng.integers(0, 2, n), (0.5 * age + luck > 0) * 1
    arm, hours = rng.choice(["none", "short", AWKWARD], n), 0.5 * age + luck
    took_up = offer * (luck > -0.7)
    return pd.DataFrame(
        {"age": age, "skill": skill, "offer": offer, "trained": trained, "arm": arm, "hours": hours}
        | {"took_up": took_up, "unrelated": rng.normal(size=n), "region": rng.choice(["north", "south", "west"], n)}
        | {"wage": trained + took_up + 0.3 * hours + (arm == "short") + age + noise, "rent": age + rng.normal(size=n)}
        | {"hired": (noise + 0.5 * trained > 0.3) * 1, "moved": (rng.random(n) < 0.3) * 1}
        | {"weight": rng.uniform(0.5, 2, n), "school": rng.integers(0, 60, n), "day": np.arange(n)}
    )


@cache
def firms():
    rng = np.random.default_rng(1)
    firm, year = np.repeat(np.arange(120), 7), np.tile(np.arange(2000, 2007), 120)
    since = year - rng.choice([2003, 2004, 3000], 120)[firm]
    size = rng.normal(size=120)[firm]
    sales = size + 0.5 * np.maximum(since + 1, 0) + rng.normal(size=len(firm))
    return pd.DataFrame({"firm": firm, "year": year, "size": size, "taxed": (since >= 0) * 1, "sales": sales})


CASES = {
    "plr": ("wage", "hours", {"repeats": 2, "weights": "weight", "cluster": "school"}),
    "two_treatments": ("wage", ["hours", "trained"], {}),
    "ols": ("wage", "hours", {"model": "eplm", "learner": None}),
    "ate": ("wage", "trained", {"model": "irm"}),
    "ratio": ("hired", "trained", {"model": "irm", "scale": "ratio"}),
    "arms": ("wage", "arm", {"model": "irm"}),
    "iv": ("wage", "took_up", {"instrument": "offer"}),
    "weak": ("wage", "hours", {"instrument": "unrelated"}),
    "late": ("wage", "took_up", {"instrument": "offer", "model": "late"}),
    "dose": ("wage", "hours", {"model": "dose"}),
    "quantile": ("wage", "trained", {"model": "quantile"}),
    "response": ("wage", "hours", {"model": "lp", "time": "day", "horizons": 3}),
    "outcomes": (["wage", "rent"], "trained", {"model": "irm"}),
    "ratios": (["hired", "moved"], "trained", {"model": "irm", "scale": "ratio", "repeats": 3}),
    "did": ("sales", "taxed", {"model": "did", "unit": "firm", "time": "year"}),
}


def fitted(case, **further):
    outcome, treatment, options = CASES[case]
    data, controls = (firms(), ["size"]) if case == "did" else (people(), ["age", "skill", "region"])
    options = {key: value for key, value in ({"learner": "ols"} | options | further).items() if value is not None}
    return orthofit.estimate(data, outcome, treatment, controls, **options)
