"""Where the table leaves the question open, the command asks, and each answer leads to what it promises."""

import itertools

import numpy as np
import pandas as pd
import pytest

import planted
from commanding import answer, fit_frame, near
from planted import AS_POLICY, fitted, numbers, same_numbers


def with_a_repeal():
    frame, _ = planted.policy()
    state = frame.state[frame.d == 1].iloc[0]
    return frame.assign(d=frame.d * ((frame.state != state) | (frame.year < 2010))), state


def coded_backwards():
    frame, _ = planted.policy()
    return frame.assign(d=2 - frame.d)


def with_unnamed_flags():
    return planted.two_by_two().rename(columns={"treated": "a", "post": "b"})


def with_the_group_as_treatment():
    return planted.two_by_two().drop(columns="d").rename(columns={"treated": "d"})


def along_a_bare_counter():
    frame = planted.series("persistence")
    return frame.drop(columns="month").assign(k=np.arange(len(frame))).sample(frac=1, random_state=0)


QUESTIONS = {
    "Are they copies?": (planted.with_copies, "--controls x"),
    "Could 'd' have changed 'attended'?": (planted.with_mediator, "--controls x attended"),
    "Is 'd' a policy that is meant to stay on?": (lambda: with_a_repeal()[0], ""),
    "Is the change to '1' the policy?": (coded_backwards, ""),
    "Did it begin at some date, in one group?": (with_unnamed_flags, ""),
    "Did that group's treatment begin only then?": (with_the_group_as_treatment, ""),
    "grow or fade with the time since it began?": (lambda: planted.on_own_dates(planted.policy()[0]), ""),
    "Are the rows one time series?": (along_a_bare_counter, ""),
}


@pytest.mark.parametrize("question", QUESTIONS)
def test_a_question_has_two_or_three_answers_and_each_ends_in_an_estimate(question, tmp_path):
    make, flags = QUESTIONS[question]
    asked = fitted(make(), tmp_path, flags)
    assert asked["refusal"].endswith(question)
    assert 2 <= len(asked["remedies"]) <= 3
    for remedy in asked["remedies"]:
        assert remedy["follows"].endswith(".")
        assert np.isfinite(numbers(answer(asked, remedy["label"]))).all()


@pytest.mark.parametrize("question", QUESTIONS)
def test_nothing_is_asked_of_a_user_who_wants_only_what_is_stated(question, tmp_path):
    make, flags = QUESTIONS[question]
    assert numbers(fitted(make(), tmp_path, f"{flags} --as-stated"))


def test_copies_that_are_left_out_give_the_result_without_them(tmp_path):
    frame = planted.with_copies()
    asked = fitted(frame, tmp_path, "--controls x")
    assert "150 of the 450 rows" in asked["refusal"]
    kept = answer(asked, "of its own")
    assert kept["n_obs"] == 450
    assert same_numbers(kept, fitted(frame, tmp_path, "--controls x --as-stated"))
    assert same_numbers(answer(asked, "copies"), fitted(frame.drop_duplicates(), tmp_path, "--controls x"))


def test_a_control_that_the_treatment_changed_no_longer_hides_part_of_the_effect(tmp_path):
    asked = fitted(planted.with_mediator(), tmp_path, "--controls x attended")
    assert near(answer(asked, "Yes"), 2)
    assert near(answer(asked, "No"), 1)


def test_a_unit_that_repealed_the_policy_can_be_left_out(tmp_path):
    frame, state = with_a_repeal()
    found = answer(fitted(frame, tmp_path), "leave out")
    assert same_numbers(found, fitted(frame[frame.state != state], tmp_path, AS_POLICY))


def test_one_for_yes_and_two_for_no_gives_the_effect_of_the_policy(tmp_path):
    found = answer(fitted(coded_backwards(), tmp_path), "Yes")
    assert same_numbers(found, fitted(planted.policy()[0], tmp_path, AS_POLICY))


def test_the_treated_groups_flag_becomes_a_difference_in_differences(tmp_path):
    found = answer(fitted(with_the_group_as_treatment(), tmp_path), "Yes")
    assert same_numbers(found, fitted(planted.two_by_two(), tmp_path))


def test_an_option_that_the_design_would_drop_is_asked_about(tmp_path):
    frame, _ = planted.policy()
    asked = fitted(frame.assign(y=(frame.y > 4) * 1), tmp_path, "--controls x --scale ratio")
    assert asked["refusal"].endswith("Which should stay?")
    assert answer(asked, "policy change")["design"] == "policy"


def test_a_lagged_outcome_is_not_lost_to_an_adopted_policy(tmp_path):
    frame, _ = planted.policy(periods=6, starts=(2, 4, np.inf))
    refused = fitted(frame.assign(before=frame.groupby("state").y.shift()), tmp_path, "--controls before")
    assert "'before'" in refused["refusal"]


