"""One training set's basis, and the mixed models that are fitted on it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.learners.across_arms import arm_of, arm_weights, taking_turns
from orthofit.learners.auto.basis import find_basis
from orthofit.learners.auto.controls import shared_controls
from orthofit.learners.auto.floors import COARSE_FLOOR
from orthofit.learners.auto.mixed import MarginalLikelihood, ridge_solution
from orthofit.learners.auto.orthogonal_basis import OrthogonalBasis, Rows
from orthofit.learners.base import Training, TrainingSet, Tuning
from orthofit.learners.linear.moments import Moments, pooled
from orthofit.numerics.products import gram, mix

MODELS = {
    "linear": ("lines", "slopes", "arm slopes"),
    "splines": (
        *("terms", "arm terms", "levels", "slopes", "arm slopes"),
        *("tilts", "curves", "surfaces", "squares", "pairs", "bumps"),
    ),
    "kernel": ("lines", "levels", "bumps", "slopes", "arm slopes", "curves", "surfaces", "squares", "pairs"),
}
"""The blocks of each model. The first is not penalised."""

RELAXATION = 6.0
"""Penalties are this much below the best for prediction: shrinkage that both nuisances share biases the effect."""

SEARCHED_ROWS, FITTED_ROWS = 20_000, 200_000
"""The most rows that the search reads, and that the fit of a mean does. They cap the time."""

_MOST_CELLS, _LEAST_HELD_ROWS = 8_000_000, 2000
"""An array that is held whole is kept to 64 MB, unless that would leave fewer rows than this."""

CHUNK_ROWS = 4096
"""Features are built for this many rows at a time, to bound the memory."""

_PROBED_FEATURES = 12
"""A block's design effect is measured on about this many of its features, to save time."""

_SHUFFLE_STREAM = 2
"""Keeps the random numbers that shuffle the rows apart from the training set's others."""

Features: TypeAlias = Callable[[Iterable[str]], list[Floats]]
"""From the names of blocks to their features in some rows."""


@dataclass(frozen=True, eq=False)
class Surface:
    """A fitted regression function. From some rows' features, it gives standardised targets × rows."""

    coefs: dict[str, Floats]
    intercepts: Floats

    def __call__(self, features: Features) -> Floats:
        return sum(map(mix, self.coefs.values(), features(self.coefs)), self.intercepts[:, None])


@dataclass(frozen=True, eq=False)
class Scaling:
    """Each target's mean and standard deviation in a training set."""

    centre: Floats
    scale: Floats


class TrainingSample:
    """A training set's rows in random order, with standardised targets."""

    def __init__(self, training: Training, own: TrainingSet) -> None:
        self.training, self.controls = training, shared_controls(training)
        self.shuffled = taking_turns(training, own.rng(_SHUFFLE_STREAM).permutation(own.rows))
        origin = training.targets[own.rows[0]]
        targets = training.targets[own.rows] - origin
        spread = targets.std(axis=0)
        self.scaling = Scaling(origin + targets.mean(axis=0), np.where(spread > 0, spread, 1.0))

    def targets(self, taken: Ints) -> Floats:
        """The standardised targets in these rows, as targets × rows."""
        return np.ascontiguousarray(((self.training.targets[taken] - self.scaling.centre) / self.scaling.scale).T)

    def weights(self, taken: Ints) -> Floats:
        """The weights of these rows, or ones if there are none. A far noisier arm counts for less."""
        weights = self.training.weights_of(taken)
        return weights * self._arm_weights[arm_of(self.training, taken)] if self.training.arms else weights

    @cached_property
    def _arm_weights(self) -> Floats:
        return arm_weights(self.training, self.shuffled)

    @cached_property
    def two_valued(self) -> dict[int, tuple[float, float]]:
        """For each target with just two values, the lower and the higher, standardised."""
        ends = ((at, y, y.min(), y.max()) for at, y in enumerate(self.targets(self.shuffled)))
        return {at: (low, high) for at, y, low, high in ends if low < high and np.all((y == low) | (y == high))}

    def searched(self) -> Rows:
        """The sample on which terms are searched for, with any arms' means taken out of the target."""
        taken = self.shuffled[: min(SEARCHED_ROWS, rows_in_memory(self.controls.count))]
        weights, clusters = self.weights(taken), self.training.clusters
        variables, root = self.controls.of_rows(self.training, taken), np.sqrt(weights / weights.mean())
        rows = Rows(variables, self.targets(taken), root, None if clusters is None else clusters[taken])
        if not self.controls.arms:
            return rows
        left = OrthogonalBasis(rows, variables[list(self.controls.arms)]).residualise(rows.targets * root) / root
        return replace(rows, targets=left / max(float(left.std()), COARSE_FLOOR))


