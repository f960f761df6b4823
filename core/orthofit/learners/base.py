"""What the cross-fitting engine asks of a learner."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol, TypeVar

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.work import Tick, ignore

T = TypeVar("T")

MOST_INNER_FOLDS = 5


@dataclass(frozen=True, eq=False)
class Part:
    """Ascending row numbers, holding clusters whole. Training sets share parts, and so work done on them."""

    rows: Ints


@dataclass(frozen=True)
class TrainingSet:
    """The rows that one model may learn from. Sets made of the same parts are equal."""

    parts: tuple[Part, ...]
    seed: tuple[int, ...] = field(default=(0,), compare=False)

    @cached_property
    def rows(self) -> Ints:
        return np.sort(np.concatenate([part.rows for part in self.parts]), kind="stable")

    @property
    def size(self) -> int:
        return sum(len(part.rows) for part in self.parts)

    def rng(self, *stream: int) -> np.random.Generator:
        return np.random.default_rng([*self.seed, *stream])

    def inner_folds(self) -> list[tuple["TrainingSet", "TrainingSet"]]:
        """(training, validation) pairs for tuning; none when there is a single part."""
        count = min(len(self.parts), MOST_INNER_FOLDS)
        held_out = [self.parts[fold::count] for fold in range(count)] if count > 1 else []
        return [
            (
                TrainingSet(tuple(part for part in self.parts if part not in held), (*self.seed, fold)),
                TrainingSet(held),
            )
            for fold, held in enumerate(held_out)
        ]


@dataclass(frozen=True, eq=False)
class Training:
    """Many fits on the same controls: one for each training set and target."""

    x: Floats
    """Rows × controls. Never written to."""
    targets: Floats
    """Rows × targets."""
    sets: Sequence[TrainingSet]
    weights: Floats | None = None
    """Positive on every training row, with mean near 1."""
    clusters: Ints | None = None
    probability: bool = False
    """The targets are 0 or 1, and predictions must lie between them."""
    arms: int = 0
    """So many last columns of `x` are not controls, but 0/1 indicators of a row's arm."""
    tick: Tick = ignore
    cache: dict[Hashable, Any] = field(default_factory=dict)

    def weights_of(self, rows: Ints) -> Floats:
        """Ones if there are no weights."""
        return np.ones(len(rows)) if self.weights is None else self.weights[rows]

    def set_by_set(self, fit: Callable[[TrainingSet], T]) -> list[T]:
        """For a learner that takes the training sets one at a time."""
        fits = []
        for rows in self.sets:
            fits.append(fit(rows))
            self.tick(len(fits) / len(self.sets))
        return fits

    def shared(self, key: Hashable, build: Callable[[], T]) -> T:
        """Work that the members of a stack do once between them."""
        if key not in self.cache:
            self.cache[key] = build()
        return self.cache[key]


@dataclass(frozen=True)
class Tuning:
    """What a fit chose, for the fold table."""

    penalty: float | None = None
    terms: int | None = None
    """Non-zero coefficients, or trees."""
    at_edge: bool = False


class Fit(Protocol):
    @property
    def tuning(self) -> Tuning: ...

    def predict(self, x: Floats) -> Floats: ...


@dataclass(frozen=True)
class Constant:
    """A fit that predicts one value for every row."""

    value: float
    tuning = Tuning()

    def predict(self, x: Floats) -> Floats:
        return np.full(len(x), self.value)


class Learner(ABC):
    """Picklable settings. A fit for a training set must not depend on any target outside that set."""

    shares_targets = False
    """Fitting several targets together costs little more than fitting one."""

    @property
    def classifies(self) -> bool:
        """Whether it can only learn a target with two values."""
        return False

    @abstractmethod
    def fit_sets(self, training: Training) -> list[list[Fit]]:
        """The fits, by training set and then by target."""
