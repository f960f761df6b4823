"""What the doubly robust models share: rows fall into two arms, with a propensity that depends on the controls."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from orthofit.arrays import Floats, Mask
from orthofit.crossfit.known import known
from orthofit.crossfit.nuisances import Key, Nuisance
from orthofit.data.sample import Role, Sample, Variable
from orthofit.errors import Finding, Fix, NotEstimableError, SettingError
from orthofit.inference.propensity import Arms, least_credible, stranded_share
from orthofit.learners.learner_spec import LearnerSpec
from orthofit.models.arms import exhibits as trial_exhibits
from orthofit.models.arms import randomised, trial_checks
from orthofit.models.arms.levels import arms_of
from orthofit.models.base import Fitted, Model
from orthofit.models.fixed_effects import with_group_means
from orthofit.options import declared
from orthofit.report.section import Section

if TYPE_CHECKING:
    from orthofit.engine.estimation import Estimation

MOST_STRANDED = 0.08
"""With a larger share of rows that lack counterparts, intervals stop covering (see docs/coverage.md)."""

LEAST_JUDGING = 0.05
"""Propensities are kept this far from 0 and 1 in judging a stack, so that one row cannot choose it."""

_LINEAR = {"treatment": "plr", "instrument": "pliv"}
"""The model for an amount, by the role that has it."""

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
    calibrated: bool = field(default=False, kw_only=True)
    """Whether propensities are also clipped where the rows stop bearing them out."""

    assigned: ClassVar[Role] = "treatment"
    """What puts a row in arm 0 or arm 1."""
    weighs_by_propensity = True
    designs: ClassVar[tuple[str, ...]] = (*Model.designs, "experiment")
    sections: ClassVar[Mapping[str, Section]] = trial_exhibits.SECTIONS

    def variant(self, sample: Sample) -> Model:
        drawn = sample.design == "experiment"
        return self if drawn == self.is_randomised else replace(self, is_randomised=drawn)

    def arranged(self, sample: Sample) -> Sample:
        """In an experiment, with its blocks. A constant column is left for the checks to refuse."""
        assigned = sample.observed(self.assigned)
        if not self.is_randomised:
            return sample
        if doses := [each for each in assigned if each.variable.level is None and np.ptp(each.values)]:
            label = f"Compare rows within '{sample.blocks.name}'" if sample.blocks else "Analyse it as separate rows"
            raise SettingError(
                f"An experiment compares arms, and the {doses[0]} has {len(np.unique(doses[0].values)):,} values. "
                "For an amount that was drawn at random, leave the experiment undeclared, and give any blocks as "
                "fixed effects: the usual models hold.",
                [Fix(label, settings=(*randomised.undeclared(sample), ("model", _LINEAR[self.assigned])))],
            )
        if not all(np.ptp(each.values) for each in assigned):
            return sample
        self.prepared(sample)  # Refuses columns that make no single set of arms, before their shares are taken.
        return randomised.with_blocks(trial_checks.with_attrition_finding(randomised.with_assigned_clusters(sample)))

    def assignment(self, sample: Sample) -> tuple[Variable, Floats]:
        return sample.observed(self.assigned)[0][2:]

    def propensity_keys(self, count: int) -> dict[int, Key]:
        """By arm, the chances that are needed among that many arms."""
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
        return {
            Key("outcome", 0, arm): self.in_arm(
                sample, Nuisance(f"{sample.outcome.name} {where}", sample.y, learner, among=rows, is_arm=True)
            )
            for arm, (where, rows) in enumerate(self.rows_by_arm(sample))
        }

    def in_arm(self, sample: Sample, nuisance: Nuisance) -> Nuisance:
        """In an experiment with no controls it is the arm's plain mean, since folds' means would only add noise.

        A cluster, though, must be held out of its arm's mean, or its residual would be too small.
        """
        plain = self.is_randomised and not sample.n_controls and sample.clusters is None
        return known(nuisance, randomised.without_controls(sample, nuisance)) if plain else nuisance

    def rows_by_arm(self, sample: Sample) -> list[tuple[str, Mask]]:
        source, (codes, levels) = self.assignment(sample)[0].source, arms_of(sample)
        return [(f"where {source} is {level}", codes == arm) for arm, level in enumerate(levels)]

    def features(self, sample: Sample) -> Floats:
        """A unit's share in arm 1 carries what its level says of the propensity (Arkhangelsky and Imbens 2024)."""
        effects = sample.fixed_effects if any(effect.grouping for effect in sample.fixed_effects) else ()
        arms = [] if self.is_randomised else [each.values for each in sample.observed(self.assigned)]
        return with_group_means(super().features(sample), arms, [each.codes for each in effects], sample.weights)

    def with_fixed_effects(self, sample: Sample, fitted: Fitted) -> Fitted:
        """All arms of a level are shifted alike."""
        shift = randomised.effects_in(sample, self.outcome_residual(sample, fitted))
        return {**fitted, **{key: each + shift for key, each in fitted.items() if key.role == "outcome"}}

    @property
    def limits(self) -> tuple[float, float]:
        """What propensities are clipped to."""
        return (0.0, 1.0) if self.is_randomised else (self.clip, 1 - self.clip)

    def with_calibrated_tails(self) -> Model:
        return self if self.is_randomised else replace(self, calibrated=True)

    def credible_range(self, sample: Sample, propensity: Floats) -> tuple[float, float]:
        """The propensities that the rows of each arm bear out."""
        arm = self.assignment(sample)[1] == 1
        return least_credible(propensity, arm, sample.weights), 1 - least_credible(1 - propensity, ~arm, sample.weights)

    def propensity(self, sample: Sample, fitted: Fitted) -> Floats:
        """As the weights use it."""
        e = fitted[Key(self.assigned)]
        e = e.clip(*self.credible_range(sample, e)) if self.calibrated else e
        return e.clip(max(self.limits[0], 1e-12), min(self.limits[1], 1 - 1e-12))

    def emphasis(self, fitted: Fitted) -> dict[Key, Floats]:
        e = fitted[Key(self.assigned)].clip(LEAST_JUDGING, 1 - LEAST_JUDGING)
        return dict(zip(OUTCOME_IN_ARMS, (self.prevalence(e) / (1 - e), self.prevalence(e) / e), strict=True))

    def prevalence(self, propensity: Floats) -> Floats:
        """How common rows with this propensity are in the population in question, relative to the sample."""
        return np.ones_like(propensity)

    def population(self, sample: Sample, fitted: Fitted) -> tuple[Floats, Floats]:
        """Each row's weight in the population whose effect is wanted, and its mean given the controls."""
        return np.ones(sample.n), np.ones(sample.n)

    def outcome_weights(self, sample: Sample, fitted: Fitted) -> Floats:
        """What each row's outcome counts for in the estimate, negative in arm 0."""
        arm, e = self.assignment(sample)[1], self.propensity(sample, fitted)
        weights = self.population(sample, fitted)[1] * np.array([(1 - arm) / (1 - e), arm / e])
        lower, upper = randomised.normalised(sample, weights) if self.is_randomised else weights
        return np.asarray(upper - lower)

    def arm_weights(self, sample: Sample, fitted: Fitted) -> Floats:
        """Arms × rows: what each row's outcome counts for in the arm's mean."""
        return np.maximum(np.outer([-1, 1], self.outcome_weights(sample, fitted)), 0)

    def outcome_residual(self, sample: Sample, fitted: Fitted) -> Floats:
        return sample.y - self.in_own_arm(sample, outcomes(fitted))

    def in_own_arm(self, sample: Sample, means: Sequence[Floats]) -> Floats:
        return np.array(np.broadcast_arrays(*means, sample.y)[:-1])[arms_of(sample)[0], np.arange(sample.n)]

    def contrast(self, sample: Sample, fitted: Fitted, values: Floats, means: Sequence[Floats]) -> Floats:
        """Each row's doubly robust difference between the arms."""
        correction = self.outcome_weights(sample, fitted) * (values - self.in_own_arm(sample, means))
        return self.population(sample, fitted)[0] * (means[1] - means[0]) + correction

    def residualise(self, fitted: Fitted, values: Floats, means: Sequence[Floats]) -> Floats:
        """The values less their mean given the controls alone."""
        return values - means[0] - fitted[Key(self.assigned)] * (means[1] - means[0])

    def arms(self, sample: Sample, fitted: Fitted) -> Arms | None:
        raw = replace(self, clip=0.0, calibrated=False)
        weights, unclipped = (np.abs(each.outcome_weights(sample, fitted)) for each in (self, raw))
        e = fitted[Key(self.assigned)]
        return Arms(
            self.assignment(sample)[1], e, weights, unclipped, self.n_clipped(fitted), self.stranded(e, sample.weights)
        )

    def n_clipped(self, fitted: Fitted) -> int:
        propensity, (low, high) = fitted[Key(self.assigned)], self.limits
        return int(np.count_nonzero((propensity >= high) | ((propensity <= low) & (low > 0))))

    def stranded(self, propensity: Floats, weights: Floats | None) -> float:
        """The share of the population in question with hardly any counterparts in the other arm."""
        return stranded_share(propensity, weights)

    def overlap_remedies(self, propensity: Floats, weights: Floats | None) -> list[Fix]:
        """The questions that the data can answer where overlap is poor, the safest first."""
        return []

    def check(self, sample: Sample, splits: Sequence[Fitted]) -> None:
        if not (self.is_randomised or self.accept_poor_overlap):
            self.check_overlap(sample, splits)

    def check_overlap(self, sample: Sample, splits: Sequence[Fitted]) -> None:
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

    def result_findings(self, result: "Estimation") -> Iterator[Finding]:
        """Whoever accepts poor overlap gets the refusal as a warning."""
        try:
            if self.accept_poor_overlap:
                self.check_overlap(result.sample, result.fitted)
        except NotEstimableError as refusal:
            remedy = "It is estimated only because poor overlap was accepted, so do not rely on its interval."
            yield Finding("poor_overlap", "warning", str(refusal), remedy, refusal.fixes)

    def findings(self, sample: Sample, fitted: Fitted) -> Iterator[Finding]:
        if self.is_randomised:
            yield from trial_checks.imbalance_findings(sample, "panel" in self.designs)
        elif count := self.n_clipped(fitted):
            yield Finding(
                "clipped_propensities",
                "warning" if count > sample.n / 100 else "note",
                f"{count:,} of {sample.n:,} propensities were clipped to between {self.limits[0]:g} and "
                f"{self.limits[1]:g}; for those rows the estimate leans on the outcome model.",
                "Compare with an estimate that gives such rows little weight.",
                tuple(self.overlap_remedies(fitted[Key(self.assigned)], sample.weights)[:1]),
            )

    def assumption(self, sample: Sample) -> str:
        if not self.is_randomised:
            return super().assumption(sample)
        within = f" within each {sample.blocks.name}" if sample.blocks else ""
        only = f" and affects {sample.outcome.name} only through {sample.listed('treatment')}" * bool(
            sample.instruments
        )
        return (
            f" the controls and any loss of outcomes owe nothing to the arm, and {sample.listed(self.assigned)} was "
            f"drawn at random{within}{only}"
        )

    def method_sentences(self) -> list[str]:
        if self.is_randomised:
            return [
                "The score is doubly robust. Each arm's chance is its share of the rows or clusters that were "
                "assigned, within any blocks, and is not learned."
            ]
        clipped = f"with propensities clipped to [{self.limits[0]:g}, {self.limits[1]:g}]"
        return [f"The score is doubly robust, {clipped}{' and calibrated in their tails' * self.calibrated}."]


def outcomes(fitted: Fitted) -> list[Floats]:
    """The predicted outcome in each arm, from arm 0 up."""
    return [fitted[key] for arm in range(len(fitted)) if (key := Key("outcome", 0, arm)) in fitted]
