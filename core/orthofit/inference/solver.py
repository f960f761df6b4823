"""One solver for every score that is linear in the effect."""

from dataclasses import dataclass

import numpy as np

from orthofit.arrays import Floats
from orthofit.errors import NotEstimableError
from orthofit.inference.covariance import Covariance
from orthofit.numerics.products import dots


@dataclass(frozen=True, eq=False)
class Score:
    """Row i's score is instrument[i] × (response[i] − regressor[i] · θ)."""

    instrument: Floats
    regressor: Floats
    response: Floats

    def interacted(self, basis: Floats) -> "Score":
        """The score of an effect that is linear in the basis, for each treatment in turn."""

        def spread(columns: Floats) -> Floats:
            return (columns[:, :, None] * basis[:, None, :]).reshape(len(basis), -1)

        return Score(spread(self.instrument), spread(self.regressor), self.response)

    def errors(self, theta: Floats) -> Floats:
        return self.response - dots(self.regressor, theta[None])[:, 0]


@dataclass(frozen=True, eq=False)
class Solution:
    theta: Floats
    influence: Floats
    """Rows × coefficients; to first order, the columns sum to the error of the estimate."""

    def vcov(self, covariance: Covariance) -> Floats:
        return covariance.of(self.influence, len(self.theta))


def solve(score: Score, weights: Floats | None = None) -> Solution:
    instrument = score.instrument if weights is None else score.instrument * weights[:, None]
    by_row = np.ascontiguousarray(instrument.T)
    jacobian = dots(by_row, score.regressor.T)
    # Balancing lets treatments in very different units be solved together.
    size = np.sqrt(np.abs(jacobian.diagonal()))
    if not size.all() or np.linalg.cond(jacobian / np.outer(size, size)) > 1e12:
        raise NotEstimableError(
            "The effects cannot be told apart: once the controls are accounted for, one of the terms has no "
            "variation of its own. Leave out a treatment, modifier or control."
        )
    inverse = np.linalg.inv(jacobian / np.outer(size, size)) / np.outer(size, size)
    theta = inverse @ dots(by_row, score.response[None])[:, 0]
    return Solution(theta, dots(instrument, inverse) * score.errors(theta)[:, None])


def regression_residuals(target: Floats, columns: Floats, weights: Floats | None) -> Floats:
    """What is left of the target after least squares on a few columns, with no intercept."""
    if not columns.size:
        return target
    score = Score(columns, columns, target)
    return score.errors(solve(score, weights).theta)
