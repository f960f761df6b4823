"""Subgroups, lines and curves in the models that have several scores."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from follow_up_study import PAGE, SOURCES, measured, recorded, table
from follow_ups_subgroups import DESIGNS
from scipy.signal import lfilter

from orthofit import NotEstimableError, estimate

RNG = np.random.default_rng(0)
N = 1600
ROWS = pd.DataFrame({"g": np.arange(N) % 2, "x": RNG.uniform(-1, 1, N), "d": np.arange(N) // 2 % 2})
ROWS["arm"] = np.array(["none", "cash", "visit", "none"])[np.arange(N) // 2 % 4]
ROWS["y"] = ROWS.d * (1 + ROWS.g + ROWS.x) + RNG.normal(size=N)
ROWS["event"] = (RNG.random(N) < 0.3 + 0.2 * ROWS.d * ROWS.g) * 1
ROWS["dose"] = RNG.normal(size=N)


@pytest.mark.parametrize(
    ("outcome", "treatment", "options"),
    [
        ("y", "arm", {}),
        ("event", "d", {"scale": "ratio"}),
        ("event", "d", {"scale": "odds"}),
        ("y", "d", {"model": "quantile", "learner": "logit", "quantile_levels": [0.31, 0.52]}),
    ],
)
def test_in_a_balanced_trial_a_subgroup_is_the_estimate_on_its_own_rows(outcome, treatment, options):
    def fit(rows):
        return estimate(rows, outcome, treatment, randomised=True, **options)

    found = fit(ROWS).gate("g")
    alone = [np.atleast_1d(fit(own).theta)[: len(found.theta) // 2] for _, own in ROWS.groupby("g")]
    np.testing.assert_allclose(found.theta, np.concatenate(alone), atol=0.02 if "model" in options else 1e-9)


def test_a_subgroups_ratio_is_tested_against_one_on_the_log_scale():
    found = estimate(ROWS, "event", "d", randomised=True, scale="ratio").gate("g")
    np.testing.assert_allclose(found.ci_lower * found.ci_upper, found.theta**2)
    assert found.p_value[0] > 0.05 > found.p_value[1]
    assert found.constant_effect.p_value < 0.05


def test_the_line_of_a_log_ratio_is_poissons_where_the_arms_are_alike():
    twins = ROWS.assign(x=np.repeat(ROWS.x[::4], 4).to_numpy())
    found = estimate(twins, "event", "d", randomised=True, scale="ratio").blp("x")
    design = np.column_stack([np.ones(N), twins.x, twins.d, twins.d * twins.x])
    np.testing.assert_allclose(found.theta, sm.GLM(twins.event, design, sm.families.Poisson()).fit().params[2:], 1e-6)


def test_the_line_of_a_quantile_effect_is_close_to_quantile_regression():
    found = estimate(ROWS, "y", "d", randomised=True, learner="logit", quantile_levels=[0.5]).blp("x")
    lines = [sm.QuantReg(own.y, sm.add_constant(own.x)).fit(0.5).params for _, own in ROWS.groupby("d")]
    assert (np.abs(found.theta - (lines[1] - lines[0])) < found.se / 2).all()


def test_one_group_of_everyone_gives_a_dose_curves_changes_from_its_first_dose():
    result = estimate(ROWS.assign(y=ROWS.y + ROWS.dose**2), "y", "dose", "x", doses=[-1, 0, 1], learner="ols")
    np.testing.assert_allclose(result.gate(np.zeros(N)).theta, result.theta[1:] - result.theta[0], atol=1e-6)


def test_a_whole_curve_is_given_for_each_group_unless_one_point_is_named():
    series = ROWS.assign(t=np.arange(N))
    result = estimate(series, "y", "dose", "g", time="t", horizons=2, learner="ols")
    whole, one = result.gate("g"), result.gate("g", treatment=1)
    assert whole.names == ("0: 0", "0: 1", "0: 2", "1: 0", "1: 1", "1: 2")
    assert whole.to_frame()["at"].tolist() == [0, 1, 2] * 2
    np.testing.assert_allclose([one.theta, one.ci_upper], [whole.theta[[1, 4]], whole.ci_upper[[1, 4]]])


def test_groups_that_could_not_give_an_honest_interval_are_refused():
    rare = ROWS.assign(event=ROWS.event * (ROWS.g | ROWS.d))
    with pytest.raises(NotEstimableError, match="fewer than 5 events"):
        estimate(rare, "event", "d", randomised=True, scale="ratio").gate("g")
    apart = ROWS.assign(dose=ROWS.dose.clip(-2, 2) + 2.5 * ROWS.g)
    with pytest.raises(NotEstimableError, match="would be extrapolated"):
        estimate(apart, "y", "dose", "g", model="dose", learner="ols").gate("g")
    with pytest.raises(NotEstimableError, match="compare subgroups instead"):
        estimate(ROWS.assign(y=(2 * ROWS.y).round()), "y", "d", model="quantile", learner="logit").blp("x")


def test_in_a_trial_a_subgroup_is_its_difference_in_means_however_unlike_the_groups_are():
    rows = ROWS.assign(y=ROWS.y + 4 * ROWS.g, d=(RNG.random(N) < 0.3) * 1)
    found = estimate(rows, "y", "d", randomised=True).gate("g")
    alone = [sm.OLS(own.y, sm.add_constant(own.d)).fit(cov_type="HC3") for _, own in rows.groupby("g")]
    np.testing.assert_allclose(found.theta, [each.params["d"] for each in alone])
    np.testing.assert_allclose(found.se, [each.bse["d"] for each in alone], rtol=0.02)


def test_a_series_does_not_seem_to_respond_differently_in_groups_drawn_at_random():
    def p_value(rng):
        shock, noise = rng.normal(size=(2, 300))
        rows = {"y": lfilter([1], [1, -0.7], shock + rng.normal(size=300)), "d": shock, "t": range(300), "x": noise}
        result = estimate(rows, "y", "d", "x", time="t", model="lp", learner="ols")
        assert len(result.gate(np.zeros(300)).groups) == 1
        return result.gate("x", quantiles=4).constant_effect.p_value

    assert sum(p_value(np.random.default_rng(seed)) < 0.05 for seed in range(12)) <= 2


def test_a_panels_responses_have_one_standard_error_in_any_order_of_rows():
    rows = ROWS.assign(unit=np.arange(N) // 10, t=np.arange(N) % 10)
    first, second = (
        estimate(each, "y", "dose", unit="unit", time="t", horizons=1, model="lp", learner="ols", repeats=1)
        for each in (rows, rows.sample(frac=1, random_state=2))
    )
    np.testing.assert_allclose(first.se, second.se, rtol=1e-6)


def test_a_quantiles_curve_is_found_where_the_outcomes_spread_grows_a_hundredfold():
    rng = np.random.default_rng(1)
    income, d = rng.lognormal(3, 0.8, 6000), rng.integers(2, size=6000)
    rows = {"y": income**1.5 * rng.standard_t(2, 6000) / 50 + d * income / 5, "d": d, "income": income}
    curve = estimate(rows, "y", "d", randomised=True, learner="logit", quantile_levels=[0.5]).effect_curve("income")
    assert (np.abs(curve.theta - curve.grid / 5) < 4 * curve.se).all()


def test_a_rare_level_that_stops_a_line_is_named():
    rows = ROWS.assign(kind=np.where(np.isin(np.arange(N), [0, 1, 4]), "rare", "usual"))
    with pytest.raises(NotEstimableError, match=r"'kind'.* 'rare'"):
        estimate(rows, "y", "dose", "x", doses=[0, 1], learner="ols").blp("kind")


def short_panel(units, level):
    """The effect is 0 or 2, in groups that change within units. The dose varies twice as much in the second."""
    rng = np.random.default_rng(0)
    unit, t = np.divmod(np.arange(3 * units), 3)
    g, own, (z, noise) = rng.integers(2, size=len(t)), rng.normal(size=units)[unit], rng.normal(size=(2, len(t)))
    d = level * own + z * (1 + g) + rng.normal(size=len(t)) / 2
    return pd.DataFrame({"y": own + 2 * g * d + noise, "d": d, "z": z, "g": g, "unit": unit, "t": t, "w": 1.0 + t})


@pytest.mark.parametrize("options", [{}, {"instrument": "z"}, {"weights": "w"}])
def test_a_short_panels_subgroups_are_unbiased_where_the_dose_varies_more_in_one(options):
    found = estimate(short_panel(4000, 1), "y", "d", "g", unit="unit", time="t", learner="ols", **options).gate("g")
    assert (found.se < 0.03).all()
    assert (np.abs(found.theta - [0, 2]) < 3 * found.se).all()


def test_levels_that_dwarf_the_changes_within_units_leave_subgroups_precise():
    rows = short_panel(200, 100)
    found = estimate(rows, "y", "d", "g", unit="unit", time="t", model="eplm").gate("g")
    assert (np.abs(found.theta - [0, 2]) < 3 * found.se).all()
    assert (found.se < 0.3).all()  # Left in the errors, the levels would make these several units wide.


def test_a_calm_states_response_is_not_biased_by_a_lasting_state_with_larger_shocks():
    rng = np.random.default_rng(0)
    state = np.cumsum(rng.random((3000, 30)) < 0.1, axis=1) % 2
    shock = rng.normal(size=state.shape) * (1 + state)
    y = lfilter([1], [1, -0.5], shock * (1 + state) + rng.normal(size=state.shape)) + rng.normal(size=(3000, 1))
    unit, t = np.divmod(np.arange(y.size), 30)
    rows = {"y": y.ravel(), "d": shock.ravel(), "state": state.ravel(), "unit": unit, "t": t}
    result = estimate(rows, "y", "d", "state", unit="unit", time="t", horizons=2, learner="ols", repeats=1)
    found = result.gate("state")
    assert (np.abs(found.theta - [1, 0.5, 0.25, 2, 1, 0.5]) < 3 * found.se).all()


def test_a_lasting_state_is_refused_in_a_short_wide_panel_but_a_kind_of_unit_is_not():
    rng = np.random.default_rng(0)
    unit, t = np.divmod(np.arange(3600), 12)
    shock, noise = rng.normal(size=(2, 3600))
    rows = {"y": shock + noise, "d": shock, "unit": unit, "t": t, "crisis": t >= 6, "kind": unit % 2}
    result = estimate(rows, "y", "d", unit="unit", time="t", horizons=1, learner="ols", repeats=1)
    kinds = result.gate("kind")
    assert (np.abs(kinds.theta - [1, 0, 1, 0]) < 3 * kinds.se).all()
    with pytest.raises(NotEstimableError, match="change slowly within a unit, and each of the 300 units"):
        result.gate("crisis")


def test_groups_that_every_pair_has_one_row_of_are_refused():
    rng = np.random.default_rng(0)
    pair, order = np.divmod(np.arange(N), 2)
    d = (order + rng.integers(2, size=N)[pair]) % 2
    rows = {"y": 2 * d * order + rng.normal(size=N), "d": d, "pair": pair, "order": order, "odd": pair % 2}
    result = estimate(rows, "y", "d", randomised=True, blocks="pair")
    np.testing.assert_allclose(result.gate("odd").theta, 1, atol=0.3)
    with pytest.raises(NotEstimableError, match="cannot be told apart by comparing rows within 'pair'"):
        result.gate("order")


@pytest.mark.parametrize("design", DESIGNS)
def test_a_few_draws_of_each_design_mostly_cover(design):
    found = measured(design, 6)
    assert found["answered"] == 6
    assert found["coverage"] >= 0.75


def test_every_follow_up_has_a_recorded_coverage_of_at_least_092_in_the_manual():
    totals = recorded()
    assert set(totals) == set(SOURCES)
    assert {name: own for name, own in totals.items() if own["answered"] < 150 or own["coverage"] < 0.92} == {}
    assert table() in PAGE.read_text(encoding="utf-8")
