"""Least squares of several targets on the same features, with residuals in units of their own noise."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from orthofit.arrays import Floats, Ints, Mask
from orthofit.learners.auto.floors import FINE_FLOOR, FLOOR, NEARLY_ZERO
from orthofit.numerics.positive_definite import LEAST_NOISE, whitener
from orthofit.numerics.products import dots, gram, mix

_JITTER = 1e-10
"""The share added to each feature's sum of squares, so that collinear features have a Cholesky factor."""

_NEW_SHARE, _NEW_SQUARES = 1e-5, 1e-7
"""A feature is new if it keeps this share of its sum of squares, plus this much. Less may be rounding error."""

_LEAST_UNABSORBED = 0.3
"""The features are taken to leave at least this share of the clusters' noise. Chosen on the tuning designs."""

_LEAST_UNFITTED = 0.02
"""A floor on 1 − leverage, so that a row which is fitted exactly does not make the jackknife infinite."""

TIE_BREAK, _MOST_TIE_BREAK = 1e-5, 1e-2
"""The share of its score that each place loses to the one before, and the most in all. It outweighs rounding error."""


@dataclass(frozen=True, eq=False)
class Rows:
    """A sample of training rows in random order, with their weights and clusters."""

    variables: Floats
    """Variables × rows: the standardised controls, and whatever is derived from them."""
    targets: Floats
    """Targets × rows, standardised."""
    root: Floats
    """The square roots of the weights, which average 1."""
    clusters: Ints | None

    @property
    def count(self) -> int:
        """The number of rows."""
        return len(self.root)

    def centred(self, features: Floats) -> Floats:
        """Features less their weighted means, times the weights' roots, so that plain sums of products are weighted."""
        return self.weighted(features - dots(features, self.root[None] ** 2) / self.count)

    def weighted(self, features: Floats) -> Floats:
        """Features times the weights' roots. With equal weights, that is the same array."""
        return features * self.root if self._weighted else features

    @cached_property
    def _weighted(self) -> bool:
        return bool(np.ptp(self.root))

    @cached_property
    def _by_cluster(self) -> tuple[Ints, Ints]:
        assert self.clusters is not None
        order = np.argsort(self.clusters, kind="stable")
        return order, np.flatnonzero(np.diff(self.clusters[order], prepend=-1))

    @property
    def cluster_count(self) -> int:
        """The number of clusters. The rows must have some."""
        return len(self._by_cluster[1])

    def cluster_sums(self, values: Floats) -> Floats:
        """Sum each row of `values` within clusters."""
        order, starts = self._by_cluster
        return np.add.reduceat(values.take(order, axis=1), starts, axis=1)

    def score_variances(self, features: Floats, residuals: Floats) -> Floats:
        """The variance of each feature's product with a residual, robust to clusters and unequal noise."""
        if self.clusters is None:
            return dots(features**2, (residuals**2).mean(axis=0)[None])[:, 0]
        return np.mean([(self.cluster_sums(features * each) ** 2).sum(axis=1) for each in residuals], axis=0)

    def first(self, count: int) -> "Rows":
        """The first `count` rows, which are a random sample because the order is random."""
        if self.count <= count:
            return self
        root = self.root[:count] / np.sqrt(np.mean(self.root[:count] ** 2))
        clusters = None if self.clusters is None else self.clusters[:count]
        return Rows(self.variables[:, :count], self.targets[:, :count], root, clusters)


def inverse_root(products: Floats) -> Floats:
    """Turns features with these sums of products into orthonormal ones."""
    return np.linalg.inv(np.linalg.cholesky(products + np.diag(_JITTER * products.diagonal() + FINE_FLOOR)))


