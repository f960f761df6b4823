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
from orthofit.learners.auto.odds import log_odds
from orthofit.learners.auto.span import whitener
from orthofit.learners.auto.workshop import FITTED_ROWS, Scaling, Surface, Workshop
from orthofit.learners.base import Fit, Learner, Part, Training, TrainingSet, Tuning
from orthofit.learners.linear.moments import take_rows
from orthofit.learners.trees.boosting import Boosting, BoostingFit
from orthofit.learners.trees.rounds import logistic

Predictor: TypeAlias = Callable[[Floats], Floats]
"""From controls to standardised targets × rows."""

_SATURATED = 0.35
"""A two-valued target with less than this share of its variance left is often near its ends, and needs log odds."""


@dataclass(frozen=True, eq=False)
class _OneTarget:
    predictor: Predictor
    scaling: Scaling
    target: int
    tuning: Tuning

    def predict(self, x: Floats) -> Floats:
        return self.scaling.centre[self.target] + self.scaling.scale[self.target] * self.predictor(x)[self.target]


def _workshop(training: Training, rows: TrainingSet, place: int) -> Workshop:
    tick = partial(training.tick, place / len(training.sets))
    return training.shared((Workshop, rows), lambda: Workshop(training, rows, tick))


@dataclass(frozen=True)
class Smooth(Learner):
    model: str

    def fit_sets(self, training: Training) -> list[list[Fit]]:
        fits: list[list[Fit]] = []
        for rows in training.sets:
            shop = _workshop(training, rows, len(fits))
            predictor = training.shared((self, rows), partial(self._predictor, shop, training.probability))
            tuning = shop.tuning(self.model)
            fits.append([_OneTarget(predictor, shop.scaling, at, tuning) for at in range(training.targets.shape[1])])
            training.tick(len(fits) / len(training.sets))
        return fits

    def _predictor(self, shop: Workshop, probability: bool) -> Predictor:
        surface, ends = shop.surface(self.model), shop.two_valued()
        noise = shop.noise(self.model)
        always = probability or self.model == "linear"
        own = [target for target in ends if always or noise[target, target] < _SATURATED * shop.moments.count]
        if not own:
            return surface
        carried: Floats = np.linalg.solve(noise[np.ix_(own, own)] + 1e-6 * np.eye(len(own)), noise[own]).T.astype(float)
        odds = {target: (log_odds(shop, self.model, target), *ends[target]) for target in own}
        return partial(_with_odds, surface, odds, carried)


def _with_odds(surface: Surface, odds: dict[int, tuple[Surface, float, float]], carried: Floats, x: Floats) -> Floats:
    means = np.array([low + (high - low) * logistic(score(x)[0]) for score, low, high in odds.values()])
    if len(odds) == len(carried):
        return means
    values = surface(x)
    values += carried @ (means - values[list(odds)])
    values[list(odds)] = means
    return values


@dataclass(frozen=True, eq=False)
class _Known:
    """A start for boosting that is known on the rows that it learns from."""

    values: Floats
    tuning = Tuning()

    def predict(self, x: Floats) -> Floats:
        return self.values


@dataclass(frozen=True)
class Boosted(Learner):
    """Trees on what a smooth model leaves."""

    model: str

    def fit_sets(self, training: Training) -> list[list[Fit]]:
        smooth = Smooth(self.model).fit_sets(replace(training, tick=lambda _: None))
        if training.probability:
            return Boosting().fit_from(training, smooth)
        shops = [_workshop(training, rows, place) for place, rows in enumerate(training.sets)]
        surfaces = [cast(_OneTarget, own[0]).predictor for own in smooth]
        whiteners = [whitener(shop.noise(self.model), shop.moments.count) for shop in shops]
        sets, starts = [_thinned(rows) for rows in training.sets], []
        for shop, rows, surface, white in zip(shops, sets, surfaces, whiteners, strict=True):
            excess = np.zeros(training.targets.shape[::-1])
            excess[:, rows.rows] = surface(take_rows(training.x, rows.rows)) - shop.targets(rows.rows)
            starts.append([_Known(each) for each in white @ excess])
        boosted = Boosting().fit_from(replace(training, targets=np.zeros_like(training.targets), sets=sets), starts)
        fits: list[list[Fit]] = []
        for shop, surface, white, own in zip(shops, surfaces, whiteners, boosted, strict=True):
            trees = [replace(fit, start=replace(fit.start, source=0.0)) for fit in cast(list[BoostingFit], own)]
            predictor = partial(_with_trees, surface, np.linalg.inv(white).astype(float), trees)
            tunings = (replace(fit.tuning, penalty=shop.tuning(self.model).penalty) for fit in own)
            fits.append([_OneTarget(predictor, shop.scaling, at, tuning) for at, tuning in enumerate(tunings)])
        return fits


def _thinned(rows: TrainingSet) -> TrainingSet:
    if rows.size <= FITTED_ROWS:
        return rows
    rng = rows.rng(3)
    parts = [part.rows[rng.random(len(part.rows)) < FITTED_ROWS / rows.size] for part in rows.parts]
    return TrainingSet(tuple(Part(part) for part in parts if len(part)), rows.seed)


def _with_trees(surface: Predictor, colour: Floats, trees: list[BoostingFit], x: Floats) -> Floats:
    return surface(x) + colour @ np.array([fit.predict(x) for fit in trees])
