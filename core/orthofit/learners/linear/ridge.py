"""Ridge regression, tuned by generalised cross-validation or by inner folds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.learners.base import Fit, Learner, Training, TrainingSet
from orthofit.learners.linear.least_squares import least_squares
from orthofit.learners.linear.moments import moments_of, pooled, set_moments
from orthofit.learners.linear.system import System
from orthofit.learners.split import dealt_in_turn
from orthofit.numerics.positive_definite import solve_shifted
from orthofit.numerics.products import dots
from orthofit.options import check_whole, penalty_grid

DEFAULT_GRID = np.logspace(-4, 6, 100)


def _penalised(system: System, raw: bool) -> tuple[Ints, Floats, Floats]:
    """The controls that take part, the scales on which their coefficients are penalised, and their Gram matrix."""
    kept = np.flatnonzero(system.inverse_scale if raw else system.distinct)
    scale = 1 / system.inverse_scale[kept] if raw else np.ones(len(kept))
    matrix = system.gram if len(kept) == system.p else system.gram[np.ix_(kept, kept)]
    return kept, scale, matrix * np.outer(scale, scale) if raw else matrix


class Spectrum:
    """One eigendecomposition, serving every penalty and target.

    The penalty is on the coefficients of the standardised controls, or if `raw` on those of the given ones.
    """

    def __init__(self, system: System, raw: bool = False) -> None:
        self.system = system
        self.kept, self.scale, matrix = _penalised(system, raw)
        variances, self.vectors = np.linalg.eigh(matrix)
        self.variances = np.where(variances > 1e-15 * variances.max(initial=0.0), variances, np.inf)
        self.loadings = dots(system.covariance[:, self.kept] * self.scale, self.vectors.T)

    def shrinkage(self, penalties: Floats) -> Floats:
        """The share of each direction's least-squares coefficient that is kept: penalties × directions."""
        real = np.isfinite(self.variances)
        return real / (1 + penalties[:, None] / self.system.count / self.variances)

    def coefs(self, penalties: Floats, target: int) -> Floats:
        coefs = np.zeros((len(penalties), self.system.p))
        along = self.shrinkage(penalties) * (self.loadings[target] / self.variances)
        coefs[:, self.kept] = dots(along, self.vectors) * self.scale
        return coefs


@dataclass(frozen=True)
class Ridge(Learner):
    """On standardised controls, with the penalty that minimises generalised cross-validation."""

    alphas: Sequence[float] | Floats | float | None = None
    fit_intercept: bool = True

    shares_targets = True

    def __post_init__(self) -> None:
        self.grid()

    def grid(self) -> Floats:
        return DEFAULT_GRID if self.alphas is None else penalty_grid("alphas", self.alphas)

    def fit_sets(self, training: Training) -> list[list[Fit]]:
        return training.set_by_set(lambda rows: self._fit_set(training, rows))

    def _fit_set(self, training: Training, rows: TrainingSet) -> list[Fit]:
        system = System(set_moments(training, rows), training.x.shape[1], self.fit_intercept)
        grid, spectrum = self.grid(), Spectrum(system)
        kept = spectrum.shrinkage(grid)
        explained = dots(spectrum.loadings**2 / spectrum.variances, kept * (2 - kept))
        # In a thin sample the intercept counts too, and fits that come close to interpolating are out.
        used = (kept.sum(axis=1) + system.thin) / system.count
        loss = np.maximum(system.variance[:, None] - explained, 0) / np.maximum(1 - used, 1e-6) ** 2
        loss[:, used > max(0.8, used.min())] = np.inf
        return [
            system.fit(spectrum.coefs(grid[[best]], target)[0], target, *chosen_penalty(grid, best))
            for target, best in enumerate(loss.argmin(axis=1))
        ]


@dataclass(frozen=True)
class RidgeCV(Learner):
    """A given penalty or grid applies to the raw controls; with none, a grid on standardised ones."""

    penalty: Sequence[float] | Floats | float | None = None
    cv: int = 5

    shares_targets = True

    def __post_init__(self) -> None:
        check_whole("cv", self.cv, 2)
        self.grid()

    def grid(self) -> Floats:
        return DEFAULT_GRID[::3] if self.penalty is None else penalty_grid("penalty", self.penalty)

    def fit_sets(self, training: Training) -> list[list[Fit]]:
        return training.set_by_set(lambda rows: self._fit_set(training, rows))

    def _fit_set(self, training: Training, rows: TrainingSet) -> list[Fit]:
        grid, p = self.grid(), training.x.shape[1]
        inner = dealt_in_turn(rows.rows, training.clusters, self.cv) if len(grid) > 1 and rows.size >= 4 else []
        parts = [moments_of(training.x, training.targets, training.weights, fold) for fold in inner if len(fold)]
        system = System(pooled(parts) if parts else set_moments(training, rows), p)
        loss = np.zeros((len(system.variance), len(grid)))
        for held_out in parts if len(parts) > 1 else []:
            rest = System(pooled([part for part in parts if part is not held_out]), p)
            for target, coefs in enumerate(self._coefs(rest, grid)):
                loss[target] += rest.held_out_error(coefs, target, held_out)
        if self.penalty is None and system.thin:
            loss[:, grid < system.count / 20] = np.inf
        best = loss.argmin(axis=1)
        choices, choice = np.unique(best, return_inverse=True)
        coefs = self._coefs(system, grid[choices])
        fits: list[Fit] = []
        for target, penalty in enumerate(grid[best]):
            coef = coefs[target, choice[target]]
            if penalty == 0:
                slopes = least_squares(training, rows)[target].coef
                coef = slopes / np.where(slopes != 0, system.inverse_scale, 1.0)
            fits.append(system.fit(coef, target, *chosen_penalty(grid, best[target])))
        return fits

    def _coefs(self, system: System, penalties: Floats) -> Floats:
        """Targets × penalties × controls."""
        raw, scales = self.penalty is not None, system.inverse_scale[system.inverse_scale > 0]
        # An eigendecomposition of raw columns loses the small ones when their scales differ widely.
        if raw and (len(penalties) < 4 or scales.max(initial=0.0) > 1e3 * scales.min(initial=np.inf)):
            ridges = penalties[:, None] * system.inverse_scale**2 / system.count
            return np.stack([system.solve(ridge) for ridge in ridges], axis=1)
        # With many controls for each penalty, solving is quicker than a whole decomposition.
        if system.p > 150 + 8 * len(penalties):
            kept, scale, matrix = _penalised(system, raw)
            # Only a decomposition can leave out the directions that a vanishing penalty does not pin down.
            if len(kept) and penalties.min() / system.count > 1e-12 * matrix.trace():
                coefs = np.zeros((len(system.variance), len(penalties), system.p))
                sides = system.covariance[:, kept] * scale
                coefs[..., kept] = solve_shifted(matrix, sides, penalties / system.count) * scale
                return coefs
        spectrum = Spectrum(system, raw)
        return np.array([spectrum.coefs(penalties, target) for target in range(len(system.variance))])


def chosen_penalty(grid: Floats, best: int) -> tuple[float, bool]:
    """The penalty, and whether it is at an end of its grid."""
    return float(grid[best]), len(grid) > 1 and grid[best] in (grid.min(), grid.max())
