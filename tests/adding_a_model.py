"""Puts the folders in tests/new_model among the models, as saving them in that package would."""

import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

from orthofit import models
from orthofit.data.roles import ROLES
from orthofit.report.presentation import PRESENTATIONS

FOLDER = Path(__file__).parent / "new_model"


@contextmanager
def registrations_undone():
    """On leaving, any model, wording or role that was declared inside is forgotten."""
    with ExitStack() as stack:
        for registry in (models.MODELS, PRESENTATIONS, ROLES):
            stack.enter_context(patch.dict(registry))
        yield


@contextmanager
def new_models_installed():
    with registrations_undone(), patch.dict(vars(models), __path__=[*models.__path__, str(FOLDER)]):
        try:
            models.import_from_each_folder("model")
            models.import_from_each_folder("exhibits")
            yield
        finally:
            added = {f"{models.__name__}.{folder.name}" for folder in FOLDER.iterdir()}
            for name in [name for name in sys.modules if {name, name.rpartition(".")[0]} & added]:
                del sys.modules[name]


def group_averages(rows=400, seed=0):
    """A slope of 0.5, with noise that shrinks with the number of people and grows with `a`."""
    random = np.random.default_rng(seed)
    a, b, people = random.uniform(size=rows), random.normal(size=rows), random.choice([1, 4, 25], rows)
    d = a + b + 0.02 * people + random.normal(size=rows)
    noise = random.normal(size=rows) * np.sqrt((4 + 30 * a) / people)
    return pd.DataFrame({"y": 0.5 * d + a - b + 0.05 * people + noise, "d": d, "a": a, "b": b, "people": people})
