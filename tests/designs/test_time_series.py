"""Lags follow the calendar, and local projections trace the response."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st

import orthofit
from orthofit.analysis import table_from
from orthofit.data.periods import Periods, shifted, shifted_rows
from orthofit.result import fit_of
from panels import panel, series


def periods(values):
    return Periods.of(table_from(pd.DataFrame({"when": values})).columns[0])


@pytest.mark.parametrize(
    "values",
    [
        [1990, 1995, 2005],
        [2001.5, 2001.75, 2002.25],
        [201911, 201912, 202002],
        ["2019Q3", "2019Q4", "2020Q2"],
        ["wave 9", "wave 10", "wave 12"],
        pd.to_datetime(["2021-01-31", "2021-02-28", "2021-04-30"]),
        pd.to_datetime(["2021-01-07", "2021-01-08", "2021-01-12"]),
    ],
    ids=["every five years", "fractions", "year and month", "quarters", "waves", "month ends", "working days"],
)
def test_a_step_is_one_period_and_a_gap_stays_a_gap(values):
    assert periods(values).index.tolist() == [0, 1, 3]


def test_times_with_no_evident_order_are_refused():
    with pytest.raises(orthofit.DataError, match="order of the times"):
        periods(["spring", "autumn", "winter"]).check_distances()


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.integers(-3, 3))
def test_a_shift_equals_a_join_on_unit_and_time(seed, by):
    rows = panel(seed=seed).sample(frac=0.7, random_state=seed)
    joined = rows.merge(rows.assign(year=rows.year - by), "left", ["firm", "year"]).y_y
    found = shifted(rows.y.to_numpy(), shifted_rows(periods(rows.year.to_numpy()), rows.firm.to_numpy(), by))
    np.testing.assert_array_equal(found, joined)


def projections(rows, learner="ols", **given):
    estimator = orthofit.DoubleML("lp", learner=learner, horizons=3, control_lags=1)
    return estimator.fit(rows.y, rows.d, rows[["x"]], time=rows.year, **given)


def test_the_baseline_is_ols_at_each_horizon_in_a_shuffled_series_with_a_gap():
    rows = series()
    rows = rows[~rows.year.between(1850, 1852)]
    whole = rows.set_index("year").reindex(range(1800, 2000))[["y", "d", "x"]]
    x = sm.add_constant(whole[["d", "x"]].join(whole.shift(1).add_suffix(" before")))
    expected = [sm.OLS(whole.y.shift(-at), x, missing="drop").fit().params["d"] for at in range(4)]
    found, ordered = projections(rows.sample(frac=1, random_state=0)), projections(rows)
    np.testing.assert_allclose([*found.baselines().values()][-1].theta, expected)
    np.testing.assert_allclose(found.theta, expected, atol=0.02)
    np.testing.assert_allclose((found.theta, found.se), (ordered.theta, ordered.se))


def test_an_instrument_recovers_the_response_when_the_shock_is_confounded():
    rows = series(1500)
    hidden = np.random.default_rng(1).normal(size=len(rows))
    rows = rows.assign(d=rows.d + hidden, y=rows.y + 4 * hidden)
    plain, found = projections(rows), projections(rows, Z=rows.z)
    assert plain.ci_lower[0] > 1.2
    assert (np.abs(found.theta - 0.8 * 0.6 ** np.arange(4)) < 2.5 * found.se).all()


def test_the_interval_covers_when_one_shock_dwarfs_the_rest():
    rng, time = np.random.default_rng(0), np.arange(150)
    covered = []
    for _ in range(100):
        x, d, noise = rng.normal(size=(3, 150))
        d[70] = 14
        result = orthofit.DoubleML("lp", learner="ols", horizons=0, control_lags=0).fit(d + noise, d, x, time=time)
        plain = result.with_inference(vcov="newey_west")
        covered.append(
            [fit_of(each).estimates.ci_lower[0] < 1 < fit_of(each).estimates.ci_upper[0] for each in (result, plain)]
        )
    assert np.mean(covered, axis=0)[0] >= 0.93 > np.mean(covered, axis=0)[1] + 0.05


def test_a_repeated_time_is_refused():
    rows = series()
    with pytest.raises(orthofit.DataError, match="'year' is 1800 in several rows"):
        projections(rows.assign(year=1800 + rows.index // 2))


@pytest.mark.parametrize("learner", ["boosting", "forest"])
def test_an_era_unlike_the_rest_does_not_pass_for_an_effect(learner):
    rows = series(250)
    war = 8.0 * rows.year.between(1910, 1940)
    x, d = rows.x + war, rows.d + war
    y = 0.2 * d + 2 * x + np.random.default_rng(1).normal(size=250)
    assert orthofit.dml_plr(y, d, x, learner=learner, vcov="newey_west").theta == pytest.approx(0.2, abs=0.12)
