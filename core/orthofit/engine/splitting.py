"""The choice of folds for a sample."""

import numpy as np

from orthofit import folds as rules
from orthofit.arrays import Ints
from orthofit.data.sample import Sample
from orthofit.engine.settings import Settings
from orthofit.errors import Fix, NotEstimableError, SettingError
from orthofit.folds import Split
from orthofit.inference.covariance import Covariance

_MOST_STRATIFIERS = 7


def splits_for(sample: Sample, settings: Settings, covariance: Covariance, given: Ints | None = None) -> list[Split]:
    """One split for each repeat. `given` is rows × repeats of fold numbers from 0."""
    if not settings.cross_fit:
        return [rules.no_split(sample.n, settings.seed, sample.clusters)]
    if given is not None:
        _check_given(given, settings)
        return [Split(column, (settings.seed, repeat), sample.clusters) for repeat, column in enumerate(given.T)]
    _check_enough(sample, settings)
    return [drawn_split(sample, settings, covariance, repeat) for repeat in range(settings.n_repeats or 1)]


def drawn_split(sample: Sample, settings: Settings, covariance: Covariance, repeat: int) -> Split:
    n, count, seed = sample.n, settings.n_folds, settings.seed
    rng, gap = np.random.default_rng([seed, repeat] if repeat else seed), None
    strata = _strata(sample) if settings.split == "auto" else None
    if settings.split == "splitmix64":
        key = int(rng.integers(2**63, dtype=np.uint64)) if repeat else int(seed)
        folds, kind = rules.splitmix_folds(n, count, key), "folds assigned by the SplitMix64 hash"
    elif settings.split == "auto" and covariance.kind == "newey_west":
        folds = rules.shifted_block_folds(n, count, rng) if repeat else rules.block_folds(n, count)
        gap = min(covariance.lags, n // (4 * count))
        kind = f"blocks of consecutive rows, with a gap of {gap} on each side"
    elif settings.split == "auto" and sample.clusters is not None:
        folds, kind = rules.cluster_folds(sample.clusters, strata, count, rng), "random folds of whole clusters"
    elif strata is not None:
        folds, kind = rules.stratified_folds(strata, count, rng), "stratified random folds"
    else:
        folds, kind = rules.permutation_folds(n, count, rng), "random folds"
    return Split(folds, (seed, repeat), sample.clusters, gap, kind)


def _strata(sample: Sample) -> Ints | None:
    """The combinations of the two-valued treatments and instruments."""
    two_valued = [
        column != column[0]
        for columns, variables in ((sample.z, sample.instruments), (sample.d, sample.treatments))
        for column, variable in zip(columns.T, variables, strict=True)
        if variable.level is not None
    ][:_MOST_STRATIFIERS]
    return np.packbits(two_valued, axis=0, bitorder="little")[0].astype(np.intp) if two_valued else None


def _check_enough(sample: Sample, settings: Settings) -> None:
    units, name = sample.n, "rows"
    if sample.clustering:
        units, name = len(sample.clustering.labels), f"clusters in '{sample.clustering.name}'"
    if units < settings.n_folds:
        raise NotEstimableError(
            f"There are {settings.n_folds:,} folds but only {units:,} {name}. Use fewer folds or more data.",
            [Fix(f"Use {units} folds", settings=(("n_folds", units),))] if units > 1 else [],
        )


def _check_given(given: Ints, settings: Settings) -> None:
    if given.max(axis=0).min() < 1:
        raise SettingError("The given folds put every row in the same fold. Cross-fitting needs at least 2 folds.")
    if settings.n_repeats not in (None, 1, given.shape[1]):
        raise SettingError(
            f"n_repeats is {settings.n_repeats}, but folds has {given.shape[1]} column(s). Give one for each repeat."
        )
