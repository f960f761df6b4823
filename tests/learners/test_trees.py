"""Boosting and the forest: accuracy, and what a fit must not depend on."""

import pickle
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import ensemble

from orthofit.errors import SettingError
from orthofit.learners.base import Part, Training, TrainingSet, Tuning
from orthofit.learners.trees.boosting import Boosting
from orthofit.learners.trees.forest import Forest

each_learner = pytest.mark.parametrize("learner", [Boosting(), Forest(n_estimators=30)], ids=["boost", "forest"])
each_kind = pytest.mark.parametrize("probability", [False, True], ids=["mean", "probability"])


def draw(rows, probability=False, seed=0, columns=6):
    """Controls with ties and a dummy, a target, and its true mean."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((rows, columns))
    x[:, 3], x[:, 4] = x[:, 3].round(), x[:, 4] > 0.3
    mean = np.sin(2 * x[:, 0]) + (x[:, 1] > 0.5) * x[:, 2] + 0.5 * x[:, 3] - x[:, 4]
    if probability:
        mean = 1 / (1 + np.exp(-1.5 * mean))
        return x, (rng.random(rows) < mean).astype(float), mean
    return x, mean + rng.standard_normal(rows), mean


def parts_of(labels):
    return tuple(Part(np.flatnonzero(labels == label)) for label in np.unique(labels))


def fit(learner, x, y, parts=4, **given):
    everything = TrainingSet(parts_of(np.arange(len(y)) % parts))
    return learner.fit_sets(Training(x, y[:, None], [everything], **given))[0][0]


def error(predicted, truth):
    return np.mean((predicted - truth) ** 2)


def peer_prediction(learner, x, y, new, probability):
    if isinstance(learner, Boosting):
        kinds = ensemble.GradientBoostingRegressor, ensemble.GradientBoostingClassifier
        model = kinds[probability](random_state=0).fit(x, y)
    else:
        kinds = ensemble.RandomForestRegressor, ensemble.RandomForestClassifier
        model = kinds[probability](min_samples_leaf=5, max_features=0.5, random_state=0).fit(x, y)
    return model.predict_proba(new)[:, 1] if probability else model.predict(new)


@each_kind
@pytest.mark.parametrize("rows", [60, 500, 4000])
@pytest.mark.parametrize("learner", [Boosting(), Forest()], ids=["boost", "forest"])
def test_predicts_as_well_as_scikit_learn(learner, rows, probability):
    new, _, truth = draw(2000, probability, seed=99)
    ours = theirs = 0
    for seed in range(4 if rows < 1000 else 1):
        x, y, _ = draw(rows, probability, seed)
        ours += error(fit(learner, x, y, probability=probability).predict(new), truth)
        theirs += error(peer_prediction(learner, x, y, new, probability), truth)
    assert ours < 1.1 * theirs


@each_learner
@each_kind
@settings(derandomize=True, deadline=None, max_examples=10)
@given(seed=st.integers(0, 10**6), rows=st.sampled_from([60, 241, 700]))
def test_units_order_and_redundant_controls_change_nothing(learner, probability, seed, rows):
    x, y, _ = draw(rows + 100, probability, seed, columns=9)
    rng = np.random.default_rng(seed)
    scale = 10.0 ** rng.uniform(-8, 8, 10) * rng.choice([-1, 1], 10)
    shift = scale * rng.uniform(-1e4, 1e4, 10)
    moved = x * scale[1:] + shift[1:]
    moved[:, 3] = 1.7e9 + 86_400 * x[:, 3]
    moved = np.column_stack([moved, np.full(len(x), 7.0), -3 * x[:, 0], 1 - x[:, 4]])[:, rng.permutation(12)]
    factor, origin = (1, 0) if probability else (scale[0], shift[0])
    weights = rng.uniform(0.5, 1.5, rows) if seed % 2 else np.ones(rows)
    plain = fit(learner, x[:rows], y[:rows], probability=probability, weights=weights)
    other = fit(learner, moved[:rows], factor * y[:rows] + origin, probability=probability, weights=37 * weights)
    np.testing.assert_allclose((other.predict(moved) - origin) / factor, plain.predict(x), atol=1e-7)


@each_learner
@each_kind
def test_a_fit_ignores_other_sets_other_targets_and_outside_rows(learner, probability):
    x, y, _ = draw(603, probability, columns=12)
    parts = parts_of(np.random.default_rng(1).choice(5, len(y), p=[0.26, 0.2, 0.2, 0.17, 0.17]))
    sets = [TrainingSet(parts[:fold] + parts[fold + 1 :], (fold,)) for fold in range(5)]
    together = learner.fit_sets(Training(x, np.column_stack([y[::-1], y]), sets, probability=probability))
    for fold in (0, 3):
        hidden = y.copy()
        hidden[parts[fold].rows] = np.nan
        [[alone]] = learner.fit_sets(Training(x, hidden[:, None], [sets[fold]], probability=probability))
        np.testing.assert_allclose(alone.predict(x), together[fold][1].predict(x), atol=1e-10)


@each_learner
def test_weights_decide_whose_mean_is_learned(learner):
    x, y, mean = draw(3000)
    favoured = np.random.default_rng(5).random(len(y)) < 0.5
    fitted = fit(learner, x, y + 4 * favoured, weights=np.where(favoured, 1.8, 0.2))
    assert np.mean(fitted.predict(x) - mean) == pytest.approx(3.6, abs=0.15)


@each_learner
@pytest.mark.parametrize("parts", [1, 4])
def test_noise_shared_by_a_cluster_is_not_learned(learner, parts):
    rng = np.random.default_rng(0)
    clusters = np.arange(1600) % 80
    x, y = rng.standard_normal((80, 5))[clusters], rng.standard_normal(80)[clusters]
    new = rng.standard_normal((500, 5))
    aware = fit(learner, x, y, parts, clusters=clusters).predict(new)
    unaware = fit(learner, x, y, parts=7).predict(new)
    assert aware.var() < 0.5 * unaware.var()


@each_learner
def test_heavy_tails_do_not_wreck_the_fit(learner):
    new, _, truth = draw(2000, seed=99)
    x, _, mean = draw(3000)
    y = mean + np.random.default_rng(3).standard_t(2, len(mean))
    assert error(fit(learner, x, y).predict(new), truth) < 0.35 * truth.var()


@each_learner
def test_a_few_controls_are_found_among_hundreds(learner):
    x, y, mean = draw(1500, columns=300)
    assert error(fit(learner, x[:1000], y[:1000]).predict(x[1000:]), mean[1000:]) < 0.5 * mean.var()


@each_learner
def test_separable_classes_get_probabilities_near_but_not_at_the_ends(learner):
    x, _, _ = draw(800)
    predicted = fit(learner, x, x[:, 4], probability=True).predict(x)
    assert np.all((predicted > 0) & (predicted < 1))
    assert np.abs(predicted - x[:, 4]).mean() < 0.005


@each_learner
@each_kind
@pytest.mark.parametrize("rows", [1, 2, 3, 9])
def test_tiny_sets_give_predictions_within_the_range_of_a_probability(learner, probability, rows):
    x, _, _ = draw(rows)
    predicted = fit(learner, x, np.arange(rows) % 2.0, probability=probability).predict(draw(20)[0])
    assert np.all((predicted >= 0) & (predicted <= 1))


@each_learner
def test_nothing_to_learn_gives_the_mean(learner):
    x, y, _ = draw(400)
    np.testing.assert_allclose(fit(learner, x, np.full(400, 0.1)).predict(x), 0.1)
    for blank in (np.ones((400, 2)), np.ones((400, 0))):
        np.testing.assert_allclose(fit(learner, blank, y).predict(blank), y.mean(), atol=0.05)


@each_learner
def test_fits_pickle_predict_in_pieces_and_report_progress(learner):
    x, y, _ = draw(500)
    ticks = []
    fitted = pickle.loads(pickle.dumps(fit(learner, x, y, tick=ticks.append)))
    many = np.tile(x, (150, 1))
    np.testing.assert_allclose(fitted.predict(many)[-3:], fitted.predict(x[-3:]), atol=1e-12)
    assert ticks == sorted(ticks)
    assert 0 < ticks[0] <= ticks[-1] <= 1


def test_boosting_stops_early_on_noise_and_says_when_it_ran_out():
    x, y, mean = draw(2000)
    assert fit(Boosting(), x, y - mean).tuning.terms < 10
    assert fit(Boosting(n_estimators=5), x, y).tuning == Tuning(terms=5, at_edge=True)
    assert fit(Boosting(n_estimators=70, early_stopping=False), x, y - mean).tuning == Tuning(terms=70)


def test_boosting_learns_from_the_rows_that_it_held_out():
    x, y, mean = draw(4000)
    raised = y + (np.arange(4000) % 4 == 0)
    assert np.mean(fit(Boosting(), x, raised).predict(x) - mean) == pytest.approx(0.25, abs=0.06)


@dataclass
class Line:
    probability: bool

    def predict(self, x):
        return 1 / (1 + np.exp(-x.sum(axis=1))) if self.probability else x.sum(axis=1)


@each_kind
def test_boosting_from_a_start_adds_what_the_start_missed(probability):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((3000, 8))
    start = Line(probability)
    mean = start.predict(np.column_stack([x, 2 * np.sign(x[:, 0])]))
    y = rng.binomial(1, mean).astype(float) if probability else rng.normal(mean)
    training = Training(x, y[:, None], [TrainingSet(parts_of(np.arange(2000) % 4))], probability=probability)
    [[onward]], [[afresh]] = Boosting().fit_from(training, [[start]]), Boosting().fit_sets(training)
    ours, *others = (error(each.predict(x[2000:]), mean[2000:]) for each in (onward, afresh, start))
    assert ours < 0.5 * min(others)


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (Boosting, "n_estimators", 0),
        (Boosting, "learning_rate", 0),
        (Boosting, "learning_rate", float("nan")),
        (Boosting, "max_depth", 9),
        (Boosting, "subsample", 1.5),
        (Boosting, "early_stopping", "no"),
        (Forest, "n_estimators", None),
        (Forest, "min_samples_leaf", 2.5),
        (Forest, "max_features", "half"),
        (Forest, "max_features", True),
        (Forest, "max_samples", -0.5),
    ],
)
def test_a_bad_option_is_refused_by_name(kind, name, value):
    with pytest.raises(SettingError, match=name):
        kind(**{name: value})


@pytest.mark.parametrize("max_features", [1, 100, 0.3, "sqrt", "log2"])
@pytest.mark.parametrize("kind", [Boosting, Forest])
def test_each_way_to_limit_the_controls_still_learns(kind, max_features):
    x, y, mean = draw(1000)
    fitted = fit(kind(n_estimators=60, max_depth=8, max_features=max_features), x, y)
    assert error(fitted.predict(x), mean) < 0.5 * mean.var()