class OrthogonalBasis:
    """Weighted least squares of the targets on a constant and some features, by an orthonormal basis of their span.

    `basis` has the constant first. `residuals` are whitened: uncorrelated between targets, with variance 1. So a fall
    in their sum of squares is a chi-squared statistic, which this package calls a *gain*. `loss` is minus twice the
    Gaussian log likelihood, up to a constant.
    """

    def __init__(self, rows: Rows, features: Floats, products: Floats | None = None) -> None:
        """Whoever has centred the features already gives their sums of `products` too."""
        self.rows = rows
        self.centred = rows.centred(features) if products is None else features
        self.products = gram(self.centred.T) if products is None else products
        self.inverse_root = inverse_root(self.products)
        self.basis = np.empty((len(features) + 1, rows.count))
        self.basis[0], self.basis[1:] = rows.root / np.sqrt(rows.count), mix(self.inverse_root, self.centred)
        left = self.residualise(rows.targets * rows.root)
        scatter = gram(left.T)
        self.whitener = whitener(scatter, rows.count - len(self.basis))
        self.residuals = mix(self.whitener, left)
        self.loss = rows.count * np.linalg.slogdet(scatter / rows.count + LEAST_NOISE * np.eye(len(left)))[1]

    def residualise(self, weighted: Floats) -> Floats:
        """What least squares on the basis leaves of features that are already multiplied by the weights' roots."""
        return weighted - mix(dots(weighted, self.basis), self.basis)

    def cluster_effects(self, centred: Floats | list[Floats]) -> Floats:
        """Moulton's factor for each centred feature: how far noise that a cluster shares overstates its evidence."""
        rows = self.rows
        if rows.clusters is None:
            return np.ones(len(centred))

        def within(values: Floats) -> Floats:
            return (rows.cluster_sums(values) ** 2).sum(axis=1) / np.maximum((values**2).sum(axis=1), FLOOR) - 1

        correlation = within(self.residuals).max() / max(within(rows.root[None])[0], FLOOR)
        # Features fitted so far have absorbed some of it.
        correlation /= max(1 - len(self.basis) / rows.cluster_count, _LEAST_UNABSORBED)
        return 1 + np.clip(correlation, 0, 1) * np.maximum(within(np.reshape(centred, (-1, rows.count))), 0)

    def gains(self, features: Floats) -> Floats:
        """The chi-squared statistic for adding each feature alone."""
        weighted = self.rows.weighted(features)
        squares = np.einsum("ij,ij->i", weighted, weighted)
        left = squares - (dots(weighted, self.basis) ** 2).sum(axis=1)
        return (dots(weighted, self.residuals) ** 2).sum(axis=1) / np.where(is_new(left, squares), left, np.inf)

    def wald_statistics(self) -> Floats:
        """The chi-squared statistic for keeping each feature."""
        along = dots(self.basis[1:], mix(self.whitener, self.rows.targets * self.rows.root))
        return (mix(self.inverse_root.T, along) ** 2).sum(axis=1) / (self.inverse_root**2).sum(axis=0)

    def design_effect(self, feature: Floats) -> float:
        """How far clusters and unequal noise overstate the gain of a feature that is not yet in."""
        left = self.residualise(self.rows.weighted(feature[None]))
        return max(float(self.rows.score_variances(left, self.residuals)[0] / max((left**2).sum(), FINE_FLOOR)), 1.0)

    def design_effects(self) -> Floats:
        """For each feature, how far the jackknife variance of its coefficient exceeds the textbook one."""
        own = mix(self.inverse_root.T, self.basis[1:])
        leverage = np.einsum("ij,ij->j", self.basis, self.basis)
        robust = self.rows.score_variances(own, self.residuals / np.maximum(1 - leverage, _LEAST_UNFITTED))
        return np.maximum(robust / np.maximum(np.einsum("ij,ij->i", own, own), NEARLY_ZERO), 1.0)


def is_new(left: Floats, squares: Floats) -> Mask:
    """Whether features, of whose sums of `squares` a basis leaves `left`, lie outside its span."""
    return left > _NEW_SHARE * squares + _NEW_SQUARES


def top_indices(scores: Floats, count: int) -> Ints:
    """The flat indices of the highest scores, best first. Rounding error does not decide a tie: the earlier wins."""
    flat = scores.ravel()
    tilted = flat - np.abs(flat) * np.arange(len(flat)) * min(TIE_BREAK, _MOST_TIE_BREAK / max(len(flat), 1))
    return np.argsort(-tilted, kind="stable")[:count] if count > 1 else np.array([tilted.argmax()])
