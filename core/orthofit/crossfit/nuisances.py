"""The conditional means that a model needs, and what is learned of each."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np

from orthofit.arrays import Floats, Ints, Mask
from orthofit.data.sample import Role
from orthofit.learners.base import Tuning
from orthofit.learners.learner_spec import LearnerSpec, is_same
from orthofit.sampling.folds import Split

T = TypeVar("T")


class Key(NamedTuple):
    """Which conditional mean a nuisance is."""

    role: Role
    place: int = 0
    """Among the columns in that role."""
    group: Hashable = None
    """Tells apart the means of one column among different rows, such as in each arm."""


OUTCOME, TREATMENT, INSTRUMENT = Key("outcome"), Key("treatment"), Key("instrument")

Fitted: TypeAlias = Mapping[Key, Floats]
"""Each nuisance's held-out predictions."""


@dataclass(frozen=True, eq=False)
class Nuisance:
    """A conditional mean to learn."""

    label: str
    target: Floats
    learner: LearnerSpec
    probability: bool = False
    among: Mask | None = None
    """The rows that it is learned from; it is predicted for all."""
    is_arm: bool = False
    """Whether it is one of the arms' means of a target. An adaptive learner fits those as one function."""
    offset: Floats | None = None
    """A part of the mean that is taken as known, so that only the rest is learned."""
    rows: Ints | None = None
    """If it concerns only some rows of the sample, those; its other arrays and its predictions then have only them."""
    x: Floats | None = None
    """What it is learned from, if not the model's features."""
    stacking_weights: Callable[[Fitted], Floats] | None = None
    """If it is learned from some rows and used on others: given all predictions, how many of those each stands for."""
    depends_on: tuple[Key, ...] = ()
    """The nuisances whose predictions its target needs."""
    target_from: Callable[[Fitted], Floats] | None = None
    """Makes its target from those predictions."""

    def own(self, values: T) -> T:
        """Of an array with all the sample's rows, this nuisance's."""
        return values if self.rows is None or values is None else values[self.rows]  # type: ignore[index]

    def own_split(self, split: Split) -> Split:
        return split if self.rows is None else split.among(self.rows, self.own(split.clusters))

    @property
    def unknown(self) -> Floats:
        return self.target if self.offset is None else self.target - self.offset

    def shares_work(self, other: "Nuisance") -> bool:
        """Whether the two are learned in one task: alike from the same rows, or as arms of one function."""
        alike = self.learner.shares_targets and self.probability == other.probability and self.x is other.x
        if not (alike and is_same(self.learner, other.learner)):
            return False
        if self.learner.adaptive and (self.is_arm or other.is_arm):
            # Not their offsets: those are equal but for rounding, which differs between machines.
            return self.is_arm == other.is_arm and np.array_equal(self.target, other.target)
        return np.array_equal(self.among, other.among)  # type: ignore[arg-type]


@dataclass(frozen=True, eq=False)
class Member:
    """One learner's part in a nuisance."""

    name: str
    prediction: Floats
    weight: float
    tunings: list[Tuning]
    """One for each fold."""


@dataclass(frozen=True, eq=False)
class NuisanceFit:
    prediction: Floats
    """For each row, from the models that never saw it."""
    members: list[Member]
    rows_trained: list[int]


Predictions: TypeAlias = dict[Key, NuisanceFit]
