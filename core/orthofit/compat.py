"""Two estimators that choose their covariance after the fit."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from orthofit.checks.support import check_clusters_vary
from orthofit.crossfit import OUTCOME, TREATMENT
from orthofit.data.inputs import aligned_clusters, sample_from
from orthofit.engine.fitting import learner_inputs
from orthofit.errors import SettingError
from orthofit.fit import fit
from orthofit.inference.covariance import CLUSTERED
from orthofit.learners.base import Training
from orthofit.learners.catalogue import learner_spec
from orthofit.learners.linear.least_squares import least_squares
from orthofit.result import DMLResult
from orthofit.spec import DEFAULT, PRESETS, Inference, Specification
from orthofit.work import complete


class _Front:
    _result: DMLResult | None = None

    @property
    def result(self) -> DMLResult:
        """The full result, with HC1 standard errors."""
        if self._result is None:
            raise RuntimeError(f"{type(self).__name__} is not fitted yet: call fit first.")
        return self._result

    def _fit(self, y: Any, d: Any, x: Any, spec: Specification) -> Self:
        sample = sample_from(y, d, x)
        if len(sample.treatments) > 1:
            raise SettingError(f"{type(self).__name__} takes one treatment. DoubleMLPLR takes several.")
        self._result = complete(fit(spec, sample))
        return self

    def _extras(self) -> dict[str, Any]:
        raise NotImplementedError

    def summary(self, vcov: str | None = None, lags: int | None = None, clusters: Any = None) -> dict[str, Any]:
        """`vcov` is "vanilla" or "hc0", "hc1" (the default), "newey_west", "cluster" or "jackknife"."""
        result = self.result
        if clusters is not None:
            if vcov is not None and Inference(vcov=vcov).vcov not in CLUSTERED:
                raise SettingError(f"vcov={vcov!r} would ignore the clusters. Leave one of them out.")
            result = result.restated(
                sample=replace(result.sample, clustering=aligned_clusters(clusters, result.sample))
            )
            check_clusters_vary(result.sample)
        usual = None if lags is not None else "cluster" if result.sample.clustering else "hc1"
        estimates = result.with_inference(vcov=vcov or usual, lags=lags).estimates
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
        self._spec()

    def _spec(self) -> Specification:
        ridge = learner_spec("ridge_cv", {"penalty": self.penalty, "cv": self.cv})
        preset = PRESETS["PartiallyLinearDML"] | {"learner": ridge}
        return DEFAULT.changed(**preset | {"n_folds": self.n_folds, "seed": self.seed})

    def fit(self, y: Any, d: Any, x: Any) -> Self:
        return self._fit(y, d, x, self._spec())

    def _extras(self) -> dict[str, Any]:
        learned = self.result.predictions[0]
        return {
            f"{key.role}_penalties": np.array([tuning.penalty for tuning in learned[key].members[0].tunings])
            for key in (OUTCOME, TREATMENT)
        }


class EPLM(_Front):
    """The Robins–Newey estimator, with a linear model of the treatment and no sample splitting."""

    def fit(self, y: Any, d: Any, w: Any) -> Self:
        fitted = self._fit(y, d, w, DEFAULT.changed(model="eplm")).result
        x, (rows,) = learner_inputs(fitted.sample, fitted.spec), fitted.splits[0].training_sets()
        (line,) = least_squares(Training(x, fitted.nuisances[TREATMENT].unknown[:, None], [rows]), rows)
        self._nuisance_coef = np.append(line.intercept, line.coef)
        return self

    def _extras(self) -> dict[str, Any]:
        return {"nuisance_coef": self._nuisance_coef.copy()}
