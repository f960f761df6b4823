"""A difference in differences on the awkward panels that people really have."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import orthofit
from orthofit.result import fit_of
from panels import NEVER, panel


def did(rows, controls=None, **options):
    x = rows[controls] if controls else None
    return orthofit.DoubleMLDID(**options).fit(rows.y, rows.d, x, unit=rows.firm, time=rows.year)


def codes(result):
    return {each.code for each in result.findings}


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.integers(1, 6), max_size=8), st.integers(0, 99), st.sampled_from(["never", "not_yet"]))
def test_without_noise_it_is_the_mean_gain_of_the_treated_in_any_row_order(starts, seed, comparison):
    rows = panel([2, 2, *starts, *[NEVER] * 4], seed=seed, noise=1e-7).sample(frac=1, random_state=seed)
    assert did(rows, comparison=comparison).theta == pytest.approx(rows.gain[rows.d == 1].mean(), abs=1e-5)


def test_two_groups_in_two_periods_give_the_difference_of_four_means():
    rng = np.random.default_rng(0)
    firm, year = rng.integers(2, size=(2, 400))
    rows = pd.DataFrame({"firm": firm, "year": year, "d": firm * year, "y": firm + year + rng.normal(size=400)})
    cells = rows.groupby(["firm", "year"]).y
    found = did(rows)
    assert found.theta == pytest.approx(cells.mean().to_numpy() @ [1, -1, -1, 1])
    assert found.se == pytest.approx(np.sqrt((cells.var() / cells.size()).sum()), rel=0.02)
    assert "too_few_units" in codes(found)


def test_the_event_study_is_flat_and_then_grows_where_two_way_ols_is_too_low():
    rows = panel((2,) * 20 + (5,) * 20 + (NEVER,) * 3)
    found = did(rows)
    since = np.array([each.at for each in fit_of(found).families["event_study"].parameters])
    np.testing.assert_allclose(found.family("event_study").theta, np.maximum(since + 1, 0), atol=0.7)
    assert found.baselines()["Two-way OLS"].ci_upper[0] < rows.gain[rows.d == 1].mean() < found.ci_upper


def test_a_treatment_that_switches_off_is_refused_with_the_unit():
    rows = panel()
    rows.loc[(rows.firm == 4) & (rows.year == 2005), "d"] = 0
    with pytest.raises(orthofit.NotEstimableError, match=r"switches off again in '4', first in 2005"):
        did(rows)


def test_marking_the_group_instead_of_its_treated_periods_is_explained():
    rows = panel()
    with pytest.raises(orthofit.NotEstimableError, match="marks the treated group"):
        did(rows.assign(d=(rows.firm < 20) * 1))


def test_units_treated_from_the_start_change_nothing():
    rows = panel((0,) * 5 + (3,) * 10 + (NEVER,) * 10)
    found, without = did(rows), did(rows[rows.firm >= 5])
    assert (found.theta, found.se, found.n_obs) == pytest.approx((without.theta, without.se, 140))


def test_a_cohort_of_one_counts_and_has_an_interval_as_wide_as_the_noise():
    found = did(panel((3,) * 10 + (6,) + (NEVER,) * 30))
    assert "tiny_cohorts" in codes(found)
    assert found.family("cohorts").se[1] == pytest.approx(0.3 * np.sqrt(2), rel=0.35)


def test_a_single_treated_unit_is_refused():
    with pytest.raises(orthofit.NotEstimableError, match="would rest on one"):
        did(panel((3,) + (NEVER,) * 30))


def test_who_drops_out_of_an_unbalanced_panel_does_not_matter_through_its_level():
    rows = panel(noise=1e-7)
    rows = rows[~((rows.year > 2003) & (rows.y.groupby(rows.firm).transform("first") > 1))]
    assert did(rows).theta == pytest.approx(rows.gain[rows.d == 1].mean(), abs=1e-5)


def test_with_nobody_never_treated_the_last_periods_are_left_out_and_said_to_be():
    rows = panel((2,) * 10 + (5,) * 10, noise=1e-7)
    found = did(rows)
    assert found.theta == pytest.approx(2, abs=1e-5)
    assert "treated_without_comparison" in codes(found)
    with pytest.raises(orthofit.NotEstimableError, match="not yet treated"):
        did(rows, comparison="never")


def test_trends_that_follow_a_control_are_warned_of_until_it_is_adjusted_for():
    rows = panel((4,) * 100 + (NEVER,) * 100)
    rows["x"] += 0.7 * (rows.firm < 100)
    rows["y"] += 0.5 * rows.x * (rows.year - 2000)
    adjusted = did(rows, ["x"], learner="ols")
    assert "earlier_trends" in codes(did(rows)) - codes(adjusted)
    assert adjusted.theta == pytest.approx(2, abs=0.15)


def test_a_control_that_marks_the_treated_is_refused():
    rows = panel((4,) * 60 + (NEVER,) * 60)
    with pytest.raises(orthofit.NotEstimableError, match="Overlap fails"):
        did(rows.assign(x=rows.x + 20 * (rows.firm < 60)), ["x"], learner="ols")


@pytest.mark.parametrize("clusters", [["year"], ["firm", "year"]])
def test_clusters_that_divide_a_unit_are_refused(clusters):
    rows = panel()
    with pytest.raises(orthofit.SettingError, match="'year' divide some units of 'firm'"):
        orthofit.DoubleMLDID().fit(rows.y, rows.d, unit=rows.firm, time=rows.year, clusters=rows[clusters])
