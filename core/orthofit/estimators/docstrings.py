"""The passages that the estimators' docstrings share."""

import inspect
from typing import TypeVar

T = TypeVar("T")

_PASSAGES = {
    "{shared}": """n_folds : int, default 5
    Each fold is predicted by models that were trained on the others.
learner : str, list or estimator, default "auto"
    How the controls predict the outcome and the treatment: a name such as "lasso" or "boosting", a list of
    learners to stack, or anything with `fit` and `predict`.
alpha : float, default 0.05
    One minus the confidence level.
random_state : int or None, default 42
    Fixes the folds. With None a seed is drawn, and the result records it.
learner_kwargs : mapping, optional
    The learner's own options.
n_repeats : int, optional
    The median of this many splits is reported. Unset, "auto" repeats until the result settles, and others split once.
treatment_learner : str, list or estimator, optional
    A different learner for treatments and instruments.
split : {"auto", "permutation", "splitmix64", "blocks"}, default "auto"
    How folds are drawn. Automatic ones balance the arms, keep clusters whole and respect time.
vcov : {"jackknife", "hc0", "hc1", "cluster", "newey_west"}, optional
    The standard errors. Unset, a jackknife over rows or clusters, or Newey–West for a time series.
lags : int, optional
    For Newey–West, which it selects if given alone.
conventions : {"orthofit", "peers"}, optional
    With "peers", propensities are clipped and subgroups are estimated as in DoubleML. Unset, that is chosen only for
    a fit that has both your own `folds` and one of the textbook covariances, which is how a peer is reproduced.
as_stated : bool, default False
    Whether to leave the rows unclustered even if the controls show that they come in groups.
progress : callable, optional
    Told how far the fit has come.
executor : concurrent.futures.Executor, optional
    Shares the fits among its workers, without changing the result.""",
    "{clip}": """clip : float, default 0.01
    Keeps learned propensities this far from 0 and 1.
accept_poor_overlap : bool, default False
    Whether to give an estimate, with a warning, where overlap fails so badly that its interval may not cover.""",
    "{randomised}": """randomised : bool, default False
    Whether the arms were drawn at random. Their chances are then their shares within any `blocks`, periods of
    `time` and `fixed_effects`, and are not learned. Errors are clustered by any `unit`.""",
    "{data}": """Y : array-like of shape (rows,)
    The outcome.
D : array-like of shape (rows,) or (rows, treatments)
    The treatment: numbers, or levels that are compared with a reference.
X : array-like of shape (rows, controls), optional
    The controls. Text and categories become indicators.
clusters : array-like of shape (rows,) or (rows, 2), optional
    Labels of rows that belong together, in one way or two. Folds keep them whole.
weights : array-like of shape (rows,), optional
    Sampling weights, used in the learners, the score and the variance.
folds : array-like of shape (rows,) or (rows, repeats), optional
    The fold in which each row is held out, in place of drawn ones.
fixed_effects : array-like of shape (rows,) or (rows, effects), optional
    Categories within whose levels rows are compared.""",
    "{returns}": """Returns
-------
DMLResult
    The estimates, with their intervals, findings, tables and plots.""",
    "{estimator}": """The estimator holds only settings. Its `fit` takes the data and returns a `DMLResult`.

Parameters
----------""",
    "{example}": """Examples
--------
>>> import numpy as np
>>> x, u, v = np.random.default_rng(0).normal(size=(3, 2000))""",
}


def documented(item: T) -> T:
    """Write into a docstring the passages that it names in braces."""
    text = inspect.cleandoc(item.__doc__ or "")
    for name, passage in _PASSAGES.items():
        text = text.replace(name, passage)
    item.__doc__ = text
    return item
