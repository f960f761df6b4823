"""Estimates with their covariance, and the objects that turn those into intervals and tests."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Protocol, TypeAlias

import numpy as np

from orthofit.arrays import Floats
from orthofit.errors import NotEstimableError
from orthofit.numerics.distributions import boundary, critical_value, f_survival, normal_quantile, two_sided_p
from orthofit.numerics.products import dots

_BAND_DRAWS = 20_000
_LARGEST_Z = 7.0
"""Much beyond this, a confidence level cannot be told from 1 in floating point."""

ConfidenceSet: TypeAlias = list[tuple[float, float]]
"""The (lower, upper) pieces in rising order. Most sets have one piece; a set may be unbounded or empty."""


@dataclass(frozen=True)
class WaldTest:
    """A χ² test with `df` restrictions or, if the covariance has few degrees of freedom of its own, an F test."""

    statistic: float
    """The quadratic form of the estimates in the inverse of their covariance."""
    df: int
    """The number of independent restrictions."""
    denominator_df: float = math.inf
    """The covariance's own degrees of freedom; infinite for a χ² test."""
    comparisons: int = 1
    """If this is the clearest of several tests, their number, which `p_value` allows for (Bonferroni)."""

    @property
    def f_statistic(self) -> float:
        """Hotelling's scaling, which allows for the noise in an inverted covariance."""
        return self.statistic / max(self.df, 1) / (1 + (self.df - 1) / self.denominator_df)

    @property
    def p_value(self) -> float:
        """The chance of so large a statistic, were every restriction true."""
        return min(self.comparisons * f_survival(self.f_statistic, self.df, self.denominator_df), 1.0)


class Widening(Protocol):
    """A reason why an interval must reach further than so many standard errors."""

    @property
    def note(self) -> str:
        """What a reader of the table has to know."""

    def margins(self, critical: float, se: float) -> tuple[float, float]:
        """How far the interval reaches below the estimate, and above it."""


class Interval:
    """A way to make confidence intervals and the tests that agree with them.

    A new kind needs only `name`, `note` and `sets`: p-values, the band and the joint test then follow from the sets.
    A model gives it to its estimates in `Effects.scale`, as `lambda found: found.with_interval(Mine(...))`.
    """

    name = "Confidence interval"
    """The heading of its row where runs are compared."""
    note = ""
    """A sentence for the foot of each table."""
    null = 0.0
    """The value that means no effect."""
    follows_from_se = False
    """Whether a reader could work the interval out from the estimate and its standard error."""
    trusts_estimate = True
    """False if only the confidence set can be relied on, and not the point estimate or its covariance."""
    tests_each = True
    """False if the estimates are tested only together, as means are."""

    def sets(self, found: "Statistics", level: float) -> list[ConfidenceSet]:
        """Each estimate's confidence set at this level. A higher level must never give a smaller set."""
        raise NotImplementedError

    def notes(self, found: "Statistics") -> list[str]:
        """What a reader of a table has to know about these intervals."""
        return [self.note] if self.note else []

    def method_sentences(self, found: "Statistics") -> list[str]:
        """What the methods paragraph says about them."""
        return self.notes(found)

    def t_stats(self, found: "Statistics") -> Floats:
        """How many standard errors each estimate lies from `null`."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return (found.theta - self.null) / found.se

    def p_values(self, found: "Statistics") -> Floats:
        """One minus the level at which each set first holds `null`."""

        def p_value(row: int) -> float:
            def rejects(z: float) -> bool:
                return not any(low <= self.null <= high for low, high in self.sets(found, 1 - two_sided_p(z))[row])

            return two_sided_p(boundary(rejects, 1e-9, _LARGEST_Z))

        return np.array([p_value(row) for row in range(len(found.theta))])

    def band_level(self, found: "Statistics") -> float:
        """The level that each interval needs for all of them to cover at once. This is Bonferroni's bound."""
        return found.level if len(found.theta) == 1 else 1 - (1 - found.level) / len(found.theta)

    def joint_test(self, found: "Statistics") -> WaldTest:
        """Wald's test that all the estimates are `null`, with each one's p-value in place of its standard error."""
        if len(found.theta) > 1 and not self.trusts_estimate:
            raise NotEstimableError(
                "These estimates' covariance cannot be relied on, as when the instrument is too weak, so there is no "
                "joint Wald test. Read the adjusted p-values or the simultaneous intervals."
            )
        z = np.array([-normal_quantile(max(p, 1e-300) / 2) for p in found.p_value.tolist()])
        return _quadratic_test(np.copysign(z, found.theta - self.null), found.vcov, math.inf)


