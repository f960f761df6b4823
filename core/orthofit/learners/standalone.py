"""The linear learners as ordinary objects with `fit` and `predict`."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self

import numpy as np

from orthofit.arrays import Floats
from orthofit.data.frames import split_columns
from orthofit.data.inputs import encoded_like, regression_inputs
from orthofit.folds import no_split
from orthofit.learners.base import Learner, Training
from orthofit.learners.linear.lasso import Lasso
from orthofit.learners.linear.ridge import Ridge
from orthofit.learners.logistic.penalised import LogisticLasso


@dataclass(eq=False)
class Standalone:
    """After `fit`: `coef_` and `intercept_` on the original scale, and the penalty `alpha_`."""

    engine: ClassVar[type[Learner]]

    def __post_init__(self) -> None:
        self.learner()
        self._fit: Any = None
        self.coef_: Floats | None = None
        self.intercept_: float | None = None
        self.alpha_: float | None = None

    def learner(self) -> Learner:
        return self.engine(**{each.name: getattr(self, each.name) for each in fields(self)})

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        sample, columns = regression_inputs(X, y, sample_weight)
        self._sources = [name for name, _ in split_columns(X, "X")]
        self._variables = columns.variables
        sets = no_split(sample.n).training_sets(None if sample.weights is None else sample.weights > 0)
        training = Training(columns.matrix, sample.y[:, None], sets, sample.weights)
        self._fit = self.learner().fit_sets(training)[0][0]
        self.coef_, self.intercept_, self.alpha_ = (
            self._fit.coef,
            self._fit.intercept,
            self._fit.tuning.penalty,
        )
        return self

    def predict(self, X: Any) -> Floats:
        x = self._checked(X)
        return self._fit.predict(x)

    def _checked(self, X: Any) -> Floats:
        if self.coef_ is None:
            raise RuntimeError(f"{type(self).__name__} is not fitted yet: call fit before predict.")
        return encoded_like(X, self._variables, self._sources)


@dataclass(eq=False)
class LassoCoordinateDescent(Standalone):
    """The lasso on standardised columns; `criterion` ("bic", "aic" or "cv") chooses `alpha` if it is not given."""

    alpha: float | None = None
    max_iter: int = 1000
    tol: float = 1e-5
    n_alphas: int = 50
    eps: float = 1e-3
    criterion: str = "bic"
    fit_intercept: bool = True

    engine: ClassVar[type[Learner]] = Lasso


@dataclass(eq=False)
class LogisticCoordinateDescent(LassoCoordinateDescent):
    """The logistic lasso, for a target with two values. The coefficients give the log odds of the higher one."""

    engine = LogisticLasso

    def predict_proba(self, X: Any) -> Floats:
        """Rows × 2: the probabilities of the lower value and of the higher."""
        x = self._checked(X)
        chance = self._fit.chance(x)
        return np.column_stack([1 - chance, chance])

    def predict(self, X: Any) -> Floats:
        """The likelier value."""
        return np.where(self.predict_proba(X)[:, 1] >= 0.5, self._fit.high, self._fit.low)


@dataclass(eq=False)
class RidgeGCV(Standalone):
    """Ridge on standardised columns, with the penalty among `alphas` that generalised cross-validation prefers."""

    alphas: Sequence[float] | Floats | None = None
    fit_intercept: bool = True

    engine = Ridge
