"""What every result and every answer of a follow-up can do: frames, tables, plots, notebooks and pickles."""

import copy
import pickle
import re
from contextlib import suppress

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import orthofit
from orthofit.analysis import Analysis, Roles, run
from orthofit.inference.estimates import Estimates
from orthofit.reasons import NotApplicableError, Reason
from orthofit.result import fit_of
from result_cases import AWKWARD, CASES, firms, fitted, people

plt.switch_backend("agg")


@pytest.fixture(autouse=True)
def figures_closed():
    yield
    plt.close("all")


def unpickled(value):
    return pickle.loads(pickle.dumps(value))


def answers(result, column):
    """The answer of each follow-up that is quick and that the model does not refuse."""
    calls = [
        lambda: result.gate(column, quantiles=2),
        lambda: result.blp(column.to_frame()),
        lambda: result.effect_curve(column),
        lambda: result.policy([column.name], depth=1),
        lambda: result.benchmark(column.name),
        *(getattr(result, name) for name in ("baselines", "sensitivity", "overlap", "balance")),
    ]
    found = [result.family(key) for key in fit_of(result).families]
    for call in calls:
        with suppress(orthofit.OrthofitError):
            found.append(call())
    return [each for each in found if each is not None]


@pytest.mark.parametrize("case", CASES)
def test_a_result_and_its_answers_show_themselves_and_pickle(case):
    result, column = fitted(case), firms()["size"] if case == "did" else people().age
    fresh = unpickled(result)
    own = [result, *answers(result, column)]
    used = unpickled(result)
    for shown, *copies in zip(own, [fresh, *answers(fresh, column)], [used, *unpickled(own[1:])], strict=True):
        for other in (*copies, copy.deepcopy(shown)):
            pd.testing.assert_frame_equal(other.to_frame(), shown.to_frame(), check_exact=True)
        assert copies[-1].summary() == shown.summary()
        html = shown._repr_html_()
        assert "<table>" in html
        assert "<script" not in html
        if isinstance(shown, Estimates):
            assert "Estimates" not in (shown.caption.title, shown.caption.axis + "s")
            assert "Name" not in shown.caption.heading


def test_results_of_the_classes_pickle_and_a_linear_effect_can_still_be_evaluated():
    rows = people()
    result = orthofit.DoubleMLIRM(learner="ols", scale="ratio").fit(rows.hired, rows.trained, rows[["age", "skill"]])
    line = unpickled(result).blp(rows[["age"]])
    np.testing.assert_array_equal(unpickled(line).effect([[1.0]]).ci_lower, line.effect([[1.0]]).ci_lower)
    for each in (result.gate(rows.age, 2), result.family("arms"), result.placebo(), result.stability()):
        assert len(pickle.dumps(each)) < rows.age.to_numpy().nbytes


def test_refusals_pickle_with_their_reasons_and_fixes():
    with pytest.raises(NotApplicableError, match="needs an instrument") as refusal:
        fitted("ate").anderson_rubin()
    with pytest.raises(orthofit.SettingError) as fixable:
        fitted("ate", scale="odds")
    assert unpickled(refusal.value).reason is Reason.NO_INSTRUMENT
    assert fixable.value.fixes
    for error in (refusal.value, fixable.value):
        for other in (unpickled(error), copy.deepcopy(error)):
            assert (type(other), str(other), other.fixes) == (type(error), str(error), error.fixes)


def test_an_event_study_is_a_curve_through_zero_at_its_base_period():
    study = fitted("did").family("event_study")
    frame, ax = study.to_frame(), study.plot()
    assert frame["at"].tolist() == [-4, -3, -2, 0, 1, 2, 3]
    assert (frame.band_lower < frame.ci_lower).all()
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("Periods since treatment began", "Effect on sales")
    line = max(ax.lines, key=lambda each: len(each.get_xdata())).get_xydata()
    np.testing.assert_allclose(line, np.column_stack([range(-4, 4), np.insert(study.theta, 3, 0)]), atol=1e-9)
    assert "<svg" in study._repr_html_()


def test_the_quantiles_of_two_arms_are_two_curves():
    ax = fitted("quantile").family("quantiles").plot()
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["trained is 0", "trained is 1"]
    assert ax.get_xlabel() == "Quantile level"


def test_arms_are_a_forest_and_their_names_stay_text():
    means = fitted("arms").family("arms")
    ax = means.plot()
    assert [label.get_text() for label in ax.get_yticklabels()] == list(means.names)
    assert AWKWARD in means.names
    assert ax.get_xlabel() == "Mean of wage"
    assert "&lt;script&gt;" in means._repr_html_()
    assert r"\&" in means.to_latex()
    assert all(f"{means.theta[0]:.4f}" in text for text in (means.to_markdown(), means.to_typst(), repr(means)))


def test_refits_are_dicts_with_one_frame_and_one_plot():
    baselines = fitted("iv").baselines()
    assert isinstance(baselines, dict)
    assert baselines.to_frame().theta.to_dict() == {label: each.theta[0] for label, each in baselines.items()}
    assert [label.get_text() for label in baselines.plot().get_yticklabels()] == ["Unadjusted", "OLS", "2SLS"]
    assert fitted("two_treatments").baselines().to_frame().index.names == ["label", "name"]
    assert fitted("response").stability().plot().get_xlabel() == "Periods after the shock"
    none = fitted("dose").baselines()
    assert (none, len(none.to_frame())) == ({}, 0)
    with pytest.raises(orthofit.SettingError, match="nothing to draw"):
        none.plot()


@pytest.mark.parametrize(("case", "wanted"), [("did", {"event_study", "cohorts"}), ("arms", {"arms", "placebo"})])
def test_an_unknown_chart_is_refused_with_those_that_can_be_drawn(case, wanted):
    result = fitted(case)
    with pytest.raises(orthofit.SettingError, match="no chart of the kind 'pie'") as refusal:
        result.plot("pie")
    kinds = re.findall(r"'(\w+)'", str(refusal.value))[1:]
    assert wanted <= set(kinds)
    for kind in kinds:
        assert result.plot(kind).has_data()
        plt.close()


def test_a_notebook_shows_the_headline_the_findings_and_the_follow_ups_asked_for():
    assert all(text in fitted("weak")._repr_html_() for text in ("too weak to say", "Warning: The instrument is weak"))
    assert "north" in fitted("ate", subgroups="region")._repr_html_()


def test_row_effects_show_their_methods():
    found = fitted("plr").heterogeneity()
    assert unpickled(found).to_frame().held_out_loss.tolist() == [each.loss for each in found.methods.values()]
    assert "Methods compared" in found._repr_html_()


def test_the_result_of_a_saved_analysis_pickles():
    result = run(Analysis(Roles("wage", ("trained",), ("age", "region")), learner="ols"), people())
    assert result.gate("region").summary() == unpickled(result).gate("region").summary()
