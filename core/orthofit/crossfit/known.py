"""Nuisances that the design fixes, so that nothing has to be learned."""

from dataclasses import dataclass, replace

import numpy as np

from orthofit.arrays import Floats
from orthofit.crossfit.nuisances import Nuisance
from orthofit.learners.base import Fit, Learner, Training, Tuning
from orthofit.learners.learner_spec import Single


@dataclass(frozen=True)
class _Zero:
    tuning = Tuning()

    def predict(self, x: Floats) -> Floats:
        return np.zeros(len(x))


@dataclass(frozen=True)
class _NothingToLearn(Learner):
    def fit_sets(self, training: Training) -> list[list[Fit]]:
        return [[_Zero() for _ in training.targets.T] for _ in training.sets]


KNOWN = Single("known", _NothingToLearn(), _NothingToLearn())


def known(nuisance: Nuisance, values: Floats) -> Nuisance:
    """The nuisance with these values for its predictions."""
    return replace(nuisance, learner=KNOWN, offset=values)
