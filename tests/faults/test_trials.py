"""Experiments count their chances, balance and attrition in whatever was assigned."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from commanding import fit_frame, near
from orthofit import DoubleMLIRM, DoubleMLLATE, DoubleMLQuantile
from orthofit.analysis import Analysis, Roles, run, table_from
from orthofit.result import fit_of


def schools(seed, blocks=100, arms=(1, 0, 0, 0), effect=0.0):
    """Size raises the outcome and, by `effect`, what treatment does."""
    rng, count = np.random.default_rng(seed), blocks * len(arms)
    size = np.maximum(2, np.exp(rng.normal(1.8, 0.6, count)).astype(int))
    school, arm = np.arange(count).repeat(size), np.concatenate([rng.permutation(arms) for _ in range(blocks)])
    frame = pd.DataFrame({"school": school, "block": school // len(arms), "d": arm[school], "size": size[school]})
    frame["effect"] = effect * np.log(frame["size"])
    level = 3 + np.log(size) + 0.3 * rng.normal(size=count) + rng.normal(size=blocks).repeat(len(arms))
    return frame.assign(y=level[school] + frame.effect * (frame.d > 0) + rng.normal(size=len(school)))


def design(rows):
    return {"clusters": rows.school, "blocks": rows.block}


def codes(record):
    return {each["code"] for each in record["findings"]}


@pytest.mark.parametrize("arms", [(1, 0, 0, 0), (1, 0), (2, 1, 0, 0), (1, 1, 0, 0, 0)])
def test_blocked_cluster_trials_are_unbiased_where_size_drives_outcome_and_effect(arms):
    errors = []
    for seed in range(12):
        rows = schools(seed, 200, arms, effect=2.0)
        found = fit_of(DoubleMLIRM(learner="ols").fit(rows.y, rows.d, **design(rows))).estimates
        errors.append((found.theta[0] - rows.effect.mean()) / found.se[0])
    assert abs(np.mean(errors)) < 0.7
    assert 0.4 < np.std(errors) < 1.5


def test_the_chance_is_the_share_of_clusters_despite_gaps_filters_and_a_stray_row(tmp_path):
    rows = schools(0)
    rows.loc[rows["size"].idxmax(), "d"] ^= 1
    rows = rows.assign(y=rows.y.mask(rows.index % 5 == 0), girl=rows.index % 2)
    flags = "--outcome y --treatment d --randomised --blocks block --cluster school --filter girl is 1 --learner ols"
    assert near(fit_frame(rows, flags, tmp_path), 0, errors=2.5)
    whole = rows.fillna({"y": 5})
    found = DoubleMLIRM(learner="ols").fit(whole.y, whole.d, **design(whole))
    np.testing.assert_allclose(fit_of(found).two_arms.propensity, 0.25, atol=0.01)


def test_clusters_still_count_as_assigned_when_some_rows_have_crossed_over():
    rows = schools(0)
    d = rows.d ^ (np.random.default_rng(0).random(len(rows)) < 0.05)
    found = DoubleMLIRM(learner="ols").fit(rows.y, d, **design(rows))
    assert found.sample.sampling.assigned.name == "school"
    assert abs(found.theta) < 2.5 * found.se


def test_a_filter_that_removes_the_outcomes_code_is_attrition_too(tmp_path):
    rng = np.random.default_rng(0)
    d, y = rng.integers(2, size=1000), rng.normal(size=1000)
    rows = pd.DataFrame({"d": d, "y": np.where((d == 1) & (y < -0.5), -99, y)})
    record = fit_frame(rows, "--outcome y --treatment d --randomised --filter y 'is not' -99", tmp_path)
    assert "uneven_attrition" in codes(record)


def test_ratios_quantiles_compliers_and_weighted_rows_use_the_same_chances():
    rows = schools(1, 400)
    one_each = rows.drop_duplicates("school")
    fits = [
        DoubleMLIRM(learner="ols", scale="ratio").fit(rows.y, rows.d, **design(rows)),
        DoubleMLQuantile(learner="ols", levels=[0.5]).fit(rows.y, rows.d, **design(rows)),
        DoubleMLLATE(learner="ols").fit(rows.y, rows.d.to_numpy() * (rows.index % 4 > 0), Z=rows.d, **design(rows)),
        DoubleMLIRM(learner="ols").fit(one_each.y, one_each.d, weights=one_each["size"], blocks=one_each.block),
    ]
    assert max(abs(each.t_stat) for each in fits) < 2.5


def test_weights_that_make_up_for_a_partly_followed_arm_give_the_weighted_difference():
    rng = np.random.default_rng(0)
    d = (rng.random(2000) < 0.2) * 1
    y, weights = d + rng.normal(size=2000), np.where(d, 4.0, 1.0)
    found, test = (
        DoubleMLIRM(randomised=True).fit(y, d, weights=weights),
        stats.ttest_ind(y[d == 1], y[d == 0], equal_var=False),
    )
    assert found.t_stat == pytest.approx(test.statistic, rel=0.01)


def test_the_size_of_clusters_is_not_called_imbalanced_but_a_rigged_draw_is():
    rows = schools(2, 300)
    fair = DoubleMLIRM(learner="ols").fit(rows.y, rows.d, rows["size"], **design(rows))
    assert "not_balanced" not in {each.code for each in fair.findings}
    tilted = rows["size"] + 4 * rows.d
    rigged = DoubleMLIRM(learner="ols").fit(rows.y, rows.d, tilted, **design(rows))
    assert "not_balanced" in {each.code for each in rigged.findings}


def test_leaving_an_unbalanced_experiment_keeps_its_blocks():
    rng = np.random.default_rng(0)
    site, x = rng.integers(12, size=2400), rng.normal(size=2400)
    d = (rng.random(2400) < 0.2 + 0.04 * site + 0.15 * (x > 0)) * 1
    table = table_from({"y": d + site + x + rng.normal(size=2400), "d": d, "x": x, "site": site})
    analysis = Analysis(Roles("y", ("d",), ("x",), blocks="site"), learner="ols")
    (finding,) = (each for each in run(analysis, table).findings if each.code == "not_balanced")
    assert run(analysis.fixed(finding.fixes[0]), table).theta == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("rule", ["age > 30", "y > -1", "y present"])
def test_uneven_attrition_survives_any_filter(rule, tmp_path):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"d": rng.integers(2, size=1000), "age": rng.integers(18, 60, 1000)})
    rows["y"] = np.where(rng.random(1000) < 0.05 + 0.2 * rows.d, np.nan, rng.normal(size=1000))
    record = fit_frame(rows, f"--outcome y --treatment d --randomised --filter {rule}", tmp_path)
    assert "uneven_attrition" in codes(record)
    counted = rows[rows.age > 30] if "age" in rule else rows
    lost = ~(counted.y > -1) if rule == "y > -1" else counted.y.isna()
    expected = lost.groupby(counted.d).agg(["size", "sum"]).to_numpy().tolist()
    assert [row[1:3] for row in record["topics"]["randomisation"]["tables"][1]["rows"]] == expected


def test_attrition_by_whole_clusters_or_by_block_is_no_false_alarm():
    alarms = 0
    for seed in range(25):
        rows, rng = schools(seed, 12, (1, 1, 0, 0, 0)), np.random.default_rng([seed, 1])
        rows["y"] = rows.y.mask(rng.random(len(rows)) < rng.choice([0.0, 0.7], 60)[rows.school])
        roles = Roles("y", ("d",), cluster="school", blocks="block")
        alarms += "uneven_attrition" in {
            each.code for each in run(Analysis(roles, learner="ols"), table_from(rows)).findings
        }
    assert alarms <= 1
    site = np.arange(4000) % 2
    d, lost = rng.random((2, 4000)) < 0.1 + 0.5 * site
    table = table_from({"y": np.where(lost, np.nan, rng.normal(size=4000)), "d": d * 1, "site": site})
    found = run(Analysis(Roles("y", ("d",), blocks="site")), table)
    assert "uneven_attrition" not in {each.code for each in found.findings}
