"""Dose–response curves and quantile effects."""

from statistics import NormalDist

import numpy as np
import pytest

from design_cases import cases
from orthofit import DoubleMLDose, DoubleMLPLR, DoubleMLQuantile, NotEstimableError, SettingError
from orthofit.models.dose.exhibits import straight_line
from orthofit.result import fit_of


def dosed(response, n=1500, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, 2))
    d = 0.6 * x[:, 0] + rng.normal(size=n)
    return response(d, x) + 2 * x[:, 0] + rng.normal(size=n), d, x


def places(result):
    return np.array([each.at for each in result.parameters])


@pytest.mark.parametrize(("case", "rows"), cases("quantiles"))
def test_quantile_effects_are_within_a_quarter_of_a_standard_error_of_doubleml(case, rows):
    found = DoubleMLQuantile(learner="logit").fit(rows.y, rows.d, rows[case["columns"]["controls"]], folds=rows.fold)
    expected = case["expected"]
    assert np.abs((found.theta - expected["coef"]) / expected["se"]).max() < 0.25
    np.testing.assert_allclose(found.se, expected["se"], rtol=0.2)


def test_quantile_effects_follow_the_weights():
    """The treatment doubles the spread, but only in the rows that have weight."""
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(2, 6000))
    d, counted = (rng.random(6000) < 1 / (1 + np.exp(-x))) * 1, rng.random(6000) < 0.6
    y = (x + noise) / np.sqrt(2) * (1 + d * counted)
    found = DoubleMLQuantile(learner="logit", levels=[0.8, 0.2]).fit(y, d, x, weights=counted * 1.0)
    truth = [NormalDist().inv_cdf(level) for level in (0.2, 0.8)]
    assert (np.abs(found.theta - truth) < 3 * found.se).all()
    assert found.se.max() < 0.12


def test_quantiles_refuse_or_warn_where_there_is_no_density():
    y, dose, x = dosed(lambda d, x: 0 * d, n=300)
    d = (np.arange(300) % 2) * 1
    with pytest.raises(SettingError, match="at least 10 values"):
        DoubleMLQuantile().fit(y > 0, d, x)
    with pytest.raises(NotEstimableError, match=r"beyond the quantile at 0\.01"):
        DoubleMLQuantile(levels=[0.01, 0.5]).fit(y, d, x)
    with pytest.raises(SettingError, match="two values"):
        DoubleMLQuantile().fit(y, dose, x)
    heaped = DoubleMLQuantile(learner="logit").fit(y.clip(0), d, x)
    assert "heaped_outcome" in {each.code for each in heaped.findings}
    assert heaped.theta[0] == 0
    assert (heaped.se > 0).all()


def test_the_band_holds_a_bent_curve_and_the_slope_offers_it():
    data = dosed(lambda d, x: d + 0.5 * d**2)
    found = DoubleMLDose(learner="ols").fit(*data)
    (lower, upper), at = found.simultaneous_intervals(), places(found)
    assert ((lower < at + 0.5 * at**2) & (at + 0.5 * at**2 < upper)).all()
    assert (upper - lower).max() < 1
    assert straight_line(fit_of(found)).p_value < 1e-6
    (bend,) = (each for each in DoubleMLPLR(learner="ols").fit(*data).findings if each.code == "hidden_bend")
    assert bend.fixes[0].settings == (("model", "dose"),)


def test_a_straight_line_is_not_called_bent():
    assert straight_line(fit_of(DoubleMLDose(learner="ols").fit(*dosed(lambda d, x: d)))).p_value > 0.05
    varying = DoubleMLPLR(learner="ols").fit(*dosed(lambda d, x: d * (1 + x[:, 1])))
    assert "hidden_bend" not in {each.code for each in varying.findings}


def test_three_doses_without_controls_give_their_weighted_means():
    rng = np.random.default_rng(0)
    d, weights = rng.choice([0.0, 1.0, 5.0], 900), rng.uniform(0.5, 2, 900)
    y = np.sqrt(d) + rng.normal(size=900)
    found = DoubleMLDose(learner="ols").fit(y, d, weights=weights)
    assert places(found).tolist() == [0, 1, 5]
    means = [np.average(y, weights=weights * (d == dose)) for dose in (0, 1, 5)]
    np.testing.assert_allclose(found.theta, means, atol=0.01)


def test_the_curve_is_given_only_where_rows_have_such_doses():
    y, d, x = dosed(lambda d, x: d)
    d = d + 8 * (d > 0)
    at = places(DoubleMLDose(learner="ols").fit(y, d, x))
    assert at.min() < 0 and at.max() > 8 and not ((at > 1.5) & (at < 6.5)).any()
    for dose in (4, 30):
        with pytest.raises(NotEstimableError, match=f"do not support a dose of {dose}"):
            DoubleMLDose(doses=[-1, dose]).fit(y, d, x)
    with pytest.raises(SettingError, match="more than two values"):
        DoubleMLDose().fit(y, d > 0, x)
