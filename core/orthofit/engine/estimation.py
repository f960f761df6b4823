"""Cross-fitted predictions, and the estimates that follow from them without any refit."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from orthofit.arrays import Floats, Ints, Mask
from orthofit.crossfit.known import KNOWN
from orthofit.crossfit.nuisances import OUTCOME, TREATMENT, Fitted, Key, Nuisance, Predictions
from orthofit.data.sample import Sample
from orthofit.engine.series_intervals import SeriesIntervals
from orthofit.engine.straight_lines import has_straight_lines, on_straight_lines
from orthofit.errors import NotEstimableError
from orthofit.inference.covariance import Covariance
from orthofit.inference.effects import Effects, Parameter
from orthofit.inference.estimates import Estimates, pool_repeats
from orthofit.inference.parameters import Parameters
from orthofit.inference.propensity import Arms, implied_arms
from orthofit.inference.rare_events import Events, events_of, with_score_intervals
from orthofit.inference.weak import WEAK_BELOW, AndersonRubin, WeakEstimates, instrument_bias
from orthofit.learners.learner_spec import Single
from orthofit.learners.linear.least_squares import LeastSquares
from orthofit.learners.split import Split
from orthofit.models.base import Conventions, Model, ParameterSet
from orthofit.options import check_choice
from orthofit.reasons import FOLLOW_UPS, NotApplicableError
from orthofit.spec.settings import Inference
from orthofit.spec.specification import Specification

_PER_SPLIT = ("fitted", "effects", "solved")


@dataclass(frozen=True, eq=False, repr=False)
class Estimation:
    """A fit, and the numbers that follow from it."""

    sample: Sample
    """The rows analysed, coded as the model needs them."""
    spec: Specification
    """The model and every option."""
    splits: list[Split]
    """The folds of each repeat."""
    nuisances: dict[Key, Nuisance]
    """The conditional means that were learned, or that the design gives."""
    predictions: list[Predictions]
    """One for each split."""

    def __getstate__(self) -> dict[str, Any]:
        """Only the fields are pickled. All else follows from them, and some of it holds closures."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @cached_property
    def cache(self) -> dict[Any, Any]:
        """Where anything that follows from this fit can be kept."""
        return {}

    @cached_property
    def model(self) -> Model:
        """The model as it is solved, with the conventions that the other options imply."""
        spec, as_peers = self.spec, self.spec.inference.conventions == "peers"
        conventions = Conventions(spec.treatment_learner.adaptive, as_peers, self.covariance.kind != "jackknife")
        return replace(spec.model, conventions=conventions)

    def require(self, follow_up: str) -> None:
        """Refuse a follow-up that has no answer in this model."""
        if reason := self.model.refusals.get(follow_up):
            raise NotApplicableError(f"{FOLLOW_UPS[follow_up]} do not apply to this {self.model.title}.", reason)

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        """What each estimate is, with its place along any curve."""
        return self.model.parameters(self.sample)

    @property
    def names(self) -> tuple[str, ...]:
        """The parameters' names."""
        return tuple(each.name for each in self.parameters)

    @property
    def is_curve(self) -> bool:
        """Whether the parameters lie along an axis. They then share one headline and one chart."""
        return self.parameters[0].at is not None

    @property
    def weighs_by_propensity(self) -> bool:
        """Whether a row counts for more the less likely its arm was."""
        return any(each.is_arm for each in self.nuisances.values())

    @cached_property
    def fitted(self) -> list[Fitted]:
        """For each split, the predictions together with any fixed effects."""
        return [self.completed({key: one.prediction for key, one in each.items()}) for each in self.predictions]

    def completed(self, predicted: Fitted) -> Fitted:
        """The predictions with any fixed effects added."""
        model = self.spec.model
        if has_straight_lines(self.sample, self.splits[0]):
            predicted = on_straight_lines(self.sample, self.nuisances, predicted)
        return model.with_fixed_effects(self.sample, predicted) if self.sample.fixed_effects else predicted

    @cached_property
    def covariance(self) -> Covariance:
        """How rows' contributions become a variance: its kind, clusters and lags."""
        covariance, learner = self.spec.covariance(self.sample), self.spec.outcome_learner
        exact = isinstance(learner, Single) and isinstance(learner.for_means, LeastSquares)
        if self.spec.model.cross_fitted or OUTCOME not in self.nuisances or not exact:
            slopes = self.sample.x.shape[1] if has_straight_lines(self.sample, self.splits[0]) else 0
            return replace(covariance, absorbed=covariance.absorbed + slopes) if slopes else covariance
        rank = self.predictions[0][OUTCOME].members[0].tunings[0].terms or 0
        return replace(covariance, absorbed=covariance.absorbed + rank + 1)

    @cached_property
    def effects(self) -> list[Effects]:
        """For each split, the model's estimating equations."""
        return [self.model.effects(self.sample, fitted) for fitted in self.fitted]

    @cached_property
    def solved(self) -> list[Parameters]:
        """For each split, the parameters and their influence."""
        return [each.solved(self.sample.weights) for each in self.effects]

    def _solve(self, predicted: Fitted) -> Parameters:
        return self.model.effects(self.sample, self.completed(predicted)).solved(self.sample.weights)

    def reported(self, found: Estimates) -> Estimates:
        """The model's estimates on the scale that people read."""
        return self.effects[0].scale(found)

    @cached_property
    def by_split(self) -> list[Estimates]:
        """Each split's own estimates."""
        return [self.reported(each) for each in self.as_solved]

    @cached_property
    def as_solved(self) -> list[Estimates]:
        """The same on the scale where they are pooled, which for ratios is the logarithm."""
        each = [self.inferred(parameters, self.names) for parameters in self.solved]
        if self.allows_for_disagreement:
            each = [self._with_disagreement(found, place) for place, found in enumerate(each)]
        if not (self.sample.instruments and self.covariance.kind == "jackknife"):
            return each
        for place, found in enumerate(each):
            for row, moments in enumerate(self.effects[place].by_instrument()):
                if bias := instrument_bias(moments, self.sample.weights, self.covariance, found.take([row])):
                    each[place] = replace(each[place], widenings=[*each[place].widenings, (row, bias)])
        return each

    @property
    def allows_for_disagreement(self) -> bool:
        """Whether the variance has an allowance for how far the default learner's members disagree."""
        learners = self.spec.outcome_learner, self.spec.treatment_learner
        stacked = all(each.adaptive for each in learners) and len(self.member_names) > 1
        return stacked and self.effects[0].shares_stack_weights and self.covariance.kind == "jackknife"

    def _with_disagreement(self, found: Estimates, split: int) -> Estimates:
        """Adds the spread of the members' own estimates.

        Squared weights keep a slight member, such as straight lines on curved data, from counting for much. Two
        members with half each add their plain variance.
        """
        vcov, predictions = found.vcov.copy(), self.predictions[split]
        for member in predictions[OUTCOME].members:
            for alone in self.member_solutions(member.name, [predictions]) if 0 < member.weight < 1 else ():
                vcov += 2 * member.weight**2 * np.outer(alone.theta - found.theta, alone.theta - found.theta)
        return replace(found, vcov=vcov)

    def inferred(self, parameters: Parameters, names: tuple[str, ...]) -> Estimates:
        """Any parameters of one split, with this analysis's kind of interval."""
        found = parameters.estimates(names, self.covariance, self.spec.inference.level)
        if self._series:
            return self._series.applied(found, parameters)
        return with_score_intervals(found, parameters, self._events) if self._events else found

    @cached_property
    def _series(self) -> SeriesIntervals | None:
        """None unless the intervals are a time series' default ones."""
        if self.covariance.kind != "newey_west" or self.spec.inference.vcov is not None:
            return None
        has_lines = not self.model.cross_fitted or has_straight_lines(self.sample, self.splits[0])
        return SeriesIntervals(self.sample, self.covariance, self.noise, has_lines, self.is_curve)

    @cached_property
    def _events(self) -> Events | None:
        if self.covariance.kind != "jackknife" or not self.effects[0].compares_means:
            return None
        return events_of(self.sample.y, self.residuals[0], self.sample.weights)

    @cached_property
    def instrument_tests(self) -> list[AndersonRubin]:
        """One for each parameter, if there is an instrument."""
        if not self.sample.instruments:
            return []
        moments = zip(*(each.by_instrument() for each in self.effects), strict=True)
        return [
            AndersonRubin(own, self.sample.weights, covariance)
            for own, covariance in zip(moments, self._test_covariances(), strict=True)
        ]

    def _test_covariances(self) -> list[Covariance]:
        """For a series, each is as much larger than Newey and West's as the default interval is wider than theirs."""
        if not self._series:
            return [self.covariance] * len(self.names)
        plain = self.solved[0].estimates(self.names, self.covariance, 0.95)
        own, usual = (each.ci_upper - each.ci_lower for each in (self._series.applied(plain, self.solved[0]), plain))
        ratios = np.divide(own, usual, out=np.ones(len(own)), where=usual > 0)
        return [replace(self.covariance, inflation=ratio**2) for ratio in ratios.tolist()]

    @property
    def instrument_test(self) -> AndersonRubin | None:
        """The first parameter's Anderson–Rubin test; None without an instrument."""
        return next(iter(self.instrument_tests), None)

    @cached_property
    def estimates(self) -> Estimates:
        """The main estimates: the median over the splits, on the scale that is reported."""
        pooled, test = pool_repeats(self.as_solved), self.instrument_test
        if test and test.first_stage_f < WEAK_BELOW:
            return WeakEstimates(**pooled.parts, tests=self.instrument_tests)
        return self.reported(pooled)

    def family(self, key: str) -> Estimates:
        """One of the model's further sets of estimates, pooled over the splits like the main ones."""
        check_choice("The family", key, self.families)
        if (ParameterSet, key) not in self.cache:
            own, found = self.families[key], []
            for fitted in self.fitted:
                effects = own.effects(fitted)
                names = tuple(each.name for each in own.parameters)
                found.append(self.inferred(effects.solved(self.sample.weights), names))
            self.cache[ParameterSet, key] = effects.scale(pool_repeats(found))
        return self.cache[ParameterSet, key]

    def derived(self, of: Callable[[Parameters], Parameters]) -> Estimates:
        """Other functions of each split's coefficients, pooled over the splits and left unnamed."""
        return pool_repeats([self.inferred(each, ("",) * len(each.theta)) for each in map(of, self.solved)])

    def estimates_with(self, predictions: Fitted) -> Estimates:
        """The first split's estimates, had these nuisances been predicted otherwise."""
        own = {key: each.prediction for key, each in self.predictions[0].items()}
        return self.reported(self.inferred(self._solve({**own, **predictions}), self.names))

    @cached_property
    def families(self) -> dict[str, ParameterSet]:
        """The model's further sets of parameters, by the key that `family` takes."""
        return self.model.parameter_sets(self.sample)

    @cached_property
    def member_estimates(self) -> dict[str, Estimates]:
        """For each learner, the estimate with it for every nuisance that has it, and the stack for any other."""
        if len(self.member_names) <= 1:
            return dict.fromkeys(self.member_names, self.estimates)
        level, unknown = self.spec.inference.level, np.full((len(self.names),) * 2, np.nan)
        return {
            name: self.reported(
                pool_repeats([each.estimates(self.names, self.covariance, level) for each in solutions])
            )
            if (solutions := self.member_solutions(name, self.predictions))
            else Estimates(self.names, unknown[0], unknown, level)
            for name in self.member_names
        }

    @property
    def member_names(self) -> list[str]:
        """The learners that were used, whether alone or in a stack."""
        learned = (each for key, each in self.predictions[0].items() if self.nuisances[key].learner != KNOWN)
        return list(dict.fromkeys(member.name for each in learned for member in each.members))

    def member_solutions(self, name: str, splits: list[Predictions]) -> list[Parameters]:
        """For each of those splits in which that learner alone gives an estimate."""
        solutions = []
        for predictions in splits:
            predicted = {
                key: next((member for member in learned.members if member.name == name), learned).prediction
                for key, learned in predictions.items()
            }
            with suppress(NotEstimableError):
                solutions.append(self._solve(predicted))
        return solutions

    @cached_property
    def residuals(self) -> tuple[Floats, Floats]:
        """Of the outcome and the treatments, in the first split."""
        return self.model.residuals(self.sample, self.fitted[0])

    @cached_property
    def noise(self) -> Floats:
        """The part of the outcome that nothing predicts, in the first split."""
        own = self.effects[0].noise
        return own() if own else self.residuals[0]

    @cached_property
    def two_arms(self) -> Arms | None:
        """The first split's propensities and weights; None unless rows fall into two arms."""
        sample, own = self.sample, self.effects[0].arms
        if own:
            return own()
        is_two_valued = len(sample.treatments) == 1 and sample.treatments[0].level is not None
        if not is_two_valued or sample.instruments or TREATMENT not in self.nuisances:
            return None
        return implied_arms(sample.d[:, 0], self.fitted[0][TREATMENT], sample.weights)

    @cached_property
    def counted(self) -> Mask:
        """The rows that have any part in the first split's estimate."""
        weighted = np.ones(self.sample.n, bool) if self.sample.weights is None else self.sample.weights > 0
        return weighted if self.effects[0].kept is None else weighted & self.effects[0].kept

    @property
    def by_default(self) -> Self:
        """With the default interval. A rule that reads this cannot depend on options that change without a fit."""
        usual = self.covariance.kind == "jackknife" and self.spec.inference.level == Inference.level
        inference = Inference(vcov="jackknife", conventions=self.spec.inference.conventions)
        return self if usual else self.restated(spec=replace(self.spec, inference=inference))

    def restated(self, **changes: Any) -> Self:
        """With changes that leave the predictions as they are, so that nothing is worked out twice."""
        changed = replace(self, **changes)
        kept = _PER_SPLIT if changed.model == self.model else ("fitted",)
        vars(changed).update({name: getattr(self, name) for name in kept})
        return changed

    def joined(self, other: "Estimation") -> Self:
        """With the other's splits after its own."""
        both = replace(self, splits=self.splits + other.splits, predictions=self.predictions + other.predictions)
        vars(both).update({name: getattr(self, name) + getattr(other, name) for name in _PER_SPLIT})
        return both

    def fold_numbers(self) -> Ints:
        """Rows × splits: the fold in which each row is held out, from 0."""
        return np.column_stack([split.folds for split in self.splits])
