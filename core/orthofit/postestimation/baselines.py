"""What a regression would have said: without controls, and with them in straight lines."""

from contextlib import suppress
from dataclasses import replace

from orthofit.engine.estimation import Estimation
from orthofit.engine.fitting import fit_nuisances
from orthofit.errors import NotEstimableError
from orthofit.inference.estimates import Estimates
from orthofit.models.eplm import RobinsNewey, TwoStageLeastSquares
from orthofit.work import Work


def baselines(estimation: Estimation) -> Work[dict[str, Estimation]]:
    """By label. One that cannot be computed, such as least squares on more controls than rows, is left out."""
    fits = {}
    for label, sample in estimation.model.baselines(estimation.sample).items():
        spec = estimation.spec.changed(model=TwoStageLeastSquares() if sample.instruments else RobinsNewey())
        with suppress(NotEstimableError):
            fit = yield from fit_nuisances(sample, spec)
            if fit.solved:
                fits[label] = fit
    return fits


def like(main: Estimation, fits: dict[str, Estimation]) -> dict[str, Estimates]:
    """The fits' estimates, with the main one's level and covariance."""
    inference = main.spec.inference
    return {label: fit.restated(spec=replace(fit.spec, inference=inference)).estimates for label, fit in fits.items()}
