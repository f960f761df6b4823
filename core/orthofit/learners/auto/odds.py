"""A smooth model's logistic counterpart, for a target with two values."""

import numpy as np

from orthofit.arrays import Floats
from orthofit.learners.auto.basis_fit import CHUNK_ROWS, BasisFit, Surface, rows_in_memory
from orthofit.learners.auto.floors import COARSE_FLOOR, FLOOR
from orthofit.learners.base import Part, Training, TrainingSet, Tuning
from orthofit.learners.linear.system import LinearFit
from orthofit.learners.logistic.newton import Likelihood
from orthofit.numerics.products import dots, gram

_MOST_STEPS, _SETTLED = 16, 0.015
"""Newton's method stops after so many steps, or once none moves a probability this far. It saves time."""

_STALE_MOVE, _STALE_STEPS = 0.25, 3
"""The curvature is costly, so it is measured afresh only once a probability has moved this far, or every few steps."""

_WEAK_RIDGE, _RARE_EVENT_RIDGE = 0.02, 6
"""A slight ridge on the chosen terms keeps separated classes finite.

With few events chance separates them, so the second part is divided by about their number. Chosen on the tuning
designs.
"""


def log_odds(fitted: BasisFit, model: str, target: int) -> Surface:
    """Fit a penalised logistic regression of one target on a model's features, and return its log odds.

    The penalties are those that the linear fit chose for prediction, carried over to the scale of log odds.
    """
    ridges = fitted.ridges(model)[0]
    kept, coefs = np.flatnonzero(np.isfinite(ridges)), np.zeros((1, len(ridges)))
    names = [name for name, own in fitted.columns.items() if np.isfinite(ridges[own]).any()]
    taken = fitted.shuffled[: rows_in_memory(len(kept))]
    y, weights = (fitted.targets(taken)[target] > 0) * 1.0, fitted.weights(taken)
    if not np.ptp(y):
        return fitted.surface_of(ridges, coefs, np.array([np.copysign(np.log(2 * len(y)), y[0] - 0.5)]))
    features, means = np.empty((len(kept), len(taken))), fitted.moments.mean[kept]
    for first in range(0, len(taken) if names else 0, CHUNK_ROWS):
        block = np.vstack(fitted.features(first, names))[:, : len(taken) - first]
        features[:, first : first + CHUNK_ROWS] = block - means[:, None]
    covariance = fitted.scatter[np.ix_(kept, kept)] / fitted.moments.count
    weak_prior = (_WEAK_RIDGE + _RARE_EVENT_RIDGE / (len(y) * y.var())) * covariance.diagonal() + FLOOR
    # Near the mean rate, a change in the probability is the target's variance times that in the log odds.
    penalties = np.where(ridges[kept] > 0, ridges[kept] * y.var(), weak_prior)
    fit = _maximise(features, y, weights / weights.mean(), penalties, covariance)
    coefs[0, kept] = fit.coef
    return fitted.surface_of(ridges, coefs, np.array([fit.intercept - fit.coef @ means]))


def _maximise(features: Floats, y: Floats, weights: Floats, penalties: Floats, covariance: Floats) -> LinearFit:
    """Newton's method, starting from the curvature that the features' covariance implies."""
    rows = TrainingSet((Part(np.arange(len(y))),))
    likelihood = Likelihood(Training(features.T, y[:, None], [rows], weights), rows, y, intercept=True)
    measured_at = likelihood.chance
    total = len(y) * measured_at[0] * (1 - measured_at[0])
    centre, curvature = np.zeros(len(features)), total * covariance
    for step in range(_MOST_STEPS):
        fit, chance = likelihood.fit, likelihood.chance
        if step % _STALE_STEPS == 1 or np.abs(chance - measured_at).max() > _STALE_MOVE:
            each, measured_at = weights * np.maximum(chance * (1 - chance), COARSE_FLOOR), chance
            total = each.sum()
            centre = dots(features, each[None])[:, 0] / total
            curvature = gram(((features - centre[:, None]) * np.sqrt(each)).T)
        errors = weights * (y - chance)
        gradient = dots(features, errors[None])[:, 0] - centre * errors.sum() - penalties * fit.coef
        change = np.linalg.solve(curvature + np.diag(penalties), gradient)
        goal = LinearFit(fit.coef + change, fit.intercept + errors.sum() / total - centre @ change, Tuning())
        likelihood.move(goal, lambda slopes: float(penalties @ slopes**2) / (2 * len(y)))
        if np.abs(likelihood.chance - chance).max() < _SETTLED:
            break
    return likelihood.fit
