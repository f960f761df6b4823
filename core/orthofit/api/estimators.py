"""The double machine learning estimators."""

import secrets
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, fields
from typing import TYPE_CHECKING, Any

import numpy as np

from orthofit.api.result import DMLResult
from orthofit.arrays import Ints
from orthofit.checks.guarded import estimate
from orthofit.data.inputs import aligned, sample_from
from orthofit.data.sample import Sample
from orthofit.engine.settings import Settings
from orthofit.learners.catalogue import recipe_for
from orthofit.models.base import Model
from orthofit.models.interactive import DEFAULT_CLIP, Interactive, LocalAverage
from orthofit.models.partially_linear import PartiallyLinear, PartiallyLinearIV
from orthofit.options import check_between
from orthofit.work import Progress, complete

if TYPE_CHECKING:
    from concurrent.futures import Executor


@dataclass(eq=False)
class CrossFitted:
    """The options that the estimators share. `alpha` is the significance level, never a penalty."""

    n_folds: int = 5
    learner: Any = "auto"
    alpha: float = 0.05
    random_state: int | None = 42
    learner_kwargs: Mapping[str, Any] | None = None
    _: KW_ONLY
    n_repeats: int | None = None
    treatment_learner: Any = None
    split: str = "auto"
    vcov: str | None = None
    lags: int | None = None
    progress: Progress | None = None
    executor: "Executor | None" = None

    def __post_init__(self) -> None:
        self._settings()

    def _model(self) -> Model:
        return PartiallyLinear()

    def _settings(self) -> Settings:
        check_between("alpha, the significance level,", self.alpha, 0, 1)
        learner = recipe_for(self.learner, self.learner_kwargs)
        return Settings(
            self._model(),
            learner,
            learner if self.treatment_learner is None else recipe_for(self.treatment_learner),
            self.n_folds,
            secrets.randbelow(2**31) if self.random_state is None else self.random_state,
            self.n_repeats,
            self.split,
            self.vcov,
            self.lags,
            1 - self.alpha,
        )

    def _fit(self, sample: Sample, folds: Any) -> DMLResult:
        work = estimate(sample, self._settings(), fold_codes(folds, sample))
        return DMLResult(complete(work, self.executor, self.progress))


def fold_codes(folds: Any, sample: Sample) -> Ints | None:
    if folds is None:
        return None
    return np.column_stack([each.as_category().values for each in aligned(folds, sample, "folds")]).astype(np.intp)


@dataclass(eq=False)
class DoubleMLPLR(CrossFitted):
    """Partially linear regression, for one treatment or several."""

    def fit(self, Y: Any, D: Any, X: Any, *, clusters: Any = None, weights: Any = None, folds: Any = None) -> DMLResult:
        return self._fit(sample_from(Y, D, X, clusters=clusters, weights=weights), folds)


@dataclass(eq=False)
class DoubleMLIRM(DoubleMLPLR):
    """The doubly robust effect of a two-valued treatment: "ate", "att", "overlap" or "trimmed"."""

    estimand: str = "ate"
    clip: float = DEFAULT_CLIP

    def _model(self) -> Model:
        return Interactive(self.clip, self.estimand)


@dataclass(eq=False)
class DoubleMLIV(CrossFitted):
    """Partially linear regression with one or more instruments."""

    def _model(self) -> Model:
        return PartiallyLinearIV()

    def fit(
        self, Y: Any, D: Any, X: Any, *, Z: Any, clusters: Any = None, weights: Any = None, folds: Any = None
    ) -> DMLResult:
        return self._fit(sample_from(Y, D, X, Z=Z, clusters=clusters, weights=weights), folds)


@dataclass(eq=False)
class DoubleMLLATE(DoubleMLIV):
    """The effect on compliers, for a two-valued treatment and instrument."""

    clip: float = DEFAULT_CLIP

    def _model(self) -> Model:
        return LocalAverage(self.clip)


def dml_plr(
    Y: Any,
    D: Any,
    X: Any,
    n_folds: int = 5,
    learner: Any = "auto",
    alpha: float = 0.05,
    random_state: int | None = 42,
    *,
    clusters: Any = None,
    weights: Any = None,
    folds: Any = None,
    **options: Any,
) -> DMLResult:
    """`DoubleMLPLR(...).fit(...)` in one call. Keywords that the class does not take go to the learner."""
    own = {each.name: options.pop(each.name) for each in fields(DoubleMLPLR) if each.name in options}
    learner_kwargs = {**(own.pop("learner_kwargs", None) or {}), **options}
    estimator = DoubleMLPLR(n_folds, learner, alpha, random_state, learner_kwargs, **own)
    return estimator.fit(Y, D, X, clusters=clusters, weights=weights, folds=folds)
