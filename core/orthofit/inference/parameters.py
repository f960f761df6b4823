"""Contrasts, ratios and aggregates of solved coefficients: one step on influence values, whatever the model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from orthofit.arrays import Floats
from orthofit.inference.covariance import Covariance
from orthofit.inference.estimates import Estimates
from orthofit.inference.jackknife import satterthwaite, unit_count
from orthofit.inference.solver import Solution
from orthofit.inference.tied_quantiles import jump_widenings
from orthofit.numerics.products import dots

_STEP = 1e-100
"""An imaginary step has no rounding error, so it can be small enough to give an exact derivative."""

_PLENTY = 50
"""With this many degrees of freedom, more would narrow an interval by under 3%."""


def with_gradient(function: Callable[[Floats], Floats], point: Floats) -> tuple[Floats, Floats]:
    """The function's values at a point, and their derivatives there, as values × arguments."""
    steps = point + 1j * _STEP * np.eye(len(point))
    return function(point), np.array([function(each).imag / _STEP for each in steps]).T


@dataclass(frozen=True, eq=False)
class Parameters:
    """Functions of the coefficients of one or more solutions, in one split."""

    solutions: Sequence[Solution]
    theta: Floats
    gradient: Floats
    """Parameters × coefficients."""

    @classmethod
    def of(cls, solutions: Sequence[Solution], function: Callable[[Floats], Floats] = lambda own: own) -> "Parameters":
        """The delta method. The function may use arithmetic, powers, logarithms and exponentials."""
        coefficients = np.concatenate([each.theta for each in solutions])
        return cls(solutions, *with_gradient(function, coefficients))

    def mapped(self, linear: Callable[[Floats], Floats]) -> "Parameters":
        """A linear function of these parameters, which acts along the last axis."""
        return Parameters(self.solutions, linear(self.theta), linear(self.gradient.T).T)

    def _combined(self, columns: Callable[[Solution], Floats]) -> Floats:
        return dots(_side_by_side([columns(each) for each in self.solutions]), self.gradient)

    @cached_property
    def influence(self) -> Floats:
        """Rows × parameters; to first order, the columns sum to the error of the estimate."""
        return self._combined(lambda each: each.influence)

    @cached_property
    def outcome_loadings(self) -> Floats:
        """Rows × parameters: how far each moves with a row's outcome."""
        return self._combined(lambda each: each.score.on_outcome(each.loadings))

    def contributions(self, covariance: Covariance) -> Floats:
        """The influence or, for the jackknife, terms whose sum over a unit is θ less the estimate without it."""
        return self._combined(lambda each: each.contributions(covariance))

    def estimates(self, names: tuple[str, ...], covariance: Covariance, level: float) -> Estimates:
        def one_way(way: Covariance) -> Floats:
            contributions = _side_by_side([each.contributions(way) for each in self.solutions])
            return self.gradient @ way.of(contributions, len(self.solutions[0].theta)) @ self.gradient.T

        vcov, ways = covariance.joined(one_way), covariance.ways[:2] or [covariance]
        freedom = np.min([self._freedom(way) for way in ways], axis=0) if covariance.kind == "jackknife" else None
        widenings = jump_widenings(self.solutions, self.gradient, covariance)
        return Estimates(names, self.theta, vcov, level, freedom=freedom, widenings=widenings)

    def _freedom(self, covariance: Covariance) -> Floats:
        """The degrees of freedom. They are counted from the rows, unless a parameter's scores state their own."""
        stated = np.array([each.score.freedom or np.inf for each in self.solutions for _ in each.theta])
        least = np.where(self.gradient != 0, stated, np.inf).min(axis=1)
        return np.where(np.isfinite(least), least, self._counted_freedom(covariance))

    def _counted_freedom(self, covariance: Covariance) -> Floats:
        (own, *others), clusters = self.solutions, covariance.clusters
        if others:
            loadings = self._combined(lambda each: each.score.on_outcome(each.loadings_for(covariance)))
            counted = unit_count(loadings, clusters)
            # Where the outcome moves the first score alone, its exact count is known. That matters only if it is low.
            shared = any(each.score.outcome_weights is None or each.score.outcome_weights.any() for each in others)
            if shared or (counted >= _PLENTY).all():
                return counted
        adjusted = dots(own.loadings_for(covariance), self.gradient[:, : len(own.theta)])
        return satterthwaite(adjusted, own.loadings, own.score.regressor, own.score.outcome_weights, clusters)


def _side_by_side(blocks: list[Floats]) -> Floats:
    return blocks[0] if len(blocks) == 1 else np.hstack(blocks)
