"""A slope that limits the pull of large residuals, beside its ratio to the usual slope."""

from dataclasses import dataclass

import numpy as np

from orthofit.inference.effects import Effects, Parameter
from orthofit.inference.solver import Score, linearised
from orthofit.models.base import Menu, Model
from orthofit.options import declared


@dataclass(frozen=True)
class Huber(Model):
    cutoff: float = declared(1.5, "Cutoff", "Larger residuals count as this.", "number", bounds=(0.1, 100))

    key, title, effect_name = "huber", "bounded-influence model", "Huber slope"
    menu = Menu("Huber's slope", "The slope, with outliers reined in")

    def effects(self, sample, fitted):
        u, v = self.residuals(sample, fitted)
        own, reach = v[:, 0], np.abs(u).max() / v.std()
        bounded = linearised(
            lambda theta: own * (u - theta * own).clip(-self.cutoff, self.cutoff),
            lambda theta: own**2 * (np.abs(u - theta * own) < self.cutoff),
            np.array([-reach, reach]),
            sample.weights,
        )
        return Effects([bounded, Score(v, v, u)], lambda both: np.array([both[0], both[0] / both[1]]))

    def parameters(self, sample):
        return *super().parameters(sample), Parameter("ratio to least squares")
