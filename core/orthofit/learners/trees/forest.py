"""The random forest."""

from dataclasses import dataclass

import numpy as np

from orthofit.arrays import Floats
from orthofit.learners.base import Fit, Learner, Training, Tuning
from orthofit.learners.trees.bagging import AveragedTrees, Bagging, ForestOptions, ForestTarget
from orthofit.learners.trees.binning import shared_bins

LEAST_CHANCE = 1e-6


@dataclass(frozen=True, eq=False)
class ForestFit:
    average: AveragedTrees
    probability: bool
    tuning: Tuning

    def predict(self, x: Floats) -> Floats:
        mean = self.average.predict(x)
        return np.clip(mean, LEAST_CHANCE, 1 - LEAST_CHANCE) if self.probability else mean


@dataclass(frozen=True)
class Forest(ForestOptions, Learner):
    """A random forest whose leaves are shrunk towards their ancestors, as far as out-of-bag error asks."""

    def fit_sets(self, training: Training) -> list[list[Fit]]:
        targets = range(training.targets.shape[1])
        return [[self._fit(training, at, target) for target in targets] for at in range(len(training.sets))]

    def _fit(self, training: Training, at: int, target: int) -> Fit:
        bins, codes = shared_bins(training)
        own, targets = training.sets[at], training.targets.shape[1]
        weight = training.weights_of(own.rows)
        clusters = None if training.clusters is None else training.clusters[own.rows]
        ratio = ForestTarget(
            codes.take(own.rows, axis=1), weight * training.targets[own.rows, target], weight, clusters
        )

        def tick(share: float) -> None:
            training.tick((at * targets + target + share) / (len(training.sets) * targets))

        bagging = Bagging(ratio, self, own.rng(), tick)
        tuning = Tuning(penalty=bagging.shrinkage, terms=self.n_estimators)
        return ForestFit(bagging.average(bins), training.probability, tuning)
