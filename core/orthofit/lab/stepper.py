"""Cross-fitting with the lasso, shown one fold at a time."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from orthofit.analysis.plan import Analysis
from orthofit.arrays import Floats, Mask
from orthofit.crossfit.nuisances import OUTCOME, Key, usable_rows
from orthofit.data.sample import Sample
from orthofit.fit import fit
from orthofit.lab.own_data import check_partialled
from orthofit.learners.base import Training, TrainingSet
from orthofit.learners.linear.lasso import Lasso, LassoSearch
from orthofit.learners.split import Split
from orthofit.numerics.averages import mean
from orthofit.postestimation.learning import fold_rows
from orthofit.postestimation.residuals import Scatter, scatter
from orthofit.postestimation.study_fit import StudyFit
from orthofit.render import numbers
from orthofit.render.chart import Axis, Chart, Line, Mark, Points
from orthofit.render.numbers import readable
from orthofit.render.table import Table, columns
from orthofit.report.exhibit import Exhibit
from orthofit.report.phrases import counted, level_text, set_text
from orthofit.report.residuals import central_range, residuals_exhibit
from orthofit.result import DMLResult, fit_of
from orthofit.spec.specification import Specification
from orthofit.work import Batch, Tick, Work

MOST_FOLDS = 10
_ROWS_MAPPED = 24
_MOST_POINTS = 1000


@dataclass(frozen=True, eq=False)
class PenaltyCurves:
    """Of one training set: a row for the outcome and one for the treatment."""

    penalties: Floats
    errors: Floats
    """On inner folds, as a share of the target's variance; infinite beyond where the search stopped."""


