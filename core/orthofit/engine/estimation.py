"""Cross-fitted predictions, and the estimates that follow from them without any refit."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from orthofit.arrays import Floats, Ints, Mask
from orthofit.crossfit import Nuisance, Predictions
from orthofit.data.sample import Sample
from orthofit.engine.settings import Settings
from orthofit.errors import NotEstimableError
from orthofit.folds import Split
from orthofit.inference.covariance import Covariance, covariance_for, covariance_kind
from orthofit.inference.estimates import Estimates, pool_repeats
from orthofit.inference.rare_events import Events, events_of, with_score_intervals
from orthofit.inference.solver import Score, Solution, solve
from orthofit.inference.weak import WEAK_BELOW, AndersonRubin, WeakEstimates, instrument_bias
from orthofit.learners.linear.least_squares import LeastSquares
from orthofit.learners.recipe import Single
from orthofit.models.base import Fitted, Model

_PER_SPLIT = ("fitted", "scores", "solutions")


@dataclass(frozen=True, eq=False)
class Estimation:
    sample: Sample
    settings: Settings
    splits: list[Split]
    nuisances: dict[str, Nuisance]
    predictions: list[Predictions]
    """One for each split."""

    @cached_property
    def model(self) -> Model:
        return self.settings.model if self.covariance.kind == "jackknife" else self.settings.model.like_peers()

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(variable.name for variable in self.sample.treatments)

    @cached_property
    def fitted(self) -> list[Fitted]:
        """For each split, the predictions together with any fixed effects."""
        return [self.completed({key: one.prediction for key, one in each.items()}) for each in self.predictions]

    def completed(self, predicted: Fitted) -> Fitted:
        model = self.settings.model
        return model.with_fixed_effects(self.sample, predicted) if self.sample.fixed_effects else predicted

    @cached_property
    def covariance(self) -> Covariance:
        covariance, recipe = sample_covariance(self.sample, self.settings), self.settings.learner
        exact = isinstance(recipe, Single) and isinstance(recipe.for_means, LeastSquares)
        if self.settings.cross_fit or "y" not in self.nuisances or not exact:
            return covariance
        rank = self.predictions[0]["y"].members[0].tunings[0].terms or 0
        return replace(covariance, absorbed=covariance.absorbed + rank + 1)

    @cached_property
    def scores(self) -> list[Score]:
        return [self.model.score(self.sample, fitted) for fitted in self.fitted]

    @cached_property
    def solutions(self) -> list[Solution]:
        return [solve(score, self.sample.weights) for score in self.scores]

    @cached_property
    def by_split(self) -> list[Estimates]:
        each = [self.inferred(solution, self.names) for solution in self.solutions]
        if not (self.model.instrumented and self.covariance.kind == "jackknife"):
            return each
        for place, found in enumerate(each):
            moments = self.model.moments(self.sample, self.fitted[place])
            if bias := instrument_bias(moments, self.sample.weights, self.covariance, found):
                each[place] = replace(found, widenings=[*found.widenings, (0, bias)])
        return each

    def inferred(self, solution: Solution, names: tuple[str, ...], contrasts: Floats | None = None) -> Estimates:
        """A solution's coefficients, or combinations of them, with this analysis's kind of interval."""
        found = solution.estimates(names, self.covariance, self.settings.level, contrasts)
        return with_score_intervals(found, solution, self._events, contrasts) if self._events else found

    @cached_property
    def _events(self) -> Events | None:
        if self.covariance.kind != "jackknife":
            return None
        return events_of(self.sample.y, self.residuals[0], self.sample.weights)

    @cached_property
    def instrument_test(self) -> AndersonRubin | None:
        if not self.model.instrumented:
            return None
        moments = [self.model.moments(self.sample, fitted) for fitted in self.fitted]
        return AndersonRubin(moments, self.sample.weights, self.covariance)

    @cached_property
    def estimates(self) -> Estimates:
        pooled, test = pool_repeats(self.by_split), self.instrument_test
        if test and test.first_stage_f < WEAK_BELOW:
            return WeakEstimates(**pooled.parts, test=test)
        return pooled

    @cached_property
    def member_estimates(self) -> dict[str, Estimates]:
        """For each learner, the estimate with it for every nuisance that has it, and the stack for any other."""
        if len(self.member_names) == 1:
            return dict.fromkeys(self.member_names, self.estimates)
        level, unknown = self.settings.level, np.full((len(self.names),) * 2, np.nan)
        return {
            name: pool_repeats([each.estimates(self.names, self.covariance, level) for each in solutions])
            if (solutions := self.member_solutions(name, self.predictions))
            else Estimates(self.names, unknown[0], unknown, level)
            for name in self.member_names
        }

    @property
    def member_names(self) -> list[str]:
        return list(
            dict.fromkeys(member.name for learned in self.predictions[0].values() for member in learned.members)
        )

    def member_solutions(self, name: str, splits: list[Predictions]) -> list[Solution]:
        """For each of those splits in which that learner alone gives an estimate."""
        solutions = []
        for predictions in splits:
            predicted = {
                key: next((member for member in learned.members if member.name == name), learned).prediction
                for key, learned in predictions.items()
            }
            with suppress(NotEstimableError):
                solutions.append(solve(self.model.score(self.sample, self.completed(predicted)), self.sample.weights))
        return solutions

    @cached_property
    def residuals(self) -> tuple[Floats, Floats]:
        """Of the outcome and the treatments, in the first split."""
        return self.model.residuals(self.sample, self.fitted[0])

    @cached_property
    def counted(self) -> Mask:
        """The rows that have any part in the first split's estimate."""
        weights = self.sample.weights
        kept = np.ones(self.sample.n, bool) if weights is None else weights > 0
        return kept & (self.scores[0].regressor[:, 0] != 0) if self.model.trims else kept

    @property
    def by_default(self) -> "Estimation":
        """With the default interval. A rule that reads this cannot depend on options that change without a fit."""
        usual = self.covariance.kind == "jackknife" and self.settings.level == 0.95
        return self if usual else self.with_inference(0.95, "jackknife", None)

    def with_inference(self, level: float, vcov: str | None, lags: int | None) -> "Estimation":
        """The same fit, with another confidence level or covariance."""
        return self.restated(settings=replace(self.settings, level=level, vcov=vcov, lags=lags))

    def restated(self, **changes: Any) -> "Estimation":
        """With changes that leave the predictions as they are, so that nothing is worked out twice."""
        changed = replace(self, **changes)
        kept = _PER_SPLIT if changed.model == self.model else ("fitted",)
        vars(changed).update({name: getattr(self, name) for name in kept})
        return changed

    def joined(self, other: "Estimation") -> "Estimation":
        """With the other's splits after its own."""
        both = replace(self, splits=self.splits + other.splits, predictions=self.predictions + other.predictions)
        vars(both).update({name: getattr(self, name) + getattr(other, name) for name in _PER_SPLIT})
        return both

    def fold_numbers(self) -> Ints:
        return np.column_stack([split.folds for split in self.splits])


def sample_covariance(sample: Sample, settings: Settings) -> Covariance:
    clustering, serial = sample.clustering, settings.lags is not None or str(settings.vcov).lower() == "newey_west"
    clustered = clustering is not None and not (clustering.implied and serial)
    kind = covariance_kind(settings.vcov, settings.lags, clustered, "jackknife" if settings.cross_fit else "hc1")
    covariance = covariance_for(kind, settings.lags, sample.n, sample.clusters, sample.weights)
    absorbed = sum(_levels_spanning(effect.codes, covariance.clusters) for effect in sample.fixed_effects)
    return replace(covariance, absorbed=absorbed)


def _levels_spanning(levels: Ints, clusters: Ints | None) -> int:
    """The degrees of freedom that a fixed effect uses. A level that lies within one cluster uses none."""
    if clusters is None:
        return int(np.count_nonzero(np.bincount(levels))) - 1
    home = np.zeros(levels.max() + 1, np.intp)
    home[levels] = clusters
    return max(int(np.count_nonzero(np.bincount(levels, home[levels] != clusters))) - 1, 0)
