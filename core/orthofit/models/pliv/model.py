"""Partially linear regression with instruments."""

from typing import ClassVar

import numpy as np

from orthofit.data.sample import Sample
from orthofit.inference.solver import Score, regression_residuals
from orthofit.models.base import Fitted, Model, residualise
from orthofit.models.plr.interactions import with_interactions_absorbed
from orthofit.models.plr.model import PartiallyLinear


class PartiallyLinearIV(PartiallyLinear):
    """The slope along the part of the treatment's residual that the instruments' residuals predict."""

    key, rank, label, title = "pliv", 2, "Partially linear with instruments", "partially linear IV model"
    question = "The effect per unit, by instrument"
    description = "Partially linear, using only the part that the instrument moves."
    effect_name, short_name = "instrumental-variable coefficient", "PLIV"
    roles = ("instruments",)
    several_treatments = False
    follow_ups: ClassVar[tuple[str, ...]] = ("subgroups", "stability", "placebo")

    def moments(self, sample: Sample, fitted: Fitted) -> list[Score]:
        u, v = self.residuals(sample, fitted)
        return [Score(residualise(sample, fitted, "instrument"), v, u)]

    def arranged(self, sample: Sample) -> Sample:
        return with_interactions_absorbed(sample, self.cross_fitted)

    def scores(self, sample: Sample, fitted: Fitted) -> list[Score]:
        (each,) = self.moments(sample, fitted)
        if each.instrument.shape[1] == 1:
            return [each]
        design = np.column_stack([np.ones(sample.n), each.instrument])
        unexplained = regression_residuals(each.regressor[:, 0], design, sample.weights)
        return [Score(each.regressor - unexplained[:, None], each.regressor, each.response)]

    def reduced_form(self) -> Model:
        return PartiallyLinear()
