"""Dose curves whose shape varies, quantiles of tied outcomes, and E-values of odds ratios."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from commanding import fit_frame
from orthofit import DoubleMLDose, DoubleMLIRM, DoubleMLQuantile
from orthofit.analysis import describe
from orthofit.models.irm.ratio_exhibits import e_values
from orthofit.result import fit_of

FLAT_ON_AVERAGE = {
    "slope": lambda d, x: 0.5 * x[:, 0] * d,
    "step": lambda d, x: np.sign(x[:, 0]) * d / 2,
    "square": lambda d, x: 0.4 * (x[:, 0] ** 2 - 1) * d,
    "bend": lambda d, x: 0.3 * x[:, 0] * d**2,
}


def dosed(response, n=3000, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, 2))
    d = x[:, 0] + rng.normal(size=n)
    return x[:, 0] + response(d, x) + rng.normal(size=n), 5 + d, x


@pytest.mark.parametrize(("shape", "learner"), [("slope", "auto"), *((each, "ols") for each in FLAT_ON_AVERAGE)])
def test_a_shape_that_varies_with_a_confounder_is_averaged(shape, learner):
    found = DoubleMLDose(learner=learner, n_repeats=1).fit(*dosed(FLAT_ON_AVERAGE[shape]))
    lower, upper = found.simultaneous_intervals()
    assert ((lower < 0) & (upper > 0)).all()
    assert np.median(found.se) < 0.12


def test_a_slope_that_varies_with_the_spread_of_the_dose_is_averaged():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3000, 2))
    d = x[:, 0] + np.exp(0.35 * x[:, 1]) * rng.normal(size=3000)
    found = DoubleMLDose(learner="ols", doses=[-2, 0, 2]).fit(x[:, 0] + 0.7 * x[:, 1] * d + rng.normal(size=3000), d, x)
    np.testing.assert_allclose(found.theta, 0, atol=0.25)


def test_slopes_that_differ_between_the_units_of_a_panel_are_averaged():
    rng, (unit, time) = np.random.default_rng(0), np.divmod(np.arange(6000), 6)
    trait = rng.normal(size=1000)[unit]
    d = trait + rng.normal(size=6000)
    found = DoubleMLDose(learner="ols", doses=[-2, 0, 2]).fit(
        trait + (1 + 0.5 * trait) * d + rng.normal(size=6000), d, unit=unit, time=time
    )
    np.testing.assert_allclose(found.theta, [-2, 0, 2], atol=0.3)


def test_a_clean_curve_has_no_influential_rows_but_a_typing_error_is_one():
    y, d, x = dosed(FLAT_ON_AVERAGE["slope"], 800)
    assert not DoubleMLDose(learner="ols").fit(y, d, x).findings
    y[0] = 300
    assert "influential_rows" in {each.code for each in DoubleMLDose(learner="ols").fit(y, d, x).findings}


def test_each_of_several_curves_is_tested_for_being_flat(tmp_path):
    y, d, x = dosed(lambda d, x: 0.5 * d, 1000)
    still, other = (
        50 + dosed(lambda d, x: 0 * d, 1000)[0] - np.random.default_rng(seed).normal(size=1000) for seed in (1, 2)
    )
    outcomes = {"moved": y, "still": still, "other": other}
    found = DoubleMLDose(learner="ols").fit(outcomes, d, x)
    assert "an effect is clear for moved." in describe(found)
    alone = [each.joint_test().p_value for each in found.by_outcome]
    adjusted = found.to_frame().p_adjusted.groupby("outcome", sort=False).first()
    np.testing.assert_allclose(adjusted, multipletests(alone, method="holm")[1])
    assert DoubleMLDose(learner="ols").fit({"still": still, "other": other}, d, x).joint_test().p_value > 0.01
    frame = pd.DataFrame(outcomes | {"d": d, "x": x[:, 0]})
    record = fit_frame(frame, "--outcome moved still --treatment d --controls x --model dose --learner ols", tmp_path)
    for row in record["estimates"]:
        assert (row["p_value"] < 0.01) == (row["p_adjusted"] < 0.01) == (row["outcome"] == "moved")


@pytest.mark.parametrize(("spread", "shift"), [(2, 0.05), (2, 0.8), (8, 2.5)])
def test_quantile_effects_of_whole_scores_are_covered(spread, shift):
    """The untreated's median is all but on the edge between two scores."""
    levels, covered = [0.25, 0.5], []
    truth = np.diff([np.floor(stats.norm.ppf(levels, 19.98 + shift * d, spread)) for d in (0, 1)], axis=0)[0]
    for seed in range(25):
        rng = np.random.default_rng(seed)
        x, d = rng.normal(size=600), rng.integers(2, size=600)
        y = np.floor(19.98 + shift * d + spread * (0.6 * x + 0.8 * rng.normal(size=600)))
        found = DoubleMLQuantile(learner="ridge", levels=levels, randomised=True, n_folds=2).fit(y, d, x)
        covered.append((found.ci_lower <= truth) & (truth <= found.ci_upper))
        assert ((found.p_value < 0.05) == ((found.ci_lower > 0) | (found.ci_upper < 0))).all()
    assert np.mean(covered, axis=0).min() >= 0.92


def test_a_jump_that_the_data_settle_has_a_narrow_interval():
    rng = np.random.default_rng(0)
    d = rng.integers(2, size=20_000)
    found = DoubleMLQuantile(levels=[0.5], randomised=True).fit(np.round(d + rng.normal(10, 2, 20_000)), d)
    assert 0.8 < found.ci_lower < found.theta == 1 < found.ci_upper < 1.2


@pytest.mark.parametrize("events", [(900, 970), (30, 90), (600, 300)])
def test_the_e_value_of_an_odds_ratio_is_that_of_the_arms_risks(events):
    y, d = np.concatenate([np.arange(1000) < count for count in events]) * 1, np.arange(2000) // 1000
    risks = stats.contingency.relative_risk(max(events), 1000, min(events), 1000)
    ratios = np.array([risks.relative_risk, risks.confidence_interval().low])
    found = DoubleMLIRM(scale="odds", randomised=True).fit(y, d)
    assert e_values(fit_of(found), 0) == pytest.approx(ratios + np.sqrt(ratios * (ratios - 1)), rel=0.005)
