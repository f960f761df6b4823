"""Nuisances made from the predictions of others, and nuisances with weights of their own."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from sklearn.neighbors import KNeighborsRegressor

from orthofit.crossfit.fitting import cross_fit
from orthofit.crossfit.known import known
from orthofit.crossfit.nuisances import OUTCOME, TREATMENT, Key, Nuisance
from orthofit.crossfit.pooled_tasks import sharing
from orthofit.errors import NotEstimableError
from orthofit.learners.catalogue import learner_spec
from orthofit.learners.split import Split, no_split
from orthofit.work import complete

N = 160
RNG = np.random.default_rng(0)
X = RNG.normal(size=(N, 3))
D = X[:, 0] + RNG.normal(size=N)
Y = D + X[:, 1] + RNG.normal(size=N) * np.exp(X[:, 2] / 2)
WEIGHTS = RNG.uniform(0.5, 1.5, N)
ROWS = np.arange(N)
VARIANCE, PRECISE = Key("outcome", 0, "variance"), Key("treatment", 0, "precise")
SPLITS = {
    "five folds": Split(ROWS % 5, (0, 0)),
    "two folds": Split(ROWS % 2, (0, 0)),
    "clusters": Split(ROWS // 4 % 3, (0, 0), ROWS // 4),
    "blocks": Split(ROWS // 40, (0, 0), gap=3),
    "two ways": Split(ROWS % 4, (0, 0), cells=np.array([[0, 0], [0, 1], [1, 0], [1, 1]])),
}


def chain(y, learner="ols", d=D):
    """A mean, the variance around it, and another mean weighted by the precision. Children come first on purpose."""
    learner = learner_spec(learner)
    return {
        PRECISE: Nuisance(
            "precise", d, learner, depends_on=(VARIANCE,), weights_from=lambda of: 1 / of[VARIANCE].clip(0.5)
        ),
        VARIANCE: Nuisance(
            "variance", y, learner, depends_on=(OUTCOME,), target_from=lambda of: (y - of[OUTCOME]) ** 2
        ),
        OUTCOME: Nuisance("mean", y, learner),
    }


def learn(nuisances, split=SPLITS["five folds"], weights=None, executor=None):
    return complete(cross_fit(X, weights, nuisances, [split]), executor)[0]


def line(target, rows, weights=None):
    design = sm.add_constant(X)
    return sm.WLS(target[rows], design[rows], 1.0 if weights is None else weights[rows]).fit().predict(design)


def assert_blind_to_fold_one(nuisances_of, split, weights=None):
    held = split.folds == 1
    before, after = (learn(nuisances_of(y), split, weights) for y in (Y, Y + 0.5 * held * np.sin(ROWS)))
    for key in before:
        for first, second in zip(before[key].members, after[key].members, strict=True):
            np.testing.assert_allclose(first.prediction[held], second.prediction[held], rtol=0, atol=1e-9)
        assert not np.allclose(before[key].prediction[~held], after[key].prediction[~held])


@pytest.mark.parametrize("weights", [None, WEIGHTS])
@pytest.mark.parametrize("split", SPLITS)
def test_a_folds_own_targets_never_reach_its_predictions_through_a_chain(split, weights):
    assert_blind_to_fold_one(chain, SPLITS[split], weights)


@pytest.mark.parametrize("learner", [["ols", "ridge"], "auto", KNeighborsRegressor()])
def test_nor_through_a_stack_or_a_learner_that_takes_no_weights(learner):
    def parent_and_child(y):
        return {key: each for key, each in chain(y, learner).items() if key != PRECISE}

    assert_blind_to_fold_one(parent_and_child, SPLITS["two folds"])


def test_a_child_equals_nested_cross_fitting_by_hand():
    folds, expected = SPLITS["five folds"].folds, np.empty(N)
    for outer in range(5):
        squares = np.zeros(N)
        for inner in set(range(5)) - {outer}:
            mean = line(Y, (folds != outer) & (folds != inner), WEIGHTS)
            squares[folds == inner] = ((Y - mean) ** 2)[folds == inner]
        expected[folds == outer] = line(squares, folds != outer, WEIGHTS)[folds == outer]
    np.testing.assert_allclose(learn(chain(Y), weights=WEIGHTS)[VARIANCE].prediction, expected, atol=1e-9)


def test_without_cross_fitting_a_chain_is_feasible_weighted_least_squares():
    variance = line((Y - line(Y, ROWS)) ** 2, ROWS)
    found = learn(chain(Y), no_split(N))[PRECISE].prediction
    np.testing.assert_allclose(found, line(D, ROWS, 1 / variance.clip(0.5)), atol=1e-9)


def test_a_child_of_some_rows_may_lack_a_fold():
    split = SPLITS["five folds"]
    rows = np.flatnonzero(split.folds != 0)

    def predictions(y):
        own = chain(y)
        child = replace(own[VARIANCE], rows=rows, x=X[rows], target_from=lambda of: (y - of[OUTCOME])[rows] ** 2)
        return learn({OUTCOME: own[OUTCOME], VARIANCE: child})[VARIANCE].prediction

    moved = ~np.isclose(predictions(Y), predictions(Y + (split.folds == 2)), rtol=0, atol=1e-9)
    assert (moved == (split.folds[rows] != 2)).all()


def test_fixed_weights_multiply_the_samples_and_leave_other_nuisances_alone():
    own, training, ols = np.exp(X[:, 0]) * (ROWS > 9), ROWS % 5 != 0, learner_spec("ols")
    found = learn({OUTCOME: Nuisance("y", Y, ols, weights=own), TREATMENT: Nuisance("d", D, ols)}, weights=WEIGHTS)
    np.testing.assert_allclose(found[OUTCOME].prediction[~training], line(Y, training, own * WEIGHTS)[~training])
    np.testing.assert_allclose(found[TREATMENT].prediction[~training], line(D, training, WEIGHTS)[~training])


class Pickling(ThreadPoolExecutor):
    def submit(self, task, tick):
        return super().submit(pickle.loads(pickle.dumps(task)), tick)


def test_workers_repeats_and_other_outcomes_change_nothing():
    """The chain's functions are lambdas, so a task that held them could not be pickled."""
    splits, outcomes = [SPLITS["two folds"], SPLITS["clusters"]], [Y, Y**2]
    with Pickling(2) as executor:
        found = complete(sharing([cross_fit(X, None, chain(y), splits) for y in outcomes], ""), executor)
    for y, repeats in zip(outcomes, found, strict=True):
        for split, learned in zip(splits, repeats, strict=True):
            alone = learn(chain(y), split)
            assert list(learned) == [PRECISE, VARIANCE, OUTCOME]
            for key in alone:
                np.testing.assert_allclose(learned[key].prediction, alone[key].prediction, atol=1e-10)


