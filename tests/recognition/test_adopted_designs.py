"""Designs that are adopted from the table. Each must give the numbers of the analysis that states it in full."""

import calendar

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import planted
from commanding import answer, near
from planted import AS_PANEL, AS_POLICY, adopted, codes, fitted, same_numbers


@pytest.mark.parametrize("flags", ["", "--unit state --time year", "--time year", "--unit state", "--controls x year"])
def test_a_staggered_policy_is_fitted_as_one_however_little_is_said(flags, tmp_path):
    frame, truth = planted.policy()
    found = fitted(frame, tmp_path, flags)
    assert (found["design"], found["unit"], found["time"]) == ("policy", "state", "year")
    assert "40 units ('state') over 10 years ('year'); 'd' began in 30 of them between 2004 and 2008" in adopted(found)
    assert near(found, truth)
    assert same_numbers(found, fitted(frame, tmp_path, AS_POLICY + " --controls x" * ("x" in flags.split())))


@pytest.mark.parametrize("more", ["", "--time year", "--unit firm", "--cluster firm", "firm", "firm year"])
def test_a_panel_gets_its_effects_however_little_is_said(more, tmp_path):
    frame = planted.panel()
    found = fitted(frame, tmp_path, f"--controls x {more}")
    assert (found["design"], found["clusters"]) == ("panel", "firm")
    assert same_numbers(found, fitted(frame, tmp_path, f"--controls x {AS_PANEL}"))
    two_way = smf.ols("y ~ d + x + C(firm) + C(year)", frame).fit().params["d"]
    assert found["estimates"][0]["estimate"] == pytest.approx(two_way, abs=0.02)


def test_one_repeated_row_does_not_hide_a_panel(tmp_path):
    frame = planted.panel()
    found = fitted(pd.concat([frame, frame[7:8]]), tmp_path, "--controls x")
    assert found["design"] == "panel"
    assert near(found, 1)


def test_the_dummies_of_the_units_do_not_pass_for_the_unit(tmp_path):
    frame, _ = planted.policy(units=22, periods=9)
    found = fitted(frame.join(pd.get_dummies(frame.state, dtype=int)), tmp_path)
    assert (found["design"], found["unit"]) == ("policy", "state")


@pytest.mark.parametrize(
    ("unit", "time"), [("Betrieb", "Jahr"), ("entreprise", "année"), ("企业", "年份"), ("v1", "v2"), ("year", "firm")]
)
def test_the_values_decide_and_not_the_names(unit, time, tmp_path):
    frame = planted.panel()
    found = fitted(frame.rename(columns={"firm": unit, "year": time}), tmp_path, "--controls x")
    assert found["design"] == "panel"
    assert near(found, 1)
    if unit != "year":
        assert (found["unit"], found["time"]) == (unit, time)


def test_a_treatment_that_is_constant_in_units_gets_clusters_alone(tmp_path):
    frame = planted.panel()
    frame["d"] = frame.firm % 2
    found = fitted(frame, tmp_path)
    assert (found["design"], found["clusters"], found["unit"]) == ("rows", "firm", None)
    assert same_numbers(found, fitted(frame, tmp_path, "--cluster firm --as-stated"))


@pytest.mark.parametrize(("followed", "unit"), [(True, "county"), (False, "state")])
def test_a_states_policy_is_clustered_by_state(followed, unit, tmp_path):
    frame = planted.within_states(followed=followed)
    found = fitted(frame, tmp_path)
    assert (found["design"], found["unit"], found["clusters"]) == ("policy", unit, "state")
    assert same_numbers(found, fitted(frame, tmp_path, f"--unit {unit} --time year --cluster state --model did"))


@pytest.mark.parametrize("controls", ["", "--controls treated post"])
def test_a_group_times_a_period_is_a_difference_in_differences(controls, tmp_path):
    frame = planted.two_by_two()
    found = fitted(frame, tmp_path, controls)
    assert found["design"] == "policy"
    assert found["estimates"][0]["estimate"] == pytest.approx(smf.ols("y ~ treated * post", frame).fit().params.iloc[3])


@pytest.mark.parametrize("kind", ["trend", "persistence", "masked season"])
def test_a_series_is_adjusted_for_what_its_columns_share(kind, tmp_path):
    frame = planted.series(kind)
    found = fitted(frame.sample(frac=1, random_state=0), tmp_path)
    assert (found["design"], found["time"]) == ("series", "month")
    assert near(found, 1)
    assert same_numbers(found, fitted(frame, tmp_path, "--time month --design series"))
    assert not near(fitted(frame, tmp_path, "--design rows"), 1)


@pytest.mark.parametrize(("given", "flags"), [("treatment", ""), ("instrument", "--instrument z"), ("leaning", "")])
def test_pupils_who_share_a_school_are_clustered_by_it(given, flags, tmp_path):
    frame = planted.schools(given)
    found = fitted(frame, tmp_path, f"--controls x {flags}")
    assert found["clusters"] == "school"
    assert "'school'" in adopted(found)
    assert same_numbers(found, fitted(frame, tmp_path, f"--controls x {flags} --cluster school"))


