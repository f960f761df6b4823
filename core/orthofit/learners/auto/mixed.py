"""A mixed model: chosen terms unpenalised, and blocks of features shrunk as their marginal likelihood suggests."""

from collections.abc import Sequence

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.learners.auto.span import whitener
from orthofit.numerics.products import gram, mix

_RATIOS = np.logspace(-5, 7, 49)
"""The variance that a block explains, over that of the noise."""

_LEAST_EVIDENCE = 1.0
_MOST_RELAXED = 0.35
"""Relaxing a block stops once it uses this share of the rows' degrees of freedom."""

_FREE = 1e-9
"""The ridge on an unpenalised feature, as a share of its sum of squares."""


class Evidence:
    """Sums of products of centred features and targets, from which blocks of features are integrated in turn."""

    def __init__(self, scatter: Floats, count: int, targets: int, fixed: Ints, blocks: Sequence[Ints]) -> None:
        order = np.concatenate([fixed, *blocks, len(scatter) - targets + np.arange(targets)])
        self._matrix, self._targets = scatter[np.ix_(order, order)], targets
        self._freedom = max(count - 1 - len(fixed), 1)
        self.strength = 0.0
        """Twice the log of the likelihood ratio of the blocks so far."""
        self._integrate(_FREE * self._matrix.diagonal()[: len(fixed)] + 1e-12)

    def weigh(self, size: int, design_effect: float = 1.0, expected: float = 0.0, relaxation: float = 1.0) -> Floats:
        """The next block's ridge penalty, and the same relaxed as far as the rows allow.

        Both are infinite if no mixture of the targets shows any need of the block, unless it is `expected` to
        explain some multiple of the noise variance.
        """
        variances, vectors = np.linalg.eigh(self._matrix[:size, :size])
        real = variances > 1e-11 * variances.max(initial=0.0) + 1e-8
        variances = variances[real]
        penalty = self._likeliest(variances, vectors[:, real], design_effect) if real.any() else np.inf
        if expected and real.any():
            penalty = min(penalty, design_effect * float(variances.sum()) / expected)
        tried = penalty / relaxation ** np.linspace(1, 0, 9)
        used = (variances / (variances + tried[:, None])).sum(axis=1)
        self._integrate(np.full(size, penalty))
        return np.array([penalty, tried[np.argmax(used <= max(_MOST_RELAXED * self._freedom, used[-1]))]])

    def _likeliest(self, variances: Floats, vectors: Floats, design_effect: float) -> float:
        q, freedom = self._targets, self._freedom
        loadings = whitener(self._matrix[-q:, -q:], freedom) @ self._matrix[-q:, : len(vectors)] @ vectors
        penalties = variances.sum() / freedom / _RATIOS
        inverse = 1 / (variances + penalties[:, None])
        explained = np.linalg.eigvalsh((loadings * inverse[:, None]) @ loadings.T)[:, -1]
        fit = -freedom * np.log(np.maximum(1 - explained / freedom, 1e-12))
        strengths = fit / design_effect - np.log1p(variances / penalties[:, None]).sum(axis=1)
        strengths[inverse @ variances > freedom / 2] = -np.inf
        if strengths.max() <= _LEAST_EVIDENCE:
            return np.inf
        self.strength += float(strengths.max())
        return float(penalties[strengths.argmax()])

    def _integrate(self, ridges: Floats) -> None:
        size, matrix = len(ridges), self._matrix
        self._matrix = matrix[size:, size:]
        if size and np.isfinite(ridges[0]):
            root = np.linalg.cholesky(matrix[:size, :size] + np.diag(ridges))
            self._matrix = self._matrix - gram(mix(np.linalg.inv(root), matrix[:size, size:]))


def ridge_solution(scatter: Floats, ridges: Floats) -> Floats:
    """Targets × features. A feature with an infinite ridge is left out."""
    kept, size = np.flatnonzero(np.isfinite(ridges)), len(ridges)
    matrix = scatter[np.ix_(kept, kept)]
    coefs = np.zeros((len(scatter) - size, size))
    matrix = matrix + np.diag(ridges[kept] + _FREE * matrix.diagonal() + 1e-12)
    coefs[:, kept] = np.linalg.solve(matrix, scatter[kept, size:]).T
    return coefs
