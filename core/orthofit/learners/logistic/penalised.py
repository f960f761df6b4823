"""The logistic counterparts of the penalised linear learners, with the same options.

The first Newton steps each choose the penalty afresh on their weighted linear problem (performance iteration,
Gu 1992), so tuning costs a few passes over the rows and not a fit for every penalty.
"""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.learners.base import Part, TrainingSet
from orthofit.learners.linear.lasso import Lasso
from orthofit.learners.linear.lasso_path import LassoPaths
from orthofit.learners.linear.moments import Moments, set_moments
from orthofit.learners.linear.ridge import Ridge, RidgeCV, Spectrum, chosen_penalty
from orthofit.learners.linear.system import System
from orthofit.learners.logistic.newton import MOST_STEPS, Likelihood, Logistic
from orthofit.learners.post_lasso import PATIENCE, extended_cost, refit, refits
from orthofit.learners.split import dealt_in_turn

_TUNING_STEPS = 8
"""After these the choice stands, since it could otherwise swing between two neighbours."""


class Quadratic:
    """The likelihood near the point reached, on controls scaled as in `base`."""

    def __init__(self, likelihood: Likelihood, base: System, intercept: bool) -> None:
        self.likelihood, self.base, self.intercept = likelihood, base, intercept
        self.working = likelihood.working()
        self.system = self.on(likelihood.rows)
        self.curvature = self.system.weight / base.weight

    def on(self, rows: TrainingSet) -> System:
        return System(set_moments(self.working, rows), self.base.p, self.intercept, self.base)

    def deviance(self, coefs: Floats) -> Floats:
        """Up to a constant."""
        return self.base.count * self.curvature * self.system.error(coefs, 0)

    def folds(self) -> list[tuple[System, Moments]]:
        return [(self.on(train), set_moments(self.working, held)) for train, held in self.likelihood.rows.inner_folds()]

    @cached_property
    def most_terms(self) -> int:
        """A thin sample, or one with few events, is soon separated."""
        events = int(self.likelihood.y.sum())
        return max(1, min(events, self.base.count - events) // 2)


class _Penalised(Logistic):
    @abstractmethod
    def penalties(self, first: Quadratic) -> Floats: ...

    @abstractmethod
    def choose(self, quadratic: Quadratic, grid: Floats) -> int: ...

    @abstractmethod
    def step(self, quadratic: Quadratic, penalty: float) -> Floats:
        """The standardised coefficients that minimise the penalised quadratic."""

    @abstractmethod
    def cost(self, base: System, penalty: float, slopes: Floats) -> float: ...

    def maximise(self, likelihood: Likelihood) -> None:
        base = System(set_moments(likelihood.training, likelihood.rows), len(likelihood.fit.coef), self.fit_intercept)
        quadratic = Quadratic(likelihood, base, self.fit_intercept)
        grid, place, held = self.penalties(quadratic), 0, 0
        for step in range(MOST_STEPS):
            if len(grid) > 1 and step < _TUNING_STEPS and held < 2:
                before, place = place, self.choose(quadratic, grid)
                held = held + 1 if place == before else 0
            penalty, at_edge = chosen_penalty(grid, place)
            goal = quadratic.system.fit(self.step(quadratic, penalty), 0, penalty, at_edge)
            if not likelihood.move(goal, partial(self.cost, base, penalty)):
                return
            quadratic = Quadratic(likelihood, base, self.fit_intercept)


def _standardised(base: System, slopes: Floats) -> Floats:
    return slopes / np.where(base.inverse_scale > 0, base.inverse_scale, 1.0)


def _paths(systems: list[System], most_terms: int) -> LassoPaths:
    grams, covariances = np.array([each.gram for each in systems]), np.array([each.covariance[0] for each in systems])
    return LassoPaths(grams, np.arange(len(systems)), covariances, np.full(len(systems), most_terms))


@dataclass(frozen=True)
class LogisticLasso(_Penalised, Lasso):
    """Minimises the mean log loss + alpha × |b|₁."""

    def penalties(self, first: Quadratic) -> Floats:
        if self.alpha is not None:
            return np.array([self.alpha], dtype=float)
        largest = first.curvature * np.abs(first.system.covariance).max(initial=0.0)
        return largest * self.eps ** np.linspace(0, 1, self.n_alphas)

    def choose(self, quadratic: Quadratic, grid: Floats) -> int:
        folds = quadratic.folds() if self.criterion == "cv" else []
        paths = _paths([system for system, _ in folds] or [quadratic.system], quadratic.most_terms)
        problems, losses, sizes = np.arange(len(paths.reached)), np.empty(0), np.empty(0, dtype=np.intp)
        for stage in np.array_split(grid / quadratic.curvature, min(len(grid), 1 + quadratic.base.p // 20)):
            paths.descend(np.full(len(problems), stage[-1]))
            coefs = paths.at(problems, np.tile(stage, (len(problems), 1)))
            errors = [system.held_out_error(path, 0, held) for (system, held), path in zip(folds, coefs, strict=False)]
            loss = np.sum(errors, axis=0) if folds else self.information(quadratic, coefs[0])
            sizes = np.append(sizes, np.count_nonzero(coefs[0], axis=1))
            losses = np.append(losses, np.where(stage >= paths.reached.max(), loss, np.inf))
            if quadratic.base.p * 10 > quadratic.base.count and sizes[-1] > 2 * sizes[losses.argmin()] + PATIENCE:
                break
        return int(losses.argmin())

    def information(self, quadratic: Quadratic, path: Floats) -> Floats:
        charge = 2 if self.criterion == "aic" else np.log(quadratic.base.count)
        return quadratic.deviance(path) + charge * np.count_nonzero(path, axis=1)

    def step(self, quadratic: Quadratic, penalty: float) -> Floats:
        paths, floor = _paths([quadratic.system], quadratic.base.p), np.array([penalty / quadratic.curvature])
        paths.descend(floor)
        return paths.at(np.arange(1), floor[None])[0, 0]

    def cost(self, base: System, penalty: float, slopes: Floats) -> float:
        return penalty * float(np.abs(_standardised(base, slopes)).sum())


@dataclass(frozen=True)
class LogisticPostLasso(LogisticLasso):
    """The logit on the controls that the logistic lasso selects."""

    def information(self, quadratic: Quadratic, path: Floats) -> Floats:
        if self.criterion != "bic":
            return super().information(quadratic, path)
        terms: Ints = np.count_nonzero(path, axis=1)
        return quadratic.deviance(refits(quadratic.system, 0, path)) + extended_cost(quadratic.base, terms)

    def maximise(self, likelihood: Likelihood) -> None:
        super().maximise(likelihood)
        support, tuning = likelihood.fit.coef != 0, likelihood.fit.tuning
        for _ in range(MOST_STEPS):
            system = System(set_moments(likelihood.working(), likelihood.rows), len(support), self.fit_intercept)
            coef = refit(system, 0, support & (system.inverse_scale > 0))
            if not likelihood.move(system.fit(coef, 0, tuning.penalty)):
                return


class _Ridged(_Penalised):
    """Minimises the deviance + penalty × |b|²."""

    def scales(self, base: System) -> Floats:
        """What the penalty is multiplied by for each standardised control. A copy of one is held at zero."""
        return np.where(base.distinct, 1.0, 1e12)

    def step(self, quadratic: Quadratic, penalty: float) -> Floats:
        return quadratic.system.solve(penalty * self.scales(quadratic.base) / quadratic.system.weight)[0]

    def cost(self, base: System, penalty: float, slopes: Floats) -> float:
        return penalty * float(self.scales(base) @ _standardised(base, slopes) ** 2) / (2 * base.weight)


@dataclass(frozen=True, eq=False)
class LogisticRidge(_Ridged, Ridge):
    """The penalty is chosen by AIC, which is what GCV comes to when the variance is known."""

    def penalties(self, first: Quadratic) -> Floats:
        return self.grid()

    def choose(self, quadratic: Quadratic, grid: Floats) -> int:
        spectrum, m = Spectrum(quadratic.system), quadratic.base.count
        kept = spectrum.shrinkage(grid)
        explained = (kept * (2 - kept)) @ (spectrum.loadings[0] ** 2 / spectrum.variances)
        terms = kept.sum(axis=1)
        loss = 2 * terms * m / np.maximum(m - terms - 1, 1) - m * quadratic.curvature * explained
        return int(np.where(terms > max(quadratic.most_terms, terms.min()), np.inf, loss).argmin())


@dataclass(frozen=True, eq=False)
class LogisticRidgeCV(_Ridged, RidgeCV):
    def penalties(self, first: Quadratic) -> Floats:
        grid = self.grid()
        return grid[grid >= first.base.count / 80] if self.penalty is None and first.base.thin else grid

    def scales(self, base: System) -> Floats:
        return super().scales(base) if self.penalty is None else base.inverse_scale**2

    def choose(self, quadratic: Quadratic, grid: Floats) -> int:
        dealt = dealt_in_turn(quadratic.likelihood.rows.rows, quadratic.working.clusters, self.cv)
        parts, loss = [Part(rows) for rows in dealt if len(rows)], np.zeros(len(grid))
        for held in parts if len(parts) > 1 else []:
            rest = quadratic.on(TrainingSet(tuple(part for part in parts if part is not held)))
            moments = set_moments(quadratic.working, TrainingSet((held,)))
            loss += rest.held_out_error(self._coefs(rest, grid)[0], 0, moments)
        return int(loss.argmin())
