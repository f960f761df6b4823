"""Least squares on the levels of one or more categories, without building their indicators."""

from collections.abc import Sequence

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.numerics.averages import group_means, totals
from orthofit.numerics.products import dots, gram

_NO_EFFECT = 1e-11
"""An eigenvalue below this belongs to levels that other categories already account for."""

_MOST_STEPS = 2000
_SETTLED = 1e-26
"""Of the first step's sum of squares: all the digits that a float holds."""


_MOST_SOLVED, _MOST_CELLS = 400, 20_000_000
"""Levels beyond the largest category's, and cells of their table against it, up to which they are solved directly."""


class Absorber:
    """Takes the level effects of some categories out of any number of columns, sharing the work between them."""

    def __init__(self, categories: Sequence[Ints], weights: Floats | None) -> None:
        self._categories, self._weights = sorted(categories, key=lambda codes: -int(codes.max())), weights
        first, *others = self._categories
        sizes = totals(first, weights)
        self._shares = 1 / np.where(sizes > 0, sizes, np.inf)
        self._counts = [int(codes.max()) + 1 for codes in others]
        self._direct = sum(self._counts) <= _MOST_SOLVED and len(sizes) * sum(self._counts) <= _MOST_CELLS
        if others and self._direct:
            # The normal equations of the smaller categories, once the largest is taken out of their indicators.
            self._table = np.hstack([self._crossed(first, codes) for codes in others])
            products = np.block([[self._crossed(row, column) for column in others] for row in others])
            scale = 1 / np.sqrt(np.where(products.diagonal() > 0, products.diagonal(), np.inf))
            left = (products - gram(self._table * np.sqrt(self._shares)[:, None])) * np.outer(scale, scale)
            sizes, axes = np.linalg.eigh(left)
            axes = axes[:, sizes > _NO_EFFECT] * scale[:, None]
            self._inverse = dots(axes / sizes[sizes > _NO_EFFECT], axes)

    def _crossed(self, rows: Ints, columns: Ints) -> Floats:
        shape = int(rows.max()) + 1, int(columns.max()) + 1
        return totals(rows * shape[1] + columns, self._weights, shape[0] * shape[1]).reshape(shape)

    def __call__(self, values: Floats) -> Floats:
        """What is left of the values, or of each column of them."""
        if values.ndim == 2:
            left = np.empty(values.shape, order="F")
            for place, column in enumerate(values.T):
                left[:, place] = self(column)
            return left
        (first, *others), left = self._categories, values - values[0]
        weighted = left if self._weights is None else left * self._weights
        means = totals(first, weighted) * self._shares
        if others and self._direct:
            effects = self._inverse @ (
                np.concatenate([totals(codes, weighted) for codes in others]) - means @ self._table
            )
            means -= self._table @ effects * self._shares
            for codes, own in zip(others, np.split(effects, np.cumsum(self._counts)), strict=False):
                left -= own.take(codes)
        left -= means.take(first)
        return left if self._direct else _by_iteration(left, self._categories, self._weights)


def within(values: Floats, categories: Sequence[Ints], weights: Floats | None) -> Floats:
    """What is left of the values, or of each column of them, once every category's level effects are taken out."""
    return Absorber(categories, weights)(values) if categories else values


def _by_iteration(left: Floats, categories: Sequence[Ints], weights: Floats | None) -> Floats:
    """For values that the first category has been taken out of."""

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
