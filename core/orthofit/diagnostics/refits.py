"""Checks that fit again: other seeds and numbers of folds, and a treatment that cannot matter."""

from dataclasses import replace

import numpy as np

from orthofit.data.sample import Sample
from orthofit.engine.estimation import Estimation
from orthofit.engine.fitting import fit_nuisances
from orthofit.engine.settings import Settings
from orthofit.inference.estimates import Estimates
from orthofit.models.interactive import Interactive, LocalAverage
from orthofit.models.partially_linear import PartiallyLinear
from orthofit.work import Work, together

_OTHER_SEEDS = 4
_FOLD_COUNTS = (2, 3, 5, 10)
PLACEBO_DRAWS = 5


def stability(estimation: Estimation) -> Work[dict[str, Estimates]]:
    """Single splits with other seeds and numbers of folds, by label."""
    sample, settings = estimation.sample, replace(estimation.settings, n_repeats=1, cross_fit=True)
    units = sample.n if sample.clusters is None else sample.clusters.max() + 1
    variants = [replace(settings, seed=settings.seed + step) for step in range(1, _OTHER_SEEDS + 1)]
    if settings.split == "auto" and estimation.covariance.kind == "newey_west":
        variants = variants[:1]  # Blocks of time do not depend on the seed.
    variants += [replace(settings, n_folds=count) for count in _FOLD_COUNTS if count != settings.n_folds]
    works = {
        f"{how.n_folds} folds, seed {how.seed}": _estimates(sample, how) for how in variants if how.n_folds <= units
    }
    return dict(zip(works, (yield from together(list(works.values()), "Refitting on other splits")), strict=True))


def placebo(estimation: Estimation) -> Work[dict[str, Estimates]]:
    """The effect of the treatment, or of the instrument, after shuffling it among the rows."""
    sample, settings = estimation.sample, replace(estimation.settings, n_repeats=1)
    if isinstance(settings.model, LocalAverage):
        settings = replace(settings, model=Interactive(settings.model.clip))
    elif settings.model.instrumented:
        settings = replace(settings, model=PartiallyLinear())
    if sample.instruments:
        sample = replace(sample, d=sample.z, treatments=sample.instruments, z=sample.z[:, :0], instruments=())
    rng = np.random.default_rng([settings.seed, 0, 1])
    works = [_estimates(replace(sample, d=rng.permutation(sample.d)), settings) for _ in range(PLACEBO_DRAWS)]
    draws = yield from together(works, "Fitting placebo treatments")
    return {f"Shuffle {place}": estimates for place, estimates in enumerate(draws, 1)}


def _estimates(sample: Sample, settings: Settings) -> Work[Estimates]:
    return (yield from fit_nuisances(sample, settings)).estimates
