"""The choice of folds for a sample."""

from functools import partial

import numpy as np

from orthofit.arrays import Ints
from orthofit.data.sample import Sample
from orthofit.errors import Fix, NotEstimableError, SettingError, counted
from orthofit.inference.covariance import covariance_for
from orthofit.learners.split import Split, no_split
from orthofit.sampling import folds as rules
from orthofit.sampling.design import INDEPENDENT_ROWS
from orthofit.spec.specification import Specification


def splits_for(sample: Sample, spec: Specification, given: Ints | None = None) -> list[Split]:
    """One split for each repeat. `given` is rows × repeats of fold numbers from 0."""
    spec.covariance(sample)  # Refuses a covariance that the sample cannot have, before any work is done.
    if not spec.model.cross_fitted:
        return [no_split(sample.n, spec.crossfit.seed, sample.clusters)]
    if given is not None:
        if given.max(axis=0).min() < 1:
            raise SettingError("The given folds put every row in the same fold. Cross-fitting needs at least 2 folds.")
        return [Split(column, (spec.crossfit.seed, repeat), sample.clusters) for repeat, column in enumerate(given.T)]
    whole = sample.clustering if spec.model.fold_groups(sample)[0] is not None else None
    units, noun, where = (len(whole.labels), "cluster", f" in '{whole.name}'") if whole else (sample.n, "row", "")
    _check_enough(units, noun, spec.crossfit.n_folds, where)
    return [drawn_split(sample, spec, repeat) for repeat in range(spec.crossfit.n_repeats or 1)]


def drawn_split(sample: Sample, spec: Specification, repeat: int) -> Split:
    """The split of one repeat, which depends on nothing but the seed and the repeat's number."""
    n, count, seed, rule = sample.n, spec.crossfit.n_folds, spec.crossfit.seed, spec.crossfit.split
    rng, covariance = np.random.default_rng([seed, repeat] if repeat else seed), spec.covariance(sample)
    clusters, strata = spec.model.fold_groups(sample)
    split = partial(Split, seed=(seed, repeat), clusters=clusters)
    if rule == "splitmix64":
        key = int(rng.integers(2**63, dtype=np.uint64)) if repeat else int(seed)
        return split(rules.splitmix_folds(n, count, key), kind="folds assigned by the SplitMix64 hash")
    if covariance.kind != "newey_west" and sample.sampling.is_series and sample.past:
        covariance = covariance_for(sample, None, None)  # A series keeps its folds under any standard errors.
    if rule == "blocks" or (rule == "auto" and covariance.kind == "newey_west"):
        times = sample.sampling.periods(n)
        periods, reach = len(np.unique(times)), 0 if sample.leads is None else sample.leads.shape[1] - 1
        _check_enough(periods, "period", count)
        gap = min(max(covariance.lags, reach), periods // (4 * count))
        folds = rules.time_folds(times, count, int(rng.integers(periods)) if repeat else 0)
        kind = f"blocks of consecutive periods, with a gap of {gap} on each side"
        return split(folds, gap=gap, times=times, kind=kind, on_straight_lines=rule == "auto")
    if rule != "auto":
        return split(rules.permutation_folds(n, count, rng), kind="random folds")
    sampling = INDEPENDENT_ROWS if clusters is None else sample.sampling
    if len(sampling.clusterings) > 1:
        count = min(count, *(len(each.labels) for each in sampling.clusterings))
        first, second = sampling.folds(n, None, count, rng)
        cells, folds = np.unique(first * count + second, return_inverse=True)
        kind = "folds that share neither kind of cluster with their training rows (Chiang et al. 2022)"
        return split(folds, cells=np.column_stack(np.divmod(cells, count)), kind=kind)
    (folds,) = sampling.folds(n, strata, count, rng)
    if sampling.clusterings:
        return split(folds, kind="random folds of whole clusters")
    return split(folds, kind="random folds" if strata is None else "stratified random folds")


def _check_enough(units: int, noun: str, n_folds: int, where: str = "") -> None:
    if units < n_folds:
        raise NotEstimableError(
            f"There are {n_folds:,} folds but only {counted(units, noun)}{where}. Use fewer folds or more data.",
            [Fix(f"Use {units} folds", settings=(("n_folds", units),))] if units > 1 else [],
        )
