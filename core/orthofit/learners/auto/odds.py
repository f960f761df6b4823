"""A smooth model's logistic counterpart, for a target with two values."""

import numpy as np

from orthofit.arrays import Floats
from orthofit.learners.auto.workshop import CHUNK, HELD_CELLS, Surface, Workshop
from orthofit.learners.base import Part, Training, TrainingSet, Tuning
from orthofit.learners.linear.system import LinearFit
from orthofit.learners.logistic.newton import Likelihood
from orthofit.numerics.products import dots, gram

_MOST_STEPS = 16
_SETTLED = 0.015
_STALE = 0.25
"""The curvature is measured afresh once a probability has moved this far, or after a few steps."""


def log_odds(shop: Workshop, model: str, target: int) -> Surface:
    ridges = shop.ridges(model)[0]
    kept, coefs = np.flatnonzero(np.isfinite(ridges)), np.zeros((1, len(ridges)))
    names = [name for name, own in shop.columns.items() if np.isfinite(ridges[own]).any()]
    taken = shop.shuffled[: max(HELD_CELLS // max(len(kept), 1), 2000)]
    y, weights = (shop.targets(taken)[target] > 0) * 1.0, shop.weights(taken)
    if not np.ptp(y):
        return shop.surface_of(ridges, coefs, np.array([np.copysign(np.log(2 * len(y)), y[0] - 0.5)]))
    features, means = np.empty((len(kept), len(taken))), shop.moments.mean[kept]
    for first in range(0, len(taken) if names else 0, CHUNK):
        block = np.vstack(shop.features(taken[first : first + CHUNK], names))
        features[:, first : first + CHUNK] = block - means[:, None]
    covariance = shop.scatter[np.ix_(kept, kept)] / shop.moments.count
    # A slight ridge on the chosen terms keeps separated classes finite; with few events, chance separates them.
    weak_prior = (0.02 + 6 / (len(y) * y.var())) * covariance.diagonal() + 1e-9
    # Near the mean rate, a change in the probability is the target's variance times that in the log odds.
    penalties = np.where(ridges[kept] > 0, ridges[kept] * y.var(), weak_prior)
    fit = _maximise(features, y, weights / weights.mean(), penalties, covariance)
    coefs[0, kept] = fit.coef
    return shop.surface_of(ridges, coefs, np.array([fit.intercept - fit.coef @ means]))


def _maximise(features: Floats, y: Floats, weights: Floats, penalties: Floats, covariance: Floats) -> LinearFit:
    """Newton's method, starting from the curvature that the features' covariance implies."""
    rows = TrainingSet((Part(np.arange(len(y))),))
    likelihood = Likelihood(Training(features.T, y[:, None], [rows], weights), rows, y, intercept=True)
    measured_at = likelihood.chance
    total = len(y) * measured_at[0] * (1 - measured_at[0])
    centre, curvature = np.zeros(len(features)), total * covariance
    for step in range(_MOST_STEPS):
        fit, chance = likelihood.fit, likelihood.chance
        if step % 3 == 1 or np.abs(chance - measured_at).max() > _STALE:
            each, measured_at = weights * np.maximum(chance * (1 - chance), 1e-6), chance
            total = each.sum()
            centre = dots(features, each[None])[:, 0] / total
            curvature = gram(((features - centre[:, None]) * np.sqrt(each)).T)
        errors = weights * (y - chance)
        pull = dots(features, errors[None])[:, 0] - centre * errors.sum() - penalties * fit.coef
        change = np.linalg.solve(curvature + np.diag(penalties), pull)
        goal = LinearFit(fit.coef + change, fit.intercept + errors.sum() / total - centre @ change, Tuning())
        likelihood.move(goal, lambda slopes: float(penalties @ slopes**2) / (2 * len(y)))
        if np.abs(likelihood.chance - chance).max() < _SETTLED:
            break
    return likelihood.fit
