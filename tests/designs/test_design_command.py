"""Each design through the command: the library's numbers, every format, the report and a replay."""

import json
import runpy

import numpy as np
import pytest

import orthofit
from orthofit.cli import main
from panels import panel, series

FIT, UNITS = "fit data.csv --outcome y --learner ols", "--unit firm --time year"
DESIGNS = {
    "fixed effects": (panel, f"--treatment dose {UNITS}", "plr", "dose", "Two-way OLS"),
    "policy": (panel, f"--treatment d --controls x {UNITS} --model did", "did", "d", "Event study"),
    "series": (series, "--treatment d --controls x --time year --model lp", "lp", "d", "Periods after the shock"),
}


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(words, rows=None):
        if rows is not None:
            rows.to_csv("data.csv", index=False)
        assert not main(words.split())
        return capsys.readouterr().out

    return run


def numbers(printed):
    return [[each["estimate"], each["se"]] for each in json.loads(printed)["estimates"]]


@pytest.mark.parametrize(("make", "flags", "model", "treatment", "shown"), DESIGNS.values(), ids=DESIGNS)
def test_the_command_reports_and_replays_the_librarys_answer(
    command, tmp_path, monkeypatch, capsys, make, flags, model, treatment, shown
):
    rows = make()
    x = rows[["x"]] if "--controls" in flags else None
    expected = orthofit.DoubleML(model, learner="ols").fit(
        rows.y, rows[treatment], x, unit=rows.get("firm"), time=rows.year
    )
    found = numbers(command(f"{FIT} {flags} --format json --report report.html --save saved.json --script s.py", rows))
    np.testing.assert_allclose(found, np.column_stack([expected.theta, expected.se]), rtol=1e-9)
    assert shown in (tmp_path / "report.html").read_text("utf-8")
    assert numbers(command("run saved.json data.csv --format json")) == found
    monkeypatch.setattr("sys.argv", ["s.py", "data.csv"])
    np.testing.assert_allclose(runpy.run_path("s.py", run_name="__main__")["result"].theta, expected.theta)
    capsys.readouterr()
    assert r"\begin{tabular}" in command(f"{FIT} {flags} --format latex")
    assert "table(" in command(f"{FIT} {flags} --format typst")


def test_the_command_says_above_the_result_that_it_found_a_panel(command):
    printed = command(f"{FIT} --treatment dose --controls x", panel())
    assert printed.startswith("The table follows 40 units ('firm') over 7 years ('year').")


def test_singletons_are_in_the_ledger(command):
    rows = panel().drop(index=range(1, 7))
    assert "Singletons" in command(f"{FIT} --treatment dose {UNITS} --format json", rows)


def test_a_derived_lag_follows_the_unit_and_the_time(command):
    rows = panel().sample(frac=0.9, random_state=0)
    both = rows.merge(rows.assign(year=rows.year + 2), on=["firm", "year"], suffixes=("", "_before"))
    expected = orthofit.DoubleMLPLR().fit(both.y, both.dose_before, unit=both.firm, time=both.year)
    found = command(f"{FIT} --derive before lag dose 2 --treatment before {UNITS} --format json", rows)
    assert numbers(found) == [pytest.approx([expected.theta, expected.se])]
