"""Gaussian bumps around some rows, in a metric learned from the fit's own gradients.

This is the recursive feature machine of Radhakrishnan, Beaglehole, Pandit and Belkin (2024), on few centres.
"""

from dataclasses import dataclass, replace

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.learners.auto.floors import COARSE_FLOOR, FINE_FLOOR, NEARLY_ZERO
from orthofit.learners.auto.mixed import MarginalLikelihood, ridge_solution
from orthofit.learners.auto.orthogonal_basis import TIE_BREAK, Rows
from orthofit.numerics.positive_definite import whitener
from orthofit.numerics.products import dots, gram, mix

ROWS_PER_CENTRE = 4
"""Centres are picked from about this many rows each, and a small sample gets no more centres than that allows."""

_FIRST_SCALE = 1.5
"""The trace of the first metric, which sets the bumps' overall width. Chosen on the tuning designs."""

_WORTH_TUNING, _WORTH_REFITTING, _IMPROVEMENT = 6, 5, 1
"""Likelihood-ratio statistics: to tune the kernel at all, to refit its metric again, and to accept a change.

Chosen on the tuning designs.
"""

_MOST_REFITS, _MOST_RESCALINGS = 3, 2
"""Caps on the time spent on the metric's shape, and on its scale."""

_RESCALINGS = (1.6, 0.65)
"""Factors on distances: narrower bumps are tried first, and wider ones if that fails. Chosen on the tuning designs."""

_METRIC_POWER = 0.8
"""A power below 1 evens out the metric's eigenvalues, so that a weak direction is not lost.

Chosen on the tuning designs.
"""

_LEAST_EXPONENT = -40.0
"""A bump is as good as zero here. The floor keeps its products from underflowing."""


@dataclass(frozen=True, eq=False)
class Kernel:
    """A block of features: a Gaussian bump around each centre, in some of the variables."""

    variables: Ints
    stretch: Floats
    """Distances are measured after this linear map."""
    centres: Floats
    """Variables × centres."""

    def __call__(self, variables: Floats) -> Floats:
        points, centres = mix(self.stretch, variables[self.variables]), mix(self.stretch, self.centres)
        features = mix(centres.T, points)
        features -= 0.5 * (points**2).sum(axis=0)
        features -= 0.5 * (centres**2).sum(axis=0)[:, None]
        return np.exp(np.maximum(features, _LEAST_EXPONENT, out=features), out=features)


class _KernelFit:
    """A kernel, with the ridge penalty and the likelihood ratio that it earns beside the fixed features."""

    def __init__(self, rows: Rows, fixed: Floats, kernel: Kernel) -> None:
        self.rows, self.fixed, self.kernel = rows, fixed, kernel
        self.features = kernel(rows.variables)
        self.scatter = gram(rows.centred(np.vstack([fixed, self.features, rows.targets])).T)
        own = len(fixed) + np.arange(len(self.features))
        likelihood = MarginalLikelihood(self.scatter, rows.count, len(rows.targets), np.arange(len(fixed)), [own])
        self.penalty = likelihood.next_penalties(len(own))[0]
        self.lr_statistic = likelihood.lr_statistic

    def realigned(self) -> "_KernelFit":
        """With the metric set to the mean outer product of the gradients, at the same overall width."""
        kernel, size = self.kernel, len(self.fixed) + len(self.features)
        coefs = ridge_solution(self.scatter, np.where(np.arange(size) < len(self.fixed), 0.0, self.penalty))
        noise = self.scatter[size:, size:] - coefs @ self.scatter[:size, size:]
        coefs = whitener(noise, self.rows.count) @ coefs[:, len(self.fixed) :]
        values, metric = self.rows.variables[kernel.variables], kernel.stretch.T @ kernel.stretch
        outer = np.zeros_like(metric)
        for coef in coefs:
            sums = mix(np.vstack([kernel.centres * coef, coef]), self.features)
            gradients = self.rows.centred(mix(metric, sums[:-1] - values * sums[-1]))
            outer += dots(gradients, gradients)
        sizes, axes = np.linalg.eigh(outer)
        sizes = np.maximum(sizes, FINE_FLOOR * sizes.max() + NEARLY_ZERO) ** _METRIC_POWER
        stretch = np.sqrt(sizes / sizes.sum() * metric.trace())[:, None] * axes.T
        return _KernelFit(self.rows, self.fixed, replace(kernel, stretch=stretch))

    def rescaled(self, factor: float) -> "_KernelFit":
        """With all distances multiplied by `factor`."""
        return _KernelFit(self.rows, self.fixed, replace(self.kernel, stretch=self.kernel.stretch * factor))


def learn_kernel(rows: Rows, fixed: Floats, variables: Ints, relevance: Floats, centres: int) -> Kernel:
    """Place `centres` bumps, and tune their metric to explain what the `fixed` features leave.

    The metric starts diagonal, with each of `variables` weighted by its `relevance`.
    """
    stretch = np.diag(np.sqrt(_FIRST_SCALE * relevance / relevance.sum()))
    points = _farthest_points(rows.variables[variables], stretch, centres)
    trial = _KernelFit(rows, fixed, Kernel(variables, stretch, points))
    if trial.lr_statistic < _WORTH_TUNING:
        return trial.kernel
    for _ in range(_MOST_REFITS):
        realigned = trial.realigned()
        gained = realigned.lr_statistic - trial.lr_statistic
        trial = realigned if realigned.lr_statistic > trial.lr_statistic + _IMPROVEMENT else trial
        if gained < _WORTH_REFITTING:
            break
    for factor in _RESCALINGS:
        start = trial
        for _ in range(_MOST_RESCALINGS):
            moved = trial.rescaled(factor)
            if moved.lr_statistic < trial.lr_statistic + _IMPROVEMENT:
                break
            trial = moved
        if trial is not start:
            break
    return trial.kernel


def _farthest_points(values: Floats, stretch: Floats, count: int) -> Floats:
    """Some of the rows, each the farthest from those before it, so that the tails have centres too."""
    values = values[:, :: max(1, values.shape[1] // (ROWS_PER_CENTRE * count))]
    points = mix(stretch, values)
    products = gram(points)
    distances = products.diagonal()[:, None] + products.diagonal() - 2 * products
    distances *= 1 - TIE_BREAK * np.arange(len(products))
    nearest, chosen = distances[0], [0]
    while len(chosen) < count and nearest.max() > COARSE_FLOOR:
        chosen.append(int(nearest.argmax()))
        nearest = np.minimum(nearest, distances[chosen[-1]])
    return values[:, chosen]
