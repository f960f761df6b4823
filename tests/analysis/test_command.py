import json
import subprocess
import sys

import pandas as pd
import pytest

import orthofit
from orthofit.cli import main
from orthofit.cli.progress import ProgressLine
from synthetic import instrumented

ROLES = ["--outcome", "earnings", "--treatment", "trained", "--controls", "age", "region"]


@pytest.fixture
def command(survey, capsys):
    def call(*flags, start=("fit", survey, *ROLES)):
        status = main([str(word) for word in (*start, *flags)])
        return status, *capsys.readouterr()

    return call


@pytest.mark.parametrize(
    ("flags", "estimator", "rows"),
    [
        ("", orthofit.DoubleMLPLR(), {}),
        (
            "--learner L1 --criterion cv --folds 3 --seed 1",
            orthofit.DoubleMLPLR(3, "lasso", 0.05, 1, {"criterion": "cv"}),
            {},
        ),
        ("--learner ridge --lags 3 --level 0.9", orthofit.DoubleMLPLR(learner="ridge", lags=3, alpha=0.1), {}),
        (
            "--learner ols --estimand att --repeats 3 --cluster village --weights weight --jobs 2",
            orthofit.DoubleMLIRM(learner="ols", estimand="att", n_repeats=3),
            {"clusters": "village", "weights": "weight"},
        ),
        ("--learner ols --instrument offered", orthofit.DoubleMLIV(learner="ols"), {"Z": "offered"}),
        (
            "--model late --learner ridge --treatment-learner logit --instrument offered --vcov hc1",
            orthofit.DoubleMLLATE(learner="ridge", treatment_learner="logit", vcov="hc1"),
            {"Z": "offered"},
        ),
    ],
)
def test_the_command_gives_the_librarys_numbers(command, survey, flags, estimator, rows):
    frame = pd.read_csv(survey)
    result = estimator.fit(
        frame.earnings, frame.trained, frame[["age", "region"]], **{key: frame[name] for key, name in rows.items()}
    )
    status, out, err = command(*flags.split(), "--format", "json")
    record = json.loads(out)
    assert (status, err, record["n_obs"]) == (0, "", 600)
    expected = {name: getattr(result, name) for name in ("se", "ci_lower", "ci_upper", "p_value")}
    expected["df"] = None if result.df == float("inf") else result.df
    (found,) = record["estimates"]
    assert (found.pop("level"), found.pop("reference")) == ("yes", "no")
    assert found == pytest.approx(
        {"name": result.treatment_names[0], "outcome": "earnings", "estimate": result.theta, **expected}
    )


def test_an_unbounded_set_is_strict_json(command, tmp_path):
    y, d, x, z = instrumented(seed=1, strength=0)
    pd.DataFrame({"y": y, "d": d, "x": x[:, 0], "z": z[:, 0]}).to_csv(path := tmp_path / "weak.csv", index=False)
    flags = "--outcome y --treatment d --controls x --instrument z --learner ols --format json"
    record = json.loads(command(start=("fit", path, *flags.split()))[1], parse_constant=pytest.fail)
    assert (record["estimates"][0]["ci_lower"], record["findings"][0]["code"]) == (None, "weak_instrument")


@pytest.mark.parametrize(
    ("form", "mark"),
    [("text", "is estimated to"), ("markdown", "| ---"), ("latex", r"\toprule"), ("typst", "#figure(")],
)
def test_formats(command, form, mark):
    status, out, _ = command("--learner", "ols", "--format", form, "--subgroups", "age")
    assert (status, mark in out.replace(":-", "--"), "by age" in out) == (0, True, True)


def test_a_saved_analysis_replays_with_its_steps(command, survey, tmp_path):
    steps = [
        "--filter",
        "age",
        ">=",
        "25",
        "--derive",
        "old",
        "threshold",
        "age",
        "50",
        "--controls",
        "old",
        "--learner",
        "lasso",
    ]
    files = ["--save", saved := tmp_path / "a.json", "--report", tmp_path / "r.zip", "--rows", tmp_path / "rows.csv"]
    first = command(*steps, "--reference", "trained", "yes", "--show", "all", "--format", "json", *files)
    again = command("--show", "all", "--format", "json", start=("run", saved, survey))
    record, replayed = json.loads(first[1]), json.loads(again[1])
    assert replayed["replay"]["reproduced"]
    assert (record, first[::2]) == (replayed | {"replay": None}, again[::2])
    assert record["estimates"][0]["estimate"] < 0 < record["ledger"][0]["rows_dropped"]
    assert len(pd.read_csv(tmp_path / "rows.csv")) == record["n_obs"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--controls agee", "closest: 'age'"),
        ("--controls trained", "'trained'"),
        ("--folds 1", "(n_folds) must be"),
        ("--folds many", "invalid int"),
        ("--level 95", "confidence level"),
        ("--learner magic", "must be one of"),
        ("--model late", "needs an instrument"),
        ("--model plr --estimand att", "(--estimand) would have no effect"),
        ("--vcov cluster", "need clusters"),
        ("--filter age", "--filter takes"),
        ("--derive a log", "--derive takes"),
        ("--learner ols --show instrument", "no 'instrument' to show"),
        ("--learner ols --derive big threshold earnings 1 --subgroups big", "comes from the outcome"),
        ("--report r.docx", "must end in"),
    ],
)
def test_a_refusal_is_one_line_and_status_2(command, flags, message):
    status, out, err = command(*flags.split())
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err


def test_no_file_is_overwritten_unasked(command, survey, tmp_path):
    before = survey.read_bytes()
    (existing := tmp_path / "kept.json").write_text("mine")
    assert command("--rows", survey, "--force")[0] == command("--save", existing)[0] == 2
    assert (survey.read_bytes(), existing.read_text()) == (before, "mine")
    assert command("--learner", "ols", "--save", existing, "--force")[0] == 0
    assert "orthofit_analysis" in existing.read_text()


def test_the_real_process_has_no_traceback_and_has_help(tmp_path):
    missing = subprocess.run(
        [sys.executable, "-m", "orthofit", "run", "no.json", "no.csv"], capture_output=True, text=True
    )
    assert (missing.returncode, "Traceback" in missing.stderr, "no.json" in missing.stderr) == (2, False, True)
    assert "--treatment-learner" in subprocess.check_output(
        [sys.executable, "-m", "orthofit", "fit", "--help"], encoding="utf-8"
    )


def test_progress_shows_only_for_long_work(monkeypatch, capsys):
    clock = iter([0, 0.5, 60, 60])
    monkeypatch.setattr("orthofit.cli.progress.time", type("Clock", (), {"monotonic": clock.__next__}))
    progress = ProgressLine()
    progress(0.1, "Fitting")
    progress(0.5, "Fitting")
    assert capsys.readouterr().err == "Fitting: 50%\n"
