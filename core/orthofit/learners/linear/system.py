"""The normal equations of one training set, and the linear fits that solve them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from orthofit.arrays import Floats, Mask
from orthofit.learners.base import Tuning
from orthofit.learners.linear.moments import Moments
from orthofit.numerics import positive_definite
from orthofit.numerics.products import dots

EPSILON = float(np.finfo(float).eps)

THIN = 0.75
"""Controls per training row from which textbook BIC and GCV start to reward interpolation."""


@dataclass(frozen=True, eq=False)
class LinearFit:
    coef: Floats
    intercept: float
    tuning: Tuning

    def predict(self, x: Floats) -> Floats:
        return dots(x, self.coef[None])[:, 0] + self.intercept


class System:
    """Mean cross-products of standardised controls and centred targets. Constant controls become zeros.

    Without an intercept, nothing is centred or scaled. `like` lends its scales.
    """

    def __init__(self, moments: Moments, p: int, intercept: bool = True, like: "System | None" = None) -> None:
        self.count, self.weight, self.p = moments.count, moments.weight, p
        products = moments.scatter
        if intercept:
            self.centre = moments.mean
            spread = np.sqrt(np.maximum(products.diagonal()[:p], 0) / self.weight)
            varies = spread > 4 * EPSILON * np.abs(self.centre[:p])
            self.inverse_scale: Floats = varies / np.where(varies, spread, 1.0)
        else:
            self.centre = np.zeros_like(moments.mean)
            products = products + self.weight * np.outer(moments.mean, moments.mean)
            self.inverse_scale = (products.diagonal()[:p] > 0).astype(float)
        if like is not None:
            self.inverse_scale = like.inverse_scale
        self.gram: Floats = products[:p, :p] * self.inverse_scale
        self.gram *= (self.inverse_scale / self.weight)[:, None]
        self.covariance: Floats = products[p:, :p] * (self.inverse_scale / self.weight)
        """Targets × controls."""
        self.variance: Floats = np.maximum(products.diagonal()[p:], 0) / self.weight

    @cached_property
    def distinct(self) -> Mask:
        """The controls that vary and are not a rescaled copy of an earlier one."""
        diagonal = self.gram.diagonal()
        alike = self.gram**2 >= np.outer(diagonal * (1 - 1e-13), diagonal)
        alike &= diagonal > 0
        return (diagonal > 0) & (alike.argmax(axis=1) == np.arange(self.p)) if self.p else diagonal > 0

    @cached_property
    def thin(self) -> bool:
        return self.p >= THIN * self.count and int(self.distinct.sum()) >= THIN * self.count

    def solve(self, ridge: Floats | float) -> Floats:
        """Coefficients, targets × controls, with `ridge` added to the diagonal."""
        diagonal = self.gram.diagonal()
        matrix = self.gram.copy()
        np.fill_diagonal(matrix, np.where(diagonal > 0, diagonal + np.maximum(ridge, 1e-13 * diagonal), 1.0))
        return positive_definite.solve(matrix, self.covariance)

    def fit(self, coef: Floats, target: int, penalty: float | None = None, at_edge: bool = False) -> LinearFit:
        slopes = coef * self.inverse_scale
        intercept = self.centre[self.p + target] - slopes @ self.centre[: self.p]
        return LinearFit(slopes, float(intercept), Tuning(penalty, int(np.count_nonzero(slopes)), at_edge))

    def error(self, coefs: Floats, target: int) -> Floats:
        """The mean squared training error of each row of coefficients."""
        used = np.flatnonzero(coefs.any(axis=0))
        pulls = dots(coefs[:, used], self.gram[np.ix_(used, used)]) - 2 * self.covariance[target, used]
        return np.maximum((pulls * coefs[:, used]).sum(axis=1) + self.variance[target], 0)

    def held_out_error(self, coefs: Floats, target: int, held_out: Moments) -> Floats:
        """The mean squared error on other rows of each row of coefficients."""
        used = np.flatnonzero(coefs.any(axis=0))
        columns = np.append(used, self.p + target)
        loadings = np.ones((len(coefs), len(columns)))
        loadings[:, :-1] = coefs[:, used] * -self.inverse_scale[used]
        scatter = held_out.scatter.take(columns, axis=0).take(columns, axis=1)
        bias = loadings @ (held_out.mean - self.centre)[columns]
        return (dots(loadings, scatter) * loadings).sum(axis=1) / held_out.weight + bias**2
