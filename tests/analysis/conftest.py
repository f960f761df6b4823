import csv

import numpy as np
import pytest

from synthetic import encouraged

AWKWARD = "a_b & 50% #1 $x$ <b>"


@pytest.fixture(scope="session")
def survey(tmp_path_factory):
    """A CSV file with codes, categories, gaps and an awkward name."""
    y, d, x, z = encouraged(n=600)
    rng = np.random.default_rng(1)
    columns = {
        "earnings": np.exp(y / 4).round(6),
        "trained": np.where(d, "yes", "no"),
        "offered": z.astype(int),
        "age": (40 + 8 * x[:, 0]).round(),
        AWKWARD: np.where(np.arange(600) % 40 == 0, "", x[:, 1].round(4).astype(str)),
        "region": rng.choice(["North", "South", "=cmd()"], 600),
        "village": np.arange(600) // 10,
        "weight": rng.uniform(0.5, 2, 600).round(3),
    }
    path = tmp_path_factory.mktemp("survey") / "survey.csv"
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
    return path


@pytest.fixture
def analysis():
    from orthofit.analysis import Analysis, Derived, Label, Preparation, Roles, RowFilter

    return Analysis(
        Roles("log earnings", ("trained",), ("age", AWKWARD, "region"), cluster="village", weights="weight"),
        preparation=Preparation((RowFilter("age", ">=", ("22",)),), (Derived("log earnings", "earnings", "log"),)),
        labels=(Label("trained", 'Training """ \\ {x}\n'),),
        model="irm",
        learner="lasso",
        n_repeats=2,
        seed=7,
    )
