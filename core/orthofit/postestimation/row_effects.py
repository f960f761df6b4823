"""Which way of learning row-by-row effects predicts best, and whether any finds more than noise."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from orthofit.arrays import Floats
from orthofit.crossfit.nuisances import OUTCOME, TREATMENT
from orthofit.engine.estimation import Estimation
from orthofit.errors import NotEstimableError
from orthofit.inference.parameters import Parameters
from orthofit.inference.solver import Score, solve
from orthofit.learners.learner_spec import LearnerSpec
from orthofit.models.arms.model import OUTCOME_IN_ARMS
from orthofit.numerics.averages import mean, variance
from orthofit.numerics.distributions import two_sided_p
from orthofit.postestimation.metalearners import METHODS, EffectLearning
from orthofit.reasons import FOLLOW_UPS, NotApplicableError, Reason
from orthofit.render import numbers
from orthofit.render.notebook import Tabulated
from orthofit.render.table import Cell, Table, columns
from orthofit.work import Work, together

_NOT_RATIOS = "These effects are differences, not ratios. A constant ratio can still give differences that vary."
_NO_INTERACTIONS = "The S-learner's base has no interactions with the treatment, so it cannot show heterogeneity."


@dataclass(frozen=True, eq=False)
class RowEffects:
    """One method's effects, each from models that did not see the row."""

    method: str
    effects: Floats
    """In the input's order, with NaN where a row was dropped."""
    mean: float
    spread: float
    loss: float
    """The mean of (u − effect × v)², over that of the best constant effect: below 1 is a gain."""
    p_value: float
    """One-sided: do rows predicted to gain more really gain more? 1 if the method's effect is a constant."""
    constant: bool


@dataclass(frozen=True, eq=False, repr=False)
class Heterogeneity(Tabulated):
    """Each row's effect by every method. The effects are differences, even after a fit on a ratio scale."""

    estimation: Estimation
    learner: str
    effects: dict[str, Floats]
    """By method, each row's effect from models that did not see it."""
    residuals: tuple[Floats, Floats]
    left_out: str = ""
    """Why some methods were not tried, if they were not."""

    @cached_property
    def methods(self) -> dict[str, RowEffects]:
        return {key: _judged(METHODS[key].label, each, self) for key, each in self.effects.items()}

    @property
    def best(self) -> RowEffects:
        return min(self.methods.values(), key=lambda each: each.loss)

    @property
    def p_value(self) -> float:
        """The p-value of no heterogeneity, allowing for the number of methods tried."""
        return min(1.0, min(each.p_value for each in self.methods.values()) * len(self.methods))

    def _table(self) -> Table:
        rows: tuple[tuple[Cell, ...], ...] = tuple(
            (
                f"{each.method} (a constant)" if each.constant else each.method,
                *map(numbers.rounded, (each.mean, each.spread)),
                numbers.fixed(each.loss),
                numbers.p_value(math.nan if each.constant else each.p_value),
            )
            for each in self.methods.values()
        )
        notes = [
            f"Base learner: {self.learner}. Held-out loss is the R-loss over that of one constant effect, so below 1 "
            "is a gain. p tests whether rows predicted to gain more really do."
        ]
        if self.left_out:
            notes.append(self.left_out)
        if self.estimation.estimates.null:
            notes.append(_NOT_RATIOS)
        if "s" in self.methods and self.methods["s"].constant:
            notes.append(_NO_INTERACTIONS)
        heads = columns("Method", "Mean effect", "Spread", "Held-out loss", "p")
        return Table("Methods compared", heads, rows, notes=tuple(notes))


def compare_methods(estimation: Estimation, learner: LearnerSpec | None = None) -> Work[Heterogeneity]:
    """Try every method that suits the treatment, on the first split. Nuisances already fitted are reused."""
    sample, spec = estimation.sample, estimation.spec
    estimation.require("row_effects")
    if len(sample.treatments) > 1:
        subject = f"{FOLLOW_UPS['row_effects']} need one treatment with one effect."
        raise NotApplicableError(subject, Reason.SEVERAL_EFFECTS)
    job = EffectLearning.after(estimation, learner or spec.outcome_learner, held_out=True)
    if learner:
        job = replace(job, outcome=learner, treatment=learner, known={})
    has_arms, left_out = job.has_arms, ""
    yield from job.learn((OUTCOME, TREATMENT, *OUTCOME_IN_ARMS) if has_arms else (OUTCOME, TREATMENT))
    if has_arms:
        try:
            job.weighting.check_fit(job.sample, [job.known])
        except NotEstimableError:
            has_arms = False
            left_out = "Overlap fails, so the methods that predict both arms for every row are left out."
    methods = {key: method for key, method in METHODS.items() if has_arms or not method.needs_arms}
    effects = yield from together([method.learn(job) for method in methods.values()], "Learning each row's effect")
    by_method = dict(zip(methods, effects, strict=True))
    return Heterogeneity(estimation, job.final.name, by_method, job.residuals(), left_out)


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
        slopes = Parameters.of([solve(Score(design, design, u), weights)])
        found = slopes.estimates(("", ""), estimation.covariance, 0.95)
        # Folds learn from one another's rows, which can double the variance under the null.
        tail = two_sided_p(found.t_stat[1] / math.sqrt(2), found.df[1]) / 2
        p_value = tail if found.theta[1] > 0 else 1 - tail
    by_row, spread = estimation.sample.as_input(effects), math.sqrt(variance(effects, weights))
    return RowEffects(label, by_row, mean(effects, weights), spread, loss, p_value, constant)
