"""Partially linear regression."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from orthofit.arrays import Floats
from orthofit.data.sample import Sample
from orthofit.errors import Finding
from orthofit.inference.solver import Score, regression_residuals
from orthofit.models.base import FOLLOW_UPS, Fitted, Model, SensitivityTerms
from orthofit.models.plr.exhibits import hidden_bend
from orthofit.models.plr.interactions import with_interactions_absorbed
from orthofit.numerics.averages import mean

if TYPE_CHECKING:
    from orthofit.engine.estimation import Estimation


class PartiallyLinear(Model):
    """Y = θD + g(X) + noise: the slope of the outcome's residual on the treatments'."""

    key, rank, label, title = "plr", 0, "Partially linear", "partially linear model"
    question = "The effect per unit of treatment"
    description = "Partially linear. Where effects differ, a variance-weighted average."
    effect_name, short_name = "partially linear coefficient", "PLR"
    several_treatments = shares_stack_weights = True
    follow_ups = tuple(FOLLOW_UPS)

    def arranged(self, sample: Sample) -> Sample:
        return with_interactions_absorbed(sample, self.cross_fitted)

    def scores(self, sample: Sample, fitted: Fitted) -> list[Score]:
        u, v = self.residuals(sample, fitted)
        return [Score(v, v, u)]

    def interacted(self, sample: Sample, score: Score, basis: Floats) -> Score:
        """Fixed effects were taken out of the outcome, so they come out of each product too."""
        each = score.interacted(basis)
        return Score(sample.within(each.instrument), sample.within(each.regressor), each.response)

    def result_findings(self, result: "Estimation") -> Iterator[Finding]:
        return hidden_bend(result)

    def sensitivity_terms(self, sample: Sample, fitted: Fitted, theta: Floats, treatment: int) -> SensitivityTerms:
        return partialled_terms(self.moments(sample, fitted)[0], sample.weights, theta, treatment)


def partialled_terms(score: Score, weights: Floats | None, theta: Floats, treatment: int) -> SensitivityTerms:
    own = regression_residuals(score.regressor[:, treatment], np.delete(score.regressor, treatment, axis=1), weights)
    size = 1 / mean(own**2, weights)
    return SensitivityTerms(score.errors(theta), 2 * size - (own * size) ** 2)
