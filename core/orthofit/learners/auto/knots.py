"""The best step or hinge in one variable, times a given term, at every knot at once."""

from functools import cached_property

import numpy as np

from orthofit.arrays import Floats
from orthofit.learners.auto.span import Span, best
from orthofit.learners.auto.terms import BUMP, RAMP, STEP_UP, Factor, evaluate
from orthofit.learners.trees.binning import EDGE_POSITION

_CENTRES = np.linspace(-2, 2, 9)
_LEAST_SUPPORT = 6
"""Rows on which a new term must be non-zero."""


class Knots:
    """A variable's rows in order, cut into bins between distinct values."""

    def __init__(self, variable: int, values: Floats) -> None:
        self.variable, self.order = variable, np.argsort(values, kind="stable")
        self.values = values[self.order]
        n = len(values)
        rises = np.flatnonzero(np.diff(self.values) > 1e-6) + 1
        bins = 400 if n < 2000 else min(n // 8, 1000)
        if len(rises) > bins:
            rises = rises[np.diff(rises * bins // n, prepend=0) > 0]
        self.starts = np.append(0, rises)
        below, above = self.values[rises - 1], self.values[rises]
        self.places = below + EDGE_POSITION * (above - below)

    def steps(self, count: int) -> list[Factor]:
        """At evenly spaced quantiles."""
        if len(self.places) < 2:
            return []
        ranks = (np.arange(count) + 0.5) / count * len(self.values)
        nearest = np.unique(np.searchsorted(self.starts[1:], ranks).clip(max=len(self.places) - 1))
        return [Factor(self.variable, STEP_UP, knot) for knot in self.places[nearest].tolist()]

    @cached_property
    def _soft(self) -> tuple[list[Factor], Floats]:
        centres = _CENTRES[(self.values[0] < _CENTRES) & (self.values[-1] > _CENTRES)] if len(self.places) > 3 else []
        factors = [Factor(self.variable, shape, float(centre)) for shape in (RAMP, BUMP) for centre in centres]
        features = np.empty((len(factors), len(self.values)))
        features[:, self.order] = evaluate([(each._replace(variable=0),) for each in factors], self.values[None])
        return factors, features

    def soft(self, span: Span, parent: Floats, count: int) -> list[Factor]:
        """The best few bumps and ramps."""
        factors, features = self._soft
        return [factors[place] for place in best(span.gains(features * parent), count + 1)[:count]] if factors else []

    def scan(self, span: Span, known: Floats, parent: Floats) -> list[Factor]:
        """The best factor of each shape. `known` is rows × (the span's basis, then its residuals)."""
        if not len(self.places):
            return []
        size, weighted = len(span.basis), (parent * span.rows.root)[self.order]
        products = np.zeros((len(weighted), known.shape[1] + 3))
        products[:, :-3] = known.take(self.order, axis=0)
        products[:, -3], products[:, -2] = weighted, weighted * self.values
        products *= weighted[:, None]
        products[:, -1] = weighted != 0
        # The last three columns are the parent's square, that times the value, and a count.
        plain = np.add.reduceat(products, self.starts).cumsum(axis=0)
        products *= self.values[:, None]
        sloped = np.add.reduceat(products, self.starts).cumsum(axis=0)
        steps = np.array([plain[-1] - plain[:-1], plain[:-1]])
        hinges = np.array([sloped[-1] - sloped[:-1], sloped[:-1]]) - self.places[:, None] * steps
        hinges[..., -3] = hinges[..., -2] - self.places * hinges[..., -3]
        hinges[..., -1] = steps[..., -1]
        sums = np.concatenate([steps, hinges])
        # The parent itself is offered too, so only what the candidate adds to it counts.
        own = plain[-1, -3] - plain[-1, :size] @ plain[-1, :size]
        pulls, left = sums[..., size:-3], sums[..., -3] - np.einsum("ijk,ijk->ij", sums[..., :size], sums[..., :size])
        if own > 1e-6 * plain[-1, -3]:
            with_parent = np.concatenate([steps[..., -3], steps[..., -2] - self.places * steps[..., -3]])
            shared = with_parent - sums[..., :size] @ plain[-1, :size]
            pulls, left = pulls - shared[..., None] * (plain[-1, size:-3] / own), left - shared**2 / own
        sound = (left > 1e-5 * sums[..., -3] + 1e-7) & (sums[..., -1] >= _LEAST_SUPPORT)
        gains = (pulls**2).sum(axis=2) / np.where(sound, left, np.inf)
        places = [int(best(each, 1)[0]) for each in gains]
        return [
            Factor(self.variable, STEP_UP + shape, float(self.places[place]))
            for shape, place in enumerate(places[: 4 if len(self.places) > 1 else 2])
            if gains[shape, place] > 2
        ]
