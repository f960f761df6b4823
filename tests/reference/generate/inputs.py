"""A case's table, folds and learners, in the forms that the packages take."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import PredefinedSplit

FOLDER = Path(__file__).resolve().parents[1]
HEAD = 5
"""How many rows a value named `*_head` covers."""


def table(case):
    return pd.read_csv(FOLDER / case["data"], float_precision="round_trip")


def values(case, role):
    return np.array(table(case)[case["columns"][role]], order="C")


def variables(case):
    """The outcome, the first treatment and the controls."""
    return (
        values(case, "outcome").astype(float),
        values(case, "treatments")[:, 0].astype(float),
        values(case, "controls"),
    )


def splits(case):
    """For each repeated split, the training and held-out rows of each fold."""
    return [list(PredefinedSplit(folds).split()) for folds in values(case, "folds").T]


def scikit_learner(setting):
    return {
        "ols": LinearRegression(),
        "ridge": Ridge(setting.get("penalty")),
        "logit": LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-14, max_iter=1000),
    }[setting["name"]]
