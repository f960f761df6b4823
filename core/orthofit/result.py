"""What an estimator returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.crossfit.nuisances import Key, Nuisance, Predictions
from orthofit.data.sample import Sample
from orthofit.errors import Finding, OrthofitError
from orthofit.follow_ups import WithFollowUps
from orthofit.inference.effects import Parameter
from orthofit.inference.estimates import STATISTICS, Estimates, WaldTest
from orthofit.plots import chart_of
from orthofit.postestimation.learning import FoldRow, LearnerRow, fold_rows, learner_rows
from orthofit.postestimation.residuals import row_influence
from orthofit.postestimation.study_fit import Replay, StudyFit
from orthofit.reasons import NotApplicableError, Reason
from orthofit.render.document import Block, Bullets, Heading, Paragraph
from orthofit.render.mpl import chart_axes
from orthofit.render.notebook import Tabulated, notebook_html
from orthofit.render.plain import table_text
from orthofit.render.table import Table
from orthofit.report.captions import captioned_family
from orthofit.report.exhibit import Exhibit
from orthofit.report.outcomes import outcomes_reading
from orthofit.report.prose import headlines
from orthofit.report.whole import adoptions_of, concerns_of, findings_of, main_table
from orthofit.sections import asked_follow_ups
from orthofit.spec.specification import Specification, level_of
from orthofit.work import complete

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


def _follow_up_exhibits(fit: StudyFit) -> list[Exhibit]:
    """A follow-up that is refused is shown as its refusal, so that a result can always be printed."""
    try:
        return complete(asked_follow_ups(fit))
    except OrthofitError as refusal:
        return [Exhibit("A follow-up is refused", str(refusal))]


def _statistic(name: str, doc: str) -> Any:
    def read(result: "DMLResult") -> float | Floats:
        return _without_lone_entry(result._fit.outcome_family.stacked(name))

    return property(read, doc=f"{doc} A float for one estimate, and an array for several.")


def _without_lone_entry(values: Floats) -> float | Floats:
    return float(values[0]) if len(values) == 1 else values.copy()


def _without_lone_column(matrix: np.ndarray) -> np.ndarray:
    return (matrix[:, 0] if matrix.shape[1] == 1 else matrix).copy()


@dataclass(frozen=True, eq=False, repr=False)
class DMLResult(WithFollowUps, Tabulated):
    """The estimates of one fit, with their tables, plots and follow-ups. It never changes once made.

    Statistics are floats for one estimate and arrays for several. Row-level values follow the input's order. With
    several treatments, `treatment=` (a name or a position) says which one a follow-up is about.

    With several outcomes, the statistics, the findings, the tables and the forest plot cover them all, outcome after
    outcome. Everything else is about the outcome in focus, by default the first; `for_outcome` gives any one alone.

    Attributes
    ----------
    theta, se, df, t_stat, p_value, p_adjusted, ci_lower, ci_upper : float or array
        The estimates and their uncertainty.
    findings : tuple of Finding
        Concerns to read before relying on them.

    Examples
    --------
    >>> import numpy as np
    >>> from orthofit import dml_plr
    >>> d, x, noise = np.random.default_rng(0).normal(size=(3, 500))
    >>> result = dml_plr(2 * d + x + noise, d, x, learner="ols")
    >>> result.ci_lower < 2 < result.ci_upper
    True
    """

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
        return _without_lone_entry(self._fit.outcome_family.p_adjusted)

    @property
    def names(self) -> tuple[str, ...]:
        """What each estimate of the outcome in focus is called."""
        return self._fit.names

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        """What each estimate of the outcome in focus is, with its place along any curve."""
        return self._fit.parameters

    @property
    def nuisances(self) -> dict[Key, Nuisance]:
        """The conditional means that were learned, each with its `label` and its `target`."""
        return self._fit.nuisances

    @property
    def predictions(self) -> list[Predictions]:
        """For each split, the held-out `prediction` of each nuisance, under the keys of `nuisances`."""
        return self._fit.predictions

    @property
    def sample(self) -> Sample:
        """The rows and columns as they were analysed."""
        return self._fit.sample

    @property
    def spec(self) -> Specification:
        """The model and every option."""
        return self._fit.spec

    @property
    def replay(self) -> Replay | None:
        """Whether a saved analysis gave the numbers that it was saved with; None for any other result."""
        return self._fit.replay

    @property
    def by_outcome(self) -> tuple["DMLResult", ...]:
        """Each outcome's result alone, in the order given."""
        return tuple(map(DMLResult, self._fit.by_outcome))

    def family(self, key: str) -> Estimates:
        """Take one of the model's further sets of estimates.

        Parameters
        ----------
        key : str
            Such as "event_study" or "arms". An unknown key is refused with a list of those that there are.

        Returns
        -------
        Estimates
            Pooled over the splits, with its own `to_frame()`, `plot()` and tables.
        """
        return captioned_family(self._fit, key)

    def labelled(self, labels: Mapping[str, str]) -> "DMLResult":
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
        return DMLResult(self._fit.labelled(labels))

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
        return DMLResult(self._fit.for_outcome(outcome))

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
        return DMLResult(self._fit.with_focus(outcome))

    @property
    def ci_level(self) -> float:
        """The confidence level, such as 0.95."""
        return self.spec.inference.level

    @property
    def vcov(self) -> Floats:
        """The covariance matrix of `theta`."""
        return self._fit.outcome_family.vcov if self._fit.outcomes else self._fit.estimates.vcov.copy()

    @property
    def n_obs(self) -> int:
        """The number of rows analysed."""
        return self.sample.n

    @property
    def n_counted(self) -> int:
        """The rows that have any part in the estimate: not those without weight, or trimmed in the first split."""
        return int(self._fit.counted.sum())

    @property
    def n_folds(self) -> int:
        """The number of folds in a split; 1 without cross-fitting."""
        return self._fit.splits[0].n_folds

    @property
    def n_repeats(self) -> int:
        """The number of splits whose median is reported."""
        return len(self._fit.splits)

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
        return self.sample.as_input(self._fit.residuals[0]).copy()

    @property
    def residuals_d(self) -> Floats:
        """What the controls leave of the treatment, in the first split; rows × treatments if there are several."""
        return _without_lone_column(self.sample.as_input(self._fit.residuals[1]))

    @property
    def influence(self) -> Floats:
        """To first order, what each row adds to the first split's estimate; rows × estimates if there are several."""
        return _without_lone_column(self.sample.as_input(row_influence(self._fit)))

    @property
    def folds(self) -> Ints:
        """Each row's fold, from 0, or −1 if it was dropped; rows × repeats if there are several."""
        return _without_lone_column(self.sample.as_input(self._fit.fold_numbers(), -1))

    @property
    def fold_table(self) -> list[FoldRow]:
        """For each repeat, fold and nuisance: the rows trained on, the tuning and the held-out error."""
        return fold_rows(self._fit)

    @property
    def learner_table(self) -> list[LearnerRow]:
        """How well each learner predicts each nuisance, and its weight in the stack."""
        return learner_rows(self._fit)

    @property
    def findings(self) -> tuple[Finding, ...]:
        """Concerns that did not stop the estimate, each with its measured value and a remedy."""
        return findings_of(self._fit)

    @property
    def first_stage_f(self) -> float | None:
        """The instrument's effective first-stage F; None without an instrument."""
        test = self._fit.instrument_test
        return None if test is None else test.first_stage_f

    def anderson_rubin(self) -> list[tuple[float, float]]:
        """Find the confidence set that holds however weak the instrument is.

        Returns
        -------
        list of (float, float)
            Intervals, which may be unbounded.

        Raises
        ------
        NotApplicableError
            If there is no instrument.
        """
        test, estimates = self._fit.instrument_test, self._fit.estimates
        if test is None:
            raise NotApplicableError("An Anderson–Rubin set needs an instrument.", Reason.NO_INSTRUMENT)
        return test.confidence_set(estimates.level, float(estimates.theta[0]), float(estimates.se[0]))

    def joint_test(self) -> WaldTest:
        """Test that there is no effect at all, of any treatment on any outcome.

        Returns
        -------
        WaldTest
            With `statistic`, `df` and `p_value`.
        """
        return (self._fit.outcome_family if self._fit.outcomes else self._fit.estimates).joint_test()

    def simultaneous_intervals(self) -> tuple[Floats, Floats]:
        """Widen the intervals until they cover all the estimates at once.

        Returns
        -------
        lower, upper : array
            In the order of `theta`.
        """
        return (self._fit.outcome_family if self._fit.outcomes else self._fit.estimates).simultaneous()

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
        return DMLResult(self._fit.restated(spec=spec, replay=None))

    def summary(self) -> str:
        """Write the table of estimates, with the findings under it, and then any follow-ups that options asked for.

        Returns
        -------
        str
            Plain text.
        """
        parts = [*map(str, adoptions_of(self._fit))]
        parts += ["\n".join([super().summary(), *(finding.headed for finding in concerns_of(self._fit))])]
        for each in _follow_up_exhibits(self._fit):
            parts += [f"{each.title}. {each.reading}", *(table_text(table).rstrip("\n") for table in each.tables)]
        return "\n\n".join(parts)

    def _table(self) -> Table:
        return main_table(self._fit)

    def _repr_html_(self) -> str:
        fit = self._fit
        sentences = [outcomes_reading(fit.outcome_family)] if fit.outcomes else headlines(fit)
        blocks: list[Block] = [Paragraph(str(each)) for each in adoptions_of(fit)]
        blocks.append(Paragraph(" ".join(sentences), lead=True))
        if fit.is_curve and len(fit.names) > 1:
            blocks.append(chart_of(fit, "forest", 0))
        blocks += [self._table(), Bullets(tuple(finding.headed for finding in concerns_of(fit)))]
        for each in _follow_up_exhibits(fit):
            blocks += [Heading(each.title, 2), Paragraph(each.reading), *each.charts[:1], *each.tables]
        return notebook_html(blocks)

    def to_frame(self) -> "pd.DataFrame":
        """Put the statistics in a data frame. This needs pandas.

        Returns
        -------
        pandas.DataFrame
            A row for each estimate, with `at` if they lie along a curve. With several outcomes the index is
            (outcome, treatment), and `p_adjusted` and `n_obs` are added.
        """
        import pandas as pd

        family = self._fit.outcome_family
        values = {name: family.stacked(name) for name in STATISTICS}
        if self._fit.is_curve:
            values["at"] = np.array([fit.parameters[row].at for fit, row in family.rows], float)
        if not self._fit.outcomes:
            return pd.DataFrame(values, index=pd.Index(self.names, name="treatment"))
        rows = [(fit.sample.outcome.name, fit.names[row]) for fit, row in family.rows]
        further = {"p_adjusted": family.p_adjusted, "n_obs": [fit.sample.n for fit, _ in family.rows]}
        return pd.DataFrame(values | further, index=pd.MultiIndex.from_tuples(rows, names=["outcome", "treatment"]))

    def plot(
        self,
        kind: str = "forest",
        ax: "Axes | None" = None,
        treatment: str | int | None = None,
        *,
        figsize: tuple[float, float] | None = None,
        alpha: float | None = None,
    ) -> "Axes":
        """Draw a chart. This needs Matplotlib.

        Parameters
        ----------
        kind : str, default "forest"
            "forest" draws the estimates, and "baselines" adds those of plain regressions. Any section of the result
            that has a chart can be named, such as "residuals", "influence", "learners", "repeats", "overlap",
            "balance", "sensitivity", "placebo", "event_study" or "arms". Another kind is refused with a list of those
            that this result has.
        ax : matplotlib.axes.Axes, optional
            Where to draw, if not in a new figure.
        treatment : str or int, optional
            The name or position of the treatment, for a chart that is about one. By default, the one in focus.
        figsize : (float, float), optional
            The width and height of a new figure, in inches.
        alpha : float, optional
            The opacity of the markers.

        Returns
        -------
        matplotlib.axes.Axes

        Examples
        --------
        >>> result.plot("residuals", alpha=0.3).figure.savefig("residuals.png")  # doctest: +SKIP
        """
        return chart_axes(chart_of(self._fit, kind, self._fit.place_of(treatment)), ax, figsize=figsize, alpha=alpha)


def fit_of(result: DMLResult) -> StudyFit:
    """The fit that a result holds, for the parts of Orthofit that take a user's result."""
    return result._fit
