"""What a user's choice of learner comes to: one learner, or several to stack."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

from orthofit.learners.base import Learner, Training


class LearnerSpec(ABC):
    name: str
    tolerance = math.inf
    """A member whose held-out error is more than this multiple of the best one's gets no weight."""
    costly = False
    """Whether each training set takes long, and shares little work with the others."""
    adaptive = False
    """Whether it looks after itself: its predictions are bounded, its stack is judged where it is used, and it is
    repeated as often as the data need. A learner that someone names does only what its name says."""

    @property
    @abstractmethod
    def shares_targets(self) -> bool:
        """Whether targets with the same training rows are learned in one task."""

    @property
    def classifies(self) -> bool:
        """Whether it can only learn a target with two values."""
        return False

    @abstractmethod
    def members(self, training: Training) -> dict[str, Learner]:
        """The learners to cross-fit, in order. They share `training.cache`."""


def is_same(first: LearnerSpec, second: LearnerSpec) -> bool:
    try:
        return first is second or first == second
    except ValueError:  # An option is an array, which has no single truth value.
        return False


@dataclass(frozen=True)
class Single(LearnerSpec):
    name: str
    for_means: Learner
    for_probabilities: Learner

    @property
    def shares_targets(self) -> bool:
        return self.for_means.shares_targets

    @property
    def classifies(self) -> bool:
        return self.for_means.classifies

    def members(self, training: Training) -> dict[str, Learner]:
        return {self.name: self.for_probabilities if training.probability else self.for_means}


@dataclass(frozen=True)
class Stack(LearnerSpec):
    name: str
    learners: tuple[LearnerSpec, ...]

    @property
    def shares_targets(self) -> bool:
        return all(each.shares_targets for each in self.learners)

    @property
    def classifies(self) -> bool:
        return any(each.classifies for each in self.learners)

    def members(self, training: Training) -> dict[str, Learner]:
        members: dict[str, Learner] = {}
        for each in self.learners:
            for name, learner in each.members(training).items():
                members[f"{name} #{len(members) + 1}" if name in members else name] = learner
        return members
