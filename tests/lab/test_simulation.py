import io
import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from distributed import Client, LocalCluster
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Lasso

import orthofit
from orthofit.analysis import run
from orthofit.data.reading import read_table
from orthofit.lab import Design, Exercise, Experiment, Performance, Simulation, StaggeredDesign, simulate
from orthofit.lab.further_designs import DESIGNS
from orthofit.lab.runner import replicate
from orthofit.render.chart import Points
from orthofit.render.svg import chart_svg
from orthofit.spec.specification import DEFAULT
from orthofit.work import complete

SMALL = Design(n=200, controls=6)


def numbers_of(simulation):
    return np.array([[each.estimates, each.standard_errors] for each in simulation.values()])


def test_the_design_has_the_moments_that_it_states():
    data = Design(n=400_000, controls=4, curvature=0.5, overlap=0.3, heterogeneity=2, confounding=0.7).draw()
    index = (data.effects - 1) / 2
    assert [index.mean(), index.var(), data.d.var()] == pytest.approx([0, 1, 1], abs=0.01)
    assert np.var(data.d - np.sqrt(0.7) * index) == pytest.approx(0.3, abs=0.01)
    assert np.var(data.y - data.effects * data.d - 0.7 * index) == pytest.approx(1, abs=0.01)
    assert sm.OLS(index, sm.add_constant(data.x)).fit().rsquared == pytest.approx(0.5, abs=0.01)


def test_each_estimands_truth_matches_a_large_sample():
    design = Design(n=400_000, controls=3, curvature=0.4, overlap=0.6, heterogeneity=2, hidden=0.5, binary=True)
    data = design.draw()
    chance = sm.Logit(data.d, sm.add_constant(np.column_stack([data.effects, data.hidden]))).fit(disp=0).predict()
    assert design.weighted_effect == pytest.approx(np.average(data.effects, weights=chance * (1 - chance)), abs=0.015)
    weights = {"ate": None, "att": data.d, "overlap": chance * (1 - chance), "trimmed": abs(chance - 0.5) <= 0.4}
    for estimand, own in weights.items():
        truth = design.truth(DEFAULT.changed(estimand=estimand))
        assert truth.value == pytest.approx(np.average(data.effects, weights=own), abs=0.015), estimand
    assert design.truth(DEFAULT).value == design.weighted_effect


@pytest.mark.parametrize(
    ("kind", "sound", "baseline"),
    [
        ("clusters", "jackknife", None),
        ("panel", "within", "two_way"),
        ("policy", "did", "two_way"),
        ("experiment", "adjusted", None),
    ],
)
def test_each_further_design_gives_the_numbers_of_an_analysis_of_its_file(kind, sound, baseline):
    experiment = Experiment(DESIGNS[kind](), DESIGNS[kind]().methods, n_folds=4)
    found, text = experiment.run(2, 5), experiment.design.draw(5, 1).to_csv()
    result = run(experiment.analysis, read_table(text.encode(), "data.csv"))
    assert [found[sound].estimates[1], found[sound].ci_lower[1]] == pytest.approx([result.theta, result.ci_lower])
    assert not any(each.refused for each in found.values())
    if baseline:
        frame = pd.read_csv(io.StringIO(text))
        terms = " + ".join(["d", *experiment.design.control_names, "C(unit) + C(year)"])
        assert found[baseline].estimates[1] == pytest.approx(sm.OLS.from_formula(f"y ~ {terms}", frame).fit().params.d)


@pytest.mark.parametrize("learners", [("lasso", None), ("forest", None), ("forest", "lasso")])
def test_no_two_estimators_share_a_name(learners):
    design = Design(binary=True)
    for methods in (design.methods, ("dml_lasso", "dml")):
        assert len({Experiment(design, methods, *learners).label(key) for key in methods}) == len(methods)


def test_an_exercise_gives_each_word_its_own_data_and_truth_however_it_is_typed():
    exercise = Exercise(StaggeredDesign(effect=2), "How large?\r\n")
    assert exercise == Exercise(StaggeredDesign(), "How large?")
    assert exercise.draw("Zoë  K").to_csv() == exercise.draw(" zoe\u0308 k").to_csv()
    assert len({exercise.truth(f"student {number}") for number in range(30)}) > 25
    assert exercise.seed("a") not in (Exercise(StaggeredDesign(), "Why?").seed("a"), exercise.seed("b"))
    data = exercise.draw("heron")
    assert data.effects[data.d == 1].mean() == pytest.approx(exercise.truth("heron"))
    assert data.to_csv(blind=True).startswith("unit,year,y,d\n")
    # Links that have been handed out must go on giving the same data.
    assert (exercise.seed("heron"), exercise.truth("heron")) == (745606459, -1.27)


def test_replications_match_the_library_and_statsmodels_on_the_downloaded_data():
    found = simulate(SMALL, ["unadjusted", "ols", "dml"], replications=3, seed=7)
    frame = pd.read_csv(io.StringIO(SMALL.draw(7, 2).to_csv()))
    controls = frame.filter(regex=r"^x\d")
    for key, columns in (("unadjusted", ["d"]), ("ols", ["d", *controls])):
        fit = sm.OLS(frame.y, sm.add_constant(frame[columns])).fit(cov_type="HC1")
        assert numbers_of(found)[list(found).index(key), :, 2] == pytest.approx([fit.params.d, fit.bse.d])
    result = orthofit.dml_plr(frame.y, frame.d, controls, learner="lasso")
    assert numbers_of(found)[2, :, 2] == pytest.approx([result.theta, result.se])


