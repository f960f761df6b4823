"""An effect for every row: the S-, T-, X-, R- and DR-learners, and the causal forest."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from orthofit.arrays import Floats, Mask
from orthofit.crossfit.fitting import cross_fit
from orthofit.crossfit.nuisances import OUTCOME, TREATMENT, Key, Nuisance, NuisanceFit
from orthofit.data.sample import Sample
from orthofit.engine.estimation import Estimation
from orthofit.engine.fitting import with_offsets
from orthofit.inference.effects import Effects
from orthofit.learners.learner_spec import LearnerSpec
from orthofit.learners.split import Split, no_split
from orthofit.learners.trees.causal import CausalForest
from orthofit.models.arms.model import OUTCOME_IN_ARMS, outcomes
from orthofit.models.fixed_effects import pilot_effects
from orthofit.models.irm.model import Interactive
from orthofit.models.plr.model import PartiallyLinear
from orthofit.models.requirements import as_indicator
from orthofit.spec.settings import Learners
from orthofit.spec.specification import Specification
from orthofit.work import Batch, Tick, Work, together


@dataclass(eq=False)
class EffectLearning:
    """What the methods share. The treatment is the sample's only one, and 0 or 1 where a method needs arms."""

    sample: Sample
    split: Split
    outcome: LearnerSpec
    treatment: LearnerSpec
    final: LearnerSpec
    held_out: bool
    """Whether each row's effect comes from models that never saw it, or from models of all rows."""
    weighting: Interactive = field(default_factory=Interactive)
    """The model that turns propensities into weights, and checks their overlap."""
    known: dict[Key, Floats] = field(default_factory=dict)
    """Cross-fitted predictions, under the models' keys."""

    @classmethod
    def after(cls, estimation: Estimation, final: LearnerSpec, held_out: bool) -> "EffectLearning":
        """Start from an estimation's learners and clipping, and from what it learned on its first split."""
        sample, how, known = estimation.sample, estimation.spec, dict(estimation.fitted[0])
        if sample.treatments[0].level is not None:
            sample = as_indicator(sample, "treatment", "meta-learner")
            if not estimation.nuisances[TREATMENT].probability:
                del known[TREATMENT]  # A linear model's mean is no propensity to divide by.
        learners = how.outcome_learner, how.treatment_learner, final
        weighting = Interactive(how.value("clip"), how.value("accept_poor_overlap"))
        return cls(sample, estimation.splits[0], *learners, held_out, weighting, known)

    @property
    def d(self) -> Floats:
        return self.sample.d[:, 0]

    @property
    def has_arms(self) -> bool:
        return self.sample.treatments[0].level is not None

    @cached_property
    def spec(self) -> Specification:
        model = self.weighting if self.has_arms else PartiallyLinear()
        return Specification(model, Learners(self.outcome, self.treatment))

    @cached_property
    def x(self) -> Floats:
        return self.spec.model.features(self.sample)

    @cached_property
    def unit_effects(self) -> Floats:
        """What the units of any fixed effect add to the outcome in either arm."""
        if not any(effect.grouping for effect in self.sample.fixed_effects):
            return np.zeros(self.sample.n)
        return pilot_effects(self.sample, self.sample.y[:, None], [self.d])[:, 0]

    def learn(self, keys: tuple[Key, ...]) -> Work[None]:
        """Cross-fit those of the outcome, the treatment and the arms' outcomes that are not yet known."""
        wanted = {
            OUTCOME: Nuisance(self.sample.outcome.name, self.sample.y, self.outcome),
            TREATMENT: Nuisance(self.sample.treatments[0].name, self.d, self.treatment, self.has_arms),
        }
        if self.has_arms:
            wanted |= Interactive().nuisances(self.sample, self.outcome, self.treatment)
        if missing := {key: wanted[key] for key in keys if key not in self.known}:
            missing = yield from with_offsets(self.sample, self.spec, missing, self.split)
            (learned,) = yield from cross_fit(self.x, self.sample.weights, missing, [self.split])
            self.known |= {key: each.prediction for key, each in learned.items()}

    def learn_for_score(self) -> Work[None]:
        """Cross-fit what the doubly robust score needs: the propensity, and the outcome in each arm."""
        return self.learn((TREATMENT, *OUTCOME_IN_ARMS))

    def residuals(self) -> tuple[Floats, Floats]:
        within = self.sample.within
        return within(self.sample.y - self.known[OUTCOME]), within(self.d - self.known[TREATMENT])

    def doubly_robust(self) -> Effects:
        """The scores of the average effect, once the propensity and both arms' outcomes are known."""
        model, sample = self.weighting, self.sample
        fitted = model.with_fixed_effects(sample, self.known) if sample.fixed_effects else self.known
        return model.effects(sample, fitted)

    def regress(
        self, target: Floats, learner: LearnerSpec, among: Mask | None = None, probability: bool = False
    ) -> Work[Floats]:
        nuisance = Nuisance("the effects", target, learner, probability, among)
        return _regress(self.x, self.sample.weights, nuisance, self.split, self.held_out)

    def arms(self) -> Work[list[Floats]]:
        if self.held_out:
            yield from self.learn(OUTCOME_IN_ARMS)
            return outcomes(self.known)
        fits = [self.regress(self.sample.y - self.unit_effects, self.outcome, self.d == side) for side in (0, 1)]
        return [each + self.unit_effects for each in (yield from together(fits, "Learning each arm"))]


