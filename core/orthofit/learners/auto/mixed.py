"""A mixed model: chosen terms unpenalised, and blocks of features shrunk as their marginal likelihood suggests."""

from collections.abc import Sequence

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.learners.auto.floors import FINE_FLOOR, FLOOR
from orthofit.numerics.positive_definite import whitener
from orthofit.numerics.products import gram, mix

_RATIOS = np.logspace(-5, 7, 49)
"""The ratios tried of a block's variance to that of the noise: four to a decade, from no signal to next to no noise."""

_LEAST_EVIDENCE = 1.0
"""A block with a smaller likelihood-ratio statistic is left out. Chosen on the tuning designs."""

_MOST_RELAXED = 0.35
"""Relaxing a block stops once it uses this share of the rows' degrees of freedom. Chosen on the tuning designs."""

_RELAXATION_POWERS = np.linspace(1, 0, 9)
"""The steps tried, from the full relaxation to none."""

_LEAST_EIGENVALUE_SHARE, _LEAST_EIGENVALUE = 1e-11, 1e-8
"""An eigenvalue below this share of the largest, plus this much, is rounding error."""


class MarginalLikelihood:
    """Chooses each block's ridge penalty by marginal likelihood, treating its coefficients as random effects.

    `scatter` holds the sums of products of the centred features and then the targets, over `count` rows. The `fixed`
    features are partialled out at once, and the `blocks` are integrated out in turn, one at each call.
    """

    def __init__(self, scatter: Floats, count: int, targets: int, fixed: Ints, blocks: Sequence[Ints]) -> None:
        order = np.concatenate([fixed, *blocks, len(scatter) - targets + np.arange(targets)])
        self._matrix, self._targets = scatter[np.ix_(order, order)], targets
        self._freedom = max(count - 1 - len(fixed), 1)
        self.lr_statistic = 0.0
        """Twice the log of the likelihood ratio of the blocks so far."""
        self._integrate(FLOOR * self._matrix.diagonal()[: len(fixed)] + FINE_FLOOR)

    def next_penalties(
        self, size: int, design_effect: float = 1.0, expected: float = 0.0, relaxation: float = 1.0
    ) -> Floats:
        """The next block's ridge penalty, and the same relaxed as far as the rows allow.

        Both are infinite if no mixture of the targets shows any need of the block, unless it is `expected` to
        explain some multiple of the noise variance.
        """
        variances, vectors = np.linalg.eigh(self._matrix[:size, :size])
        real = variances > _LEAST_EIGENVALUE_SHARE * variances.max(initial=0.0) + _LEAST_EIGENVALUE
        variances = variances[real]
        penalty = self._likeliest(variances, vectors[:, real], design_effect) if real.any() else np.inf
        if expected and real.any():
            penalty = min(penalty, design_effect * float(variances.sum()) / expected)
        tried = penalty / relaxation**_RELAXATION_POWERS
        used = (variances / (variances + tried[:, None])).sum(axis=1)
        self._integrate(np.full(size, penalty))
        return np.array([penalty, tried[np.argmax(used <= max(_MOST_RELAXED * self._freedom, used[-1]))]])

    def _likeliest(self, variances: Floats, vectors: Floats, design_effect: float) -> float:
        q, freedom = self._targets, self._freedom
        loadings = whitener(self._matrix[-q:, -q:], freedom) @ self._matrix[-q:, : len(vectors)] @ vectors
        penalties = variances.sum() / freedom / _RATIOS
        inverse = 1 / (variances + penalties[:, None])
        explained = np.linalg.eigvalsh((loadings * inverse[:, None]) @ loadings.T)[:, -1]
        fit = -freedom * np.log(np.maximum(1 - explained / freedom, FINE_FLOOR))
        statistics = fit / design_effect - np.log1p(variances / penalties[:, None]).sum(axis=1)
        statistics[inverse @ variances > freedom / 2] = -np.inf
        if statistics.max() <= _LEAST_EVIDENCE:
            return np.inf
        self.lr_statistic += float(statistics.max())
        return float(penalties[statistics.argmax()])

    def _integrate(self, ridges: Floats) -> None:
        size, matrix = len(ridges), self._matrix
        self._matrix = matrix[size:, size:]
        if size and np.isfinite(ridges[0]):
            root = np.linalg.cholesky(matrix[:size, :size] + np.diag(ridges))
            self._matrix = self._matrix - gram(mix(np.linalg.inv(root), matrix[:size, size:]))


def ridge_solution(scatter: Floats, ridges: Floats) -> Floats:
    """Ridge coefficients, as targets × features, from the sums of products of the features and then the targets.

    A feature with an infinite penalty is left out.
    """
    kept, size = np.flatnonzero(np.isfinite(ridges)), len(ridges)
    matrix = scatter[np.ix_(kept, kept)]
    coefs = np.zeros((len(scatter) - size, size))
    matrix = matrix + np.diag(ridges[kept] + FLOOR * matrix.diagonal() + FINE_FLOOR)
    coefs[:, kept] = np.linalg.solve(matrix, scatter[kept, size:]).T
    return coefs
