"""What a regression would have said: without controls, and with them in straight lines."""

from contextlib import suppress

from orthofit.engine.estimation import Estimation
from orthofit.engine.fitting import fit_nuisances
from orthofit.errors import NotEstimableError
from orthofit.models.eplm.model import RobinsNewey
from orthofit.work import Work


def baselines(estimation: Estimation) -> Work[dict[str, list[Estimation]]]:
    """Fit the plain regressions, by label. One that fails, as with more controls than rows, is left out."""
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
