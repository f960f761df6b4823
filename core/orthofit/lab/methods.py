"""The estimators that a simulation compares, each run by the engine on one data set."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from orthofit.checks.guarded import check_fit, checked_splits, estimate
from orthofit.data.sample import Sample
from orthofit.engine.estimation import Estimation, sample_covariance
from orthofit.engine.fitting import fit_nuisances
from orthofit.engine.settings import Settings
from orthofit.inference.estimates import Estimates
from orthofit.inference.solver import Score, solve
from orthofit.lab.design import SimulatedData
from orthofit.learners.base import Fit, Training
from orthofit.learners.catalogue import CATALOGUE, recipe_for
from orthofit.learners.linear.lasso import Lasso
from orthofit.learners.recipe import Recipe
from orthofit.models.interactive import Interactive
from orthofit.models.partially_linear import PartiallyLinear
from orthofit.work import Batch, Tick, Work


@dataclass(eq=False)
class Trial:
    """One simulated data set, and the partially linear settings that DML uses on it."""

    data: SimulatedData
    settings: Settings
    _interactive: Estimation | None = field(default=None, init=False)

    def interactive(self) -> Work[Estimation]:
        """Unchecked, and fitted once however many methods read it."""
        if self._interactive is None:
            sample, settings = self.data.sample(), replace(self.settings, model=Interactive())
            self._interactive = yield from fit_nuisances(sample, settings, checked_splits(sample, settings))
        return self._interactive


def with_learner(settings: Settings, learner: object) -> Settings:
    recipe = recipe_for(learner)
    return replace(settings, learner=recipe, treatment_learner=recipe)


def learner_label(recipe: Recipe) -> str:
    return CATALOGUE[recipe.name].label if recipe.name in CATALOGUE else recipe.name


def dml(sample: Sample, settings: Settings) -> Work[Estimates]:
    return (yield from estimate(sample, settings)).estimates


def without_cross_fitting(sample: Sample, settings: Settings) -> Work[Estimates]:
    """The refusals that judge held-out predictions do not apply."""
    settings = replace(settings, model=PartiallyLinear(), cross_fit=False)
    return (yield from fit_nuisances(sample, settings, checked_splits(sample, settings))).estimates


def least_squares(sample: Sample, settings: Settings) -> Work[Estimates]:
    return without_cross_fitting(sample, with_learner(settings, "ols"))


def unadjusted(sample: Sample, settings: Settings) -> Work[Estimates]:
    return least_squares(sample.without_controls(), settings)


def one_equation_lasso(sample: Sample, settings: Settings) -> Work[Estimates]:
    """One regression that penalises the controls but not the treatment. Its interval takes their part as known."""
    splits = checked_splits(sample, replace(settings, cross_fit=False))
    d = sample.d - sample.d.mean()
    # With the treatment projected out of everything, the controls' coefficients are those of a plain lasso.
    x, y = (each - d * (d * each).sum(axis=0) / (d**2).sum() for each in (sample.x, sample.y[:, None]))
    (fit,) = yield Batch("Fitting the lasso", [partial(_lasso, Training(x, y, splits[0].training_sets()))])
    rest = sample.y - fit.predict(sample.x)
    solution = solve(Score(d, d, rest - rest.mean()))
    return solution.estimates((sample.treatments[0].name,), sample_covariance(sample, settings), settings.level)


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
        lambda trial: unadjusted(trial.data.sample(), trial.settings),
        weighted=False,
    ),
    "ols": Method(
        "OLS with controls",
        "Every control enters as a straight line.",
        lambda trial: least_squares(trial.data.sample(), trial.settings),
    ),
    "lasso": Method(
        "One-equation lasso",
        "One regression that penalises the controls but not the treatment.",
        lambda trial: one_equation_lasso(trial.data.sample(), trial.settings),
    ),
    "in_sample": Method(
        "DML without cross-fitting",
        "Residuals come from the rows that the learner was trained on.",
        lambda trial: without_cross_fitting(trial.data.sample(), trial.settings),
    ),
    "dml_lasso": Method(
        "DML, lasso",
        "Cross-fitted, with straight lines whichever learner is chosen.",
        lambda trial: dml(trial.data.sample(), with_learner(trial.settings, "lasso")),
    ),
    "dml": Method(
        "DML",
        "The partially linear model, cross-fitted with the chosen learner.",
        lambda trial: dml(trial.data.sample(), trial.settings),
    ),
    "oracle": Method(
        "DML, confounder seen",
        "The hidden confounder is among the controls, as it could not be in real life.",
        lambda trial: dml(trial.data.sample("hidden"), trial.settings),
    ),
    "bad_control": Method(
        "DML, bad control added",
        "The controls hold the hidden confounder and also a consequence of the outcome.",
        lambda trial: dml(trial.data.sample("hidden", "later"), trial.settings),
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
