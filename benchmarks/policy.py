"""Whom to treat: how often a rule is declared better, and whether the interval of its gain covers the truth."""

import argparse

import numpy as np

import orthofit

ROWS, COST = 1000, 0.5

DESIGNS = {
    "Equal to the cost": (lambda x: COST + 0 * x[:, 0], None, "irm"),
    "Equal to the cost, partially linear model": (lambda x: COST + 0 * x[:, 0], None, "plr"),
    "Equal to the cost, given to 40 clusters, weighted": (lambda x: COST + 0 * x[:, 0], 40, "irm"),
    "0.2 above the cost": (lambda x: COST + 0.2 + 0 * x[:, 0], None, "irm"),
    "Cost ± 0.3, by one threshold": (lambda x: COST + 0.3 * np.sign(x[:, 1]), None, "irm"),
    "Cost ± 0.6, by one threshold": (lambda x: COST + 0.6 * np.sign(x[:, 1]), None, "irm"),
}
"""Each row's effect, the number of clusters and the model. The noise has a standard deviation of 1."""


def one_draw(rng, effect, n_clusters, model):
    x, clusters = rng.standard_normal((ROWS, 3)), np.arange(ROWS) % (n_clusters or ROWS)
    x[:, 0] = x[clusters, 0]
    d = (rng.random(ROWS)[clusters] < 1 / (1 + np.exp(-0.4 * x[:, 0]))) * 1.0
    noise = 0.3**0.5 * rng.standard_normal(ROWS)[clusters] + 0.7**0.5 * rng.standard_normal(ROWS)
    rows = {"clusters": clusters, "weights": rng.uniform(0.5, 2, ROWS)} if n_clusters else {}
    fit = orthofit.DoubleML(model, learner="ols").fit(x[:, 0] + x[:, 2] + effect(x) * d + noise, d, x, **rows)

    def columns(x):
        return {"a": x[:, 0], "b": x[:, 1], "c": x[:, 2], "region": rng.choice(list("NESW"), len(x))}

    rule, new = fit.policy(columns(x), cost=COST), rng.standard_normal((3000, 3))
    truth = np.mean(rule.assign(columns(new)) * (effect(new) - COST))
    return rule.better, rule.gains.ci_lower[0] <= truth <= rule.gains.ci_upper[0]


def study(draws):
    print("| The effect | Declared better | Gain covered | Refused |\n|---|---|---|---|")
    for name, design in DESIGNS.items():
        rng, found = np.random.default_rng(2), []
        for _ in range(draws):
            try:
                found.append(one_draw(rng, *design))
            except orthofit.NotEstimableError:
                continue
        better, covered = np.mean(found, axis=0)
        print(f"| {name} | {better:.1%} | {covered:.1%} | {draws - len(found)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=300)
    study(parser.parse_args().draws)
