"""The linear learners as ordinary objects with `fit` and `predict`."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self

import numpy as np

from orthofit.arrays import Floats, Matrix, Vector
from orthofit.data.frames import split_columns
from orthofit.data.inputs import encoded_like, regression_inputs
from orthofit.learners.base import Learner, Training
from orthofit.learners.linear.lasso import Lasso
from orthofit.learners.linear.ridge import Ridge
from orthofit.learners.logistic.penalised import LogisticLasso
from orthofit.learners.split import no_split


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
        """The learner that these parameters describe, as the engine uses it."""
        return self.engine(**{each.name: getattr(self, each.name) for each in fields(self)})

    def fit(self, X: Matrix, y: Vector, sample_weight: Vector | None = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array-like or data frame
            Rows × columns.
        y : array-like
            The target.
        sample_weight : array-like, optional
            A weight for each row.

        Returns
        -------
        self
            The fitted model.
        """
        sample, columns = regression_inputs(X, y, sample_weight)
        self._sources = [name for name, _ in split_columns(X, "X")]
        self._variables = columns.variables
        sets = no_split(sample.n).training_sets(sample.row_weights > 0)
        training = Training(columns.matrix, sample.y[:, None], sets, sample.weights)
        self._fit = self.learner().fit_sets(training)[0][0]
        self.coef_, self.intercept_ = self._fit.coef, self._fit.intercept
        self.alpha_ = self._fit.tuning.penalty
        return self

    def predict(self, X: Matrix) -> Floats:
        """Predict the target.

        Parameters
        ----------
        X : array-like or data frame
            New rows. A frame's columns are matched by name.

        Returns
        -------
        ndarray
            A prediction for each row.
        """
        x = self._checked(X)
        return self._fit.predict(x)

    def _checked(self, X: Any) -> Floats:
        if self.coef_ is None:
            raise RuntimeError(f"{type(self).__name__} is not fitted yet: call fit before predict.")
        return encoded_like(X, self._variables, self._sources)


@dataclass(eq=False)
class LassoCoordinateDescent(Standalone):
    """The lasso on standardised columns.

    Parameters
    ----------
    alpha : float, optional
        The penalty. By default it is tuned.
    max_iter : int, default 1000
        The most sweeps in the final polish.
    tol : float, default 1e-5
        The tolerance of that polish.
    n_alphas : int, default 50
        The number of penalties tried.
    eps : float, default 1e-3
        The smallest of those over the largest.
    criterion : {"bic", "aic", "cv"}, default "bic"
        How the penalty is chosen.
    fit_intercept : bool, default True
        Without it, nothing is centred or scaled.

    Attributes
    ----------
    coef_ : ndarray
        The slopes, on the original scale.
    intercept_ : float
        The constant.
    alpha_ : float
        The penalty used.
    """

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
    """The logistic lasso, for a target with two values. The coefficients give the log odds of the higher one.

    It takes the parameters of `LassoCoordinateDescent`.
    """

    engine = LogisticLasso

    def predict_proba(self, X: Matrix) -> Floats:
        """The probabilities of the lower value and of the higher.

        Parameters
        ----------
        X : array-like of shape (n, p)
            With the columns that it was fitted on.

        Returns
        -------
        ndarray of shape (n, 2)
        """
        x = self._checked(X)
        chance = self._fit.chance(x)
        return np.column_stack([1 - chance, chance])

    def predict(self, X: Matrix) -> Floats:
        """The likelier value.

        Parameters
        ----------
        X : array-like of shape (n, p)
            With the columns that it was fitted on.

        Returns
        -------
        ndarray of shape (n,)
        """
        return np.where(self.predict_proba(X)[:, 1] >= 0.5, self._fit.high, self._fit.low)


@dataclass(eq=False)
class RidgeGCV(Standalone):
    """Ridge on standardised columns, with the penalty among `alphas` that generalised cross-validation prefers.

    Parameters
    ----------
    alphas : sequence of float, optional
        The penalties tried. By default, 100 from 1e-4 to 1e6.
    fit_intercept : bool, default True
        Without it, nothing is centred or scaled.

    Attributes
    ----------
    coef_ : ndarray
        The slopes, on the original scale.
    intercept_ : float
        The constant.
    alpha_ : float
        The penalty used.

    Examples
    --------
    >>> model = RidgeGCV(alphas=[1e-6]).fit([[0], [1], [2], [3]], [1, 3, 5, 7])
    >>> round(float(model.coef_[0]), 3)
    2.0
    """

    alphas: Sequence[float] | Floats | None = None
    fit_intercept: bool = True

    engine = Ridge
