"""Lags beside unit effects are corrected for their bias or refused, and named effects add to a panel's own."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from series_designs import projections

import orthofit
from commanding import answer, fit_frame, near

PANEL = "--outcome y --treatment d --unit unit --time time"


def responses(rows, x=None, **options):
    given = {"unit": rows.unit, "time": rows.time, "Z": rows.get("z"), "weights": rows.get("w")}
    return orthofit.DoubleML("lp", **options).fit(rows.y, rows.d, x, **given)


@pytest.mark.parametrize(
    "settings",
    [
        {"periods": 35, "persistence": 0.95},
        {"periods": 35, "persistence": 1},
        {"periods": 20, "persistence": 0.9, "effects": 1, "inertia": 0.5, "feedback": -0.03},
    ],
    ids=["persistent", "random walks", "effects and feedback"],
)
def test_panel_projections_recover_the_response(settings):
    draw = projections(np.random.default_rng(0), units=600, **settings)
    found, plain = responses(draw.rows), responses(draw.rows, design="panel", past="ignore", learner="ols")
    assert ((found.ci_lower < draw.theta) & (draw.theta < found.ci_upper)).all()
    assert found.theta[8] == pytest.approx(draw.theta[8], rel=0.2)
    assert plain.ci_upper[8] < 0.6 * draw.theta[8]


def test_the_correction_holds_with_gaps_weights_controls_and_an_instrument():
    rng = np.random.default_rng(0)
    (z, hidden, y, *x), level = rng.normal(size=(7, 50, 500)), rng.normal(size=500)
    d = z + hidden + x[0] + level
    for at in range(1, 50):
        y[at] = 0.9 * y[at - 1] + d[at] + hidden[at] + x[0][at] + level
    time, unit = np.divmod(np.arange(20 * 500), 500)
    columns = {"y": y, "d": d, "z": z} | {f"x{at}": each for at, each in enumerate(x)}
    rows = pd.DataFrame({name: each[30:].ravel() for name, each in columns.items()})
    rows = rows.assign(unit=unit, time=time, w=1.5 + unit % 2).sample(frac=0.97, random_state=0)
    found = responses(rows, rows.filter(like="x"), horizons=4, learner="ols")
    np.testing.assert_allclose(found.theta, 0.9 ** np.arange(5), atol=0.12)
    rescaled = responses(
        rows.assign(y=1e6 * rows.y + 1e9, d=rows.d / 1e3), rows.filter(like="x"), horizons=4, learner="ols"
    )
    np.testing.assert_allclose([rescaled.theta, rescaled.se], [1e9 * found.theta, 1e9 * found.se], rtol=0.01)


def test_a_delayed_effect_gets_the_lags_that_it_needs():
    rows = projections(np.random.default_rng(0), 35, 0, units=300).rows
    rows = rows.assign(y=rows.y + rows.groupby("unit").d.shift(4)).dropna()
    found = responses(rows)
    assert found.sample.past.lags == 4
    assert (np.abs(found.theta - np.isin(np.arange(9), (0, 4))) < 3 * found.se).all()


def test_horizons_beyond_the_panel_are_refused_and_the_rest_kept(tmp_path):
    draw = projections(np.random.default_rng(0), 10, 0.5, units=200, effects=1)
    found = answer(fit_frame(draw.rows, f"{PANEL} --model lp", tmp_path))["estimates"]
    assert 2 <= len(found) < 9
    assert all(abs(each["estimate"] - truth) < 3 * each["se"] for each, truth in zip(found, draw.theta, strict=False))


def after_a_dip(units=600):
    """A treatment with no effect, which units start when their outcome has been low."""
    rng = np.random.default_rng(0)
    level, (y, d) = rng.normal(size=units), np.zeros((2, 36, units))
    for at in range(1, 36):
        d[at] = np.maximum(d[at - 1], (at > 31) * (rng.normal(size=units) - 0.5 * (y[at - 1] - level / 0.3) > 1))
        y[at] = level + 0.7 * y[at - 1] + rng.normal(size=units)
    time, unit = np.divmod(np.arange(5 * units), units)
    rows = pd.DataFrame(
        {"y": y[31:].ravel(), "d": d[31:].ravel(), "start": y[30:-1].ravel(), "unit": unit, "time": time}
    )
    return rows.assign(growth=rows.y - rows.start, scaled=(3 * rows.start + 1).round(2)).sample(frac=1, random_state=0)


@pytest.mark.parametrize(
    "flags",
    [
        f"{PANEL} --derive before lag y 1 --controls before",
        f"{PANEL} --controls start",
        f"{PANEL} --controls scaled --model eplm",
        f"{PANEL.replace('outcome y', 'outcome growth')} --controls start",
        "--outcome y --treatment d --controls scaled --fixed-effects unit time",
        "--outcome y --treatment d --controls start --fixed-effects unit",
        f"{PANEL} --model lp --horizons 0",
    ],
    ids=["derived", "ready-made", "rescaled", "growth", "no time role", "no time at all", "a projection"],
)
def test_a_lagged_outcome_in_a_short_panel_is_refused(flags, tmp_path):
    refusal = fit_frame(after_a_dip(), flags, tmp_path)
    assert "Nickell" in refusal["refusal"]
    assert not refusal["remedies"]


def test_a_lag_in_an_array_is_recognised_by_its_values():
    y, d, start, unit, time = after_a_dip()[["y", "d", "start", "unit", "time"]].to_numpy().T
    with pytest.raises(orthofit.NotEstimableError, match="'X2' holds earlier values of the outcome"):
        orthofit.DoubleMLPLR().fit(y, d, np.column_stack([np.sin(y + unit), start]), unit=unit, time=time)


def with_lags(periods, **settings):
    rows = projections(np.random.default_rng(0), periods, 0.7, effects=1, **settings).rows
    return rows.join(rows.groupby("unit")[["y", "d"]].shift().add_prefix("last_")).dropna()


def test_the_remedy_for_a_lagged_outcome_gives_the_effect(tmp_path):
    rows, flags = with_lags(7, units=1500, feedback=0.1), f"{PANEL} --controls last_y --learner ols"
    assert near(answer(fit_frame(rows, flags, tmp_path)), 1)
    assert not near(fit_frame(rows, f"{flags} --past ignore", tmp_path), 1)


def test_a_long_panel_and_the_lag_of_another_column_are_answered(tmp_path):
    assert near(fit_frame(with_lags(100, units=30), f"{PANEL} --controls last_y --learner ols", tmp_path), 1)
    assert "estimates" in fit_frame(with_lags(6), f"{PANEL} --controls last_d --learner ols", tmp_path)


@pytest.mark.parametrize(
    ("flags", "effects"),
    [
        ("", "C(region) + C(unit) + C(time)"),
        ("--effects unit", "C(region) + C(unit)"),
        ("--effects time", "C(region) + C(time)"),
        ("--effects named", "C(region)"),
    ],
)
def test_named_effects_add_to_those_of_the_unit_and_the_time(flags, effects, tmp_path):
    rng = np.random.default_rng(0)
    rows = projections(rng, 6, 0, units=60, effects=2).rows.assign(region=rng.integers(7, size=360))
    found = fit_frame(rows, f"{PANEL} --fixed-effects region {flags}", tmp_path)
    assert found["estimates"][0]["estimate"] == pytest.approx(smf.ols(f"y ~ d + {effects}", rows).fit().params["d"])
    assert found["clusters"] == "unit"


def test_projections_of_a_policy_that_stays_on_are_sent_to_the_event_study(tmp_path):
    rng, (unit, time) = np.random.default_rng(0), np.divmod(np.arange(6000), 15)
    d = ((time >= 7) & (unit % 2 == 0)) * 1
    rows = pd.DataFrame({"unit": unit, "time": time, "d": d, "y": d + unit % 5 + rng.normal(size=6000)})
    record = answer(fit_frame(rows, f"{PANEL} --horizons 3", tmp_path), "policy change")
    (later,) = (each for each in record["event_study"] if each["at"] == 3)
    assert later["ci_lower"] < 1 < later["ci_upper"]


@pytest.mark.parametrize(
    ("control", "is_lag"),
    [
        (lambda before, noise: before.round(), True),
        (lambda before, noise: (before - before.mean(axis=0)) / before.std(axis=0), True),
        (lambda before, noise: before + 0.3 * noise * (noise > 1), True),
        (lambda before, noise: before.mean(axis=1, keepdims=True) + 0.1 * noise, False),
    ],
    ids=["rounded", "standardised by period", "revised", "a lasting trait"],
)
def test_an_inexact_lag_is_recognised_and_a_trait_that_resembles_it_is_not(control, is_lag):
    rng = np.random.default_rng(0)
    (y, d, noise), level = rng.normal(size=(3, 300, 30)), rng.normal(size=300)
    for at in range(1, 30):
        y[:, at] += level + 0.6 * y[:, at - 1] + at / 5
    (unit, time), x = np.divmod(np.arange(1500), 5), control(y[:, 24:-1], noise[:, 25:]).ravel()
    data = y[:, 25:].ravel(), d[:, 25:].ravel(), x
    if is_lag:
        with pytest.raises(orthofit.NotEstimableError, match="earlier values of the outcome"):
            orthofit.DoubleMLPLR(learner="ols").fit(*data, unit=unit, time=time)
    else:
        result = orthofit.DoubleMLPLR(learner="ols").fit(*data, unit=unit, time=time)
        assert abs(result.theta) < 3 * result.se
