"""Covariances of sums, from each row's contribution."""

from dataclasses import dataclass

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.errors import SettingError
from orthofit.numerics.averages import column_totals
from orthofit.numerics.products import dots, gram
from orthofit.options import check_choice, check_whole

KINDS = ("jackknife", "hc0", "hc1", "newey_west", "cluster")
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


def covariance_kind(vcov: str | None, lags: int | None, clustered: bool, default: str = "jackknife") -> str:
    """Lags alone select Newey–West. Clusters alone select "cluster" where the default would ignore them."""
    if vcov is None:
        vcov = "newey_west" if lags is not None else "cluster" if clustered and default not in CLUSTERED else default
    kind = str(vcov).lower()
    kind = "hc0" if kind == "vanilla" else kind
    check_choice("vcov", kind, KINDS)
    if lags is not None:
        check_whole("lags", lags, 0)
        if kind != "newey_west":
            raise SettingError(f"lags belong to vcov='newey_west', not to vcov={vcov!r}. Leave one of them out.")
    if kind == "cluster" and not clustered:
        raise SettingError("Clustered standard errors need clusters: say which cluster each row is in.")
    if kind == "newey_west" and clustered:
        raise SettingError("Newey–West standard errors are for one time series. Give either clusters or lags.")
    return kind


def covariance_for(kind: str, lags: int | None, n: int, clusters: Ints | None, weights: Floats | None) -> Covariance:
    """Rows and clusters without weight are not counted."""
    counted = n if weights is None else int(np.count_nonzero(weights))
    if kind == "newey_west":
        return Covariance(kind, counted, min(int(4 * (n / 100) ** (2 / 9)) if lags is None else lags, n - 1))
    if kind not in CLUSTERED or clusters is None:
        return Covariance(kind, counted)
    n_clusters = int(np.count_nonzero(np.bincount(clusters, weights)))
    if n_clusters < 2:
        raise SettingError("Clustered standard errors need at least two clusters, and every row is in the same one.")
    return Covariance(kind, counted, clusters=clusters, n_clusters=n_clusters)
