"""Estimation with every refusal in place."""

from collections.abc import Callable

from orthofit.arrays import Ints
from orthofit.checks.overlap import check_overlap, check_variation_left
from orthofit.checks.roles import check_roles
from orthofit.data.sample import Sample
from orthofit.engine.estimation import Estimation, fit_nuisances, sample_covariance
from orthofit.engine.settings import Settings
from orthofit.engine.splitting import splits_for
from orthofit.folds import Split
from orthofit.work import Work


def checked_splits(sample: Sample, settings: Settings, folds: Ints | None = None) -> list[Split]:
    """The splits, after every check that needs no fit."""
    check_roles(sample)
    sample = settings.model.prepared(sample)
    return splits_for(sample, settings, sample_covariance(sample, settings), folds)


def estimate(
    sample: Sample,
    settings: Settings,
    folds: Ints | None = None,
    on_repeat: Callable[[Estimation], None] | None = None,
) -> Work[Estimation]:
    return (yield from checked_fit(sample, settings, checked_splits(sample, settings, folds), on_repeat))


def checked_fit(
    sample: Sample, settings: Settings, splits: list[Split], on_repeat: Callable[[Estimation], None] | None = None
) -> Work[Estimation]:
    """The estimation on those splits, after every check that needs a fit."""
    estimation = yield from fit_nuisances(sample, settings, splits, on_repeat)
    check_fit(estimation)
    return estimation


def check_fit(estimation: Estimation) -> None:
    check_variation_left(estimation)
    check_overlap(estimation)
