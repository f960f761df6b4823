"""The members of the default stack."""

from dataclasses import dataclass

from orthofit.learners.auto.basis_fit import MODELS
from orthofit.learners.auto.controls import shared_controls
from orthofit.learners.auto.members import Boosted, Smooth
from orthofit.learners.base import Learner, Training
from orthofit.learners.learner_spec import LearnerSpec
from orthofit.learners.linear.least_squares import LeastSquares


@dataclass(frozen=True)
class Auto(LearnerSpec):
    """Linear, spline, kernel and boosted fits that share one search for terms, blended by held-out error."""

    name = "auto"
    shares_targets = True
    costly = True
    adaptive = True
    tolerance = 1.1
    """Weights on clearly worse members only fit noise, and bring in their bias. Chosen on the tuning designs."""

    def members(self, training: Training) -> dict[str, Learner]:
        if shared_controls(training).count == training.arms:
            return {"linear": LeastSquares()}
        return {**{name: Smooth(name) for name in MODELS}, "boosting": Boosted()}
