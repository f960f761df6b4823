"""The estimator classes. Each only translates its keywords into a specification, and calls `fit`."""

import inspect
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import numpy as np

from orthofit.data.roles import model_roles
from orthofit.errors import SettingError, quoted
from orthofit.estimators.array_inputs import result_from
from orthofit.learners.catalogue import learner_spec
from orthofit.models.did.model import DifferenceInDifferences
from orthofit.models.irm.model import Interactive
from orthofit.models.quantile.model import QuantileEffects
from orthofit.result import DMLResult
from orthofit.spec.settings import CrossFit, Design, Inference, Learners
from orthofit.spec.specification import DEFAULT, Specification, all_options, level_of
from orthofit.work import Progress, complete

if TYPE_CHECKING:
    from concurrent.futures import Executor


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
progress : callable, optional
    Told how far the fit has come.
executor : concurrent.futures.Executor, optional
    Shares the fits among its workers, without changing the result.""",
    "{clip}": """clip : float, default 0.01
    Keeps learned propensities this far from 0 and 1.
accept_poor_overlap : bool, default False
    Whether to give an estimate, with a warning, where overlap fails so badly that its interval may not cover.""",
    "{randomised}": """randomised : bool, default False
    Whether the arms were drawn at random. Their chances are then their shares within any `blocks`, and not learned.""",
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
    "{estimator}": """Returns
-------
estimator
    Holds only these settings. Its `fit` takes the data and returns a `DMLResult`.""",
    "{example}": """Examples
