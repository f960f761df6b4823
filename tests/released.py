"""Analyses in format 1, with the numbers that release 0.1.0 gave. Run this file under that release to print them."""

import json

import numpy as np


def with_rare_levels():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(600, 2))
    d = (rng.random(600) < 1 / (1 + np.exp(2 - 2 * x[:, 0].clip(max=1.5)))) * 1
    job = np.where(np.arange(600) < 12, np.arange(600) // 2 + 3, np.arange(600) % 3)
    y = d + x[:, 0] + np.abs(x[:, 1]) + 0.2 * job + rng.normal(size=600)
    return {
        "y": y,
        "d": d,
        "a": x[:, 0],
        "b": x[:, 1],
        "job": [f"job {each}" for each in job],
        "g": np.arange(600) % 40,
    }


def format_1(cluster=None, **changes):
    roles = {"outcome": "y", "treatments": ["d"], "controls": ["a", "b", "job"], "cluster": cluster}
    return {
        "orthofit_analysis": 1,
        "roles": roles,
        "preparation": {"pool_below": 5},
        "n_repeats": 1,
        "vcov": None,
    } | changes


CASES = [
    {},
    {"learner": "lasso", "cluster": "g"},
    {"learner": "ridge", "n_repeats": 3, "vcov": "newey_west"},
    {"learner": "ols", "model": "irm", "estimand": "att"},
    {"model": "eplm"},
    {"model": "eplm", "cluster": "g"},
]
NUMBERS = [
    (1.0719016249041733, 0.12297068755467348),
    (1.0590153412574805, 0.13218121494028237),
    (1.0229596120280753, 0.1425460299438628),
    (1.2463942730473172, 0.22631720958395865),
    (1.0477548586863257, 0.14537380999329733),
    (1.0477548586863257, 0.12807102364870518),
]
RELEASED = list(zip(CASES, NUMBERS, strict=True))

if __name__ == "__main__":
    from orthofit.analysis import from_json, run, table_from

    fits = [run(from_json(json.dumps(format_1(**case))), table_from(with_rare_levels())) for case in CASES]
    print([(fit.theta, fit.se) for fit in fits])