def test_the_one_equation_lasso_is_one_regression_with_the_treatment_unpenalised():
    data = SMALL.draw()
    design = sm.add_constant(data.d)
    x, y = (sm.OLS(each, design).fit().resid for each in (data.x, data.y))
    penalty = orthofit.LassoCoordinateDescent().fit(x, y).alpha_
    # A column stretched a thousandfold pays next to no penalty.
    joint = Lasso(penalty, tol=1e-12, max_iter=100_000).fit(np.column_stack([1e3 * data.d, data.x / x.std(0)]), data.y)
    estimate = simulate(SMALL, "lasso", replications=1)["lasso"].estimates[0]
    assert estimate == pytest.approx(1e3 * joint.coef_[0], abs=1e-3)


def test_results_are_identical_in_line_on_processes_and_on_dask():
    experiment = Experiment(SMALL, ["lasso", "dml"], "boosting")
    in_line = numbers_of(experiment.run(4, 3))
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        assert np.array_equal(numbers_of(experiment.run(4, 3, executor=pool)), in_line)
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(scheduler_kwargs={"dashboard": False}, **options) as cluster, Client(cluster) as client:
        assert np.array_equal(numbers_of(experiment.run(4, 3, executor=client.get_executor())), in_line)
    assert not np.isin(numbers_of(experiment.run(4, 4)), in_line).any()


def test_partial_results_are_the_start_of_the_whole_and_progress_rises():
    seen, shares = [], []
    whole = complete(replicate(Experiment(SMALL), 5, 0, seen.append), progress=lambda share, _: shares.append(share))
    assert [each.replications for each in seen] == [1, 2, 3, 4, 5]
    assert np.array_equal(numbers_of(seen[2]), numbers_of(whole)[..., :3])
    assert np.array_equal(numbers_of(simulate(SMALL, replications=3)), numbers_of(seen[2]))
    assert shares == sorted(shares) and shares[-1] == 1


def test_figures_leave_out_refusals_and_count_them():
    theta, se = np.array([1.1, np.nan, 0.7, 1.5]), np.array([0.1, np.nan, 0.2, 0.1])
    one = Performance("A", 1.0, 0.95, theta, se, theta - 2 * se, theta + 2 * se, "Because.")
    assert [one.bias, one.spread, one.bias_error, one.coverage] == pytest.approx([0.1, 0.4, 0.4 / 3**0.5, 2 / 3])
    table = Simulation({"a": one}, 1.0).table()
    assert (table.header[-1], table.rows[0][-1].value) == ("Refused", 1) and "Because." in table.notes[-1]
    hits, misses = (mark for mark in Simulation({"a": one}, 1.0).chart().marks if isinstance(mark, Points))
    assert (len(hits.x), len(misses.x)) == (2, 1)


def test_least_squares_with_more_controls_than_rows_is_refused_while_the_rest_go_on():
    found = simulate(Design(n=50, controls=60), ["ols", "dml"], replications=2)
    assert (found["ols"].refused, found["dml"].refused) == (2, 0)
    assert "Refused every time" in chart_svg(found.chart())
    assert list(found.to_frame().refused) == [2, 0]
    assert [label.get_text() for label in found.plot().get_yticklabels()] == ["OLS with controls", "DML"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Design(overlap=0), "'overlap' must be"),
        (lambda: Design(n=10.5), "'sample size' .n. must be"),
        (lambda: Design().draw(-1), "seed"),
        (lambda: simulate(SMALL, []), "at least one"),
        (lambda: simulate(SMALL, ["ipw"]), "must be one of"),
        (lambda: simulate(SMALL, ["ate"]), "two-valued"),
        (lambda: simulate(StaggeredDesign(), ["lasso"]), "Its estimators are 'two_way'"),
        (lambda: Experiment(SMALL, estimand="att"), "decide 'model'"),
        (lambda: Exercise(SMALL, " "), "needs a question"),
        (lambda: Exercise(SMALL, "Why?").draw(" "), "Type a word"),
        (lambda: simulate(SMALL, learner="magic"), "no learner"),
        (lambda: simulate(SMALL, replications=10**9), "replications"),
    ],
)
def test_bad_settings_are_named(call, message):
    with pytest.raises(orthofit.SettingError, match=message):
        call()


@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    st.builds(
        Design,
        n=st.sampled_from([50, 120]),
        controls=st.sampled_from([3, 12]),
        confounding=st.sampled_from([-10, 0, 1]),
        curvature=st.floats(0, 1),
        overlap=st.sampled_from([0.01, 0.5, 1]),
        heterogeneity=st.sampled_from([0, 10]),
        hidden=st.sampled_from([0, 10]),
        effect=st.sampled_from([-100, 0, 1]),
        binary=st.booleans(),
    ),
    st.integers(1, 2),
)
def test_any_design_gives_an_answer_or_a_counted_refusal(design, replications):
    found = simulate(design, design.methods, replications=replications)
    for each in found.values():
        assert np.isfinite(each.standard_errors).sum() + each.refused == replications
        assert bool(each.refusal) == bool(each.refused)
    assert "nan" not in found.summary() and "NaN" not in chart_svg(found.chart())
