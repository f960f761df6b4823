"""Subgroups, slopes, influence, balance and bounds for a policy change."""

import pickle

import follow_ups_did as planted
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import orthofit
from commanding import command, fit_frame
from orthofit import sections
from orthofit.reasons import NotApplicableError
from orthofit.result import fit_of
from orthofit.work import complete
from panels import NEVER


def staggered(units=120, periods=5, per_period=1, seed=0, noise=0.5, level=1.0, starts=(2, 3, NEVER, NEVER)):
    """The effect is 1, or 2 in the south, plus half the size. Trends differ by both, and so does who is treated."""
    rng = np.random.default_rng(seed)
    start = np.resize(starts, units)
    unit, year = np.divmod(np.repeat(np.arange(units * periods), per_period), periods)
    if per_period > 1:
        unit, year = rng.integers(units, size=len(unit)), rng.integers(periods, size=len(unit))
    owner, is_treated = unit if per_period == 1 else np.arange(len(unit)), start[unit] < NEVER
    south = rng.random(len(unit))[owner] < 0.4 + 0.2 * is_treated
    size, x = rng.normal(size=(2, len(unit)))[:, owner] + 0.5 * is_treated
    d = year >= start[unit]
    y = level * rng.normal(size=units)[unit] + year * (south + size) + d * (1 + south + size / 2)
    columns = {"unit": unit, "year": 2000 + year, "start": start[unit], "d": d * 1, "size": size, "x": x}
    columns |= {"region": np.where(south, "south", "north"), "state": unit % 41, "w": rng.uniform(1, 3, units)[unit]}
    return pd.DataFrame(columns | {"y": y + noise * rng.normal(size=len(y))})


def did(rows, controls=(), **options):
    return orthofit.estimate(rows, "y", "d", list(controls), model="did", unit="unit", time="year", **options)


def section(result, key):
    return complete(sections.exhibit(fit_of(result), key))


KINDS = {
    "panel": lambda: (staggered(), {}),
    "unbalanced, weighted": lambda: (staggered().sample(frac=0.85, random_state=0), {"weights": "w"}),
    "clustered": lambda: (staggered(), {"cluster": "state", "comparison": "never"}),
    "many rows": lambda: (staggered(24, per_period=20, level=8.0), {}),
    "cross-sections": lambda: (staggered(24, per_period=30, level=0.0, seed=3), {}),
}


@pytest.mark.parametrize("kind", KINDS)
def test_without_controls_a_subgroup_has_the_estimate_of_its_rows_alone(kind):
    rows, options = KINDS[kind]()
    result = did(rows, **options)
    found = result.gate("region")
    assert found.added_controls == ()
    for place, (_, own) in enumerate(rows.groupby("region")):
        alone = did(own, **options)
        assert (found.theta[place], found.se[place]) == pytest.approx((alone.theta, alone.se), rel=1e-8)
        assert found.df[place] == pytest.approx(alone.df, rel=0.25)


def test_the_counts_are_of_treated_units():
    rows = staggered()
    found = did(rows, subgroups="region")
    assert found.gate("region").counts == tuple(rows[rows.d == 1].groupby("region").unit.nunique())
    assert "Treated units" in found.summary()
    assert pickle.loads(pickle.dumps(found.gate("region"))).counted == "Treated units"


@pytest.mark.parametrize("kind", ["panel", "unbalanced, weighted", "clustered"])
def test_the_slope_on_an_indicator_is_the_gap_between_its_groups(kind):
    rows, options = KINDS[kind]()
    result = did(rows, **options).with_inference(vcov="hc0")
    groups, line = result.gate("region"), result.blp("region")
    gap = np.array([-1, 1])
    assert line.theta == pytest.approx([groups.theta[0], gap @ groups.theta])
    assert line.se == pytest.approx([groups.se[0], np.sqrt(gap @ groups.vcov @ gap)])


def test_that_gap_and_that_slope_both_allow_for_the_slope_of_a_second_policy():
    rows = staggered().assign(south=lambda rows: (rows.region == "south") * 1)
    rows["other"] = ((rows.unit < 24) & (rows.year > 2001) & (rows.unit % 4 < 2 + (rows.unit < 4))) * 1.0
    result = did(rows, ["south", "other"], changing_controls="adjust", learner="ols", vcov="hc0")
    groups, line, gap = result.gate("south"), result.blp("south"), np.array([-1, 1])
    assert line.se[1] == pytest.approx(np.sqrt(gap @ groups.vcov @ gap), rel=1e-5)
    # The slope's jackknifed terms do not quite sum to zero, which moves an average of cells very slightly.
    assert line.theta[1] == pytest.approx(gap @ groups.theta, abs=1e-3)
    for vcov in ("jackknife", "cluster", "hc1"):
        other = result.with_inference(vcov=vcov)
        assert [other.theta, *other.gate("south").theta] == pytest.approx([result.theta, *groups.theta], abs=1e-12)


