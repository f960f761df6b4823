"""Estimation with every refusal in place."""

from collections.abc import Callable
from contextlib import suppress

from orthofit.arrays import Ints
from orthofit.checks.magnitudes import check_magnitudes
from orthofit.checks.overlap import check_overlap, check_variation_left
from orthofit.checks.roles import check_roles
from orthofit.checks.support import check_clusters_vary, check_support, dominant_cluster, far_rows
from orthofit.data.sample import Sample
from orthofit.engine.estimation import Estimation, sample_covariance
from orthofit.engine.fitting import fit_nuisances, with_more_splits
from orthofit.engine.repeats import further_splits
from orthofit.engine.settings import Settings
from orthofit.engine.splitting import splits_for
from orthofit.errors import NotEstimableError
from orthofit.folds import Split
from orthofit.models.interactive import TwoArms
from orthofit.work import Work


def checked_splits(sample: Sample, settings: Settings, folds: Ints | None = None) -> list[Split]:
    """The splits, after every check that needs no fit."""
    check_magnitudes(sample)
    check_clusters_vary(sample)
    check_roles(sample)
    sample = settings.model.prepared(sample)
    return splits_for(sample, settings, sample_covariance(sample, settings), folds)


def estimate(
    sample: Sample,
    settings: Settings,
    folds: Ints | None = None,
    on_repeat: Callable[[Estimation], None] | None = None,
) -> Work[Estimation]:
    """`on_repeat` is told the estimation so far whenever more splits are to follow."""
    splits = checked_splits(sample, settings, folds)

    def show(so_far: Estimation) -> None:
        if on_repeat and len(so_far.splits) < len(splits):
            with suppress(NotEstimableError):
                check_fit(so_far)
                if not (far_rows(so_far) or dominant_cluster(so_far)):
                    on_repeat(so_far)

    estimation = yield from checked_fit(sample, settings, splits, show)
    while settings.repeats_as_needed and folds is None and (count := further_splits(estimation)):
        if on_repeat:
            on_repeat(estimation)
        estimation = yield from with_more_splits(estimation, count)
    return estimation


def checked_fit(
    sample: Sample, settings: Settings, splits: list[Split], on_repeat: Callable[[Estimation], None] | None = None
) -> Work[Estimation]:
    """The estimation on those splits, after every check that needs a fit."""
    estimation = yield from fit_nuisances(sample, settings, splits, on_repeat)
    yield from check_support(estimation)
    check_fit(estimation)
    return estimation


def check_fit(estimation: Estimation) -> None:
    check_variation_left(estimation)
    if isinstance(model := estimation.model, TwoArms):
        check_overlap(model, estimation.sample, [fitted[model.propensity_key] for fitted in estimation.fitted])
