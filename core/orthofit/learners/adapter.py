"""Any object with `fit` and `predict` as a learner."""

import copy
import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from orthofit.arrays import Floats
from orthofit.errors import SettingError
from orthofit.learners.base import Constant, Fit, Learner, Training, TrainingSet, Tuning


@dataclass(frozen=True, eq=False)
class Adapter(Learner):
    prototype: Any
    """An instance to copy, or a class or factory to call."""
    options: Mapping[str, Any]

    def build(self) -> Any:
        model = self.prototype if is_instance(self.prototype) else self.prototype(**self.options)
        if not is_instance(model):
            raise TypeError(f"A learner needs fit and predict methods, and {type(model).__name__} lacks them.")
        # Scikit-learn's clone forgets an earlier fit, which a warm start would carry into the held-out rows.
        return model.__sklearn_clone__() if hasattr(model, "__sklearn_clone__") else copy.deepcopy(model)

    @property
    def classifies(self) -> bool:
        return _only_classifies(self.build())

    def fit_sets(self, training: Training) -> list[list[Fit]]:
        return training.set_by_set(lambda rows: [self._fit(training, rows, target) for target in training.targets.T])

    def _fit(self, training: Training, rows: TrainingSet, target: Floats) -> Fit:
        model, y = self.build(), target[rows.rows]
        _seed(model, rows)
        weighting = {} if training.weights is None else {_weight_keyword(model): training.weights[rows.rows]}
        low, high = y.min(), y.max()
        classifies = hasattr(model, "predict_proba") and np.all((y == low) | (y == high))
        if not classifies and _only_classifies(model):
            raise SettingError(
                f"{type(model).__name__} is a classifier, but what it has to predict takes more than two values. "
                "Give a regressor as learner, and the classifier as treatment_learner."
            )
        if _gives_labels(model):
            raise SettingError(
                f"{type(model).__name__} predicts labels and has no predict_proba, but an effect needs probabilities. "
                "Use a classifier that has it, wrap this one in CalibratedClassifierCV, or give a regressor."
            )
        if classifies and low == high:
            return Constant(low)
        model.fit(training.x[rows.rows], (y == high).astype(int) if classifies else y, **weighting)
        return _Fitted(model, (low, high) if classifies else None)


def is_instance(candidate: Any) -> bool:
    predicts = hasattr(candidate, "predict") or hasattr(candidate, "predict_proba")
    return not isinstance(candidate, type) and hasattr(candidate, "fit") and predicts


def _only_classifies(model: Any) -> bool:
    """Scikit-learn's classifiers predict labels, not means; a class of one's own may do both jobs."""
    return hasattr(model, "predict_proba") and (hasattr(model, "get_params") or not hasattr(model, "predict"))


def _gives_labels(model: Any) -> bool:
    tags = (
        model.__sklearn_tags__() if hasattr(model, "__sklearn_clone__") and hasattr(model, "__sklearn_tags__") else None
    )
    kind = tags.estimator_type if tags else getattr(model, "_estimator_type", None)
    return kind == "classifier" and not hasattr(model, "predict_proba")


def _seed(model: Any, rows: TrainingSet) -> None:
    """An unseeded scikit-learn model would make the analysis's seed meaningless."""
    if hasattr(model, "get_params") and hasattr(model, "set_params"):
        options, seed = model.get_params(), int(rows.rng().integers(2**31 - 1))
        model.set_params(
            **{key: seed for key, value in options.items() if key.endswith("random_state") and value is None}
        )
        for splitter in options.values():
            if (
                hasattr(splitter, "split")
                and getattr(splitter, "shuffle", True)
                and getattr(splitter, "random_state", 0) is None
            ):
                splitter.random_state = seed


def _weight_keyword(model: Any) -> str:
    if hasattr(model, "steps"):
        name, last = model.steps[-1]
        return f"{name}__{_weight_keyword(last)}"
    if hasattr(model, "cv") and hasattr(model, "refit") and hasattr(model, "estimator"):
        return _weight_keyword(model.estimator)  # A search passes its keywords on.
    parameters = inspect.signature(model.fit).parameters.values()
    if not any(each.name == "sample_weight" or each.kind is each.VAR_KEYWORD for each in parameters):
        raise SettingError(f"Weights were given, but {type(model).__name__}.fit takes no sample_weight.")
    return "sample_weight"


@dataclass(frozen=True, eq=False)
class _Fitted:
    model: Any
    classes: tuple[float, float] | None

    @property
    def tuning(self) -> Tuning:
        penalty, coef = getattr(self.model, "alpha_", None), getattr(self.model, "coef_", None)
        return Tuning(
            float(penalty) if isinstance(penalty, Real) else None,
            None if coef is None else int(np.count_nonzero(coef)),
        )

    def predict(self, x: Floats) -> Floats:
        if self.classes is None:
            values = np.asarray(self.model.predict(x), dtype=float).ravel()
        else:
            low, high = self.classes
            shares = np.asarray(self.model.predict_proba(x), dtype=float)
            values = low + (high - low) * (shares[:, -1] if shares.ndim == 2 else shares)
        if len(values) != len(x) or not np.isfinite(values).all():
            raise SettingError(f"{type(self.model).__name__} did not predict one finite number for each row.")
        return values
