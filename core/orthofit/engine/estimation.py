"""Cross-fitted predictions, and the estimates that follow from them without any refit."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.crossfit import Nuisance, Predictions, cross_fit
from orthofit.data.sample import Sample
from orthofit.engine.settings import Settings
from orthofit.engine.splitting import splits_for
from orthofit.folds import Split
from orthofit.inference.covariance import Covariance, covariance_for, covariance_kind
from orthofit.inference.estimates import Estimates, pool_repeats
from orthofit.inference.solver import Score, Solution, solve
from orthofit.inference.weak import WEAK_BELOW, AndersonRubin, WeakEstimates
from orthofit.learners.linear.least_squares import LeastSquares
from orthofit.learners.recipe import Single
from orthofit.models.base import Fitted, Model
from orthofit.work import Work


@dataclass(frozen=True, eq=False)
class Estimation:
    sample: Sample
    settings: Settings
    splits: list[Split]
    nuisances: dict[str, Nuisance]
    predictions: list[Predictions]
    """One for each split."""

    @property
    def model(self) -> Model:
        return self.settings.model

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(variable.name for variable in self.sample.treatments)

    @cached_property
    def fitted(self) -> list[Fitted]:
        return [{key: learned.prediction for key, learned in each.items()} for each in self.predictions]

    @cached_property
    def covariance(self) -> Covariance:
        covariance = sample_covariance(self.sample, self.settings)
        if self.settings.cross_fit or "y" not in self.nuisances:
            return covariance
        recipe = self.settings.learner
        exact = isinstance(recipe, Single) and isinstance(recipe.for_means, LeastSquares)
        rank = self.predictions[0]["y"].members[0].tunings[0].terms or 0
        return replace(covariance, absorbed=rank + 1 if exact else 0)

    @cached_property
    def scores(self) -> list[Score]:
        return [self.model.score(self.sample, fitted) for fitted in self.fitted]

    @cached_property
    def solutions(self) -> list[Solution]:
        return [solve(score, self.sample.weights) for score in self.scores]

    @cached_property
    def by_split(self) -> list[tuple[Floats, Floats]]:
        """Each split's estimates and their covariance."""
        return [(solution.theta, solution.vcov(self.covariance)) for solution in self.solutions]

    @cached_property
    def instrument_test(self) -> AndersonRubin | None:
        if not self.model.instrumented:
            return None
        moments = [self.model.moments(self.sample, fitted) for fitted in self.fitted]
        return AndersonRubin(moments, self.sample.weights, self.covariance)

    @cached_property
    def estimates(self) -> Estimates:
        pooled, test = pool_repeats(self.names, self.by_split, self.settings.level), self.instrument_test
        if test and test.first_stage_f < WEAK_BELOW:
            return WeakEstimates(pooled.names, pooled.theta, pooled.vcov, pooled.level, test)
        return pooled

    @cached_property
    def residuals(self) -> tuple[Floats, Floats]:
        """Of the outcome and the treatments, in the first split."""
        return self.model.residuals(self.sample, self.fitted[0])

    def with_inference(self, level: float, vcov: str | None, lags: int | None) -> "Estimation":
        """The same fit, with another confidence level or covariance."""
        return self.restated(settings=replace(self.settings, level=level, vcov=vcov, lags=lags))

    def restated(self, **changes: Any) -> "Estimation":
        """With changes that leave the scores as they are, so that they are not solved again."""
        changed = replace(self, **changes)
        vars(changed).update({name: getattr(self, name) for name in ("fitted", "scores", "solutions")})
        return changed

    def fold_numbers(self) -> Ints:
        return np.column_stack([split.folds for split in self.splits])


def sample_covariance(sample: Sample, settings: Settings) -> Covariance:
    default = "hc0" if settings.cross_fit else "hc1"
    kind = covariance_kind(settings.vcov, settings.lags, sample.clusters is not None, default)
    return covariance_for(kind, settings.lags, sample.n, sample.clusters, sample.weights)


def fit_nuisances(
    sample: Sample,
    settings: Settings,
    splits: list[Split] | None = None,
    on_repeat: Callable[[Estimation], None] | None = None,
) -> Work[Estimation]:
    """The estimation, unchecked. `on_repeat` is told the estimation so far after each split."""
    sample = settings.model.prepared(sample)
    splits = splits or splits_for(sample, settings, sample_covariance(sample, settings))
    nuisances = settings.model.nuisances(sample, settings.learner, settings.treatment_learner)
    arrived: list[Predictions] = []

    def report(predictions: Predictions) -> None:
        arrived.append(predictions)
        if on_repeat:
            on_repeat(Estimation(sample, settings, splits[: len(arrived)], nuisances, arrived.copy()))

    predictions = yield from cross_fit(sample.x, sample.weights, nuisances, splits, report)
    return Estimation(sample, settings, splits, nuisances, predictions)
