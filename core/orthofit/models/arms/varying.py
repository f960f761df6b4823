"""Doubly robust scores for effects that vary with some columns, in an experiment or with fixed effects.

A row's score should speak of that row alone. But taking out a unit's level mixes its rows' residuals, and so pulls the
effects of their groups together. And in an experiment the groups need not be controls, so their own levels would count
as noise. Both are mended by first regressing the residuals on those columns, in each arm.
"""

from dataclasses import replace

import numpy as np

from orthofit.arrays import Floats, Mask
from orthofit.data.sample import FixedEffect, Sample
from orthofit.errors import NotEstimableError, quoted
from orthofit.inference.solver import EarlierStep, Score, Solution, solve
from orthofit.models.arms.blocks import effects_in
from orthofit.models.arms.levels import arms_of
from orthofit.numerics.products import gram

_LARGE_LEVEL = 50

_LEAST_LEFT = 1e-10
"""A direction is left out of the regression if the fixed effects leave less than this share of it."""

_LEAST_GAP = 1e-6


class ArmRegression:
    """The regression of a residual on a basis in each arm, within any fixed effects. It may use only some rows."""

    def __init__(self, sample: Sample, basis: Floats, among: Mask | slice = slice(None)) -> None:
        codes, levels = arms_of(sample)
        basis = np.linalg.qr(basis)[0]
        by_arm = np.hstack([basis * (codes == arm)[:, None] for arm in range(len(levels))])
        absorbed = np.column_stack([effects_in(sample, each) for each in by_arm.T])
        _check_told_apart(sample, by_arm, by_arm - absorbed, len(levels))
        left = (by_arm - absorbed)[among]
        self._among, self._basis, self._weights = among, basis[among], sample.row_weights[among]
        sizes, directions = np.linalg.eigh(gram(left * np.sqrt(self._weights)[:, None]))
        kept = directions[:, sizes > _LEAST_LEFT]
        self._columns, self._absorbed = left @ kept, absorbed[among] @ kept
        self._by_arm = np.split(kept, len(levels))

    def fit(self, residual: Floats) -> Solution:
        """Regress a residual, which is given for all rows."""
        return solve(Score(self._columns, self._columns, residual[self._among]), self._weights)

    def moves(self, score: Score, arm: int, reference: int | None) -> Floats:
        """Rows × coefficients: how the score of an arm's mean, or of its gap from another, moves with each."""
        against = self._absorbed if reference is None else self._basis @ self._by_arm[reference]
        predicted = score.regressor[self._among] * (self._basis @ self._by_arm[arm] - against)
        if score.outcome_weights is None:
            return predicted - self._columns
        return predicted - self._columns * score.outcome_weights[self._among, None]


def _check_told_apart(sample: Sample, by_arm: Floats, left: Floats, arms: int) -> None:
    """Refuse if the fixed effects absorb a difference between effects, since the scores would show it as zero."""

    def unseen(columns: Floats) -> int:
        """How many differences between the arms these columns say nothing about."""
        sizes, directions = np.linalg.eigh(gram(columns * np.sqrt(sample.row_weights)[:, None]))
        reference, *others = np.split(directions[:, sizes <= _LEAST_LEFT], arms)
        gaps = np.vstack([each - reference for each in others])
        return int(np.linalg.matrix_rank(gaps @ gaps.T, _LEAST_GAP, hermitian=True))

    if sample.fixed_effects and unseen(left) > unseen(by_arm):
        names = quoted(effect.name for effect in sample.fixed_effects)
        raise NotEstimableError(
            f"The effects cannot be told apart by comparing rows within {names}. That happens when every pair has one "
            "row of each group, or when no unit of some group changes its arm. Choose other groups or columns."
        )


def corrected(score: Score, fit: Solution, moves: Floats) -> Score:
    """The score once the regression has been added to the arms' predictions."""
    return replace(score, response=score.response + moves @ fit.theta, earlier=(EarlierStep(fit, moves),))


def needs_correcting(sample: Sample) -> bool:
    return bool(sample.fixed_effects) or sample.sampling.is_randomised


def small_levels(sample: Sample) -> FixedEffect | None:
    """The finest fixed effect, if its levels are so small that each row's own outcome moves its level noticeably."""
    finest = max(sample.fixed_effects, key=lambda effect: effect.codes.max(), default=None)
    return finest if finest and sample.n < _LARGE_LEVEL * (finest.codes.max() + 1) else None
