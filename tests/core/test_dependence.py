"""Rows that belong together, although nobody said so."""

import numpy as np
import pytest

import orthofit
from orthofit.analysis import Analysis, Roles, run, table_from
from synthetic import two_arms


def finding(result, code):
    return next((each for each in result.findings if each.code == code), None)


def schools(shared=1.0, by_school=False):
    rng, school = np.random.default_rng(0), np.random.default_rng(1).integers(40, size=1200)
    x, (v, e) = rng.normal(size=1200), shared * rng.normal(size=(2, 40))[:, school] + rng.normal(size=(2, 1200))
    d = rng.integers(2, size=40)[school] if by_school else x + v
    return table_from({"y": d + x + e, "d": d, "x": x, "school": [f"s{each}" for each in school], "room": school % 3})


@pytest.mark.parametrize(
    ("table", "code"), [(schools(), "undeclared_clusters"), (schools(by_school=True), "treated_in_groups")]
)
def test_a_column_that_is_no_control_is_clustered_by_or_else_named_with_a_fix(table, code):
    analysis = Analysis(Roles("y", ("d",), ("x",)), learner="ols")
    plain = run(analysis.changed(design="rows"), table)
    assert "'school'" in finding(plain, code).message
    clustered = run(analysis.changed(design="rows").fixed(finding(plain, code).fixes[0]), table)
    assert clustered.se > 2 * plain.se
    assert not clustered.findings
    unaided = run(analysis, table)
    assert (unaided.theta, unaided.se) == (clustered.theta, clustered.se)
    assert [each.code for each in unaided.findings] == ["read_from_data"]


def test_groups_that_share_nothing_and_effects_that_vary_with_a_control_raise_nothing():
    assert not run(Analysis(Roles("y", ("d",), ("x",)), learner="ols"), schools(shared=0)).findings
    y, d, x = two_arms(n=6000)
    age = (40 + 8 * x[:, 1]).round()
    for estimator in (orthofit.DoubleMLPLR, orthofit.DoubleMLIRM):
        result = estimator(learner="ols").fit(y + d * (x[:, 1] + 2 * (age > 45)), d, np.column_stack([x[:, 0], age]))
        assert not result.findings


def test_clusters_that_are_too_fine_are_noticed():
    table = schools()
    columns = {name: table.column(name).values for name in table.names}
    table = table_from(columns | {"class": columns["school"] * 10 + np.arange(1200) % 10})
    result = run(Analysis(Roles("y", ("d",), ("x",), cluster="class"), learner="ols"), table)
    assert "'school'" in finding(result, "undeclared_clusters").message


def test_units_repeated_four_times_are_noticed_from_their_controls():
    order = np.random.default_rng(0).permutation(400)
    y, d, x = (np.repeat(each, 4, axis=0)[order] for each in two_arms(n=100))
    y, cause = y + np.random.default_rng(1).normal(size=400), "never varies within each of the 100 groups of 'X"
    unaided, told = (orthofit.dml_plr(y, d, x, learner="lasso", clusters=each) for each in (None, x[:, 0]))
    assert cause in finding(unaided, "read_from_data").message
    assert unaided.se == pytest.approx(told.se, rel=0.1)
    assert cause in finding(orthofit.dml_plr(y, d, x, learner="lasso", as_stated=True), "treated_in_groups").message
    with pytest.raises(orthofit.NotEstimableError, match=f"all but determine .* {cause}") as refusal:
        orthofit.dml_plr(y, d, x, as_stated=True)
    assert refusal.value.fixes[0].label.startswith("Cluster by 'X")


def test_classes_that_only_several_controls_together_identify_are_noticed():
    rng, room = np.random.default_rng(0), np.repeat(np.arange(81), 12)
    d = rng.integers(2, size=81)[room]
    result = orthofit.dml_plr(
        d + rng.normal(size=81)[room] + rng.normal(size=972), d, np.column_stack([room // 9, room % 9]), learner="ols"
    )
    assert "81 groups of rows with identical controls" in finding(result, "read_from_data").message


def test_members_that_disagree_widely_are_a_warning_and_one_poor_member_is_not():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1500, 3))
    d = x[:, 0] ** 2 + rng.normal(size=1500)
    y = d + x[:, 0] ** 2 + rng.normal(size=1500)
    assert (
        "flexible_lasso"
        in finding(orthofit.dml_plr(y, d, x, learner=["ols", "ridge", "flexible_lasso"]), "learners_disagree").message
    )
    assert not orthofit.dml_plr(y, d, x, n_repeats=1).findings
