"""Each claim that a lesson makes, at its preset, and each change that it suggests."""

from dataclasses import replace

import numpy as np
import pytest

from orthofit.lab import LESSONS, Design, Experiment
from orthofit.lab.lesson_figures import LOOKS
from orthofit.render.svg import chart_svg
from orthofit.work import complete


def run(key, replications=None, methods=None, learners=None, **design):
    experiment = LESSONS[key].experiment
    changes = {"design": replace(experiment.design, **design), "methods": methods or experiment.methods}
    if learners:
        changes["learner"], changes["treatment_learner"] = learners
    return replace(experiment, **changes).run(replications or LESSONS[key].replications)


def look(key):
    lesson = LESSONS[key]
    return complete(LOOKS[lesson.closer_look].take(lesson.experiment, lesson.experiment.design.draw()))


def recovers(found):
    """A bias well inside the sampling error, and coverage within Monte Carlo error of 95%."""
    slack = 2.5 * np.sqrt(0.95 * 0.05 / found.answered.sum())
    return abs(found.bias) < 0.4 * found.spread and found.coverage > 0.95 - slack


def test_confounding_biases_the_naive_slope_upwards_and_partialling_out_removes_it():
    found = run("confounding")
    assert found["unadjusted"].estimates.min() > 1.4
    assert recovers(found["ols"]) and recovers(found["dml"])
    larger = run("confounding", 30, ["unadjusted"], n=5000)["unadjusted"]
    assert larger.bias == pytest.approx(found["unadjusted"].bias, abs=0.02)
    assert larger.spread < found["unadjusted"].spread / 2
    assert recovers(run("confounding", methods=["unadjusted"], overlap=1)["unadjusted"])


def test_regularisation_bias_ruins_one_equation_and_the_orthogonal_score_removes_it():
    found = run("regularisation")
    assert found["lasso"].coverage < 0.25
    assert found["lasso"].bias > 2 * found["lasso"].spread
    assert recovers(found["dml"]) and recovers(found["in_sample"])
    assert found["dml"].bias < found["lasso"].bias / 7
    worse = run("regularisation", 80, ["lasso", "dml"], overlap=0.25)
    assert worse["lasso"].bias > 1.5 * found["lasso"].bias
    assert worse["dml"].bias > max(1.5 * found["dml"].bias, 3 * worse["dml"].bias_error)


def test_overfitting_pulls_towards_zero_and_cross_fitting_removes_it():
    found = run("overfitting")
    assert found["in_sample"].bias < -0.2 and found["in_sample"].coverage < 0.1
    assert recovers(found["dml"])
    assert run("overfitting", 10, ["in_sample"], effect=-1, confounding=-1)["in_sample"].bias > 0.2
    alike = run("overfitting", 30, ["in_sample"], ("forest", None))["in_sample"]
    assert abs(alike.bias) < abs(found["in_sample"].bias) / 3
    assert recovers(run("overfitting", 100, ["in_sample"], ("lasso", None))["in_sample"])


def test_a_learner_that_is_too_simple_is_no_better_than_ols():
    found = run("too-simple")
    assert found["ols"].bias > 0.2 and found["dml_lasso"].coverage < 0.05
    assert found["dml_lasso"].bias == pytest.approx(found["ols"].bias, rel=0.05)
    assert recovers(found["dml"]) and abs(found["dml"].bias) < found["ols"].bias / 10
    assert run("too-simple", 5, ["dml_lasso"], n=20_000)["dml_lasso"].bias > 0.2
    assert run("too-simple", 20, ["dml"], ("boosting", "lasso"))["dml"].bias < -0.15


def test_poor_overlap_is_refused_because_the_interval_would_not_cover():
    found = run("overlap")
    forced, steady = found["ate_forced"], found["dml"]
    assert found["ate"].refused == 200 and "Overlap fails" in found["ate"].refusal
    within_two_errors = (abs(forced.estimates - 1) <= 1.96 * forced.standard_errors).mean()
    assert forced.refused == 0 and within_two_errors < 0.85 and forced.mean_se < 0.85 * forced.spread
    # Few degrees of freedom widen the interval, but not enough.
    assert within_two_errors < forced.coverage < 0.95 - 2 * forced.coverage_error
    assert forced.mean_se > 1.2 * steady.mean_se and forced.spread > 1.5 * steady.spread
    assert recovers(steady)
    better = run("overlap", 60, overlap=0.8)
    assert better["ate"].refused <= 3
    assert better["ate"].bias == pytest.approx(better["dml"].bias, abs=0.05)


def test_dml_cannot_fix_a_hidden_confounder_or_a_bad_control():
    found = run("cannot-fix")
    assert found["dml"].bias > 0.4 and found["dml"].coverage == 0
    assert recovers(found["oracle"])
    assert found["bad_control"].bias < -0.4 and found["bad_control"].coverage == 0
    assert found["bad_control"].mean_se < 0.9 * found["oracle"].mean_se
    fits = [row[1].value for row in look("cannot-fix").tables[0].rows]
    assert fits == sorted(fits)
    larger = run("cannot-fix", 10, n=5000)
    for key in ("dml", "bad_control"):
        assert larger[key].bias == pytest.approx(found[key].bias, abs=0.04)
        assert larger[key].mean_se < found[key].mean_se / 2


def test_the_partially_linear_coefficient_hits_its_own_target_which_is_not_the_ate():
    found, design = run("heterogeneity"), LESSONS["heterogeneity"].experiment.design
    assert 0.2 < design.draw().d.mean() < 0.3
    assert found["dml"].target > 1.5 and recovers(found["dml"]) and found["dml"].coverage_of(1) < 0.05
    assert found["ate"].target == 1 and recovers(found["ate"])
    assert replace(design, heterogeneity=0).weighted_effect == 1


def test_meta_learners_find_the_effects_except_the_linear_s_learner():
    exhibit = look("heterogeneity")
    errors = {row[0]: row[1].value for row in exhibit.tables[0].rows}
    assert errors.pop("S-learner") > 1.4 and "same effect from the S-learner." in exhibit.reading
    assert len(errors) == 5 and max(errors.values()) < 1
    assert max(errors, key=errors.get) == "Causal forest"
    assert min(errors.values()) > run("heterogeneity", 50, ["ate"])["ate"].spread


@pytest.mark.parametrize("binary", [False, True])
def test_every_closer_look_can_be_drawn_from_the_labs_default_design(binary):
    experiment = Experiment(Design(binary=binary))
    for each in (each for each in LOOKS.values() if binary or not each.needs_arms):
        exhibit = complete(each.take(experiment, experiment.design.draw()))
        assert exhibit.charts or exhibit.tables
        assert "nan" not in exhibit.reading + "".join(map(chart_svg, exhibit.charts))


def test_closer_looks_show_the_mechanisms():
    seen, held_out = (
        np.std(np.repeat(bars.edges[1:], bars.heights.astype(int)))
        for bars in look("overfitting").charts[0].marks[::-1]
    )
    assert seen < 0.85 * held_out
    straight, flexible = (np.ptp(chart.marks[1].y) for chart in look("too-simple").charts)
    assert straight > 2 * flexible
    before, after = (float(chart.marks[1].label.split()[1]) for chart in look("confounding").charts)
    assert before > 1.5 and after == pytest.approx(1, abs=0.15)
