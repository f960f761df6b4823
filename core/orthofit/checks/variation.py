"""Refusals that need the fit: too little of the treatment is left to chance."""

import numpy as np

from orthofit.checks.dependence import treated_in_groups
from orthofit.crossfit import Key
from orthofit.engine.estimation import Estimation
from orthofit.errors import NotEstimableError
from orthofit.numerics.averages import mean, variance

LEAST_SHARE_LEFT = 5e-4
LEAST_SHARE_LEFT_TWO_VALUED = 0.08
"""Learners blur a sharp rule near its boundary, so even an exact one leaves a few per cent."""


def shares_left(estimation: Estimation) -> dict[Key, float]:
    """For each treatment and instrument learned from all rows, the share of its variance that is unpredicted.

    With fixed effects, it is a share of the variance within their levels.
    """
    sample, shares = estimation.sample, {}
    for key, nuisance in estimation.nuisances.items():
        if key.role != "outcome" and nuisance.among is None:
            left = np.median([mean((nuisance.target - each[key]) ** 2, sample.weights) for each in estimation.fitted])
            shares[key] = float(left) / (variance(sample.within(nuisance.target), sample.weights) or np.nan)
    return shares


def check_variation_left(estimation: Estimation) -> None:
    sample = estimation.sample
    for key, share in shares_left(estimation).items():
        role, _, variable, _ = sample.observed(key.role)[key.place]
        if share < (LEAST_SHARE_LEFT if variable.level is None else LEAST_SHARE_LEFT_TWO_VALUED):
            groups = treated_in_groups(sample)
            advice = (
                "Remove the controls that define it. If a cut-off rule assigned it, use a regression discontinuity "
                "design."
            )
            raise NotEstimableError(
                f"The controls all but determine the {role} '{variable.name}': they predict {1 - share:.2%} of its "
                "variance in held-out rows, so no like rows with different values are left to compare. "
                f"{groups or advice}",
                groups.fixes if groups else (),
            )
