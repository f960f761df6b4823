"""An allowance for the bias that comes from errors which the outcome's and the treatment's fits share."""

from collections.abc import Sequence

import numpy as np

from orthofit.arrays import Floats
from orthofit.inference.solver import Score, Solution
from orthofit.numerics.products import dots

_UNSEEN = 2.0
"""Members err alike in part, so their disagreement understates the squared bias. Chosen on the tuning designs."""


def squared_bias(solution: Solution, members: Sequence[tuple[float, Score]], weights: Floats | None) -> Floats:
    """For each coefficient, by how much the members of a stack suggest it may be off. Each has its weight and score.

    The bias is the sum over rows of the error in the instrument times that in the residual. By Cauchy and Schwarz, its
    square is at most the product of their sums of squares. The members' spread around the stack stands in for each.
    """
    own, weights = solution.score, np.ones(len(solution.errors)) if weights is None else weights
    inverse = np.linalg.inv(dots(own.instrument.T * weights, own.regressor.T)).astype(float)
    in_instrument, in_residual = np.zeros(len(inverse)), 0.0
    for share, each in members:
        in_instrument += share * np.dot(weights, dots(each.instrument - own.instrument, inverse) ** 2)
        in_residual += share * np.dot(weights, (each.errors(solution.theta) - solution.errors) ** 2)
    return _UNSEEN * in_instrument * in_residual
