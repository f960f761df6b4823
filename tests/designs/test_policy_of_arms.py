"""A rule that chooses among several arms, and rules after a fit on the ratio scale."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest

from app_driver import driven, set_up
from orthofit import DataError, DoubleMLIRM, NotEstimableError, SettingError, dml_plr
from orthofit.cli import main
from orthofit.reasons import NotApplicableError, Reason
from orthofit.report.heterogeneity import row_effects_exhibit
from orthofit.report.policy import policy_exhibit
from orthofit.result import fit_of

ARMS = np.array(["control", "letter", "visit"])
COLUMNS = ["age", "region"]


@pytest.fixture(scope="module")
def frame():
    """A visit is best above 45, and a letter for the younger rows in the North and the West."""
    rng, n = np.random.default_rng(0), 2400
    age, region = rng.integers(20, 60, n), rng.choice(["East", "North", "South", "West"], n)
    d = (np.outer(age - 40, [0, -0.02, 0.03]) + rng.gumbel(size=(n, 3))).argmax(axis=1)
    effects = np.array([0 * age, np.where(np.isin(region, ["North", "West"]), 2, -2), np.where(age > 45, 5, -2)])
    y = 8 + effects[d, np.arange(n)] + age / 20 + rng.normal(size=n)
    rows = {"age": age, "region": region, "arm": ARMS[d], "y": y, "best": ARMS[effects.argmax(axis=0)]}
    return pd.DataFrame(rows | {"village": np.arange(n) // 20, "weight": rng.uniform(0.5, 2, n), "number": d})


@pytest.fixture(scope="module")
def fit(frame):
    estimator = DoubleMLIRM(learner="ols", n_repeats=2)
    return estimator.fit(frame.y, frame.arm, frame[COLUMNS], clusters=frame.village, weights=frame.weight)


def test_the_planted_assignment_is_found_and_judged_against_each_single_arm(frame, fit):
    rule = fit.policy(COLUMNS, cost=0.5)
    assert rule.better and (rule.treat == frame.best).all() and (rule.assign(frame) == frame.best).all()
    assert rule.rule == (
        "Give letter where age is at most 45 and region is North or West; visit where age is above 45; and control to "
        "everyone else."
    )
    means = np.mean([[score.response for score in each.scores] for each in fit_of(fit).effects], axis=0)
    net = means - [[0], [0.5], [0.5]]
    value = net[np.searchsorted(ARMS, rule.treat), np.arange(len(frame))]
    differences = np.vstack([value - net, net[1:] - net[0]])[:, rule.judging]
    assert rule.gains.theta == pytest.approx(np.average(differences, axis=1, weights=frame.weight[rule.judging]))
    assert pickle.loads(pickle.dumps(rule)).rule == rule.rule and "every single arm" in repr(rule)


def test_costs_by_level_direction_and_numbered_arms(frame, fit):
    assert set(fit.policy(COLUMNS, cost={"letter": 0, "visit": 9}).treat) == {"control", "letter"}
    shifted = fit.policy(COLUMNS, cost={"control": 1, "letter": 1.5, "visit": 1.5})
    assert shifted.gains.theta == pytest.approx(fit.policy(COLUMNS, cost=0.5).gains.theta)
    dear = fit.policy(COLUMNS, cost=20)
    assert dear.rule == "Give everyone control." and not dear.better
    assert "None stood out" in policy_exhibit(fit_of(fit), dear).reading
    lower = DoubleMLIRM(learner="ols").fit(-frame.y, frame.number, frame[COLUMNS])
    rule = lower.policy(COLUMNS, cost={1: 0.5, 2.0: 0.25}, lower_is_better=True)
    assert (ARMS[rule.treat.astype(int)] == frame.best).all()
    assert "0.500 for arm 1, 0.250 for arm 2" in policy_exhibit(fit_of(lower), rule).reading
    for cost in ({"letter": 1}, {"letter": 1, "visit": 1, "call": 1}, {}):
        with pytest.raises(SettingError, match="Give a cost for each of 'letter'"):
            fit.policy(COLUMNS, cost=cost)
    with pytest.raises(SettingError, match="The cost of 'visit'"):
        fit.policy(COLUMNS, cost={"letter": 1, "visit": np.nan})


def test_one_cost_needs_to_know_which_arm_is_untreated(frame):
    colours = frame.arm.map({"control": "red", "letter": "blue", "visit": "green"})
    result = DoubleMLIRM(learner="ols").fit(frame.y, colours, frame[COLUMNS])
    with pytest.raises(DataError, match="which arm is untreated"):
        result.policy(COLUMNS, cost=0.5)
    assert (
        (result.policy(COLUMNS, cost={"red": 0, "blue": 1, "green": 1}).treat == "red") == (frame.best == "control")
    ).all()


def test_other_models_of_the_same_arms_find_the_same_rule(frame):
    data = frame.y, frame.arm, frame[COLUMNS]
    for result in (dml_plr(*data, learner="ols"), DoubleMLIRM(learner="ols", randomised=True).fit(*data)):
        assert (result.policy(COLUMNS).treat == frame.best).all()
    outcomes = pd.DataFrame({"y": frame.y.mask(frame.index < 5), "weight": frame.weight})
    gaps = DoubleMLIRM(learner="ols").fit(outcomes, *data[1:]).policy(COLUMNS)
    assert (gaps.treat == frame.best.mask(frame.index < 5, "")).all()


@pytest.mark.parametrize("estimand", ["ate", "att"])
def test_a_ratio_has_the_rule_and_the_row_effects_of_the_difference(frame, estimand):
    rows = frame[frame.arm != "letter"][:500]
    difference, ratio = (
        DoubleMLIRM(2, "ols", estimand=estimand, scale=scale).fit(rows.y, rows.arm, rows.age)
        for scale in ("difference", "ratio")
    )
    rule = ratio.policy(["age"], cost=1)
    assert rule.gains.theta == pytest.approx(difference.policy(["age"], cost=1).gains.theta) and rule.better
    assert "differences, not ratios" in policy_exhibit(fit_of(ratio), rule).reading
    found = ratio.heterogeneity()
    assert found.methods["dr"].effects == pytest.approx(difference.heterogeneity().methods["dr"].effects)
    assert "differences, not ratios" in " ".join(row_effects_exhibit(found).tables[0].notes)


def test_refusals_give_a_statistical_reason(frame, fit):
    amount = dml_plr(frame.y, frame.weight, frame.age, learner="ols")
    two = dml_plr(frame.y, frame[["weight", "number"]], frame.age, learner="ols")
    for ask, reason in (
        (lambda: amount.policy(["age"]), Reason.NEEDS_ARMS),
        (lambda: two.policy(["age"]), Reason.SEVERAL_EFFECTS),
        (two.heterogeneity, Reason.SEVERAL_EFFECTS),
        (fit.heterogeneity, Reason.SEVERAL_EFFECTS),
    ):
        with pytest.raises(NotApplicableError) as refusal:
            ask()
        assert refusal.value.reason is reason
    decided = frame.arm.mask(frame.age + 8 * frame.weight > 55, "visit").mask(
        lambda arm: (arm == "visit") & (frame.age < 35), "letter"
    )
    with pytest.raises(NotEstimableError, match="Overlap fails"):
        dml_plr(frame.y, decided, frame.age, learner="ols").policy(["age"])


def test_the_command_reports_saves_and_replays_the_rule(frame, tmp_path, capsys):
    frame.replace("visit", "=visit").to_csv(path := tmp_path / "data.csv", index=False)
    saved, report, rows = (str(tmp_path / name) for name in ("saved.json", "report.html", "rows.csv"))
    words = ["fit", str(path), "--outcome", "y", "--treatment", "arm", "--controls", "age", "--learner", "ols"]
    asked = ["--model", "irm", "--policy", *COLUMNS, "--cost", "0.5", "--save", saved, "--report", report]
    assert main([*words, *asked, "--rows", rows, "--format", "json"]) == 0
    rule = json.loads(capsys.readouterr().out)["policy"]
    assert rule["better"] and rule["costs"] == {"control": 0, "letter": 0.5, "=visit": 0.5}
    assert [group["arm"] for group in rule["groups"]] == ["=visit", "letter", "control"]
    assert (pd.read_csv(rows)["arm by the rule"] == frame.best.replace("visit", "'=visit")).all()
    assert "beats every single arm" in (tmp_path / "report.html").read_text()
    assert main(["run", saved, str(path)]) == 0 and rule["rule"] in " ".join(capsys.readouterr().out.split())


@driven
async def test_the_page_shows_the_rule_and_the_bounds_of_a_ratio(frame):
    app = await set_up(
        frame.rename(columns={"arm": "d", "age": "x1", "weight": "x2", "village": "x3"}).to_csv().encode()
    )
    await app.set(model="irm", learner="ols")
    await app.set(scale="ratio")
    await app.estimate()
    await app.set(policy=["x1", "region"])
    for tab in app.store.result.tabs():
        await app.tab(tab)
    assert "visit where x1 is above 45" in app.store.result.parts["policy"].reading
    assert "bring the estimate to 1.00" in app.store.result.parts["sensitivity"].reading
    assert app.store.result.answer.robustness.startswith("For letter vs control, a hidden confounder")
