"""The choice of folds for a sample."""

import numpy as np

from orthofit import folds as rules
from orthofit.arrays import Ints
from orthofit.data.sample import Sample
from orthofit.errors import Fix, NotEstimableError, SettingError
from orthofit.folds import Split
from orthofit.spec import Specification

_MOST_STRATIFIERS = 7


def splits_for(sample: Sample, spec: Specification, given: Ints | None = None) -> list[Split]:
    """One split for each repeat. `given` is rows × repeats of fold numbers from 0."""
    spec.covariance(sample)  # Refuses a covariance that the sample cannot have, before any work is done.
    if not spec.model.cross_fitted:
        return [rules.no_split(sample.n, spec.crossfit.seed, sample.clusters)]
    if given is not None:
        _check_given(given, spec)
        return [Split(column, (spec.crossfit.seed, repeat), sample.clusters) for repeat, column in enumerate(given.T)]
    _check_enough(sample, spec)
    return [drawn_split(sample, spec, repeat) for repeat in range(spec.crossfit.n_repeats or 1)]


def drawn_split(sample: Sample, spec: Specification, repeat: int) -> Split:
    n, count, seed = sample.n, spec.crossfit.n_folds, spec.crossfit.seed
    rng, gap = np.random.default_rng([seed, repeat] if repeat else seed), None
    strata = _strata(sample) if spec.crossfit.split == "auto" else None
    if spec.crossfit.split == "splitmix64":
        key = int(rng.integers(2**63, dtype=np.uint64)) if repeat else int(seed)
        folds, kind = rules.splitmix_folds(n, count, key), "folds assigned by the SplitMix64 hash"
    elif spec.crossfit.split == "auto" and spec.inference.vcov == "newey_west":
        folds = rules.shifted_block_folds(n, count, rng) if repeat else rules.block_folds(n, count)
        gap = min(spec.covariance(sample).lags, n // (4 * count))
        kind = f"blocks of consecutive rows, with a gap of {gap} on each side"
    elif spec.crossfit.split == "auto" and sample.clusters is not None:
        folds, kind = rules.cluster_folds(sample.clusters, strata, count, rng), "random folds of whole clusters"
    elif strata is not None:
        folds, kind = rules.stratified_folds(strata, count, rng), "stratified random folds"
    else:
        folds, kind = rules.permutation_folds(n, count, rng), "random folds"
    return Split(folds, (seed, repeat), sample.clusters, gap, kind)


def _strata(sample: Sample) -> Ints | None:
    """The combinations of the two-valued treatments and instruments."""
    observed = sample.observed("instrument", "treatment")
    two_valued = [each.values != each.values[0] for each in observed if each.variable.level is not None]
    two_valued = two_valued[:_MOST_STRATIFIERS]
    return np.packbits(two_valued, axis=0, bitorder="little")[0].astype(np.intp) if two_valued else None


def _check_enough(sample: Sample, spec: Specification) -> None:
    units, name = sample.n, "rows"
    if sample.clustering:
        units, name = len(sample.clustering.labels), f"clusters in '{sample.clustering.name}'"
    if units < spec.crossfit.n_folds:
        raise NotEstimableError(
            f"There are {spec.crossfit.n_folds:,} folds but only {units:,} {name}. Use fewer folds or more data.",
            [Fix(f"Use {units} folds", settings=(("n_folds", units),))] if units > 1 else [],
        )


def _check_given(given: Ints, spec: Specification) -> None:
    if given.max(axis=0).min() < 1:
        raise SettingError("The given folds put every row in the same fold. Cross-fitting needs at least 2 folds.")
    if spec.crossfit.n_repeats not in (None, 1, given.shape[1]):
        raise SettingError(
            f"n_repeats is {spec.crossfit.n_repeats}, but folds has {given.shape[1]} column(s). Give one for each "
            "repeat."
        )
