"""Partially linear regression, without and with instruments."""

from dataclasses import dataclass

import numpy as np

from orthofit.arrays import Floats
from orthofit.crossfit import Nuisance
from orthofit.data.sample import Sample
from orthofit.inference.solver import Score, regression_residuals
from orthofit.learners.recipe import Recipe
from orthofit.models.base import Exposure, Fitted, Model
from orthofit.numerics.averages import mean


@dataclass(frozen=True)
class PartiallyLinear(Model):
    title = "partially linear model"
    one_treatment = False
    effect_name = "partially linear coefficient"
    short_name = "PLR"

    def nuisances(self, sample: Sample, outcome: Recipe, treatment: Recipe) -> dict[str, Nuisance]:
        nuisances = {"y": Nuisance(sample.outcome.name, sample.y, outcome)}
        for prefix, columns, variables in (
            ("d", sample.d, sample.treatments),
            ("z", sample.z, sample.instruments),
        ):
            for place, variable in enumerate(variables):
                nuisances[f"{prefix}{place}"] = Nuisance(variable.name, columns[:, place], treatment)
        return nuisances

    def with_fixed_effects(self, sample: Sample, fitted: Fitted) -> Fitted:
        targets = {"y": sample.y} | {
            f"{prefix}{place}": column for prefix in "dz" for place, column in enumerate(getattr(sample, prefix).T)
        }
        return {key: target - sample.within(target - fitted[key]) for key, target in targets.items()}

    def residuals(self, sample: Sample, fitted: Fitted) -> tuple[Floats, Floats]:
        return sample.y - fitted["y"], _left_over(sample.d, "d", fitted)

    def score(self, sample: Sample, fitted: Fitted) -> Score:
        u, v = self.residuals(sample, fitted)
        return Score(v, v, u)

    def interacted(self, sample: Sample, score: Score, basis: Floats) -> Score:
        """Fixed effects were taken out of the outcome, so they come out of each product too."""
        each = score.interacted(basis)
        return Score(sample.within(each.instrument), sample.within(each.regressor), each.response)

    def exposure(self, sample: Sample, fitted: Fitted, theta: Floats, treatment: int) -> Exposure:
        return partialled_exposure(self.score(sample, fitted), sample.weights, theta, treatment)


def partialled_exposure(score: Score, weights: Floats | None, theta: Floats, treatment: int) -> Exposure:
    own = regression_residuals(score.regressor[:, treatment], np.delete(score.regressor, treatment, axis=1), weights)
    size = 1 / mean(own**2, weights)
    return Exposure(score.errors(theta), 2 * size - (own * size) ** 2)


@dataclass(frozen=True)
class PartiallyLinearIV(PartiallyLinear):
    title = "partially linear IV model"
    instrumented = True
    one_treatment = True
    exposure = Model.exposure
    effect_name = "instrumental-variable coefficient"
    short_name = "PLIV"

    def moments(self, sample: Sample, fitted: Fitted) -> Score:
        u, v = self.residuals(sample, fitted)
        return Score(_left_over(sample.z, "z", fitted), v, u)

    def score(self, sample: Sample, fitted: Fitted) -> Score:
        each = self.moments(sample, fitted)
        if each.instrument.shape[1] == 1:
            return each
        design = np.column_stack([np.ones(sample.n), each.instrument])
        unexplained = regression_residuals(each.regressor[:, 0], design, sample.weights)
        return Score(each.regressor - unexplained[:, None], each.regressor, each.response)


def _left_over(columns: Floats, prefix: str, fitted: Fitted) -> Floats:
    return columns - np.column_stack([fitted[f"{prefix}{place}"] for place in range(columns.shape[1])])
