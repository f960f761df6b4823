"""The questions that can be put to a fit afterwards. `DMLResult` inherits them."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np

from orthofit.checks.modifiers import check_modifier, circular
from orthofit.data.column import Column
from orthofit.data.inputs import aligned, aligned_labels, aligned_matrix, control_column
from orthofit.data.preparing import sample_column
from orthofit.data.sample import Sample
from orthofit.engine.estimation import Estimation
from orthofit.errors import SettingError, quoted
from orthofit.inference.estimates import Estimates
from orthofit.learners.catalogue import learner_spec
from orthofit.postestimation import projection, refits
from orthofit.postestimation.adjusting import not_adjusted_for, with_further_controls
from orthofit.postestimation.baselines import baselines, like
from orthofit.postestimation.overlap import Balance, Overlap, balance, overlap
from orthofit.postestimation.policy import Policy, check_rule, effect_scores, learn_policy
from orthofit.postestimation.row_effects import Heterogeneity, compare_methods
from orthofit.postestimation.sensitivity import Benchmark, BiasModel, Sensitivity, benchmarks
from orthofit.spec.settings import FollowUps
from orthofit.work import Work, complete

if TYPE_CHECKING:
    from concurrent.futures import Executor

T = TypeVar("T")
V = TypeVar("V", bound=projection.Varying)

_MOST_KEPT = 4
"""Of the fits with further controls, each of which holds a copy of all the controls."""


@dataclass(frozen=True, eq=False, repr=False)
class WithFollowUps(Estimation):
    """A fit with its follow-ups, which keeps those that had to fit again. All are about the outcome in focus."""

    labels: Mapping[str, str] = field(default_factory=dict)
    """What tables and charts call each column, if not by its name."""
    _plain: Sample | None = None
    _refits: dict[Hashable, Any] = field(default_factory=dict)
    _outcomes: tuple[Self, ...] = ()
    """If there are several outcomes, each one's fit as it was made."""
    _with_more_controls: dict[Hashable, Self] = field(default_factory=dict)
    """The latest fits that `adjusted_for` made."""

    def labelled(self, labels: Mapping[str, str]) -> Self:
        """Give columns other names in tables, charts and findings.

        Parameters
        ----------
        labels : dict
            The new name by the column's own. It replaces any earlier labels.

        Returns
        -------
        DMLResult
            With the same numbers.
        """
        if labels == self.labels:
            return self
        plain = self._plain or self.sample
        sample = plain.labelled(labels)
        renamed = self.model.nuisances(sample, self.spec.outcome_learner, self.spec.treatment_learner)
        nuisances = {key: replace(each, label=renamed[key].label) for key, each in self.nuisances.items()}
        return self.restated(sample=sample, nuisances=nuisances, labels=labels, _plain=plain)

    @property
    def unlabelled(self) -> Self:
        """The same result under the columns' own names."""
        return self.labelled({})

    @property
    def outcome_columns(self) -> tuple[str, ...]:
        """The column of every outcome, in the order given and whatever its label."""
        samples = [each.sample for each in self._outcomes] or [self._plain or self.sample]
        return tuple(sample.outcome.source for sample in samples)

    def cached(self, refit: Callable[..., Work[T]], *arguments: Hashable) -> Work[T]:
        """Do a follow-up that fits again only once, however the level or the labels change afterwards.

        Parameters
        ----------
        refit : callable
            Given the unlabelled result and the arguments, it returns the work to do.
        *arguments : hashable
            What else it takes.

        Returns
        -------
        Work
            `orthofit.work.complete` runs it, and returns what `refit` found.
        """
        key = refit, arguments, self.spec.inference.vcov, self.spec.inference.lags
        if key not in self._refits:
            self._refits[key] = yield from refit(self.unlabelled, *arguments)
        return self._refits[key]

    def adjusted_for(self, columns: Sequence[Column], as_peers: bool = False) -> Work[tuple[Self, tuple[str, ...]]]:
        """Find the fit from which effects that vary with some columns can be taken.

        That is this one in an experiment, or if each column is a control or a function of one. Otherwise the same
        analysis is fitted again, with the other columns among its controls.

        Parameters
        ----------
        columns : sequence of Column
            Complete, and in the rows analysed.
        as_peers : bool, default False
            Whether to keep other packages' numbers under their covariances, unless a column goes with the treatment.

        Returns
        -------
        Work
            `orthofit.work.complete` runs it, and returns the fit and the names of any columns that it added.
        """
        self._check_no_outcome([column.name for column in columns])
        plain, names = self.unlabelled, {label: name for name, label in self.labels.items()}
        own = [replace(each, name=names.get(each.name, each.name)) for each in columns]
        lacking = not_adjusted_for(plain, own, as_peers and self.spec.inference.vcov not in (None, "jackknife"))
        if not lacking:
            return self, ()
        for each in lacking:
            check_modifier(plain.sample, each.name, each.values, ordered=each.kind != "category")
        kept, key = (
            self._with_more_controls,
            tuple((each.name, each.kind, hash(each.values.tobytes())) for each in lacking),
        )
        if key not in kept:
            fit = yield from with_further_controls(plain, lacking)
            parts = {name: getattr(fit, name) for name in ("sample", "nuisances", "predictions")}
            kept[key] = replace(plain, **parts, _plain=None, _refits={}, _with_more_controls={})
            if len(kept) > _MOST_KEPT:
                del kept[next(iter(kept))]
        found = kept[key].restated(spec=self.spec).labelled(self.labels)
        return found, tuple(self.labels.get(each.name, each.name) for each in lacking)

    def _varying(self, columns: Sequence[Column], project: Callable[[Estimation], V]) -> V:
        self.model.require("subgroups")
        fit, added = complete(self.adjusted_for(columns, as_peers=True))
        return replace(project(fit), added_controls=added)

    @cached_property
    def focus(self) -> int:
        """The place of the parameter that the specification's follow-ups are about."""
        plain, wanted = self.unlabelled, self.spec.follow_ups.focus
        names = [(each.name, plain.sample.treatments[each.treatment].source) for each in plain.parameters]
        return next((place for place, own in enumerate(names) if wanted in own), 0)

    @cached_property
    def bias(self) -> BiasModel:
        """How far hidden confounding could move the parameter in focus."""
        return BiasModel(self, self.focus)

    @cached_property
    def bounds(self) -> Sensitivity | None:
        """For the confounder that the specification states; None if the model has no such bounds."""
        return self.bias.bounds(self.spec.follow_ups) if self.spec.applies("cf_y") else None

    def gate(self, groups: Any, quantiles: int | None = None, treatment: str | int = 0) -> projection.GroupEffects:
        """Estimate the effect in each group (group average treatment effects).

        Groups that the controls do not determine are adjusted for in a new fit, except in an experiment.

        Parameters
        ----------
        groups : Series or array of shape (rows,)
            Each row's group, fixed before the treatment. With `quantiles`, a number.
        quantiles : int, optional
            Cut `groups` into this many groups of about equal size.
        treatment : str or int, default 0
            The name or position of the treatment.

        Returns
        -------
        GroupEffects
            With `names`, `theta`, `se`, `ci_lower`, `ci_upper`, `counts`, and the test `constant_effect`.

        Examples
        --------
        >>> result.gate(frame["income"], quantiles=4).theta  # doctest: +SKIP
        """
        if quantiles is None:
            labels = aligned_labels(groups, self.sample, "groups")
            column = Column(labels.name, "category", labels.codes.astype(float), labels.levels)
        else:
            column = self._numeric(groups, "groups")
            labels = projection.quantile_groups(column.name, column.values, FollowUps(quantiles=quantiles).quantiles)
        place = self.place_of(treatment)
        projection.check_groups(self, labels, place)
        return self._varying([column], lambda fit: projection.group_effects(fit, labels, place))

    def blp(self, modifiers: Any, treatment: str | int = 0) -> projection.LinearEffect:
        """Fit the effect as a straight-line function of some columns (its best linear predictor).

        Columns that the controls do not determine are adjusted for in a new fit, except in an experiment.

        Parameters
        ----------
        modifiers : DataFrame or array of shape (rows, columns)
            Fixed before the treatment. Categories become indicators.
        treatment : str or int, default 0
            The name or position of the treatment.

        Returns
        -------
        LinearEffect
            Its `theta`, `se`, `ci_lower` and `ci_upper` hold the intercept, then a slope for each modifier.
            `effect(rows)` evaluates it.
        """
        encoded, place = aligned_matrix(modifiers, self.sample, "modifiers"), self.place_of(treatment)
        names = tuple(variable.name for variable in encoded.variables)
        columns = aligned(modifiers, self.sample, "modifiers")
        return self._varying(columns, lambda fit: projection.linear_effect(fit, encoded.matrix, names, place))

    def effect_curve(self, variable: Any, treatment: str | int = 0) -> projection.EffectCurve:
        """Trace the effect along one number, with a natural cubic spline.

        A number that the controls do not determine is adjusted for in a new fit, except in an experiment.

        Parameters
        ----------
        variable : Series or array of shape (rows,)
            Fixed before the treatment.
        treatment : str or int, default 0
            The name or position of the treatment.

        Returns
        -------
        EffectCurve
            `theta` at each point of `grid`; `simultaneous()` gives a band for the whole curve.
        """
        column, place = self._numeric(variable, "variable"), self.place_of(treatment)
        return self._varying([column], lambda fit: projection.effect_curve(fit, column.name, column.values, place))

    def heterogeneity(self, learner: Any = None, executor: "Executor | None" = None) -> Heterogeneity:
        """Predict each row's effect by every meta-learner and the causal forest, and compare them on held-out loss.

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
        return complete(compare_methods(self, None if learner is None else learner_spec(learner)), executor)

    def policy(self, columns: Any, depth: int = 2, cost: float = 0.0, *, lower_is_better: bool = False) -> Policy:
        """Find a short rule for whom to treat, and judge it on rows that did not choose it.

        It needs one treatment with two values, and no instrument. Columns that the controls do not determine are
        adjusted for in a new fit, except in an experiment.

        Parameters
        ----------
        columns : DataFrame, dict, array or list of str
            The numbers and categories that the rule may depend on, all fixed before the treatment. Names are those of
            controls or, for a result of `run`, of any columns of its table.
        depth : {1, 2}, default 2
            How many questions the rule may ask of a row.
        cost : float, default 0.0
            Of treating one row, in the outcome's units.
        lower_is_better : bool, default False
            Whether the aim is to lower the outcome.

        Returns
        -------
        Policy
            With the `rule` in words, its `gains`, and whether it is `better` than treating all or none.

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
        options = FollowUps(policy_depth=depth, cost=cost, lower_is_better=lower_is_better)
        names = [columns] if isinstance(columns, str) else columns
        by_name = isinstance(names, list | tuple) and len(names) != self.sample.n
        if by_name and all(isinstance(name, str) for name in names):
            return complete(self.policy_work([self.column(name, None) for name in names], options))
        return complete(self.policy_work(aligned(columns, self.sample, "columns"), options))

    def policy_work(self, columns: Sequence[Column], options: FollowUps) -> Work[Policy]:
        """`policy`, as work that the page's workers can share.

        Parameters
        ----------
        columns : sequence of Column
            Complete, and in the rows analysed.
        options : FollowUps
            With the depth, the cost and the direction.

        Returns
        -------
        Work
            `orthofit.work.complete` runs it, and returns the `Policy`.
        """
        self._check_no_outcome([column.name for column in columns])
        check_rule(self.unlabelled, columns, options)
        fit, added = yield from self.adjusted_for(columns)
        found = learn_policy(fit, (yield from fit.cached(effect_scores)), columns, options)
        return replace(found, added_controls=added)

    def column(self, name: str, as_groups: bool | None = False) -> Column:
        """Look up a column that effects may vary with, in the rows analysed and under its label.

        Parameters
        ----------
        name : str
            A column of the table that was run or, for a fit to arrays, a control.
        as_groups : bool or None, default False
            Whether its values are levels, with any gaps as one more. None leaves that to the column's kind.

        Returns
        -------
        Column

        Raises
        ------
        SettingError
            If it comes from an outcome or a treatment.
        """
        sample = self.unlabelled.sample
        if sample.table is None:
            return replace(control_column(sample, name), name=self.labels.get(name, name))
        own = sample.table.column(name)
        for source in map(sample.table.column, (*self.outcome_columns, *(each.source for each in sample.treatments))):
            if own.comes_from(source):
                raise circular(own.name, source.sources[0])
        grouped = own.kind == "category" if as_groups is None else as_groups
        return replace(sample_column(sample.table, sample, name, grouped), name=self.labels.get(own.name, own.name))

    def sensitivity(
        self,
        cf_y: float = FollowUps.cf_y,
        cf_d: float = FollowUps.cf_d,
        rho: float = 1.0,
        null: float = 0.0,
        treatment: str | int = 0,
    ) -> Sensitivity:
        """Bound the effect under a hidden confounder of a given strength.

        Parameters
        ----------
        cf_y : float, default 0.03
            The share of the outcome's leftover variance that the confounder explains.
        cf_d : float, default 0.03
            Its share of the treatment's leftover variance or, for the ATE and ATT, of the inverse-propensity
            weights' mean square.
        rho : float, default 1.0
            How its two influences line up, from −1 to 1; 1 is the worst.
        null : float, default 0.0
            The effect that the robustness value brings the estimate to.
        treatment : str or int, default 0
            The name or position of the treatment.

        Returns
        -------
        Sensitivity
            With `theta_lower`, `theta_upper`, `ci_lower`, `ci_upper`, and the robustness values `rv`, `rva` and
            `rv_interval`.

        Examples
        --------
        >>> result.sensitivity(cf_y=0.05, cf_d=0.05).ci_lower  # doctest: +SKIP
        """
        return BiasModel(self, self.place_of(treatment)).bounds(FollowUps(cf_y=cf_y, cf_d=cf_d, rho=rho, null=null))

    def benchmark(self, controls: str | list[str], treatment: str | int = 0) -> Benchmark:
        """Fit again without some controls, to show how strong a confounder they would have been.

        Parameters
        ----------
        controls : str or list of str
            Left out together.
        treatment : str or int, default 0
            The name or position of the treatment.

        Returns
        -------
        Benchmark
            With their `cf_y`, `cf_d` and `rho`, which `sensitivity` takes, and the estimate's change, `delta_theta`.
        """
        group = [controls] if isinstance(controls, str) else controls
        return complete(benchmarks(self, [group], self.place_of(treatment)))[0]

    def baselines(self) -> dict[str, Estimates]:
        """Answer the same question by plain regressions.

        Returns
        -------
        dict of Estimates
            By label, such as "Unadjusted", "OLS" and "2SLS".
        """
        return like(self, complete(self.cached(baselines)))

    def overlap(self) -> Overlap | None:
        """Describe the propensities in the two arms.

        Returns
        -------
        Overlap or None
            None unless the rows fall into two arms.
        """
        return overlap(self)

    def balance(self, treatment: str | int = 0) -> Balance:
        """Measure how far each control goes with the treatment, before and after adjusting.

        Parameters
        ----------
        treatment : str or int, default 0
            The name or position of the treatment.

        Returns
        -------
        Balance
        """
        return balance(self, self.place_of(treatment))

    def stability(self, executor: "Executor | None" = None) -> dict[str, Estimates]:
        """Fit again with other seeds and numbers of folds.

        Parameters
        ----------
        executor : concurrent.futures.Executor, optional
            Where to run the fits.

        Returns
        -------
        dict of Estimates
            By label, such as "5 folds, seed 43".
        """
        return complete(refits.stability(self), executor)

    def placebo(self, executor: "Executor | None" = None) -> dict[str, Estimates]:
        """Fit again with the treatment, or the instrument, shuffled among the rows, when no effect should show.

        Parameters
        ----------
        executor : concurrent.futures.Executor, optional
            Where to run the fits.

        Returns
        -------
        dict of Estimates
            One for each shuffle.
        """
        return complete(refits.placebo(self), executor)

    def place_of(self, treatment: str | int) -> int:
        """Find a parameter among those of the outcome in focus.

        Parameters
        ----------
        treatment : str or int
            Its name or position.

        Returns
        -------
        int
            Its position in `names`.
        """
        return place_among(self.names, treatment, "treatment")

    def _numeric(self, values: Any, role: str) -> Column:
        column, *others = aligned(values, self.sample, role)
        if others or column.kind == "category":
            raise SettingError(f"{role} must be one numeric column here, unlike '{column.name}'.")
        return column

    def _check_no_outcome(self, names: Sequence[str]) -> None:
        """The treatment may move the other outcomes too. The one in focus is checked by its values as well."""
        for name in names:
            if self._outcomes and name in self.outcome_columns:
                raise circular(name, name)


def place_among(names: Sequence[str], wanted: str | int, noun: str) -> int:
    """The position that a name or a position stands for, or a refusal that lists the names."""
    if wanted in names:
        return names.index(str(wanted))
    if isinstance(wanted, int | np.integer) and 0 <= wanted < len(names):
        return int(wanted)
    raise SettingError(f"There is no {noun} {wanted!r}. The {noun}s are {quoted(names)}.")