def test_a_long_costly_job_is_halved_beside_a_known_propensity():
    def folds_of_tasks(n):
        ones, auto = np.ones(n), learner_spec("auto")
        nuisances = {OUTCOME: Nuisance("y", ones, auto), TREATMENT: known(Nuisance("d", ones, auto, True), ones / 2)}
        batch = next(cross_fit(ones[:, None], None, nuisances, [Split(np.arange(n) % 4, (0, 0))]))
        return [list(task.folds) for task in batch.tasks]

    assert folds_of_tasks(20_000) == [[0, 2], [1, 3], [0, 1, 2, 3]]
    assert folds_of_tasks(200) == [[0, 1, 2, 3]] * 2


def test_a_circle_a_missing_parent_and_negative_weights_are_named():
    own = chain(Y)
    with pytest.raises(ValueError, match=r"in a circle: .*'variance', which depends on 'mean'"):
        learn(own | {OUTCOME: replace(own[OUTCOME], depends_on=(PRECISE,))})
    with pytest.raises(ValueError, match=r"'variance' depends on .*does not learn"):
        learn({VARIANCE: own[VARIANCE]})
    with pytest.raises(NotEstimableError, match="weights of mean must be finite, not negative"):
        learn({OUTCOME: replace(own[OUTCOME], weights=D)})
