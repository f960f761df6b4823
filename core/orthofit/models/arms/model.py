"""What the doubly robust models share: rows fall into two arms, with a propensity that depends on the controls."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import ClassVar

import numpy as np

from orthofit.arrays import Floats, Mask
from orthofit.crossfit.known import known
from orthofit.crossfit.nuisances import Fitted, Key, Nuisance
from orthofit.data.sample import Role, Sample, Variable
from orthofit.errors import Fix, NotEstimableError, SettingError
from orthofit.inference.effects import Effects
from orthofit.inference.propensity import Arms, Weighting, clipped, stranded_share
from orthofit.inference.solver import Score
from orthofit.learners.learner_spec import LearnerSpec
from orthofit.models.arms import randomised
from orthofit.models.arms.blocks import effects_in
from orthofit.models.arms.levels import arms_of
from orthofit.models.arms.trial_design import as_experiment
from orthofit.models.base import Model
from orthofit.models.fixed_effects import with_group_means
from orthofit.models.requirements import Requirements
from orthofit.options import declared

MOST_STRANDED = 0.08
"""With a larger share of rows that lack counterparts, intervals stop covering (see docs/coverage.md)."""

LEAST_JUDGING = 0.05
"""Propensities are kept this far from 0 and 1 in judging a stack, so that one row cannot choose it."""

_LINEAR = {"treatment": "plr", "instrument": "pliv"}
"""The model for an amount, by the role that has it."""

WITH_EXPERIMENTS = (*Requirements.designs, "experiment")

OUTCOME_IN_ARMS = Key("outcome", 0, 0), Key("outcome", 0, 1)


@dataclass(frozen=True)
class TwoArms(Model):
    """The outcome is learned in each arm, and its residuals are weighted by the inverse of the propensity."""

    clip: float = declared(
        0.01,
        "Clip propensities at",
        "Keeps each propensity this far from 0 and 1.",
        "number",
        bounds=(0, 0.49),
        advanced=True,
        applies=lambda spec: spec.design.design != "experiment",
    )
    accept_poor_overlap: bool = declared(
        False,
        "Estimate even if overlap fails",
        "Gives a number where many rows have no counterparts in the other arm. Its interval may miss the true effect.",
        "switch",
        advanced=True,
        applies=lambda spec: spec.design.design != "experiment",
    )
    is_randomised: bool = field(default=False, kw_only=True)
    """Whether the arms were drawn at random, so that their chances are known."""

    assigned: ClassVar[Role] = "treatment"
    """What puts a row in arm 0 or arm 1."""

    def for_sample(self, sample: Sample) -> Model:
        return replace(self, is_randomised=sample.sampling.is_randomised)

    def prepare(self, sample: Sample) -> Sample:
        """An experiment also gets its blocks and clusters. A constant column is left for the checks to refuse."""
        assigned = sample.observed(self.assigned)
        if not self.is_randomised:
            return super().prepare(sample)
        if doses := [each for each in assigned if each.variable.level is None and np.ptp(each.values)]:
            label = f"Compare rows within '{sample.blocks.name}'" if sample.blocks else "Analyse it as separate rows"
            raise SettingError(
                f"An experiment compares arms, and the {doses[0]} has {len(np.unique(doses[0].values)):,} values. "
                "For an amount that was drawn at random, leave the experiment undeclared, and give any blocks as "
                "fixed effects: the usual models hold.",
                [Fix(label, settings=(*randomised.undeclared(sample), ("model", _LINEAR[self.assigned])))],
            )
        sample = super().prepare(sample)
        return as_experiment(sample) if all(np.ptp(each.values) for each in assigned) else sample

    def assignment(self, sample: Sample) -> tuple[Variable, Floats]:
        """The column that puts rows in arms, and its values."""
        _, _, variable, values = sample.observed(self.assigned)[0]
        return variable, values

    def propensity_keys(self, count: int) -> dict[int, Key]:
        """The key of each propensity that is needed among that many arms, by its arm."""
        return {1: Key(self.assigned)}

    def nuisances(self, sample: Sample, outcome: LearnerSpec, treatment: LearnerSpec) -> dict[Key, Nuisance]:
        variable, (codes, levels), nuisances = self.assignment(sample)[0], arms_of(sample), {}
        for arm, key in self.propensity_keys(len(levels)).items():
            label = variable.name if len(levels) == 2 else f"{variable.source} is {levels[arm]}"
            own = Nuisance(label, (codes == arm) * 1.0, treatment, probability=True)
            nuisances[key] = known(own, randomised.chances(sample)[arm]) if self.is_randomised else own
        return nuisances | self.outcome_nuisances(sample, outcome)

    def outcome_nuisances(self, sample: Sample, learner: LearnerSpec) -> dict[Key, Nuisance]:
        """What is learned of the outcome in each arm."""
        nuisances = {}
        for arm, (where, rows) in enumerate(self.rows_by_arm(sample)):
            own = Nuisance(f"{sample.outcome.name} {where}", sample.y, learner, among=rows, is_arm=True)
            own = replace(own, stacking_weights=partial(self.stacking_weights, arm))
            nuisances[Key("outcome", 0, arm)] = self.in_arm(sample, own)
        return nuisances

    def in_arm(self, sample: Sample, nuisance: Nuisance) -> Nuisance:
        """The nuisance of one arm or, in an experiment with no controls, the arm's plain mean.

        Folds' means would only add noise there. A cluster, though, must be held out, or its residual is too small.
        """
        plain = self.is_randomised and not sample.n_controls and sample.clusters is None
        return known(nuisance, randomised.without_controls(sample, nuisance)) if plain else nuisance

    def rows_by_arm(self, sample: Sample) -> list[tuple[str, Mask]]:
        """For each arm, the words for its rows, and which those are."""
        source, (codes, levels) = self.assignment(sample)[0].source, arms_of(sample)
        return [(f"where {source} is {level}", codes == arm) for arm, level in enumerate(levels)]

    def features(self, sample: Sample) -> Floats:
        """A unit's share in arm 1 carries what its level says of the propensity (Arkhangelsky and Imbens 2024)."""
        effects = sample.fixed_effects if any(effect.grouping for effect in sample.fixed_effects) else ()
        arms = [] if self.is_randomised else [each.values for each in sample.observed(self.assigned)]
        return with_group_means(super().features(sample), arms, [each.codes for each in effects], sample.weights)

    def with_fixed_effects(self, sample: Sample, fitted: Fitted) -> Fitted:
        """All arms of a level are shifted alike."""
        shift = effects_in(sample, self.outcome_residual(sample, fitted))
        return {**fitted, **{key: each + shift for key, each in fitted.items() if key.role == "outcome"}}

    @property
    def limits(self) -> tuple[float, float]:
        """What propensities are clipped to."""
        return (0.0, 1.0) if self.is_randomised else (self.clip, 1 - self.clip)

    @property
    def calibrated(self) -> bool:
        """Whether propensities are also clipped where the rows stop bearing them out."""
        return self.conventions.calibrated and not self.is_randomised

    @property
    def divides_by_propensity(self) -> bool:
        """Whether the score does. If not, a small propensity does no harm, and is not calibrated."""
        return True

    def chances(self, sample: Sample, fitted: Fitted) -> Floats:
        """Arms × rows: the propensities, as the weights use them."""
        arm = self.assignment(sample)[1] == 1
        inside = arm if self.calibrated and self.divides_by_propensity else None
        e = clipped(fitted[Key(self.assigned)], self.limits, sample.weights, inside, ~arm if self.calibrated else None)
        return np.array([1 - e, e])

    def stacking_weights(self, arm: int, fitted: Fitted) -> Floats:
        """How many rows of the population in question each row of that arm stands for."""
        e = fitted[Key(self.assigned)].clip(LEAST_JUDGING, 1 - LEAST_JUDGING)
        return self.prevalence(e) / (e if arm else 1 - e)

    def prevalence(self, propensity: Floats) -> Floats:
        """How common rows with this propensity are in the population in question, relative to the sample."""
        return np.ones_like(propensity)

    def population(self, sample: Sample, propensity: Floats) -> tuple[Floats, Floats]:
        """Each row's weight in the population whose effect is wanted, and its mean given the controls."""
        return np.ones(sample.n), np.ones(sample.n)

    def weighting(self, sample: Sample, fitted: Fitted) -> Weighting:
        """The inverse-propensity weights. Calibrating them takes time, so work them out once and pass them on."""
        chances = self.chances(sample, fitted)
        share, expected = self.population(sample, chances[1])
        members = arms_of(sample)[0] == np.arange(len(chances))[:, None]
        weights = expected * (members / chances)
        if self.is_randomised:
            weights = randomised.normalised(sample, weights)
        return Weighting(chances, share, expected, weights)

    def arm_weights(self, sample: Sample, fitted: Fitted) -> Floats:
        """Arms × rows: what each row's outcome counts for in the arm's mean."""
        return self.weighting(sample, fitted).by_arm

    def outcome_residual(self, sample: Sample, fitted: Fitted) -> Floats:
        return sample.y - self.in_own_arm(sample, outcomes(fitted))

    def in_own_arm(self, sample: Sample, means: Sequence[Floats]) -> Floats:
        """For each row, the mean of the arm that it is in. An arm's mean may be one number for all rows."""
        by_arm = np.array([np.broadcast_to(each, sample.n) for each in means])
        return by_arm[arms_of(sample)[0], np.arange(sample.n)]

    def contrast(
        self, sample: Sample, weighting: Weighting, values: Floats, means: Sequence[Floats], arm: int = 1
    ) -> Floats:
        """Each row's doubly robust difference between that arm and arm 0."""
        correction = weighting.signed(arm) * (values - self.in_own_arm(sample, means))
        return weighting.share * (means[arm] - means[0]) + correction

    def residualise(self, fitted: Fitted, values: Floats, means: Sequence[Floats]) -> Floats:
        """The values less their mean given the controls alone."""
        return values - means[0] - fitted[Key(self.assigned)] * (means[1] - means[0])

    def in_arms(self, sample: Sample, fitted: Fitted, scores: list[Score]) -> Effects:
        """The effects of scores that weight the arms' residuals."""
        noise = partial(self.outcome_residual, sample, fitted)
        return Effects(scores, noise=noise, arms=partial(self._arms, sample, fitted))

    def _arms(self, sample: Sample, fitted: Fitted) -> Arms:
        raw = replace(self, clip=0.0, conventions=self.conventions._replace(calibrated=False))
        weights, unclipped = (each.arm_weights(sample, fitted).sum(axis=0) for each in (self, raw))
        arm, e = self.assignment(sample)[1], fitted[Key(self.assigned)]
        return Arms(arm, e, weights, unclipped, self.n_clipped(fitted), self.stranded(e, sample.weights))

    def n_clipped(self, fitted: Fitted) -> int:
        propensity, (low, high) = fitted[Key(self.assigned)], self.limits
        return int(np.count_nonzero((propensity >= high) | ((propensity <= low) & (low > 0))))

    def stranded(self, propensity: Floats, weights: Floats | None) -> float:
        """The share of the population in question with hardly any counterparts in the other arm."""
        return stranded_share(propensity, weights)

    def overlap_remedies(self, propensity: Floats, weights: Floats | None) -> list[Fix]:
        """The questions that the data can answer where overlap is poor, the safest first."""
        return []

    def check_fit(self, sample: Sample, splits: Sequence[Fitted]) -> None:
        if not (self.is_randomised or self.accept_poor_overlap):
            self.check_overlap(sample, splits)

    def check_overlap(self, sample: Sample, splits: Sequence[Fitted]) -> None:
        """Refuse if too many rows have hardly any counterparts in the other arm."""
        propensities = [fitted[Key(self.assigned)] for fitted in splits]
        share = float(np.median([self.stranded(each, sample.weights) for each in propensities]))
        if share <= MOST_STRANDED:
            return
        fixes = self.overlap_remedies(propensities[0], sample.weights)
        offers = "; ".join(
            f"{fix.label[0].lower()}{fix.label[1:]} ({', '.join(f'{name}={value}' for name, value in fix.settings)})"
            for fix in fixes
        )
        raise NotEstimableError(
            f"Overlap fails for '{self.assignment(sample)[0].name}': {share:.0%} of the rows in question have hardly "
            f"any counterparts in the other arm, so an interval for the {self.effect_name} would not cover. "
            f"The data support these instead: {offers}.",
            fixes,
        )


def outcomes(fitted: Fitted) -> list[Floats]:
    """The predicted outcome in each arm, from arm 0 up."""
    return [fitted[key] for arm in range(len(fitted)) if (key := Key("outcome", 0, arm)) in fitted]
