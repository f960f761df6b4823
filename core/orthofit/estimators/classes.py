"""The estimator classes. Each only translates its keywords into a specification, and calls `fit`."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from typing import TYPE_CHECKING, Any, ClassVar

from orthofit.arrays import Matrix, Vector
from orthofit.data.roles import model_roles
from orthofit.errors import SettingError, quoted
from orthofit.estimators.array_inputs import result_from
from orthofit.estimators.docstrings import documented
from orthofit.learners.catalogue import LearnerChoice, learner_spec
from orthofit.models.did.model import DifferenceInDifferences
from orthofit.models.irm.model import Interactive
from orthofit.models.quantile.model import QuantileEffects
from orthofit.options import check_switch, options_of
from orthofit.result import DMLResult
from orthofit.spec.settings import CrossFit, Design, FollowUps, Inference, Learners
from orthofit.spec.specification import DEFAULT, Specification, all_options, level_of
from orthofit.work import Progress, complete

if TYPE_CHECKING:
    from concurrent.futures import Executor


@documented
@dataclass(eq=False)
class DoubleMLPLR:
    """Partially linear regression, Y = θD + g(X) + noise, for one treatment or several.

    {estimator}
    {shared}

    {example}
    >>> d = x + v
    >>> round(DoubleMLPLR(learner="ols").fit(2 * d + x + u, d, x).theta)
    2
    """

    n_folds: int = CrossFit.n_folds
    learner: LearnerChoice = Learners.learner
    alpha: float = 0.05
    random_state: int | None = CrossFit.seed
    learner_kwargs: Mapping[str, Any] | None = None
    _: KW_ONLY
    n_repeats: int | None = None
    treatment_learner: LearnerChoice | None = None
    split: str = CrossFit.split
    vcov: str | None = None
    lags: int | None = None
    conventions: str | None = None
    as_stated: bool = False
    progress: Progress | None = None
    executor: "Executor | None" = None

    _model: ClassVar[str] = "plr"

    def __post_init__(self) -> None:
        self.specification()

    def _renamed(self) -> dict[str, Any]:
        """The options of the specification that this class's keywords set under other names."""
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
        seed = secrets.randbelow(2**31) if self.random_state is None else self.random_state
        options: dict[str, Any] = {"model": self._model, "level": level_of(self.alpha), "seed": seed}
        options |= {name: value for name, value in vars(self).items() if name in all_options()}
        options |= self._renamed() | {"conventions": self.conventions or Inference.conventions}
        # A learner stays a name if it is the default, which must count as unset, or if criterion or penalty tunes it.
        stays_a_name = self.learner == Learners.learner or "criterion" in options or "penalty" in options
        if self.learner_kwargs or not (isinstance(self.learner, str) and stays_a_name):
            options["learner"] = learner_spec(self.learner, self.learner_kwargs)
        if self.treatment_learner is not None:
            options["treatment_learner"] = learner_spec(self.treatment_learner)
        return DEFAULT.changed(**options)

    @documented
    def fit(
        self,
        Y: Matrix,
        D: Matrix,
        X: Matrix | None = None,
        *,
        Z: Matrix | None = None,
        clusters: Matrix | None = None,
        weights: Vector | None = None,
        folds: Matrix | None = None,
        fixed_effects: Matrix | None = None,
        unit: Vector | None = None,
        time: Vector | None = None,
        blocks: Vector | None = None,
        **roles: Matrix | None,
    ) -> DMLResult:
        """Estimate the effect of D on Y, adjusting for X.

        Arrays pair up by position and pandas objects by index. A missing value is refused, and never dropped.

        Parameters
        ----------
        {data}
        Z : array-like of shape (rows,) or (rows, instruments), optional
            The instruments, for the models that take them.
        unit, time : array-like of shape (rows,), optional
            Who is followed and when, in a panel; `time` alone makes a time series. An experiment may have both.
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
        check_switch("randomised", self.randomised)
        return {"design": "experiment"} if self.randomised else {}


@documented
@dataclass(eq=False)
class DoubleMLIRM(_ByArms):
    """The doubly robust effect of a treatment with two or more levels, each against the reference level.

    The result's `family("arms")` has each level's adjusted mean and, with more than two, `family("contrasts")` has
    every pair.

    {estimator}
    {shared}
    estimand : {"ate", "att", "overlap", "trimmed"}, default "ate"
        Whose effect: everyone's, that of the treated, or that of rows that could have gone either way. More than two
        levels allow only "ate".
    {clip}
    scale : {"difference", "ratio", "odds"}, default "difference"
        How two arms' means are compared. The ratio is a risk ratio for an outcome with two values.
    {randomised}

    {example}
    >>> d = x + v > 0
    >>> round(DoubleMLIRM(learner="ols", scale="ratio").fit(5 + 5 * d + x + u, d, x).theta)
    2
    """

    estimand: str = Interactive.estimand
    clip: float = Interactive.clip
    scale: str = field(default=Interactive.scale, kw_only=True)

    _model = "irm"


@documented
@dataclass(eq=False)
class DoubleMLQuantile(_ByArms):
    """How a two-valued treatment moves the quantiles of the outcome's distribution.

    {estimator}
    {shared}
    levels : sequence of float, default (0.1, 0.25, 0.5, 0.75, 0.9)
        The quantiles, from 0.01 to 0.99. Estimates come in rising order of level.
    {clip}
    {randomised}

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


