"""Wild cells, copies of the outcome and columns that are no measurements. Each refusal has a near miss."""

import re

import numpy as np
import pandas as pd
import pytest

import orthofit
from orthofit import DataError, NotEstimableError
from synthetic import confounded, instrumented, two_arms

Y, D, X = confounded(n=500, p=4)
ROW = np.arange(500)


def with_cell(values, *cells):
    changed = values.copy()
    changed.reshape(len(values), -1)[7 : 7 + len(cells), 0] = cells
    return changed


def codes(result):
    return [finding.code for finding in result.findings]


@pytest.mark.parametrize("learner", ["auto", "lasso", "boosting"])
def test_a_wild_treatment_is_refused_with_the_estimate_without_it(learner):
    with pytest.raises(NotEstimableError, match=r"rests on row 7, .* in 'D'") as refusal:
        orthofit.dml_plr(Y, with_cell(D, 9999), X, learner=learner)
    assert float(re.search(r"about (\S+)", str(refusal.value))[1]) == pytest.approx(0.5, abs=0.12)


@pytest.mark.parametrize(
    "fit",
    [
        lambda: orthofit.dml_plr(Y, with_cell(D, 9999, 9999), X, learner="ols"),
        lambda: orthofit.dml_plr(Y, D, with_cell(X, 1000), learner="lasso", vcov="hc0"),
        lambda: orthofit.DoubleMLIRM(learner="ols").fit(*two_arms()[:2], with_cell(two_arms()[2], 12)),
        lambda: orthofit.dml_plr(0.01 * D + X[:, 3], with_cell(D, 9999), (ROW // 5).astype(str), learner="ols"),
        lambda: orthofit.EPLM().fit(Y, D, with_cell(X, 1000)),
        lambda: orthofit.MetaLearner("r", "ols").fit(Y, with_cell(D, 9999), X),
        lambda: orthofit.DoubleMLIV(learner="ols").fit(*instrumented()[:3], Z=with_cell(instrumented()[3], 9999)),
    ],
    ids=["two codes", "lasso", "ate", "panel", "eplm", "meta-learner", "instrument"],
)
def test_every_entry_point_names_the_row(fit):
    with pytest.raises(NotEstimableError, match="rests on row 7"):
        fit()


@pytest.mark.parametrize("cell", [12, 1000, -1e12])
def test_the_default_is_not_carried_away_by_a_wild_control(cell):
    result = orthofit.dml_plr(Y, D, with_cell(X, cell))
    assert result.ci_lower < 0.5 < result.ci_upper < result.ci_lower + 0.5


@pytest.mark.parametrize("cell", [12, 1000])
def test_nor_is_its_average_effect(cell):
    y, d, x = two_arms()
    clean, wild = (orthofit.DoubleMLIRM(n_repeats=1).fit(y, d, each) for each in (x, with_cell(x, cell)))
    assert abs(wild.theta - clean.theta) < 0.7 * clean.se < wild.se < 1.3 * clean.se


def test_a_far_row_that_fits_the_rest_is_answered():
    far = orthofit.dml_plr(with_cell(Y, Y[7] + 0.5 * 40), with_cell(D, D[7] + 40), X, learner="ols")
    assert far.ci_lower < 0.5 < far.ci_upper
    harmless = orthofit.EPLM().fit(Y, D, np.column_stack([X, with_cell(ROW % 7 * 1.0, 1e6), ROW < 2]))
    assert harmless.summary()["coef"] == pytest.approx(0.5, abs=0.1)


def test_a_cluster_that_holds_nearly_all_the_variation_is_refused():
    clusters = pd.Series([f"town {at % 20}" for at in ROW], name="town")
    with pytest.raises(NotEstimableError, match=r"rests on one cluster: 'town 3' of 'town' .* Without it the estimate"):
        orthofit.dml_plr(Y, D * np.where(ROW % 20 == 3, 40, 1), X, learner="ols", clusters=clusters)
    assert orthofit.dml_plr(Y, D * np.where(ROW % 20 == 3, 4, 1), X, learner="ols", clusters=clusters).df < 6


def test_an_effect_cannot_vary_with_one_wild_modifier():
    result = orthofit.dml_plr(Y, D, X, learner="ols")
    with pytest.raises(NotEstimableError, match="rest on one row"):
        result.blp(with_cell(X[:, 3], 1e5))
    assert np.isfinite(result.blp(np.exp(X[:, 3])).se).all()


@pytest.mark.parametrize("copy", [Y.round(1), Y.round(), -np.floor(Y * 100), np.log(Y + 20).round(2), Y.clip(-1, 1)])
def test_a_rounded_outcome_among_the_controls_is_refused(copy):
    with pytest.raises(NotEstimableError, match="'X5' is a rounded or banded copy") as refusal:
        orthofit.dml_plr(Y, D, np.column_stack([X, copy]))
    assert refusal.value.fixes[0].drop_controls == ("X5",)


def test_a_rounded_earlier_measurement_and_kinds_that_never_overlap_are_answered():
    earlier = (Y + 0.3 * X[:, 3]).round(1)
    assert orthofit.dml_plr(Y, D, np.column_stack([X[:, :3], earlier]), learner="ols").se > 0
    kind = ROW % 2
    assert orthofit.dml_plr(Y + 100 * kind, D, np.column_stack([X, kind]), learner="ols").theta == pytest.approx(
        0.5, abs=0.1
    )


def test_an_identifier_as_outcome_or_treatment_is_a_finding():
    ids = np.random.default_rng(0).permutation(500) + 1000
    assert "id_like_outcome" in codes(orthofit.dml_plr(ids, D, X, learner="ols"))
    assert "id_like_treatment" in codes(orthofit.dml_plr(Y, ids, X, learner="ols"))
    assert not codes(orthofit.dml_plr((1e6 * Y).round(), (1e6 * D).round(), X, learner="ols"))


def test_counts_as_weights_are_a_finding():
    assert "4 times too large" in orthofit.dml_plr(Y, D, X, learner="ols", weights=12 + 8 * (ROW % 2)).summary()
    assert not codes(orthofit.dml_plr(Y, D, X, learner="ols", weights=12.5 + ROW % 2))


@pytest.mark.parametrize("scale", [1e200, 1e-200])
@pytest.mark.parametrize("place", range(3))
def test_numbers_beyond_a_floats_reach_are_refused(scale, place):
    def fit(scale):
        return orthofit.dml_plr(*(each * scale if at == place else each for at, each in enumerate((Y, D, X))))

    with pytest.raises(DataError, match=r"too (large|small) to compute with"):
        fit(scale)
    if place < 2:
        answered = fit(scale**0.2)
        assert answered.theta / scale ** (0.2 - 0.4 * place) == pytest.approx(0.5, abs=0.1)
        assert answered.sensitivity().rv > 0.2
        assert not answered.findings
