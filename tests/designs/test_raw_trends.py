"""The groups' mean outcomes over time."""

import pickle

import numpy as np
import pandas as pd
import pytest

import orthofit
from commanding import fit_frame
from panels import NEVER, panel, policy_fit

FLAGS = "--outcome y --treatment d --unit firm --time year --model did"


def with_many_rows(rows):
    rng = np.random.default_rng(0)
    rows = rows.loc[rows.index.repeat(rng.integers(15, 25, len(rows)))].reset_index(drop=True)
    return rows.assign(y=rows.y + rng.normal(size=len(rows)), w=rng.uniform(1, 3, len(rows)))


TABLES = {
    "staggered": panel,
    "two periods": lambda: panel((1, NEVER) * 15, 2),
    "unbalanced and shuffled": lambda: panel().query("year != 2004").sample(frac=1, random_state=0).iloc[8:],
    "all treated": lambda: panel((3, 5) * 15),
    "cross-sections": lambda: with_many_rows(panel()),
    "two groups": lambda: with_many_rows(panel((1, NEVER), 2)),
}


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("name", TABLES)
def test_the_means_are_those_of_pandas(name, weights):
    rows = TABLES[name]()
    rows = rows.assign(w=rows.get("w", 1.0 + rows.firm % 4) if weights else 1.0)
    start = rows.year.where(rows.d == 1).groupby(rows.firm).transform("min")
    keys = [start.map("{:.0f}".format).replace("nan", "Never treated"), rows.year.astype(str)]
    expected = (rows.y * rows.w).groupby(keys).sum() / rows.w.groupby(keys).sum()
    found = orthofit.section(policy_fit(rows, weights=weights), "raw_trends").to_frame()
    assert [*zip(found.cohort, found.period, strict=True)] == expected.index.tolist()
    np.testing.assert_allclose(found["mean"], expected)
    np.testing.assert_array_equal(found.rows, rows.groupby(keys).size())
    np.testing.assert_array_equal(found.units, rows.firm.groupby(keys).nunique())
    np.testing.assert_array_equal(found.treated, rows.d.groupby(keys).max())


def test_dates_name_the_periods_in_the_chart_and_in_every_export():
    rows = panel()
    rows["year"] = pd.to_datetime({"year": 2020, "month": rows.year - 1999, "day": 1})
    found = pickle.loads(pickle.dumps(orthofit.section(policy_fit(rows), "raw_trends")))
    assert found.plot().get_xticklabels()[0].get_text() == "2020-01-01"
    for text in (found.summary(), found.to_markdown(), found.to_latex(), found._repr_html_()):
        assert "Never treated" in text


def test_the_command_prints_them_on_request(tmp_path):
    assert "raw_trends" not in fit_frame(panel(), FLAGS, tmp_path)["topics"]
    shown = fit_frame(panel(), f"{FLAGS} --show raw_trends", tmp_path)["topics"]["raw_trends"]
    assert shown["values"]["mean"] == pytest.approx(orthofit.section(policy_fit(panel()), "raw_trends").values["mean"])


@pytest.mark.parametrize("row_level", [False, True])
def test_a_report_shows_a_lone_units_outcomes_only_with_row_level_data(row_level, tmp_path):
    rows, report = panel((2,) + (3,) * 10 + (5,) * 10 + (NEVER,) * 20), tmp_path / "report.html"
    rows["y"] += 50 * (rows.firm == 0)
    fit_frame(rows, f"{FLAGS} --report {report}" + " --row-level" * row_level, tmp_path)
    text = report.read_text(encoding="utf-8")
    assert "Began 2002 to 2003" in text
    assert (f"{rows.y[0]:.4f}" in text, "Began 2002;" in text) == (row_level, row_level)


def test_a_mean_that_is_mostly_one_units_is_row_level_data(tmp_path):
    rows, report = panel(), tmp_path / "report.html"
    rows["w"] = np.where(rows.firm == 39, 400, 1)
    fit_frame(rows, f"{FLAGS} --weights w --report {report}", tmp_path)
    text = report.read_text(encoding="utf-8")
    assert "Began 2003; mean in" in text
    assert "Never treated; mean in" not in text
