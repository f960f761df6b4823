"""The reference cases of tests/reference/designs, by model."""

import json
from functools import cache
from pathlib import Path

import pandas as pd
import pytest

FOLDER = Path(__file__).parent / "reference" / "designs"


@cache
def table(name):
    return pd.read_csv(FOLDER / name)


def cases(*models, where=lambda case: True):
    every = json.loads((FOLDER / "cases.json").read_text())["cases"]
    return [
        pytest.param(case, table(case["data"]), id=case["id"])
        for case in every
        if case["model"] in models and where(case)
    ]
