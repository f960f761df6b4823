"""Inference that holds however weak the instruments are."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from orthofit.arrays import Floats
from orthofit.inference.covariance import Covariance
from orthofit.inference.estimates import Estimates
from orthofit.inference.intervals import ConfidenceSet, Interval, Statistics
from orthofit.inference.solver import Score, solve
from orthofit.numerics.averages import column_totals
from orthofit.numerics.distributions import boundary, chi2_quantile, chi2_survival
from orthofit.numerics.products import dots

WEAK_BELOW = 23.1
"""The effective F under which Montiel Olea and Pflueger (2013) cannot rule out a 10% bias."""

_SLIGHT_BIAS = 0.1
"""A bias of fewer standard errors than this costs no coverage to speak of."""


class AndersonRubin:
    """The test that the instruments are unrelated to response − θ × regressor; the median over splits."""

    def __init__(self, scores: Sequence[Score], weights: Floats | None, covariance: Covariance) -> None:
        self.df = scores[0].instrument.shape[1]
        self._splits = [self._moments(score, weights, covariance) for score in scores]
        self.first_stage_f = float(np.median([_effective_f(score, weights, covariance) for score in scores]))

    @staticmethod
    def _moments(score: Score, weights: Floats | None, covariance: Covariance) -> tuple[Floats, Floats]:
        z = _weighted_instruments(score, weights)
        contributions = np.hstack([z * score.response[:, None], z * score.regressor])
        count = z.shape[1]
        return contributions.sum(axis=0).reshape(2, count), covariance.of(contributions).reshape(2, count, 2, count)

    def statistic(self, thetas: Floats) -> Floats:
        mix = np.column_stack([np.ones(len(thetas)), -thetas])
        values = []
        for sums, vcov in self._splits:
            moment = mix @ sums
            spread = np.einsum("ta,aibj,tb->tij", mix, vcov, mix)
            values.append((moment * (np.linalg.pinv(spread, hermitian=True) @ moment[..., None])[..., 0]).sum(axis=1))
        return np.median(values, axis=0)

    def confidence_set(self, level: float, centre: float, scale: float) -> ConfidenceSet:
        """The effects that the test does not reject. The search covers the whole line, as an angle."""
        critical = chi2_quantile(level, self.df)

        def accepted(angles: Floats) -> np.ndarray:
            return self.statistic(centre + scale * np.tan(angles)) <= critical

        def end(inside: int, outside: int) -> float:
            if not 0 <= outside < len(grid):
                return math.copysign(math.inf, outside)
            angle = boundary(lambda angle: accepted(np.array([angle]))[0], grid[inside], grid[outside])
            return centre + scale * math.tan(angle)

        grid = np.linspace(-1, 1, 601) * (math.pi / 2 - 1e-9)
        runs = np.flatnonzero(np.diff(accepted(grid), prepend=False, append=False)).reshape(-1, 2)
        return [(end(start, start - 1), end(stop - 1, stop)) for start, stop in runs]


def _weighted_instruments(score: Score, weights: Floats | None) -> Floats:
    z = score.instrument / np.abs(score.instrument).max(axis=0)
    return z if weights is None else z * weights[:, None]


def _effective_f(score: Score, weights: Floats | None, covariance: Covariance) -> float:
    """What the instruments explain of the treatment, over what noise alone would. With one, it is the robust F."""
    z = _weighted_instruments(score, None)
    first_stage, products = solve(Score(z, z, score.regressor[:, 0]), weights), _products(score, weights)
    explained, noise = first_stage.theta @ products @ first_stage.theta, (first_stage.vcov(covariance) * products).sum()
    return math.inf if noise <= 1e-24 * explained else float(explained / noise)


def _products(score: Score, weights: Floats | None) -> Floats:
    return dots(_weighted_instruments(score, weights).T, _weighted_instruments(score, None).T)


@dataclass(frozen=True)
class InstrumentBias:
    """With many instruments, each unit helps to predict its own treatment, which pulls the estimate towards OLS."""

    bias: float
    note = "The interval and p allow for the bias of using many instruments."

    def margins(self, critical: float, se: float) -> tuple[float, float]:
        return critical * se + max(self.bias, 0.0), critical * se - min(self.bias, 0.0)


def with_instrument_bias(
    found: Estimates, moments: Sequence[Score], weights: Floats | None, covariance: Covariance
) -> Estimates:
    """Widen each interval by any bias of using many instruments. There is one moment for each estimate."""
    biases = (_bias(each, weights, covariance, found.take([row])) for row, each in enumerate(moments))
    return replace(found, widenings=[*found.widenings, *((row, bias) for row, bias in enumerate(biases) if bias)])


def _bias(score: Score, weights: Floats | None, covariance: Covariance, found: Estimates) -> InstrumentBias | None:
    """The part of the estimate that comes from each unit's product with itself, unless it is slight."""
    if score.instrument.shape[1] < 3:
        return None
    z, inverse = _weighted_instruments(score, weights), np.linalg.inv(_products(score, weights)).astype(float)
    moved = column_totals(covariance.clusters, z * score.regressor)
    errors = column_totals(covariance.clusters, z * score.errors(found.theta)[:, None])
    bias = float((dots(moved, inverse) * errors).sum() / (moved.sum(axis=0) @ inverse @ moved.sum(axis=0)))
    return InstrumentBias(bias) if abs(bias) > _SLIGHT_BIAS * found.se[0] else None


@dataclass(frozen=True, eq=False)
class AndersonRubinSets(Interval):
    """The effects that the Anderson–Rubin test does not reject, and that test's p-values."""

    tests: Sequence[AndersonRubin]
    """One for each estimate."""
    name = "Anderson–Rubin set"
    note = "The interval and p are Anderson–Rubin's."
    trusts_estimate = False

    def sets(self, found: Statistics, level: float) -> list[ConfidenceSet]:
        return [
            test.confidence_set(level, theta, se)
            for test, theta, se in zip(self.tests, found.theta.tolist(), found.se.tolist(), strict=True)
        ]

    def p_values(self, found: Statistics) -> Floats:
        return np.array([chi2_survival(test.statistic(np.zeros(1))[0], test.df) for test in self.tests])

    def method_sentences(self, found: Statistics) -> list[str]:
        return ["Since the instrument is weak, the interval inverts the test of Anderson and Rubin (1949)."]
