"""Least squares on the levels of one or more categories, without building their indicators."""

from collections.abc import Sequence

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.numerics.averages import group_means

_MOST_STEPS = 2000
_SETTLED = 1e-26
"""Of the first step's sum of squares: all the digits that a float holds."""


def within(values: Floats, categories: Sequence[Ints], weights: Floats | None) -> Floats:
    """What is left of the values, or of each column of them, once every category's level effects are taken out."""
    if not categories:
        return values
    if values.ndim == 2:
        return np.array([within(column, categories, weights) for column in values.T]).reshape(values.shape[::-1]).T
    left = values - values[0]
    left = left - group_means(categories[0], left, weights)
    if len(categories) == 1:
        return left

    def explained(vector: Floats) -> Floats:
        """What one sweep through the categories and back takes out. This operator is symmetric."""
        rest = vector
        for codes in (*categories[1:], *categories[-2::-1]):
            rest = rest - group_means(codes, rest, weights)
        return vector - rest

    def product(first: Floats, second: Floats) -> float:
        return float(first @ (second if weights is None else second * weights))

    # Conjugate gradients, since plain sweeps crawl on an unbalanced panel.
    gap = direction = explained(left)
    size, settled = product(gap, gap), _SETTLED * product(left, left)
    for _ in range(_MOST_STEPS):
        if size <= settled:
            break
        image = explained(direction)
        step = size / product(direction, image)
        left, gap = left - step * direction, gap - step * image
        size, last = product(gap, gap), size
        direction = gap + size / last * direction
    return left
