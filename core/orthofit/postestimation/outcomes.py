"""The estimates for several outcomes as one family: how they covary, and p-values that allow for their number."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.data.periods import common_periods
from orthofit.data.sample import Sample
from orthofit.engine.estimation import Estimation
from orthofit.inference.covariance import Covariance
from orthofit.inference.estimates import Estimates, WaldTest, pool_repeats, side_by_side
from orthofit.inference.mean_curve import changes_test, curve_steps
from orthofit.numerics.distributions import normal_quantile, two_sided_p
from orthofit.numerics.products import dots

_DRAWS, _TAIL_POINTS = 4000, 250
_TINY = 1e-280
"""Below this a normal tail cannot be sampled, and Bonferroni's bound is as good."""


@dataclass(frozen=True, eq=False)
class OutcomeFamily:
    """Every estimate of every outcome, outcome after outcome. Each keeps its own rows, interval and p-value."""

    fits: Sequence[Estimation]

    def stacked(self, statistic: str) -> Floats:
        """One attribute of `Estimates`, such as "theta" or "ci_lower", for the whole family."""
        return np.concatenate([getattr(fit.estimates, statistic) for fit in self.fits])

    @property
    def theta(self) -> Floats:
        """The estimates."""
        return self.stacked("theta")

    @property
    def se(self) -> Floats:
        """Their standard errors."""
        return self.stacked("se")

    @property
    def rows(self) -> list[tuple[Estimation, int]]:
        """For each estimate, its outcome's fit and its place in that."""
        return [(fit, place) for fit in self.fits for place in range(len(fit.names))]

    @cached_property
    def correlation(self) -> Floats:
        """The estimates' correlation, from their influence values on the rows that any outcome uses."""
        positions = [_positions(fit.sample) for fit in self.fits]
        every = np.unique(np.concatenate(positions))
        places = [np.searchsorted(every, own) for own in positions]
        covariance, total = _joint_covariance(self.fits, places, len(every)), np.zeros((len(self.rows),) * 2)
        for split in range(min(len(fit.splits) for fit in self.fits)):
            blocks = [np.zeros((len(every), len(fit.names))) for fit in self.fits]
            for block, own, fit in zip(blocks, places, self.fits, strict=True):
                block[own] = fit.solved[split].contributions(fit.covariance)
            total += covariance.of(np.hstack(blocks))
        # What repeated splits add to a variance is taken to be unrelated between outcomes, which is the safe side.
        within = np.concatenate([np.median([each.se for each in fit.as_solved], axis=0) for fit in self.fits])
        pooled = np.concatenate([pool_repeats(fit.as_solved).se for fit in self.fits])
        scale = _divided(_divided(within, pooled).clip(0, 1), np.sqrt(total.diagonal().clip(0)))
        found = total * np.outer(scale, scale)
        np.fill_diagonal(found, 1.0)
        return found

    @property
    def _dependence(self) -> Floats:
        """Anderson–Rubin tests do not covary as the estimates do. Taking them as independent is the safe side."""
        is_trusted = all(fit.estimates.interval.trusts_estimate for fit in self.fits)
        return self.correlation if is_trusted else np.eye(len(self.rows))

    @property
    def vcov(self) -> Floats:
        """The covariance of the estimates."""
        return self.correlation * np.outer(self.se, self.se)

    @cached_property
    def p_adjusted(self) -> Floats:
        """Adjusted p-values. Rejecting wherever they are below α rejects any true null with a chance of at most α."""
        if not self.curves:
            return step_down(self.stacked("p_value"), self._dependence)
        adjusted = holm(np.array([each.p_value[0] for each in self.curves]))
        return np.repeat(adjusted, [len(each.theta) for each in self.curves])

    @property
    def curves(self) -> list[Estimates]:
        """Each outcome's curve, if the estimates are means along one. A curve has a single test: that it is flat."""
        return [fit.estimates for fit in self.fits if not fit.estimates.interval.tests_each]

    def simultaneous(self) -> tuple[Floats, Floats]:
        """Intervals that cover all the estimates at once."""
        count, level = len(self.rows), self.fits[0].estimates.level
        critical = Estimates(("",) * count, np.zeros(count), self._dependence, level).simultaneous()[1][0]
        wider = [replace(fit.estimates, level=1 - two_sided_p(float(critical))) for fit in self.fits]
        return np.concatenate([each.ci_lower for each in wider]), np.concatenate([each.ci_upper for each in wider])

    def joint_test(self) -> WaldTest:
        """Wald's test of no effect on any outcome."""
        together = replace(side_by_side([fit.estimates for fit in self.fits]), vcov=self.vcov)
        if not self.curves:
            return together.joint_test()
        counts = [len(curve.theta) for curve in self.curves]
        steps = [
            np.pad(curve_steps(count), ((0, 0), (end - count, sum(counts) - end)))
            for count, end in zip(counts, np.cumsum(counts), strict=True)
        ]
        return changes_test(together, np.vstack(steps))


