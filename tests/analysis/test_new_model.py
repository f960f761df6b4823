"""One new folder gives a model.

Huber's slope has an option, two parameters and a score that is not linear. The precision-weighted slope has a role of
its own, a nuisance that depends on another, an interval of its own and a section of its own.
"""

import json
import pickle
import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.optimize import brentq

import orthofit
from adding_a_model import FOLDER, group_averages, new_models_installed
from commanding import fit_frame
from orthofit.analysis import from_json
from orthofit.analysis.saving import from_link, to_link
from orthofit.cli import main
from orthofit.models import MODELS
from synthetic import confounded

ROOT = Path(__file__).parents[2]
Y, D, X = confounded()
GROUPS = group_averages()
FLAGS = "--outcome y --treatment d --controls a b --size people --learner ols"


@pytest.fixture(autouse=True)
def installed():
    with new_models_installed():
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


def weighted(frame=GROUPS, controls=("a", "b"), **options):
    return orthofit.estimate(frame, "y", "d", controls, **{"size": "people", "learner": "ols"} | options)


def test_the_weighted_slope_is_what_statsmodels_gives_on_the_same_folds():
    y, d, size = (GROUPS[name].to_numpy() for name in ("y", "d", "people"))
    x, folds = sm.add_constant(GROUPS[["a", "b", "people"]].to_numpy()), np.arange(len(y)) % 5

    def line(target, rows):
        return sm.OLS(target[rows], x[rows]).fit().predict(x)

    u, v, variance = np.zeros((3, len(y)))
    for fold in range(5):
        held, inner = folds == fold, np.zeros(len(y))
        # The variance is learned from residuals that were cross-fitted within the training rows alone.
        for other in set(range(5)) - {fold}:
            inner[folds == other] = line(y, ~held & (folds != other))[folds == other]
        u[held], v[held] = (y - line(y, ~held))[held], (d - line(d, ~held))[held]
        variance[held] = line(size * (y - inner) ** 2, ~held)[held]
    expected = sm.WLS(u, v, size / variance.clip(0.2 * variance.mean())).fit(cov_type="HC0")
    model = orthofit.DoubleML("precise", learner="ols", vcov="hc0")
    result = model.fit(y, d, GROUPS[["a", "b"]], size=size, folds=folds)
    assert (result.theta, result.se) == pytest.approx((expected.params[0], expected.bse[0]), rel=1e-8)
    margin = np.sqrt(20) * expected.bse[0]
    assert (result.ci_lower, result.ci_upper) == pytest.approx(expected.params[0] + np.array([-margin, margin]))
    assert result.p_value == pytest.approx(1 / expected.tvalues[0] ** 2, rel=1e-4)


def test_the_weighted_slope_recovers_the_truth_with_less_noise_than_the_plain_one():
    frame = group_averages(4000)
    own, plain = weighted(frame), weighted(frame, ["a", "b", "people"], size=None)
    assert abs(own.theta - 0.5) < 2.5 * own.se < 2.5 * plain.se / 2


def test_naming_its_role_selects_it_in_the_library_and_the_result_pickles():
    result = weighted()
    from_arrays = orthofit.DoubleML("precise", learner="ols").fit(
        GROUPS.y, GROUPS.d, GROUPS[["a", "b"]], size=GROUPS.people[::-1]
    )
    assert (result.theta, result.ci_lower) == pytest.approx((from_arrays.theta, from_arrays.ci_lower))
    assert "Precision-weighted" in result.summary() and "Chebyshev" in result.summary()
    assert pickle.loads(pickle.dumps(result)).summary() == result.summary()


def test_it_takes_weights_clusters_fixed_effects_repeats_and_subgroups():
    rows = np.arange(2000)
    frame = group_averages(2000).assign(w=1 + rows % 3, village=[f"v{each}" for each in rows % 80], side=rows // 1000)
    result = weighted(frame, ["a", "b", "village"], weights="w", cluster="village", repeats=2)
    assert abs(result.theta - 0.5) < 3 * result.se
    groups = result.gate("side")
    np.testing.assert_allclose(groups.ci_upper - groups.theta, np.sqrt(20) * groups.se)


def test_its_role_is_a_flag_and_it_reaches_the_report_the_saved_analysis_and_the_script(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    record = fit_frame(GROUPS, f"{FLAGS} --report report.html --save saved.json --script replay.py", tmp_path)
    (found,), expected = record["estimates"], weighted()
    assert (found["estimate"], found["ci_lower"]) == pytest.approx((expected.theta, expected.ci_lower))
    report = Path("report.html").read_text(encoding="utf-8")
    wanted = ("precision-weighted model", "The group size is given by people", "most precise row", "Chebyshev")
    assert [text for text in wanted if text not in report] == [] and "could not be made" not in report
    saved = from_json(Path("saved.json").read_text())
    assert saved.roles.size == from_link(to_link(saved)).roles.size == "people"
    assert main(["run", "saved.json", "table.csv"]) == 0
    assert "This reproduces the result" in capsys.readouterr().out
    monkeypatch.setattr(sys, "argv", ["replay.py"])
    assert runpy.run_path("replay.py")["analysis"] == saved
    assert "This reproduces the result" in capsys.readouterr().out
    GROUPS.assign(people=GROUPS.people + 1).to_csv("table.csv", index=False)
    assert main(["run", "saved.json", "table.csv"]) == 0
    assert "Values have changed in 'people'" in capsys.readouterr().out


def test_the_manual_shows_this_very_file():
    assert (FOLDER / "huber/model.py").read_text() in (ROOT / "docs/architecture.md").read_text(encoding="utf-8")


def test_nothing_outside_the_models_asks_which_model_it_has():
    classes, keys = "|".join(each.__name__ for each in MODELS.values()), "|".join(MODELS)
    asking = re.compile(rf"isinstance\([^)]*\b({classes}|TwoArms)\b|(model|\.key) (==|!=|in|not in) \(?\"({keys})\"")
    sources = [path for top in ("core", "webapp") for path in (ROOT / top).rglob("*.py") if "models" not in path.parts]
    assert [path.name for path in sources if asking.search(path.read_text(encoding="utf-8"))] == []
