"""Estimates with their covariance: intervals, joint tests, and the pooling of repeated splits."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from orthofit.arrays import Floats
from orthofit.numerics.distributions import chi2_survival, critical_value, two_sided_p
from orthofit.numerics.products import dots

_BAND_DRAWS = 20_000


@dataclass(frozen=True)
class ChiSquaredTest:
    statistic: float
    df: int

    @property
    def p_value(self) -> float:
        return chi2_survival(self.statistic, self.df)


@dataclass(frozen=True, eq=False)
class Estimates:
    names: tuple[str, ...]
    theta: Floats
    vcov: Floats
    level: float

    @property
    def se(self) -> Floats:
        return np.sqrt(np.maximum(self.vcov.diagonal(), 0))

    @property
    def t_stat(self) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.theta / self.se

    @property
    def p_value(self) -> Floats:
        return two_sided_p(self.t_stat)

    @property
    def ci_lower(self) -> Floats:
        return self.theta - critical_value(self.level) * self.se

    @property
    def ci_upper(self) -> Floats:
        return self.theta + critical_value(self.level) * self.se

    def confidence_set(self, row: int = 0) -> list[tuple[float, float]]:
        return [(float(self.ci_lower[row]), float(self.ci_upper[row]))]

    def joint_test(self, contrasts: Floats | None = None) -> ChiSquaredTest:
        """Wald's test that all the estimates, or the given combinations of them, are zero."""
        contrasts = np.eye(len(self.theta)) if contrasts is None else contrasts
        vcov = contrasts @ self.vcov @ contrasts.T
        variances, axes = _principal_axes(vcov)
        z = contrasts @ self.theta / _scale(vcov)
        return ChiSquaredTest(float(((z @ axes) ** 2 / variances).sum()), len(variances))

    def simultaneous(self) -> tuple[Floats, Floats]:
        """Intervals that cover all the estimates at once, from the largest |z| in Gaussian draws."""
        variances, axes = _principal_axes(self.vcov)
        critical = critical_value(self.level)
        if len(variances) > 1:
            draws = np.random.default_rng(0).standard_normal((_BAND_DRAWS, len(variances)))
            largest = np.abs(dots(draws, axes * np.sqrt(variances))).max(axis=1)
            critical = max(critical, float(np.quantile(largest, self.level)))
        return self.theta - critical * self.se, self.theta + critical * self.se


def pool_repeats(names: Sequence[str], splits: Sequence[tuple[Floats, Floats]], level: float) -> Estimates:
    """The median of each split's (θ, covariance), with the spread across splits added to each variance."""
    if len(splits) == 1:
        return Estimates(tuple(names), *splits[0], level)
    theta = np.median([each for each, _ in splits], axis=0)
    widened = np.array([vcov + np.outer(each - theta, each - theta) for each, vcov in splits])
    se = np.sqrt(np.median(widened.diagonal(axis1=1, axis2=2), axis=0))
    # An entry-by-entry median need not be a covariance, so the correlations come from the mean.
    average = widened.mean(axis=0)
    stretch = se / _scale(average)
    return Estimates(tuple(names), theta, average * np.outer(stretch, stretch), level)


def _scale(vcov: Floats) -> Floats:
    return np.sqrt(np.where(vcov.diagonal() > 0, vcov.diagonal(), 1.0))


def _principal_axes(vcov: Floats) -> tuple[Floats, Floats]:
    """Of the correlation matrix, leaving out null directions and with signs that no platform can flip."""
    variances, axes = np.linalg.eigh(vcov / np.outer(_scale(vcov), _scale(vcov)))
    axes *= np.where(np.sqrt(np.arange(1, len(axes) + 1)) @ axes < 0, -1, 1)
    return variances[variances > 1e-10], axes[:, variances > 1e-10]
