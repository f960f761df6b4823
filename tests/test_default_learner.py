"""The default learner: what it recovers, what cannot change it, and what it refuses."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from orthofit import DoubleMLIRM, DoubleMLLATE, NotEstimableError, dml_plr
from orthofit.crossfit.fitting import cross_fit
from orthofit.crossfit.nuisances import OUTCOME, TREATMENT, Nuisance
from orthofit.inference.propensity import least_credible
from orthofit.learners.auto.knots import Knots
from orthofit.learners.auto.orthogonal_basis import OrthogonalBasis, Rows
from orthofit.learners.auto.stack import Auto
from orthofit.learners.auto.terms import Factor, evaluate
from orthofit.learners.split import Split
from orthofit.learners.stacking import stack_weights
from orthofit.models.arms.model import OUTCOME_IN_ARMS
from orthofit.result import fit_of
from orthofit.work import complete

SHAPES = {
    "square": lambda x: x[0] ** 2,
    "corner": lambda x: 2.0 * ((x[0] > 0.5) & (x[1] < 0)),
    "wave": lambda x: 1.5 * np.sin(2 * (x[0] - x[1])),
    "radial": lambda x: 3 * np.exp(-(x[:3] ** 2).sum(axis=0) / 2),
    "triple": lambda x: x[0] * x[1] * x[2],
}


def draw(shape, rows=1000, columns=6, seed=0):
    """Outcome, treatment and controls, and the estimate that the true nuisances give."""
    rng = np.random.default_rng(seed)
    x, (v, e) = rng.standard_normal((rows, columns)), rng.standard_normal((2, rows))
    d = shape(x.T) + v
    return 0.5 * d + shape(x.T) + e, d, x, 0.5 + v @ e / (v @ v)


@pytest.mark.parametrize("shape", SHAPES)
def test_it_comes_close_to_the_true_nuisances_where_a_linear_learner_fails(shape):
    y, d, x, oracle = draw(SHAPES[shape])
    result = dml_plr(y, d, x)
    assert abs(result.theta - oracle) < result.se
    assert abs(dml_plr(y, d, x, learner="lasso").theta - oracle) > 5 * result.se


def test_it_finds_a_product_among_more_controls_than_rows():
    y, d, x, oracle = draw(lambda x: 1.5 * x[0] * x[1] + x[2], 200, 320)
    result = dml_plr(y, d, x)
    assert abs(result.theta - oracle) < 1.5 * result.se


def test_it_sees_through_skewed_controls():
    y, d, x, oracle = draw(lambda x: x[0] + x[1], 500)
    result = dml_plr(y, d, np.exp(2 * x))
    assert abs(result.theta - oracle) < result.se


def test_it_does_not_fit_noise_that_a_cluster_shares():
    rng, clusters = np.random.default_rng(0), np.repeat(np.arange(50), 20)
    x = rng.standard_normal((50, 4))[clusters]
    y, d = rng.standard_normal((2, 50))[:, clusters] + rng.standard_normal((2, 1000))
    for member in dml_plr(y, d, x, clusters=clusters).predictions[0][TREATMENT].members:
        assert np.mean(member.prediction**2) < 0.3


@settings(max_examples=4, derandomize=True, deadline=None)
@given(st.integers(0, 999), st.sampled_from(list(SHAPES)), st.integers(-8, 8))
def test_units_shifts_order_and_copies_change_nothing(seed, shape, power):
    y, d, x, _ = draw(SHAPES[shape], 300, seed=seed)
    rng, weights = np.random.default_rng(seed), np.linspace(0.5, 2, 300)
    x[:, 3], x[:, 4] = np.exp(2 * x[:, 3]), x[:, 4] > 0
    moved = (x + 1e6) * 10.0 ** rng.integers(-8, 9, 6) * rng.choice([-1, 1], 6)
    moved = np.column_stack([moved[:, rng.permutation(6)], 3 * x[:, 0], np.ones(300)])
    plain = dml_plr(y, d, x, weights=weights)
    changed = dml_plr((y + 1e6) * 10.0**power, (d - 1e6) / 10.0**power, moved, weights=weights * 1e5)
    assert np.array([changed.theta, changed.se]) / 100.0**power == pytest.approx([plain.theta, plain.se], rel=1e-6)


def test_the_size_of_the_effect_does_not_change_the_error():
    y, d, x, _ = draw(SHAPES["radial"], 500)
    plain = dml_plr(y, d, x, n_repeats=1)
    # The second effect cancels the confounder out of the outcome's mean, which then looks flat.
    for added in (100, -1.5):
        shifted = dml_plr(y + added * d, d, x, n_repeats=1)
        assert shifted.theta - added == pytest.approx(plain.theta, abs=0.3 * plain.se)


def test_the_variance_is_the_jackknifes_plus_the_spread_of_the_members_estimates():
    y, d, x, _ = draw(SHAPES["corner"], 300)
    result = dml_plr(y, d, x, n_repeats=1)
    outcome, treatment = (result.predictions[0][key] for key in (OUTCOME, TREATMENT))
    spread = 0.0
    for of_y, of_d in zip(outcome.members, treatment.members, strict=True):
        u, v = y - of_y.prediction, d - of_d.prediction
        spread += 2 * of_y.weight**2 * (u @ v / (v @ v) - result.theta) ** 2
    u, v = y - outcome.prediction, d - treatment.prediction
    left_out = (u @ v - u * v) / (v @ v - v * v)
    assert spread > 1e-4 * result.se**2
    assert result.se**2 == pytest.approx(((left_out - result.theta) ** 2).sum() + spread, rel=1e-6)


def test_a_small_arm_borrows_the_shape_of_the_outcome_from_the_other():
    rng = np.random.default_rng(0)
    x, d = rng.standard_normal((600, 3)), np.arange(600) < 30
    shape = 3 * np.abs(x[:, 0]) + 2 * x[:, 1] * x[:, 2]
    result = DoubleMLIRM(n_repeats=1).fit(shape + 5 * d + rng.standard_normal(600), d, x)
    assert np.std(fit_of(result).fitted[0][OUTCOME_IN_ARMS[1]] - shape) < 0.25 * shape.std()


def test_arms_with_nothing_in_common_are_each_learned_whatever_they_are_called():
    rng = np.random.default_rng(0)
    x, d = rng.standard_normal((800, 3)), rng.random(800) < 0.5
    means = 2 * np.sin(2 * x[:, 0]), 2 * x[:, 1] * x[:, 2]
    y = np.where(d, means[1], means[0]) + 0.5 * rng.standard_normal(800)
    result, swapped = (DoubleMLIRM(n_repeats=1).fit(*each, x) for each in ((y, d), (y + 1000 * d, ~d)))
    for key, truth in zip(OUTCOME_IN_ARMS, means, strict=True):
        assert np.std(fit_of(result).fitted[0][key] - truth) < 0.25 * truth.std()
    assert -swapped.theta - 1000 == pytest.approx(result.theta, abs=1e-3 * result.se)


def test_a_noisy_arm_does_not_drown_the_pattern_in_the_quiet_ones():
    rng = np.random.default_rng(0)
    x, arm = rng.standard_normal((900, 8)), rng.integers(3, size=900)
    shape = 2 * np.abs(x[:, 0])
    y = shape + np.where(arm == 2, 100, 0.3) * rng.standard_normal(900)
    result = DoubleMLIRM(n_repeats=1).fit(y, np.array(list("abc"))[arm], x)
    assert np.std(fit_of(result).fitted[0][OUTCOME_IN_ARMS[0]] - shape) < 0.25 * shape.std()


def test_a_propensity_that_is_too_sure_is_held_to_what_the_rows_bear_out():
    rng = np.random.default_rng(0)
    score = rng.standard_normal(40_000)
    arm = rng.random(len(score)) < expit(score.clip(-1.5, 1.5))
    assert least_credible(expit(score), arm, None) > 4 * expit(score)[arm].min()
    # A true propensity is hardly touched: its weights still add up to the number of rows.
    arm = rng.random(len(score)) < expit(score)
    assert np.mean(arm / expit(score).clip(least_credible(expit(score), arm, None))) == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("probability", [False, True])
def test_no_member_sees_the_targets_that_it_predicts(probability):
    _, d, x, _ = draw(SHAPES["corner"], 400)
    split, target = Split(np.arange(400) % 3, (0, 0)), (d > 0.5) * 1.0 if probability else d
    nuisance, held_out = Nuisance("d", target, Auto(), probability), split.folds == 0
    first, second = (
        complete(cross_fit(x, None, {"d": each}, [split]))[0]["d"].members
        for each in (nuisance, replace(nuisance, target=np.where(held_out, 1 - target, target)))
    )
    for one, other in zip(first, second, strict=True):
        assert one.prediction[held_out] == pytest.approx(other.prediction[held_out], abs=1e-9)


@pytest.mark.parametrize(("rows", "columns"), [(10, 1), (12, 40), (30, 3)])
def test_tiny_samples_with_wild_controls_give_an_answer(rows, columns):
    y, d, x, _ = draw(lambda x: 0 * x[0], rows, columns)
    assert np.isfinite(dml_plr(y, d, np.tan(x)).se)


def test_the_knot_scan_agrees_with_trying_every_knot():
    y, d, x, _ = draw(SHAPES["corner"], 150)
    variables = np.ascontiguousarray(x.T)
    span = OrthogonalBasis(Rows(variables, np.array([y, d]), np.ones(150), None), variables[:2])
    knots, parent = Knots(0, variables[0]), (variables[1] < 0) * 1.0
    found = knots.scan(span, np.vstack([span.basis, span.residuals]).T, parent)

    def error(factor):
        design = np.vstack([span.basis, parent, parent * evaluate([(factor,)], variables)]).T
        return np.linalg.lstsq(design, span.residuals.T)[1].sum()

    assert len(found) == 4
    for factor in found:
        inner = [Factor(0, factor.shape, knot) for knot in knots.places[20:-20]]
        assert error(factor) <= min(map(error, inner)) + 1e-8


def test_a_far_worse_member_gets_no_weight_under_a_tolerance():
    errors = np.random.default_rng(0).standard_normal((2, 5000)) * [[1], [2]]
    assert stack_weights(errors) == pytest.approx([0.8, 0.2], abs=0.02)
    assert stack_weights(errors, tolerance=1.1).tolist() == [1, 0]


@pytest.mark.parametrize(
    "rule",
    [
        lambda x: x[0] + x[1] - x[2] > 0.3,
        lambda x: (x[0] > 0) & (x[1] > 0),
        lambda x: np.sin(x[0]) + x[1] ** 2 + np.tanh(x[2]),
    ],
    ids=["index", "corner", "smooth"],
)
def test_a_treatment_that_the_controls_determine_is_refused(rule):
    y, _, x, _ = draw(SHAPES["square"])
    with pytest.raises(NotEstimableError, match="determine"):
        dml_plr(y, rule(x.T) * 1.0, x)


def test_a_treatment_with_a_little_real_noise_is_not_refused():
    x, (v, e) = draw(SHAPES["square"])[2], np.random.default_rng(1).standard_normal((2, 1000))
    d = x[:, 0] * x[:, 1] + 0.1 * v
    result = dml_plr(d + x[:, 0] + e, d, x)
    assert result.ci_lower < 1 < result.ci_upper


def assigned(strength, centre=0.0, rows=1000):
    rng = np.random.default_rng(3)
    x = rng.standard_normal((rows, 3))
    d = (rng.random(rows) < expit(centre + strength * x[:, 0])) * 1.0
    return d + x[:, 0] + rng.standard_normal(rows), d, x


@pytest.mark.parametrize("estimand", ["ate", "att"])
def test_failed_overlap_is_refused_with_a_way_out_that_works(estimand):
    with pytest.raises(NotEstimableError, match="Overlap fails") as refusal:
        DoubleMLIRM(estimand=estimand).fit(*assigned(5))
    result = DoubleMLIRM(**dict(refusal.value.fixes[0].settings)).fit(*assigned(5))
    assert result.ci_lower < 1 < result.ci_upper


def test_failed_overlap_of_an_instrument_is_refused():
    y, z, x = assigned(5)
    with pytest.raises(NotEstimableError, match="Overlap fails"):
        DoubleMLLATE().fit(y, z * (np.arange(1000) % 4 > 0), x, Z=z)


@pytest.mark.parametrize(("strength", "centre"), [(1.5, 0), (0, -3.5)], ids=["confounded", "3% treated"])
def test_ordinary_overlap_is_not_refused(strength, centre):
    result = DoubleMLIRM().fit(*assigned(strength, centre))
    assert abs(result.theta - 1) < 3 * result.se


def test_a_category_left_as_numeric_codes_is_adjusted_for():
    rng = np.random.default_rng(0)
    region = rng.integers(50, size=1000)
    x, local = np.column_stack([region, rng.normal(size=(1000, 3))]), 0.5 * rng.normal(size=50)[region]
    d = local + rng.normal(size=1000)
    y = 0.5 * d + local + x[:, 1] + rng.normal(size=1000)
    as_indicators = dml_plr(y, d, np.column_stack([x[:, 1:], np.eye(50)[region]]), learner="ols")
    as_codes = dml_plr(y, d, x)
    assert abs(as_codes.theta - as_indicators.theta) < 0.7 * as_codes.se
    assert dml_plr(y, d, (x + 1000)[:, ::-1] * -1e-6).theta == pytest.approx(as_codes.theta, rel=1e-6)


def test_an_arm_with_three_training_rows_gets_an_answer():
    rng = np.random.default_rng(0)
    x, d = rng.normal(size=(40, 3)), np.arange(40) < 10
    folds = np.where(d, np.arange(40) < 7, np.arange(40) % 2)
    assert np.isfinite(DoubleMLIRM(clip=0.1).fit(d + rng.normal(size=40), d, x, folds=folds).theta)
