"""Several outcomes: what ten cost beside ten runs (`cost`), and how often any true null is rejected (`errors`)."""

import argparse
import time

import numpy as np

import orthofit


def ten_outcomes(rows, controls, two_valued):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((rows, controls))
    index = 0.6 * np.sin(1.5 * x[:, 0]) + 0.4 * x[:, 1] + rng.standard_normal(rows)
    d = (index > 0) * 1.0 if two_valued else index
    means = x[:, :10] ** 2 / 2 + x @ rng.normal(0, controls**-0.5, (controls, 10))
    return means + 0.5 * d[:, None] + rng.standard_normal((rows, 1)) + rng.standard_normal((rows, 10)), d, x


def cost(only):
    """In CPU time, with the adjusted p-values, and with one split so that both sides do the same work."""
    print(
        "| Learner | Model | Rows × controls | Ten runs (s) | One run of ten (s) | Costs as many runs | Largest gap |"
    )
    print("|---|---|---|---|---|---|---|")
    for learner, shape in {"lasso": (10_000, 100), "auto": (1000, 10)}.items():
        for model in ("plr", "irm"):
            if not set(only) <= {learner, model}:
                continue
            y, d, x = ten_outcomes(*shape, model == "irm")
            estimator = orthofit.DoubleML(model, learner=learner, n_repeats=1)
            start = time.process_time()
            alone = [estimator.fit(column, d, x).theta for column in y.T]
            middle = time.process_time()
            family = estimator.fit(y, d, x)
            assert (family.p_adjusted >= family.p_value).all()
            apart, together = middle - start, time.process_time() - middle
            figures = (
                f"{apart:.1f} | {together:.1f} | {10 * together / apart:.1f} | {abs(family.theta - alone).max():.0e}"
            )
            print(f"| {learner} | {model} | {shape[0]:,} × {shape[1]} | {figures} |", flush=True)


def without_effects(rng, correlation, n_clusters, rows=300, count=5):
    """With clusters, they share noise and the treatment. The last outcome lacks a fifth of its values."""
    clusters = np.arange(rows) % (n_clusters or rows)

    def noise(width):
        return rng.standard_normal((rows, width)) + rng.standard_normal((rows, width))[clusters]

    x = rng.standard_normal((rows, 2))
    y = x[:, :1] + correlation**0.5 * noise(1) + (1 - correlation) ** 0.5 * noise(count)
    y[rng.random(rows) < 0.2, -1] = np.nan
    return y, x[:, 0] + noise(1)[:, 0], x, clusters if n_clusters else None


def errors(draws):
    print("| Correlation | Clusters | Any p below 0.05 | Any adjusted p |\n|---|---|---|---|")
    for correlation, n_clusters in ((0.0, None), (0.8, None), (0.5, 15)):
        rng, rejected = np.random.default_rng(1), []
        for _ in range(draws):
            y, d, x, clusters = without_effects(rng, correlation, n_clusters)
            fit = orthofit.dml_plr(y, d, x, learner="ols", clusters=clusters)
            rejected.append([(each < 0.05).any() for each in (fit.p_value, fit.p_adjusted)])
        plain, adjusted = np.mean(rejected, axis=0)
        print(f"| {correlation} | {n_clusters or 'none'} | {plain:.1%} | {adjusted:.1%} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=["cost", "errors"])
    parser.add_argument("--draws", type=int, default=300)
    parser.add_argument("--only", nargs="+", default=[], help="a learner, a model or both, for `cost`")
    args = parser.parse_args()
    cost(args.only) if args.study == "cost" else errors(args.draws)
