"""The questions that can be put to a fit afterwards. `DMLResult` inherits them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from orthofit.arrays import Matrix, Names, Vector
from orthofit.data.inputs import aligned
from orthofit.inference.estimates import EstimatesByLabel
from orthofit.learners.catalogue import learner_spec
from orthofit.postestimation import subgroups, varying
from orthofit.postestimation.overlap import Balance, Overlap, balance, overlap
from orthofit.postestimation.placebo import placebo
from orthofit.postestimation.policy import Policy
from orthofit.postestimation.row_effects import Heterogeneity, compare_methods
from orthofit.postestimation.sensitivity import Benchmark, Sensitivity, benchmark, bias_model
from orthofit.postestimation.stability import stability
from orthofit.postestimation.study_fit import StudyFit
from orthofit.report.captions import by_label
from orthofit.report.heterogeneity import captioned
from orthofit.spec.settings import FollowUps
from orthofit.work import complete

if TYPE_CHECKING:
    from concurrent.futures import Executor


@dataclass(frozen=True, eq=False, repr=False)
class WithFollowUps:
    """The follow-ups of a fit. All are about the outcome in focus."""

    _fit: StudyFit

    def gate(
        self, groups: str | Vector, quantiles: int | None = None, treatment: str | int | None = None
    ) -> subgroups.GroupEffects:
        """Estimate the effect in each group (group average treatment effects).

        Groups that the controls do not determine are adjusted for in a new fit, except in an experiment.

        Parameters
        ----------
        groups : str, Series or array of shape (rows,)
            A column's name, or each row's group. It must be fixed before the treatment. With `quantiles`, a number.
        quantiles : int, optional
            Cut `groups` into this many groups of about equal size.
        treatment : str or int, optional
            The name or position of the estimate. By default it is the one in focus or, for a curve, them all.

        Returns
        -------
        GroupEffects
            With `names`, `theta`, `se`, `ci_lower`, `ci_upper`, `counts`, and the test `constant_effect`.

        Examples
        --------
        >>> result.gate("income", quantiles=4).theta  # doctest: +SKIP
        """
        found, _ = complete(varying.gate(self._fit, groups, quantiles, self._fit.chosen_place(treatment)))
        return captioned(self._fit, found)

    def blp(self, modifiers: Names | Matrix, treatment: str | int | None = None) -> subgroups.LinearEffect:
        """Fit the effect as a straight-line function of some columns (its best linear predictor).

        Columns that the controls do not determine are adjusted for in a new fit, except in an experiment.

        Parameters
        ----------
        modifiers : list of str, DataFrame or array of shape (rows, columns)
            The columns or their names, all fixed before the treatment. Categories become indicators.
        treatment : str or int, optional
            The name or position of the estimate. By default it is the one in focus or, for a curve, them all.

        Returns
        -------
        LinearEffect
            Its `theta`, `se`, `ci_lower` and `ci_upper` hold the intercept, then a slope for each modifier.
            For a ratio they are those of its logarithm. `effect(rows)` evaluates it.
        """
        found, _ = complete(varying.blp(self._fit, modifiers, self._fit.chosen_place(treatment)))
        return captioned(self._fit, found)

    def effect_curve(self, variable: str | Vector, treatment: str | int | None = None) -> subgroups.EffectCurve:
        """Trace the effect along one number, with a natural cubic spline.

        A number that the controls do not determine is adjusted for in a new fit, except in an experiment.

        Parameters
        ----------
        variable : str, Series or array of shape (rows,)
            A column or its name. It must be fixed before the treatment.
        treatment : str or int, optional
            The name or position of the estimate. By default it is the one in focus or, for a curve,
            horizon 0, the median or the last dose.

        Returns
        -------
        EffectCurve
            `theta` at each point of `grid`; `simultaneous()` gives a band for the whole curve.
        """
        found, _ = complete(varying.effect_curve(self._fit, variable, self._fit.chosen_place(treatment)))
        return captioned(self._fit, found)

    def heterogeneity(self, learner: Any = None, executor: "Executor | None" = None) -> Heterogeneity:
        """Predict each row's effect by every meta-learner and the causal forest, and compare them on held-out loss.

        The effects are differences, even after a fit on a ratio scale.

        Parameters
        ----------
        learner : str or learner, optional
            The base learner, if not that of the fit.
        executor : concurrent.futures.Executor, optional
            Where to run the fits.

        Returns
        -------
        Heterogeneity
            With `methods`, the `best` of them, and the `p_value` of no heterogeneity. `methods` holds each by
            its key, with its `effects`, `loss` and `p_value`.
        """
        return complete(compare_methods(self._fit, None if learner is None else learner_spec(learner)), executor)

    def policy(
        self,
        columns: Names | Matrix,
        depth: int = 2,
        cost: float | Mapping[Any, float] = 0.0,
        *,
        lower_is_better: bool = False,
    ) -> Policy:
        """Find a short rule for whom to treat, and judge it on rows that did not choose it.

        It needs one treatment with two values or a few levels, and no instrument. With several arms, it chooses one for
        each group. Its gains are differences, even after a fit on a ratio scale. Columns that the controls do not
        determine are adjusted for in a new fit, except in an experiment.

        Parameters
        ----------
        columns : DataFrame, dict, array or list of str
            The numbers and categories that the rule may depend on, all fixed before the treatment. Names are those of
            controls or, for a result of `run`, of any columns of its table.
        depth : {1, 2}, default 2
            How many questions the rule may ask of a row.
        cost : float or dict, default 0.0
            The cost of treating one row, in the outcome's units: one number for all treated arms, or one by level.
        lower_is_better : bool, default False
            Whether the aim is to lower the outcome.

        Returns
        -------
        Policy
            With the `rule` in words, its `gains`, and whether it is `better` than giving everyone the same arm.

        Raises
        ------
        NotEstimableError
            If overlap fails, or there are too few rows or clusters to halve.

        Examples
        --------
        >>> from orthofit import DoubleMLIRM
        >>> rng = np.random.default_rng(0)
        >>> age, d = rng.integers(20, 60, 2000), rng.integers(0, 2, 2000)
        >>> y = d * np.where(age > 40, 3, -1) + rng.normal(size=2000)
        >>> DoubleMLIRM(learner="ols").fit(y, d, {"age": age}).policy(["age"], cost=1.0)
        <Policy: Treat where age is above 40. It beats treating all or none.>
        """
        single, by_level = (0.0, cost) if isinstance(cost, Mapping) else (cost, None)
        options = FollowUps(policy_depth=depth, cost=single, lower_is_better=lower_is_better)
        given = aligned(varying.by_name(self._fit, columns, None), self._fit.sample, "columns")
        return complete(varying.policy(self._fit, given, options, by_level))[0]

    def sensitivity(
        self,
        cf_y: float = FollowUps.cf_y,
        cf_d: float = FollowUps.cf_d,
        rho: float = 1.0,
        null: float = 0.0,
        treatment: str | int | None = None,
    ) -> Sensitivity:
        """Bound the effect under a hidden confounder of a given strength.

        Parameters
        ----------
        cf_y : float, default 0.03
            The share of the outcome's leftover variance that the confounder explains. With several arms, that in the
            two arms compared.
        cf_d : float, default 0.03
            Its share of the treatment's leftover variance or, for the ATE and ATT, of the inverse-propensity
            weights' mean square.
        rho : float, default 1.0
            How its two influences line up, from −1 to 1; 1 is the worst.
        null : float, default 0.0
            The effect that the robustness value brings the estimate to. For a ratio, 0 stands for no effect: 1.
        treatment : str or int, optional
            The name or position of the estimate, if not the one in focus.

        Returns
        -------
        Sensitivity
            With `theta_lower`, `theta_upper`, `ci_lower`, `ci_upper`, and the robustness values `rv`, `rva` and
            `rv_interval`.

        Examples
        --------
        >>> result.sensitivity(cf_y=0.05, cf_d=0.05).ci_lower  # doctest: +SKIP
        """
        bias = bias_model(self._fit, self._fit.place_of(treatment))
        return bias.bounds(FollowUps(cf_y=cf_y, cf_d=cf_d, rho=rho, null=null))

    def benchmark(self, controls: str | list[str], treatment: str | int | None = None) -> Benchmark:
        """Fit again without some controls, to show how strong a confounder they would have been.

        Parameters
        ----------
        controls : str or list of str
            Left out together.
        treatment : str or int, optional
            The name or position of the estimate, if not the one in focus.

        Returns
        -------
        Benchmark
            With their `cf_y`, `cf_d` and `rho`, which `sensitivity` takes, and the estimate's change, `delta_theta`.
        """
        group = [controls] if isinstance(controls, str) else controls
        return complete(benchmark(self._fit, group, self._fit.place_of(treatment)))

    def baselines(self) -> EstimatesByLabel:
        """Answer the same question by plain regressions.

        Returns
        -------
        dict of Estimates, with its own `to_frame()`, `plot()` and tables
            By label, such as "Unadjusted", "OLS" and "2SLS".
        """
        return by_label(self._fit, self._fit.baselines(), "Plain regressions", "Method")

    def overlap(self) -> Overlap | None:
        """Describe the propensities in the two arms.

        Returns
        -------
        Overlap or None
            None unless the rows fall into two arms.
        """
        return overlap(self._fit)

    def balance(self, treatment: str | int | None = None) -> Balance:
        """Measure how far each control goes with the treatment, before and after adjusting.

        Parameters
        ----------
        treatment : str or int, optional
            The name or position of the estimate, if not the one in focus.

        Returns
        -------
        Balance
        """
        return balance(self._fit, self._fit.place_of(treatment))

    def stability(self, executor: "Executor | None" = None) -> EstimatesByLabel:
        """Fit again with other seeds and numbers of folds.

        Parameters
        ----------
        executor : concurrent.futures.Executor, optional
            Where to run the fits.

        Returns
        -------
        dict of Estimates, with its own `to_frame()`, `plot()` and tables
            By label, such as "5 folds, seed 43".
        """
        return by_label(self._fit, complete(stability(self._fit), executor), "Fits on other splits", "Split")

    def placebo(self, executor: "Executor | None" = None) -> EstimatesByLabel:
        """Fit again with the treatment, or the instrument, shuffled as it was assigned, when no effect should show.

        Rows are shuffled within any blocks, and clusters as wholes. The units of a panel trade their paths, those of
        a policy change trade their start dates, and a series is shifted in time.

        Parameters
        ----------
        executor : concurrent.futures.Executor, optional
            Where to run the fits.

        Returns
        -------
        dict of Estimates, with its own `to_frame()`, `plot()` and tables
            One for each shuffle that could be estimated. No effect is 1 for a ratio, and a flat curve for doses.
        """
        return by_label(self._fit, complete(placebo(self._fit), executor), "Placebo fits", "Draw")
