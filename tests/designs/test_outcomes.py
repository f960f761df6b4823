"""Several outcomes: each as if alone, less work, and p-values that hold for the family."""

import json
import pickle
from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest

from orthofit import DataError, DoubleML, NotEstimableError, SettingError, dml_plr
from orthofit.analysis import Analysis, Label, Roles, from_json, run, table_from, to_json
from orthofit.analysis.running import result_of, stamped
from orthofit.cli import main
from orthofit.postestimation.outcomes import step_down
from orthofit.result import fit_of

OUTCOMES = ["pay", "hours", "mood"]


@pytest.fixture(scope="module")
def frame():
    rng, n = np.random.default_rng(0), 400
    x, shared = rng.normal(size=(2, n))
    z, firm, year = rng.integers(0, 2, n), np.arange(n) // 8, np.arange(n) % 8
    d = (0.3 * x + 1.5 * z + rng.normal(size=n) > 0.7) * 1.0
    columns = {"x": x, "z": z, "d": d, "firm": firm, "year": year, "policy": (firm % 2 == 0) * (year >= 4) * 1.0}
    columns |= {"pay": 1000 * (d + x + shared), "hours": x + shared + rng.normal(size=n) / 2}
    return pd.DataFrame(columns | {"mood": np.where((firm < 3) | (np.arange(n) % 13 == 0), np.nan, shared**3 + z * x)})


@pytest.mark.parametrize(
    ("model", "learner", "roles"),
    [
        ("plr", "lasso", {"clusters": "firm"}),
        ("plr", "ridge", {"fixed_effects": "firm"}),
        ("irm", "ols", {}),
        ("late", "ols", {"Z": "z"}),
        ("eplm", "auto", {}),
        ("did", "ols", {"unit": "firm", "time": "year"}),
        ("lp", "ols", {"unit": "firm", "time": "year"}),
    ],
)
def test_each_outcome_gets_what_it_would_alone_on_its_own_rows(frame, model, learner, roles):
    estimator = DoubleML(model, learner=learner, **({"horizons": 1, "control_lags": 1} if model == "lp" else {}))

    def fitted(rows, outcome):
        given = {role: rows[name] for role, name in roles.items()}
        return estimator.fit(rows[outcome], rows["policy" if model == "did" else "d"], rows[["x"]], **given)

    family, alone = fitted(frame, OUTCOMES), [fitted(frame.dropna(subset=name), name) for name in OUTCOMES]
    for name in ("theta", "se", "ci_lower", "p_value"):
        np.testing.assert_allclose(getattr(family, name), np.hstack([getattr(each, name) for each in alone]), 1e-5)
    assert [each.n_obs for each in family.by_outcome] == [each.n_obs for each in alone]
    assert (family.p_value <= family.p_adjusted).all()
    np.testing.assert_allclose(family.vcov.diagonal(), family.se**2)
    assert "Adjusted p" in family.summary() and "For mood: 'mood' is missing in" in family.summary()


def test_the_default_learner_searches_for_each_outcome_as_it_would_alone(frame):
    rows = frame[:120]
    family = dml_plr(rows[OUTCOMES[:2]], rows.d, rows.x, n_folds=2, n_repeats=1)
    assert family.theta[1] == dml_plr(rows.hours, rows.d, rows.x, n_folds=2, n_repeats=1).theta


def test_outcomes_with_the_same_rows_share_every_task(frame):
    def tasks(*further):
        analysis = Analysis(Roles("pay", ("d",), ("x",), further_outcomes=further), model="irm", learner="lasso")
        return pickle.loads(pickle.dumps(next(result_of(analysis, table_from(frame))).tasks))

    assert (len(tasks()), len(tasks("hours")), len(tasks("hours", "mood"))) == (3, 3, 6)


def test_covariance_is_that_of_the_stacked_influence_in_matching_clusters(frame):
    family = dml_plr(frame[OUTCOMES], frame.d, frame.x, learner="ols", clusters=frame.firm, vcov="cluster")
    sums = pd.DataFrame({each.outcome_name: each.influence for each in family.by_outcome}).groupby(frame.firm).sum()
    products = sums.to_numpy().T @ sums.to_numpy()
    expected = products / np.sqrt(np.outer(products.diagonal(), products.diagonal()))
    np.testing.assert_allclose(family.vcov / np.outer(family.se, family.se), expected, atol=1e-10)
    assert family.joint_test().statistic == pytest.approx(family.theta @ np.linalg.solve(family.vcov, family.theta))
    lower, upper = family.simultaneous_intervals()
    assert (lower < family.ci_lower).all() and (upper > family.ci_upper).all()


