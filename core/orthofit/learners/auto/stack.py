"""The members of the default stack."""

from dataclasses import dataclass

from orthofit.learners.auto.controls import shared_controls
from orthofit.learners.auto.members import Boosted, Smooth
from orthofit.learners.auto.workshop import MODELS
from orthofit.learners.base import Learner, Training
from orthofit.learners.learner_spec import LearnerSpec
from orthofit.learners.linear.least_squares import LeastSquares


@dataclass(frozen=True)
class Auto(LearnerSpec):
    name = "auto"
    shares_targets = True
    costly = True
    adaptive = True
    tolerance = 1.1

    def members(self, training: Training) -> dict[str, Learner]:
        if not shared_controls(training).count:
            return {"linear": LeastSquares()}
        return {**{name: Smooth(name) for name in MODELS}, "boosting": Boosted("splines")}
