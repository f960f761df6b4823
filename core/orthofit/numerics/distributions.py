"""The normal and chi-squared distributions."""

import math
from collections.abc import Callable
from statistics import NormalDist

import numpy as np

from orthofit.arrays import Floats


def normal_quantile(probability: float) -> float:
    return NormalDist().inv_cdf(probability)


def critical_value(level: float) -> float:
    """Half the width of a two-sided normal interval, in standard errors."""
    return normal_quantile((1 + level) / 2)


def two_sided_p(z: Floats) -> Floats:
    return np.array([math.erfc(abs(value) / math.sqrt(2)) for value in z])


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
