"""Least squares on the controls that the lasso selects, with the extended BIC to say how many."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from orthofit.arrays import Floats, Ints, Mask
from orthofit.learners.base import Fit
from orthofit.learners.linear.lasso import Lasso, LassoSearch
from orthofit.learners.linear.system import System

PATIENCE = 10
"""Terms beyond the best model, on top of its own number, after which a path is given up."""


def refit(system: System, target: int, support: Mask) -> Floats:
    coef, kept = np.zeros(system.p), np.flatnonzero(support)
    matrix = system.gram[np.ix_(kept, kept)]
    coef[kept] = np.linalg.solve(matrix + np.diag(1e-13 * matrix.diagonal()), system.covariance[target, kept])
    return coef


def refits(system: System, target: int, path: Floats) -> Floats:
    """Each row of coefficients, without its shrinkage."""
    supports = path != 0
    changed = np.append(True, (supports[1:] != supports[:-1]).any(axis=1))
    return np.array([refit(system, target, support) for support in supports[changed]])[changed.cumsum() - 1]


def extended_cost(system: System, terms: Ints) -> Floats:
    """BIC's charge for terms, plus the log of the ways to choose them (Chen and Chen 2008, with γ = 1/2)."""
    p = int(system.distinct.sum())
    taken = np.arange(terms.max())
    ways = np.append(0.0, np.log(np.maximum(p - taken, 1) / (taken + 1)).cumsum())
    return terms * np.log(system.count) + np.maximum(ways[terms], 0)


@dataclass(frozen=True)
class PostLasso(Lasso):
    """With `alpha` or the criterion "aic" or "cv", the controls are those of that lasso."""

    def fits_of(self, search: LassoSearch) -> list[Fit]:
        extended = self.criterion == "bic" and search.grids.shape[1] > 1
        chosen = search.walk(partial(_judge, search)).argmin(axis=1) if extended else search.choose()
        problems = np.arange(len(chosen))
        penalties = search.grids[problems, chosen]
        fits: list[Fit] = []
        for problem, coef in enumerate(search.trace(problems, penalties[:, None])[0][:, 0]):
            system, target = search.systems[problem // search.q], problem % search.q
            fits.append(system.fit(refit(system, target, coef != 0), target, float(penalties[problem])))
        return fits


def _judge(search: LassoSearch, problems: Ints, stage: slice, losses: Floats) -> Mask:
    paths, done = search.trace(problems, search.grids[problems, stage])
    for row, (problem, path) in enumerate(zip(problems.tolist(), paths, strict=True)):
        system, target = search.systems[problem // search.q], problem % search.q
        terms, m = np.count_nonzero(path, axis=1), system.count
        left = system.error(refits(system, target, path), target) / (system.variance[target] or 1.0)
        loss = m * np.log(np.maximum(left, 1e-14)) + extended_cost(system, terms)
        losses[problem, stage] = np.where(done[row] & (terms <= m // 2), loss, np.inf)
        best = search.trace(problems[[row]], search.grids[[problem]][:, [losses[problem].argmin()]])[0]
        done[row, -1] = not done[row, -1] or terms[-1] > 2 * np.count_nonzero(best) + PATIENCE
    return done[:, -1]
