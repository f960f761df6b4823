"""One training set's smooth models, which are fitted and predicted together because they share their features."""

from collections.abc import Callable
from functools import partial
from hashlib import blake2b
from typing import TypeAlias

import numpy as np

from orthofit.arrays import Floats
from orthofit.learners.auto.basis_fit import CHUNK_ROWS, FITTED_ROWS, MODELS, BasisFit, Features, Surface
from orthofit.learners.auto.floors import COARSE_FLOOR
from orthofit.learners.auto.odds import log_odds
from orthofit.learners.base import Training, TrainingSet
from orthofit.learners.trees.rounds import logistic
from orthofit.numerics.positive_definite import whitener

Predictor: TypeAlias = Callable[[Features], Floats]
"""From some rows' features to standardised targets × rows."""

BOOSTED = "splines"
"""The model that trees go on from."""

_SATURATED = 0.35
"""A two-valued target with less than this share of its variance left is often near its ends, and needs log odds."""


class SmoothFits:
    """Each of `MODELS`, as a ridge regression or its logistic counterpart.

    `start` holds the boosted model's standardised fit in the training `rows` that were read, and `whitener` makes its
    residuals uncorrelated.
    """

    def __init__(self, training: Training, own: TrainingSet, tick: Callable[[], None]) -> None:
        fitted = BasisFit(training, own, tick)
        self.scaling, self.tunings = fitted.scaling, {model: fitted.tuning(model) for model in MODELS}
        self._basis, self._predictors = fitted.basis, {model: _predictor(fitted, model) for model in MODELS}
        self._predicted: dict[bytes, dict[str, Floats]] = {}
        firsts = range(0, min(own.size, FITTED_ROWS), CHUNK_ROWS)
        self.start = np.hstack([self._predictors[BOOSTED](partial(fitted.features, first)) for first in firsts])
        self.rows = fitted.shuffled[: self.start.shape[1]]
        self.whitener = whitener(fitted.residual_scatter(BOOSTED), fitted.moments.count)

    def predict(self, model: str, x: Floats) -> Floats:
        """Standardised targets × rows. Every member and target asks about the same rows, so answers are remembered."""
        key = blake2b(np.ascontiguousarray(x).data).digest()
        if key not in self._predicted:
            chunks = [self._in_every_model(x[first : first + CHUNK_ROWS]) for first in range(0, len(x), CHUNK_ROWS)]
            self._predicted[key] = dict(zip(MODELS, np.concatenate(chunks, axis=2), strict=True))
        return self._predicted[key][model]

    def _in_every_model(self, x: Floats) -> list[Floats]:
        basis = self._basis
        blocks = dict(zip(basis.blocks, basis.features(basis.controls.variables(x), basis.blocks), strict=True))
        return [self._predictors[model](lambda names: [blocks[name] for name in names]) for model in MODELS]


def _predictor(fitted: BasisFit, model: str) -> Predictor:
    surface, ends, noise = fitted.surface(model), fitted.two_valued, fitted.residual_scatter(model)
    always = fitted.training.probability or model == "linear"
    own = [target for target in ends if always or noise[target, target] < _SATURATED * fitted.moments.count]
    if not own:
        return surface
    own_noise = noise[np.ix_(own, own)] + COARSE_FLOOR * np.eye(len(own))
    slopes: Floats = np.linalg.solve(own_noise, noise[own]).T.astype(float)
    odds = {target: (log_odds(fitted, model, target), *ends[target]) for target in own}
    return partial(_with_odds, surface, odds, slopes)


def _with_odds(
    surface: Surface, odds: dict[int, tuple[Surface, float, float]], slopes: Floats, features: Features
) -> Floats:
    """Two-valued targets come from their log odds. The others move with them, by their residuals' slopes on them."""
    means = np.array([low + (high - low) * logistic(score(features)[0]) for score, low, high in odds.values()])
    if len(odds) == len(slopes):
        return means
    values = surface(features)
    values += slopes @ (means - values[list(odds)])
    values[list(odds)] = means
    return values
