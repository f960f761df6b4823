"""What the doubly robust models share: rows fall into two arms, with a propensity that depends on the controls."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from orthofit.arrays import Floats, Mask
from orthofit.crossfit import Key, Nuisance
from orthofit.data.sample import Role, Sample, Variable
from orthofit.errors import Finding, Fix, NotEstimableError
from orthofit.learners.learner_spec import LearnerSpec
from orthofit.models.base import Fitted, Model
from orthofit.models.fixed_effects import with_group_means
from orthofit.models.propensity import Arms, stranded_share
from orthofit.options import declared

MOST_STRANDED = 0.08
"""With a larger share of rows that lack counterparts, intervals stop covering (see docs/coverage.md)."""

_LEAST_JUDGING = 0.05
"""Propensities are kept this far from 0 and 1 in judging a stack, so that one row cannot choose it."""

OUTCOME_IN_ARMS = Key("outcome", 0, 0), Key("outcome", 0, 1)


@dataclass(frozen=True)
class TwoArms(Model):
    """The outcome is learned in each arm, and its residuals are weighted by the inverse of the propensity."""

    clip: float = declared(
        0.01,
        "Clip propensities at",
        "Keeps each propensity this far from 0 and 1. Changing it also lifts the refusal for poor overlap.",
        "number",
        bounds=(0, 0.49),
        advanced=True,
    )

    assigned: ClassVar[Role] = "treatment"
    """What puts a row in arm 0 or arm 1."""
    weighs_by_propensity = True

    def assignment(self, sample: Sample) -> tuple[Variable, Floats]:
        return sample.observed(self.assigned)[0][2:]

    def nuisances(self, sample: Sample, outcome: LearnerSpec, treatment: LearnerSpec) -> dict[Key, Nuisance]:
        variable, arm = self.assignment(sample)
        nuisances = {Key(self.assigned): Nuisance(variable.name, arm, treatment, probability=True)}
        for key, (where, among) in zip(OUTCOME_IN_ARMS, self.rows_by_arm(sample), strict=True):
            label = f"{sample.outcome.name} {where}"
            nuisances[key] = Nuisance(label, sample.y, outcome, among=among, counterpart=~among)
        return nuisances

    def rows_by_arm(self, sample: Sample) -> list[tuple[str, Mask]]:
        variable, arm = self.assignment(sample)
        levels = (variable.reference or "0", variable.level or "1")
        return [(f"where {variable.source} is {level}", arm == side) for side, level in enumerate(levels)]

    def features(self, sample: Sample) -> Floats:
        """A unit's share in arm 1 carries what its level says of the propensity (Arkhangelsky and Imbens 2024)."""
        effects = sample.fixed_effects if any(effect.grouping for effect in sample.fixed_effects) else ()
        arm = self.assignment(sample)[1]
        return with_group_means(super().features(sample), [arm], [each.codes for each in effects], sample.weights)

    def with_fixed_effects(self, sample: Sample, fitted: Fitted) -> Fitted:
        """Both arms of a level are shifted alike."""
        residual = self.outcome_residual(sample, fitted)
        shift = residual - sample.within(residual)
        return {**fitted, **{key: fitted[key] + shift for key in OUTCOME_IN_ARMS}}

    @property
    def limits(self) -> tuple[float, float]:
        """What propensities are clipped to."""
        return self.clip, 1 - self.clip

    def propensity(self, fitted: Fitted) -> Floats:
        return fitted[Key(self.assigned)].clip(max(self.limits[0], 1e-12), min(self.limits[1], 1 - 1e-12))

    def emphasis(self, fitted: Fitted) -> dict[Key, Floats]:
        e = fitted[Key(self.assigned)].clip(_LEAST_JUDGING, 1 - _LEAST_JUDGING)
        return dict(zip(OUTCOME_IN_ARMS, (self.prevalence(e) / (1 - e), self.prevalence(e) / e), strict=True))

    def prevalence(self, propensity: Floats) -> Floats:
        """How common rows with this propensity are in the population in question, relative to the sample."""
        return np.ones_like(propensity)

    def population(self, sample: Sample, fitted: Fitted) -> tuple[Floats, Floats]:
        """Each row's weight in the population whose effect is wanted, and its mean given the controls."""
        return np.ones(sample.n), np.ones(sample.n)

    def outcome_weights(self, sample: Sample, fitted: Fitted) -> Floats:
        """What each row's outcome counts for in the estimate, negative in arm 0."""
        arm, e = self.assignment(sample)[1], self.propensity(fitted)
        return self.population(sample, fitted)[1] * (arm / e - (1 - arm) / (1 - e))

    def outcome_residual(self, sample: Sample, fitted: Fitted) -> Floats:
        return sample.y - self.in_own_arm(sample, outcomes(fitted))

    def in_own_arm(self, sample: Sample, means: Sequence[Floats]) -> Floats:
        return np.where(self.assignment(sample)[1], means[1], means[0])

    def contrast(self, sample: Sample, fitted: Fitted, values: Floats, means: Sequence[Floats]) -> Floats:
        """Each row's doubly robust difference between the arms."""
        correction = self.outcome_weights(sample, fitted) * (values - self.in_own_arm(sample, means))
        return self.population(sample, fitted)[0] * (means[1] - means[0]) + correction

    def residualise(self, fitted: Fitted, values: Floats, means: Sequence[Floats]) -> Floats:
        """The values less their mean given the controls alone."""
        return values - means[0] - fitted[Key(self.assigned)] * (means[1] - means[0])

    def arms(self, sample: Sample, fitted: Fitted) -> Arms:
        weights, unclipped = (np.abs(each.outcome_weights(sample, fitted)) for each in (self, replace(self, clip=0.0)))
        e = fitted[Key(self.assigned)]
        return Arms(
            self.assignment(sample)[1], e, weights, unclipped, self._clipped(e), self.stranded(e, sample.weights)
        )

    def _clipped(self, propensity: Floats) -> int:
        low, high = self.limits
        return int(np.count_nonzero((propensity >= high) | ((propensity <= low) & (low > 0))))

    def stranded(self, propensity: Floats, weights: Floats | None) -> float:
        """The share of the population in question with hardly any counterparts in the other arm."""
        return stranded_share(propensity, weights)

    def ways_out(self, propensity: Floats, weights: Floats | None) -> list[Fix]:
        """The questions that the data can answer where overlap is poor, the safest first."""
        return []

    def check(self, sample: Sample, splits: Sequence[Fitted]) -> None:
        """Someone who sets `clip` has taken poor overlap in hand, and gets only a finding."""
        propensities = [fitted[Key(self.assigned)] for fitted in splits]
        share = float(np.median([self.stranded(each, sample.weights) for each in propensities]))
        if self.clip != TwoArms.clip or share <= MOST_STRANDED:
            return
        fixes = self.ways_out(propensities[0], sample.weights)
        offers = "; ".join(
            f"{fix.label[0].lower()}{fix.label[1:]} ({'='.join(map(str, fix.settings[0]))})" for fix in fixes
        )
        raise NotEstimableError(
            f"Overlap fails for '{self.assignment(sample)[0].name}': {share:.0%} of the rows in question have hardly "
            f"any counterparts in the other arm, so an interval for the {self.effect_name} would not cover. "
            f"The data support these instead: {offers}.",
            fixes,
        )

    def findings(self, sample: Sample, fitted: Fitted) -> Iterator[Finding]:
        if count := self._clipped(e := fitted[Key(self.assigned)]):
            yield Finding(
                "clipped_propensities",
                "warning" if count > sample.n / 100 else "note",
                f"{count:,} of {sample.n:,} propensities were clipped to between {self.limits[0]:g} and "
                f"{self.limits[1]:g}; for those rows the estimate leans on the outcome model.",
                "Compare with an estimate that gives such rows little weight.",
                tuple(self.ways_out(e, sample.weights)[:1]),
            )

    def method_sentences(self) -> list[str]:
        return [f"The score is doubly robust, with propensities clipped to [{self.limits[0]:g}, {self.limits[1]:g}]."]


def outcomes(fitted: Fitted) -> list[Floats]:
    """The predicted outcome in arm 0, and in arm 1."""
    return [fitted[key] for key in OUTCOME_IN_ARMS]
