"""Covariances of sums, from each row's contribution."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.data.sample import Sample
from orthofit.errors import SettingError, counted
from orthofit.numerics.averages import column_totals
from orthofit.numerics.products import dots, gram
from orthofit.sampling.groups import intersection

CLUSTERED = ("jackknife", "cluster")
"""The kinds that make use of clusters."""


@dataclass(frozen=True, eq=False)
class Covariance:
    """One kind of standard error, with the clusters, lags and degrees of freedom that it has in a sample."""

    kind: str
    n: int
    lags: int = 0
    clusters: Ints | None = None
    n_clusters: int = 0
    absorbed: int = 0
    """Coefficients fitted on the same rows, besides those reported."""
    times: Ints | None = None
    """Each row's period, if lags are not simply counted in rows."""
    second: Ints | None = None
    """A second way in which rows are clustered."""
    inflation: float = 1.0
    """What Newey and West's covariance is multiplied by."""

    @property
    def groupings(self) -> list[Ints]:
        """Each row's cluster, for each way of clustering that is in use."""
        return [each for each in (self.clusters, self.second) if each is not None]

    @cached_property
    def ways(self) -> tuple["Covariance", ...]:
        """With two-way clusters, the one-way covariances by the first, by the second, and by their intersection."""
        if self.clusters is None or self.second is None:
            return ()
        both = intersection(self.clusters, self.second)
        return tuple(replace(self, clusters=codes, second=None) for codes in (self.clusters, self.second, both))

    def joined(self, of: Callable[["Covariance"], Floats]) -> Floats:
        """A covariance matrix, given how to find it for clusters in one way (Cameron, Gelbach and Miller 2011)."""
        if not self.ways:
            return of(self)
        first, second, both = map(of, self.ways)
        total, larger = first + second - both, np.maximum(first.diagonal(), second.diagonal())
        # Taking off the intersection can leave too little, even less than nothing (MacKinnon, Nielsen and Webb 2024).
        short = total.diagonal() < (larger if self.kind == "jackknife" else 0)
        if not short.any():
            return total
        stretch = np.sqrt(np.where(short, larger, total.diagonal()) / (first + second).diagonal())
        return (first + second) * np.outer(stretch, stretch)

    def of(self, contributions: Floats, k: int = 1) -> Floats:
        """The covariance of the column sums, corrected for k estimated coefficients."""
        if self.ways:
            return self.joined(lambda way: way.of(contributions, k))
        if self.times is not None:
            contributions = column_totals(self.times, contributions)
        total, spare = gram(column_totals(self.clusters, contributions)), max(self.n - k - self.absorbed, 1)
        if self.kind == "jackknife":
            return total * (1 + self.absorbed / spare)
        if self.kind == "cluster":
            return total * self.n_clusters / (self.n_clusters - 1) * (self.n - 1) / spare
        series = np.ascontiguousarray(contributions.T) if self.lags else contributions
        for lag in range(1, self.lags + 1):
            lagged = dots(series[:, lag:], series[:, :-lag])
            total += (1 - lag / (self.lags + 1)) * (lagged + lagged.T)
        return total if self.kind == "hc0" else total * self.inflation * self.n / spare

    def __str__(self) -> str:
        counts = [np.count_nonzero(np.bincount(each)) for each in self.groupings] if self.ways else [self.n_clusters]
        units = "rows" if self.clusters is None else " and ".join(f"{count:,}" for count in counts) + " clusters"
        return {
            "jackknife": f"from a jackknife over {units}",
            "hc0": "heteroskedasticity-robust (HC0)",
            "hc1": "heteroskedasticity-robust (HC1)",
            "newey_west": f"Newey–West with {counted(self.lags, 'lag')}",
            "cluster": f"clustered, with {units}",
        }[self.kind]


def covariance_for(sample: Sample, vcov: str | None, lags: int | None, cross_fitted: bool = True) -> Covariance:
    """The covariance that `vcov` names, or else the default.

    That is Newey and West's for a series, the jackknife after cross-fitting, and otherwise HC1 or clustered errors.
    Rows and clusters without weight are not counted.
    """
    clustering, weights, n = sample.clustering, sample.weights, sample.n
    serial = sample.sampling.is_series and not clustering
    kind = vcov or ("newey_west" if serial else "jackknife" if cross_fitted else "cluster" if clustering else "hc1")
    if kind == "cluster" and not clustering:
        raise SettingError("Clustered standard errors need clusters: say which cluster each row is in.")
    if kind == "newey_west" and sample.design == "policy":
        raise SettingError(
            "Newey–West standard errors add up the rows of each period, where a policy change's comparisons cancel. "
            "Use the default standard errors, which allow for any dependence over time within a unit."
        )
    if kind == "newey_west" and sample.sampling.named_clusterings:
        raise SettingError("Newey–West standard errors are for one time series. Give either clusters or lags.")
    ways = [each.codes for each in sample.sampling.clusterings if kind in CLUSTERED]
    # As in fixest, two ways are both corrected for the smaller number of clusters.
    n_clusters = min((int(np.count_nonzero(np.bincount(way, weights))) for way in ways), default=0)
    if n_clusters == 1:
        raise SettingError("Clustered standard errors need at least two clusters, and every row is in the same one.")
    n_counted = n if weights is None else int(np.count_nonzero(weights))
    absorbed = sum(_levels_spanning(effect.codes, ways) for effect in sample.fixed_effects)
    if kind == "newey_west":
        times = None if sample.time is None else sample.time.index - sample.time.index.min()
        periods = n if times is None else int(np.count_nonzero(np.bincount(times)))
        lags = min(int(4 * (periods / 100) ** (2 / 9)) if lags is None else lags, periods - 1)
        return Covariance(kind, n_counted, lags, absorbed=absorbed, times=times)
    clusters, second, *_ = *ways, None, None
    return Covariance(kind, n_counted, 0, clusters, n_clusters, absorbed, second=second)


def _levels_spanning(levels: Ints, ways: list[Ints]) -> int:
    """The degrees of freedom that a fixed effect uses. A level that lies within one cluster uses none."""
    counts = [np.count_nonzero(np.bincount(levels))]
    for clusters in ways:
        home = np.zeros(levels.max() + 1, np.intp)
        home[levels] = clusters
        counts.append(np.count_nonzero(np.bincount(levels, home[levels] != clusters)))
    return max(int(min(counts)) - 1, 0)
