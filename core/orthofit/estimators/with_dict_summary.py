"""Two estimators that choose their covariance after the fit."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from orthofit.arrays import Matrix, Vector
from orthofit.checks.roles import check_clusters_vary
from orthofit.crossfit.nuisances import OUTCOME, TREATMENT
from orthofit.data.inputs import aligned_clusters, sample_from
from orthofit.engine.fitting import learner_inputs
from orthofit.errors import SettingError
from orthofit.fit import fit
from orthofit.inference.covariance import CLUSTERED
from orthofit.learners.base import Training
from orthofit.learners.catalogue import learner_spec
from orthofit.learners.linear.least_squares import least_squares
from orthofit.result import DMLResult, fit_of
from orthofit.spec.settings import Inference
from orthofit.spec.specification import DEFAULT, PRESETS, Specification
from orthofit.work import complete


class _WithDictSummary:
    _result: DMLResult | None = None

    @property
    def result(self) -> DMLResult:
        """The full result, with HC1 standard errors."""
        if self._result is None:
            raise RuntimeError(f"{type(self).__name__} is not fitted yet: call fit first.")
        return self._result

    def _fit(self, y: Vector, d: Vector, x: Matrix | None, spec: Specification) -> Self:
        sample = sample_from(y, d, x)
        if len(sample.treatments) > 1:
            raise SettingError(f"{type(self).__name__} takes one treatment. DoubleMLPLR takes several.")
        self._result = DMLResult(complete(fit(spec, sample)))
        return self

    def _extras(self) -> dict[str, Any]:
        raise NotImplementedError

    def summary(
        self, vcov: str | None = None, lags: int | None = None, clusters: Vector | None = None
    ) -> dict[str, Any]:
        """The estimate under a covariance of your choice. Nothing is fitted again.

        Parameters
        ----------
        vcov : {"hc1", "hc0", "vanilla", "newey_west", "cluster", "jackknife"}, optional
            By default "hc1", or whichever `lags` or `clusters` imply. "vanilla" is "hc0".
        lags : int, optional
            For Newey–West.
        clusters : array-like, optional
            A label for each row.

        Returns
        -------
        dict
            `coef`, `se`, the 1 × 1 matrix `vcov`, and the estimator's own entries.
        """
        result = self.result
        if clusters is not None:
            if vcov is not None and Inference(vcov=vcov).vcov not in CLUSTERED:
                raise SettingError(f"vcov={vcov!r} would ignore the clusters. Leave one of them out.")
            sample = result.sample.clustered_by(
                aligned_clusters(clusters, result.sample), *result.sample.sampling.clusterings[1:]
            )
            result = DMLResult(fit_of(result).restated(sample=sample))
            check_clusters_vary(result.sample)
        if not vcov and lags is None:
            vcov = "cluster" if result.sample.clustering else "hc1"
        estimates = fit_of(result.with_inference(vcov=vcov, lags=lags)).estimates
        return {
            "coef": float(estimates.theta[0]),
            "se": float(estimates.se[0]),
            "vcov": estimates.vcov,
            **self._extras(),
        }


@dataclass(eq=False)
class PartiallyLinearDML(_WithDictSummary):
    """The partially linear coefficient, with ridge regressions on SplitMix64 folds.

    Its `summary` also has `outcome_penalties` and `treatment_penalties`, with one value for each fold.

    Parameters
    ----------
    penalty : float or sequence of float, optional
        The ridge penalty on the raw columns, or a grid to choose from. By default it is tuned on standardised columns.
    cv : int, default 5
        Inner folds, for choosing the penalty. A single penalty needs none.
    n_folds : int, default 5
        Folds for cross-fitting.
    seed : int, default 42
        Fixes the folds.

    Examples
    --------
    >>> x, d, noise = np.random.default_rng(0).normal(size=(3, 1000))
    >>> round(PartiallyLinearDML().fit(2 * d + x + noise, d, x).summary()["coef"], 1)
    2.0
    """

    penalty: float | Vector | None = None
    cv: int = 5
    n_folds: int = 5
    seed: int = 42

    def __post_init__(self) -> None:
        self._spec()

    def _spec(self) -> Specification:
        ridge = learner_spec("ridge_cv", {"penalty": self.penalty, "cv": self.cv})
        preset = PRESETS["PartiallyLinearDML"] | {"learner": ridge}
        return DEFAULT.changed(**preset | {"n_folds": self.n_folds, "seed": self.seed})

    def fit(self, y: Vector, d: Vector, x: Matrix | None) -> Self:
        """Estimate the effect of `d` on `y`.

        Parameters
        ----------
        y, d : array-like of shape (n,)
            The outcome and the treatment.
        x : array-like of shape (n, p)
            The controls.

        Returns
        -------
        self
        """
        return self._fit(y, d, x, self._spec())

    def _extras(self) -> dict[str, Any]:
        learned = self.result.predictions[0]
        return {
            f"{key.role}_penalties": np.array([tuning.penalty for tuning in learned[key].members[0].tunings])
            for key in (OUTCOME, TREATMENT)
        }


class EPLM(_WithDictSummary):
    """The Robins–Newey estimator, with a linear model of the treatment and no sample splitting.

    It equals least squares. Its `summary` also has `nuisance_coef`: the treatment's intercept and slopes.

    Examples
    --------
    >>> w, d, noise = np.random.default_rng(0).normal(size=(3, 1000))
    >>> round(EPLM().fit(2 * d + w + noise, d, w).summary("hc0")["coef"], 1)
    2.0
    """

    def fit(self, y: Vector, d: Vector, w: Matrix | None) -> Self:
        """Estimate the effect of `d` on `y`.

        Parameters
        ----------
        y, d : array-like of shape (n,)
            The outcome and the treatment.
        w : array-like of shape (n, p)
            The controls.

        Returns
        -------
        self
        """
        fitted = fit_of(self._fit(y, d, w, DEFAULT.changed(model="eplm")).result)
        x, (rows,) = learner_inputs(fitted.sample, fitted.spec), fitted.splits[0].training_sets()
        (line,) = least_squares(Training(x, fitted.nuisances[TREATMENT].unknown[:, None], [rows]), rows)
        self._nuisance_coef = np.append(line.intercept, line.coef)
        return self

    def _extras(self) -> dict[str, Any]:
        return {"nuisance_coef": self._nuisance_coef.copy()}
