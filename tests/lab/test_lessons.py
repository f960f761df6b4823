"""Each claim that a lesson makes, at its preset, and each change that it suggests."""

from functools import cache

import numpy as np
import pytest

from orthofit.lab import LESSONS, Design, Experiment
from orthofit.lab.further_designs import DESIGNS
from orthofit.lab.lesson_figures import LOOKS
from orthofit.render.svg import chart_svg
from orthofit.work import complete


def run(key, replications=None, **changes):
    return LESSONS[key].experiment.changed(**changes).run(replications or LESSONS[key].replications)


def tried(key, replications=None, **changes):
    """What the lesson's "Try next" button sets up."""
    return run(key, replications, **LESSONS[key].suggested, **changes)


@cache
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
    larger = run("confounding", 30, methods="unadjusted", n=5000)["unadjusted"]
    assert larger.bias == pytest.approx(found["unadjusted"].bias, abs=0.02)
    assert larger.spread < found["unadjusted"].spread / 2
    assert recovers(tried("confounding", methods="unadjusted")["unadjusted"])


def test_regularisation_bias_ruins_one_equation_and_the_orthogonal_score_removes_it():
    found = run("regularisation")
    assert found["lasso"].coverage < 0.25
    assert found["lasso"].bias > 2 * found["lasso"].spread
    assert recovers(found["dml"]) and recovers(found["in_sample"])
    assert found["dml"].bias < found["lasso"].bias / 7
    worse = tried("regularisation", 40, methods=["lasso", "dml"])
    assert worse["lasso"].bias > 1.5 * found["lasso"].bias
    assert worse["dml"].bias > max(1.5 * found["dml"].bias, 3 * worse["dml"].bias_error)


def test_overfitting_pulls_towards_zero_and_cross_fitting_removes_it():
    found = run("overfitting")
    assert found["in_sample"].bias < -0.2 and found["in_sample"].coverage < 0.1
    assert recovers(found["dml"])
    assert run("overfitting", 4, methods="in_sample", effect=-1, confounding=-1)["in_sample"].bias > 0.2
    alike = run("overfitting", 30, methods="in_sample", treatment_learner=None)["in_sample"]
    assert abs(alike.bias) < abs(found["in_sample"].bias) / 3
    larger = tried("overfitting", 8)
    assert larger["in_sample"].bias < -0.2 and larger["in_sample"].coverage == 0
    assert abs(larger["dml"].bias) < 0.05 and larger["dml"].mean_se < 0.7 * found["dml"].mean_se


def test_a_learner_that_is_too_simple_is_no_better_than_ols():
    found = run("too-simple")
    assert found["ols"].bias > 0.2 and found["dml_lasso"].coverage < 0.05
    assert found["dml_lasso"].bias == pytest.approx(found["ols"].bias, rel=0.05)
    assert recovers(found["dml"]) and abs(found["dml"].bias) < found["ols"].bias / 10
    assert run("too-simple", 2, methods="dml_lasso", n=20_000)["dml_lasso"].estimates.min() > 1.2
    mixed = tried("too-simple", 8, methods="dml")["dml"]
    assert mixed.bias < -0.15 and mixed.estimates.max() < 1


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
    assert "=" not in found.table().notes[2] and "Overlap fails" in found.table().notes[2]
    better = tried("overlap", 20)
    assert better["ate"].refused <= 1
    assert better["ate"].bias == pytest.approx(better["dml"].bias, abs=0.05)


def test_dml_cannot_fix_a_hidden_confounder_or_a_bad_control():
    found = run("cannot-fix")
    assert found["dml"].bias > 0.4 and found["dml"].coverage == 0
    assert recovers(found["oracle"])
    assert found["bad_control"].bias < -0.4 and found["bad_control"].coverage == 0
    assert found["bad_control"].mean_se < 0.9 * found["oracle"].mean_se
    fits = [row[1].value for row in look("cannot-fix").tables[0].rows]
    assert fits == sorted(fits)
    larger = tried("cannot-fix", 10)
    for key in ("dml", "bad_control"):
        assert larger[key].bias == pytest.approx(found[key].bias, abs=0.04)
        assert larger[key].mean_se < found[key].mean_se / 2


@cache
def heterogeneous():
    return run("heterogeneity")


def test_the_partially_linear_coefficient_hits_its_own_target_which_is_not_the_ate():
    found, design = heterogeneous(), LESSONS["heterogeneity"].experiment.design
    assert 0.2 < design.draw().d.mean() < 0.3
    assert found["dml"].target > 1.5 and recovers(found["dml"]) and found["dml"].coverage_of(1) < 0.05
    assert found["ate"].target == 1 and recovers(found["ate"])
    alike = tried("heterogeneity", 10)
    assert alike["dml"].target == alike["ate"].target == 1
    assert alike["dml"].bias == pytest.approx(alike["ate"].bias, abs=0.05)


