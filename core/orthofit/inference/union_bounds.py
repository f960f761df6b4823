"""Intervals for an effect whose bias is at most a multiple of the largest of several estimated quantities.

If the k-th quantity b is the largest in size, the effect lies between θ − Mb and θ + Mb. Both ends are asymptotically
normal, so that case has an interval of its own. The union of those intervals covers whichever quantity is truly the
largest, with no need to tell which it is. docs/methods.md has the argument.
"""

import math
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from orthofit.arrays import Floats, Mask
from orthofit.inference.estimates import Estimates
from orthofit.numerics.averages import divided
from orthofit.numerics.distributions import boundary, critical_value, two_sided_p

_ANGLES = np.linspace(0, 1, 13) ** 2 * math.pi / 2
"""The arc cosines of the correlations at which critical values are worked out. Those near 1 need the finest steps."""

_TRIED = np.append(0.0, np.geomspace(1e-3, 1e6, 400))
"""The multiples among which the breakdown value is bracketed."""


@dataclass(frozen=True, eq=False)
class UnionBounds:
    """The first estimate is the effect, if it has no bias. Each of the others is a candidate for the bias's scale."""

    found: Estimates

    def identified(self, multiples: Floats) -> tuple[Floats, Floats]:
        """The effects that each multiple allows, were the estimates free of noise."""
        reach = multiples * np.abs(self.found.theta[1:]).max()
        return self.found.theta[0] - reach, self.found.theta[0] + reach

    def interval(self, multiples: Floats) -> tuple[Floats, Floats]:
        """For each multiple, a confidence interval for the effect. None is narrower than the estimate's own."""
        ends, margins = self._cases(multiples)
        lower, upper = (ends - margins).min(axis=(0, 2)), (ends + margins).max(axis=(0, 2))
        return np.minimum(lower, self.found.ci_lower[0]), np.maximum(upper, self.found.ci_upper[0])

    def widest_case(self, multiple: float) -> int:
        """The place, among the candidates, of the one whose interval reaches furthest towards zero or past it."""
        ends, margins = self._cases(np.array([multiple]))
        return int((np.copysign(1, self.found.theta[0]) * ends - margins).min(axis=(0, 1)).argmin())

    @cached_property
    def breakdown(self) -> float:
        """The least multiple at which the interval includes zero; infinite if none does."""

        def excludes_zero(multiples: Floats) -> Mask:
            lower, upper = self.interval(multiples)
            return (lower > 0) | (upper < 0)

        if (excludes := excludes_zero(_TRIED)).all():
            return math.inf
        if not (first := int(excludes.argmin())):
            return 0.0
        return boundary(lambda each: bool(excludes_zero(np.array([each]))[0]), *_TRIED[first - 1 : first + 1].tolist())

    def _cases(self, multiples: Floats) -> tuple[Floats, Floats]:
        """Signs × multiples × candidates: each end of each case, and its margin of error."""
        theta, vcov, df = self.found.theta, self.found.vcov, self.found.df
        signed = np.array([-1.0, 1.0])[:, None, None] * multiples[:, None]
        own, added = vcov[0, 0], multiples[:, None] ** 2 * vcov.diagonal()[1:]
        se = np.sqrt(np.maximum(own + added + 2 * signed * vcov[0, 1:], 0))
        angles = np.arccos(divided(own - added, se[0] * se[1]).clip(0, 1))
        critical = np.array([_critical_values(self.found.level, each) for each in df.tolist()])
        of_own = np.interp(angles, _ANGLES, critical[0])
        of_added = np.column_stack(
            [np.interp(at, _ANGLES, each) for at, each in zip(angles.T, critical[1:], strict=True)]
        )
        # Each part of the variance brings its own Student's t, as in Cochran and Cox's test.
        share = divided(added, own + added)
        return theta[0] + signed * theta[1:], ((1 - share) * of_own + share * of_added) * se


@cache
def _critical_values(level: float, df: float) -> Floats:
    """For each of `_ANGLES`, the quantile of Student's t that has the tail of the normal critical value."""
    return np.array([critical_value(max(1 - two_sided_p(each), 1e-9), df) for each in normal_critical_values(level)])


@cache
def normal_critical_values(level: float) -> tuple[float, ...]:
    """For each of `_ANGLES`, how many standard errors must be added outside two ends that are so correlated.

    An effect at one end is missed if both ends' intervals lie above it, or both below. The chance of that is taken at
    the worst distance between the ends. The answer falls from the two-sided value, for ends that move as one, to
    nearly the one-sided value (Imbens and Manski 2004; Stoye 2020).
    """
    places = np.linspace(-12, 12, 4801)
    log_tails = np.log([math.erfc(each / math.sqrt(2)) / 2 for each in places.tolist()])
    nodes, weights = np.polynomial.legendre.leggauss(48)
    # The integral runs over five standard errors past the critical value, with its nodes crowded towards the start.
    beyond, weights = 5 * ((nodes + 1) / 2) ** 2, 5 * weights * (nodes + 1) / 2
    two_sided = critical_value(level)
    one_sided = critical_value(2 * level - 1) if level > 0.5 else 0.0

    def tail(at: Floats) -> Floats:
        return np.exp(np.interp(at, places, log_tails))

    def solved(angle: float) -> float:
        apart = np.linspace(0, 4, 21)[:, None] * math.sin(angle)

        def misses_too_often(critical: float) -> bool:
            first = critical + beyond
            given = critical - math.cos(angle) * first
            second = tail((given - apart) / math.sin(angle)) + tail((given + apart) / math.sin(angle))
            density = np.exp(-(first**2) / 2) / math.sqrt(2 * math.pi)
            return bool((second @ (weights * density)).max() > 1 - level)

        return boundary(misses_too_often, one_sided, two_sided)

    return two_sided, *map(solved, _ANGLES[1:].tolist())
