"""What a regression would have said: without controls, and with them in straight lines."""

from contextlib import suppress
from dataclasses import replace

from orthofit.engine.estimation import Estimation
from orthofit.engine.fitting import fit_nuisances
from orthofit.errors import NotEstimableError
from orthofit.inference.estimates import Estimates, side_by_side
from orthofit.models.eplm.model import RobinsNewey
from orthofit.work import Work


def baselines(estimation: Estimation) -> Work[dict[str, list[Estimation]]]:
    """By label. One that cannot be computed, such as least squares on more controls than rows, is left out."""
    fits = {}
    for label, samples in estimation.model.baselines(estimation.sample).items():
        with suppress(NotEstimableError):
            parts = []
            for sample in samples:
                spec = estimation.spec.changed(model=RobinsNewey()).for_sample(sample)
                parts.append((yield from fit_nuisances(sample, spec)))
            if all(each.solved for each in parts):
                fits[label] = parts
    return fits


def like(main: Estimation, fits: dict[str, list[Estimation]]) -> dict[str, Estimates]:
    """The fits' estimates, with the main one's level and covariance."""
    inference = main.spec.inference
    return {
        label: side_by_side([fit.restated(spec=replace(fit.spec, inference=inference)).estimates for fit in parts])
        for label, parts in fits.items()
    }
