"""The conditional means that a model needs, and what is learned of each."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np

from orthofit.arrays import Floats, Ints, Mask
from orthofit.data.sample import Role
from orthofit.errors import NotEstimableError
from orthofit.learners.base import Tuning
from orthofit.learners.learner_spec import LearnerSpec, is_same
from orthofit.learners.split import Split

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
    weights: Floats | None = None
    """How much each row counts in training, on top of the sample's weights. A row with 0 is not learned from."""
    depends_on: tuple[Key, ...] = ()
    """Its parents: the nuisances from whose predictions its target or its weights are made. They are learned again
    within each training set, so that nothing of a held-out fold reaches it through them."""
    target_from: Callable[[Fitted], Floats] | None = None
    """Makes its target, row by row, from its parents' predictions. `target` is only a placeholder until then."""
    weights_from: Callable[[Fitted], Floats] | None = None
    """Makes its weights in the same way."""
    pilot_only: bool = False
    """Whether its parents only give a pilot estimate, such as a first guess at a quantile. A few numbers cannot
    overfit, so its target is then made once, from the first split's predictions, which is far quicker."""

    def given(self, parents: Fitted) -> "Nuisance":
        """With the target and the weights that follow from these predictions."""
        own = {key: parents[key] for key in self.depends_on}
        target = self.target_from(own) if self.target_from else self.target
        return replace(self, target=target, weights=self.weights_from(own) if self.weights_from else self.weights)

    def row_weights(self, sample_weights: Floats | None) -> Floats | None:
        """The sample's weights times its own, with the same total as the sample's."""
        base = self.own(sample_weights)
        if self.weights is None:
            return base
        base = np.ones(len(self.weights)) if base is None else base
        both = base * self.weights
        if not (np.isfinite(both).all() and both.min() >= 0 and both.any()):
            raise NotEstimableError(f"The weights of {self.label} must be finite, not negative, and not all zero.")
        return both * (base.sum() / both.sum())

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
        if not (alike and is_same(self.learner, other.learner) and self.weights is other.weights):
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


def predicted(predictions: Predictions) -> dict[Key, Floats]:
    """Each nuisance's held-out predictions, without what is known of its learners."""
    return {key: each.prediction for key, each in predictions.items()}


def usable_rows(among: Mask | None, weights: Floats | None) -> Mask | None:
    """None stands for every row."""
    if weights is None or weights.all():
        return among
    return weights > 0 if among is None else among & (weights > 0)
