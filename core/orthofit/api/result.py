"""What an estimator returns."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.checks.findings import fit_findings
from orthofit.checks.sample_findings import sample_findings
from orthofit.data.inputs import aligned, aligned_labels, aligned_matrix
from orthofit.diagnostics import refits
from orthofit.diagnostics.baselines import baseline_estimates, baseline_fits
from orthofit.diagnostics.learning import FoldRow, LearnerRow, fold_rows, learner_rows
from orthofit.diagnostics.overlap import Balance, Overlap, balance, overlap
from orthofit.diagnostics.sensitivity import Benchmark, BiasModel, Sensitivity, benchmarks
from orthofit.engine.estimation import Estimation
from orthofit.errors import Finding, SettingError, quoted
from orthofit.heterogeneity import projection
from orthofit.heterogeneity.comparison import Heterogeneity, compare_methods
from orthofit.inference.estimates import Estimates, WaldTest
from orthofit.learners.catalogue import recipe_for
from orthofit.options import check_between, check_choice, check_whole
from orthofit.render.chart import Chart
from orthofit.render.formats import TABLE_FORMATS
from orthofit.render.mpl import chart_axes
from orthofit.report import design, learning, residuals, robustness
from orthofit.report.estimate import estimate_table, forest_chart
from orthofit.work import complete

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from matplotlib.axes import Axes

_STATISTICS = ("theta", "se", "t_stat", "p_value", "ci_lower", "ci_upper", "df")

_CHARTS: dict[str, Callable[[Estimation, int], tuple[Chart, ...]]] = {
    "forest": lambda fit, _: (forest_chart(fit),),
    "baselines": lambda fit, _: (forest_chart(fit, baseline_estimates(baseline_fits(fit), fit)),),
    "residuals": lambda fit, row: residuals.residuals_exhibit(fit, row).charts,
    "influence": lambda fit, row: residuals.influence_exhibit(fit, row).charts,
    "learners": lambda fit, row: learning.learners_exhibit(fit, row).charts or (forest_chart(fit),),
    "repeats": lambda fit, row: learning.repeats_exhibit(fit, row).charts,
    "overlap": lambda fit, _: design.overlap_exhibit(fit).charts,
    "balance": lambda fit, row: design.balance_exhibit(fit, row).charts,
    "sensitivity": lambda fit, row: robustness.sensitivity_exhibit(bias := BiasModel(fit, row), bias.bounds()).charts,
}


def _statistic(name: str) -> Any:
    def read(result: "DMLResult") -> float | Floats:
        values = getattr(result.estimation.estimates, name)
        return float(values[0]) if len(values) == 1 else values.copy()

    return property(read)


def _without_lone_column(matrix: Any) -> Any:
    return (matrix[:, 0] if matrix.shape[1] == 1 else matrix).copy()


@dataclass(frozen=True, eq=False, repr=False)
class DMLResult:
    """Statistics are floats for one treatment and arrays for several. Row-level values follow the input's order.

    With several treatments, `treatment=` (a name or a position) says which one a follow-up is about.
    """

    estimation: Estimation

    theta, se, t_stat, p_value, ci_lower, ci_upper, df = map(_statistic, _STATISTICS)

    @property
    def ci_level(self) -> float:
        return self.estimation.settings.level

    @property
    def vcov(self) -> Floats:
        return self.estimation.estimates.vcov.copy()

    @property
    def n_obs(self) -> int:
        return self.estimation.sample.n

    @property
    def n_counted(self) -> int:
        """The rows that have any part in the estimate: not those without weight, or trimmed in the first split."""
        return int(self.estimation.counted.sum())

    @property
    def n_folds(self) -> int:
        return self.estimation.splits[0].n_folds

    @property
    def n_repeats(self) -> int:
        return len(self.estimation.splits)

    @property
    def random_state(self) -> int:
        return self.estimation.settings.seed

    @property
    def learner(self) -> str:
        return self.estimation.settings.learner.name

    @property
    def treatment_names(self) -> tuple[str, ...]:
        return self.estimation.names

    @property
    def outcome_name(self) -> str:
        return self.estimation.sample.outcome.name

    @property
    def residuals_y(self) -> Floats:
        """In the first split."""
        return self.estimation.residuals[0].copy()

    @property
    def residuals_d(self) -> Floats:
        return _without_lone_column(self.estimation.residuals[1])

    @property
    def influence(self) -> Floats:
        """To first order, what each row adds to the first split's estimate."""
        return _without_lone_column(self.estimation.solutions[0].influence)

    @property
    def folds(self) -> Ints:
        """From 0; rows × repeats if there are several."""
        return _without_lone_column(self.estimation.fold_numbers())

    @property
    def fold_table(self) -> list[FoldRow]:
        return fold_rows(self.estimation)

    @property
    def learner_table(self) -> list[LearnerRow]:
        return learner_rows(self.estimation)

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        return (*sample_findings(self.estimation.sample), *fit_findings(self.estimation))

    @property
    def first_stage_f(self) -> float | None:
        test = self.estimation.instrument_test
        return None if test is None else test.first_stage_f

    def anderson_rubin(self) -> list[tuple[float, float]]:
        """The weak-instrument confidence set, as intervals that may be unbounded."""
        test, estimates = self.estimation.instrument_test, self.estimation.estimates
        if test is None:
            raise SettingError("An Anderson–Rubin set needs an instrument.")
        return test.confidence_set(estimates.level, float(estimates.theta[0]), float(estimates.se[0]))

    def joint_test(self) -> WaldTest:
        return self.estimation.estimates.joint_test()

    def simultaneous_intervals(self) -> tuple[Floats, Floats]:
        return self.estimation.estimates.simultaneous()

    def with_inference(
        self, alpha: float | None = None, vcov: str | None = None, lags: int | None = None
    ) -> "DMLResult":
        """The same fit and folds, with another level or covariance. What is not named is kept."""
        how = self.estimation.settings
        if alpha is not None:
            check_between("alpha, the significance level,", alpha, 0, 1)
        if lags is None and (vcov is None or str(vcov).lower() == "newey_west"):
            vcov, lags = vcov or how.vcov, how.lags
        return DMLResult(self.estimation.with_inference(how.level if alpha is None else 1 - alpha, vcov, lags))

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
        return TABLE_FORMATS[form].render(estimate_table(self.estimation))

    def to_frame(self) -> Any:
        import pandas as pd

        values = {name: getattr(self.estimation.estimates, name) for name in _STATISTICS}
        return pd.DataFrame(values, index=pd.Index(self.treatment_names, name="treatment"))

    def plot(self, kind: str = "forest", ax: "Axes | None" = None, treatment: str | int = 0, **kwargs: Any) -> "Axes":
        """Takes `figsize`, and `alpha` for the markers."""
        check_choice("kind", kind, _CHARTS)
        return chart_axes(_CHARTS[kind](self.estimation, self.place_of(treatment))[0], ax, **kwargs)

    def gate(self, groups: Any, quantiles: int | None = None, treatment: str | int = 0) -> projection.GroupEffects:
        """The effect in each group, or in that many quantile groups of a numeric variable."""
        sample = self.estimation.sample
        if quantiles is None:
            labels = aligned_labels(groups, sample, "groups")
        else:
            check_whole("quantiles", quantiles, 2, projection.MOST_GROUPS)
            labels = projection.quantile_groups(*self._numeric(groups, "groups"), quantiles)
        return projection.group_effects(self.estimation, labels, self.place_of(treatment))

    def blp(self, modifiers: Any, treatment: str | int = 0) -> projection.LinearEffect:
        """The best linear predictor of the effect: an intercept, then a slope for each modifier."""
        encoded = aligned_matrix(modifiers, self.estimation.sample, "modifiers")
        names = tuple(variable.name for variable in encoded.variables)
        return projection.linear_effect(self.estimation, encoded.matrix, names, self.place_of(treatment))

    def effect_curve(self, variable: Any, treatment: str | int = 0) -> projection.EffectCurve:
        return projection.effect_curve(self.estimation, *self._numeric(variable, "variable"), self.place_of(treatment))

    def heterogeneity(self, learner: Any = None, executor: "Executor | None" = None) -> Heterogeneity:
        """Each row's effect by every meta-learner and the causal forest, compared on held-out loss."""
        return complete(compare_methods(self.estimation, None if learner is None else recipe_for(learner)), executor)

    def sensitivity(
        self, cf_y: float = 0.03, cf_d: float = 0.03, rho: float = 1.0, null: float = 0.0, treatment: str | int = 0
    ) -> Sensitivity:
        return BiasModel(self.estimation, self.place_of(treatment)).bounds(cf_y, cf_d, rho, null)

    def benchmark(self, controls: str | list[str], treatment: str | int = 0) -> Benchmark:
        """How strong a confounder these controls would have been, had they been left out."""
        group = [controls] if isinstance(controls, str) else controls
        return complete(benchmarks(self.estimation, [group], self.place_of(treatment)))[0]

    def baselines(self) -> dict[str, Estimates]:
        return baseline_estimates(baseline_fits(self.estimation), self.estimation)

    def overlap(self) -> Overlap | None:
        return overlap(self.estimation)

    def balance(self, treatment: str | int = 0) -> Balance:
        return balance(self.estimation, self.place_of(treatment))

    def stability(self, executor: "Executor | None" = None) -> dict[str, Estimates]:
        return complete(refits.stability(self.estimation), executor)

    def placebo(self, executor: "Executor | None" = None) -> dict[str, Estimates]:
        return complete(refits.placebo(self.estimation), executor)

    def _numeric(self, values: Any, role: str) -> tuple[str, Floats]:
        column, *others = aligned(values, self.estimation.sample, role)
        if others or column.kind == "category":
            raise SettingError(f"{role} must be one numeric column here, unlike '{column.name}'.")
        return column.name, column.values

    def place_of(self, treatment: str | int) -> int:
        names = self.treatment_names
        if treatment in names:
            return names.index(str(treatment))
        if isinstance(treatment, int | np.integer) and 0 <= treatment < len(names):
            return int(treatment)
        raise SettingError(f"There is no treatment {treatment!r}. The treatments are {quoted(names)}.")