@pytest.mark.parametrize(
    "design",
    [
        planted.policy_subgroups_of_lone_cohorts,
        planted.policy_subgroups_in_few_states,
        planted.policy_slopes,
        planted.policy_bounds_in_two_periods,
    ],
)
def test_intervals_hold_planted_truths(design):
    assert np.mean([design(np.random.default_rng(seed)) for seed in range(30)]) >= 0.9


def test_in_two_periods_a_slope_is_that_of_a_regression_of_changes():
    rows = staggered(40, 2, starts=(1, NEVER))
    changes = rows[rows.year == 2001].assign(change=rows.y.diff())
    ols = smf.ols("change ~ d * size", changes).fit(cov_type="HC0")
    found = did(rows, vcov="hc0").blp("size")
    assert found.theta == pytest.approx(ols.params[["d", "d:size"]].to_numpy())
    assert found.se == pytest.approx(ols.bse[["d", "d:size"]].to_numpy())


@pytest.mark.parametrize("per_period", [1, 10])
def test_without_noise_slopes_and_curves_are_exact_although_the_trend_bends(per_period):
    rows = staggered(200 // per_period, per_period=per_period, noise=1e-6, level=0.0)
    rows["y"] -= (rows.region == "south") * (rows.d + rows.year - 2000)
    curve = did(rows).effect_curve("size")
    assert curve.theta == pytest.approx(1 + curve.grid / 2, abs=1e-3)
    rows["y"] += (rows.year - 2000) * rows["size"] ** 2
    assert did(rows).blp("size").theta == pytest.approx([1, 0.5], abs=1e-4)


def test_with_controls_the_groups_are_adjusted_for_in_a_new_fit():
    rows = staggered(600, noise=0.1)
    found = did(rows, ["size"], learner="ols").gate("region")
    truth = 1 + np.arange(2) + rows[rows.d == 1].groupby("region")["size"].mean().to_numpy() / 2
    assert found.added_controls == ("region",)
    assert found.theta == pytest.approx(truth, abs=0.05)


def test_two_small_groups_in_two_periods_let_each_subgroup_have_its_own_trend():
    rows = staggered(2, 2, per_period=80, noise=0.05, starts=(1, NEVER))
    rows["y"] += 2 * rows.x - rows["size"] * (rows.year - 2000 + rows.d / 2)
    result = did(rows, ["x"], learner="ols")
    assert "controls_shared" in {each.code for each in result.findings}
    assert result.gate("region").theta == pytest.approx([1, 2], abs=0.2)
    assert result.sensitivity().theta_lower < result.theta
    base = rows[rows.year == 2000]
    gap = base.x[base.start == 1].mean() - base.x[base.start == NEVER].mean()
    assert result.balance().before == pytest.approx([gap / base.x.std(ddof=0)], rel=0.05)
    assert result.overlap() is None
    with pytest.raises(NotApplicableError, match="too small to learn a propensity"):
        section(result, "overlap")


def test_a_modifier_that_changes_is_held_at_its_value_before_any_treatment():
    rows = staggered()
    rows["later"] = rows["size"] * (rows.year - 2000) + 5 * rows.d
    result = did(rows)
    assert result.blp("later").names == ("Intercept", "later in 2001")
    assert result.blp("later").theta == pytest.approx(result.blp("size").theta)
    assert result.gate("later", quantiles=2).theta == pytest.approx(result.gate("size", quantiles=2).theta)
    assert "later in 2001" in did(rows, ["x"], learner="ols", subgroups="later", quantiles=2).summary()


@pytest.mark.parametrize(
    ("column", "cause"), [("year", "event study"), ("start", "effects by cohort"), ("d", "treatm")]
)
def test_the_time_the_cohort_and_the_treatment_are_refused_as_modifiers(column, cause):
    result = did(staggered().replace({"start": {NEVER: 0}}))
    for follow_up in (result.gate, result.blp):
        with pytest.raises(orthofit.SettingError, match=cause):
            follow_up(column)


def test_groups_and_terms_without_enough_units_are_refused():
    rows = staggered()
    is_treated = rows.start < NEVER
    rows["few_treated"] = np.where(rows.unit < np.where(is_treated, 8, 60), "a", "b")
    rows["few_others"] = np.where(rows.unit < np.where(is_treated, 60, 3), "a", "b")
    result = did(rows, comparison="never")
    with pytest.raises(orthofit.NotEstimableError, match="fewer than 5 treated units for 'a'"):
        result.gate("few_treated")
    with pytest.raises(orthofit.NotEstimableError, match="fewer than 5 untreated units to compare with for 'a'"):
        result.gate("few_others")
    with pytest.raises(orthofit.NotEstimableError, match="fewer than 5 untreated units to compare with for 'a'"):
        result.blp("few_others")
    with pytest.raises(orthofit.NotEstimableError, match="too few comparison units"):
        result.blp((rows.few_others == "a") * 1.0)
    with pytest.raises(orthofit.NotEstimableError, match="rest on one treated unit"):
        result.blp((rows.unit.isin([0, 2, 3, 6, 7]) * 1.0).rename("rare"))


@pytest.mark.parametrize(("kind", "column"), [("panel", "unit"), ("clustered", "state"), ("many rows", "unit")])
def test_the_influential_units_are_named_with_what_dropping_them_does(kind, column):
    rows, options = KINDS[kind]()
    rows[column] = "No. " + rows[column].astype(str)
    result = did(rows, **options)
    shown = section(result, "influence")
    by_label = pd.Series(result.influence, rows.index).groupby(rows[column]).sum()
    for label, _, _, change, _ in shown.row_tables[0].rows[:3]:
        refitted = did(rows[rows[column] != label], **options).theta - result.theta
        assert change.value == pytest.approx(refitted, rel=0.12)
        assert -by_label[label] == pytest.approx(refitted, rel=0.25)
    assert "No. " not in repr(shown.without_rows())


def test_balance_compares_the_base_period_before_and_after_the_odds_weights():
    rows = staggered(1500, 2, starts=(1, NEVER))
    rows["x"] += 3 * rows.d
    result, base = did(rows, ["size", "x"], learner="ols", changing_controls="base"), rows[rows.year == 2000]
    found, treated = result.balance(), base.start == 1
    controls = base[["size", "x"]]
    assert found.before == pytest.approx((controls[treated].mean() - controls[~treated].mean()) / controls.std(ddof=0))
    assert np.abs(found.after).max() < 0.05
    assert result.overlap().counts == (750, 750)
    assert "base period" in section(result, "balance").reading


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_data_has_balance_overlap_and_bounds(kind):
    rows, options = KINDS[kind]()
    result = did(rows, ["size", "x"], learner="ols", **options)
    found, bounds = result.balance(), result.sensitivity()
    assert abs(found.after[0]) < found.before[0] / 2
    assert 0 < result.overlap().worth <= 1
    assert bounds.ci_lower < bounds.theta_lower < result.theta < bounds.theta_upper < bounds.ci_upper
    assert result.benchmark("size").cf_y > 0.2 > result.benchmark("x").cf_y


def test_overlap_leaves_out_a_cohort_that_is_too_small_for_a_propensity():
    result = did(staggered(60, starts=[2] * 20 + [3] * 4 + [NEVER] * 36), ["x"], learner="ols", comparison="never")
    assert result.overlap().counts == (36, 20)
    assert "too few units for a propensity" in section(result, "balance").reading


def test_without_controls_balance_is_empty():
    rows = staggered()
    assert did(rows).balance().names == ()
    assert orthofit.estimate(rows, "y", "d", design="experiment").balance().names == ()


def test_newey_west_is_refused_since_it_would_give_no_standard_error():
    with pytest.raises(orthofit.SettingError, match="comparisons cancel"):
        did(staggered(), vcov="newey_west")


def test_the_top_lines_quote_the_bounds_only_on_request():
    rows = staggered()
    assert "hidden confounder" not in did(rows).summary()
    assert "leftover variance of the outcome's change" in did(rows, cf_y=0.1).summary()


def test_the_command_reports_and_replays_the_follow_ups_without_naming_a_unit(tmp_path):
    rows = staggered()
    rows["unit"] = "Works " + rows.unit.astype(str)
    saved, report = tmp_path / "saved.json", tmp_path / "report.html"
    flags = "--outcome y --treatment d --controls x --unit unit --time year --model did --learner ols"
    asked = f"--subgroups region --modifiers size --benchmarks x --save {saved} --report {report}"
    record = fit_frame(rows, f"{flags} {asked}", tmp_path)
    again = command(["run", saved, tmp_path / "table.csv", "--format", "json"])
    assert again["sensitivity"] == record["sensitivity"]
    assert record["sensitivity"]["rv"] == pytest.approx(did(rows, ["x"], learner="ols").sensitivity().rv)
    text = report.read_text("utf-8")
    assert all(words in text for words in ("Treated units", "Influential units", "Balance", "Hidden confounding"))
    assert "Works " not in text
