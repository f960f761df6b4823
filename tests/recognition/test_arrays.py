"""An estimator class is a choice of model, so it stays. It looks only at the columns that it is given."""

import pytest

import orthofit
import planted


def warnings_of(result):
    return {each.code: each for each in result.findings if each.severity == "warning"}


def test_a_panel_among_the_controls_is_warned_of():
    frame = planted.panel()
    result = orthofit.DoubleMLPLR(learner="ols").fit(frame.y, frame.d, frame[["x", "firm", "year"]])
    assert "`unit` and `time`" in warnings_of(result)["looks_like_panel"].remedy


def test_fixed_effects_on_a_staggered_policy_are_warned_of():
    frame, _ = planted.policy()
    result = orthofit.DoubleMLPLR(learner="ols").fit(frame.y, frame.d, frame[["x"]], unit=frame.state, time=frame.year)
    assert "DoubleMLDID" in warnings_of(result)["staggered_adoption"].remedy


def test_groups_that_a_control_shows_are_clustered_unless_that_is_declined():
    frame = planted.schools("treatment")
    codes = frame.groupby("school").ngroup()
    frame["budget"] = planted.separate_rows(3, 40).x.to_numpy()[codes]
    data = frame.y, frame.d, frame[["x", "budget"]]
    found = orthofit.DoubleMLPLR(learner="ols").fit(*data)
    clustered = orthofit.DoubleMLPLR(learner="ols").fit(*data, clusters=codes)
    declined = orthofit.DoubleMLPLR(learner="ols", as_stated=True).fit(*data)
    assert [found.theta, found.se] == pytest.approx([clustered.theta, clustered.se])
    assert declined.se < 0.6 * found.se
    assert warnings_of(declined).keys() & {"treated_in_groups", "undeclared_clusters"}


def test_separate_rows_get_no_warning():
    frame = planted.separate_rows()
    controls = frame[["x"]].assign(age=20 + frame.index % 41, year=2010 + frame.index % 7)
    result = orthofit.DoubleMLPLR(learner="ols").fit(frame.y, frame.d, controls)
    assert not warnings_of(result)
