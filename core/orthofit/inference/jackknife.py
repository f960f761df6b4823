"""The jackknife of a linear score in closed form, and its Satterthwaite degrees of freedom.

An estimate is Σ loading × response. Solving again without one cluster moves it by minus that cluster's
Σ adjusted loading × error, so nothing has to be fitted again. A unit is a cluster or, failing those, a row.
"""

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.numerics.averages import column_totals
from orthofit.numerics.products import dots, gram, row_chunks

_LEAST_LEFT = 1e-9
"""Keeps a unit that holds all of the variation from dividing by zero."""

_MANY_UNITS = 500
"""With this many degrees of freedom t is all but normal, and the exact count is not worth a pass for each contrast."""


def adjusted_loadings(loadings: Floats, regressor: Floats, clusters: Ints | None) -> Floats:
    """Each unit's loadings, scaled up by how much of the fit is its own. All are rows × coefficients."""
    k = loadings.shape[1]
    if clusters is None or k == 1:
        left = 1 - column_totals(clusters, np.einsum("ij,ij->i", loadings, regressor)[:, None])
        left = np.where(np.abs(left) < _LEAST_LEFT, _LEAST_LEFT, left)
        return loadings / (left if clusters is None else left[clusters])
    adjusted, order, sizes = np.empty_like(loadings), np.argsort(clusters, kind="stable"), np.bincount(clusters)
    starts = np.cumsum(sizes) - sizes
    for size in np.unique(sizes[sizes > 0]).tolist():
        alike = starts[sizes == size]
        for chunk in row_chunks(len(alike), size * k):
            rows = order[alike[chunk, None] + np.arange(size)]
            adjusted[rows] = _adjusted_together(loadings[rows], regressor[rows])
    return adjusted


def _adjusted_together(own: Floats, regressor: Floats) -> Floats:
    """Clusters × rows × coefficients. Two systems give the same answer, so the smaller is solved."""
    size, k = own.shape[1:]
    if size < k:
        return np.asarray(np.linalg.solve((1 + _LEAST_LEFT) * np.eye(size) - own @ regressor.mT, own), dtype=float)
    return np.asarray(np.linalg.solve((1 + _LEAST_LEFT) * np.eye(k) - own.mT @ regressor, own.mT).mT, dtype=float)


def satterthwaite(
    contrasted: Floats, loadings: Floats, regressor: Floats, noise: Floats | None, clusters: Ints | None
) -> Floats:
    """The degrees of freedom of each jackknife variance, were the errors independent (Bell and McCaffrey 2002).

    `contrasted` is rows × contrasts of adjusted loadings, and `noise` each row's relative standard deviation.
    """
    noisy = loadings if noise is None else loadings * noise[:, None]
    products, found = gram(noisy), []
    for column in contrasted.T:
        column = column[:, None] / (np.abs(column).max() or 1.0)
        scaled = column if noise is None else column * noise[:, None]
        own = column_totals(clusters, scaled**2)[:, 0]
        trace, square = own.sum(), own @ own
        if loadings.shape[1] == 1 or trace**2 < _MANY_UNITS * square:
            # The units' shifts have covariance diag(own) + left @ right.T, since they share the fitted coefficients.
            shared, fitted = column_totals(clusters, noisy * scaled), column_totals(clusters, regressor * column)
            left, right = np.vstack([fitted.T, shared.T]), np.vstack([dots(products, fitted) - shared.T, -fitted.T])
            diagonal, crossed = np.einsum("ji,ji->i", left, right), dots(left, right)
            trace, square = trace + diagonal.sum(), square + 2 * own @ diagonal + (crossed * crossed.T).sum()
        found.append(trace**2 / square if square > 0 else 1.0)
    return np.maximum(found, 1.0)


def unit_count(loadings: Floats, clusters: Ints | None) -> Floats:
    """Degrees of freedom for a function of several scores: the effective number of units that carry it, less one."""
    own = column_totals(clusters, (loadings / np.abs(loadings).max(axis=0, initial=1e-300)) ** 2)
    return np.maximum(own.sum(axis=0) ** 2 / np.maximum((own**2).sum(axis=0), 1e-300) - 1, 1.0)
