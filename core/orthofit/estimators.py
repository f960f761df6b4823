"""The estimator classes. Each only translates its keywords into a specification, and calls `fit`."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from orthofit.errors import SettingError
from orthofit.from_arrays import result_from
from orthofit.learners.catalogue import learner_spec
from orthofit.models.did import DifferenceInDifferences
from orthofit.models.irm import Interactive
from orthofit.models.quantile import QuantileEffects
from orthofit.result import DMLResult
from orthofit.spec import DEFAULT, CrossFit, Learners, Specification, all_options, level_of
from orthofit.work import Progress, complete

if TYPE_CHECKING:
    from concurrent.futures import Executor


@dataclass(eq=False)
class DoubleMLPLR:
    """Partially linear regression, for one treatment or several."""

    n_folds: int = CrossFit.n_folds
    learner: Any = Learners.learner
    alpha: float = 0.05
    random_state: int | None = CrossFit.seed
    learner_kwargs: Mapping[str, Any] | None = None
    _: KW_ONLY
    n_repeats: int | None = None
    treatment_learner: Any = None
    split: str = CrossFit.split
    vcov: str | None = None
    lags: int | None = None
    progress: Progress | None = None
    executor: "Executor | None" = None

    _model: ClassVar[str] = "plr"

    def __post_init__(self) -> None:
        self.specification()

    def _renamed(self) -> dict[str, Any]:
        """The options whose keywords are spelled otherwise."""
        return {}

    def specification(self) -> Specification:
        """These keywords as the specification that every entry point shares."""
        options = {"model": self._model} | {name: value for name, value in vars(self).items() if name in all_options()}
        options |= self._renamed()
        options["level"] = level_of(self.alpha)
        options["seed"] = secrets.randbelow(2**31) if self.random_state is None else self.random_state
        if self.learner_kwargs or not (isinstance(self.learner, str) and self.learner == Learners.learner):
            options["learner"] = learner_spec(self.learner, self.learner_kwargs)
        if self.treatment_learner is not None:
            options["treatment_learner"] = learner_spec(self.treatment_learner)
        return DEFAULT.changed(**options)

    def fit(
        self,
        Y: Any,
        D: Any,
        X: Any = None,
        *,
        Z: Any = None,
        clusters: Any = None,
        weights: Any = None,
        folds: Any = None,
        fixed_effects: Any = None,
        unit: Any = None,
        time: Any = None,
        blocks: Any = None,
    ) -> DMLResult:
        """Estimate the effect of D on Y, adjusting for X."""
        structure = {"fixed_effects": fixed_effects, "unit": unit, "time": time, "blocks": blocks}
        inputs = {"Y": Y, "D": D, "X": X, "Z": Z, "clusters": clusters, "weights": weights}
        return complete(result_from(self.specification(), inputs, structure, folds), self.executor, self.progress)


@dataclass(eq=False)
class _ByArms(DoubleMLPLR):
    """The estimators whose arms may have been drawn at random."""

    randomised: bool = field(default=False, kw_only=True)

    def _renamed(self) -> dict[str, Any]:
        if not isinstance(self.randomised, bool | np.bool_):
            raise SettingError(f"randomised must be True or False, not {self.randomised!r}.")
        return {"design": "experiment"} if self.randomised else {}


@dataclass(eq=False)
class DoubleMLIRM(_ByArms):
    """The doubly robust effect of a two-valued treatment: "ate", "att", "overlap" or "trimmed"."""

    estimand: str = Interactive.estimand
    clip: float = Interactive.clip
    scale: str = field(default=Interactive.scale, kw_only=True)

    _model = "irm"


@dataclass(eq=False)
class DoubleMLQuantile(_ByArms):
    """Quantile effects."""

    _: KW_ONLY
    levels: Sequence[float] = QuantileEffects.quantile_levels
    clip: float = Interactive.clip

    _model = "quantile"

    def _renamed(self) -> dict[str, Any]:
        return super()._renamed() | {"quantile_levels": self.levels}


@dataclass(eq=False)
class DoubleMLDose(DoubleMLPLR):
    """Dose."""

    doses: Sequence[float] | None = field(default=None, kw_only=True)

    _model = "dose"

    def _renamed(self) -> dict[str, Any]:
        return {"doses": () if self.doses is None else self.doses}


class DoubleMLIV(DoubleMLPLR):
    """Partially linear regression with one or more instruments."""

    _model = "pliv"


@dataclass(eq=False)
class DoubleMLLATE(_ByArms):
    """The effect on compliers, for a two-valued treatment and instrument."""

    clip: float = Interactive.clip

    _model = "late"


@dataclass(eq=False)
class DoubleMLDID(DoubleMLPLR):
    """Difference in differences, in two periods or with staggered adoption. `fit` needs `unit` and `time`."""

    comparison: str = DifferenceInDifferences.comparison
    anticipation: int = DifferenceInDifferences.anticipation

    _model = "did"


class DoubleML(DoubleMLPLR):
    """Any registered model by its key, with that model's own options beside those of `DoubleMLPLR`."""

    def __init__(self, model: str, **options: Any) -> None:
        shared = _shared_options(options)
        DEFAULT.changed(model=model, **options)
        vars(self).update(model=model, **options)
        super().__init__(**shared)


def _shared_options(options: dict[str, Any]) -> dict[str, Any]:
    """Take the keywords of `DoubleMLPLR` out of the options."""
    return {each.name: options.pop(each.name) for each in fields(DoubleMLPLR) if each.name in options}


def dml_plr(
    Y: Any,
    D: Any,
    X: Any,
    n_folds: int = DoubleMLPLR.n_folds,
    learner: Any = DoubleMLPLR.learner,
    alpha: float = DoubleMLPLR.alpha,
    random_state: int | None = DoubleMLPLR.random_state,
    *,
    clusters: Any = None,
    weights: Any = None,
    folds: Any = None,
    fixed_effects: Any = None,
    **options: Any,
) -> DMLResult:
    """`DoubleMLPLR(...).fit(...)` in one call. Keywords that the class does not take go to the learner."""
    own = _shared_options(options)
    learner_kwargs = {**(own.pop("learner_kwargs", None) or {}), **options}
    estimator = DoubleMLPLR(n_folds, learner, alpha, random_state, learner_kwargs, **own)
    return estimator.fit(Y, D, X, clusters=clusters, weights=weights, folds=folds, fixed_effects=fixed_effects)
