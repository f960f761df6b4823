"""The members of the default stack."""

from dataclasses import dataclass

from orthofit.learners.auto.controls import shared_controls
from orthofit.learners.auto.members import Boosted, Smooth
from orthofit.learners.auto.workshop import MODELS
from orthofit.learners.base import Learner, Training
from orthofit.learners.linear.least_squares import LeastSquares
from orthofit.learners.recipe import Recipe


@dataclass(frozen=True)
class Auto(Recipe):
    name = "auto"
    shares_targets = True
    costly = True
    adaptive = True
    tolerance = 1.1

    def members(self, training: Training) -> dict[str, Learner]:
        if not shared_controls(training).count:
            return {"linear": LeastSquares()}
        return {**{name: Smooth(name) for name in MODELS}, "boosting": Boosted("splines")}
