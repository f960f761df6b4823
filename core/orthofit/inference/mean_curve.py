"""Estimates that are mean outcomes, for which no effect means that they are equal and not that they are zero."""

import numpy as np

from orthofit.arrays import Floats
from orthofit.inference.estimates import Estimates
from orthofit.inference.intervals import Statistics, Wald, WaldTest

_MOST_COMPARED = 5
"""Neighbouring points of a smooth curve move together, so comparing more of them would only cost power."""


class Means(Wald):
    """A mean is not tested against zero, so its `t_stat` and `p_value` are NaN. The joint test is of equal means."""

    tests_each = False

    def t_stats(self, found: Statistics) -> Floats:
        return np.full(len(found.theta), np.nan)

    def p_values(self, found: Statistics) -> Floats:
        return np.full(len(found.theta), np.nan)

    def joint_test(self, found: Statistics) -> WaldTest:
        return changes_test(found, np.diff(np.eye(len(found.theta)), axis=0))


class FlatCurveTest(Means):
    """For means at rising doses. Every point has the same p-value, which is that of the test that the curve is flat."""

    def p_values(self, found: Statistics) -> Floats:
        return np.full(len(found.theta), self.joint_test(found).p_value if len(found.theta) > 1 else np.nan)

    def joint_test(self, found: Statistics) -> WaldTest:
        return changes_test(found, curve_steps(len(found.theta)))


def as_means(found: Estimates) -> Estimates:
    """For `Effects.scale`, when the estimates are the means or the quantiles of arms."""
    return found.with_interval(Means())


def as_mean_curve(found: Estimates) -> Estimates:
    """For `Effects.scale`, when the estimates are means at rising doses."""
    return found.with_interval(FlatCurveTest())


def curve_steps(count: int) -> Floats:
    """Contrasts × points: the changes between a few points, evenly spread from the first to the last."""
    compared = np.linspace(0, count - 1, min(count, _MOST_COMPARED)).round().astype(np.intp)
    return np.diff(np.eye(count)[compared], axis=0)


def changes_test(points: Statistics, steps: Floats) -> WaldTest:
    """Wald's test that these differences between the points are all zero."""
    if not len(steps):
        return WaldTest(0.0, 0)
    freedom = None if points.freedom is None else np.abs(steps) @ points.freedom / 2
    vcov = steps @ points.vcov @ steps.T
    return Statistics(("",) * len(steps), steps @ points.theta, vcov, points.level, freedom=freedom).joint_test()