@dataclass(frozen=True)
class Wald(Interval):
    """So many standard errors on each side of the estimate, or further where a `Widening` says so."""

    name = "Wald interval"
    follows_from_se = True

    def sets(self, found: "Statistics", level: float) -> list[ConfidenceSet]:
        sets = []
        for row, (theta, df) in enumerate(zip(found.theta, found.df.tolist(), strict=True)):
            below, above = found.margins(row, critical_value(level, df))
            sets.append([(float(theta - below), float(theta + above))])
        return sets

    def notes(self, found: "Statistics") -> list[str]:
        return [*super().notes(found), *dict.fromkeys(widening.note for _, widening in found.widenings)]

    def p_values(self, found: "Statistics") -> Floats:
        return np.array([two_sided_p(self._reach(found, row), df) for row, df in enumerate(found.df.tolist())])

    def _reach(self, found: "Statistics", row: int) -> float:
        """The critical value at which the interval touches zero, so that p agrees with it."""
        theta, t = float(found.theta[row]), abs(float(found.t_stat[row]))
        if all(place != row for place, _ in found.widenings):
            return t
        towards_zero = 1 if theta < 0 else 0
        return boundary(lambda critical: found.margins(row, critical)[towards_zero] < abs(theta), 0.0, min(t, 1e3))

    def band_level(self, found: "Statistics") -> float:
        """The level that the largest |z| in Gaussian draws needs."""
        variances, axes = _principal_axes(found.vcov)
        if len(variances) < 2:
            return found.level
        draws = np.random.default_rng(0).standard_normal((_BAND_DRAWS, len(variances)))
        largest = np.abs(dots(draws, axes * np.sqrt(variances))).max(axis=1)
        return max(found.level, 1 - two_sided_p(float(np.quantile(largest, found.level))))

    def joint_test(self, found: "Statistics") -> WaldTest:
        """A widened interval counts as a larger standard error."""
        z = found.theta / spreads(found.vcov)
        for row in {place for place, _ in found.widenings}:
            z[row] = math.copysign(self._reach(found, row), z[row])
        return _quadratic_test(z, found.vcov, float(found.df.mean()) if len(z) else math.inf)


@dataclass(frozen=True, eq=False, repr=False)
class Statistics:
    """The numbers of a set of estimates. Every array has one entry for each name."""

    names: tuple[str, ...]
    """What each one estimates."""
    theta: Floats
    """The point estimates."""
    vcov: Floats
    """Their covariance matrix."""
    level: float
    """The confidence level of the intervals, such as 0.95."""
    _: KW_ONLY
    freedom: Floats | None = None
    """Each variance's degrees of freedom; None for normal intervals."""
    widenings: Sequence[tuple[int, Widening]] = ()
    """Reasons for a Wald interval to reach further, each with the place of the estimate that it applies to."""
    interval: Interval = Wald()
    """How the intervals and tests are made."""

    @property
    def null(self) -> float:
        """The value that means no effect, which `t_stat` and `p_value` test: 0, or 1 for ratios."""
        return self.interval.null

    @property
    def df(self) -> Floats:
        """The degrees of freedom of each Student's t; infinite for a normal interval."""
        return np.full(len(self.theta), np.inf) if self.freedom is None else self.freedom

    @property
    def se(self) -> Floats:
        """The standard errors."""
        return np.sqrt(np.maximum(self.vcov.diagonal(), 0))

    @cached_property
    def t_stat(self) -> Floats:
        """How many standard errors each estimate lies from `null`."""
        return self.interval.t_stats(self)

    @cached_property
    def p_value(self) -> Floats:
        """Two-sided, against `null`. It is below 1 − `level` just when the interval leaves `null` out."""
        return self.interval.p_values(self)

    @property
    def ci_lower(self) -> Floats:
        """The lower end of each one's own interval; NaN if its confidence set is empty."""
        return _span(self._sets)[0]

    @property
    def ci_upper(self) -> Floats:
        """The upper end of each one's own interval; NaN if its confidence set is empty."""
        return _span(self._sets)[1]

    @cached_property
    def _sets(self) -> list[ConfidenceSet]:
        return self.interval.sets(self, self.level)

    def confidence_set(self, row: int = 0) -> ConfidenceSet:
        """One estimate's interval as a list of (lower, upper) pieces. A weak instrument can give more than one."""
        return list(self._sets[row])

    def margins(self, row: int, critical: float) -> tuple[float, float]:
        """How far the Wald interval with this critical value reaches below the estimate, and above it."""
        se = float(self.se[row])
        wider = [each.margins(critical, se) for place, each in self.widenings if place == row]
        below, above = np.maximum(np.median(wider, axis=0), critical * se) if wider else (critical * se,) * 2
        return below, above

    def joint_test(self) -> WaldTest:
        """Test that all the estimates are `null` or, if they are means, that they are all equal.

        Returns
        -------
        WaldTest
            With one restriction for each estimate that is no combination of the others.
        """
        return self.interval.joint_test(self)

    def simultaneous(self) -> tuple[Floats, Floats]:
        """Widen the intervals until they cover all the estimates at once.

        Returns
        -------
        lower, upper : arrays
            Never narrower than each estimate's own interval.
        """
        level = self.interval.band_level(self)
        return _span(self._sets if level == self.level else self.interval.sets(self, level))


