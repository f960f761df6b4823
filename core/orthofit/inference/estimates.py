"""Estimates with their covariance: intervals, joint tests, and the pooling of repeated splits."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, ClassVar, Protocol

import numpy as np

from orthofit.arrays import Floats
from orthofit.numerics.distributions import boundary, critical_value, f_survival, two_sided_p
from orthofit.numerics.products import dots

_BAND_DRAWS = 20_000


@dataclass(frozen=True)
class WaldTest:
    """A χ² test with `df` restrictions or, if the covariance has few degrees of freedom of its own, an F test."""

    statistic: float
    """The quadratic form of the estimates in the inverse of their covariance."""
    df: int
    """The number of independent restrictions."""
    denominator_df: float = math.inf
    """The covariance's own degrees of freedom; infinite for a χ² test."""

    @property
    def f_statistic(self) -> float:
        """Hotelling's scaling, which allows for the noise in an inverted covariance."""
        return self.statistic / max(self.df, 1) / (1 + (self.df - 1) / self.denominator_df)

    @property
    def p_value(self) -> float:
        """The chance of so large a statistic, were every restriction true."""
        return f_survival(self.f_statistic, self.df, self.denominator_df)


class Widening(Protocol):
    """A reason why an interval must reach further than so many standard errors."""

    @property
    def note(self) -> str:
        """What a reader of the table has to know."""

    def margins(self, critical: float, se: float) -> tuple[float, float]:
        """How far the interval reaches below the estimate, and above it."""


@dataclass(frozen=True, eq=False)
class Estimates:
    """Some estimates with their covariance. Every array has one entry for each name.

    Examples
    --------
    >>> found = Estimates(("a", "b"), np.array([1.0, 3.0]), np.eye(2), 0.95)
    >>> found.take([1]).ci_lower.round(2)
    array([1.04])
    """

    names: tuple[str, ...]
    """What each one estimates."""
    theta: Floats
    """The point estimates."""
    vcov: Floats
    """Their covariance matrix."""
    level: float
    """The confidence level of the intervals, such as 0.95."""
    freedom: Floats | None = field(default=None, kw_only=True)
    """Each variance's degrees of freedom; None for normal intervals."""
    widenings: Sequence[tuple[int, Widening]] = field(default=(), kw_only=True)
    """Each with the place of the estimate that it applies to."""
    null: ClassVar[float] = 0.0
    """The value that means no effect, which `t_stat` and `p_value` test."""

    @property
    def parts(self) -> dict[str, Any]:
        """The keywords that make the same estimates as another class."""
        return {each.name: getattr(self, each.name) for each in fields(Estimates)}

    def take(self, rows: Sequence[int]) -> "Estimates":
        """Some of them, with their covariance.

        Parameters
        ----------
        rows : sequence of int
            Their places, in the order wanted.
        """
        return Estimates(
            tuple(self.names[row] for row in rows),
            self.theta[rows],
            self.vcov[np.ix_(rows, rows)],
            self.level,
            freedom=None if self.freedom is None else self.freedom[rows],
            widenings=[(rows.index(row), each) for row, each in self.widenings if row in rows],
        )

    @property
    def df(self) -> Floats:
        """The degrees of freedom of each Student's t; infinite for a normal interval."""
        return np.full(len(self.theta), np.inf) if self.freedom is None else self.freedom

    @property
    def se(self) -> Floats:
        """The standard errors."""
        return np.sqrt(np.maximum(self.vcov.diagonal(), 0))

    @property
    def t_stat(self) -> Floats:
        """How many standard errors each estimate lies from `null`."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.theta / self.se

    @property
    def p_value(self) -> Floats:
        """Two-sided, against `null`. It is below 1 − `level` just when the interval leaves `null` out."""
        return np.array([two_sided_p(self._reach(row), df) for row, df in enumerate(self.df.tolist())])

    @property
    def ci_lower(self) -> Floats:
        """The lower end of each one's own interval."""
        return self._interval[0]

    @property
    def ci_upper(self) -> Floats:
        """The upper end of each one's own interval."""
        return self._interval[1]

    @cached_property
    def _interval(self) -> tuple[Floats, Floats]:
        return self._ends(self.level)

    def _ends(self, level: float) -> tuple[Floats, Floats]:
        margins = [self.margins(row, critical_value(level, df)) for row, df in enumerate(self.df.tolist())]
        below, above = np.reshape(margins, (-1, 2)).T
        return self.theta - below, self.theta + above

    def margins(self, row: int, critical: float) -> tuple[float, float]:
        """How far the interval with this critical value reaches below the estimate, and above it."""
        se = float(self.se[row])
        wider = [each.margins(critical, se) for place, each in self.widenings if place == row]
        below, above = np.maximum(np.median(wider, axis=0), critical * se) if wider else (critical * se,) * 2
        return below, above

    def _reach(self, row: int) -> float:
        """The critical value at which the interval touches zero, so that p agrees with it."""
        theta, t = float(self.theta[row]), abs(float(self.t_stat[row]))
        if all(place != row for place, _ in self.widenings):
            return t
        return boundary(lambda critical: self.margins(row, critical)[theta < 0] < abs(theta), 0.0, min(t, 1e3))

    def confidence_set(self, row: int = 0) -> list[tuple[float, float]]:
        """One estimate's interval as a list of (lower, upper) pieces. Only a weak instrument gives more than one."""
        return [(float(self.ci_lower[row]), float(self.ci_upper[row]))]

    def joint_test(self) -> WaldTest:
        """Wald's test that all the estimates are `null`. A widened interval counts as a larger standard error.

        Returns
        -------
        WaldTest
            With one restriction for each estimate that is no combination of the others.
        """
        variances, axes = _principal_axes(self.vcov)
        z = self.theta / _scale(self.vcov)
        for row in {place for place, _ in self.widenings}:
            z[row] = math.copysign(self._reach(row), z[row])
        count = len(variances)
        freedom = max(float(self.df.mean()) - count + 1, 1.0) if count else math.inf
        return WaldTest(float(((z @ axes) ** 2 / variances).sum()), count, freedom)

    def simultaneous(self) -> tuple[Floats, Floats]:
        """Intervals that cover all the estimates at once, at the level that the largest |z| in Gaussian draws needs.

        Returns
        -------
        lower, upper : arrays
            Never narrower than each estimate's own interval.
        """
        variances, axes = _principal_axes(self.vcov)
        if len(variances) < 2:
            return self._interval
        draws = np.random.default_rng(0).standard_normal((_BAND_DRAWS, len(variances)))
        largest = np.abs(dots(draws, axes * np.sqrt(variances))).max(axis=1)
        return self._ends(max(self.level, 1 - two_sided_p(float(np.quantile(largest, self.level)))))


