"""A known effect planted among a person's own controls, to see which learners recover it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from orthofit.arrays import Floats, Ints, Mask
from orthofit.crossfit import OUTCOME, TREATMENT
from orthofit.data.sample import Sample
from orthofit.errors import SettingError
from orthofit.fit import checked_splits
from orthofit.inference.estimates import Estimates
from orthofit.inference.solver import Score, solve
from orthofit.lab.design import replication_rng
from orthofit.lab.methods import METHODS, dml, learner_label, unadjusted
from orthofit.lab.own_data import focused
from orthofit.lab.runner import Contender, Contest, Scenario
from orthofit.learners.catalogue import learner_spec
from orthofit.learners.learner_spec import LearnerSpec
from orthofit.models.base import as_indicator
from orthofit.options import check_between
from orthofit.postestimation.metalearners import EffectLearning
from orthofit.render.numbers import readable
from orthofit.spec import Specification
from orthofit.work import Work, together

LEARNERS = ("ols", "lasso", "boosting", "auto")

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

    def contest(self) -> Contest:
        contenders = {"unadjusted": Contender(METHODS["unadjusted"].label, self.effect)}
        for key, learner in self.learners.items():
            label = learner_label(learner) + " (built the truth)" * (learner.name == self.truth.name)
            contenders[key] = Contender(label, self.effect)
        origin = (
            f"The planted effect is {readable(self.effect)} for every row. How the controls move the treatment and "
            f"the outcome was taken from your data by the learner '{learner_label(self.truth)}'. That favours it and "
            "learners like it, and any pattern that it missed is absent, so try another learner for the truth as well."
        )
        return Contest(contenders, self.effect, self.spec.inference.level, (origin, CAVEAT))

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
    sample, builder = focused(sample, treatment, "The planted test"), learner_spec(truth)
    two_valued = sample.treatments[0].level is not None
    sample = as_indicator(sample, "treatment", "planted test") if two_valued else sample
    spec = (spec if spec.applies("learner") else spec.changed(model="plr")).once()
    job = EffectLearning(sample, checked_splits(sample, spec)[0], builder, builder, builder, held_out=False)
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
        treatment_mean,
        baseline,
        v,
        u - found * v,
        _units(sample, spec),
    )


def _units(sample: Sample, spec: Specification) -> Ints:
    if sample.clusters is not None:
        return sample.clusters
    lags = spec.covariance(sample).lags
    # Blocks several lags long keep most of the correlation between neighbours.
    return np.arange(sample.n) // max(1, 4 * lags)