class LogScale(Wald):
    """For ratios: Wald's intervals and tests of their logarithms. Standard errors are by the delta method."""

    note = "A ratio's interval and its test against 1 are made on the log scale."
    null = 1.0

    @staticmethod
    def _logs(found: Statistics) -> Statistics:
        vcov = found.vcov / np.outer(found.theta, found.theta)
        return replace(found, theta=np.log(found.theta), vcov=vcov, interval=Wald())

    def sets(self, found: Statistics, level: float) -> list[ConfidenceSet]:
        return [[(low, high)] for low, high in np.exp(_span(Wald().sets(self._logs(found), level))).T.tolist()]

    def t_stats(self, found: Statistics) -> Floats:
        return self._logs(found).t_stat

    def p_values(self, found: Statistics) -> Floats:
        return self._logs(found).p_value

    def joint_test(self, found: Statistics) -> WaldTest:
        return self._logs(found).joint_test()


class Borrowed(Interval):
    """For estimates that were taken from other sets: each has the interval and the p-value that it had there."""

    def __init__(self, sources: Sequence[tuple[Statistics, int]]) -> None:
        self._sources = sources
        kinds = [found.interval for found, _ in sources]
        shown = next((each for each in kinds if not each.follows_from_se), kinds[0])
        self.name, self.null, self.follows_from_se = shown.name, shown.null, shown.follows_from_se
        self.trusts_estimate = all(each.trusts_estimate for each in kinds)
        self.tests_each = all(each.tests_each for each in kinds)

    def sets(self, found: Statistics, level: float) -> list[ConfidenceSet]:
        own = {each: each.interval.sets(each, level) for each in dict(self._sources)}
        return [own[each][row] for each, row in self._sources]

    def notes(self, found: Statistics) -> list[str]:
        return list(dict.fromkeys(note for each, _ in self._sources for note in each.interval.notes(each)))

    def t_stats(self, found: Statistics) -> Floats:
        return np.array([each.t_stat[row] for each, row in self._sources])

    def p_values(self, found: Statistics) -> Floats:
        return np.array([each.p_value[row] for each, row in self._sources])


def interval_for(sources: Sequence[tuple[Statistics, int]]) -> Interval:
    """The interval of a new set that is made of these rows of other sets."""
    kinds = [found.interval for found, _ in sources] or [Wald()]
    if len({each.null for each in kinds}) > 1:
        raise ValueError("Ratios and differences cannot share one set of estimates.")
    # An interval that follows from the standard errors holds nothing about any one row, so it serves as it is.
    if all(each.follows_from_se and each == kinds[0] for each in kinds):
        return kinds[0]
    return Borrowed(sources)


def _span(sets: Sequence[ConfidenceSet]) -> tuple[Floats, Floats]:
    lower, upper = np.reshape([(each[0][0], each[-1][1]) if each else (np.nan, np.nan) for each in sets], (-1, 2)).T
    return lower, upper


def _quadratic_test(z: Floats, vcov: Floats, df: float) -> WaldTest:
    variances, axes = _principal_axes(vcov)
    count = len(variances)
    freedom = max(df - count + 1, 1.0) if count else math.inf
    return WaldTest(float(((z @ axes) ** 2 / variances).sum()), count, freedom)


def spreads(vcov: Floats) -> Floats:
    """The standard deviations, with 1 in place of 0 so that they can be divided by."""
    return np.sqrt(np.where(vcov.diagonal() > 0, vcov.diagonal(), 1.0))


def _principal_axes(vcov: Floats) -> tuple[Floats, Floats]:
    """The correlation matrix's nonzero eigenvalues, and their vectors with signs that no platform can flip."""
    variances, axes = np.linalg.eigh(vcov / np.outer(spreads(vcov), spreads(vcov)))
    axes *= np.where(np.sqrt(np.arange(1, len(axes) + 1)) @ axes < 0, -1, 1)
    return variances[variances > 1e-10], axes[:, variances > 1e-10]
