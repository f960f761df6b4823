"""One new file gives a model, here with an option, two parameters and a score that is not linear."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq

import orthofit
from adding_a_model import FOLDER, huber_installed
from orthofit.cli import main
from orthofit.models import MODELS
from synthetic import confounded

ROOT = Path(__file__).parents[2]
Y, D, X = confounded()


@pytest.fixture(autouse=True)
def huber():
    with huber_installed():
        yield


def test_the_library_solves_it_and_its_errors_are_the_sandwich():
    result = orthofit.DoubleML("huber", cutoff=1.0, learner="ols", vcov="hc0").fit(Y, D, X)
    u, v = result.residuals_y, result.residuals_d
    bounded, usual = brentq(lambda theta: v @ (u - theta * v).clip(-1, 1), -5, 5, xtol=1e-14), u @ v / (v @ v)
    first = v * (u - bounded * v).clip(-1, 1) / (v**2 @ (np.abs(u - bounded * v) < 1))
    second = v * (u - usual * v) / (v @ v)
    influence = np.column_stack([first, first / usual - bounded * second / usual**2])
    assert result.names == ("D", "ratio to least squares")
    np.testing.assert_allclose(result.theta, [bounded, bounded / usual], rtol=1e-10)
    np.testing.assert_allclose(result.vcov, influence.T @ influence, rtol=1e-8)
    with pytest.raises(orthofit.SettingError, match="do not apply to this bounded-influence model"):
        result.sensitivity()


def test_it_has_flags_a_report_and_a_replay(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"y": Y, "d": D, "a": X[:, 0], "b": X[:, 1]}).to_csv("rows.csv", index=False)
    fit = "fit rows.csv --outcome y --treatment d --controls a b --learner ols --format json --cutoff 1"
    assert main(f"{fit} --model huber --show all --placebo --report report.html --save saved.json".split()) == 0
    first = json.loads(capsys.readouterr().out)
    expected = orthofit.DoubleML("huber", cutoff=1, learner="ols").fit(Y, D, X[:, :2])
    assert [each["se"] for each in first["estimates"]] == pytest.approx(expected.se)
    report = Path("report.html").read_text(encoding="utf-8")
    assert all(text in report for text in ("Huber slope", "bounded-influence model", "ratio to least squares"))
    assert "could not be made" not in report
    assert main(["run", "saved.json", "rows.csv"]) == 0
    assert "This reproduces the result" in capsys.readouterr().out
    assert main(fit.split()) == 2
    assert "--cutoff" in capsys.readouterr().err


def test_the_manual_shows_this_very_file():
    assert (FOLDER / "huber/model.py").read_text() in (ROOT / "docs/architecture.md").read_text(encoding="utf-8")


def test_nothing_outside_the_models_asks_which_model_it_has():
    classes, keys = "|".join(each.__name__ for each in MODELS.values()), "|".join(MODELS)
    asking = re.compile(rf"isinstance\([^)]*\b({classes}|TwoArms)\b|(model|\.key) (==|!=|in|not in) \(?\"({keys})\"")
    sources = [path for top in ("core", "webapp") for path in (ROOT / top).rglob("*.py") if "models" not in path.parts]
    assert [path.name for path in sources if asking.search(path.read_text(encoding="utf-8"))] == []
