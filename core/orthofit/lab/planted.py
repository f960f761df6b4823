"""A known effect planted among a person's own controls, to see which learners recover it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from orthofit.arrays import Floats, Ints, Mask
from orthofit.crossfit.nuisances import OUTCOME, TREATMENT
from orthofit.data.sample import Sample
from orthofit.errors import SettingError
from orthofit.fit import prepare_for_fit
from orthofit.inference.estimates import Estimates
from orthofit.inference.solver import Score, solve
from orthofit.lab.methods import METHODS, dml, learner_label, unadjusted
from orthofit.lab.own_data import check_partialled
from orthofit.lab.performance import Performance
from orthofit.lab.runner import Contender, Contest, Scenario
from orthofit.lab.world import replication_rng
from orthofit.learners.catalogue import learner_spec
from orthofit.learners.learner_spec import LearnerSpec
from orthofit.models.arms.randomised import chances
from orthofit.models.requirements import as_indicator
from orthofit.options import check_between
from orthofit.postestimation.metalearners import EffectLearning
from orthofit.render.numbers import readable
from orthofit.report.phrases import level_text
from orthofit.spec.specification import Specification
from orthofit.work import Work, together

LEARNERS = ("ols", "lasso", "boosting", "auto")

_FEWEST_TO_JUDGE = 20
_SLACK = 2.5
"""In Monte Carlo standard errors: how far coverage may fall short by chance."""

CAVEAT = (
    "This test cannot reveal hidden confounding. In the planted data the controls account for all of the confounding "
    "by construction, so good coverage here does not show that they do in yours."
)


@dataclass(frozen=True, eq=False)
class Planted(Scenario):
    """The treatment and the outcome are drawn afresh around what one learner found that the controls predict.

    Their noise is the real held-out residuals, with independent random signs that each unit shares.
    """

    sample: Sample
    spec: Specification
    effect: float
    learners: dict[str, LearnerSpec]
    truth: LearnerSpec
    treatment_mean: Floats
    baseline: Floats
    """The outcome's mean without treatment."""
    treatment_noise: Floats
    outcome_noise: Floats
    units: Ints
    """Each row's cluster, block of time or, failing those, itself."""
    own: Specification
    """The person's settings. `spec` has another model if theirs takes no learner, or reports no plain difference."""

    def contest(self) -> Contest:
        contenders = {"unadjusted": Contender(METHODS["unadjusted"].label, self.effect)}
        for key, learner in self.learners.items():
            label = learner_label(learner) + (" (built the truth)" if learner.name == self.truth.name else "")
            contenders[key] = Contender(label, self.effect)
        origin = (
            f"The planted effect is {readable(self.effect)} for every row. How the controls move the treatment and "
            f"the outcome was taken from your data by the learner '{learner_label(self.truth)}'. That favours it and "
            "learners like it, and any pattern that it missed is absent, so try another learner for the truth as well."
        )
        return Contest(contenders, self.effect, self.spec.inference.level, (origin, CAVEAT), self._reading)

    def _reading(self, found: Mapping[str, Performance]) -> str:
        treatment, model, own = self.sample.treatments[0], self.spec.model, self.own.model
        is_plain = not treatment.is_indicator or (treatment.level, treatment.reference) == ("1", "0")
        change = treatment.name if is_plain else f"{treatment.source} ({treatment.level} against {treatment.reference})"
        tested = (
            f"Tested: the effect of {change} on {self.sample.outcome.name}, in {self.sample.n:,} rows, by the "
            f"{model.title}."
        )
        if not own.cross_fitted:
            tested += " Your analysis has no learner to test; least squares is the nearest to it."
        elif (own.key, own.effect_name) != (model.key, model.effect_name):
            tested += f" It stands in for your {own.effect_name}, which cannot be planted."
        return f"{tested} {_conclusion({learner_label(each): found[key] for key, each in self.learners.items()})}"

    def draw(self, seed: int, replication: int) -> Sample:
        rng = replication_rng(seed, replication)
        signs = rng.choice([-1.0, 1.0], (2, self.units.max() + 1))[:, self.units]
        if self.sample.treatments[0].level is None:
            d = self.treatment_mean + signs[0] * self.treatment_noise
        else:
            d = self._assigned(rng).astype(float)
        return replace(self.sample, d=d[:, None], y=self.effect * d + self.baseline + signs[1] * self.outcome_noise)

    def attempts(self, seed: int, replication: int) -> list[Work[Estimates]]:
        # The controls never change, so the folds must.
        sample, spec = self.draw(seed, replication), self.spec.changed(seed=self.spec.crossfit.seed + replication)
        fits = (dml(sample, spec.with_learner(learner)) for learner in self.learners.values())
        return [unadjusted(sample, spec), *fits]

    def _assigned(self, rng: np.random.Generator) -> Mask:
        """By lot. A unit's rows share one lot as often as it takes to be as alike as they are in the data."""
        units, v = self.units, self.treatment_noise
        sizes = np.bincount(units).astype(float)
        as_one, lot = rng.random((2, len(sizes)))
        if not (np.bincount(units, self.sample.d[:, 0]) % sizes).any():  # Whole units were treated.
            return (lot * sizes < np.bincount(units, self.treatment_mean))[units]
        pairs = (np.bincount(units, v) ** 2).sum() - (v**2).sum()
        likeness = pairs / ((sizes * (sizes - 1)).sum() * (v**2).mean())
        return np.where((as_one < likeness)[units], lot[units], rng.random(len(v))) < self.treatment_mean


