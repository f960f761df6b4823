"""Inference that holds however weak the instruments are."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from orthofit.arrays import Floats
from orthofit.inference.covariance import Covariance
from orthofit.inference.estimates import Estimates
from orthofit.inference.solver import Score
from orthofit.numerics.distributions import boundary, chi2_quantile, chi2_survival

WEAK_BELOW = 23.1
"""The first-stage F under which Montiel Olea and Pflueger (2013) cannot rule out a 10% bias."""


class AndersonRubin:
    """The test that the instruments are unrelated to response − θ × regressor; the median over splits."""

    def __init__(self, scores: Sequence[Score], weights: Floats | None, covariance: Covariance) -> None:
        self.df = scores[0].instrument.shape[1]
        self._splits = [self._moments(score, weights, covariance) for score in scores]
        self.first_stage_f = float(np.median([self._first_stage(score, weights, covariance) for score in scores]))

    @staticmethod
    def _moments(score: Score, weights: Floats | None, covariance: Covariance) -> tuple[Floats, Floats]:
        z = _weighted_instruments(score, weights)
        contributions = np.hstack([z * score.response[:, None], z * score.regressor])
        count = z.shape[1]
        return contributions.sum(axis=0).reshape(2, count), covariance.of(contributions).reshape(2, count, 2, count)

    def _first_stage(self, score: Score, weights: Floats | None, covariance: Covariance) -> float:
        z, treatment = _weighted_instruments(score, weights), score.regressor[:, 0]
        moment = z.T @ treatment
        error = treatment - score.instrument @ np.linalg.solve(z.T @ score.instrument, moment)
        spread = covariance.of(z * error[:, None], self.df)
        exact = spread.trace() <= 1e-24 * (moment @ moment)
        return math.inf if exact else float(moment @ np.linalg.pinv(spread) @ moment) / self.df

    def statistic(self, thetas: Floats) -> Floats:
        mix = np.column_stack([np.ones(len(thetas)), -thetas])
        values = []
        for sums, vcov in self._splits:
            moment = mix @ sums
            spread = np.einsum("ta,aibj,tb->tij", mix, vcov, mix)
            values.append((moment * (np.linalg.pinv(spread, hermitian=True) @ moment[..., None])[..., 0]).sum(axis=1))
        return np.median(values, axis=0)

    def confidence_set(self, level: float, centre: float, scale: float) -> list[tuple[float, float]]:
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


@dataclass(frozen=True, eq=False)
class WeakEstimates(Estimates):
    """The interval is the span of the Anderson–Rubin set (NaN if that is empty), and p is that test's."""

    test: AndersonRubin

    @cached_property
    def _pieces(self) -> list[tuple[float, float]]:
        return self.test.confidence_set(self.level, float(self.theta[0]), float(self.se[0]))

    def confidence_set(self, row: int = 0) -> list[tuple[float, float]]:
        return self._pieces

    @property
    def p_value(self) -> Floats:
        return np.array([chi2_survival(self.test.statistic(np.zeros(1))[0], self.test.df)])

    @property
    def ci_lower(self) -> Floats:
        return np.array([self._pieces[0][0] if self._pieces else np.nan])

    @property
    def ci_upper(self) -> Floats:
        return np.array([self._pieces[-1][1] if self._pieces else np.nan])

    def simultaneous(self) -> tuple[Floats, Floats]:
        return self.ci_lower, self.ci_upper
