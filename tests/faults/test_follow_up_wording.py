"""Follow-ups offer only what they can give, and say which column, cut-point and estimate they are about."""

import pickle

import numpy as np
import pandas as pd
import pytest

from orthofit import DoubleMLIRM, NotEstimableError, SettingError, estimate
from orthofit.analysis import describe
from orthofit.plots import chart_kinds, chart_of
from orthofit.render.chart import Line
from orthofit.result import fit_of
from orthofit.sections import exhibit
from orthofit.work import complete


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(900, 4)), columns=["x", "dose", "other", "y"])
    return frame.assign(
        arm=rng.choice(["none", "pill", "talk"], 900), d=rng.integers(0, 2, 900), city=np.arange(900) % 2
    )


def test_every_kind_of_chart_that_is_listed_can_be_drawn(rows):
    result = estimate(rows, "y", ["dose", "other"], ["x"], learner="ols", repeats=1, modifiers="x", curve="x")
    kinds = chart_kinds(fit_of(result))
    assert {"curve", "placebo"} <= set(kinds)
    assert all(chart_of(fit_of(result), kind, 0).marks for kind in kinds)
    with pytest.raises(SettingError, match="no chart of the kind 'row_effects'"):
        result.plot("row_effects")


@pytest.mark.parametrize("cut", [23.1, 23.3])  # Single precision rounds the first up, and the second down.
def test_a_cut_point_in_single_precision_is_written_as_it_was_typed(cut):
    rng = np.random.default_rng(0)
    typed, d = rng.choice([21.7, cut, 24.9, 26.2], 1000), rng.integers(0, 2, 1000)
    widened = typed.astype(np.float32).astype(float)
    y = d * np.where(typed > cut, 3, -3) + rng.normal(size=1000)
    found = DoubleMLIRM(learner="ols").fit(y, d, {"bmi": widened}).policy(["bmi"], depth=1)
    assert found.rule == f"Treat where bmi is above {cut}."
    for values in (typed, widened):
        np.testing.assert_array_equal(found.assign({"bmi": values}), typed > cut)


def test_the_legend_of_subgroups_curves_names_the_column(rows):
    result = estimate(rows, "y", "dose", ["x", "city"], model="dose", learner="ols", repeats=1)
    lines = [mark.label for mark in result.gate("city").chart.marks if isinstance(mark, Line)]
    assert lines == ["city is 0", "city is 1"]


@pytest.mark.parametrize(("treatment", "which"), [("d", ""), (["dose", "other"], " for other")])
def test_sentences_about_one_of_several_estimates_name_it(rows, treatment, which):
    focus = {"focus": "other"} if which else {}
    text = describe(estimate(rows, "y", treatment, ["x"], learner="ols", repeats=1, subgroups="city", **focus))
    assert ("For other, a hidden confounder" if which else "\nA hidden confounder") in text
    assert f"That fit's overall estimate{which} is" in text


@pytest.mark.parametrize(("rare", "is_gap"), [(None, True), ("east", False)])
def test_too_few_rows_with_no_value_can_be_filtered_out_even_after_many_small_groups(rows, rare, is_gap):
    town = np.where(rows.city == 1, "north", "south").astype(object)
    town[:8] = [*"abcdefg", rare]
    with pytest.raises(NotEstimableError, match="fewer than") as refusal:
        estimate(rows.assign(town=town), "y", "d", ["x"], learner="ols", repeats=1, subgroups="town")
    again = pickle.loads(pickle.dumps(refusal.value))
    assert [fix.label for fix in again.fixes] == (["Keep the rows that have 'town'"] if is_gap else [])


def test_a_date_that_the_effect_varies_with_is_shown_as_a_date(rows):
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(900), "D")
    result = estimate(rows.assign(day=days), "y", "d", ["x"], learner="ols", repeats=1)
    middle = days[449].date()
    assert result.gate("day", 2).groups == (f"up to {middle}", f"over {middle}")
    assert result.effect_curve("day").names[0] == str(days[22].date())


def test_printing_bounds_or_a_rule_gives_its_table(rows):
    result = estimate(rows, "y", "d", ["x"], learner="ols", repeats=1)
    assert str(result.sensitivity()).startswith("Hidden confounding of d\n===")
    found = result.policy(["x"])
    assert str(found).startswith(found.rule) and "Share of rows" in str(found)


def test_the_placebo_of_a_dose_tests_that_each_curve_is_flat(rows):
    draws = estimate(rows.assign(y=rows.y + rows.dose), "y", "dose", ["x"], model="dose", learner="ols").placebo()
    for note, (label, found) in zip(draws.table.notes, draws.items(), strict=False):
        assert note.startswith(f"{label} gives means") and note.endswith(f"p = {found.p_value[0]:.3f}.")
    assert len(draws.table.notes) >= len(draws) == 5


def test_exhibits_use_labels_and_values_as_they_were_typed(rows):
    typed = rows.assign(y=rows.y.round(1).astype(np.float32).astype(float))
    fit = fit_of(estimate(typed, "y", "arm", ["x"], learner="ols", repeats=1).labelled({"arm": "Therapy"}))
    made = {key: complete(exhibit(fit, key)) for key in ("placebo", "balance", "influence")}
    assert made["placebo"].tables[0].caption == f"Placebo estimates for {fit.names[0]}"
    assert "correlation with whether Therapy is pill" in made["balance"].reading
    assert all(row[1].text == f"{row[1].value:.2g}" for row in made["influence"].row_tables[0].rows)


def test_a_curve_of_ratios_is_drawn_on_a_log_scale(rows):
    events = rows.assign(y=(rows.y > 0) * 1)
    for scale in ("ratio", "difference"):
        result = estimate(events, "y", "d", ["x"], model="irm", scale=scale, learner="ols", repeats=1)
        assert result.effect_curve("x").chart.y.log == (scale == "ratio")
