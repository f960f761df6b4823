"""Nuisances that the design fixes, so that nothing has to be learned."""

from dataclasses import dataclass, replace

from orthofit.arrays import Floats
from orthofit.crossfit.nuisances import Nuisance
from orthofit.learners.base import Constant, Fit, Learner, Training
from orthofit.learners.learner_spec import Single


@dataclass(frozen=True)
class _NothingToLearn(Learner):
    def fit_sets(self, training: Training) -> list[list[Fit]]:
        return [[Constant(0.0) for _ in training.targets.T] for _ in training.sets]


KNOWN = Single("known", _NothingToLearn(), _NothingToLearn())


def known(nuisance: Nuisance, values: Floats) -> Nuisance:
    """The nuisance with these values for its predictions."""
    return replace(nuisance, learner=KNOWN, offset=values)
