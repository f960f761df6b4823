"""Covariances of sums, from each row's contribution."""

from dataclasses import dataclass

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.data.sample import Sample
from orthofit.errors import SettingError
from orthofit.numerics.averages import column_totals
from orthofit.numerics.products import dots, gram

CLUSTERED = ("jackknife", "cluster")
"""The kinds that make use of clusters."""


@dataclass(frozen=True, eq=False)
class Covariance:
    kind: str
    n: int
    lags: int = 0
    clusters: Ints | None = None
    n_clusters: int = 0
    absorbed: int = 0
    """Coefficients fitted on the same rows, besides those reported."""

    def of(self, contributions: Floats, k: int = 1) -> Floats:
        """The covariance of the column sums, corrected for k estimated coefficients."""
        total, spare = gram(column_totals(self.clusters, contributions)), max(self.n - k - self.absorbed, 1)
        if self.kind == "jackknife":
            return total * (1 + self.absorbed / spare)
        if self.kind == "cluster":
            return total * self.n_clusters / (self.n_clusters - 1) * (self.n - 1) / spare
        series = np.ascontiguousarray(contributions.T) if self.lags else contributions
        for lag in range(1, self.lags + 1):
            lagged = dots(series[:, lag:], series[:, :-lag])
            total += (1 - lag / (self.lags + 1)) * (lagged + lagged.T)
        return total if self.kind == "hc0" else total * self.n / spare

    def __str__(self) -> str:
        units = "rows" if self.clusters is None else f"{self.n_clusters:,} clusters"
        return {
            "jackknife": f"from a jackknife over {units}",
            "hc0": "heteroskedasticity-robust (HC0)",
            "hc1": "heteroskedasticity-robust (HC1)",
            "newey_west": f"Newey–West with {self.lags} lag{'s' * (self.lags != 1)}",
            "cluster": f"clustered, with {units}",
        }[self.kind]


def covariance_for(sample: Sample, vcov: str | None, lags: int | None, cross_fitted: bool = True) -> Covariance:
    """Unless one is named: the jackknife or, with no cross-fitting, the usual robust or clustered errors.

    Rows and clusters without weight are not counted.
    """
    clustering, weights, n = sample.clustering, sample.weights, sample.n
    kind = vcov or ("jackknife" if cross_fitted else "cluster" if clustering else "hc1")
    if kind == "cluster" and not clustering:
        raise SettingError("Clustered standard errors need clusters: say which cluster each row is in.")
    if kind == "newey_west" and clustering and not clustering.implied:
        raise SettingError("Newey–West standard errors are for one time series. Give either clusters or lags.")
    clusters = sample.clusters if kind in CLUSTERED else None
    n_clusters = 0 if clusters is None else int(np.count_nonzero(np.bincount(clusters, weights)))
    if n_clusters == 1:
        raise SettingError("Clustered standard errors need at least two clusters, and every row is in the same one.")
    lags = min(int(4 * (n / 100) ** (2 / 9)) if lags is None else lags, n - 1) if kind == "newey_west" else 0
    absorbed = sum(_levels_spanning(effect.codes, clusters) for effect in sample.fixed_effects)
    return Covariance(
        kind, n if weights is None else int(np.count_nonzero(weights)), lags, clusters, n_clusters, absorbed
    )


def _levels_spanning(levels: Ints, clusters: Ints | None) -> int:
    """The degrees of freedom that a fixed effect uses. A level that lies within one cluster uses none."""
    if clusters is None:
        return int(np.count_nonzero(np.bincount(levels))) - 1
    home = np.zeros(levels.max() + 1, np.intp)
    home[levels] = clusters
    return max(int(np.count_nonzero(np.bincount(levels, home[levels] != clusters))) - 1, 0)
