"""Which way of learning row-by-row effects predicts best, and whether any finds more than noise."""

import math
from dataclasses import dataclass

import numpy as np

from orthofit.arrays import Floats
from orthofit.engine.estimation import Estimation
from orthofit.errors import SettingError
from orthofit.heterogeneity.metalearners import METHODS, EffectLearning
from orthofit.inference.solver import Score, solve
from orthofit.learners.recipe import Recipe
from orthofit.models.base import as_indicator
from orthofit.numerics.averages import mean, variance
from orthofit.work import Work, together


@dataclass(frozen=True, eq=False)
class RowEffects:
    """One method's effects, each from models that did not see the row."""

    method: str
    effects: Floats
    mean: float
    spread: float
    loss: float
    """The mean of (u − effect × v)², over that of the best constant effect: below 1 is a gain."""
    p_value: float
    """One-sided: do rows predicted to gain more really gain more? 1 if the method's effect is a constant."""
    constant: bool


@dataclass(frozen=True, eq=False)
class Heterogeneity:
    treatment: str
    learner: str
    methods: dict[str, RowEffects]

    @property
    def best(self) -> RowEffects:
        return min(self.methods.values(), key=lambda each: each.loss)

    @property
    def p_value(self) -> float:
        """Of no heterogeneity, allowing for the number of methods tried."""
        return min(1.0, min(each.p_value for each in self.methods.values()) * len(self.methods))


def compare_methods(estimation: Estimation, learner: Recipe | None = None) -> Work[Heterogeneity]:
    """Every method that suits the treatment, on the first split. Nuisances already fitted are reused."""
    sample, settings = estimation.sample, estimation.settings
    if sample.instruments or len(sample.treatments) > 1 or not settings.cross_fit:
        raise SettingError(
            "Effects for each row need a cross-fitted model with one treatment and no instrument. "
            "Subgroups and the effect curve work with any model."
        )
    has_arms = sample.treatments[0].level is not None
    coded = as_indicator(sample, "treatment", "meta-learner") if has_arms else sample
    reusable = learner is None and np.array_equal(coded.d, sample.d)
    base, for_treatment = learner or settings.learner, learner or settings.treatment_learner
    job = EffectLearning(coded, estimation.splits[0], base, for_treatment, base, held_out=True)
    job.known = dict(estimation.fitted[0]) if reusable else {}
    yield from job.learn(("y", "d0", "y|0", "y|1") if has_arms else ("y", "d0"))
    methods = {key: method for key, method in METHODS.items() if has_arms or not method.needs_arms}
    effects = yield from together(
        [method.learn(job) for method in methods.values()], "Learning each row's effect"
    )
    judged = {
        key: _judged(method.label, each, job, estimation)
        for (key, method), each in zip(methods.items(), effects, strict=True)
    }
    return Heterogeneity(estimation.names[0], base.name, judged)


def _judged(label: str, effects: Floats, job: EffectLearning, estimation: Estimation) -> RowEffects:
    (u, v), weights, folds = job.residuals(), job.sample.weights, job.split.folds
    average = mean(u * v, weights) / mean(v**2, weights)
    loss = mean((u - effects * v) ** 2, weights) / mean((u - average * v) ** 2, weights)
    # Differences between folds are noise from refitting, so only those within a fold count.
    within = effects - (np.bincount(folds, effects) / np.bincount(folds))[folds]
    constant = variance(within) <= 1e-14 * variance(u) / variance(v)
    p_value = 1.0
    if not constant:
        design = np.column_stack([v, v * within])
        solution = solve(Score(design, design, u), weights)
        # Folds learn from one another's rows, which can double the variance under the null.
        z = solution.theta[1] / math.sqrt(2 * solution.vcov(estimation.covariance)[1, 1])
        p_value = math.erfc(z / math.sqrt(2)) / 2
    return RowEffects(
        label, effects, mean(effects, weights), math.sqrt(variance(effects, weights)), loss, p_value, constant
    )
