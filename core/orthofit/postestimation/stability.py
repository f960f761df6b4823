"""Whether the estimate depends on the split: fits with other seeds and numbers of folds."""

from orthofit.data.sample import Sample
from orthofit.engine.estimation import Estimation
from orthofit.engine.fitting import fit_nuisances
from orthofit.inference.estimates import Estimates
from orthofit.spec.specification import Specification
from orthofit.work import Work, together

_OTHER_SEEDS = 4
_FOLD_COUNTS = (2, 3, 5, 10)


def stability(estimation: Estimation) -> Work[dict[str, Estimates]]:
    """Single splits with other seeds and numbers of folds, by label."""
    estimation.require("stability")
    sample, spec = estimation.sample, estimation.spec.once()
    units = len(sample.clustering.labels) if sample.clustering else sample.n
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


def _estimates(sample: Sample, spec: Specification) -> Work[Estimates]:
    return (yield from fit_nuisances(sample, spec)).estimates
