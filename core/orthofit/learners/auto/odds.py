"""A smooth model's logistic counterpart, for a target with two values."""

import numpy as np

from orthofit.learners.auto.workshop import CHUNK, HELD_CELLS, Surface, Workshop
from orthofit.learners.base import Part, Training, TrainingSet
from orthofit.learners.linear.moments import set_moments
from orthofit.learners.linear.system import System
from orthofit.learners.logistic.newton import Likelihood

_MOST_STEPS = 12
_SETTLED = 0.02


def log_odds(shop: Workshop, model: str, target: int) -> Surface:
    ridges = shop.ridges(model)[0]
    kept, coefs = np.isfinite(ridges), np.zeros((1, len(ridges)))
    names = [name for name, own in shop.columns.items() if kept[own].any()]
    taken = shop.shuffled[: max(HELD_CELLS // max(int(kept.sum()), 1), 2000)]
    y, weights = (shop.targets(taken)[target] > 0) * 1.0, shop.weights(taken)
    if not np.ptp(y):
        return shop.surface_of(ridges, coefs, np.array([np.copysign(np.log(2 * len(y)), y[0] - 0.5)]))
    design = np.empty((len(taken), kept.sum()))
    for first in range(0, len(taken) if names else 0, CHUNK):
        design[first : first + CHUNK] = np.vstack(shop.features(taken[first : first + CHUNK], names)).T
    rows = TrainingSet((Part(np.arange(len(taken))),))
    likelihood = Likelihood(Training(design, y[:, None], [rows], weights / weights.mean()), rows, y, intercept=True)
    variances = shop.scatter.diagonal()[: len(ridges)][kept] / shop.moments.count
    # A slight ridge on the chosen terms keeps separated classes finite; with few events, chance separates them.
    weak_prior = 0.02 + 6 / (len(y) * y.var())
    # Near the mean rate, a change in the probability is the target's variance times that in the log odds.
    penalties = np.where(ridges[kept] > 0, ridges[kept] * y.var(), weak_prior * variances)
    for _ in range(_MOST_STEPS):
        system, before = System(set_moments(likelihood.working(), rows), design.shape[1]), likelihood.chance
        goal = system.fit(system.solve(penalties * system.inverse_scale**2 / system.weight)[0], 0)
        likelihood.move(goal, lambda slopes: float(penalties @ slopes**2) / (2 * len(y)))
        if np.abs(likelihood.chance - before).max() < _SETTLED:
            break
    coefs[0, kept] = likelihood.fit.coef
    return shop.surface_of(ridges, coefs, np.array([likelihood.fit.intercept]))
