"""The rules by which rows are assigned to folds."""

import numpy as np

from orthofit.arrays import Ints


def permutation_folds(n: int, n_folds: int, rng: np.random.Generator) -> Ints:
    """Random folds whose sizes differ by at most one row."""
    folds = np.empty(n, dtype=np.intp)
    folds[rng.permutation(n)] = block_folds(n, n_folds)
    return folds


def block_folds(n: int, n_folds: int) -> Ints:
    """Consecutive blocks; the first n mod K have one row more."""
    return np.repeat(np.arange(n_folds), n // n_folds + (np.arange(n_folds) < n % n_folds))


def time_folds(times: Ints, n_folds: int, shift: int = 0) -> Ints:
    """Blocks of consecutive periods. A shift moves their boundaries, so that one of them wraps around the ends."""
    ranks = np.cumsum(np.bincount(times) > 0) - 1
    return np.roll(block_folds(int(ranks[-1]) + 1, n_folds), shift)[ranks[times]]


def splitmix_folds(n: int, n_folds: int, seed: int) -> Ints:
    """Rank the rows by the SplitMix64 hash of seed XOR row, and deal them out in turn."""
    key = (np.arange(n, dtype=np.uint64) ^ np.uint64(seed % 2**64)) + np.uint64(0x9E3779B97F4A7C15)
    key = (key ^ (key >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    key = (key ^ (key >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return _dealt(np.argsort(key ^ (key >> np.uint64(31))), n_folds)


def stratified_folds(strata: Ints, n_folds: int, rng: np.random.Generator) -> Ints:
    """Every stratum is spread evenly. Renumbering the strata changes nothing."""
    shuffled = rng.permutation(len(strata))
    first_seen = np.array([np.argmax(strata == stratum) for stratum in range(strata.max() + 1)])
    order = np.argsort(np.argsort(first_seen)).astype(np.uint8)[strata[shuffled]]
    return _dealt(shuffled[np.argsort(order, kind="stable")], n_folds)


def cluster_folds(clusters: Ints, strata: Ints | None, n_folds: int, rng: np.random.Generator) -> Ints:
    """Whole clusters, spread evenly among those wholly in one stratum and among the mixed ones."""
    sizes = np.bincount(clusters)
    if strata is None:
        return permutation_folds(len(sizes), n_folds, rng)[clusters]
    own = np.empty(len(sizes), np.intp)
    own[clusters] = strata
    if strata.max() > 1 and (own[clusters] == strata).all():
        return stratified_folds(own, n_folds, rng)[clusters]
    inside = np.bincount(clusters, strata == strata[0])
    return stratified_folds((inside > 0).astype(np.intp) + (inside == sizes), n_folds, rng)[clusters]


def _dealt(order: Ints, n_folds: int) -> Ints:
    folds = np.empty(len(order), dtype=np.intp)
    folds[order] = np.arange(len(order)) % n_folds
    return folds
