import numpy as np
import pytest

import orthofit
from orthofit.learners.catalogue import CATALOGUE
from orthofit.result import fit_of
from synthetic import confounded, two_arms


def training_sets(result, repeat=0):
    return fit_of(result).splits[repeat].training_sets()


def test_a_rare_treatment_is_spread_evenly_whatever_its_coding():
    y, _, x = confounded()
    d = np.arange(400) < 15
    results = [orthofit.dml_plr(y, coded, x, learner="ols") for coded in (d, 2.0 - d)]
    assert np.bincount(results[0].folds[d]).tolist() == [3] * 5
    assert np.bincount(results[0].folds).tolist() == [80] * 5
    assert results[0].theta == pytest.approx(-results[1].theta)


@pytest.mark.parametrize("n_folds", [2, 3, 5, 10])
def test_clusters_stay_whole_in_outer_and_inner_folds(n_folds):
    y, d, x = confounded()
    clusters = np.random.default_rng(0).integers(60, size=400)
    result = orthofit.dml_plr(y, d, x, n_folds, "lasso", clusters=clusters)
    for fold, rows in enumerate(training_sets(result)):
        assert not set(clusters[rows.rows]) & set(clusters[result.folds == fold])
        assert len(rows.inner_folds()) >= 4
        for train, held_out in rows.inner_folds():
            assert not set(clusters[train.rows]) & set(clusters[held_out.rows])
            assert train.size + held_out.size == rows.size


def test_treated_clusters_are_spread_over_the_folds():
    y, _, x = confounded()
    clusters = np.arange(400) // 10
    result = orthofit.dml_plr(y, clusters < 5, x, learner="ols", clusters=clusters)
    assert sorted(result.folds[:50:10]) == [0, 1, 2, 3, 4]


def test_a_time_series_gets_blocks_with_a_gap():
    result = orthofit.dml_plr(*confounded(), learner="ols", lags=6, n_repeats=2)
    assert (np.diff(result.folds[:, 0]) >= 0).all()
    assert (result.folds[:, 0] != result.folds[:, 1]).any()
    for repeat in range(2):
        for fold, rows in enumerate(training_sets(result, repeat)):
            assert np.abs(rows.rows[:, None] - np.flatnonzero(result.folds[:, repeat] == fold)).min() == 7


def test_given_folds_may_have_any_labels():
    y, d, x = confounded()
    folds = np.arange(400) % 3
    by_number, by_name = (
        orthofit.dml_plr(y, d, x, learner="ols", folds=each) for each in (folds, np.array(list("abc"))[folds])
    )
    assert (by_number.theta, by_number.n_folds) == (by_name.theta, 3)


def test_a_drawn_seed_is_recorded():
    data = confounded()
    drawn = orthofit.dml_plr(*data, learner="ols", random_state=None)
    assert orthofit.dml_plr(*data, learner="ols", random_state=drawn.random_state).theta == drawn.theta


@pytest.mark.parametrize(
    ("learner", "options"), [*((alias, {}) for alias in CATALOGUE if alias != "logit"), ("lasso", {"criterion": "cv"})]
)
def test_held_out_targets_never_reach_a_base_learner(learner, options):
    y, d, x = two_arms(n=250)
    folds = np.arange(250) % 5
    spoiled = np.where(folds == 2, 5 * y**2, y), np.where(folds == 2, 1 - d, d)
    before, after = (
        orthofit.DoubleMLIRM(learner=learner, learner_kwargs=options, clip=0.02)
        .fit(*data, x, folds=folds)
        .predictions[0]
        for data in ((y, d), spoiled)
    )
    for key in before:
        for one, other in zip(before[key].members, after[key].members, strict=True):
            np.testing.assert_allclose(one.prediction[folds == 2], other.prediction[folds == 2], atol=1e-9)