def test_meta_learners_find_the_effects_except_the_linear_s_learner():
    exhibit = look("heterogeneity")
    errors = {row[0]: row[1].value for row in exhibit.tables[0].rows}
    assert errors.pop("S-learner") > 1.4 and "same effect from the S-learner." in exhibit.reading
    assert len(errors) == 5 and max(errors.values()) < 1
    assert max(errors, key=errors.get) == "Causal forest"
    assert min(errors.values()) > heterogeneous()["ate"].spread


def test_ignoring_clusters_ruins_the_interval_and_few_of_them_need_the_jackknife():
    found = run("clusters")
    ignored, usual, jackknife = found.values()
    assert all(abs(each.bias) < 2 * each.bias_error for each in found.values())
    assert ignored.coverage < 0.5 - 2 * ignored.coverage_error and ignored.mean_se < ignored.spread / 3
    assert usual.coverage < 0.95 - 3 * usual.coverage_error and usual.mean_se < 0.85 * usual.spread
    assert recovers(jackknife)
    # Were the rows independent, the same interval would be right. So they count as this many.
    assert 500 * (ignored.mean_se / ignored.spread) ** 2 < np.sqrt(10 * 500)
    more = tried("clusters", methods=["unclustered", "sandwich"])
    assert recovers(more["sandwich"]) and more["unclustered"].coverage < 0.8


def test_fixed_effects_remove_lasting_traits_but_not_a_curved_confounder():
    pooled, two_way, within = run("fixed-effects", 40).values()
    assert 0.25 * pooled.bias < two_way.bias < 0.6 * pooled.bias and two_way.coverage < 0.1
    assert abs(within.bias) < two_way.bias / 4 and within.coverage >= 0.9
    lasting = run("fixed-effects", 40, methods="two_way", lasting=2)["two_way"]
    assert lasting.estimates == pytest.approx(two_way.estimates)
    straight = tried("fixed-effects", methods=["pooled", "two_way"])
    assert recovers(straight["two_way"]) and straight["pooled"].coverage == 0


def test_two_way_ols_is_negative_while_every_effect_is_positive():
    data, (two_way, did) = LESSONS["staggered"].experiment.design.draw(), run("staggered").values()
    effects, ever = data.effects.reshape(100, 12), data.d.reshape(100, 12).any(axis=1)
    assert data.effects[data.d == 1].min() > 0 and data.effects[data.d == 1].mean() == pytest.approx(1)
    assert ever.sum() == 90 and (np.diff(effects) >= 0).all()
    assert two_way.estimates.max() < 0 and recovers(did)
    d = data.d.reshape(100, 12)
    weights = d - d.mean(axis=0) - d.mean(axis=1, keepdims=True) + d.mean()
    assert weights[effects == effects.max()].max() < 0
    assert two_way.bias + 1 == pytest.approx((weights * effects).sum() / (weights * d).sum(), abs=0.01)
    constant = tried("staggered", 100)
    assert recovers(constant["two_way"]) and constant["two_way"].spread < 0.8 * constant["did"].spread


def test_controls_in_an_experiment_buy_precision_and_not_identification():
    means, adjusted, later = run("experiment").values()
    assert recovers(means) and recovers(adjusted) and adjusted.spread < means.spread / 2
    assert later.bias < -0.3 and later.coverage < 0.05
    means, adjusted = tried("experiment", 60, methods=["means", "adjusted"]).values()
    assert means.bias > 0.25 and adjusted.bias == pytest.approx(means.bias, abs=2 * means.bias_error)
    assert adjusted.mean_se < 0.6 * means.mean_se and adjusted.coverage < means.coverage


@pytest.mark.parametrize("design", [Design(binary=True), *(kind() for kind in DESIGNS.values())], ids=repr)
def test_every_closer_look_can_be_drawn_from_the_labs_default_designs(design):
    looks = [each for each in LOOKS.values() if each.suits(design)]
    assert looks
    for each in looks:
        exhibit = complete(each.take(Experiment(design), design.draw()))
        assert exhibit.charts or exhibit.tables
        assert "nan" not in exhibit.reading + "".join(map(chart_svg, exhibit.charts))


def test_with_one_true_effect_the_meta_learners_are_drawn_around_it_with_a_prompt():
    exhibit = complete(LOOKS["effects"].take(Experiment(), Design().draw()))
    truth, ranges = exhibit.charts[0].marks
    assert truth.at == 1 and ranges.estimate == pytest.approx(1, abs=0.2) and max(ranges.upper - ranges.lower) > 0.1
    assert "Raise the heterogeneity" in exhibit.reading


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
    straight, flexible = (np.ptp(chart.marks[1].y) for chart in look("fixed-effects").charts)
    assert straight > 2 * flexible and "to 0.00" in look("fixed-effects").reading
    assert "finds −0.3" in look("staggered").reading
