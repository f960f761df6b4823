"""The lasso, with a fixed penalty or one chosen by BIC, AIC or cross-validation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from orthofit.arrays import Floats, Ints, Mask
from orthofit.learners.base import Fit, Learner, Training, TrainingSet
from orthofit.learners.linear.lasso_path import LassoPaths, polish
from orthofit.learners.linear.moments import set_moments
from orthofit.learners.linear.system import System
from orthofit.options import check_between, check_choice, check_whole

_BATCH_CELLS = 12_000_000
"""Gram matrix entries held at once; wider problems take their training sets a few at a time."""


@dataclass(frozen=True)
class Lasso(Learner):
    alpha: float | None = None
    max_iter: int = 1000
    tol: float = 1e-5
    n_alphas: int = 50
    eps: float = 1e-3
    criterion: str = "bic"
    fit_intercept: bool = True

    shares_targets = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "criterion", str(self.criterion).lower())
        check_choice("criterion", self.criterion, ("bic", "aic", "cv"))
        check_whole("max_iter", self.max_iter, 1)
        check_whole("n_alphas", self.n_alphas, 1)
        check_between("tol", self.tol, 0, closed=True)
        check_between("eps", self.eps, 0, 1)
        if self.alpha is not None:
            check_between("The lasso's penalty, alpha,", self.alpha, 0, closed=True)

    def fit_sets(self, training: Training) -> list[list[Fit]]:
        together = max(1, _BATCH_CELLS // (training.x.shape[1] ** 2 * 6 + 1))
        fits: list[list[Fit]] = []
        for start in range(0, len(training.sets), together):
            search = LassoSearch(self, training, training.sets[start : start + together])
            flat = self.fits_of(search)
            fits += [flat[first : first + search.q] for first in range(0, len(flat), search.q)]
            training.tick(len(fits) / len(training.sets))
        return fits

    def fits_of(self, search: "LassoSearch") -> list[Fit]:
        """One for each problem."""
        return search.fits(search.choose())


class LassoSearch:
    """The penalty grids and paths of some training sets. A problem is one set and one target."""

    def __init__(self, lasso: Lasso, training: Training, sets: Sequence[TrainingSet]) -> None:
        self.lasso, self.training, self.sets = lasso, training, sets
        self.q, p = training.targets.shape[1], training.x.shape[1]
        validating = lasso.criterion == "cv" and lasso.alpha is None
        self.inner = [rows.inner_folds() if validating else [] for rows in sets]
        # Leaving out folds j and k gives the same rows whichever is the outer one, so that path is shared.
        traced = [
            *sets,
            *dict.fromkeys(train for folds in self.inner for train, _ in folds if train not in sets),
        ]
        self.place = {rows: place for place, rows in enumerate(traced)}
        self.systems = [System(set_moments(training, rows), p, lasso.fit_intercept) for rows in traced]
        self.covariances: Floats = np.concatenate([system.covariance for system in self.systems])
        self.variances = np.concatenate([system.variance for system in self.systems])
        self.counts = np.repeat([system.count for system in self.systems], self.q)
        self.thin = np.repeat([system.thin for system in self.systems], self.q)
        limited = self.thin & (lasso.alpha is None)
        self.paths = LassoPaths(
            np.array([system.gram for system in self.systems]),
            np.repeat(np.arange(len(traced)), self.q),
            self.covariances,
            np.where(limited, self.counts // 2, p),
        )
        largest = self.paths.reached[: len(sets) * self.q, None]
        self.grids: Floats = (
            largest * lasso.eps ** np.linspace(0, 1, lasso.n_alphas)
            if lasso.alpha is None
            else np.full_like(largest, lasso.alpha)
        )

    def choose(self) -> Ints:
        """Each problem's place on its grid."""
        if self.grids.shape[1] == 1:
            return np.zeros(len(self.grids), dtype=np.intp)
        return self.curves().argmin(axis=1)

    def curves(self) -> Floats:
        """The criterion along each problem's grid; infinite beyond where the search stopped."""
        return self.walk(self._validation_loss if all(self.inner) else self._information)

    def walk(self, judge: Callable[[Ints, slice, Floats], Mask]) -> Floats:
        """Walk down the grids in stages. The judge fills in a stage's losses and says which problems are done."""
        losses: Floats = np.full(self.grids.shape, np.inf)
        pending = np.arange(len(losses))
        # Short stages save the costly end of a wide path; on a narrow one they only add overhead.
        stride = max(2, 1000 // max(self.training.x.shape[1], 20))
        for start in range(0, losses.shape[1], stride):
            pending = pending[~judge(pending, slice(start, start + stride), losses)]
            if not len(pending):
                break
        return losses

    def trace(self, problems: Ints, penalties: Floats) -> tuple[Floats, Mask]:
        """Coefficients at falling penalties, and whether the path got that far."""
        floors = np.full(len(self.covariances), np.inf)
        np.minimum.at(floors, problems, penalties[:, -1])
        self.paths.descend(floors)
        return self.paths.at(problems, penalties), penalties >= self.paths.reached[problems, None]

    def fits(self, chosen: Ints) -> list[Fit]:
        problems, last = np.arange(len(chosen)), self.grids.shape[1] - 1
        penalties = self.grids[problems, chosen]
        coefs, _ = self.trace(problems, penalties[:, None])
        fits: list[Fit] = []
        for problem, penalty in enumerate(penalties.tolist()):
            system, target = self.systems[problem // self.q], problem % self.q
            tol = max(self.lasso.tol, 1e-12) * np.sqrt(system.variance[target])
            coef = polish(system.gram, system.covariance[target], coefs[problem, 0], penalty, tol, self.lasso.max_iter)
            fits.append(system.fit(coef, target, penalty, last > 0 and int(chosen[problem]) in (0, last)))
        return fits

    @cached_property
    def _least_squares_error(self) -> Floats:
        """No point on a path has a smaller training error."""
        explained = [
            system.variance if system.thin else (system.solve(0.0) * system.covariance).sum(axis=1)
            for system in self.systems[: len(self.sets)]
        ]
        return np.maximum(self.variances[: len(self.grids)] - np.concatenate(explained), 0)

    def _information(self, problems: Ints, stage: slice, losses: Floats) -> Mask:
        penalties = self.grids[problems, stage]
        coefs, reached = self.trace(problems, penalties)
        m, thin, variance = (values[problems, None] for values in (self.counts, self.thin, self.variances))
        explained = np.einsum("ilp,ip->il", coefs, self.covariances[problems]) + penalties * np.abs(coefs).sum(axis=2)
        terms = np.count_nonzero(coefs, axis=2)

        def criterion(error: Floats, terms: Floats) -> Floats:
            # The small-sample correction of Hurvich and Tsai, where controls approach the rows.
            cost = np.where(thin, terms * m / np.maximum(m - terms - 2, 1e-3), terms)
            share_left = np.maximum(error / np.where(variance > 0, variance, 1.0), 1e-14)
            return m * np.log(share_left) + cost * (2 if self.lasso.criterion == "aic" else np.log(m))

        losses[problems, stage] = np.where(reached, criterion(variance - explained, terms), np.inf)
        if stage.stop >= losses.shape[1]:
            return reached[:, -1]
        # Even if a quarter of the terms left again and the error fell to that of least squares.
        best_to_come = criterion(self._least_squares_error[problems, None], 0.75 * terms[:, -1:] - 3)[:, 0]
        return ~reached[:, -1] | (best_to_come > losses[problems].min(axis=1))

    def _validation_loss(self, problems: Ints, stage: slice, losses: Floats) -> Mask:
        jobs = [
            (problem, self.place[train], held_out)
            for problem in problems.tolist()
            for train, held_out in self.inner[problem // self.q]
        ]
        owners = np.array([problem for problem, _, _ in jobs])
        paths = np.array([place for _, place, _ in jobs]) * self.q + owners % self.q
        # The final fits' paths come along, since steps taken together cost little more.
        coefs, reached = self.trace(np.append(paths, problems), self.grids[np.append(owners, problems), stage])
        losses[problems, stage] = 0.0
        for job, (problem, place, held_out) in enumerate(jobs):
            error = self.systems[place].held_out_error(
                coefs[job], problem % self.q, set_moments(self.training, held_out)
            )
            losses[problem, stage] += np.where(reached[job], error, np.inf) / len(self.inner[problem // self.q])
        if stage.stop >= losses.shape[1]:
            return np.ones(len(problems), dtype=bool)
        terms = np.count_nonzero(coefs[len(jobs) :, -1], axis=1)
        m, p = self.counts[problems], self.training.x.shape[1]
        # Go on past a minimum while least squares hints that a model of half the remaining terms could do better.
        noise = self._least_squares_error[problems] * m / np.maximum(m - p - 1, 1)
        little_left = self.thin[problems] | (losses[problems].min(axis=1) <= noise * (1 + (terms + p) / (2 * m)))
        past_minimum = stage.stop - losses[problems].argmin(axis=1) > max(3, losses.shape[1] // 14)
        return past_minimum & little_left
