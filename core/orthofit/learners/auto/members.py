"""The learners in the default stack.

Each treats all targets alike, or corrects the outcome by its slope on the treatments. Then an error in a treatment's
fit reappears in the outcome's, times the effect, and cancels from the estimate.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.learners.auto.basis_fit import Scaling
from orthofit.learners.auto.smooth import BOOSTED, SmoothFits
from orthofit.learners.base import Fit, Learner, Part, Training, TrainingSet, Tuning
from orthofit.learners.trees.boosting import Boosting, BoostingFit


@dataclass(frozen=True, eq=False)
class _OneTarget:
    """One target's share of a joint fit, back in its own units."""

    predictor: Callable[[Floats], Floats]
    """From controls to standardised targets × rows."""
    scaling: Scaling
    target: int
    tuning: Tuning

    def predict(self, x: Floats) -> Floats:
        return self.scaling.centre[self.target] + self.scaling.scale[self.target] * self.predictor(x)[self.target]


def _smooth_fits(training: Training) -> list[SmoothFits]:
    """One for each training set, made for the first member that asks."""

    def fit() -> list[SmoothFits]:
        ticks = (partial(training.tick, place / len(training.sets)) for place in range(len(training.sets)))
        return [SmoothFits(training, rows, tick) for rows, tick in zip(training.sets, ticks, strict=True)]

    return training.shared(SmoothFits, fit)


@dataclass(frozen=True)
class Smooth(Learner):
    """A ridge regression on the blocks of features that `MODELS` lists for `model`, or its logistic counterpart."""

    model: str

    def fit_sets(self, training: Training) -> list[list[Fit]]:
        """The fits, by training set and then by target."""
        return [
            [
                _OneTarget(partial(each.predict, self.model), each.scaling, target, each.tunings[self.model])
                for target in range(training.targets.shape[1])
            ]
            for each in _smooth_fits(training)
        ]


@dataclass(frozen=True, eq=False)
class _KnownStart:
    """A start for boosting that is known on the rows that it learns from."""

    values: Floats
    tuning = Tuning()

    def predict(self, x: Floats) -> Floats:
        return self.values


@dataclass(frozen=True)
class Boosted(Learner):
    """Boosted trees on what a smooth model leaves."""

    def fit_sets(self, training: Training) -> list[list[Fit]]:
        """The fits, by training set and then by target. For means, the trees learn the whitened residuals."""
        smooth = _smooth_fits(training)
        sets = [_within(own, each.rows) for own, each in zip(training.sets, smooth, strict=True)]
        targets = training.targets if training.probability else np.zeros_like(training.targets)
        starts = [_starts(training, each) for each in smooth]
        boosted = Boosting().fit_from(replace(training, targets=targets, sets=sets), starts)
        fits: list[list[Fit]] = []
        for each, plain, own in zip(smooth, Smooth(BOOSTED).fit_sets(training), boosted, strict=True):
            sources: list[Fit | float] = [fit if training.probability else 0.0 for fit in plain]
            trees = [
                replace(fit, start=replace(fit.start, source=source))
                for fit, source in zip(cast(list[BoostingFit], own), sources, strict=True)
            ]
            if training.probability:
                fits.append([*trees])
                continue
            tunings = (replace(fit.tuning, penalty=each.tunings[BOOSTED].penalty) for fit in own)
            predictor = partial(_with_trees, each, trees)
            fits.append([_OneTarget(predictor, each.scaling, at, tuning) for at, tuning in enumerate(tunings)])
        return fits


def _starts(training: Training, smooth: SmoothFits) -> list[_KnownStart]:
    """For each target, its fitted probability; or for means, the whitened excess of the fit over the target."""
    scale, values = smooth.scaling.scale[:, None], np.zeros(training.targets.shape[::-1])
    fitted = smooth.scaling.centre[:, None] + scale * smooth.start
    excess = smooth.whitener @ ((fitted - training.targets[smooth.rows].T) / scale)
    values[:, smooth.rows] = fitted if training.probability else excess
    return [_KnownStart(each) for each in values]


def _within(own: TrainingSet, rows: Ints) -> TrainingSet:
    """A training set that is too large to fit whole, cut down to some of its rows."""
    if own.size == len(rows):
        return own
    parts = [part.rows[np.isin(part.rows, rows)] for part in own.parts]
    return TrainingSet(tuple(Part(part) for part in parts if len(part)), own.seed)


def _with_trees(smooth: SmoothFits, trees: list[BoostingFit], x: Floats) -> Floats:
    return smooth.predict(BOOSTED, x) + np.linalg.inv(smooth.whitener) @ np.array([fit.predict(x) for fit in trees])
