"""Learners by name, and the reading of a user's `learner` argument."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Protocol, TypeAlias

from orthofit.errors import SettingError, quoted
from orthofit.learners.adapter import Adapter, is_instance
from orthofit.learners.auto.stack import Auto
from orthofit.learners.base import Learner
from orthofit.learners.flexible import FlexibleLasso, LogisticFlexibleLasso
from orthofit.learners.learner_spec import LearnerSpec, Single, Stack
from orthofit.learners.linear.lasso import Lasso
from orthofit.learners.linear.least_squares import LeastSquares
from orthofit.learners.linear.ridge import Ridge, RidgeCV
from orthofit.learners.logistic.newton import Logit
from orthofit.learners.logistic.penalised import LogisticLasso, LogisticPostLasso, LogisticRidge, LogisticRidgeCV
from orthofit.learners.post_lasso import PostLasso
from orthofit.learners.standalone import Standalone
from orthofit.learners.trees.boosting import Boosting
from orthofit.learners.trees.forest import Forest


@dataclass(frozen=True)
class Entry:
    label: str
    description: str
    for_means: Callable[..., Learner | LearnerSpec]
    for_probabilities: Callable[..., Learner] | None = None
    """Left out where the same learner does both."""


CATALOGUE = {
    "auto": Entry("Automatic", "A blend of linear, smooth and tree learners, weighted by held-out fit.", Auto),
    "lasso": Entry("Lasso", "Straight-line effects of the controls, keeping those that matter.", Lasso, LogisticLasso),
    "post_lasso": Entry(
        "Post-lasso", "Least squares on the controls that the lasso keeps.", PostLasso, LogisticPostLasso
    ),
    "flexible_lasso": Entry(
        "Flexible lasso",
        "The lasso with curves, steps and products of the controls added.",
        FlexibleLasso,
        LogisticFlexibleLasso,
    ),
    "ridge": Entry("Ridge", "Straight-line effects of all the controls, shrunk towards zero.", Ridge, LogisticRidge),
    "ridge_cv": Entry(
        "Ridge (cross-validated)", "Ridge with a given penalty, or one chosen by inner folds.", RidgeCV, LogisticRidgeCV
    ),
    "ols": Entry("Least squares", "Straight-line effects of all the controls, with no penalty.", LeastSquares, Logit),
    "logit": Entry("Logit", "Logistic regression with no penalty, for a column with two values.", Logit),
    "boosting": Entry(
        "Boosting", "Many small trees, each correcting the last; finds jumps and interactions.", Boosting
    ),
    "forest": Entry("Random forest", "An average of deep trees; finds jumps and interactions.", Forest),
}


class Trainable(Protocol):
    """A model of the user's own, such as one of scikit-learn's."""

    def fit(self, X: Any, y: Any, /) -> object: ...


LearnerChoice: TypeAlias = str | Trainable | Callable[..., Trainable] | LearnerSpec | Sequence["LearnerChoice"]
"""An alias, a model, its class or factory, or a list to stack."""

SYNONYMS = {"l1": "lasso", "l2": "ridge"}


def learner_spec(learner: Any, options: Mapping[str, Any] | None = None) -> LearnerSpec:
    """From an alias, a list to stack, or a class, factory or instance with `fit` and `predict`."""
    options = dict(options or {})
    if isinstance(learner, LearnerSpec):
        return learner
    if isinstance(learner, str):
        return _named(learner, options)
    if isinstance(learner, list | tuple):
        if options or not learner:
            raise SettingError("A list to stack needs at least one learner, and takes no learner options.")
        members = tuple(learner_spec(member) for member in learner)
        return Stack(" + ".join(each.name for each in members), members)
    return _custom(learner, options)


_signature = cache(inspect.signature)


def _named(alias: str, options: dict[str, Any]) -> LearnerSpec:
    entry = CATALOGUE.get(SYNONYMS.get(alias.lower(), alias.lower()))
    if entry is None:
        raise SettingError(f"There is no learner {alias!r}. The learners are {quoted(CATALOGUE, most=20)}.")
    accepted = _signature(entry.for_means).parameters
    if unknown := [name for name in options if name not in accepted]:
        takes = quoted(accepted, most=20) or "none"
        raise SettingError(f"The learner {alias!r} has no option {quoted(unknown)}. It takes {takes}.")
    built = entry.for_means(**options)
    if isinstance(built, LearnerSpec):
        return built
    return Single(alias, built, entry.for_probabilities(**options) if entry.for_probabilities else built)


def _custom(learner: Any, options: dict[str, Any]) -> LearnerSpec:
    if is_instance(learner):
        if options:
            raise SettingError("A learner instance is already set up, so it cannot also take learner_kwargs.")
    elif not callable(learner):
        raise TypeError(f"A learner needs fit and predict methods, and {type(learner).__name__} lacks them.")
    adapter = Adapter(learner, options)
    model = adapter.build()
    # A subclass may have changed fit or predict, so only the package's own classes skip the adapter.
    own = isinstance(model, Standalone) and type(model).__module__.startswith("orthofit.")
    chosen = model.learner() if own else adapter
    return Single(getattr(learner, "__name__", type(learner).__name__), chosen, chosen)