@documented
@dataclass(eq=False)
class DoubleMLDose(DoubleMLPLR):
    """The mean outcome at each dose of a numeric treatment, as a spline with the controls partialled out.

    The result's `simultaneous_intervals()` is a band for the whole curve.

    {estimator}
    {shared}
    doses : sequence of float, optional
        Where the curve is estimated, in rising order. Unset, round numbers across the range that the data support.

    {example}
    >>> d = x + v
    >>> DoubleMLDose(learner="ols", doses=[1, 2]).fit(d**2 + x + u, d, x).theta.round()
    array([1., 4.])
    """

    doses: Sequence[float] | None = field(default=None, kw_only=True)

    _model = "dose"

    def _renamed(self) -> dict[str, Any]:
        return {"doses": () if self.doses is None else self.doses}


@documented
class DoubleMLIV(DoubleMLPLR):
    """Partially linear regression with one or more instruments, which `fit` takes as `Z`.

    {estimator}
    {shared}

    {example}
    >>> d = v + u
    >>> round(DoubleMLIV(learner="ols").fit(2 * d + x + u, d, x, Z=v).theta)
    2
    """

    _model = "pliv"


@documented
@dataclass(eq=False)
class DoubleMLLATE(_ByArms):
    """The effect on compliers, for a two-valued treatment and instrument, such as take-up and a random offer.

    {estimator}
    {shared}
    {clip}
    {randomised}

    {example}
    >>> offered = v > 0
    >>> d = offered & (u > -0.5)
    >>> round(DoubleMLLATE(learner="ols", randomised=True).fit(2 * d + x + u, d, x, Z=offered).theta)
    2
    """

    clip: float = Interactive.clip

    _model = "late"


@documented
@dataclass(eq=False)
class DoubleMLDID(DoubleMLPLR):
    """Difference in differences, in two periods or with staggered adoption. `fit` needs `unit` and `time`.

    D is 1 in a unit's treated periods. The result's `family("event_study")` has the effect in each period.

    {estimator}
    {shared}
    comparison : {"not_yet", "never"}, default "not_yet"
        Whether treated units are compared with all those not yet treated, or only with those never treated.
    anticipation : int, default 0
        How many periods before it begins the treatment may already act.
    changing_controls : {"ask", "base", "adjust"}, default "ask"
        For controls that change over time. "base" holds them at their values before treatment, and "adjust" also
        adjusts for their changes. "ask" is "base", but refuses if the two would differ.
    periods_before, periods_after : int, optional
        The event study's window, counted from the first treated period. It does not change the estimate.
    composition : {"all", "balanced", "balanced_after"}, default "all"
        Whether the event study has every cohort, the same ones throughout its window, or the same from period 0 on.
    magnitudes : sequence of float, default (0.5, 1, 1.5, 2)
        The departures from parallel trends to give bounds for, as multiples of the largest change before treatment.
    repeated_rows : {"ask", "drop", "keep"}, default "ask"
        What to do with stray rows that repeat a unit and period: refuse and name them, leave out copies and rows that
        conflict, or keep them all.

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
    periods_before: int | None = None
    periods_after: int | None = None
    composition: str = DifferenceInDifferences.composition
    magnitudes: Sequence[float] = DifferenceInDifferences.magnitudes

    _model = "did"


@documented
class DoubleML(DoubleMLPLR):
    """Any registered model by its key. Every parameter after the first is given by keyword.

    {estimator}
    model : str
        Such as "plr", "irm", "eplm" or "lp".
    {shared}
    **options
        That model's own, such as `horizons`, and any other option of the fit, such as `criterion`. `seed` and `level`
        may stand for `random_state` and `alpha`.

    {example}
    >>> round(DoubleML("eplm").fit(2 * v + x + u, v, x).theta)
    2
    """

    def __init__(self, model: str, **options: Any) -> None:
        for word, keyword in (("seed", "random_state"), ("level", "alpha")):
            if word in options and keyword in options:
                raise SettingError(f"{word} and {keyword} set the same thing. Give only one of them.")
        if follow_ups := [name for name in options if name in options_of(FollowUps)]:
            raise SettingError(
                f"An estimator makes no follow-ups, so {quoted(follow_ups)} would have no effect. Call a method of the "
                "result, such as gate or sensitivity, or use orthofit.estimate."
            )
        self._keywords = tuple(options)
        shared = _shared_options(options)
        if unknown := [name for name in options if name not in all_options()]:
            raise SettingError(f"DoubleML has no setting {quoted(unknown)}. Data, such as clusters, go to its fit.")
        self.model = model
        vars(self).update(options)
        super().__init__(**shared)

    def __repr__(self) -> str:
        keywords = "".join(f", {name}={getattr(self, name)!r}" for name in self._keywords)
        return f"DoubleML({self.model!r}{keywords})"


def _shared_options(options: dict[str, Any]) -> dict[str, Any]:
    """Take the keywords of `DoubleMLPLR` out of the options."""
    return {each.name: options.pop(each.name) for each in fields(DoubleMLPLR) if each.name in options}


@documented
def dml_plr(
    Y: Matrix,
    D: Matrix,
    X: Matrix | None,
    n_folds: int = DoubleMLPLR.n_folds,
    learner: LearnerChoice = DoubleMLPLR.learner,
    alpha: float = DoubleMLPLR.alpha,
    random_state: int | None = DoubleMLPLR.random_state,
    *,
    clusters: Matrix | None = None,
    weights: Vector | None = None,
    folds: Matrix | None = None,
    fixed_effects: Matrix | None = None,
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
    learner_kwargs = own.pop("learner_kwargs", None) or {}
    if twice := [name for name in options if name in learner_kwargs]:
        raise SettingError(f"{quoted(twice)} is given both as a keyword and in learner_kwargs. Give it once.")
    estimator = DoubleMLPLR(n_folds, learner, alpha, random_state, {**learner_kwargs, **options}, **own)
    return estimator.fit(Y, D, X, clusters=clusters, weights=weights, folds=folds, fixed_effects=fixed_effects)
