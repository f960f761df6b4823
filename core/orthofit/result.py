"""What an estimator returns."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from orthofit.arrays import Floats, Ints
from orthofit.checks.findings import fit_findings
from orthofit.checks.sample_findings import sample_findings
from orthofit.engine.estimation import Estimation
from orthofit.errors import Finding, SettingError
from orthofit.follow_ups import WithFollowUps, place_among
from orthofit.inference.estimates import WaldTest
from orthofit.options import check_choice
from orthofit.postestimation.learning import FoldRow, LearnerRow, fold_rows, learner_rows
from orthofit.postestimation.outcomes import OutcomeFamily
from orthofit.postestimation.sensitivity import BiasModel
from orthofit.render.chart import Chart
from orthofit.render.formats import TABLE_FORMATS
from orthofit.render.mpl import chart_axes
from orthofit.render.table import Table
from orthofit.report import design, learning, residuals, robustness
from orthofit.report.estimate import estimate_table, forest_chart
from orthofit.report.outcomes import outcomes_chart, outcomes_table
from orthofit.spec.settings import FollowUps
from orthofit.spec.specification import level_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_STATISTICS = ("theta", "se", "t_stat", "p_value", "ci_lower", "ci_upper", "df")

_CHARTS: dict[str, Callable[["DMLResult", int], tuple[Chart, ...]]] = {
    "forest": lambda fit, _: (outcomes_chart(fit.outcome_family) if fit.has_several_outcomes else forest_chart(fit),),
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


def _statistic(name: str, doc: str) -> Any:
    def read(result: "DMLResult") -> float | Floats:
        return _without_lone_entry(result.outcome_family.stacked(name))

    return property(read, doc=f"{doc} A float for one estimate, and an array for several.")


def _without_lone_entry(values: Floats) -> float | Floats:
    return float(values[0]) if len(values) == 1 else values.copy()


def _without_lone_column(matrix: Any) -> Any:
    return (matrix[:, 0] if matrix.shape[1] == 1 else matrix).copy()


@dataclass(frozen=True)
class Replay:
    """Whether a saved analysis gave the numbers that it was saved with."""

    reproduced: bool
    """Whether every estimate and standard error agrees."""
    version: str
    """The release that saved it."""
    message: str
    """The verdict as a sentence."""


@dataclass(frozen=True, eq=False, repr=False)
class DMLResult(WithFollowUps):
    """The estimates of one fit, with their tables, plots and follow-ups. It never changes once made.

    Statistics are floats for one estimate and arrays for several. Row-level values follow the input's order. With
    several treatments, `treatment=` (a name or a position) says which one a follow-up is about.

    With several outcomes, the statistics, the findings, the tables and the forest plot cover them all, outcome after
    outcome. Everything else is about the outcome in focus, at first the first; `for_outcome` gives any one alone.

    Attributes
    ----------
    theta, se, df, t_stat, p_value, p_adjusted, ci_lower, ci_upper : float or array
        The estimates and their uncertainty.
    findings : tuple of Finding
        Concerns to read before relying on them.
    replay : Replay or None
        None unless this is the replay of a saved analysis that recorded its result.
    labels : dict
        What tables and charts call each column, if not by its name.
    sample : Sample
        The rows and columns as they were analysed.
    spec : Specification
        Every option.
    splits : list of Split
        Each repeat's division of the rows into folds.
    nuisances, predictions : dict, list of dict
        The conditional means that were learned, and each split's held-out predictions of them.

    Examples
    --------
    >>> import numpy as np
    >>> from orthofit import dml_plr
    >>> d, x, noise = np.random.default_rng(0).normal(size=(3, 500))
    >>> result = dml_plr(2 * d + x + noise, d, x, learner="ols")
    >>> result.ci_lower < 2 < result.ci_upper
    True
    """

    replay: Replay | None = None
    """None unless this is the replay of a saved analysis that recorded its result."""

    @classmethod
    def of(cls, fit: Estimation) -> "DMLResult":
        """Give the engine's fit the methods that users call.

        Parameters
        ----------
        fit : Estimation
            All that has been worked out of it so far is kept.

        Returns
        -------
        DMLResult
        """
        result = cls(fit.sample, fit.spec, fit.splits, fit.nuisances, fit.predictions)
        vars(result).update(vars(fit))
        return result

    @classmethod
    def of_outcomes(cls, fits: Sequence["DMLResult"]) -> "DMLResult":
        """Join the fits of several outcomes.

        Parameters
        ----------
        fits : sequence of DMLResult
            Of one specification, on rows of the same table or arrays.

        Returns
        -------
        DMLResult
            With the first in focus.
        """
        return fits[0].restated(_outcomes=tuple(fits))

    theta = _statistic("theta", "The estimate.")
    se = _statistic("se", "The standard error.")
    t_stat = _statistic("t_stat", "The test statistic for no effect.")
    p_value = _statistic("p_value", "The two-sided p-value for no effect, which agrees with the interval.")
    ci_lower = _statistic("ci_lower", "The lower end of the confidence interval.")
    ci_upper = _statistic("ci_upper", "The upper end of the confidence interval.")
    df = _statistic("df", "The degrees of freedom of Student's t; infinite for a normal interval.")

    @property
    def p_adjusted(self) -> float | Floats:
        """Each p-value, adjusted for all the result's estimates by Romano and Wolf's step-down."""
        return _without_lone_entry(self.outcome_family.p_adjusted)

    @property
    def has_several_outcomes(self) -> bool:
        """Whether more than one outcome was fitted."""
        return bool(self._outcomes)

    @cached_property
    def by_outcome(self) -> tuple["DMLResult", ...]:
        """Each outcome's result alone, in the order given, with this one's level, covariance and labels."""
        own = (each.restated(spec=self.spec.suited(each.sample)).labelled(self.labels) for each in self._outcomes)
        return tuple(own) or (self,)

    @cached_property
    def outcome_family(self) -> OutcomeFamily:
        """The estimates of all the outcomes together, with their correlation."""
        return OutcomeFamily(self.by_outcome)

    def for_outcome(self, outcome: str | int) -> "DMLResult":
        """Take one outcome's result, as if it had been the only one.

        Parameters
        ----------
        outcome : str or int
            Its column's name, or its position.

        Returns
        -------
        DMLResult

        Examples
        --------
        >>> result.for_outcome("earnings").gate(frame["region"])  # doctest: +SKIP
        """
        return self.by_outcome[place_among(self.outcome_columns, outcome, "outcome")]

    def with_focus(self, outcome: str | int) -> "DMLResult":
        """Put another outcome in focus, and keep them all.

        Parameters
        ----------
        outcome : str or int
            Its column's name, or its position.

        Returns
        -------
        DMLResult
            Its diagnostics and follow-ups are about that outcome.
        """
        return self.for_outcome(outcome).restated(_outcomes=self._outcomes, replay=self.replay)

    @property
    def ci_level(self) -> float:
        """The confidence level, such as 0.95."""
        return self.spec.inference.level

    @property
    def vcov(self) -> Floats:
        """The covariance matrix of `theta`."""
        return self.outcome_family.vcov if self._outcomes else self.estimates.vcov.copy()

    @property
    def n_obs(self) -> int:
        """The number of rows analysed."""
        return self.sample.n

    @property
    def n_counted(self) -> int:
        """The rows that have any part in the estimate: not those without weight, or trimmed in the first split."""
        return int(self.counted.sum())

    @property
    def n_folds(self) -> int:
        """The number of folds in a split; 1 without cross-fitting."""
        return self.splits[0].n_folds

    @property
    def n_repeats(self) -> int:
        """The number of splits whose median is reported."""
        return len(self.splits)

    @property
    def random_state(self) -> int:
        """The seed of the splits, which is recorded even if it was drawn."""
        return self.spec.crossfit.seed

    @property
    def learner(self) -> str:
        """The alias of the outcome's learner, or a custom learner's name."""
        return self.spec.outcome_learner.name

    @property
    def treatment_names(self) -> tuple[str, ...]:
        """A name for each treatment, or for each contrast of a category."""
        return tuple(each.name for each in self.sample.treatments)

    @property
    def outcome_name(self) -> str:
        """The name of the outcome in focus."""
        return self.sample.outcome.name

    @property
    def residuals_y(self) -> Floats:
        """What the controls leave of the outcome, in the first split. NaN where an array's row was dropped."""
        return self.sample.as_input(self.residuals[0]).copy()

    @property
    def residuals_d(self) -> Floats:
        """The same of the treatment; rows × treatments if there are several."""
        return _without_lone_column(self.sample.as_input(self.residuals[1]))

    @property
    def influence(self) -> Floats:
        """To first order, what each row adds to the first split's estimate; rows × estimates if there are several."""
        return _without_lone_column(self.sample.as_input(self.solved[0].influence))

    @property
    def folds(self) -> Ints:
        """Each row's fold, from 0, or −1 if it was dropped; rows × repeats if there are several."""
        return _without_lone_column(self.sample.as_input(self.fold_numbers(), -1))

    @property
    def fold_table(self) -> list[FoldRow]:
        """For each repeat, fold and nuisance: the rows trained on, the tuning and the held-out error."""
        return fold_rows(self)

    @property
    def learner_table(self) -> list[LearnerRow]:
        """How well each learner predicts each nuisance, and its weight in the stack."""
        return learner_rows(self)

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        """Concerns that did not stop the estimate, each with its measured value and a remedy."""
        failed = [self.replay] if self.replay and not self.replay.reproduced else []
        advice = "If the data and settings are the same, the changelog says what has changed since that release."
        replay = (Finding("not_reproduced", "warning", each.message, advice) for each in failed)
        if self._outcomes:
            return (*replay, *_findings_of_all(self.by_outcome))
        return (*sample_findings(self.sample), *replay, *fit_findings(self))

    @property
    def first_stage_f(self) -> float | None:
        """The instrument's effective first-stage F; None without an instrument."""
        test = self.instrument_test
        return None if test is None else test.first_stage_f

    def anderson_rubin(self) -> list[tuple[float, float]]:
        """Find the confidence set that holds however weak the instrument is.

        Returns
        -------
        list of (float, float)
            Intervals, which may be unbounded.

        Raises
        ------
        SettingError
            If there is no instrument.
        """
        test, estimates = self.instrument_test, self.estimates
        if test is None:
            raise SettingError("An Anderson–Rubin set needs an instrument.")
        return test.confidence_set(estimates.level, float(estimates.theta[0]), float(estimates.se[0]))

    def joint_test(self) -> WaldTest:
        """Test that there is no effect at all, of any treatment on any outcome.

        Returns
        -------
        WaldTest
            With `statistic`, `df` and `p_value`.
        """
        return (self.outcome_family if self._outcomes else self.estimates).joint_test()

    def simultaneous_intervals(self) -> tuple[Floats, Floats]:
        """Widen the intervals until they cover all the estimates at once.

        Returns
        -------
        lower, upper : array
            In the order of `theta`.
        """
        return (self.outcome_family if self._outcomes else self.estimates).simultaneous()

    def with_inference(
        self, alpha: float | None = None, vcov: str | None = None, lags: int | None = None
    ) -> "DMLResult":
        """Change the level or the covariance without fitting again. What is not named is kept.

        Parameters
        ----------
        alpha : float, optional
            The significance level: 0.1 gives 90% intervals.
        vcov : {"jackknife", "hc0", "hc1", "newey_west", "cluster"}, optional
            The kind of standard error.
        lags : int, optional
            For Newey–West, which it selects if given alone.

        Returns
        -------
        DMLResult
            With the same folds and predictions.

        Examples
        --------
        >>> result.with_inference(alpha=0.1, vcov="hc1").ci_lower  # doctest: +SKIP
        """
        options = {"level": None if alpha is None else level_of(alpha), "vcov": vcov, "lags": lags}
        spec = self.spec.changed(**{name: value for name, value in options.items() if value is not None})
        return self.restated(spec=spec, replay=None)

    @property
    def table(self) -> Table:
        """The table of every estimate, before it is put in any format."""
        return outcomes_table(self.outcome_family) if self._outcomes else estimate_table(self)

    def summary(self) -> str:
        """Write the table of estimates, with the findings under it.

        Returns
        -------
        str
            Plain text.
        """
        findings = (finding.headed for finding in self.findings)
        return "\n".join([TABLE_FORMATS["text"].render(self.table).rstrip("\n"), *findings])

    __repr__ = summary

    def to_markdown(self) -> str:
        """Write the table of estimates in Markdown.

        Returns
        -------
        str
            A GitHub-flavoured table.
        """
        return TABLE_FORMATS["markdown"].render(self.table)

    def to_latex(self) -> str:
        """Write the table of estimates in LaTeX.

        Returns
        -------
        str
            A table that needs only `booktabs`.
        """
        return TABLE_FORMATS["latex"].render(self.table)

    def to_typst(self) -> str:
        """Write the table of estimates in Typst.

        Returns
        -------
        str
            A `#figure(table(…))`.
        """
        return TABLE_FORMATS["typst"].render(self.table)

    def to_frame(self) -> Any:
        """Put the statistics in a data frame. This needs pandas.

        Returns
        -------
        pandas.DataFrame
            A row for each treatment. With several outcomes the index is (outcome, treatment), and `p_adjusted` and
            `n_obs` are added.
        """
        import pandas as pd

        family = self.outcome_family
        values = {name: family.stacked(name) for name in _STATISTICS}
        if not self._outcomes:
            return pd.DataFrame(values, index=pd.Index(self.names, name="treatment"))
        rows = [(fit.sample.outcome.name, fit.names[row]) for fit, row in family.rows]
        further = {"p_adjusted": family.p_adjusted, "n_obs": [fit.sample.n for fit, _ in family.rows]}
        return pd.DataFrame(values | further, index=pd.MultiIndex.from_tuples(rows, names=["outcome", "treatment"]))

    def plot(self, kind: str = "forest", ax: "Axes | None" = None, treatment: str | int = 0, **kwargs: Any) -> "Axes":
        """Draw a chart. This needs Matplotlib.

        Parameters
        ----------
        kind : str, default "forest"
            "forest", "baselines", "residuals", "influence", "learners", "repeats", "overlap", "balance" or
            "sensitivity".
        ax : matplotlib.axes.Axes, optional
            Where to draw, if not in a new figure.
        treatment : str or int, default 0
            The name or position of the treatment, for a chart that is about one.
        **kwargs
            `figsize`, and `alpha` for the markers.

        Returns
        -------
        matplotlib.axes.Axes

        Examples
        --------
        >>> result.plot("residuals", alpha=0.3).figure.savefig("residuals.png")  # doctest: +SKIP
        """
        check_choice("kind", kind, _CHARTS)
        return chart_axes(_CHARTS[kind](self, self.place_of(treatment))[0], ax, **kwargs)


def _findings_of_all(fits: Sequence[DMLResult]) -> Iterator[Finding]:
    """Each once, saying which outcomes it is about unless that is all of them."""
    about: dict[str, tuple[Finding, list[str]]] = {}
    for fit in fits:
        for finding in fit.findings:
            about.setdefault(finding.message, (finding, []))[1].append(fit.outcome_name)
    for finding, names in about.values():
        start = f"For {', '.join(names)}: " * (len(names) < len(fits))
        yield replace(finding, message=start + finding.message, discreet=finding.discreet and start + finding.discreet)
