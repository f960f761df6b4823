"""What an estimator returns."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.checks.findings import fit_findings
from orthofit.checks.sample_findings import sample_findings
from orthofit.data.inputs import aligned, aligned_labels, aligned_matrix
from orthofit.data.sample import Sample
from orthofit.engine.estimation import Estimation
from orthofit.errors import Finding, SettingError, quoted
from orthofit.inference.estimates import Estimates, WaldTest
from orthofit.learners.catalogue import learner_spec
from orthofit.options import check_choice
from orthofit.postestimation import projection, refits
from orthofit.postestimation.baselines import baselines, like
from orthofit.postestimation.learning import FoldRow, LearnerRow, fold_rows, learner_rows
from orthofit.postestimation.overlap import Balance, Overlap, balance, overlap
from orthofit.postestimation.row_effects import Heterogeneity, compare_methods
from orthofit.postestimation.sensitivity import Benchmark, BiasModel, Sensitivity, benchmarks
from orthofit.render.chart import Chart
from orthofit.render.formats import TABLE_FORMATS
from orthofit.render.mpl import chart_axes
from orthofit.report import design, learning, residuals, robustness
from orthofit.report.estimate import estimate_table, forest_chart
from orthofit.spec import FollowUps, level_of
from orthofit.work import Work, complete

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from matplotlib.axes import Axes

T = TypeVar("T")

_STATISTICS = ("theta", "se", "t_stat", "p_value", "ci_lower", "ci_upper", "df")

_CHARTS: dict[str, Callable[["DMLResult", int], tuple[Chart, ...]]] = {
    "forest": lambda fit, _: (forest_chart(fit),),
    "baselines": lambda fit, _: (forest_chart(fit, fit.baselines()),),
    "residuals": lambda fit, row: residuals.residuals_exhibit(fit, row).charts,
    "influence": lambda fit, row: residuals.influence_exhibit(fit, row).charts,
    "learners": lambda fit, row: learning.learners_exhibit(fit, row).charts or (forest_chart(fit),),
    "repeats": lambda fit, row: learning.repeats_exhibit(fit, row).charts,
    "overlap": lambda fit, _: design.overlap_exhibit(fit).charts,
    "balance": lambda fit, row: design.balance_exhibit(fit, row).charts,
    "sensitivity": lambda fit, row: (
        robustness.sensitivity_exhibit(bias := BiasModel(fit, row), bias.bounds(FollowUps())).charts
    ),
}


def _statistic(name: str) -> Any:
    def read(result: "DMLResult") -> float | Floats:
        values = getattr(result.estimates, name)
        return float(values[0]) if len(values) == 1 else values.copy()

    return property(read)


def _without_lone_column(matrix: Any) -> Any:
    return (matrix[:, 0] if matrix.shape[1] == 1 else matrix).copy()


@dataclass(frozen=True)
class Replay:
    """Whether a saved analysis gave the numbers that it was saved with."""

    reproduced: bool
    version: str
    """The release that saved it."""
    message: str


@dataclass(frozen=True, eq=False, repr=False)
class DMLResult(Estimation):
    """Statistics are floats for one treatment and arrays for several. Row-level values follow the input's order.

    With several treatments, `treatment=` (a name or a position) says which one a follow-up is about.
    """

    replay: Replay | None = None
    """None unless this is the replay of a saved analysis that recorded its result."""
    labels: Mapping[str, str] = field(default_factory=dict)
    """What tables and charts call each column, if not by its name."""
    _plain: Sample | None = None
    _refits: dict[Hashable, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, fit: Estimation) -> "DMLResult":
        """The same fit, with all that has been worked out of it so far."""
        result = cls(fit.sample, fit.spec, fit.splits, fit.nuisances, fit.predictions)
        vars(result).update(vars(fit))
        return result

    def labelled(self, labels: Mapping[str, str]) -> "DMLResult":
        """The same result, with these names for columns in its tables, charts and findings."""
        if labels == self.labels:
            return self
        plain = self._plain or self.sample
        sample = plain.labelled(labels)
        renamed = self.model.nuisances(sample, self.spec.outcome_learner, self.spec.treatment_learner)
        nuisances = {key: replace(each, label=renamed[key].label) for key, each in self.nuisances.items()}
        return self.restated(sample=sample, nuisances=nuisances, labels=labels, _plain=plain)

    @property
    def unlabelled(self) -> "DMLResult":
        """The same result under the columns' own names."""
        return self.labelled({})

    def remembered(self, refit: Callable[..., Work[T]], *arguments: Hashable) -> Work[T]:
        """Do a follow-up that fits again only once, however the level or the labels change afterwards."""
        key = refit, arguments, self.spec.inference.vcov, self.spec.inference.lags
        if key not in self._refits:
            self._refits[key] = yield from refit(self.unlabelled, *arguments)
        return self._refits[key]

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

    theta, se, t_stat, p_value, ci_lower, ci_upper, df = map(_statistic, _STATISTICS)

    @property
    def ci_level(self) -> float:
        return self.spec.inference.level

    @property
    def vcov(self) -> Floats:
        return self.estimates.vcov.copy()

    @property
    def n_obs(self) -> int:
        return self.sample.n

    @property
    def n_counted(self) -> int:
        """The rows that have any part in the estimate: not those without weight, or trimmed in the first split."""
        return int(self.counted.sum())

    @property
    def n_folds(self) -> int:
        return self.splits[0].n_folds

    @property
    def n_repeats(self) -> int:
        return len(self.splits)

    @property
    def random_state(self) -> int:
        return self.spec.crossfit.seed

    @property
    def learner(self) -> str:
        return self.spec.outcome_learner.name

    @property
    def treatment_names(self) -> tuple[str, ...]:
        return tuple(each.name for each in self.sample.treatments)

    @property
    def outcome_name(self) -> str:
        return self.sample.outcome.name

    @property
    def residuals_y(self) -> Floats:
        """In the first split."""
        return self.sample.as_input(self.residuals[0]).copy()

    @property
    def residuals_d(self) -> Floats:
        return _without_lone_column(self.sample.as_input(self.residuals[1]))

    @property
    def influence(self) -> Floats:
        """To first order, what each row adds to the first split's estimate."""
        return _without_lone_column(self.sample.as_input(self.solved[0].influence))

    @property
    def folds(self) -> Ints:
        """From 0; rows × repeats if there are several."""
        return _without_lone_column(self.sample.as_input(self.fold_numbers(), -1))

    @property
    def fold_table(self) -> list[FoldRow]:
        return fold_rows(self)

    @property
    def learner_table(self) -> list[LearnerRow]:
        return learner_rows(self)

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        failed = [self.replay] if self.replay and not self.replay.reproduced else []
        advice = "If the data and settings are the same, the changelog says what has changed since that release."
        replay = (Finding("not_reproduced", "warning", each.message, advice) for each in failed)
        return (*sample_findings(self.sample), *replay, *fit_findings(self))

    @property
    def first_stage_f(self) -> float | None:
        test = self.instrument_test
        return None if test is None else test.first_stage_f

    def anderson_rubin(self) -> list[tuple[float, float]]:
        """The weak-instrument confidence set, as intervals that may be unbounded."""
        test, estimates = self.instrument_test, self.estimates
        if test is None:
            raise SettingError("An Anderson–Rubin set needs an instrument.")
        return test.confidence_set(estimates.level, float(estimates.theta[0]), float(estimates.se[0]))

    def joint_test(self) -> WaldTest:
        return self.estimates.joint_test()

    def simultaneous_intervals(self) -> tuple[Floats, Floats]:
        return self.estimates.simultaneous()

    def with_inference(
        self, alpha: float | None = None, vcov: str | None = None, lags: int | None = None
    ) -> "DMLResult":
        """The same fit and folds, with another level or covariance. What is not named is kept."""
        options = {"level": None if alpha is None else level_of(alpha), "vcov": vcov, "lags": lags}
        spec = self.spec.changed(**{name: value for name, value in options.items() if value is not None})
        return self.restated(spec=spec, replay=None)

    def summary(self) -> str:
        findings = (finding.headed for finding in self.findings)
        return "\n".join([self._table("text").rstrip("\n"), *findings])

    __repr__ = summary

    def to_markdown(self) -> str:
        return self._table("markdown")

    def to_latex(self) -> str:
        return self._table("latex")

    def to_typst(self) -> str:
        return self._table("typst")

    def _table(self, form: str) -> str:
        return TABLE_FORMATS[form].render(estimate_table(self))

    def to_frame(self) -> Any:
        import pandas as pd

        values = {name: getattr(self.estimates, name) for name in _STATISTICS}
        return pd.DataFrame(values, index=pd.Index(self.names, name="treatment"))

    def plot(self, kind: str = "forest", ax: "Axes | None" = None, treatment: str | int = 0, **kwargs: Any) -> "Axes":
        """Takes `figsize`, and `alpha` for the markers."""
        check_choice("kind", kind, _CHARTS)
        return chart_axes(_CHARTS[kind](self, self.place_of(treatment))[0], ax, **kwargs)

    def gate(self, groups: Any, quantiles: int | None = None, treatment: str | int = 0) -> projection.GroupEffects:
        """The effect in each group, or in that many quantile groups of a numeric variable."""
        sample = self.sample
        if quantiles is None:
            labels = aligned_labels(groups, sample, "groups")
        else:
            labels = projection.quantile_groups(
                *self._numeric(groups, "groups"), FollowUps(quantiles=quantiles).quantiles
            )
        return projection.group_effects(self, labels, self.place_of(treatment))

    def blp(self, modifiers: Any, treatment: str | int = 0) -> projection.LinearEffect:
        """The best linear predictor of the effect: an intercept, then a slope for each modifier."""
        encoded = aligned_matrix(modifiers, self.sample, "modifiers")
        names = tuple(variable.name for variable in encoded.variables)
        return projection.linear_effect(self, encoded.matrix, names, self.place_of(treatment))

    def effect_curve(self, variable: Any, treatment: str | int = 0) -> projection.EffectCurve:
        return projection.effect_curve(self, *self._numeric(variable, "variable"), self.place_of(treatment))

    def heterogeneity(self, learner: Any = None, executor: "Executor | None" = None) -> Heterogeneity:
        """Each row's effect by every meta-learner and the causal forest, compared on held-out loss."""
        return complete(compare_methods(self, None if learner is None else learner_spec(learner)), executor)

    def sensitivity(
        self,
        cf_y: float = FollowUps.cf_y,
        cf_d: float = FollowUps.cf_d,
        rho: float = 1.0,
        null: float = 0.0,
        treatment: str | int = 0,
    ) -> Sensitivity:
        return BiasModel(self, self.place_of(treatment)).bounds(FollowUps(cf_y=cf_y, cf_d=cf_d, rho=rho, null=null))

    def benchmark(self, controls: str | list[str], treatment: str | int = 0) -> Benchmark:
        """How strong a confounder these controls would have been, had they been left out."""
        group = [controls] if isinstance(controls, str) else controls
        return complete(benchmarks(self, [group], self.place_of(treatment)))[0]

    def baselines(self) -> dict[str, Estimates]:
        return like(self, complete(self.remembered(baselines)))

    def overlap(self) -> Overlap | None:
        return overlap(self)

    def balance(self, treatment: str | int = 0) -> Balance:
        return balance(self, self.place_of(treatment))

    def stability(self, executor: "Executor | None" = None) -> dict[str, Estimates]:
        return complete(refits.stability(self), executor)

    def placebo(self, executor: "Executor | None" = None) -> dict[str, Estimates]:
        return complete(refits.placebo(self), executor)

    def _numeric(self, values: Any, role: str) -> tuple[str, Floats]:
        column, *others = aligned(values, self.sample, role)
        if others or column.kind == "category":
            raise SettingError(f"{role} must be one numeric column here, unlike '{column.name}'.")
        return column.name, column.values

    def place_of(self, treatment: str | int) -> int:
        names = self.names
        if treatment in names:
            return names.index(str(treatment))
        if isinstance(treatment, int | np.integer) and 0 <= treatment < len(names):
            return int(treatment)
        raise SettingError(f"There is no treatment {treatment!r}. The treatments are {quoted(names)}.")
