"""Two estimators that choose their covariance after the fit."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from orthofit.api.result import DMLResult
from orthofit.checks.guarded import estimate
from orthofit.checks.support import check_clusters_vary
from orthofit.data.inputs import aligned_clusters, sample_from
from orthofit.engine.fitting import learner_inputs
from orthofit.engine.settings import Settings
from orthofit.errors import SettingError
from orthofit.inference.covariance import CLUSTERED, covariance_kind
from orthofit.learners.base import Training
from orthofit.learners.catalogue import recipe_for
from orthofit.learners.linear.least_squares import least_squares
from orthofit.models.partially_linear import PartiallyLinear
from orthofit.work import complete


class _Front:
    _result: DMLResult | None = None

    @property
    def result(self) -> DMLResult:
        """The full result, with HC1 standard errors."""
        if self._result is None:
            raise RuntimeError(f"{type(self).__name__} is not fitted yet: call fit first.")
        return self._result

    def _fit(self, y: Any, d: Any, x: Any, settings: Settings) -> Self:
        sample = sample_from(y, d, x)
        if len(sample.treatments) > 1:
            raise SettingError(f"{type(self).__name__} takes one treatment. DoubleMLPLR takes several.")
        self._result = DMLResult(complete(estimate(sample, settings)))
        return self

    def _extras(self) -> dict[str, Any]:
        raise NotImplementedError

    def summary(self, vcov: str | None = None, lags: int | None = None, clusters: Any = None) -> dict[str, Any]:
        """`vcov` is "vanilla" or "hc0", "hc1" (the default), "newey_west", "cluster" or "jackknife"."""
        estimation = self.result.estimation
        implied = estimation.sample.clustering is not None and lags is None and vcov in (None, "cluster")
        kind = covariance_kind(vcov, lags, clusters is not None or implied, "hc1")
        if clusters is not None:
            if kind not in CLUSTERED:
                raise SettingError(f"vcov={vcov!r} would ignore the clusters. Leave one of them out.")
            clustered = replace(estimation.sample, clustering=aligned_clusters(clusters, estimation.sample))
            check_clusters_vary(clustered)
            estimation = estimation.restated(sample=clustered)
        estimates = estimation.with_inference(estimation.settings.level, kind, lags).estimates
        return {
            "coef": float(estimates.theta[0]),
            "se": float(estimates.se[0]),
            "vcov": estimates.vcov,
            **self._extras(),
        }


@dataclass(eq=False)
class PartiallyLinearDML(_Front):
    """Ridge nuisances on SplitMix64 folds. A penalty or grid applies to raw columns; with none, one is tuned."""

    penalty: Any = None
    cv: int = 5
    n_folds: int = 5
    seed: int = 42

    def __post_init__(self) -> None:
        self._settings()

    def _settings(self) -> Settings:
        ridge = recipe_for("ridge_cv", {"penalty": self.penalty, "cv": self.cv})
        return Settings(PartiallyLinear(), ridge, ridge, self.n_folds, self.seed, split="splitmix64", vcov="hc1")

    def fit(self, y: Any, d: Any, x: Any) -> Self:
        return self._fit(y, d, x, self._settings())

    def _extras(self) -> dict[str, Any]:
        learned = self.result.estimation.predictions[0]
        return {
            f"{role}_penalties": np.array([tuning.penalty for tuning in learned[key].members[0].tunings])
            for role, key in (("outcome", "y"), ("treatment", "d0"))
        }


class EPLM(_Front):
    """The Robins–Newey estimator, with a linear model of the treatment and no sample splitting."""

    def fit(self, y: Any, d: Any, w: Any) -> Self:
        ols = recipe_for("ols")
        self._fit(y, d, w, Settings(PartiallyLinear(), ols, ols, cross_fit=False))
        fitted = self.result.estimation
        x, (rows,) = learner_inputs(fitted.sample, fitted.settings), fitted.splits[0].training_sets()
        (fit,) = least_squares(Training(x, fitted.nuisances["d0"].unknown[:, None], [rows]), rows)
        self._nuisance_coef = np.append(fit.intercept, fit.coef)
        return self

    def _extras(self) -> dict[str, Any]:
        return {"nuisance_coef": self._nuisance_coef.copy()}
