"""Which way of learning row-by-row effects predicts best, and whether any finds more than noise."""

import math
from dataclasses import dataclass
from functools import cached_property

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


@dataclass(frozen=True, eq=False, repr=False)
class Heterogeneity:
    estimation: Estimation
    learner: str
    effects: dict[str, Floats]
    """By method, each row's effect from models that did not see it."""
    residuals: tuple[Floats, Floats]

    @cached_property
    def methods(self) -> dict[str, RowEffects]:
        return {key: _judged(METHODS[key].label, each, self) for key, each in self.effects.items()}

    @property
    def best(self) -> RowEffects:
        return min(self.methods.values(), key=lambda each: each.loss)

    @property
    def p_value(self) -> float:
        """Of no heterogeneity, allowing for the number of methods tried."""
        return min(1.0, min(each.p_value for each in self.methods.values()) * len(self.methods))


def has_row_effects(estimation: Estimation) -> bool:
    return estimation.settings.cross_fit and len(estimation.names) == 1 and not estimation.model.instrumented


def compare_methods(estimation: Estimation, learner: Recipe | None = None) -> Work[Heterogeneity]:
    """Every method that suits the treatment, on the first split. Nuisances already fitted are reused."""
    sample, settings = estimation.sample, estimation.settings
    if not has_row_effects(estimation):
        raise SettingError(
            "Effects for each row need a cross-fitted model with one treatment and no instrument. "
            "Subgroups and the effect curve work with any model."
        )
    has_arms = sample.treatments[0].level is not None
    coded = as_indicator(sample, "treatment", "meta-learner") if has_arms else sample
    base, for_treatment = learner or settings.learner, learner or settings.treatment_learner
    job = EffectLearning(coded, estimation.splits[0], base, for_treatment, base, held_out=True)
    job.known = dict(estimation.fitted[0]) if learner is None else {}
    if has_arms and not estimation.nuisances["d0"].probability:
        job.known.pop("d0", None)  # A linear model's mean is no propensity to divide by.
    yield from job.learn(("y", "d0", "y|0", "y|1") if has_arms else ("y", "d0"))
    methods = {key: method for key, method in METHODS.items() if has_arms or not method.needs_arms}
    effects = yield from together([method.learn(job) for method in methods.values()], "Learning each row's effect")
    return Heterogeneity(estimation, base.name, dict(zip(methods, effects, strict=True)), job.residuals())


def _judged(label: str, effects: Floats, learned: Heterogeneity) -> RowEffects:
    (u, v), estimation = learned.residuals, learned.estimation
    weights, folds = estimation.sample.weights, estimation.splits[0].folds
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
