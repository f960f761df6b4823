"""What a regression would have said: without controls, and with them in straight lines."""

from contextlib import suppress
from dataclasses import replace

from orthofit.engine.estimation import Estimation
from orthofit.engine.fitting import fit_nuisances
from orthofit.errors import NotEstimableError
from orthofit.inference.estimates import Estimates
from orthofit.learners.catalogue import recipe_for
from orthofit.models.partially_linear import PartiallyLinear, PartiallyLinearIV
from orthofit.work import complete


def baseline_fits(estimation: Estimation) -> dict[str, Estimation]:
    """By label. One that cannot be computed, such as least squares on more controls than rows, is left out."""
    sample, ols = estimation.sample, recipe_for("ols")
    settings = replace(
        estimation.settings,
        model=PartiallyLinear(),
        learner=ols,
        treatment_learner=ols,
        n_repeats=1,
        cross_fit=False,
    )
    plain = replace(sample, z=sample.z[:, :0], instruments=())
    wanted = {
        "Unadjusted": (plain.without_controls(), settings),
        "OLS": (plain, settings),
    }
    if sample.instruments:
        wanted["2SLS"] = (sample, replace(settings, model=PartiallyLinearIV()))
    fits = {}
    for label, (data, how) in wanted.items():
        with suppress(NotEstimableError):
            fit = complete(fit_nuisances(data, how))
            if fit.solutions:
                fits[label] = fit
    return fits


def baseline_estimates(fits: dict[str, Estimation], main: Estimation) -> dict[str, Estimates]:
    """With the main estimate's level and covariance."""
    how = main.settings
    return {label: fit.with_inference(how.level, how.vcov, how.lags).estimates for label, fit in fits.items()}
