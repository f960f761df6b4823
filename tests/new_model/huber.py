"""A slope that limits the pull of large residuals, beside its ratio to the usual slope."""

from dataclasses import dataclass

import numpy as np

from orthofit.inference.solver import Score, linearised
from orthofit.models.base import Model, Parameter
from orthofit.options import declared


@dataclass(frozen=True)
class Huber(Model):
    cutoff: float = declared(1.5, "Cutoff", "Larger residuals count as this.", "number", bounds=(0.1, 100))

    key, label, title = "huber", "Huber's slope", "bounded-influence model"
    question, effect_name = "The slope, with outliers reined in", "Huber slope"

    def scores(self, sample, fitted):
        u, v = self.residuals(sample, fitted)
        own, reach = v[:, 0], np.abs(u).max() / v.std()
        bounded = linearised(
            lambda theta: own * (u - theta * own).clip(-self.cutoff, self.cutoff),
            lambda theta: own**2 * (np.abs(u - theta * own) < self.cutoff),
            np.array([-reach, reach]),
            sample.weights,
        )
        return [bounded, Score(v, v, u)]

    def combine(self, sample, coefficients):
        bounded, usual = coefficients
        return np.array([bounded, bounded / usual])

    def parameters(self, sample):
        return *super().parameters(sample), Parameter("ratio to least squares")
