"""Partially linear regression."""

from functools import partial

import numpy as np

from orthofit.arrays import Floats
from orthofit.crossfit.nuisances import Fitted
from orthofit.data.sample import Sample
from orthofit.inference.confounding import Confounding, SensitivityTerms
from orthofit.inference.effects import Effects
from orthofit.inference.solver import Score, regression_residuals
from orthofit.models.base import Menu, Model
from orthofit.models.plr.interactions import with_interactions_absorbed
from orthofit.models.plr.varying import varying_score
from orthofit.models.requirements import Requirements
from orthofit.numerics.averages import mean


class PartiallyLinear(Model):
    """Y = θD + g(X) + noise: the slope of the outcome's residual on the treatments'."""

    key, title, effect_name = "plr", "partially linear model", "partially linear coefficient"
    menu = Menu(
        "Partially linear",
        "The effect per unit of treatment",
        "Partially linear. Where effects differ, a variance-weighted average.",
        rank=0,
    )
    requires = Requirements(treatment="several")

    def prepare(self, sample: Sample) -> Sample:
        return with_interactions_absorbed(super().prepare(sample), self.cross_fitted)

    def effects(self, sample: Sample, fitted: Fitted) -> Effects:
        u, v = self.residuals(sample, fitted)
        return partialled_effects(sample, Score(v, v, u))


def partialled_effects(sample: Sample, score: Score) -> Effects:
    """The effects of a score whose response and regressors are residuals on the controls and any fixed effects."""

    def varying(basis: Floats) -> Effects:
        return Effects([varying_score(sample, score, basis)])

    confounding = partial(partialled_terms, score, sample.weights)
    return Effects([score], varying=varying, confounding=confounding, compares_means=True, shares_stack_weights=True)


def partialled_terms(score: Score, weights: Floats | None, theta: Floats, treatment: int) -> Confounding:
    """What a hidden confounder of one treatment's partially linear coefficient acts on."""
    own = regression_residuals(score.regressor[:, treatment], np.delete(score.regressor, treatment, axis=1), weights)
    size = 1 / mean(own**2, weights)
    return Confounding([SensitivityTerms(score.errors(theta), 2 * size - (own * size) ** 2)])
