"""Bounds on departures from parallel trends, by the honestdid package. It rewrites relative_magnitudes.json.

Each case is one cohort against the never treated, whose event study is a difference of two groups' mean changes.
"""

import json
from importlib.metadata import version

import honestdid
import numpy as np
import torch
from files import FOLDER, read

MAGNITUDES = [0.5, 1.0, 2.0]

# The cohort, and the last treated period of the mean effect.
CASES = [(2003, 0), (2004, 0), (2004, 2), (2006, 1)]


def event_study(cohort, after):
    rows = read("staggered.csv").query("time <= @cohort + @after")
    theta, vcov = 0, 0
    for group, sign in ((cohort, 1), (0, -1)):
        wide = rows[rows.cohort == group].pivot(index="unit", columns="time", values="y")
        changes = wide.drop(columns=cohort - 1).sub(wide[cohort - 1], axis=0).to_numpy()
        theta, vcov = theta + sign * changes.mean(axis=0), vcov + np.cov(changes.T, ddof=0) / len(changes)
    return theta, vcov


def case(cohort, after):
    theta, vcov = event_study(cohort, after)
    weights = np.full(after + 1, 1 / (after + 1))
    centre, ends = theta[-len(weights) :].mean(), []
    for magnitude in MAGNITUDES:
        reach = (1 + magnitude * len(weights)) * (np.ptp(theta[: -len(weights)]) + 5 * np.sqrt(vcov.max()))
        found = honestdid.createSensitivityResults_relativeMagnitudes(
            betahat=torch.tensor(theta),
            sigma=torch.tensor(vcov),
            numPrePeriods=len(theta) - len(weights),
            numPostPeriods=len(weights),
            l_vec=torch.tensor(weights[:, None]),
            Mbarvec=[magnitude],
            gridPoints=400,
            grid_lb=centre - reach,
            grid_ub=centre + reach,
        )
        ends.append({"magnitude": magnitude, "ci_lower": float(found.lb.iloc[0]), "ci_upper": float(found.ub.iloc[0])})
    return {"cohort": cohort, "after": after, "intervals": ends}


if __name__ == "__main__":
    lines = ",\n".join(json.dumps(case(*each), allow_nan=False) for each in CASES)
    text = f'{{"honestdid": "{version("honestdid")}", "cases": [\n{lines}\n]}}\n'
    (FOLDER / "relative_magnitudes.json").write_text(text, encoding="utf-8")