def test_a_policy_that_is_seen_on_each_units_own_dates_can_be_compared_year_by_year(tmp_path):
    frame, _ = planted.policy()
    assert same_numbers(answer(fitted(planted.on_own_dates(frame), tmp_path), "year by year"), fitted(frame, tmp_path))


def test_the_flag_of_the_units_that_ever_adopt_leads_to_their_start_dates(tmp_path):
    frame, _ = planted.policy()
    start = frame.year.where(frame.d == 1).groupby(frame.state).transform("min")
    asked = fitted(frame.assign(d=start.notna() * 1, adopted=start), tmp_path)
    assert "'adopted' dates its start" in asked["refusal"]
    assert same_numbers(answer(asked, "Yes"), fitted(frame, tmp_path))


def test_periods_in_no_known_order_are_asked_about_and_not_taken_for_a_plain_panel(tmp_path):
    frame, _ = planted.policy(periods=4, starts=(1, 2, np.inf))
    terms = frame.year.map(dict(enumerate(["Michaelmas", "Hilary", "Trinity", "Vacation"], 2001)))
    asked = fitted(frame.assign(period=terms).drop(columns="year"), tmp_path)
    assert same_numbers(answer(asked, "The order is"), fitted(frame, tmp_path))


def test_a_treatment_that_is_blank_where_it_was_not_given_is_told_so(tmp_path):
    frame = planted.separate_rows()
    refused = fitted(frame.assign(d=frame.d.replace(0, np.nan)), tmp_path)
    assert f"It is blank in {(frame.d == 0).sum()} rows" in refused["refusal"]


@pytest.mark.parametrize(("flags", "model"), [("--model irm --learner ols", "irm"), ("--model eplm", "plr")])
def test_changing_the_learner_keeps_the_model_if_it_can(flags, model, tmp_path):
    frame = planted.separate_rows(n=80).assign(d=np.arange(80) % 2)
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(80, 90))).add_prefix("v")
    refused = fit_frame(frame.join(noise), f"{planted.ROLES} --controls {' '.join(noise)} {flags}", tmp_path)
    assert answer(refused, "automatic learner")["model"] == model


@pytest.mark.parametrize("treatments", ["dose", "d other"])
def test_staggered_starts_are_asked_about_for_an_amount_and_for_several_policies(treatments, tmp_path):
    frame, _ = planted.policy()
    number = frame.groupby("state").ngroup()
    frame = frame.assign(dose=frame.d * (0.5 + number % 3), other=((number % 4 == 0) & (frame.year > 2005)) * 1)
    asked = fitted(frame, tmp_path, roles=f"--outcome y --treatment {treatments}")
    assert same_numbers(answer(asked, "Yes"), fitted(frame, tmp_path))
    assert answer(asked, "No")["design"] == "panel"


def test_a_policy_on_visits_that_are_timed_to_the_second_is_asked_about(tmp_path):
    frame, _ = planted.policy()
    asked = fitted(planted.on_own_dates(frame, "s"), tmp_path)
    assert same_numbers(answer(asked, "year by year"), fitted(frame, tmp_path))


def test_copies_are_found_when_the_outcome_is_a_yes_or_no(tmp_path):
    frame = planted.with_copies()
    frame = frame.assign(y=frame.y > 0, age=np.random.default_rng(0).integers(20, 70, 300)[frame.index])
    assert "150 of the 450 rows" in fitted(frame, tmp_path, "--controls x age")["refusal"]


def test_rows_that_each_have_a_name_are_not_taken_for_periods(tmp_path):
    frame = along_a_bare_counter()
    names = ["".join(letters) for letters in itertools.product("abcdefghij", repeat=3)][: len(frame)]
    assert fitted(frame.assign(firm=names), tmp_path)["design"] == "rows"


def test_a_few_kinds_of_row_that_each_recur_often_are_no_copies(tmp_path):
    rng = np.random.default_rng(0)
    country = rng.integers(30, size=20_000)
    wave, trust = (country + rng.integers(2, size=20_000)) % 6, (country + rng.integers(3, size=20_000)) % 10
    frame = pd.DataFrame({"y": trust, "d": wave, "country": country, "region": country // 5})
    assert "copies" not in fitted(frame, tmp_path).get("refusal", "")
    # So few of the possible combinations occur that shuffling a column would part nearly all the matches.
    kinds = pd.DataFrame(rng.integers(100, size=(400, 3)), columns=["y", "d", "site"])
    assert fitted(kinds.sample(2000, replace=True, random_state=0), tmp_path)["n_obs"] == 2000


def test_a_trend_along_a_time_with_many_gaps_is_asked_about(tmp_path):
    rng = np.random.default_rng(0)
    time = np.sort(rng.choice(400, 120, replace=False))
    frame = pd.DataFrame({"time": time, "d": time / 150 + rng.normal(size=120), "y": time / 150 + rng.normal(size=120)})
    assert fitted(frame, tmp_path)["refusal"].endswith("Are the rows one time series?")
