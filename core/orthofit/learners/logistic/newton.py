"""Newton's method for the logistic likelihood, and the unpenalised logit."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from orthofit.arrays import Floats
from orthofit.errors import SettingError
from orthofit.learners.base import Fit, Learner, Training, TrainingSet, Tuning
from orthofit.learners.linear.least_squares import least_squares
from orthofit.learners.linear.system import LinearFit
from orthofit.learners.trees.rounds import logistic

MOST_STEPS = 60
_SETTLED = 1e-8
"""No probability moved by more than this. The error left is about its square."""

_LEAST_CURVATURE = 1e-10


@dataclass(frozen=True, eq=False)
class LogisticFit(LinearFit):
    """The coefficients give the log odds of `high`; predictions are means on the target's own scale."""

    low: float
    high: float

    def chance(self, x: Floats) -> Floats:
        return logistic(super().predict(x))

    def predict(self, x: Floats) -> Floats:
        return self.low + (self.high - self.low) * self.chance(x)


class Likelihood:
    """Of one target, coded 0 and 1, on one training set; `fit` is the point reached so far."""

    def __init__(self, training: Training, rows: TrainingSet, y: Floats, intercept: bool) -> None:
        self.training, self.rows, self.y = training, rows, y
        self.weights = training.weights_of(rows.rows)
        rate = np.average(y, weights=self.weights)
        start = float(np.log(rate / (1 - rate))) if intercept else 0.0
        self.fit = LinearFit(np.zeros(training.x.shape[1]), start, Tuning())
        self.score = np.full(len(y), start)
        self.chance = logistic(self.score)
        self.loss = self._loss(self.score, self.chance)

    def working(self) -> Training:
        """The weighted least-squares problem whose solution is the next Newton step."""
        curvature = np.maximum(self.chance * (1 - self.chance), _LEAST_CURVATURE)
        response, weights = np.zeros((2, len(self.training.x)))
        response[self.rows.rows] = self.score + (self.y - self.chance) / curvature
        weights[self.rows.rows] = self.weights * curvature
        return Training(self.training.x, response[:, None], [self.rows], weights, self.training.clusters)

    def move(self, goal: LinearFit, penalty: Callable[[Floats], float] | None = None) -> bool:
        """Go towards `goal`, halving the step until it lowers the penalised loss. False once there is no gain."""
        score = goal.predict(self.training.x)[self.rows.rows]
        before = self.loss + (penalty(self.fit.coef) if penalty else 0.0)
        for _ in range(20):
            chance = logistic(score)
            loss, moved = self._loss(score, chance), np.abs(chance - self.chance).max()
            gain = before - loss - (penalty(goal.coef) if penalty else 0.0)
            if gain >= -1e-13 * before:
                self.fit, self.score, self.chance, self.loss = goal, score, chance, loss
                return bool(moved > _SETTLED and gain > 0)
            goal = replace(
                goal, coef=(goal.coef + self.fit.coef) / 2, intercept=(goal.intercept + self.fit.intercept) / 2
            )
            score = (score + self.score) / 2
        return False

    def _loss(self, score: Floats, chance: Floats) -> float:
        each = np.maximum(score, 0) - self.y * score - np.log(np.maximum(chance, 1 - chance))
        return float((self.weights * each).sum() / self.weights.sum())


class Logistic(Learner):
    """Takes any two values, such as 1 and 2, and predicts on their scale."""

    shares_targets = False
    classifies = True
    fit_intercept: bool = True

    @abstractmethod
    def maximise(self, likelihood: Likelihood) -> None: ...

    def fit_sets(self, training: Training) -> list[list[Fit]]:
        return training.set_by_set(
            lambda rows: [self._fit(training, rows, target[rows.rows]) for target in training.targets.T]
        )

    def _fit(self, training: Training, rows: TrainingSet, y: Floats) -> Fit:
        low, high = float(y.min()), float(y.max())
        if not np.all((y == low) | (y == high)):
            raise SettingError(
                f"A logistic learner needs a target with two values, but this one has {len(np.unique(y)):,}. "
                "Choose another learner for it; 'logit' can still be the treatment learner of a two-valued treatment."
            )
        if low == high:
            return LogisticFit(
                np.zeros(training.x.shape[1]), np.copysign(np.inf, high - 0.5), Tuning(terms=0), low, high
            )
        likelihood = Likelihood(training, rows, (y == high) * 1.0, self.fit_intercept)
        self.maximise(likelihood)
        return LogisticFit(likelihood.fit.coef, likelihood.fit.intercept, likelihood.fit.tuning, low, high)


@dataclass(frozen=True)
class Logit(Logistic):
    """Maximum likelihood. Where the classes are separated, it stops once the probabilities have reached 0 and 1."""

    def maximise(self, likelihood: Likelihood) -> None:
        for _ in range(MOST_STEPS):
            if not likelihood.move(least_squares(likelihood.working(), likelihood.rows)[0]):
                return
