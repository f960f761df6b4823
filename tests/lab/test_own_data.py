"""The stepper and the planted test, which start from a person's result."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import orthofit
from orthofit.lab import Design, StaggeredDesign, planted_test, step_through
from orthofit.lab.planted import plant
from orthofit.render.chart import Points
from orthofit.render.svg import chart_svg
from orthofit.work import complete


def result_of(data, **options):
    return orthofit.dml_plr(data.y, data.d, data.x, learner="ols", **options)


def planted_in(result, **options):
    return complete(plant(result.sample, result.spec, truth="ols", **options))


def clustered(binary, whole=False):
    """Sixty clusters of ten, whose noise is mostly shared."""
    rng, groups = np.random.default_rng(1), np.repeat(np.arange(60), 10)
    x, shared = rng.normal(size=(600, 3)), rng.normal(size=(2, 60))[:, groups]
    d = shared[0] + (0 if whole else 0.5 * x[:, 0] + 0.5 * rng.normal(size=600))
    d = (d > 0) * 1.0 if binary else d
    return orthofit.dml_plr(d + x[:, 0] + shared[1] + 0.3 * rng.normal(size=600), d, x, learner="ols", clusters=groups)


@pytest.mark.parametrize("weighted", [False, True])
def test_the_stepper_ends_at_the_librarys_estimate_and_its_curves_choose_the_engines_penalties(weighted):
    data = Design(n=300, controls=30).draw()
    rows = {"weights": np.arange(300) % 4, "clusters": np.arange(300) // 3} if weighted else {}
    walk = step_through(result_of(data, n_folds=4, random_state=5, **rows))
    expected = orthofit.dml_plr(data.y, data.d, data.x, 4, "lasso", random_state=5, criterion="cv", **rows)
    steps = walk.steps()
    assert len(steps) == 6 and steps[-1].tables[0].rows[-1][-1].value == pytest.approx(expected.theta)
    chosen = [
        grid[errors.argmin()] for each in walk.curves for grid, errors in zip(each.penalties, each.errors, strict=True)
    ]
    assert chosen == pytest.approx([row["penalty"] for row in expected.fold_table])
    training, held_out = steps[2].charts[0].marks[2:4]
    assert list(held_out.x) == list(np.flatnonzero(expected.folds[:24] == 1) + 1)
    assert not set(training.x) & set(held_out.x)
    earlier, latest = (mark for mark in steps[2].charts[2].marks if isinstance(mark, Points))
    assert earlier.y == pytest.approx(expected.residuals_y[expected.folds == 0])
    assert latest.x == pytest.approx(expected.residuals_d[expected.folds == 1])
    assert all("nan" not in chart_svg(chart) for step in steps for chart in step.charts)


def test_the_stepper_partials_out_other_treatments_and_shows_the_gap_in_time():
    data = Design(n=300, controls=4).draw()
    result = orthofit.dml_plr(data.y, np.column_stack([data.x[:, 0], data.d]), data.x[:, 1:], learner="ols", lags=12)
    walk = step_through(result, treatment=1)
    assert walk.slope(np.ones(300, bool)) == pytest.approx(walk.estimation.theta[1])
    assert walk.estimation.theta[1] == pytest.approx(result.theta[1], abs=0.05)
    assert walk.steps()[-1].reading.endswith("Your analysis gives another number, because it has another learner.")
    training, held_out = walk.steps()[3].charts[0].marks[4:6]
    assert np.abs(training.x[:, None] - held_out.x).min() > 12


@pytest.mark.parametrize("follow_up", [step_through, planted_test])
def test_instruments_are_refused_since_ignoring_them_would_mislead(follow_up):
    data = Design(n=200, controls=4).draw()
    result = orthofit.DoubleMLIV(learner="ols").fit(data.y, data.d, data.x[:, 1:], Z=data.x[:, 0])
    with pytest.raises(orthofit.SettingError, match="instrument"):
        follow_up(result)


def test_the_planted_test_keeps_the_confounding_and_exposes_a_learner_that_is_too_simple():
    result = result_of(Design(n=600, controls=3, confounding=0.6, curvature=0.6, overlap=0.6).draw())
    found = planted_test(result, -2, ["ols", "boosting"], truth="boosting", replications=30)
    assert found["unadjusted"].bias == pytest.approx(result.baselines()["Unadjusted"].theta[0] - 1, abs=0.12)
    assert found["ols"].bias > 0.15 and found["ols"].coverage < 0.3
    assert abs(found["boosting"].bias) < 0.06 and found["boosting"].coverage > 0.8
    assert [each.label for each in found.values()][1:] == ["Least squares", "Boosting (built the truth)"]
    assert "favours it" in found.notes[0]
    assert "Least squares covered the effect in only" in found.reading and "prefer Boosting," in found.reading


@pytest.mark.parametrize("follow_up", [step_through, planted_test])
def test_a_difference_in_differences_is_refused_too(follow_up):
    data = StaggeredDesign().draw()
    result = orthofit.DoubleMLDID().fit(data.y, data.d, unit=data.groups["unit"], time=data.groups["year"])
    with pytest.raises(orthofit.SettingError, match="parallel trends"):
        follow_up(result)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"model": "plr", "learner": "ols"}, "by the partially linear model. Every"),
        ({"model": "irm", "learner": "ols"}, "by the interactive model. Every"),
        ({"model": "irm", "learner": "ols", "scale": "ratio"}, "partially linear model. It stands in for your ratio"),
        ({"model": "eplm"}, "partially linear model. Your analysis has no learner to test"),
    ],
)
def test_the_planted_test_names_its_contrast_and_its_model(options, said):
    rng = np.random.default_rng(0)
    x, arm = rng.normal(size=(450, 2)), pd.Series(rng.choice(["none", "books", "tutor"], 450), name="arm")
    y = 20 + x[:, 0] + 3 * (arm == "books").to_numpy() + rng.normal(size=450)
    result = orthofit.DoubleML(**options).fit(y, arm, x)
    found = planted_test(result, None, ["ols"], truth="ols", treatment=1, replications=20)
    rows = (arm != "books").sum()
    assert f"the effect of arm (tutor against none) on Y, in {rows} rows" in found.reading and said in found.reading
    assert abs(found.effect) < 0.3 and abs(found["ols"].bias) < 3 * found["ols"].bias_error


def test_the_planted_test_is_blind_to_hidden_confounding_and_says_so():
    result = result_of(Design(controls=3, hidden=1).draw())
    found = planted_test(result, learners="ols", truth="ols")
    assert result.ci_lower > 1.3
    assert found.effect == pytest.approx(result.theta) and found["ols"].coverage > 0.9
    assert "cannot reveal hidden confounding" in " ".join(found.summary().split())


@pytest.mark.parametrize(("binary", "whole"), [(False, False), (True, False), (True, True)])
def test_planted_data_are_as_clustered_as_the_real_ones(binary, whole):
    result = clustered(binary, whole)
    planted = planted_in(result, effect=0.5, learners=["ols"])
    found = planted.run(120)["ols"]
    assert found.spread > 1.8 * result.with_inference(vcov="hc0").se
    assert found.spread == pytest.approx(result.se, rel=0.3)
    assert abs(found.bias) < 3 * found.bias_error and found.coverage > 0.88
    assert whole == (not np.ptp(planted.draw(0, 0).d.reshape(60, 10), axis=1).any())


def test_the_planted_test_uses_the_results_model_on_any_coding_and_in_any_units():
    data = Design(n=400, controls=3, overlap=0.85, binary=True).draw()
    fits = [
        orthofit.DoubleMLIRM(learner="ols", estimand="att").fit(unit * data.y, data.d * step + 1, data.x / unit)
        for unit, step in ((1, 1), (1e6, 3))
    ]
    with ThreadPoolExecutor(2) as pool:
        plain, scaled = (
            planted_test(fit, learners=["ols"], truth="ols", replications=40, executor=executor)["ols"]
            for fit, executor in zip(fits, (None, pool), strict=True)
        )
    assert scaled.estimates == pytest.approx(1e6 * plain.estimates, rel=1e-5, nan_ok=True)
    assert abs(plain.bias) < 3 * plain.bias_error
    assert planted_in(fits[0]).spec.model.estimand == "att"


@pytest.mark.parametrize("options", [{"learners": []}, {"learners": ["ols", "ols"]}, {"effect": float("nan")}])
def test_bad_settings_of_the_planted_test_are_refused(options):
    with pytest.raises(orthofit.SettingError):
        planted_in(result_of(Design(n=100, controls=3).draw()), **options)
