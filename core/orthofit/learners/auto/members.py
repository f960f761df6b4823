"""The learners in the default stack.

Each treats all targets alike, or corrects the outcome by its slope on the treatments. Then an error in a treatment's
fit reappears in the outcome's, times the effect, and cancels from the estimate.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias, cast

import numpy as np

from orthofit.arrays import Floats
from orthofit.learners.auto.basis_fit import FITTED_ROWS, BasisFit, Scaling, Surface
from orthofit.learners.auto.floors import COARSE_FLOOR
from orthofit.learners.auto.odds import log_odds
from orthofit.learners.auto.orthogonal_basis import whitener
from orthofit.learners.base import Fit, Learner, Part, Training, TrainingSet, Tuning
from orthofit.learners.linear.moments import take_rows
from orthofit.learners.trees.boosting import Boosting, BoostingFit
from orthofit.learners.trees.rounds import logistic

Predictor: TypeAlias = Callable[[Floats], Floats]
"""From controls to standardised targets × rows."""

_SATURATED = 0.35
"""A two-valued target with less than this share of its variance left is often near its ends, and needs log odds."""

_THINNING_STREAM = 3
"""Keeps the random numbers that thin the rows apart from the training set's others."""


@dataclass(frozen=True, eq=False)
class _OneTarget:
    """One target's share of a joint fit, back in its own units."""

    predictor: Predictor
    scaling: Scaling
    target: int
    tuning: Tuning

    def predict(self, x: Floats) -> Floats:
        return self.scaling.centre[self.target] + self.scaling.scale[self.target] * self.predictor(x)[self.target]


def _shared_basis_fit(training: Training, rows: TrainingSet, place: int) -> BasisFit:
    tick = partial(training.tick, place / len(training.sets))
    return training.shared((BasisFit, rows), lambda: BasisFit(training, rows, tick))


@dataclass(frozen=True)
class Smooth(Learner):
    """A ridge regression on the blocks of features that `MODELS` lists for `model`, or its logistic counterpart."""

    model: str

    def fit_sets(self, training: Training) -> list[list[Fit]]:
        """The fits, by training set and then by target. All models share each set's basis."""
        fits: list[list[Fit]] = []
        for rows in training.sets:
            fitted = _shared_basis_fit(training, rows, len(fits))
            predictor = training.shared((self, rows), partial(self._predictor, fitted, training.probability))
            tuning = fitted.tuning(self.model)
            fits.append([_OneTarget(predictor, fitted.scaling, at, tuning) for at in range(training.targets.shape[1])])
            training.tick(len(fits) / len(training.sets))
        return fits

    def _predictor(self, fitted: BasisFit, probability: bool) -> Predictor:
        surface, ends = fitted.surface(self.model), fitted.two_valued()
        noise = fitted.residual_scatter(self.model)
        always = probability or self.model == "linear"
        own = [target for target in ends if always or noise[target, target] < _SATURATED * fitted.moments.count]
        if not own:
            return surface
        own_noise = noise[np.ix_(own, own)] + COARSE_FLOOR * np.eye(len(own))
        slopes: Floats = np.linalg.solve(own_noise, noise[own]).T.astype(float)
        odds = {target: (log_odds(fitted, self.model, target), *ends[target]) for target in own}
        return partial(_with_odds, surface, odds, slopes)


def _with_odds(surface: Surface, odds: dict[int, tuple[Surface, float, float]], slopes: Floats, x: Floats) -> Floats:
    """Two-valued targets come from their log odds. The others move with them, by their residuals' slopes on them."""
    means = np.array([low + (high - low) * logistic(score(x)[0]) for score, low, high in odds.values()])
    if len(odds) == len(slopes):
        return means
    values = surface(x)
    values += slopes @ (means - values[list(odds)])
    values[list(odds)] = means
    return values


@dataclass(frozen=True, eq=False)
class _KnownStart:
    """A start for boosting that is known on the rows that it learns from."""

    values: Floats
    tuning = Tuning()

    def predict(self, x: Floats) -> Floats:
        return self.values


@dataclass(frozen=True)
class Boosted(Learner):
    """Boosted trees on what the smooth `model` leaves."""

    model: str

    def fit_sets(self, training: Training) -> list[list[Fit]]:
        """The fits, by training set and then by target. For means, the trees learn the whitened residuals."""
        smooth = Smooth(self.model).fit_sets(replace(training, tick=lambda _: None))
        if training.probability:
            return Boosting().fit_from(training, smooth)
        basis_fits = [_shared_basis_fit(training, rows, place) for place, rows in enumerate(training.sets)]
        surfaces = [cast(_OneTarget, own[0]).predictor for own in smooth]
        whiteners = [whitener(fitted.residual_scatter(self.model), fitted.moments.count) for fitted in basis_fits]
        sets, starts = [_thinned(rows) for rows in training.sets], []
        for fitted, rows, surface, white in zip(basis_fits, sets, surfaces, whiteners, strict=True):
            excess = np.zeros(training.targets.shape[::-1])
            excess[:, rows.rows] = surface(take_rows(training.x, rows.rows)) - fitted.targets(rows.rows)
            starts.append([_KnownStart(each) for each in white @ excess])
        boosted = Boosting().fit_from(replace(training, targets=np.zeros_like(training.targets), sets=sets), starts)
        fits: list[list[Fit]] = []
        for fitted, surface, white, own in zip(basis_fits, surfaces, whiteners, boosted, strict=True):
            trees = [replace(fit, start=replace(fit.start, source=0.0)) for fit in cast(list[BoostingFit], own)]
            predictor = partial(_with_trees, surface, np.linalg.inv(white).astype(float), trees)
            tunings = (replace(fit.tuning, penalty=fitted.tuning(self.model).penalty) for fit in own)
            fits.append([_OneTarget(predictor, fitted.scaling, at, tuning) for at, tuning in enumerate(tunings)])
        return fits


def _thinned(rows: TrainingSet) -> TrainingSet:
    """A random sample of a training set that is too large to fit whole."""
    if rows.size <= FITTED_ROWS:
        return rows
    rng = rows.rng(_THINNING_STREAM)
    parts = [part.rows[rng.random(len(part.rows)) < FITTED_ROWS / rows.size] for part in rows.parts]
    return TrainingSet(tuple(Part(part) for part in parts if len(part)), rows.seed)


def _with_trees(surface: Predictor, unwhitener: Floats, trees: list[BoostingFit], x: Floats) -> Floats:
    return surface(x) + unwhitener @ np.array([fit.predict(x) for fit in trees])