class BasisFit(TrainingSample):
    """Finds a training set's basis, and fits each of `MODELS` on it by ridge regression.

    The rows are read once, into `scatter`: the sums of products of every feature and then the targets. Every model is
    solved from that. `columns` gives each block's place in it.
    """

    def __init__(self, training: Training, own: TrainingSet, tick: Callable[[], None]) -> None:
        super().__init__(training, own)
        rows = self.searched()
        self.basis = find_basis(self.controls, rows, tick)
        # Every step of the fit reads the first chunk's features, so they are kept.
        self._head: dict[str, Floats] = {}
        self._head = dict(zip(self.basis.blocks, self.features(0, self.basis.blocks), strict=True))
        sizes = [len(block) for block in self._head.values()]
        places = np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1])
        self.columns: dict[str, Ints] = dict(zip(self.basis.blocks, places, strict=True))
        self.moments = self._moments(0)
        for first in range(CHUNK_ROWS, min(own.size, FITTED_ROWS), CHUNK_ROWS):
            self.moments = pooled([self.moments, self._moments(first)])
            tick()
        self.scatter = self.moments.scatter * (self.moments.count / self.moments.weight)
        self._design_effects = self._measured_design_effects(rows)
        self._ridges: dict[str, tuple[Floats, Floats]] = {}
        self._coefs: dict[str, Floats] = {}

    def features(self, first: int, names: Iterable[str]) -> list[Floats]:
        """The named blocks' features in the chunk of shuffled rows that starts at `first`."""
        if self._head and not first:
            return [self._head[name] for name in names]
        return self.basis.features(
            self.controls.of_rows(self.training, self.shuffled[first : first + CHUNK_ROWS]), names
        )

    def _moments(self, first: int) -> Moments:
        taken = self.shuffled[first : first + CHUNK_ROWS]
        weights, values = self.weights(taken), np.vstack([*self.features(first, self.columns), self.targets(taken)])
        mean = values @ weights / weights.sum()
        values -= mean[:, None]
        if (weights != 1).any():
            values *= np.sqrt(weights)
        return Moments(len(taken), weights.sum(), mean, gram(values.T))

    def ridges(self, model: str) -> tuple[Floats, Floats]:
        """For each feature, the best penalty for prediction and the relaxed one."""
        if model not in self._ridges:
            first, *others = (name for name in MODELS[model] if len(self.columns[name]) or name == MODELS[model][0])
            fixed = self.columns[first]
            blocks, q = [self.columns[name] for name in others], len(self.scaling.scale)
            likelihood = MarginalLikelihood(self.scatter, self.moments.count, q, fixed, blocks)
            ridges = np.full((2, len(self.scatter) - q), np.inf)
            ridges[:, fixed] = 0.0
            for name, block in zip(others, blocks, strict=True):
                expected = self.basis.expected(name, len(block))
                penalties = likelihood.next_penalties(len(block), self._design_effects[name], expected, RELAXATION)
                ridges[:, block] = penalties[:, None]
            self._ridges[model] = ridges[0], ridges[1]
        return self._ridges[model]

    def tuning(self, model: str) -> Tuning:
        """The lightest penalty on a shrunken block, or 0 if the model needs none, and the features in use."""
        ridges = self.ridges(model)[1]
        used = ridges[np.isfinite(ridges)]
        return Tuning(float(used[used > 0].min()) if used.any() else 0.0, len(used))

    def coefs(self, model: str) -> Floats:
        """The model's coefficients under the relaxed penalties, as targets × features."""
        if model not in self._coefs:
            self._coefs[model] = ridge_solution(self.scatter, self.ridges(model)[1])
        return self._coefs[model]

    def surface(self, model: str) -> Surface:
        """The model's fitted regression function."""
        ridges, coefs, mean = self.ridges(model)[1], self.coefs(model), self.moments.mean
        return self.surface_of(ridges, coefs, mean[len(ridges) :] - coefs @ mean[: len(ridges)])

    def surface_of(self, ridges: Floats, coefs: Floats, intercepts: Floats) -> Surface:
        """The regression function with these coefficients, without the blocks whose penalty is infinite."""
        used = {name: coefs[:, own] for name, own in self.columns.items() if np.isfinite(ridges[own]).any()}
        # Even a constant needs some block, to tell how many rows there are.
        return Surface(used or {"lines": coefs[:, self.columns["lines"]]}, intercepts)

    def residual_scatter(self, model: str) -> Floats:
        """The sums of products of the model's residuals, as targets × targets."""
        loadings = np.hstack([-self.coefs(model), np.eye(len(self.scaling.scale))])
        return loadings @ self.scatter @ loadings.T

    def _measured_design_effects(self, rows: Rows) -> dict[str, float]:
        """How far clusters, weights and unequal noise overstate the evidence for each block."""
        rows = rows.first(CHUNK_ROWS if rows.clusters is None else 2 * CHUNK_ROWS)
        chunks = [self.features(first, self.columns) for first in range(0, rows.count, CHUNK_ROWS)]

        def values(block: int, step: int) -> Floats:
            return np.hstack([chunk[block][::step] for chunk in chunks])[:, : rows.count]

        span, effects = OrthogonalBasis(rows, values(list(self.columns).index("terms"), 1)), {}
        for block, (name, own) in enumerate(self.columns.items()):
            if name in ("lines", "terms") or not len(own):
                continue
            some = span.residualise(rows.weighted(values(block, max(1, len(own) // _PROBED_FEATURES))))
            robust = rows.score_variances(some, span.residuals).sum() / ((some**2).sum() + COARSE_FLOOR)
            # A sample of the rows holds only a like share of each cluster.
            clustered = 1 + (span.cluster_effects(some).max(initial=1.0) - 1) * self.moments.count / rows.count
            effects[name] = max(robust, clustered)
        return effects


def rows_in_memory(width: int) -> int:
    """How many rows of `width` features may be held at once."""
    return max(_MOST_CELLS // max(width, 1), _LEAST_HELD_ROWS)