def test_a_large_panel_whose_treatment_comes_and_goes_is_no_policy(tmp_path):
    frame = planted.panel(units=2500, periods=4)
    assert fitted(frame.assign(d=(frame.d > 0) * 1), tmp_path)["design"] == "panel"


def test_a_policy_over_hundreds_of_periods_keeps_its_dates(tmp_path):
    frame, _ = planted.policy(units=12, periods=140, starts=(130, 135, np.inf))
    found = fitted(frame.assign(year=frame.year - 150), tmp_path)
    assert "'d' began in 8 of them between 1981 and 1986" in adopted(found)


@pytest.mark.parametrize("seed", range(12))
def test_the_order_of_rows_and_columns_and_stray_columns_do_not_change_the_design(seed, tmp_path):
    rng = np.random.default_rng(seed)
    frame = [
        planted.panel(seed),
        planted.policy(seed)[0],
        planted.within_states(seed),
        planted.schools("treatment", seed),
    ]
    frame = frame[seed % 4]
    tidy = fitted(frame, tmp_path)
    strays = {f"q{levels}": rng.integers(levels, size=len(frame)) for levels in (2, 5, 12, 80)}
    untidy = frame.assign(**strays, row=np.arange(len(frame))).sample(frac=1, random_state=seed)
    found = fitted(untidy[rng.permutation(untidy.columns)], tmp_path)
    roles = ("design", "unit", "time", "clusters")
    assert [found[key] for key in roles] == [tidy[key] for key in roles]
    assert near(found, tidy["estimates"][0]["estimate"], errors=0.5)


@pytest.mark.parametrize("seed", range(8))
def test_separate_rows_with_look_alike_columns_are_left_alone(seed, tmp_path):
    rng, frame = np.random.default_rng(seed + 50), planted.separate_rows(seed)
    n = len(frame)
    frame = frame.assign(id=np.arange(n), year=rng.integers(2010, 2016, n), county=rng.integers(30, size=n))
    frame = frame.assign(birth_year=rng.integers(1950, 2000, n), month=rng.integers(1, 13, n))
    found = fitted(frame, tmp_path, "--controls x")
    assert "read_from_data" not in codes(found)
    assert same_numbers(found, fitted(frame, tmp_path, "--controls x --as-stated"))


