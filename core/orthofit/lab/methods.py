"""The estimators that a simulation compares, each run by the engine on one data set.

Most are the design's sound analysis with one thing changed, as a person could change it in the workbench.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from orthofit.analysis.plan import Analysis
from orthofit.data.sample import Sample
from orthofit.engine.estimation import Estimation
from orthofit.engine.fitting import fit_nuisances
from orthofit.fit import check_fit, fit, prepare_for_fit
from orthofit.inference.estimates import Estimates
from orthofit.inference.parameters import Parameters
from orthofit.inference.solver import Score, solve
from orthofit.lab.world import SimulatedData
from orthofit.learners.base import Fit, Training
from orthofit.learners.catalogue import CATALOGUE
from orthofit.learners.learner_spec import LearnerSpec
from orthofit.learners.linear.lasso import Lasso
from orthofit.models.plr.model import PartiallyLinear
from orthofit.spec.specification import Specification
from orthofit.work import Batch, Tick, Work


@dataclass(eq=False)
class Trial:
    """One simulated data set, and its sound analysis."""

    data: SimulatedData
    analysis: Analysis
    _interactive: Estimation | None = field(default=None, init=False)

    def interactive(self) -> Work[Estimation]:
        """Unchecked, and fitted once however many methods read it."""
        if self._interactive is None:
            sample, spec = self.data.sample(), self.analysis.spec.changed(model="irm")
            self._interactive = yield from fit_nuisances(sample, spec, prepare_for_fit(spec, sample)[2])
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
    return (yield from fit_nuisances(sample, spec, prepare_for_fit(spec, sample)[2])).estimates


def unadjusted(sample: Sample, spec: Specification) -> Work[Estimates]:
    return without_cross_fitting(sample.without_controls(), spec.with_learner("ols"))


def one_equation_lasso(sample: Sample, spec: Specification) -> Work[Estimates]:
    """One regression that penalises the controls but not the treatment. Its interval takes their part as known."""
    splits = prepare_for_fit(spec.changed(model=InSample()), sample)[2]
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


def _varied(
    estimator: Callable[[Sample, Specification], Work[Estimates]] = dml,
    *,
    roles: dict[str, Any] | None = None,
    more_controls: tuple[str, ...] = (),
    **options: Any,
) -> Callable[[Trial], Work[Estimates]]:
    """The sound analysis with other roles or options."""

    def run(trial: Trial) -> Work[Estimates]:
        own, spec = trial.analysis.roles, trial.analysis.spec
        sample = trial.data.sample(replace(own, **{"controls": own.controls + more_controls, **(roles or {})}))
        return estimator(sample, spec.changed(**options) if options else spec)

    return run


@dataclass(frozen=True)
class Method:
    label: str
    description: str
    run: Callable[[Trial], Work[Estimates]]
    weighted: bool = True
    """It aims at the variance-weighted effect, not at the average over everyone."""


METHODS = {
    "unadjusted": Method(
        "Naive OLS",
        "The outcome regressed on the treatment alone.",
        _varied(unadjusted, roles={"cluster": None, "unit": None, "time": None}, design="rows"),
        weighted=False,
    ),
    "ols": Method("OLS with controls", "Every control enters as a straight line.", _varied(model="eplm")),
    "lasso": Method(
        "One-equation lasso",
        "One regression that penalises the controls but not the treatment.",
        _varied(one_equation_lasso),
    ),
    "in_sample": Method(
        "DML without cross-fitting",
        "Residuals come from the rows that the learner was trained on.",
        _varied(without_cross_fitting),
    ),
    "dml_lasso": Method(
        "DML, lasso",
        "Cross-fitted, with straight lines whichever learner is chosen.",
        _varied(learner="lasso", treatment_learner=None, criterion="bic", penalty=()),
    ),
    "dml": Method("DML", "The partially linear model, cross-fitted with the chosen learner.", _varied()),
    "oracle": Method(
        "DML, confounder seen",
        "The hidden confounder is among the controls, as it could not be in real life.",
        _varied(more_controls=("hidden",)),
    ),
    "bad_control": Method(
        "DML, bad control added",
        "The controls hold the hidden confounder and also a consequence of the outcome.",
        _varied(more_controls=("hidden", "later")),
    ),
    "ate": Method(
        "DML for the ATE",
        "The doubly robust average effect, refused where overlap fails.",
        partial(_ate, guarded=True),
        weighted=False,
    ),
    "ate_forced": Method(
        "ATE, never refused",
        "The doubly robust average effect, however poor the overlap.",
        partial(_ate, guarded=False),
        weighted=False,
    ),
    "unclustered": Method(
        "Clusters ignored", "DML that takes every row as independent.", _varied(roles={"cluster": None})
    ),
    "sandwich": Method(
        "Usual clustered errors",
        "DML with the sandwich formula for clusters, and 1.96 standard errors on each side.",
        _varied(vcov="cluster"),
    ),
    "jackknife": Method(
        "Cluster jackknife",
        "DML that leaves out each cluster in turn, and uses Student's t. This is the default with clusters.",
        _varied(),
    ),
    "pooled": Method(
        "Pooled OLS",
        "Least squares with the controls and no fixed effects, so units are compared with one another.",
        _varied(roles={"cluster": "unit", "unit": None, "time": None}, design="rows", model="eplm"),
    ),
    "two_way": Method(
        "Two-way OLS",
        "Least squares with an effect for each unit and each year. Any controls enter as straight lines.",
        _varied(design="panel", model="eplm"),
    ),
    "within": Method(
        "DML with fixed effects", "An effect for each unit and each year, and the chosen learner.", _varied()
    ),
    "did": Method(
        "Cohort by cohort",
        "Difference in differences for each cohort and year, only ever against units not yet treated.",
        _varied(),
    ),
    "means": Method(
        "Difference in means", "The treated against the rest, with no controls.", _varied(roles={"controls": ()})
    ),
    "adjusted": Method("With controls", "The same, after the learner takes out what the controls predict.", _varied()),
    "adjusted_later": Method(
        "With a later control",
        "The controls also hold a measurement that was taken after the treatment.",
        _varied(more_controls=("later",)),
    ),
}
