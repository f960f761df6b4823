"""Cross-fitted predictions, and the estimates that follow from them without any refit."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import repeat
from typing import Any, Self

import numpy as np

from orthofit.arrays import Floats, Ints, Mask
from orthofit.crossfit.nuisances import OUTCOME, TREATMENT, Fitted, Key, Nuisance, Predictions, predicted
from orthofit.data.sample import Sample
from orthofit.engine.members import Alone, learners_used, predicted_by, with_disagreement
from orthofit.engine.series_intervals import SeriesIntervals
from orthofit.engine.straight_lines import has_straight_lines, on_straight_lines
from orthofit.errors import NotEstimableError
from orthofit.inference.covariance import Covariance
from orthofit.inference.effects import Effects, Parameter
from orthofit.inference.estimates import Estimates, pool_repeats
from orthofit.inference.parameters import Parameters
from orthofit.inference.propensity import Arms, implied_arms
from orthofit.inference.rare_events import Events, events_of, with_score_intervals
from orthofit.inference.weak import WEAK_BELOW, AndersonRubin, AndersonRubinSets, with_instrument_bias
from orthofit.learners.learner_spec import Single
from orthofit.learners.linear.least_squares import LeastSquares
from orthofit.learners.split import Split
from orthofit.models.base import Conventions, Model, ParameterSet
from orthofit.options import check_choice
from orthofit.reasons import FOLLOW_UPS, NotApplicableError
from orthofit.spec.settings import Inference
from orthofit.spec.specification import Specification

_PER_SPLIT = ("fitted", "effects", "solved", "_members")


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
        return [self.completed(predicted(each)) for each in self.predictions]

    def completed(self, fitted: Fitted) -> Fitted:
        """The predictions with any fixed effects added."""
        model = self.spec.model
        if has_straight_lines(self.sample, self.splits[0]):
            fitted = on_straight_lines(self.sample, self.nuisances, fitted)
        return model.with_fixed_effects(self.sample, fitted) if self.sample.fixed_effects else fitted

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

    def _solve(self, fitted: Fitted) -> Parameters:
        return self.model.effects(self.sample, self.completed(fitted)).solved(self.sample.weights)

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
        return [self._split_estimates(split) for split in range(len(self.splits))]

    def _split_estimates(self, split: int) -> Estimates:
        found = self.inferred(self.solved[split], self.names)
        if self.allows_for_disagreement:
            members = self.predictions[split][OUTCOME].members
            found = with_disagreement(found, members, lambda name: self.member_alone(name, split))
        if self.sample.instruments and self.covariance.kind == "jackknife":
            moments = self.effects[split].by_instrument()
            found = with_instrument_bias(found, moments, self.sample.weights, self.covariance)
        return found

    @property
    def allows_for_disagreement(self) -> bool:
        """Whether the variance has an allowance for how far the default learner's members disagree."""
        learners = self.spec.outcome_learner, self.spec.treatment_learner
        stacked = all(each.adaptive for each in learners) and len(self.member_names) > 1
        return stacked and self.effects[0].shares_stack_weights and self.covariance.kind == "jackknife"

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
        covariances = self._series.test_covariances(self.solved[0]) if self._series else repeat(self.covariance)
        return list(map(AndersonRubin, moments, repeat(self.sample.weights), covariances))

    @property
    def instrument_test(self) -> AndersonRubin | None:
        """The first parameter's Anderson–Rubin test; None without an instrument."""
        return next(iter(self.instrument_tests), None)

    @cached_property
    def estimates(self) -> Estimates:
        """The main estimates: the median over the splits, on the scale that is reported."""
        pooled, test = pool_repeats(self.as_solved), self.instrument_test
        if test and test.first_stage_f < WEAK_BELOW:
            return pooled.with_interval(AndersonRubinSets(self.instrument_tests))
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
        return self.reported(self.inferred(self._solve({**predicted(self.predictions[0]), **predictions}), self.names))

    @cached_property
    def families(self) -> dict[str, ParameterSet]:
        """The model's further sets of parameters, by the key that `family` takes."""
        return self.model.parameter_sets(self.sample)

    @cached_property
    def member_estimates(self) -> dict[str, Estimates]:
        """For each learner, the estimate with it for every nuisance that has it, and the stack for any other."""
        if len(self.member_names) <= 1:
            return dict.fromkeys(self.member_names, self.estimates)
        unknown = np.full((len(self.names),) * 2, np.nan)
        found = dict.fromkeys(self.member_names, Estimates(self.names, unknown[0], unknown, self.spec.inference.level))
        for name in found:
            if each := [own.estimates for split in range(len(self.splits)) if (own := self.member_alone(name, split))]:
                found[name] = self.reported(pool_repeats(each))
        return found

    @property
    def member_names(self) -> list[str]:
        """The learners that were used, whether alone or in a stack."""
        return learners_used(self.nuisances, self.predictions[0])

    @cached_property
    def _members(self) -> list[dict[str, Alone | None]]:
        return [{} for _ in self.splits]

    def member_alone(self, name: str, split: int) -> Alone | None:
        """What that learner alone gives in that split; None if it gives no estimate. It is solved only once."""
        known = self._members[split]
        if name not in known:
            try:
                own = self._solve(predicted_by(name, self.predictions[split]))
            except NotEstimableError:
                return known.setdefault(name, None)
            gap = self.covariance.of(own.influence - self.solved[0].influence).diagonal() if split == 0 else None
            known[name] = Alone(own.estimates(self.names, self.covariance, self.spec.inference.level), gap)
        return known[name]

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
        weighted = self.sample.row_weights > 0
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
        kept = ["fitted"]
        if changed.model == self.model:
            kept += ["effects", "solved"]
            if changed.spec.inference == self.spec.inference and changed.sample is self.sample:
                kept.append("_members")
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