def plant(
    sample: Sample,
    spec: Specification,
    effect: float | None = None,
    learners: Sequence[Any] = LEARNERS,
    truth: Any = "auto",
    treatment: int = 0,
) -> Work[Planted]:
    """With no `effect` given, the one that the truth's learner finds in the data is planted."""
    if effect is not None:
        check_between("The planted effect", effect, -np.inf)
    tested = [learner_spec(each) for each in ([learners] if isinstance(learners, str) else learners)]
    if not tested or len({learner.name for learner in tested}) < len(tested):
        raise SettingError("Choose at least one learner to test, and each only once.")
    check_partialled(spec, sample, "The planted test")
    sample, builder = _one_contrast(sample, treatment), learner_spec(truth)
    two_valued = sample.treatments[0].level is not None
    sample = as_indicator(sample, "treatment", "planted test") if two_valued else sample
    own = spec.for_sample(sample)
    # The models that have an effect for each row are those whose one estimate is a constant effect, if there is one.
    is_testable = "row_effects" not in own.model.refusals and own.value("scale") == "difference"
    spec, sample, splits = prepare_for_fit((own if is_testable else own.changed(model="plr")).once(), sample)
    job = EffectLearning(sample, splits[0], builder, builder, builder, held_out=False)
    yield from job.learn((OUTCOME, TREATMENT))
    u, v = job.residuals()
    found = float(solve(Score(v[:, None], v[:, None], u), sample.weights).theta[0])
    # One model of all rows makes the truth a function of the controls, as several folds' models would not.
    fits = [job.regress(job.d, builder, probability=two_valued), job.regress(sample.y - found * job.d, builder)]
    treatment_mean, baseline = yield from together(fits, "Learning how the controls confound")
    return Planted(
        sample,
        spec,
        found if effect is None else float(effect),
        {learner.name: learner for learner in tested},
        builder,
        chances(sample)[1] if spec.design.design == "experiment" else treatment_mean,
        baseline,
        v,
        u - found * v,
        _units(sample, spec),
        own,
    )


def _one_contrast(sample: Sample, treatment: int) -> Sample:
    """Rows at another level of the same category are left out, and any other treatments become controls."""
    own = sample.treatments[treatment]
    levels = [at for at, each in enumerate(sample.treatments) if each.source == own.source and at != treatment]
    others = [at for at, each in enumerate(sample.treatments) if each.source != own.source]
    sample = sample.dropping(sample.d[:, levels].sum(axis=1) > 0, "At another level of the treatment")
    return replace(
        sample,
        d=sample.d[:, [treatment]],
        x=np.column_stack([sample.x, sample.d[:, others]]),
        treatments=(own,),
        controls=(*sample.controls, *(sample.treatments[at] for at in others)),
        # Simulations copy the sample to every worker, and never read these.
        columns=(),
        table=None,
    )


def _conclusion(found: Mapping[str, Performance]) -> str:
    """By the learners' labels."""
    first = next(iter(found.values()))
    if len(first.estimates) < _FEWEST_TO_JUDGE:
        return f"It takes {_FEWEST_TO_JUDGE} data sets to judge the learners."
    faults = {label: fault for label, one in found.items() if (fault := _fault(one))}
    sound = " or ".join(label for label in found if label not in faults)
    failed = "; ".join(f"{label} {fault}" for label, fault in faults.items())
    if not faults:
        return (
            f"Every learner's {level_text(first.level)} intervals covered about as often as they should, so this test "
            "gives no reason to prefer one."
        )
    return f"{failed}. " + (
        f"With controls like yours, prefer {sound}, whose intervals covered about as often as they should."
        if sound
        else "With controls like yours, none of these learners' intervals can be taken at face value."
    )


def _fault(one: Performance) -> str:
    count = len(one.estimates)
    if one.refused > count / 2:
        return f"was refused in {one.refused / count:.0%} of the data sets"
    least = one.level - _SLACK * math.sqrt(one.level * (1 - one.level) / (count - one.refused))
    return f"covered the effect in only {one.coverage:.0%} of the data sets" if one.coverage < least else ""


def _units(sample: Sample, spec: Specification) -> Ints:
    if sample.clusters is not None:
        return sample.clusters
    lags = spec.covariance(sample).lags
    # Blocks several lags long keep most of the correlation between neighbours.
    return np.arange(sample.n) // max(1, 4 * lags)
