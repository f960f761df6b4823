"""Experiments with a unit, a time or fixed effects."""

import follow_ups_sampling as designs
import numpy as np
import pandas as pd
import pytest
from draws import covers

from app_driver import driven, set_up
from commanding import answer, command, fit_frame, near
from orthofit import DoubleMLIRM, NotEstimableError, estimate
from orthofit_app.state.placement import placed

TRIAL = "--outcome y --treatment d --controls x --learner ols --randomised"


def wedge(seed=0):
    rng = np.random.default_rng(seed)
    unit, time = designs.grid(24, 5, 4)
    return pd.DataFrame(designs.trial_table(rng, unit, time, time > rng.permutation(24)[unit] % 4, spread=0.3))


def codes(result):
    return {finding.code for finding in result.findings}


@pytest.mark.parametrize("design", designs.TRIALS, ids=lambda design: design.__name__)
def test_the_estimate_is_unbiased_and_its_interval_covers(design):
    results = [design(np.random.default_rng([1, draw])) for draw in range(40)]
    errors = np.array([each.theta - 1 for each in results])
    assert abs(errors.mean()) < 3 * errors.std() / np.sqrt(len(errors))
    assert np.mean([covers(each, 1.0) for each in results]) >= 0.85


def test_a_stepped_wedge_is_the_mean_of_the_differences_within_its_mixed_periods():
    table = wedge()
    means = table.groupby(["time", "d"]).y.mean().unstack().dropna()
    found = estimate(table, "y", "d", randomised=True, time="time")
    assert found.theta == pytest.approx((means[1] - means[0]).mean())
    assert found.n_obs == 24 * 3 * 4
    assert "one_arm_periods" in codes(found)


def test_site_effects_give_the_same_as_blocks_and_imply_no_clusters():
    table = wedge().query("0 < time < 4")
    as_effects, as_blocks = (
        designs.fitted(table, randomised=True, **{role: "time"}) for role in ("fixed_effects", "blocks")
    )
    assert (as_effects.theta, as_effects.se) == (as_blocks.theta, as_blocks.se)
    assert as_effects.sample.clustering is None


def test_a_unit_gives_the_same_as_clusters_and_its_own_effects_absorb_nothing():
    table = wedge().assign(d=lambda own: own.unit % 2)
    clustered = designs.fitted(table, randomised=True, cluster="unit")
    found = DoubleMLIRM(learner="ols", randomised=True).fit(
        table.y, table.d, table.x, unit=table.unit, fixed_effects=table.unit
    )
    assert (found.theta, found.se) == pytest.approx((clustered.theta, clustered.se))
    assert "effect_not_absorbed" in codes(found)


def test_a_baseline_wave_narrows_the_interval():
    unit, time = designs.grid(100, 2)
    table = pd.DataFrame(designs.trial_table(np.random.default_rng(0), unit, time, unit % 2 * time, spread=4.0))
    whole, later = (designs.fitted(own, randomised=True, unit="unit", time="time") for own in (table, table[time > 0]))
    assert whole.n_obs == later.n_obs == 100
    assert whole.se < later.se / 2


def test_the_result_says_what_a_missing_time_or_an_unmarked_baseline_would_do():
    table = wedge()
    assert "arms_change_over_time" in codes(designs.fitted(table, randomised=True, unit="unit"))
    by_group = designs.fitted(table.assign(d=table.unit % 2), randomised=True, unit="unit", time="time")
    assert "all_periods_count" in codes(by_group)


def test_a_treatment_that_starts_everywhere_at_once_is_refused():
    with pytest.raises(NotEstimableError, match="No period of 'time' has every arm"):
        designs.fitted(wedge().assign(d=lambda own: own.time > 2), randomised=True, unit="unit", time="time")


@pytest.mark.parametrize("role", ["--fixed-effects", "--blocks"])
def test_comparing_within_the_assigned_units_is_refused_with_a_remedy_that_works(role, tmp_path):
    refusal = fit_frame(wedge(), f"{TRIAL} --time time {role} unit", tmp_path)
    assert "no other arm there" in str(refusal["refusal"])
    assert near(answer(refusal, "Cluster by 'unit'"), 1.0)


def test_a_saved_trial_replays(tmp_path):
    saved = tmp_path / "analysis.json"
    first = fit_frame(wedge(), f"{TRIAL} --unit unit --time time --save {saved}", tmp_path)
    assert command(["run", saved, tmp_path / "table.csv", "--format", "json"])["estimates"] == first["estimates"]


@driven
async def test_the_page_takes_a_unit_and_a_time_without_showing_them_at_first():
    table = wedge().rename(columns={"x": "x1"}).assign(x2=lambda own: own.x1**2, x3=lambda own: own.x1**3)
    app = await set_up(table.to_csv(index=False).encode())
    await app.set(design="experiment", controls=["x1"], learner="ols")
    assert placed(app.store.analysis, "roles") == ["blocks"]
    assert {"unit", "time", "fixed_effects"} <= set(placed(app.store.analysis, "more roles"))
    await app.set(unit="unit", time="time")
    await app.estimate()
    expected = designs.fitted(wedge(), randomised=True, unit="unit", time="time")
    assert app.estimates.theta[0] == pytest.approx(expected.theta)
