"""Binning and the split search, against scikit-learn's exact trees."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeRegressor

from orthofit.learners.trees.binning import bin_controls
from orthofit.learners.trees.deep import Limits, grow_deep
from orthofit.learners.trees.shallow import grow_shallow
from orthofit.learners.trees.splits import Grid, pack


def leaf_means(leaf, weights, y):
    return np.bincount(leaf, weights * y)[leaf] / np.bincount(leaf, weights)[leaf]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("depth", [1, 3, 6])
@pytest.mark.parametrize("weighted", [False, True])
def test_trees_on_a_few_levels_are_the_exact_greedy_trees(seed, depth, weighted):
    rng = np.random.default_rng(seed)
    x = rng.integers(0, 12, (800, 4)).astype(float)
    y = np.sin(x[:, 0]) * x[:, 1] + rng.standard_normal(800)
    weights = rng.uniform(0.7, 1.3, 800) if weighted else np.ones(800)
    least = 1 if weighted else 7
    exact = DecisionTreeRegressor(max_depth=depth, min_samples_leaf=least).fit(x, y, weights).predict(x)
    _, codes = bin_controls(x)
    rows, sums = np.arange(800), (weights[None], (weights * y)[None])

    shallow, _ = grow_shallow(codes[:, None], *pack(*sums, least), depth, Grid(4, seed))
    np.testing.assert_allclose(leaf_means(shallow.leaves(codes)[0], weights, y), exact)

    deep, leaf = grow_deep(codes, rows[None], *sums, Limits(depth, least, 4), rng)
    np.testing.assert_allclose(leaf_means(leaf[0], weights, y), exact)
    np.testing.assert_array_equal(deep.leaves(codes, rows), leaf)


def test_bins_keep_order_and_drop_what_is_redundant():
    values = np.random.default_rng(0).lognormal(size=5000)
    bins, codes = bin_controls(np.column_stack([np.ones(5000), values, -np.log(values)]))
    assert len(codes) == 1
    assert len(np.unique(codes)) > 230
    steps = np.diff(codes[0, np.argsort(values)].astype(int))
    assert np.all(steps >= 0) or np.all(steps <= 0)
    beyond = bins.encode(np.array([[1, -1e300, 0], [1, 1e300, 0]]))
    assert sorted(beyond[0]) == [codes.min(), codes.max()]


def test_neighbouring_floats_stay_apart():
    values = 1 + np.finfo(float).eps * np.arange(5)
    assert len(np.unique(bin_controls(values[:, None])[1])) == 5