def _regress(x: Floats, weights: Floats | None, nuisance: Nuisance, split: Split, held_out: bool) -> Work[Floats]:
    def fit(on: Split) -> Work[NuisanceFit]:
        return (yield from cross_fit(x, weights, {OUTCOME: nuisance}, [on]))[0][OUTCOME]

    if held_out:
        return (yield from fit(split)).prediction
    whole = yield from fit(no_split(len(x), split.seed[0], split.clusters))
    if len(whole.members) == 1:
        return whole.prediction
    # Weights chosen on the rows that the members learned from would favour whichever overfits most.
    shares = {member.name: member.weight for member in (yield from fit(split)).members}
    blend = [shares.get(member.name, 0.0) for member in whole.members]
    return np.average([member.prediction for member in whole.members], axis=0, weights=blend)


def s_learner(job: EffectLearning) -> Work[Floats]:
    """One model of the outcome. Each row appears twice; the copy with the other treatment is only predicted."""
    sample, split, n = job.sample, job.split, job.sample.n
    x = np.column_stack([np.tile(job.x, (2, 1)), np.append(job.d, 1 - job.d)])
    observed = np.arange(2 * n) < n
    nuisance = Nuisance(sample.outcome.name, np.tile(sample.y - job.unit_effects, 2), job.outcome, among=observed)
    both = np.tile(np.arange(n), 2)
    twice = split.among(both, None if split.clusters is None else split.clusters[both])
    weights = None if sample.weights is None else np.tile(sample.weights, 2)
    prediction = yield from _regress(x, weights, nuisance, twice, job.held_out)
    return (prediction[:n] - prediction[n:]) * (2 * job.d - 1)


def t_learner(job: EffectLearning) -> Work[Floats]:
    without, given = yield from job.arms()
    return given - without


def x_learner(job: EffectLearning) -> Work[Floats]:
    without, given = yield from job.arms()
    imputed = np.where(job.d == 1, job.sample.y - without, given - job.sample.y)
    fits = [job.regress(imputed, job.final, job.d == side) for side in (0, 1)]
    among_untreated, among_treated = yield from together(fits, "Learning the imputed effects")
    if job.held_out:
        yield from job.learn((TREATMENT,))
        propensity = job.known[TREATMENT].clip(0, 1)
    else:
        propensity = yield from job.regress(job.d, job.treatment, probability=True)
    return propensity * among_untreated + (1 - propensity) * among_treated


def r_learner(job: EffectLearning) -> Work[Floats]:
    """Minimises Σ (u − τ(x) v)². As a regression of u / v with weights v², no residual needs clipping."""
    yield from job.learn((OUTCOME, TREATMENT))
    u, v = job.residuals()
    weights = v**2 * job.sample.row_weights
    nuisance = Nuisance("the effects", np.divide(u, v, out=np.zeros_like(u), where=v != 0), job.final)
    return (yield from _regress(job.x, weights / weights.mean(), nuisance, job.split, job.held_out))


def dr_learner(job: EffectLearning) -> Work[Floats]:
    yield from job.learn_for_score()
    return (yield from job.regress(job.doubly_robust().scores[0].response, job.final))


def causal_forest(job: EffectLearning) -> Work[Floats]:
    """A forest grown on the residuals. Its effects are always out of bag."""
    yield from job.learn((OUTCOME, TREATMENT))
    task = partial(_grow, replace(job.sample, table=None), *job.residuals(), job.split.seed)
    (effects,) = yield Batch("Growing the causal forest", [task])
    return effects


def _grow(sample: Sample, u: Floats, v: Floats, seed: tuple[int, ...], tick: Tick) -> Floats:
    forest = CausalForest().fit(sample.x, u, v, weights=sample.weights, clusters=sample.clusters, seed=seed, tick=tick)
    return forest.effects


@dataclass(frozen=True)
class Method:
    label: str
    learn: Callable[[EffectLearning], Work[Floats]]
    needs_arms: bool = True


METHODS = {
    "s": Method("S-learner", s_learner),
    "t": Method("T-learner", t_learner),
    "x": Method("X-learner", x_learner),
    "r": Method("R-learner", r_learner, needs_arms=False),
    "dr": Method("DR-learner", dr_learner),
    "forest": Method("Causal forest", causal_forest, needs_arms=False),
}
