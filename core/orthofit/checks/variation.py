"""Refusals that need the fit: too little of the treatment is left to chance."""

import numpy as np

from orthofit.checks.running_variables import running_variable
from orthofit.checks.treated_groups import treated_in_groups
from orthofit.crossfit.nuisances import Key
from orthofit.data.sample import Observed, Sample
from orthofit.engine.estimation import Estimation
from orthofit.errors import Fix, NotEstimableError, quoted
from orthofit.models.plr.interactions import interacting
from orthofit.numerics.averages import mean, variance

LEAST_SHARE_LEFT = 5e-4
LEAST_SHARE_LEFT_TWO_VALUED = 0.08
"""Learners blur a sharp rule near its boundary, so even an exact one leaves a few per cent."""


def shares_left(estimation: Estimation) -> dict[Key, float]:
    """For each treatment and instrument learned from all rows, the share of its variance that is unpredicted.

    With fixed effects, a trend or lags, it is a share of the variance that those leave.
    """
    sample, shares = estimation.sample, {}
    for key, nuisance in estimation.nuisances.items():
        if key.role != "outcome" and nuisance.among is None:
            left = np.median([mean((nuisance.target - each[key]) ** 2, sample.weights) for each in estimation.fitted])
            shares[key] = float(left) / (variance(sample.unforeseen(nuisance.target), sample.weights) or np.nan)
    return shares


def check_variation_left(estimation: Estimation) -> None:
    sample = estimation.sample
    for key, share in shares_left(estimation).items():
        column = sample.observed(key.role)[key.place]
        if share < (LEAST_SHARE_LEFT if column.variable.level is None else LEAST_SHARE_LEFT_TWO_VALUED):
            advice, fixes = _way_on(sample, column)
            raise NotEstimableError(
                f"The controls all but determine the {column}: they predict {1 - share:.2%} of its "
                "variance in held-out rows, so no like rows with different values are left to compare. "
                f"{advice}",
                fixes,
            )


def _way_on(sample: Sample, column: Observed) -> tuple[str, tuple[Fix, ...]]:
    """Removing the controls that assign a treatment would lift the refusal, but leave their confounding in."""
    if len(np.unique(column.values)) == 2 and (pair := interacting(sample, column.values)):
        advice = (
            f"It is an interaction of {quoted(each.name for each in pair)}, as in a difference in differences. The "
            "partially linear model estimates that, assuming that each of the two shifts the outcome on its own."
        )
        model = "pliv" if sample.instruments else "plr"
        return advice, (Fix("Use the partially linear model", settings=(("model", model),)),)
    if running := running_variable(sample, decided=column):
        return str(running), ()
    if groups := treated_in_groups(sample):
        return str(groups), groups.fixes
    advice = (
        "Remove a control only if it restates this column or follows from it; leaving out one that assigned it would "
        "bias the estimate. If it began for some units at some date, analyse it as a policy change. If a cutoff "
        "assigned it, it needs a regression discontinuity design, which Orthofit does not estimate yet."
    )
    return advice, ()
