"""Several arms and quantile effects against DoubleML with the same kind of learner, in CPU time on one thread.

python benchmarks/arms.py
"""

import os
import time
import warnings

os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")

import doubleml
import numpy as np
from sklearn.linear_model import LassoCV, LinearRegression, LogisticRegression, LogisticRegressionCV

import orthofit

LEVELS = [0.1, 0.25, 0.5, 0.75, 0.9]
LEARNERS = {
    "ols": (LinearRegression(), LogisticRegression(C=np.inf)),
    "lasso": (LassoCV(), LogisticRegressionCV(l1_ratios=(1,), solver="liblinear")),
}


def draw(n, p, arms):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n, p))
    d = (0.4 * np.outer(x[:, 0], np.arange(arms)) + rng.gumbel(size=(n, arms))).argmax(axis=1)
    return d + x[:, 0] + x[:, 1] + rng.normal(size=n), d, x


def peer_arms(learner, y, d, x):
    fit = doubleml.DoubleMLAPOS(doubleml.DoubleMLData.from_arrays(x, y, d), *LEARNERS[learner], [0, 1, 2]).fit()
    contrasts = fit.causal_contrast(0)
    return contrasts.thetas[0], contrasts.ses[0]


def peer_quantiles(learner, y, d, x):
    chance = LEARNERS[learner][1]
    fit = doubleml.DoubleMLQTE(doubleml.DoubleMLData.from_arrays(x, y, d), chance, chance, LEVELS).fit()
    return fit.coef[2], fit.se[2]


def our_arms(learner, *data):
    found = orthofit.DoubleMLIRM(learner=learner).fit(*data)
    return found.family("arms").theta[1] - found.family("arms").theta[0], found.se[0]


def our_quantiles(learner, *data):
    found = orthofit.DoubleMLQuantile(learner=learner, levels=LEVELS).fit(*data)
    return found.theta[2], found.se[2]


def quickest(run, *arguments):
    """Short work is timed three times."""
    times = []
    while len(times) < 3 and sum(times) < 3:
        start = time.process_time()
        estimate, _ = run(*arguments)
        times.append(time.process_time() - start)
    return estimate, min(times)


def main():
    warnings.simplefilter("ignore")
    print(
        "| Work | Learner | Rows × controls | Orthofit | DoubleML | Ratio | Estimates |\n|---|---|---|---|---|---|---|"
    )
    arms, quantiles = ("Three arms", 3, our_arms, peer_arms), ("Five quantiles", 2, our_quantiles, peer_quantiles)
    jobs = (arms, "ols", 2000, 10), (arms, "ols", 20_000, 20), (arms, "lasso", 2000, 10), (quantiles, "ols", 2000, 10)
    for (name, count, *sides), learner, n, p in jobs:
        (ours, own), (theirs, other) = (quickest(side, learner, *draw(n, p, count)) for side in sides)
        figures = f"{own:.3f} s | {other:.2f} s | {other / own:.1f}× | {ours:.3f} / {theirs:.3f}"
        print(f"| {name} | `{learner}` | {n:,} × {p} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
