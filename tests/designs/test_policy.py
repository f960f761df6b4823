"""Whom to treat: an exact search, an honest value, and rules that name no one."""

import json
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from orthofit import DoubleMLIRM, DoubleMLIV, NotEstimableError, SettingError, dml_plr
from orthofit.cli import main
from orthofit.data.column import Column
from orthofit.postestimation.policy_learning import learn_policy
from orthofit.postestimation.policy_scores import effect_scores
from orthofit.postestimation.policy_tree import Binned, best_tree, cut_points
from orthofit.postestimation.varying import named_column
from orthofit.result import fit_of
from orthofit.spec.settings import FollowUps
from orthofit.work import complete


@pytest.fixture(scope="module")
def frame():
    rng, n = np.random.default_rng(0), 1500
    age, region = rng.integers(20, 60, n), rng.choice(["East", "North", "South", "West"], n)
    d = (rng.random(n) < 0.2 + age / 150) * 1.0
    effect = np.where((age > 35) & np.isin(region, ["North", "West"]), 3.0, -1.0)
    columns = {"age": age, "region": region, "d": d, "effect": effect, "y": effect * d + age / 20 + rng.normal(size=n)}
    return pd.DataFrame(columns | {"village": np.arange(n) // 25, "weight": rng.uniform(0.5, 2, n)})


@pytest.fixture(scope="module")
def fit(frame):
    rows = {"clusters": frame.village, "weights": frame.weight}
    return DoubleMLIRM(learner="ols").fit(frame.y, frame.d, frame[["age", "region"]], **rows)


@pytest.mark.parametrize("others", [1, 3])
@pytest.mark.parametrize("seed", range(4))
def test_the_search_finds_the_best_of_all_trees(seed, others):
    rng, n, least = np.random.default_rng(seed), 120, 8
    number, level, gains = rng.integers(0, 6, n) * 1.0, rng.integers(0, 4, n) * 1.0, rng.normal(size=(others, n))
    splits = [number <= cut for cut in range(5)]
    splits += [np.isin(level, some) for size in (1, 2) for some in combinations(range(4), size)]

    def best(rows, depth):
        own = max(*gains[:, rows].sum(axis=1), 0) if rows.sum() >= least else -np.inf
        return max(
            [own, *(best(rows & side, depth - 1) + best(rows & ~side, depth - 1) for side in splits * (depth > 0))]
        )

    columns = Column("number", "number", number), Column("level", "category", level, tuple("abcd"))
    binned = [Binned.of(each, np.ones(n, bool)) for each in columns]
    for depth in (1, 2):
        leaves = best_tree(binned, np.arange(n), gains, depth, least)
        inside = [np.all([bins[binned[at].codes] for at, bins in leaf.items()], axis=0) for leaf in leaves]
        assert (np.sum(inside, axis=0) == 1).all()
        assert sum(max(*gains[:, own].sum(axis=1), 0) for own in inside) == pytest.approx(best(np.ones(n, bool), depth))


def test_a_planted_rule_is_found_and_valued_on_whole_clusters_that_did_not_choose_it(frame, fit):
    rule = fit.policy(frame[["age", "region"]], cost=0.5)
    assert rule.better and (rule.treat == (frame.effect > 0)).all()
    assert "age is above 35" in rule.rule and "region is North or West" in rule.rule
    assert (rule.assign(frame) == rule.treat).all()
    assert (frame.assign(judging=rule.judging).groupby("village").judging.nunique() == 1).all()
    own = frame.assign(gain=(fit_of(fit).effects[0].scores[0].response - 0.5) * rule.treat)[rule.judging]
    assert rule.gains.theta[0] == pytest.approx(np.average(own.gain, weights=own.weight))
    without = [np.average(rest.gain, weights=rest.weight) for rest in (own[own.village != v] for v in set(own.village))]
    assert rule.gains.se[0] == pytest.approx(np.linalg.norm(without - rule.gains.theta[0]))
    assert rule.gains.theta[0] - rule.gains.theta[1] == pytest.approx(rule.curve.theta[-1])


def test_the_judging_rows_have_no_say_in_the_rule(frame, fit):
    gains, costs = complete(effect_scores(fit_of(fit))), {"0": 0.0, "1": 0.0}
    columns = [named_column(fit_of(fit), "age"), named_column(fit_of(fit), "region")]
    rule = learn_policy(fit_of(fit), gains, columns, FollowUps(), costs)
    (scores,) = gains.scores
    reversed_there = replace(scores, response=scores.response * np.where(rule.judging, -9, 1))
    other = learn_policy(fit_of(fit), gains._replace(scores=[reversed_there]), columns, FollowUps(), costs)
    assert other.rule == rule.rule and rule.better and not other.better


def test_cost_direction_depth_and_the_partially_linear_model(frame, fit):
    assert fit.policy(["age", "region"], cost=10).rule == "Treat no one."
    assert not fit.policy(["age", "region"], cost=-10).better
    assert len(fit.policy(["age", "region"], depth=1).groups) == 2
    lower = dml_plr(-frame.y, 10 * frame.d, frame[["age", "region"]], learner="ols")
    assert (lower.policy(["age", "region"], lower_is_better=True).treat == (frame.effect > 0)).all()
    spare = lower.policy(["age", "region"])
    assert spare.rule.startswith("Treat everyone except") and spare.assign({"age": [50], "region": ["Moon"]})[0]


def test_a_rule_is_seldom_declared_better_when_the_effect_equals_the_cost():
    rng, declared = np.random.default_rng(1), []
    for _ in range(100):
        x, d = rng.normal(size=(300, 2)), rng.integers(0, 2, 300)
        result = DoubleMLIRM(2, "ols").fit(d + x[:, 0] + rng.normal(size=300), d, x)
        declared.append(result.policy(x, cost=1.0).better)
    assert np.mean(declared) <= 0.06


def test_no_rare_level_or_value_is_named(frame, fit):
    rng = np.random.default_rng(2)
    for values in (rng.lognormal(10, 1, 500), rng.poisson(40, 150) * 1.0, 1e9 + np.arange(300), rng.random(80) / 1e8):
        cuts = cut_points(values)
        assert len(cuts) > 10 and not any(0 < np.count_nonzero(values == cut) < 5 for cut in cuts)
    jobs = np.where(frame.effect > 0, "common", frame.region).astype(object)
    jobs[np.flatnonzero(frame.effect > 0)[:280]] = [f"rare {row // 4}" for row in range(280)]
    counts = pd.Series(jobs).value_counts()
    rule = fit.policy({"job": jobs})
    named = {level for group in rule.groups for each in group.conditions for level in each.levels}
    assert counts.min() < 5 <= counts[list(named)].min() and rule.better and "job is neither" in rule.rule
    assert (rule.assign({"job": jobs}) == rule.treat).all()


def test_refusals(frame, fit):
    for columns in (frame.y * 2, frame.d, (frame.y > 2).rename("high")):
        with pytest.raises(SettingError, match="comes from the outcome or a treatment"):
            fit.policy(columns)
    with pytest.raises(SettingError, match="depth"):
        fit.policy(["age"], depth=3)
    with pytest.raises(SettingError, match="not among the controls"):
        fit.policy(["height"])
    with pytest.raises(SettingError, match="two values"):
        dml_plr(frame.y, frame.weight, frame.age, learner="ols").policy(["age"])
    with pytest.raises(SettingError, match="instrument"):
        DoubleMLIV(learner="ols").fit(frame.y, frame.d, frame.age, Z=frame.d + frame.weight).policy(["age"])
    with pytest.raises(NotEstimableError, match="Overlap fails"):
        dml_plr(frame.y, (frame.age + 8 * frame.weight > 50).rename("t"), frame.age, learner="ols").policy(["age"])
    with pytest.raises(NotEstimableError, match="5 clusters"):
        dml_plr(frame.y, frame.d, frame.age, learner="ols", clusters=frame.village % 8).policy(["age"])


def test_the_command_reports_saves_and_replays_the_rule(frame, tmp_path, capsys):
    frame.to_csv(path := tmp_path / "data.csv", index=False)
    saved, report, rows = (str(tmp_path / name) for name in ("saved.json", "report.tex", "rows.csv"))
    words = ["fit", str(path), "--outcome", "y", "--treatment", "d", "--controls", "age", "--learner", "ols"]
    asked = ["--policy", "age", "region", "--cost", "0.5", "--save", saved, "--report", report, "--rows", rows]
    assert main([*words, *asked, "--format", "json"]) == 0
    rule = json.loads(capsys.readouterr().out)["policy"]
    assert rule["better"] and rule["n_choosing"] + rule["n_judging"] == len(frame)
    assert (pd.read_csv(rows)["treated by the rule"] == (frame.effect > 0)).all()
    assert "Policy learning with observational data" in (tmp_path / "report.tex").read_text()
    assert main(["run", saved, str(path)]) == 0 and rule["rule"] in capsys.readouterr().out
    assert main([*words, "--policy", "weight"]) == 0 and "No rule on weight is shown" in capsys.readouterr().out
    assert main([*words, "--cost", "1"]) == 2
    assert main([*words, "--derive", "s", "square", "y", "--policy", "s"]) == 2
    assert "comes from the outcome" in capsys.readouterr().err
