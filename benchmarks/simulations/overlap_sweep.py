"""How intervals fare as overlap worsens, with the refusal and without it."""

from dataclasses import replace
from functools import partial

import effect_designs
from methods import default

from orthofit import NotEstimableError
from orthofit.models.irm.model import Interactive
from orthofit.models.late.model import LocalAverage
from orthofit.result import fit_of

SETTINGS = {
    **{f"strength {strength:g}": partial(effect_designs.ate, strength=strength) for strength in (2, 2.75, 4, 6)},
    "rare treatment": partial(effect_designs.ate, centre=-2.5),
    "rare treatment, strength 1.5": partial(effect_designs.ate, strength=1.5, centre=-3.0),
    "instrument, strength 2.5": partial(effect_designs.late, strength=2.5),
}


def outcomes(design, draw):
    """For each estimand on one fit: its name, error, coverage, stranded share and whether it is reported."""
    fitted = fit_of(default(draw, accept_poor_overlap=True, n_repeats=1))
    models = {"LATE": (LocalAverage(), draw.theta)}
    if draw.z is None:
        treated = effect_designs.effect_on_treated(**design.keywords)
        models = {"ATE": (Interactive(), draw.theta), "ATT": (Interactive(estimand="att"), treated)}
    for name, (model, truth) in models.items():
        estimation, reported = replace(fitted, spec=replace(fitted.spec, model=model)), True
        try:
            model.check_fit(estimation.sample, estimation.fitted)
        except NotEstimableError:
            reported = False
        covered = any(low <= truth <= high for low, high in estimation.estimates.confidence_set())
        share = estimation.two_arms.stranded
        yield name, estimation.estimates.theta - truth, covered, share, reported
