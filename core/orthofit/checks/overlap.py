"""Refusals that need the fit: too little of the treatment is left to chance."""

from collections.abc import Sequence

import numpy as np

from orthofit.arrays import Floats
from orthofit.checks.dependence import treated_in_groups
from orthofit.data.sample import Sample
from orthofit.engine.estimation import Estimation
from orthofit.errors import Fix, NotEstimableError
from orthofit.models.interactive import DEFAULT_CLIP, Interactive, TwoArms
from orthofit.numerics.averages import mean, variance

LEAST_SHARE_LEFT = 5e-4
LEAST_SHARE_LEFT_TWO_VALUED = 0.08
"""Learners blur a sharp rule near its boundary, so even an exact one leaves a few per cent."""

MOST_STRANDED = 0.08


def shares_left(estimation: Estimation) -> dict[str, float]:
    """For each treatment and instrument learned from all rows, the share of its variance that is unpredicted.

    With fixed effects, it is a share of the variance within their levels.
    """
    sample, shares = estimation.sample, {}
    for key, nuisance in estimation.nuisances.items():
        if key != "y" and nuisance.among is None:
            left = np.median([mean((nuisance.target - each[key]) ** 2, sample.weights) for each in estimation.fitted])
            shares[key] = float(left) / (variance(sample.within(nuisance.target), sample.weights) or np.nan)
    return shares


def check_variation_left(estimation: Estimation) -> None:
    sample = estimation.sample
    for key, share in shares_left(estimation).items():
        role, variables = ("treatment", sample.treatments) if key[0] == "d" else ("instrument", sample.instruments)
        variable = variables[int(key[1:])]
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


def stranded_share(model: TwoArms, propensity: Floats, weights: Floats | None) -> float:
    """The share of the population in question with hardly any counterparts in the other arm."""
    estimand = model.estimand if isinstance(model, Interactive) else "ate"
    if estimand == "att":
        return mean(propensity * (propensity > 0.98), weights) / mean(propensity, weights)
    if estimand != "ate":
        return 0.0
    # In a lopsided experiment every propensity is small, yet the arms are alike.
    rate = mean(propensity, weights)
    stranded = (propensity < min(0.02, rate / 8)) | (1 - propensity < min(0.02, (1 - rate) / 8))
    return mean(stranded.astype(float), weights)


def check_overlap(model: TwoArms, sample: Sample, propensities: Sequence[Floats]) -> None:
    """Given each split's propensities. Someone who sets `clip` has taken the matter in hand, and gets a finding."""
    if model.clip != DEFAULT_CLIP:
        return
    share = float(np.median([stranded_share(model, each, sample.weights) for each in propensities]))
    if share <= MOST_STRANDED:
        return
    fixes = _ways_out(model, propensities[0], sample.weights)
    offers = "; ".join(
        f"{fix.label[0].lower()}{fix.label[1:]} ({'='.join(map(str, fix.settings[0]))})" for fix in fixes
    )
    raise NotEstimableError(
        f"Overlap fails for '{model.assignment(sample)[0].name}': {share:.0%} of the rows in question have hardly any "
        f"counterparts in the other arm, so an interval for the {model.effect_name} would not cover. "
        f"The data support these instead: {offers}.",
        fixes,
    )


def _ways_out(model: TwoArms, propensity: Floats, weights: Floats | None) -> list[Fix]:
    if not isinstance(model, Interactive):
        return [Fix("Use the partially linear IV model", settings=(("model", "pliv"),))]
    others = [Interactive(estimand=estimand) for estimand in ("overlap", "trimmed", "att")]
    return [
        Fix(f"Switch to the {other.effect_name}", settings=(("estimand", other.estimand),))
        for other in others
        if stranded_share(other, propensity, weights) <= MOST_STRANDED
    ]
