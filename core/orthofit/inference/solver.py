"""One solver for every score: those linear in the effect, and the linear form of those that are not."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from orthofit.arrays import Floats
from orthofit.errors import NotEstimableError
from orthofit.inference.covariance import Covariance
from orthofit.inference.jackknife import adjusted_loadings
from orthofit.numerics.averages import column_totals, mean
from orthofit.numerics.distributions import boundary
from orthofit.numerics.products import dots

_MOST_STEPS = 100
_SETTLED = 1e-5
"""Newton's method squares the error, so the step after one this small is lost in rounding."""


@dataclass(frozen=True, eq=False)
class Score:
    """Row i's score is instrument[i] × (response[i] − regressor[i] · θ)."""

    instrument: Floats
    regressor: Floats
    response: Floats
    outcome_weights: Floats | None = None
    """How far each row's response moves with its outcome, unless that is one for one."""
    freedom: float | None = None
    """The degrees of freedom of its variance, if that comes from a model of the noise and not from the rows alone."""
    earlier: tuple["EarlierStep", ...] = ()
    """Regressions that were fitted on the same rows to make the response, whose noise the estimate inherits."""

    def interacted(self, basis: Floats) -> "Score":
        """The score of an effect that is linear in the basis, for each treatment in turn."""

        def spread(columns: Floats) -> Floats:
            return (columns[:, :, None] * basis[:, None, :]).reshape(len(basis), -1)

        return replace(self, instrument=spread(self.instrument), regressor=spread(self.regressor), freedom=None)

    def on_outcome(self, loadings: Floats) -> Floats:
        """Loadings on the response, as loadings on the outcome."""
        return loadings if self.outcome_weights is None else loadings * self.outcome_weights[:, None]

    def errors(self, theta: Floats) -> Floats:
        return self.response - dots(self.regressor, theta[None])[:, 0]


@dataclass(frozen=True, eq=False)
class Solution:
    """The root of one score, with what its covariance needs."""

    score: Score
    theta: Floats
    loadings: Floats
    """Rows × coefficients; the estimate is the sum of loading × response."""
    errors: Floats
    _adjusted: dict[Covariance, Floats] = field(default_factory=dict)

    @property
    def influence(self) -> Floats:
        """Rows × coefficients; to first order, the columns sum to the error of the estimate."""
        own = self.loadings * self.errors[:, None]
        return sum((step.fit.influence @ step.slopes(self.loadings) for step in self.score.earlier), own)

    def loadings_for(self, covariance: Covariance) -> Floats:
        """The loadings, which the jackknife scales up by each unit's leverage."""
        if covariance.kind != "jackknife":
            return self.loadings
        if covariance not in self._adjusted:
            self._adjusted.clear()
            self._adjusted[covariance] = adjusted_loadings(self.loadings, self.score.regressor, covariance.clusters)
        return self._adjusted[covariance]

    def contributions(self, covariance: Covariance) -> Floats:
        """The influence or, for the jackknife, terms whose sum over a unit is θ less the estimate without it."""
        loadings, errors, inherited = self.loadings_for(covariance), self.errors, []
        for step in self.score.earlier:
            shifts, units = step.fit.contributions(covariance), covariance.clusters
            inherited.append(shifts @ step.slopes(self.loadings))
            if covariance.kind == "jackknife":
                # A unit's own errors are those that the regression without it would leave.
                own = shifts if units is None else column_totals(units, shifts)[units]
                errors = errors - (step.moves * own).sum(axis=1)
        return sum(inherited, loadings * errors[:, None])

    def vcov(self, covariance: Covariance) -> Floats:
        return covariance.of(self.contributions(covariance), len(self.theta))


@dataclass(frozen=True, eq=False)
class EarlierStep:
    """A regression that a score's response depends on."""

    fit: Solution
    moves: Floats
    """Rows × the regression's coefficients: how far each row's response moves with each of them."""

    def slopes(self, loadings: Floats) -> Floats:
        """How far each estimate with these loadings moves with each of the regression's coefficients."""
        return self.moves.T @ loadings


def solve(score: Score, weights: Floats | None = None) -> Solution:
    """Find the coefficients at which the weighted sum of the score is zero, or refuse if they are not identified."""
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
    return Solution(score, theta, dots(instrument, inverse), score.errors(theta))


def linearised(
    score: Callable[[float], Floats], slope: Callable[[float], Floats], bracket: Floats, weights: Floats | None
) -> Score:
    """A score that is not linear in its one coefficient, as the linear one with the same root and influence.

    At a value of the coefficient, `score` gives each row's score, whose mean must fall through zero between the two
    ends of `bracket`. `slope` gives how fast each one falls there or, for a score that jumps, its expectation does.
    """
    root = boundary(lambda value: mean(score(value), weights) <= 0, bracket[1], bracket[0])
    values, falls = score(root), slope(root)
    return Score(np.ones((len(values), 1)), falls[:, None], values - mean(values, weights) + falls * root)


def linearised_in(
    basis: Floats,
    score: Callable[[Floats], tuple[Floats, Floats]],
    start: Floats | float,
    reach: Floats | float,
    weights: Floats | None,
) -> Score:
    """The linear form of a score whose coefficient is a linear function of a basis, found by Newton's method.

    Given each row's value of that function, `score` returns each row's score and how fast it falls there. No step
    moves a value by more than `reach`. Rows whose basis is all zero take no part.
    """
    inside, last = basis.any(axis=1), np.zeros(len(basis))
    index = np.where(inside, start, 0.0)
    for _ in range(_MOST_STEPS):
        values, falls = score(index)
        linear = Score(basis, basis * falls[:, None], (values + falls * index) * inside)
        step = dots(basis, solve(linear, weights).theta[None])[:, 0] - index
        size = np.abs(step / reach).max()
        if size < _SETTLED:
            return linear
        # A step that turns back has overshot, so it is halved.
        last = step / max(size, 1.0) / (2 if step @ last < 0 else 1)
        index = index + last
    raise NotEstimableError(
        "For some values of these columns the data hold too little to give an estimate. Use fewer modifiers or larger "
        "groups, or filter out far values."
    )


def regression_residuals(target: Floats, columns: Floats, weights: Floats | None) -> Floats:
    """What is left of the target after least squares on a few columns, with no intercept."""
    return solve(Score(columns, columns, target), weights).errors if columns.size else target
