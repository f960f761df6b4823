"""Gradient boosting that stops by itself."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.errors import SettingError
from orthofit.learners.base import MOST_INNER_FOLDS, Fit, Learner, Part, Training, TrainingSet, Tuning
from orthofit.learners.trees.binning import Bins, shared_bins
from orthofit.learners.trees.hyperparameters import (
    MaxFeatures,
    candidate_count,
    check_count,
    check_max_features,
    check_share,
)
from orthofit.learners.trees.rounds import BLOCKS, Ensemble, Lane, Plan, boost, logistic
from orthofit.learners.trees.sampling import SamplingUnits
from orthofit.learners.trees.shallow import MOST_LEVELS, WORD, ShallowTrees
from orthofit.learners.trees.splits import CACHED_CELLS, Grid, gather

MOST_ROUNDS = 1000
FIXED_ROUNDS = 100
SEARCHED_ROWS = 40_000
SMALL_SET, LARGE_SET = 5000, 30_000
BATCH_ROWS = 45_000
"""Fits run side by side until their rows reach this; beyond it they only crowd the cache."""

LEAST_START = 1e-4
"""A starting probability stays this far from 0 and 1."""


@dataclass(frozen=True, eq=False)
class _Start:
    """The score that boosting adds to: a constant or another fit, as log odds for a probability."""

    source: Fit | float
    probability: bool

    def score(self, x: Floats) -> Floats:
        mean = np.full(len(x), self.source) if isinstance(self.source, float) else self.source.predict(x)
        if not self.probability:
            return mean
        chance = np.clip(mean, LEAST_START, 1 - LEAST_START)
        return np.log(chance / (1 - chance))


@dataclass(frozen=True, eq=False)
class BoostingFit:
    bins: Bins
    start: _Start
    ensemble: Ensemble
    tuning: Tuning

    def predict(self, x: Floats) -> Floats:
        score = self.start.score(x).copy()
        for first in range(0, len(x), CACHED_CELLS // 4):
            rows = slice(first, first + CACHED_CELLS // 4)
            score[rows] += self._sum_of_trees(x[rows])
        return logistic(score) if self.start.probability else score

    def _sum_of_trees(self, x: Floats) -> Floats:
        codes = np.pad(self.bins.encode(x), ((0, 0), (0, -len(x) % WORD)))
        trees, values = self.ensemble.trees, self.ensemble.values
        total = np.zeros(codes.shape[1])
        step = CACHED_CELLS // len(total)
        for first in range(0, len(values), step):
            some = slice(first, first + step)
            leaf = ShallowTrees(trees.column[some], trees.threshold[some]).leaves(codes).astype(np.intp)
            leaf += np.arange(len(leaf))[:, None] * values.shape[1]
            total += gather(values[some], leaf).sum(axis=0)
        return total[: len(x)]


@dataclass(frozen=True)
class Boosting(Learner):
    """Boosted trees, on squared error for a mean and on log loss for a probability.

    An option left as None is set from the size of the training set.
    """

    n_estimators: int | None = None
    """The most rounds (1,000), or without early stopping their number (100)."""
    learning_rate: float | None = None
    max_depth: int | None = None
    min_samples_leaf: int | None = None
    """Counted in rows of average weight. A subsample must hold its share of them."""
    max_features: MaxFeatures = None
    """Controls tried by each tree. Those that have been useful are tried most often."""
    subsample: float | None = None
    """The share of rows, to the nearest eighth, on which a tree chooses its splits."""
    early_stopping: bool = True

    def __post_init__(self) -> None:
        check_count("n_estimators", self.n_estimators)
        check_share("learning_rate", self.learning_rate)
        check_count("max_depth", self.max_depth, MOST_LEVELS)
        check_count("min_samples_leaf", self.min_samples_leaf)
        check_max_features(self.max_features)
        check_share("subsample", self.subsample)
        if not isinstance(self.early_stopping, bool | np.bool_):
            raise SettingError(f"early_stopping must be True or False, not {self.early_stopping!r}.")

    def fit_sets(self, training: Training) -> list[list[Fit]]:
        return self.fit_from(training, None)

    def fit_from(self, training: Training, starts: Sequence[Sequence[Fit]] | None) -> list[list[Fit]]:
        """Boost onward from other fits, given by training set and target. Predictions include the start."""
        bins, codes = shared_bins(training)
        weights = np.ones(len(training.x)) if training.weights is None else training.weights
        sets, targets = range(len(training.sets)), range(training.targets.shape[1])
        folds = [self._folds(own, training.clusters) for own in training.sets]
        plans = [self._plan(training.sets[at].size, len(codes), folds[at], training.probability) for at in sets]
        if starts is not None:  # Most starts leave nothing to find, which shows in the first few rounds.
            plans = [replace(plan, patience=plan.patience and plan.patience // 2) for plan in plans]
        fits: dict[tuple[int, int], Fit] = {}
        for plan, batch in _batches(plans, training):
            begun = [_start(training, at, target, starts, weights) for at, target in batch]
            lanes = [
                lane
                for (at, target), start in zip(batch, begun, strict=True)
                for lane in _lanes(training, training.sets[at], folds[at], target, start)
            ]

            def tick(share: float, size: int = len(batch)) -> None:
                training.tick((len(fits) + share * size) / (len(sets) * len(targets)))

            ensembles = boost(plan, codes, weights, lanes, tick)
            for job, start, ensemble in zip(batch, begun, ensembles, strict=True):
                rounds = len(ensemble.values) // plan.lanes
                tuning = Tuning(terms=rounds, at_edge=bool(plan.patience) and rounds == plan.rounds)
                fits[job] = BoostingFit(bins, start, ensemble, tuning)
        return [[fits[at, target] for target in targets] for at in sets]

    def _folds(self, own: TrainingSet, clusters: Ints | None) -> list[tuple[Ints, Ints]]:
        """(searched, held-out) rows for each lane. Small sets need several lanes to judge when to stop."""
        pairs = (own.inner_folds() or _in_parts(own, clusters).inner_folds()) if self.early_stopping else []
        lanes = 4 if own.size < 300 else 2 if own.size < SMALL_SET or len(pairs) == 2 else 1
        return [(inner.rows, held.rows) for inner, held in pairs[:lanes]] or [(own.rows, own.rows[:0])]

    def _plan(self, rows: int, columns: int, folds: list[tuple[Ints, Ints]], probability: bool) -> Plan:
        stops = len(folds[0][1]) > 0
        depth = self.max_depth or 3 + sum(rows > limit for limit in (SMALL_SET, LARGE_SET, 200_000))
        rate = self.learning_rate or (0.12 if rows < LARGE_SET else 0.15)
        # Among many columns, a subsample would too often favour a useless one.
        share = self.subsample or (1 if rows < 10 * columns else min(0.5, SEARCHED_ROWS / rows))
        blocks = max(round(BLOCKS * share), 1)
        grid = Grid.for_nodes_of(rows * blocks / BLOCKS / 2 ** (depth - 1), 0)
        return Plan(
            rounds=self.n_estimators or (MOST_ROUNDS if stops else FIXED_ROUNDS),
            patience=max(round(2 / rate), 5) if stops else None,
            learning_rate=rate,
            depth=depth,
            min_samples_leaf=self.min_samples_leaf or (3 if rows < 300 else 5),
            candidates=candidate_count(self.max_features, columns, default=4 + 1.6 * columns**0.5),
            blocks=blocks,
            shift=grid.shift if rows < LARGE_SET else 0,
            lanes=len(folds),
            probability=probability,
        )


def _in_parts(own: TrainingSet, clusters: Ints | None) -> TrainingSet:
    """A set of one part, cut at random so that it has inner folds."""
    units = SamplingUnits(own.size, None if clusters is None else clusters[own.rows])
    groups = np.array_split(own.rng(1).permutation(units.count), min(MOST_INNER_FOLDS, units.count))
    return TrainingSet(tuple(Part(np.sort(own.rows[units.rows_of(group)])) for group in groups))


def _batches(plans: list[Plan], training: Training) -> Iterator[tuple[Plan, list[tuple[int, int]]]]:
    """(set, target) pairs that can run side by side."""
    for plan in dict.fromkeys(plans):
        alike = [at for at, own in enumerate(plans) if own == plan]
        jobs = [(at, target) for at in alike for target in range(training.targets.shape[1])]
        step = max(BATCH_ROWS // (plan.lanes * max(training.sets[at].size for at in alike)), 1)
        for first in range(0, len(jobs), step):
            yield plan, jobs[first : first + step]


def _start(training: Training, at: int, target: int, starts: Sequence[Sequence[Fit]] | None, weights: Floats) -> _Start:
    if starts is not None:
        return _Start(starts[at][target], training.probability)
    rows = training.sets[at].rows
    mean = np.average(training.targets[rows, target], weights=weights[rows])
    return _Start(float(mean), training.probability)


def _lanes(
    training: Training, own: TrainingSet, folds: list[tuple[Ints, Ints]], target: int, start: _Start
) -> list[Lane]:
    values, score = training.targets[:, target], start.score(training.x)
    if not training.probability:
        values, score = values - score, np.zeros(len(score))
    rng = own.rng(0)
    return [Lane(rng.permutation(searched), held_out, values, score) for searched, held_out in folds]
