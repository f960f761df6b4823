"""The estimators that a simulation compares, each run by the engine on one data set."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from orthofit.data.sample import Sample
from orthofit.engine.estimation import Estimation
from orthofit.engine.fitting import fit_nuisances
from orthofit.fit import check_fit, checked_splits, fit
from orthofit.inference.estimates import Estimates
from orthofit.inference.parameters import Parameters
from orthofit.inference.solver import Score, solve
from orthofit.lab.design import SimulatedData
from orthofit.learners.base import Fit, Training
from orthofit.learners.catalogue import CATALOGUE
from orthofit.learners.learner_spec import LearnerSpec
from orthofit.learners.linear.lasso import Lasso
from orthofit.models.plr import PartiallyLinear
from orthofit.spec import Specification
from orthofit.work import Batch, Tick, Work


@dataclass(eq=False)
class Trial:
    """One simulated data set, and the partially linear settings that DML uses on it."""

    data: SimulatedData
    spec: Specification
    _interactive: Estimation | None = field(default=None, init=False)

    def interactive(self) -> Work[Estimation]:
        """Unchecked, and fitted once however many methods read it."""
        if self._interactive is None:
            sample, spec = self.data.sample(), self.spec.changed(model="irm")
            self._interactive = yield from fit_nuisances(sample, spec, checked_splits(sample, spec))
        return self._interactive


class InSample(PartiallyLinear):
    """Any learner, fitted on the very rows that it predicts. It has no key: only the lab makes this mistake."""

    cross_fitted = False


def learner_label(learner: LearnerSpec) -> str:
    return CATALOGUE[learner.name].label if learner.name in CATALOGUE else learner.name


def dml(sample: Sample, spec: Specification) -> Work[Estimates]:
    return (yield from fit(spec, sample)).estimates


def without_cross_fitting(sample: Sample, spec: Specification) -> Work[Estimates]:
    """The refusals that judge held-out predictions do not apply."""
    spec = spec.changed(model=InSample())
    return (yield from fit_nuisances(sample, spec, checked_splits(sample, spec))).estimates


def least_squares(sample: Sample, spec: Specification) -> Work[Estimates]:
    return without_cross_fitting(sample, spec.with_learner("ols"))


def unadjusted(sample: Sample, spec: Specification) -> Work[Estimates]:
    return least_squares(sample.without_controls(), spec)


def one_equation_lasso(sample: Sample, spec: Specification) -> Work[Estimates]:
    """One regression that penalises the controls but not the treatment. Its interval takes their part as known."""
    splits = checked_splits(sample, spec.changed(model=InSample()))
    d = sample.d - sample.d.mean()
    # With the treatment projected out of everything, the controls' coefficients are those of a plain lasso.
    x, y = (each - d * (d * each).sum(axis=0) / (d**2).sum() for each in (sample.x, sample.y[:, None]))
    (lasso,) = yield Batch("Fitting the lasso", [partial(_lasso, Training(x, y, splits[0].training_sets()))])
    rest = sample.y - lasso.predict(sample.x)
    solution = Parameters.of([solve(Score(d, d, rest - rest.mean()))])
    return solution.estimates((sample.treatments[0].name,), spec.covariance(sample), spec.inference.level)


def _lasso(training: Training, tick: Tick) -> Fit:
    return Lasso().fit_sets(replace(training, tick=tick))[0][0]


def _ate(trial: Trial, guarded: bool) -> Work[Estimates]:
    estimation = yield from trial.interactive()
    if guarded:
        check_fit(estimation)
    return estimation.estimates


@dataclass(frozen=True)
class Method:
    label: str
    description: str
    run: Callable[[Trial], Work[Estimates]]
    weighted: bool = True
    """It aims at the variance-weighted effect, not at the average over everyone."""
    needs_arms: bool = False


METHODS = {
    "unadjusted": Method(
        "Naive OLS",
        "The outcome regressed on the treatment alone.",
        lambda trial: unadjusted(trial.data.sample(), trial.spec),
        weighted=False,
    ),
    "ols": Method(
        "OLS with controls",
        "Every control enters as a straight line.",
        lambda trial: least_squares(trial.data.sample(), trial.spec),
    ),
    "lasso": Method(
        "One-equation lasso",
        "One regression that penalises the controls but not the treatment.",
        lambda trial: one_equation_lasso(trial.data.sample(), trial.spec),
    ),
    "in_sample": Method(
        "DML without cross-fitting",
        "Residuals come from the rows that the learner was trained on.",
        lambda trial: without_cross_fitting(trial.data.sample(), trial.spec),
    ),
    "dml_lasso": Method(
        "DML, lasso",
        "Cross-fitted, with straight lines whichever learner is chosen.",
        lambda trial: dml(trial.data.sample(), trial.spec.with_learner("lasso")),
    ),
    "dml": Method(
        "DML",
        "The partially linear model, cross-fitted with the chosen learner.",
        lambda trial: dml(trial.data.sample(), trial.spec),
    ),
    "oracle": Method(
        "DML, confounder seen",
        "The hidden confounder is among the controls, as it could not be in real life.",
        lambda trial: dml(trial.data.sample("hidden"), trial.spec),
    ),
    "bad_control": Method(
        "DML, bad control added",
        "The controls hold the hidden confounder and also a consequence of the outcome.",
        lambda trial: dml(trial.data.sample("hidden", "later"), trial.spec),
    ),
    "ate": Method(
        "DML for the ATE",
        "The doubly robust average effect, refused where overlap fails.",
        lambda trial: _ate(trial, guarded=True),
        weighted=False,
        needs_arms=True,
    ),
    "ate_forced": Method(
        "ATE, never refused",
        "The doubly robust average effect, however poor the overlap.",
        lambda trial: _ate(trial, guarded=False),
        weighted=False,
        needs_arms=True,
    ),
}
