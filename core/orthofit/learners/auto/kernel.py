"""Gaussian bumps around some rows, in a metric learned from the fit's own gradients.

This is the recursive feature machine of Radhakrishnan, Beaglehole, Pandit and Belkin (2024), on few centres.
"""

from dataclasses import dataclass, replace

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.learners.auto.mixed import Evidence, ridge_solution
from orthofit.learners.auto.span import Rows, whitener
from orthofit.numerics.products import dots, gram, mix

_REFITS = 3


@dataclass(frozen=True, eq=False)
class Kernel:
    variables: Ints
    stretch: Floats
    """Distances are measured after this linear map."""
    centres: Floats

    def __call__(self, variables: Floats) -> Floats:
        points, centres = mix(self.stretch, variables[self.variables]), mix(self.stretch, self.centres)
        features = mix(centres.T, points)
        features -= 0.5 * (points**2).sum(axis=0)
        features -= 0.5 * (centres**2).sum(axis=0)[:, None]
        return np.exp(np.maximum(features, -40.0, out=features), out=features)


class _Trial:
    def __init__(self, rows: Rows, fixed: Floats, kernel: Kernel) -> None:
        self.rows, self.fixed, self.kernel = rows, fixed, kernel
        self.features = kernel(rows.variables)
        self.scatter = gram(rows.centred(np.vstack([fixed, self.features, rows.targets])).T)
        own = len(fixed) + np.arange(len(self.features))
        evidence = Evidence(self.scatter, rows.count, len(rows.targets), np.arange(len(fixed)), [own])
        self.penalty = evidence.weigh(len(own))[0]
        self.strength = evidence.strength

    def turned(self) -> "_Trial":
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
        sizes = np.maximum(sizes, 1e-12 * sizes.max() + 1e-300) ** 0.8
        stretch = np.sqrt(sizes / sizes.sum() * metric.trace())[:, None] * axes.T
        return _Trial(self.rows, self.fixed, replace(kernel, stretch=stretch))

    def narrowed(self, factor: float) -> "_Trial":
        return _Trial(self.rows, self.fixed, replace(self.kernel, stretch=self.kernel.stretch * factor))


def learn_kernel(rows: Rows, fixed: Floats, variables: Ints, relevance: Floats, centres: int) -> Kernel:
    """For what the fixed features leave."""
    stretch = np.diag(np.sqrt(1.5 * relevance / relevance.sum()))
    points = _spread_out(rows.variables[variables], stretch, centres)
    trial = _Trial(rows, fixed, Kernel(variables, stretch, points))
    if trial.strength < 6:
        return trial.kernel
    for _ in range(_REFITS):
        turned = trial.turned()
        gained, trial = turned.strength - trial.strength, turned if turned.strength > trial.strength + 1 else trial
        if gained < 5:
            break
    for factor in (1.6, 0.65):
        start = trial
        for _ in range(2):
            moved = trial.narrowed(factor)
            if moved.strength < trial.strength + 1:
                break
            trial = moved
        if trial is not start:
            break
    return trial.kernel


def _spread_out(values: Floats, stretch: Floats, count: int) -> Floats:
    """Some of the rows, each the farthest from those before it, so that the tails have centres too."""
    values = values[:, :: max(1, values.shape[1] // (4 * count))]
    points = mix(stretch, values)
    products = gram(points)
    distances = (products.diagonal()[:, None] + products.diagonal() - 2 * products) * (
        1 - 1e-5 * np.arange(len(products))
    )
    nearest, chosen = distances[0], [0]
    while len(chosen) < count and nearest.max() > 1e-6:
        chosen.append(int(nearest.argmax()))
        nearest = np.minimum(nearest, distances[chosen[-1]])
    return values[:, chosen]
