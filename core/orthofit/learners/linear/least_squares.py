"""Unpenalised least squares that stays accurate on nearly collinear controls."""

from dataclasses import dataclass, replace

import numpy as np

from orthofit.arrays import Floats
from orthofit.errors import Fix, NotEstimableError
from orthofit.learners.base import Fit, Learner, Training, TrainingSet, Tuning
from orthofit.learners.linear.moments import set_moments, take_rows
from orthofit.learners.linear.system import EPSILON, LinearFit, System
from orthofit.numerics.products import dots, gram, row_chunks

_WEAK = 1e-7
"""Directions with a smaller variance than this have lost half their digits in the Gram matrix."""


@dataclass(frozen=True)
class LeastSquares(Learner):
    shares_targets = True

    def fit_sets(self, training: Training) -> list[list[Fit]]:
        return [list(least_squares(training, rows)) for rows in training.sets]


def least_squares(training: Training, rows: TrainingSet) -> list[LinearFit]:
    """Each target's fit. Redundant directions get no weight, and `terms` is the rank of the controls."""
    system = System(set_moments(training, rows), training.x.shape[1])
    varying = np.flatnonzero(system.inverse_scale)
    matrix = system.gram[np.ix_(varying, varying)]
    if _well_conditioned(matrix):
        coefs, rank = np.zeros_like(system.covariance), len(varying)
        coefs[:, varying] = np.linalg.solve(matrix, system.covariance[:, varying].T).T
    else:
        coefs, rank = _by_directions(training, rows, system)
    if rank + 1 >= system.count:
        raise NotEstimableError(
            f"Least squares would pass through all {system.count} training rows, since there are {system.p} "
            "controls. Use fewer controls, or a learner with a penalty.",
            [Fix("Use the automatic learner", settings=(("learner", "auto"),))],
        )
    return [replace(system.fit(coef, target), tuning=Tuning(terms=rank)) for target, coef in enumerate(coefs)]


def _well_conditioned(matrix: Floats) -> bool:
    try:
        np.linalg.cholesky(matrix - _WEAK * np.eye(len(matrix)))
    except np.linalg.LinAlgError:
        return False
    return True


def _by_directions(training: Training, rows: TrainingSet, system: System) -> tuple[Floats, int]:
    """Solve along the Gram matrix's strong directions, then measure the weak ones on the rows themselves."""
    variances, vectors = np.linalg.eigh(system.gram)
    strong = vectors[:, variances > _WEAK] / np.sqrt(variances[variances > _WEAK])
    coefs = system.covariance @ strong @ strong.T
    weak = vectors[:, variances <= _WEAK].T
    products = _residual_products(training, rows, system, weak, coefs)
    k = len(weak)
    left, turn = np.linalg.eigh(products[:k, :k])
    directions = turn.T @ weak
    # A direction no larger than the rounding of the stored values is an exact redundancy.
    rounding = EPSILON * (1 + np.abs(system.centre[: system.p]) * system.inverse_scale)
    noise = (4 * np.abs(directions) @ rounding) ** 2 + 1e-23 + 1e-14 * left.max(initial=0.0)
    real = left > noise
    coefs += (products[k:, :k] @ turn[:, real] / left[real]) @ directions[real]
    return coefs, strong.shape[1] + int(real.sum())


def _residual_products(training: Training, rows: TrainingSet, system: System, weak: Floats, coefs: Floats) -> Floats:
    """Mean cross-products of the weak directions and the residuals."""
    p, loadings = system.p, np.vstack([weak, -coefs]) * system.inverse_scale
    total = np.zeros((len(loadings), len(loadings)))
    for chunk in row_chunks(rows.size, p):
        taken = rows.rows[chunk]
        block = dots(take_rows(training.x, taken) - system.centre[:p], loadings)
        block[:, len(weak) :] += training.targets[taken] - system.centre[p:]
        if training.weights is not None:
            block *= np.sqrt(training.weights[taken])[:, None]
        total += gram(block)
    return total / system.weight
