"""Ratios that vary with some columns: each arm's mean is log-linear in them, or logistic for an odds ratio."""

from collections.abc import Sequence

import numpy as np

from orthofit.arrays import Floats
from orthofit.errors import NotEstimableError
from orthofit.inference.effects import Effects
from orthofit.inference.estimates import as_ratios
from orthofit.inference.solver import Score, solve
from orthofit.models.irm.scales import linked

_MOST_STEPS, _SETTLED = 50, 1e-10


def varying_ratios(means: Sequence[Score], scale: str, weights: Floats | None, basis: Floats) -> Effects:
    """The arms' means on the scale of `linked`, as linear functions of the basis. In groups these are exact."""
    scores = [_on_linked_scale(each, scale, weights, basis) for each in means]
    return Effects(scores, lambda linked_means: linked_means[1:] - linked_means[0], as_ratios)


def _on_linked_scale(mean: Score, scale: str, weights: Floats | None, basis: Floats) -> Score:
    """Quasi-likelihood by Newton's method. The last step is a linear score with the same root and influence."""
    index, share = np.full(len(basis), linked(scale, solve(mean, weights).theta)[0]), mean.regressor[:, 0]
    for _ in range(_MOST_STEPS):
        fitted = np.exp(index) if scale == "ratio" else 1 / (1 + np.exp(-index))
        slope = share * (fitted if scale == "ratio" else fitted * (1 - fitted))
        score = Score(
            basis, basis * slope[:, None], mean.response - share * fitted + slope * index, mean.outcome_weights
        )
        step = (basis @ solve(score, weights).theta - index) * basis.any(axis=1)
        if np.abs(step).max() < _SETTLED:
            return score
        index = index + step / max(np.abs(step).max() / 2, 1.0)
    raise NotEstimableError(
        "For some of these rows an arm's adjusted mean is zero or too near it, so there is no ratio to report. Merge "
        "groups, use fewer modifiers, or estimate the difference instead."
    )