--------
>>> import numpy as np
>>> x, u, v = np.random.default_rng(0).normal(size=(3, 2000))""",
}


def _documented(item: T) -> T:
    """Write into a docstring the passages that it names in braces."""
    text = inspect.cleandoc(item.__doc__ or "")
    for name, passage in _PASSAGES.items():
        text = text.replace(name, passage)
    item.__doc__ = text
    return item


@_documented
@dataclass(eq=False)
class DoubleMLPLR:
    """Partially linear regression, Y = θD + g(X) + noise, for one treatment or several.

    Parameters
    ----------
    {shared}

    {estimator}

    {example}
    >>> d = x + v
    >>> round(DoubleMLPLR(learner="ols").fit(2 * d + x + u, d, x).theta)
    2
    """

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
    conventions: str | None = None
    progress: Progress | None = None
    executor: "Executor | None" = None

    _model: ClassVar[str] = "plr"

    def __post_init__(self) -> None:
        self.specification()

    def _renamed(self) -> dict[str, Any]:
        """The options whose keywords are spelled otherwise."""
        return {}

    def specification(self) -> Specification:
        """These keywords as the specification that every entry point shares.

        Returns
        -------
        Specification
            With every option checked.

        Examples
        --------
        >>> DoubleMLPLR(n_folds=10).specification().crossfit.n_folds
        10
        """
        options = {"model": self._model} | {name: value for name, value in vars(self).items() if name in all_options()}
        options |= self._renamed() | {"conventions": self.conventions or Inference.conventions}
        options["level"] = level_of(self.alpha)
        options["seed"] = secrets.randbelow(2**31) if self.random_state is None else self.random_state
        if self.learner_kwargs or not (isinstance(self.learner, str) and self.learner == Learners.learner):
            options["learner"] = learner_spec(self.learner, self.learner_kwargs)
        if self.treatment_learner is not None:
            options["treatment_learner"] = learner_spec(self.treatment_learner)
        return DEFAULT.changed(**options)

    @_documented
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
        **roles: Any,
    ) -> DMLResult:
        """Estimate the effect of D on Y, adjusting for X.

        Arrays pair up by position and pandas objects by index. A missing value is refused, and never dropped.

        Parameters
        ----------
        {data}
        Z : array-like of shape (rows,) or (rows, instruments), optional
            The instruments, for the models that take them.
        unit, time : array-like of shape (rows,), optional
            Who is followed and when, in a panel; `time` alone makes a time series.
        blocks : array-like of shape (rows,), optional
            The groups within which arms were drawn at random. Giving them declares an experiment.
        **roles : array-like
            The values of any role that the model declares for itself, by that role's name.

        {returns}

        Raises
        ------
        DataError, SettingError, NotEstimableError
            If the data cannot be used, an option does not suit them, or they cannot answer the question.

        {example}
        >>> DoubleMLPLR(learner="ols").fit(v + x + u, v, x, clusters=np.arange(2000) // 10).n_obs
        2000
        """
        if unknown := [name for name in roles if name not in model_roles()]:
            raise TypeError(f"fit() has no keyword {quoted(unknown)}.")
        structure = {"fixed_effects": fixed_effects, "unit": unit, "time": time, "blocks": blocks}
        inputs = {"Y": Y, "D": D, "X": X, "Z": Z, "clusters": clusters, "weights": weights, **roles}
        spec = self.specification()
        if self.conventions is None and folds is not None and spec.inference.vcov not in (None, "jackknife"):
            spec = spec.changed(conventions="peers")
        work = result_from(spec, inputs, structure, folds)
        return DMLResult(complete(work, self.executor, self.progress))


@dataclass(eq=False)
class _ByArms(DoubleMLPLR):
    """The estimators whose arms may have been drawn at random."""

    randomised: bool = field(default=False, kw_only=True)
    accept_poor_overlap: bool = field(default=False, kw_only=True)

    def _renamed(self) -> dict[str, Any]:
        if not isinstance(self.randomised, bool | np.bool_):
            raise SettingError(f"randomised must be True or False, not {self.randomised!r}.")
        return {"design": "experiment"} if self.randomised else {}


@_documented
@dataclass(eq=False)
class DoubleMLIRM(_ByArms):
    """The doubly robust effect of a treatment with two or more levels, each against the reference level.

    The result's `family("arms")` has each level's adjusted mean and, with more than two, `family("contrasts")` has
    every pair.

    Parameters
    ----------
    {shared}
    estimand : {"ate", "att", "overlap", "trimmed"}, default "ate"
        Whose effect: everyone's, that of the treated, or that of rows that could have gone either way. More than two
        levels allow only "ate".
    {clip}
    scale : {"difference", "ratio", "odds"}, default "difference"
        How two arms' means are compared. The ratio is a risk ratio for an outcome with two values.
    {randomised}

    {estimator}

    {example}
    >>> d = x + v > 0
    >>> round(DoubleMLIRM(learner="ols", scale="ratio").fit(5 + 5 * d + x + u, d, x).theta)
    2
    """

    estimand: str = Interactive.estimand
    clip: float = Interactive.clip
    scale: str = field(default=Interactive.scale, kw_only=True)

    _model = "irm"


@_documented
@dataclass(eq=False)
class DoubleMLQuantile(_ByArms):
    """How a two-valued treatment moves the quantiles of the outcome's distribution.

    Parameters
    ----------
    {shared}
    levels : sequence of float, default (0.1, 0.25, 0.5, 0.75, 0.9)
        The quantiles, from 0.01 to 0.99. Estimates come in rising order of level.
    {clip}
    {randomised}

    {estimator}

    {example}
    >>> d = x + v > 0
    >>> DoubleMLQuantile(learner="logit", levels=[0.25, 0.75]).fit(2 * d + x + u, d, x).theta.round()
    array([2., 2.])
    """

    _: KW_ONLY
    levels: Sequence[float] = QuantileEffects.quantile_levels
    clip: float = Interactive.clip

    _model = "quantile"

    def _renamed(self) -> dict[str, Any]:
        return super()._renamed() | {"quantile_levels": self.levels}


@_documented
@dataclass(eq=False)
class DoubleMLDose(DoubleMLPLR):
    """The mean outcome at each dose of a numeric treatment, as a spline with the controls partialled out.

    The result's `simultaneous_intervals()` is a band for the whole curve.

    Parameters
    ----------
    {shared}
    doses : sequence of float, optional
        Where the curve is estimated, in rising order. Unset, round numbers across the range that the data support.

    {estimator}

    {example}
    >>> d = x + v
    >>> DoubleMLDose(learner="ols", doses=[1, 2]).fit(d**2 + x + u, d, x).theta.round()
    array([1., 4.])
    """

    doses: Sequence[float] | None = field(default=None, kw_only=True)

    _model = "dose"

    def _renamed(self) -> dict[str, Any]:
        return {"doses": () if self.doses is None else self.doses}


@_documented
class DoubleMLIV(DoubleMLPLR):
    """Partially linear regression with one or more instruments, which `fit` takes as `Z`.

    Parameters
    ----------
    {shared}

    {estimator}

    {example}
    >>> d = v + u
    >>> round(DoubleMLIV(learner="ols").fit(2 * d + x + u, d, x, Z=v).theta)
    2
    """

    _model = "pliv"


@_documented
@dataclass(eq=False)
class DoubleMLLATE(_ByArms):
    """The effect on compliers, for a two-valued treatment and instrument, such as take-up and a random offer.

    Parameters
    ----------
    {shared}
    {clip}
    {randomised}

    {estimator}

    {example}
    >>> offered = v > 0
    >>> d = offered & (u > -0.5)
    >>> round(DoubleMLLATE(learner="ols", randomised=True).fit(2 * d + x + u, d, x, Z=offered).theta)
    2
    """

    clip: float = Interactive.clip

    _model = "late"


@_documented
@dataclass(eq=False)
class DoubleMLDID(DoubleMLPLR):
    """Difference in differences, in two periods or with staggered adoption. `fit` needs `unit` and `time`.

    D is 1 in a unit's treated periods. The result's `family("event_study")` has the effect in each period.

    Parameters
    ----------
    {shared}
    comparison : {"not_yet", "never"}, default "not_yet"
        Whether treated units are compared with all those not yet treated, or only with those never treated.
    anticipation : int, default 0
        How many periods before it begins the treatment may already act.
    changing_controls : {"ask", "base", "adjust"}, default "ask"
        For controls that change over time. "base" holds them at their values before treatment, and "adjust" also
        adjusts for their changes. "ask" is "base", but refuses if the two would differ.
    repeated_rows : {"ask", "drop", "keep"}, default "ask"
        What to do with stray rows that repeat a unit and period: refuse and name them, leave out copies and rows that
        conflict, or keep them all.

    {estimator}

    {example}
    >>> unit, time = np.divmod(np.arange(2000), 2)
    >>> d = time * (unit % 2)
    >>> round(DoubleMLDID().fit(2 * d + time + u, d, unit=unit, time=time).theta)
    2
    """

    comparison: str = DifferenceInDifferences.comparison
    anticipation: int = DifferenceInDifferences.anticipation
    changing_controls: str = DifferenceInDifferences.changing_controls
    repeated_rows: str = Design.repeated_rows

    _model = "did"


@_documented
class DoubleML(DoubleMLPLR):
    """Any registered model by its key. Every parameter after the first is given by keyword.

    Parameters
    ----------
    model : str
        Such as "plr", "irm", "eplm" or "lp".
    {shared}
    **options
        That model's own, such as `horizons`.

    {estimator}

    {example}
    >>> round(DoubleML("eplm").fit(2 * v + x + u, v, x).theta)
    2
    """

    def __init__(self, model: str, **options: Any) -> None:
        shared = _shared_options(options)
        DEFAULT.changed(model=model, **options)
        vars(self).update(model=model, **options)
        super().__init__(**shared)


def _shared_options(options: dict[str, Any]) -> dict[str, Any]:
    """Take the keywords of `DoubleMLPLR` out of the options."""
    return {each.name: options.pop(each.name) for each in fields(DoubleMLPLR) if each.name in options}


@_documented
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
    """`DoubleMLPLR(...).fit(...)` in one call.

    Parameters
    ----------
    {data}
    {shared}
    **options
        Any other keywords go to the learner.

    {returns}

    {example}
    >>> round(dml_plr(2 * v + x + u, v, x, learner="ols").theta)
    2
    """
    own = _shared_options(options)
    learner_kwargs = {**(own.pop("learner_kwargs", None) or {}), **options}
    estimator = DoubleMLPLR(n_folds, learner, alpha, random_state, learner_kwargs, **own)
    return estimator.fit(Y, D, X, clusters=clusters, weights=weights, folds=folds, fixed_effects=fixed_effects)
