"""The normal, Student's t, chi-squared and F distributions. Infinite degrees of freedom give the limiting one."""

import math
from collections.abc import Callable
from statistics import NormalDist

_AS_IF_INFINITE = 1e7
"""Beyond these degrees of freedom, rounding in the gamma function exceeds the gap between t and the normal."""


def normal_quantile(probability: float) -> float:
    return NormalDist().inv_cdf(probability)


def two_sided_p(t: float, df: float = math.inf) -> float:
    return f_survival(t * t, 1, df)


def critical_value(level: float, df: float = math.inf) -> float:
    """Half the width of a two-sided interval, in standard errors."""
    t = normal_quantile((1 + level) / 2)
    if not df < _AS_IF_INFINITE:
        return t
    peak = math.lgamma((df + 1) / 2) - math.lgamma(df / 2) - math.log(df * math.pi) / 2
    # Newton's method. The tail is convex, so from the normal value it rises to the answer without overshooting.
    for _ in range(100):
        step = (two_sided_p(t, df) - (1 - level)) / (2 * math.exp(peak - (df + 1) / 2 * math.log1p(t * t / df)))
        t += step
        if step <= 1e-9 * t:
            break
    return t


def f_survival(statistic: float, restrictions: int, df: float) -> float:
    """P(F > statistic), with `restrictions` degrees of freedom above and `df` below."""
    if math.isnan(statistic) or math.isinf(statistic):
        return 0.0 if statistic > 0 else math.nan
    if not df < _AS_IF_INFINITE:
        return chi2_survival(statistic * restrictions, restrictions)
    odds = restrictions * statistic / df
    return _incomplete_beta(df / 2, restrictions / 2, 1 / (1 + odds), odds / (1 + odds)) if odds > 0 else 1.0


def _incomplete_beta(a: float, b: float, x: float, rest: float) -> float:
    """The regularised Iₓ(a, b), by its continued fraction. `rest` is 1 − x, with all its digits."""
    if x > (a + 1) / (a + b + 2):
        return 1 - _incomplete_beta(b, a, rest, x)
    front = a * math.log(x) + b * math.log(rest) + math.lgamma(a + b) - math.lgamma(a) - math.lgamma(b)
    fraction, upper, lower = 1.0, 1.0, 0.0
    for step in range(1, 2000):
        m = step // 2
        term = x * (-(a + m) * (a + b + m) if step % 2 else m * (b - m)) / ((a + step - 1) * (a + step))
        upper, lower = (1 + term / upper) or 1e-300, 1 / ((1 + term * lower) or 1e-300)
        fraction *= upper * lower
        if abs(upper * lower - 1) < 1e-15:
            break
    return math.exp(front) / (a * fraction)


def chi2_survival(statistic: float, df: int) -> float:
    """P(χ² > statistic), by the finite series that whole degrees of freedom allow."""
    if statistic <= 0:
        return 1.0
    half = statistic / 2
    powers = (df / 2 - step for step in range(1, df // 2 + 1))
    series = sum(math.exp(power * math.log(half) - half - math.lgamma(power + 1)) for power in powers)
    return min(1.0, series + (math.erfc(math.sqrt(half)) if df % 2 else 0.0))


def chi2_quantile(probability: float, df: int) -> float:
    return boundary(lambda value: chi2_survival(value, df) > 1 - probability, 0.0, 200.0 + 10 * df)


def boundary(holds: Callable[[float], bool], inside: float, outside: float) -> float:
    """Where a condition that holds at `inside` stops holding, by bisection."""
    for _ in range(55):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if holds(middle) else (inside, middle)
    return inside