@dataclass(frozen=True, eq=False)
class Walkthrough:
    """Cross-fitting with the lasso, as steps to look at.

    Attributes
    ----------
    estimation : DMLResult
        The finished fit.
    curves : list of PenaltyCurves
        Each fold's error against the penalty.
    treatment : int
        The place of the treatment that is shown. Any others are partialled out of its residuals and the outcome's.
    own : Specification
        The settings of the analysis that this was made from, which may give another number.
    """

    estimation: DMLResult
    curves: list[PenaltyCurves]
    treatment: int
    own: Specification

    @property
    def _fit(self) -> StudyFit:
        return fit_of(self.estimation)

    @cached_property
    def _residuals(self) -> Scatter:
        return scatter(self._fit, self.treatment)

    @property
    def split(self) -> Split:
        """The folds."""
        return self._fit.splits[0]

    def steps(self) -> list[Exhibit]:
        """The folds, each fold in turn, and the pooled slope."""
        return [self._dealing(), *map(self._fold, range(self.split.n_folds)), self._pooling()]

    def slope(self, rows: Mask) -> float:
        """The slope of the outcome's residuals on the treatment's.

        Parameters
        ----------
        rows : ndarray of bool
            Those to use.

        Returns
        -------
        float
        """
        u, v, weights = self._residuals.y, self._residuals.x, self._fit.sample.weights
        spread = mean(rows * v**2, weights)
        return mean(rows * u * v, weights) / spread if spread else np.nan

    def _names(self) -> tuple[str, str]:
        return self._fit.sample.outcome.name, self._fit.names[self.treatment]

    def _dealing(self) -> Exhibit:
        (y, d), sample = self._names(), self._fit.sample
        reading = (
            f"The {sample.n:,} rows are dealt into {self.split.n_folds} {self.split.kind}. Each fold in turn "
            f"is held out, while the others teach a lasso to predict {y} and {d} from "
            f"{counted(len(sample.controls), 'control column')}. No row is ever predicted by a model that has seen it."
        )
        return Exhibit("Deal the rows into folds", reading, (self._map(),))

    def _fold(self, fold: int) -> Exhibit:
        (y, d), folds = self._names(), self.split.folds
        of_y, *of_treatments = (row for row in fold_rows(self._fit) if row["fold"] == fold)
        of_d = of_treatments[self.treatment]
        reading = (
            f"Two lassos learn from {of_y['rows_trained']:,} training rows. Inner folds of those rows choose each "
            f"penalty, which keeps {counted(of_y['terms'] or 0, 'control')} for {y} and {of_d['terms']} for {d}. What "
            f"the lassos fail to predict in the {np.count_nonzero(folds == fold):,} held-out rows joins the pool of "
            f"residuals, whose slope is now {readable(self.slope(folds <= fold))}."
        )
        charts = self._map(fold), self._curve(fold), self._pool(fold)
        return Exhibit(f"Hold out fold {fold + 1}", reading, charts)

    def _pooling(self) -> Exhibit:
        found, folds = self._fit.estimates, self.split.folds
        reading = (
            f"Every row now has a pair of held-out residuals, and one slope through all of them is the estimate: "
            f"{readable(found.theta[self.treatment])} ({level_text(found.level)} interval "
            f"{set_text(found, self.treatment)}). {self._differences()}"
        )
        rows = tuple(
            (
                str(fold + 1),
                numbers.count(int(np.count_nonzero(folds == fold))),
                numbers.rounded(self.slope(folds == fold)),
                numbers.rounded(self.slope(folds <= fold)),
            )
            for fold in range(self.split.n_folds)
        )
        table = Table("The slope as it formed", columns("Fold", "Rows", "Own slope", "Pooled so far"), rows)
        charts = residuals_exhibit(self._fit, self.treatment).charts
        return Exhibit("Pool the residuals", reading, charts, (table,))

    def _differences(self) -> str:
        """Why the analysis that this was made from gives another number, if it does."""
        own, shown, reasons = self.own, self._fit.spec, []
        if own.model.key != shown.model.key:
            reasons.append(f"fits the {own.model.title}" if own.model.cross_fitted else "does not split the rows")
        if own.repeats_as_needed:
            reasons.append("also tries curves and trees, which can catch confounding that lines miss")
        elif (own.outcome_learner, own.treatment_learner) != (shown.outcome_learner, shown.treatment_learner):
            is_lasso = own.learners.learner == "lasso" and own.learners.treatment_learner is None
            reasons.append("chooses the lasso's penalty in another way" if is_lasso else "has another learner")
        if own.repeats_as_needed or (own.crossfit.n_repeats or 1) > 1:
            reasons.append("may take the median of several splits")
        elif own.crossfit.n_folds != shown.crossfit.n_folds:
            reasons.append(f"has {own.crossfit.n_folds} folds")
        if not reasons:
            return "These are the analysis's own settings, so it gives the same number."
        whose = "Your" if own.is_set("learner") or own.model.requires.learner else "The default"
        return (
            "This is one split with a cross-validated lasso, which is easy to watch. "
            f"{whose} analysis gives another number, because it "
            f"{', and '.join(reasons)}."
        )

    def _map(self, turn: int | None = None) -> Chart:
        """Given a fold's turn, the other folds are faint."""
        n = self._fit.sample.n
        # Blocks of time would put all the first rows in one fold.
        spaced = self.split.gap is not None
        rows = np.arange(0, n, max(1, n // _ROWS_MAPPED) if spaced else 1)[:_ROWS_MAPPED]
        marks: list[Mark] = []
        for fold, own in enumerate(_training_sets(self._fit.sample, self.split)):
            training, held_out = rows[np.isin(rows, own.rows)] + 1, rows[self.split.folds[rows] == fold] + 1
            pair = (
                Points(training, 0 * training + fold, radius=3, hollow=True, role="ink", label="Training"),
                Points(held_out, 0 * held_out + fold, radius=4.5, label="Held out"),
            )
            marks += pair if turn in (None, fold) else [replace(each, alpha=0.2, label="") for each in pair]
        axes = (
            Axis(f"Row ({len(rows)} of {n:,} shown)", integer=True),
            Axis(categories=tuple(f"Fold {fold + 1}" for fold in range(self.split.n_folds))),
        )
        description = "Which rows are trained on and which are held out. Each row is held out exactly once."
        return Chart("Training and held-out rows", description, *axes, tuple(marks))

    def _curve(self, fold: int) -> Chart:
        errors, penalties = self.curves[fold].errors, self.curves[fold].penalties
        shares = penalties / np.where(penalties[:, :1] > 0, penalties[:, :1], 1.0)
        shares[np.isinf(errors)] = np.nan
        (y, d), best = self._names(), ([0, 1], errors.argmin(axis=1))
        marks = (
            Line(shares[0], errors[0], role="tertiary", label=y),
            Line(shares[1], errors[1], role="quaternary", dashed=True, label=d),
            Points(shares[best], errors[best], role="ink", radius=4, label="Chosen"),
        )
        axes = Axis("Penalty (1 keeps no control)", log=True), Axis("Share unexplained")
        description = "Error on inner folds against the penalty, for each lasso. The lowest point is chosen."
        return Chart("Choosing the penalty", description, *axes, marks)

    def _pool(self, fold: int) -> Chart:
        u, v, folds, (y, d) = self._residuals.y, self._residuals.x, self.split.folds, self._names()
        slope = self.slope(folds <= fold)
        across, up = central_range(v), central_range(u)
        drawn = np.random.default_rng(0).random(len(u)) * len(u) < _MOST_POINTS
        old, new = drawn & (folds < fold), drawn & (folds == fold)
        marks = (
            Points(v[old], u[old], radius=2.2, alpha=0.35, role="muted", label="Earlier folds", row_level=True),
            Points(v[new], u[new], radius=2.6, alpha=0.8, label=f"Fold {fold + 1}", row_level=True),
            Line(across, np.multiply(across, slope), role="secondary", label=f"Slope {readable(slope)}"),
        )
        axes = Axis(f"Residual of {d}", limits=across), Axis(f"Residual of {y}", limits=up)
        description = f"Held-out residuals of {counted(fold + 1, 'fold')}, with slope {readable(slope)}."
        title = "Held-out residuals" if drawn.all() else "Held-out residuals (a sample)"
        return Chart(title, description, *axes, marks)


def stepped(spec: Specification) -> Specification:
    """The same split and covariance, but always the partially linear model and a cross-validated lasso."""
    folds = min(spec.crossfit.n_folds, MOST_FOLDS)
    return spec.changed(
        model="plr", learner="lasso", treatment_learner=None, penalty=(), criterion="cv", n_folds=folds, n_repeats=1
    )


def stepped_analysis(analysis: Analysis) -> Analysis:
    """The one whose estimate the stepper ends on."""
    return analysis.changed(spec=stepped(analysis.spec), focus_outcome=None)


def walk_through(sample: Sample, own: Specification, treatment: int = 0) -> Work[Walkthrough]:
    """Its estimate is that of `fit` with the `stepped` settings."""
    check_partialled(own, sample, "The stepper")
    spec = stepped(own)
    estimation = yield from fit(spec, sample)
    sample, split = estimation.sample, estimation.splits[0]
    targets = np.column_stack([estimation.nuisances[key].unknown for key in (OUTCOME, Key("treatment", treatment))])
    training = Training(
        spec.model.features(sample), targets, _training_sets(sample, split), sample.weights, split.clusters
    )
    (curves,) = yield Batch("Tracing the penalties", [partial(_curves, training)])
    return Walkthrough(DMLResult(estimation), curves, treatment, own)


def _training_sets(sample: Sample, split: Split) -> list[TrainingSet]:
    return split.training_sets(usable_rows(None, sample.weights))


def _curves(training: Training, tick: Tick) -> list[PenaltyCurves]:
    curves = []
    for rows in training.sets:
        search = LassoSearch(Lasso(criterion="cv"), training, [rows])
        variances = search.variances[:2, None]
        curves.append(PenaltyCurves(search.grids, search.curves() / np.where(variances > 0, variances, 1.0)))
        tick(len(curves) / len(training.sets))
    return curves
