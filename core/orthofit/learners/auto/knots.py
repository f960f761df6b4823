"""The best step, hinge, bump or ramp in one variable, times a given term, at every knot at once."""

from functools import cached_property

import numpy as np

from orthofit.arrays import Floats
from orthofit.learners.auto.floors import COARSE_FLOOR
from orthofit.learners.auto.orthogonal_basis import OrthogonalBasis, is_new, top_indices
from orthofit.learners.auto.terms import BUMP, RAMP, STEP_UP, Factor, evaluate
from orthofit.learners.trees.binning import EDGE_POSITION
from orthofit.numerics.products import mix

_CENTRES = np.linspace(-2, 2, 9)
"""Where bumps and ramps are tried, in standard deviations. They are wide, so a coarse grid serves."""

_LEAST_SMOOTH_KNOTS = 4
"""A variable with fewer knots gets no bumps or ramps: a few steps fit any function of it."""

_LEAST_SUPPORT = 6
"""Rows on which a new term must be non-zero, so that it does not fit a stray row or two."""

_FEW_BINS, _MOST_BINS, _ROWS_PER_BIN, _FEW_BINS_BELOW = 400, 1000, 8, 2000
"""Caps on a scan's time: a fixed number of bins below so many rows, and from there one for every few rows."""

_LEAST_GAIN = 2
"""A knot that gains less is not proposed. That is AIC's charge, and far below any term's price."""


class Knots:
    """A variable's rows in order, cut into bins between distinct values. `places` are the cuts: its possible knots."""

    def __init__(self, variable: int, values: Floats) -> None:
        self.variable, self.order = variable, np.argsort(values)
        self.values = values[self.order]
        n = len(values)
        rises = np.flatnonzero(np.diff(self.values) > COARSE_FLOOR) + 1
        bins = _FEW_BINS if n < _FEW_BINS_BELOW else min(n // _ROWS_PER_BIN, _MOST_BINS)
        if len(rises) > bins:
            rises = rises[np.diff(rises * bins // n, prepend=0) > 0]
        self.starts = np.append(0, rises)
        self._middles = np.add.reduceat(self.values, self.starts) / np.diff(self.starts, append=n)
        below, above = self.values[rises - 1], self.values[rises]
        self.places = below + EDGE_POSITION * (above - below)

    def steps(self, count: int) -> list[Factor]:
        """Up to `count` upward steps, at evenly spaced quantiles."""
        if len(self.places) < 2:
            return []
        ranks = (np.arange(count) + 0.5) / count * len(self.values)
        nearest = np.unique(np.searchsorted(self.starts[1:], ranks).clip(max=len(self.places) - 1))
        return [Factor(self.variable, STEP_UP, knot) for knot in self.places[nearest].tolist()]

    @cached_property
    def _smooth_factors(self) -> tuple[list[Factor], Floats]:
        inside = (self.values[0] < _CENTRES) & (self.values[-1] > _CENTRES)
        centres = _CENTRES[inside] if len(self.places) >= _LEAST_SMOOTH_KNOTS else []
        factors = [Factor(self.variable, shape, float(centre)) for shape in (RAMP, BUMP) for centre in centres]
        return factors, evaluate([(each._replace(variable=0),) for each in factors], self._middles[None])

    def scan(self, span: OrthogonalBasis, known: Floats, parent: Floats, smooth: int = 0) -> list[Factor]:
        """The best step and hinge each way, and so many `smooth` factors, to multiply the values of the term `parent`.

        `known` is rows × (the span's basis, then its residuals). The rows are read once, into sums for each bin, and
        the variable is taken to be constant within a bin.
        """
        if not len(self.places):
            return []
        weighted = span.rows.weighted(parent)[self.order]
        products = known.take(self.order, axis=0)
        products *= weighted[:, None]
        squares, counts = (np.add.reduceat(each, self.starts) for each in (weighted**2, (weighted != 0) * 1.0))
        # The last three columns are the parent's square, that times the value, and a count.
        binned = np.column_stack([np.add.reduceat(products, self.starts), squares, squares * self._middles, counts])
        return self._best_knots(binned, len(span.basis)) + self._best_smooth(binned, len(span.basis), smooth)

    def _best_smooth(self, binned: Floats, size: int, count: int) -> list[Factor]:
        factors, features = self._smooth_factors
        if not (factors and count):
            return []
        along, squares = mix(features, binned[:, :-3]), features**2 @ binned[:, -3]
        left = squares - (along[:, :size] ** 2).sum(axis=1)
        gains = (along[:, size:] ** 2).sum(axis=1) / np.where(is_new(left, squares), left, np.inf)
        return [factors[place] for place in top_indices(gains, count + 1)[:count]]

    def _best_knots(self, binned: Floats, size: int) -> list[Factor]:
        """Running sums give every knot's gain in one pass."""
        plain, sloped = binned.cumsum(axis=0), (binned * self._middles[:, None]).cumsum(axis=0)
        steps = np.array([plain[-1] - plain[:-1], plain[:-1]])
        hinges = np.array([sloped[-1] - sloped[:-1], sloped[:-1]]) - self.places[:, None] * steps
        hinges[..., -3] = hinges[..., -2] - self.places * hinges[..., -3]
        hinges[..., -1] = steps[..., -1]
        sums = np.concatenate([steps, hinges])
        # The parent itself is offered too, so only what the candidate adds to it counts.
        own = plain[-1, -3] - plain[-1, :size] @ plain[-1, :size]
        cross, left = sums[..., size:-3], sums[..., -3] - np.einsum("ijk,ijk->ij", sums[..., :size], sums[..., :size])
        if own > COARSE_FLOOR * plain[-1, -3]:
            with_parent = np.concatenate([steps[..., -3], steps[..., -2] - self.places * steps[..., -3]])
            shared = with_parent - sums[..., :size] @ plain[-1, :size]
            cross, left = cross - shared[..., None] * (plain[-1, size:-3] / own), left - shared**2 / own
        sound = is_new(left, sums[..., -3]) & (sums[..., -1] >= _LEAST_SUPPORT)
        gains = (cross**2).sum(axis=2) / np.where(sound, left, np.inf)
        places = [int(top_indices(each, 1)[0]) for each in gains]
        return [
            Factor(self.variable, STEP_UP + shape, float(self.places[place]))
            for shape, place in enumerate(places[: 4 if len(self.places) > 1 else 2])
            if gains[shape, place] > _LEAST_GAIN
        ]
