"""Stepwise selection among features that each have a price."""

import numpy as np

from orthofit.arrays import Floats, Ints, Mask
from orthofit.learners.auto.floors import COARSE_FLOOR, FLOOR
from orthofit.learners.auto.orthogonal_basis import OrthogonalBasis, top_indices
from orthofit.numerics.positive_definite import LEAST_NOISE
from orthofit.numerics.products import dots, gram

_TRIAL = 0.3
"""A term gets a trial for this share of its price, so that it can displace one that it nearly repeats."""

_MOST_TRIALS, _SPARE_TRIALS = 14, 3
"""Terms tried in one pass, which caps its time, and how many may be tried beyond the most that can stay."""

_SHORTLIST = 32
"""Only so many candidates, the best on their own, are compared with each other. It saves time."""

_NEVER = -1e30
"""A score that is never the best. It is finite so that breaking ties does not make it NaN."""


class _Sweeps:
    """Sums of products of a span's features, some candidates and the targets, with the chosen features swept out."""

    def __init__(self, span: OrthogonalBasis, candidates: Floats) -> None:
        self.rows, held, targets = span.rows, len(span.centred), len(span.rows.targets)
        added = self.rows.centred(np.vstack([candidates, self.rows.targets]))
        self.size, self.centred = held + len(candidates), [*span.centred, *added]
        self._products = np.empty((self.size + targets,) * 2)
        self._products[:held, :held], self._products[held:, held:] = span.products, gram(added.T)
        self._products[held:, :held] = dots(added, span.centred)
        self._products[:held, held:] = self._products[held:, :held].T
        squares = self._products.diagonal()[: self.size]
        scale = np.append((squares > FLOOR) / np.sqrt(np.maximum(squares, FLOOR)), np.ones(targets))
        self.matrix = self._products * np.outer(scale, scale)
        self._least_noise = LEAST_NOISE * np.eye(targets)
        self.chosen: Mask = np.zeros(self.size, dtype=bool)
        for feature in range(held):
            if self.matrix[feature, feature] > COARSE_FLOOR:
                self.toggle(feature)

    def toggle(self, feature: int) -> None:
        """Add a feature to the regression or take it out, by the sweep operator."""
        column = self.matrix[feature].copy()
        scaled = column / column[feature]
        self.matrix -= column[:, None] * scaled
        self.matrix[feature] = self.matrix[:, feature] = -scaled if self.chosen[feature] else scaled
        self.matrix[feature, feature] = -1 / column[feature]
        self.chosen[feature] ^= True

    def gains(self) -> Floats:
        """The chi-squared statistic for adding each feature, or for keeping it."""
        size = self.size
        cross, freedom = self.matrix[size:, :size], self.rows.count - 1 - int(np.count_nonzero(self.chosen))
        noise = self.matrix[size:, size:] / max(freedom, 1) + self._least_noise
        precision = 1 / noise if len(noise) == 1 else np.linalg.inv(noise)
        pivots = np.abs(self.matrix.diagonal()[:size])
        return (precision @ cross * cross).sum(axis=0) / np.where(pivots > COARSE_FLOOR, pivots, np.inf)

    def span(self) -> OrthogonalBasis:
        """The fit on the chosen features."""
        kept = np.flatnonzero(self.chosen)
        centred = np.array([self.centred[at] for at in kept]).reshape(len(kept), self.rows.count)
        return OrthogonalBasis(self.rows, centred, self._products[np.ix_(kept, kept)])


def stepwise(span: OrthogonalBasis, candidates: Floats, prices: Floats, most: int) -> tuple[Ints, OrthogonalBasis]:
    """Add promising candidates, then drop the features that gain less than their price, leaving at `most` so many.

    Gives the places of those kept, and their fit. Places and `prices` count the span's own features first. Prices are
    raised by the design effects of clusters and unequal noise, and a feature with a price of 0 always stays.
    """
    held, places = len(span.centred), np.arange(len(prices))
    if len(candidates) > _SHORTLIST:
        best = np.sort(top_indices(span.gains(candidates) / np.maximum(prices[held:], 1), _SHORTLIST))
        candidates, places = candidates[best], np.append(places[:held], held + best)
    sweeps = _Sweeps(span, candidates)
    effects = span.cluster_effects(sweeps.centred[: sweeps.size])
    prices = prices[places] * effects
    for _ in range(min(_MOST_TRIALS, most + _SPARE_TRIALS - held)):
        gains = sweeps.gains()
        worthy = ~sweeps.chosen & (gains > _TRIAL * prices)
        if not worthy.any():
            break
        sweeps.toggle(int(top_indices(np.where(worthy, gains - prices, _NEVER), 1)[0]))
    tried = sweeps.chosen.copy()
    widest = sweeps.span()
    prices[tried] *= np.maximum(widest.design_effects() / effects[tried], 1.0)
    while (optional := sweeps.chosen & (prices > 0)).any():
        # In a small sample the statistic has the longer tail of an F.
        freedom = max(span.rows.count - 1 - int(sweeps.chosen.sum()), 1)
        earned = freedom * np.log1p(np.maximum(sweeps.gains(), 0) / freedom)
        losses = np.where(optional, prices - earned, _NEVER)
        weakest = int(top_indices(losses, 1)[0])
        if losses[weakest] <= 0 and sweeps.chosen.sum() <= most:
            break
        sweeps.toggle(weakest)
    kept = np.flatnonzero(sweeps.chosen)
    if np.array_equal(kept, np.arange(held)):
        return kept, span
    return places[kept], widest if np.array_equal(sweeps.chosen, tried) else sweeps.span()
