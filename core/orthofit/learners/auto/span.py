"""Least squares of several targets on the same features, with residuals in units of their own noise."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.numerics.products import dots, gram, mix

LEAST_NOISE = 1e-9
"""Of a target's variance. It keeps a perfectly fitted target from dividing by zero."""


@dataclass(frozen=True, eq=False)
class Rows:
    """Some training rows."""

    variables: Floats
    targets: Floats
    """Standardised."""
    root: Floats
    """The square roots of the weights, which average 1."""
    clusters: Ints | None

    @property
    def count(self) -> int:
        return len(self.root)

    def centred(self, features: Floats) -> Floats:
        """And scaled by the weights' roots, so that plain sums of products are weighted ones."""
        centred = features - dots(features, self.root[None] ** 2) / self.count
        if self._weighted:
            centred *= self.root
        return centred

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
        return len(self._by_cluster[1])

    def cluster_sums(self, values: Floats) -> Floats:
        order, starts = self._by_cluster
        return np.add.reduceat(values.take(order, axis=1), starts, axis=1)

    def score_variances(self, features: Floats, residuals: Floats) -> Floats:
        """The variance of each feature's product with a residual, robust to clusters and unequal noise."""
        if self.clusters is None:
            return dots(features**2, (residuals**2).mean(axis=0)[None])[:, 0]
        return np.mean([(self.cluster_sums(features * each) ** 2).sum(axis=1) for each in residuals], axis=0)

    def first(self, count: int) -> "Rows":
        """Rows come in random order, so these are a sample."""
        if self.count <= count:
            return self
        root = self.root[:count] / np.sqrt(np.mean(self.root[:count] ** 2))
        clusters = None if self.clusters is None else self.clusters[:count]
        return Rows(self.variables[:, :count], self.targets[:, :count], root, clusters)


def whitener(scatter: Floats, freedom: float) -> Floats:
    """Turns residuals with this scatter into uncorrelated ones of variance 1.

    It is triangular from the last target up: the outcome comes first, and is taken net of the treatments.
    """
    covariance = scatter[::-1, ::-1] / max(freedom, 1) + LEAST_NOISE * np.eye(len(scatter))
    return np.linalg.inv(np.linalg.cholesky(covariance))[::-1, ::-1]


class Span:
    """An orthonormal basis of the constant and some features, and what it leaves of the targets."""

    def __init__(self, rows: Rows, features: Floats) -> None:
        self.rows = rows
        centred = rows.centred(features)
        products = gram(centred.T)
        products[np.diag_indices_from(products)] += 1e-10 * products.diagonal() + 1e-12
        self.inverse_root = np.linalg.inv(np.linalg.cholesky(products))
        self.basis = np.vstack([rows.root / np.sqrt(rows.count), mix(self.inverse_root, centred)])
        left = self.outside(rows.targets * rows.root)
        scatter = gram(left.T)
        self.whitener = whitener(scatter, rows.count - len(self.basis))
        self.residuals = mix(self.whitener, left)
        self.loss = rows.count * np.linalg.slogdet(scatter / rows.count + LEAST_NOISE * np.eye(len(left)))[1]

    def outside(self, weighted: Floats) -> Floats:
        return weighted - mix(dots(weighted, self.basis), self.basis)

    def cluster_effects(self, features: Floats) -> Floats:
        """Moulton's factor for each feature: how far noise that a cluster shares overstates its evidence."""
        rows = self.rows
        if rows.clusters is None:
            return np.ones(len(features))

        def within(values: Floats) -> Floats:
            return (rows.cluster_sums(values) ** 2).sum(axis=1) / np.maximum((values**2).sum(axis=1), 1e-9) - 1

        correlation = within(self.residuals).max() / max(within(rows.root[None])[0], 1e-9)
        # Features fitted so far have absorbed some of it.
        correlation /= max(1 - len(self.basis) / rows.cluster_count, 0.3)
        return 1 + np.clip(correlation, 0, 1) * np.maximum(within(rows.centred(features)), 0)

    def gains(self, features: Floats) -> Floats:
        """The chi-squared statistic for adding each feature alone."""
        weighted = features * self.rows.root
        squares = (weighted**2).sum(axis=1)
        left = squares - (dots(weighted, self.basis) ** 2).sum(axis=1)
        return (dots(weighted, self.residuals) ** 2).sum(axis=1) / np.where(left > 1e-5 * squares + 1e-7, left, np.inf)

    def strengths(self) -> Floats:
        """The chi-squared statistic for keeping each feature."""
        along = dots(self.basis[1:], mix(self.whitener, self.rows.targets * self.rows.root))
        return (mix(self.inverse_root.T, along) ** 2).sum(axis=1) / (self.inverse_root**2).sum(axis=0)

    def coefficients(self) -> Floats:
        """Features × targets."""
        return mix(self.inverse_root.T, dots(self.basis[1:], self.rows.targets * self.rows.root))

    def design_effects(self) -> Floats:
        """For each feature, how far the jackknife variance of its coefficient exceeds the textbook one."""
        own = mix(self.inverse_root.T, self.basis[1:])
        leverage = (self.basis**2).sum(axis=0)
        robust = self.rows.score_variances(own, self.residuals / np.maximum(1 - leverage, 0.02))
        return np.maximum(robust / np.maximum((own**2).sum(axis=1), 1e-300), 1.0)


def best(scores: Floats, count: int) -> Ints:
    """The places of the highest scores. Rounding error does not decide a tie: the earlier place wins."""
    flat = scores.ravel()
    tilted = flat - np.abs(flat) * np.arange(len(flat)) * min(1e-5, 1e-2 / max(len(flat), 1))
    return np.argsort(-tilted, kind="stable")[:count] if count > 1 else np.array([tilted.argmax()])