def test_step_down_against_known_answers():
    p = np.array([0.04, 1e-12, 0.3, 0.02])
    sidak = [1 - 0.96**2, 4e-12, 0.3, 1 - 0.98**3]
    np.testing.assert_allclose(step_down(p, np.eye(4)), sidak, rtol=0.01)
    np.testing.assert_allclose(step_down(p, np.ones((4, 4))), p)
    correlation = 0.7 + 0.3 * np.eye(4)
    draws = np.random.default_rng(1).multivariate_normal(np.zeros(4), correlation, 200_000)
    direct = np.mean(np.abs(draws).max(axis=1) > NormalDist().inv_cdf(0.99))
    assert step_down(np.array([0.02, 0.5, 0.6, 0.7]), correlation)[0] == pytest.approx(direct, rel=0.04)


def test_the_family_wise_error_rate_is_held_with_few_clusters():
    rng, clusters, rejected = np.random.default_rng(3), np.arange(120) % 20, []
    for _ in range(150):
        noise = rng.normal(size=(120, 7)) + rng.normal(size=(20, 7))[clusters]
        fit = dml_plr(noise[:, 2:] + noise[:, 1:2] / 2, noise[:, 0], None, 2, "ols", clusters=clusters)
        rejected.append([fit.p_value.min() < 0.1, fit.p_adjusted.min() < 0.1])
    plain, adjusted = np.mean(rejected, axis=0)
    assert 0.03 < adjusted < 0.15 < 0.25 < plain


def test_a_refusal_names_its_outcome_and_no_outcome_is_a_modifier(frame):
    with pytest.raises(NotEstimableError, match="For the outcome 'flat'"):
        dml_plr(frame[["pay"]].assign(flat=1.0), frame.d, frame.x, learner="ols")
    with pytest.raises(DataError, match="only one role"):
        run(Analysis(Roles("pay", ("d",), ("hours",), further_outcomes=("hours",))), table_from(frame))
    with pytest.raises(DataError, match="infinite"):
        dml_plr(frame[["pay", "mood"]].fillna(np.inf), frame.d, frame.x)
    family = dml_plr(frame[OUTCOMES], frame.d, frame.x, learner="ols", folds=np.arange(400) % 4)
    for follow_up in (family.blp, family.policy, family.effect_curve):
        with pytest.raises(SettingError, match="comes from the outcome"):
            follow_up(frame.hours)
    assert (family.for_outcome("mood").folds == np.where(frame.mood.isna(), -1, np.arange(400) % 4)).all()
    assert family.to_frame().loc[("mood", "d"), "n_obs"] == frame.mood.count()


def test_focus_labels_and_level_reach_every_outcome_and_a_replay_checks_them_all(frame):
    roles, table = Roles("pay", ("d",), ("x",), further_outcomes=("hours", "mood")), table_from(frame)
    analysis = Analysis(roles, labels=(Label("hours", "Time"),), learner="ols", focus_outcome="mood", level=0.9)
    result = run(analysis, table)
    assert (result.outcome_name, result.n_obs) == ("mood", frame.mood.count())
    assert [(each.outcome_name, each.ci_level) for each in result.by_outcome][1] == ("Time", 0.9)
    saved = from_json(to_json(stamped(analysis, table, fit_of(result))))
    assert run(saved.changed(focus_outcome="pay"), table).replay.reproduced
    assert not run(saved, table_from(frame.assign(hours=frame.hours * 2))).replay.reproduced


def test_the_command_gives_one_table_and_json_rows_by_outcome(frame, tmp_path, capsys):
    frame.rename(columns={"hours": "h_1 & <b>"}).to_csv(path := tmp_path / "data.csv", index=False)
    words = ["fit", str(path), "--outcome", "pay", "h_1 & <b>", "mood", "--treatment", "d", "--learner", "ols"]
    assert main([*words, "--format", "json", "--report", str(tmp_path / "report.html")]) == 0
    rows = json.loads(capsys.readouterr().out)["estimates"]
    assert [row["outcome"] for row in rows] == ["pay", "h_1 & <b>", "mood"]
    assert [row["n_obs"] for row in rows] == [400, 400, frame.mood.count()]
    assert all(row["p_value"] <= row["p_adjusted"] for row in rows)
    report = (tmp_path / "report.html").read_text()
    assert "Romano, J. P." in report and "standard deviations of the outcome" in report and "& <b>" not in report
    assert main([*words, "--format", "latex", "--focus-outcome", "mood"]) == 0
    assert capsys.readouterr().out.count(r"\begin{table}") == 1
    assert main([*words, "--focus-outcome", "x"]) == 2