def test_a_unit_may_take_two_columns_to_name(tmp_path):
    frame, _ = planted.policy(units=42)
    number = frame.groupby("state").ngroup()
    nested = frame.drop(columns="state").assign(region=number // 6, county=number % 6 + 1)
    found = fitted(nested, tmp_path, "--controls x region")
    assert (found["design"], found["unit"]) == ("policy", "region / county")
    assert same_numbers(found, fitted(frame, tmp_path, "--controls x"))


@pytest.mark.parametrize("flags", ["", "--unit firm", "--time visit"])
def test_visits_on_dates_of_their_own_are_a_panel_with_a_trend(flags, tmp_path):
    frame = planted.on_own_dates(planted.panel())
    trend = (frame.visit - frame.visit.min()).dt.days / 365
    found = fitted(frame.assign(d=frame.d + trend, y=frame.y + 3 * trend), tmp_path, f"--controls x {flags}")
    assert (found["design"], found["fixed_effects"]) == ("panel", ["firm"])
    assert "'visit' is a control" in found["findings"][0]["remedy"]
    assert near(found, 1)


def test_separate_rows_whose_outcome_and_treatment_drift_are_adjusted_for_their_dates(tmp_path):
    frame = planted.separate_rows()
    day = np.random.default_rng(1).integers(2500, size=len(frame))
    dated = frame.assign(admitted=pd.Timestamp("2015-01-01") + pd.to_timedelta(day, "D"), d=frame.d + day / 1000)
    found = fitted(dated.assign(y=frame.y + 3 * day / 1000), tmp_path, "--controls x")
    assert (found["design"], found["n_obs"]) == ("rows", len(frame))
    assert near(found, 1)


def test_a_treatment_that_is_the_time_itself_is_clustered_by_unit(tmp_path):
    frame = planted.panel(units=18, periods=10)
    found = fitted(frame.assign(days=frame.pop("year") - 2001), tmp_path, roles="--outcome y --treatment days")
    assert (found["design"], found["clusters"]) == ("rows", "firm")


@pytest.mark.parametrize("first", [1, 8])
def test_months_without_a_year_are_put_in_order(first, tmp_path):
    frame, _ = planted.policy()
    months = [calendar.month_abbr[(year - 2002 + first) % 12 + 1] for year in frame.year]
    assert same_numbers(fitted(frame.assign(month=months).drop(columns="year"), tmp_path), fitted(frame, tmp_path))


def test_the_month_of_an_interview_does_not_split_a_yearly_policys_periods(tmp_path):
    frame = planted.within_states(each=12, followed=False)
    found = fitted(frame.assign(month=np.random.default_rng(0).integers(1, 13, len(frame))), tmp_path)
    assert same_numbers(found, fitted(frame, tmp_path))


@pytest.mark.parametrize("before", [0, np.nan])
def test_a_start_year_may_stand_only_in_the_treated_rows(before, tmp_path):
    frame, _ = planted.policy()
    start = frame.year.where(frame.d == 1).groupby(frame.state).transform("min").where(frame.d == 1, before)
    assert same_numbers(fitted(frame.assign(d=start), tmp_path), fitted(frame, tmp_path))


def test_an_outcome_that_is_measured_once_does_not_hide_the_panel_from_another(tmp_path):
    frame, _ = planted.policy()
    frame["final"] = (frame.y + frame.x).where(frame.year == 2010)
    refused = fitted(frame, tmp_path, roles="--outcome final y --treatment d")
    assert "over 10 years" in refused["refusal"]
    assert "For the outcome 'final'" in refused["refusal"]


def with_sums(frame, name):
    return pd.concat([frame, frame.groupby("year", as_index=False)[["y", "d", "x"]].sum().assign(state=name)])


def test_rows_of_totals_are_left_out(tmp_path):
    frame, _ = planted.policy()
    result = fitted(with_sums(frame, "Total"), tmp_path)
    assert same_numbers(result, fitted(frame, tmp_path))
    assert result["findings"][0]["message"].startswith("'state' names a total in 10 rows")
    assert all(each["severity"] == "note" for each in result["findings"])


def test_a_unit_that_is_only_named_like_a_total_stays(tmp_path):
    frame, _ = planted.policy()
    assert fitted(frame.replace("S07", "Total"), tmp_path)["n_obs"] == len(frame)


def test_the_design_is_read_afresh_once_a_remedy_has_left_out_rows(tmp_path):
    frame, _ = planted.policy(starts=(5, np.inf))
    refused = fitted(with_sums(frame, "Nation"), tmp_path)  # Its treatment is no yes or no, so it seems a panel.
    assert same_numbers(answer(refused, "Leave out"), fitted(frame, tmp_path))


def test_asking_for_the_effect_on_the_treated_does_not_stand_in_a_policys_way(tmp_path):
    frame, _ = planted.policy()
    assert same_numbers(fitted(frame, tmp_path, "--estimand att"), fitted(frame, tmp_path))


@pytest.mark.parametrize(("name", "scale"), [("sample_weight", 1000), ("budget", 1.37)])
def test_an_amount_that_is_no_control_does_not_name_clusters(name, scale, tmp_path):
    frame = planted.schools("leaning")
    codes = np.random.default_rng(0).permutation(40)[frame.groupby("school").ngroup()]
    assert not fitted(frame.drop(columns="school").assign(**{name: scale * (codes + 1)}), tmp_path)["clusters"]


def test_visits_may_be_timed_to_the_second(tmp_path):
    frame = planted.on_own_dates(planted.panel(), "s")
    found = fitted(frame, tmp_path, "--controls x")
    assert (found["design"], found["fixed_effects"]) == ("panel", ["firm"])
    assert near(found, 1)


def test_separate_rows_that_drift_may_be_timed_to_the_second(tmp_path):
    frame, share = planted.separate_rows(), np.random.default_rng(1).random(400)
    sent = pd.Timestamp("2020-01-01") + pd.to_timedelta((1e8 * share).round(), "s")
    found = fitted(frame.assign(sent=sent, d=frame.d + 2 * share, y=frame.y + 8 * share), tmp_path, "--controls x")
    assert "both change with 'sent'" in found["findings"][0]["message"]
    assert near(found, 1)


def test_how_long_each_patient_lived_is_not_the_time_of_a_series(tmp_path):
    frame = planted.separate_rows()
    days = np.exp(7 - (frame.y + frame.d) / 6 + np.random.default_rng(1).normal(size=400) / 2).round()
    assert not fitted(frame.assign(time=days), tmp_path, "--controls x")["findings"]


def test_months_of_one_year_are_periods_whatever_their_name(tmp_path):
    frame = planted.panel(units=30, periods=4)
    frame["y"] -= frame.groupby("firm").y.transform("mean")
    frame["d"] -= frame.groupby("firm").d.transform("mean")
    found = fitted(frame.assign(v2=frame.pop("year") - 2000 + 200300), tmp_path)
    assert (found["design"], found["time"]) == ("panel", "v2")


def test_a_year_that_never_changes_within_a_unit_is_no_part_of_the_time(tmp_path):
    frame = planted.within_states(followed=False)
    founded = 1960 + frame.state.str[1:].astype(int) % 15
    year, month = np.divmod(frame.year - 2001 + 9, 12)
    found = fitted(frame.assign(year=1995 + year, founded=founded, month=month + 1), tmp_path)
    assert same_numbers(found, fitted(frame, tmp_path))