def holm(p_values: Floats) -> Floats:
    """Holm's (1979) adjusted p-values, which hold however the tests depend on one another."""
    order, adjusted = np.argsort(p_values, kind="stable"), np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)).clip(max=1.0)
    return adjusted


def step_down(p_values: Floats, correlation: Floats) -> Floats:
    """Romano and Wolf's (2005) adjusted p-values, for two-sided tests whose statistics have this correlation.

    The tests are compared by their p-values, so each may have degrees of freedom of its own.
    """
    variances, axes = np.linalg.eigh(correlation)
    root = dots(axes * np.sqrt(variances.clip(0)), axes)  # The symmetric root, whose signs no platform can flip.
    root /= np.linalg.norm(root, axis=1, keepdims=True)
    order = np.argsort(p_values, kind="stable")
    root = root[order]
    draws, among = dots(np.random.default_rng(0).standard_normal((_DRAWS, len(root))), root), dots(root, root)
    adjusted, so_far = np.full(len(order), np.nan), 0.0
    for step, place in enumerate(order[~np.isnan(p_values[order])]):
        if so_far < 1:
            so_far = max(so_far, _any_as_small(float(p_values[place]), draws[:, step:], among[step:, step:]))
        adjusted[place] = min(so_far, 1.0)
    return adjusted


def _any_as_small(p: float, draws: Floats, correlation: Floats) -> float:
    """The chance that the least p-value of these true nulls is at most p.

    Each draw is moved so that one test rejects, and counts for one over the number that then do (Owen, Maximov and
    Chertkov 2019). That is as precise for a tiny p as for a large one, and lies between p and Bonferroni's bound.
    """
    count = len(correlation)
    if count == 1 or not _TINY < p < 1:
        return count * p
    points = [-normal_quantile(p / 2 * (point + 0.5) / _TAIL_POINTS) for point in range(_TAIL_POINTS)]
    tails = np.repeat(points, _DRAWS // _TAIL_POINTS)
    chosen = np.arange(_DRAWS) % count
    moved = draws + correlation[chosen] * (tails - draws[np.arange(_DRAWS), chosen])[:, None]
    rejecting = np.count_nonzero(np.abs(moved) >= -normal_quantile(p / 2), axis=1)
    return count * p * float(np.mean(1 / np.maximum(rejecting, 1)))


def _positions(sample: Sample) -> Ints:
    """Where the sample's rows stand in the table or the arrays that it came from."""
    if sample.rows is not None:
        return sample.rows
    return np.arange(sample.n) if sample.present is None else np.flatnonzero(sample.present)


def _joint_covariance(fits: Sequence[Estimation], places: list[Ints], n: int) -> Covariance:
    """One covariance for all the rows. Each outcome numbers its own clusters and periods, so labels match them up."""

    def codes(labels: list[np.ndarray | None]) -> Ints | None:
        known = [(own, each) for own, each in zip(places, labels, strict=True) if each is not None]
        if not known:
            return None
        rows, values = (np.concatenate(parts) for parts in zip(*known, strict=True))
        found = np.arange(n) + len(values)  # A row that no outcome groups is alone.
        found[rows] = np.unique(values.astype(str) if values.dtype == object else values, return_inverse=True)[1]
        return np.unique(found, return_inverse=True)[1]

    def way(place: int) -> Ints | None:
        groups = [
            fit.sample.sampling.clusterings[place] if place < len(fit.covariance.groupings) else None for fit in fits
        ]
        return codes([each.labels[each.codes] if each else None for each in groups])

    times = [fit.sample.time for fit in fits if fit.sample.time and fit.covariance.times is not None]
    periods = common_periods(times, places, n) if times else None
    return replace(fits[0].covariance, n=n, clusters=way(0), second=way(1), times=periods)


def _divided(top: Floats, bottom: Floats) -> Floats:
    return np.divide(top, bottom, out=np.zeros_like(top), where=bottom > 0)