class Ratios(Estimates):
    """Ratios, whose intervals and tests are those of their logarithms. Standard errors are by the delta method."""

    null = 1.0

    @classmethod
    def of(cls, logs: Estimates) -> "Ratios":
        """From the estimates of their logarithms."""
        theta = np.exp(logs.theta)
        return cls(**replace(logs, theta=theta, vcov=logs.vcov * np.outer(theta, theta)).parts)

    @cached_property
    def logs(self) -> Estimates:
        """The estimates of their logarithms."""
        vcov = self.vcov / np.outer(self.theta, self.theta)
        return replace(Estimates(**self.parts), theta=np.log(self.theta), vcov=vcov)

    def take(self, rows: Sequence[int]) -> "Ratios":
        return Ratios.of(self.logs.take(rows))

    @property
    def t_stat(self) -> Floats:
        return self.logs.t_stat

    @property
    def p_value(self) -> Floats:
        return self.logs.p_value

    def _ends(self, level: float) -> tuple[Floats, Floats]:
        lower, upper = self.logs._ends(level)
        return np.exp(lower), np.exp(upper)

    def joint_test(self) -> WaldTest:
        return self.logs.joint_test()


def side_by_side(parts: Sequence[Estimates]) -> Estimates:
    """The estimates of separate fits as one set, each with its own interval. How they covary is not known."""
    if len(parts) == 1:
        return parts[0]
    if ratios := [each.logs for each in parts if isinstance(each, Ratios)]:
        assert len(ratios) == len(parts), "Ratios and differences cannot share one set of estimates."
        return Ratios.of(side_by_side(ratios))
    starts = np.cumsum([0, *(len(each.theta) for each in parts)])
    return Estimates(
        tuple(name for each in parts for name in each.names),
        np.concatenate([each.theta for each in parts]),
        np.diag(np.concatenate([each.se for each in parts]) ** 2),
        parts[0].level,
        freedom=None if parts[0].freedom is None else np.concatenate([each.df for each in parts]),
        widenings=[(at + row, own) for at, each in zip(starts, parts, strict=False) for row, own in each.widenings],
    )


def pool_repeats(splits: Sequence[Estimates]) -> Estimates:
    """The median of the splits, with the spread across them added to each variance."""
    if len(splits) == 1:
        return splits[0]
    theta = np.median([each.theta for each in splits], axis=0)
    widened = np.array([each.vcov + np.outer(each.theta - theta, each.theta - theta) for each in splits])
    se = np.sqrt(np.median(widened.diagonal(axis1=1, axis2=2), axis=0))
    # An entry-by-entry median need not be a covariance, so the correlations come from the mean.
    average = widened.mean(axis=0)
    stretch = se / _scale(average)
    return replace(
        splits[0],
        theta=theta,
        vcov=average * np.outer(stretch, stretch),
        freedom=None if splits[0].freedom is None else np.median([each.df for each in splits], axis=0),
        widenings=[widening for each in splits for widening in each.widenings],
    )


def _scale(vcov: Floats) -> Floats:
    return np.sqrt(np.where(vcov.diagonal() > 0, vcov.diagonal(), 1.0))


def _principal_axes(vcov: Floats) -> tuple[Floats, Floats]:
    """Of the correlation matrix, leaving out null directions and with signs that no platform can flip."""
    variances, axes = np.linalg.eigh(vcov / np.outer(_scale(vcov), _scale(vcov)))
    axes *= np.where(np.sqrt(np.arange(1, len(axes) + 1)) @ axes < 0, -1, 1)
    return variances[variances > 1e-10], axes[:, variances > 1e-10]
