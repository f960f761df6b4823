"""Checks that fit again: other seeds and numbers of folds, and a treatment that cannot matter."""

from dataclasses import replace

import numpy as np

from orthofit.data.sample import Sample
from orthofit.engine.estimation import Estimation
from orthofit.engine.fitting import fit_nuisances
from orthofit.inference.estimates import Estimates
from orthofit.spec.specification import Specification
from orthofit.work import Work, together

_OTHER_SEEDS = 4
_FOLD_COUNTS = (2, 3, 5, 10)
PLACEBO_DRAWS = 5


def stability(estimation: Estimation) -> Work[dict[str, Estimates]]:
    """Single splits with other seeds and numbers of folds, by label."""
    estimation.require("stability")
    sample, spec = estimation.sample, estimation.spec.once()
    units = sample.n if sample.clusters is None else sample.clusters.max() + 1
    variants = [spec.changed(seed=spec.crossfit.seed + step) for step in range(1, _OTHER_SEEDS + 1)]
    if spec.crossfit.split in ("auto", "blocks") and estimation.covariance.kind == "newey_west":
        variants = variants[:1]  # Blocks of time do not depend on the seed.
    variants += [spec.changed(n_folds=count) for count in _FOLD_COUNTS if count != spec.crossfit.n_folds]
    works = {
        f"{how.crossfit.n_folds} folds, seed {how.crossfit.seed}": _estimates(sample, how)
        for how in variants
        if how.crossfit.n_folds <= units
    }
    return dict(zip(works, (yield from together(list(works.values()), "Refitting on other splits")), strict=True))


def placebo(estimation: Estimation) -> Work[dict[str, Estimates]]:
    """The effect of the treatment, or of the instrument, after shuffling it among the rows."""
    estimation.require("placebo")
    sample, spec = estimation.sample, estimation.spec
    if sample.instruments:
        sample = replace(sample, d=sample.z, treatments=sample.instruments, z=sample.z[:, :0], instruments=())
        spec = spec.changed(model=spec.model.requires.reduced_form or spec.model.key).for_sample(sample)
    spec = spec.once()
    rng = np.random.default_rng([spec.crossfit.seed, 0, 1])
    works = [_estimates(replace(sample, d=rng.permutation(sample.d)), spec) for _ in range(PLACEBO_DRAWS)]
    draws = yield from together(works, "Fitting placebo treatments")
    return {f"Shuffle {place}": estimates for place, estimates in enumerate(draws, 1)}


def _estimates(sample: Sample, spec: Specification) -> Work[Estimates]:
    return (yield from fit_nuisances(sample, spec)).estimates
