"""The local average treatment effect: a two-valued instrument moves a two-valued treatment."""

import numpy as np

from orthofit.arrays import Floats
from orthofit.crossfit.nuisances import Key, Nuisance
from orthofit.data.sample import Sample
from orthofit.errors import Fix
from orthofit.inference.solver import Score
from orthofit.learners.learner_spec import LearnerSpec
from orthofit.models.arms.model import TwoArms, outcomes
from orthofit.models.arms.randomised import effects_in
from orthofit.models.base import Fitted, Model
from orthofit.models.irm.model import Interactive
from orthofit.numerics.averages import mean

_TAKE_UP = Key("treatment", 0, 0), Key("treatment", 0, 1)


class LocalAverage(TwoArms):
    """The instrument's doubly robust effect on the outcome, over its effect on the treatment."""

    key, rank, label, title = "late", 3, "Effect on compliers (LATE)", "LATE model"
    question = "The effect on compliers (LATE)"
    description = "The average among those whose treatment follows the instrument."
    effect_name = "local average treatment effect"
    roles, two_valued, assigned = ("instruments",), ("treatment", "instrument"), "instrument"
    follow_ups = ("subgroups", "stability", "placebo")

    def nuisances(self, sample: Sample, outcome: LearnerSpec, treatment: LearnerSpec) -> dict[Key, Nuisance]:
        nuisances, d = super().nuisances(sample, outcome, treatment), sample.d[:, 0]
        for key, (where, among) in zip(_TAKE_UP, self.rows_by_arm(sample), strict=True):
            # Under one-sided compliance, take-up in one arm is known and is not fitted.
            if np.ptp(d[among]) > 0:
                own = Nuisance(f"{sample.treatments[0].name} {where}", d, treatment, True, among)
                nuisances[key] = self.in_arm(sample, own)
        return nuisances

    def with_fixed_effects(self, sample: Sample, fitted: Fitted) -> Fitted:
        """Take-up is shifted as the outcome is, so that their ratio is unharmed."""
        means = _take_up(sample, fitted)
        shift = effects_in(sample, sample.d[:, 0] - self.in_own_arm(sample, means))
        shifted = {key: arm + shift for key, arm in zip(_TAKE_UP, means, strict=True)}
        return {**super().with_fixed_effects(sample, fitted), **shifted}

    def residuals(self, sample: Sample, fitted: Fitted) -> tuple[Floats, Floats]:
        v = self.residualise(fitted, sample.d[:, 0], _take_up(sample, fitted))
        return self.residualise(fitted, sample.y, outcomes(fitted)), v[:, None]

    def scores(self, sample: Sample, fitted: Fitted) -> list[Score]:
        compliance = self.contrast(sample, fitted, sample.d[:, 0], _take_up(sample, fitted))
        contrast = self.contrast(sample, fitted, sample.y, outcomes(fitted))
        return [Score(np.ones((sample.n, 1)), compliance[:, None], contrast, self.outcome_weights(sample, fitted))]

    def overlap_remedies(self, propensity: Floats, weights: Floats | None) -> list[Fix]:
        return [Fix("Use the partially linear IV model", settings=(("model", "pliv"),))]

    def reduced_form(self) -> Model:
        return Interactive(self.clip, self.accept_poor_overlap, is_randomised=self.is_randomised)

    def whom(self, sample: Sample) -> str:
        return f" among those whose treatment follows {sample.instruments[0].source}"

    def assumption(self, sample: Sample) -> str:
        return f"{super().assumption(sample)}, and moves everyone's treatment the same way"

    def instrument_sentences(self, sample: Sample, fitted: Fitted) -> list[str]:
        compliers = abs(mean(self.moments(sample, fitted)[0].regressor[:, 0], sample.weights))
        one_sided = "Compliance is one-sided: in one arm everyone has the same treatment, so nothing is fitted there."
        known = any(np.ptp(sample.d[among]) == 0 for _, among in self.rows_by_arm(sample))
        return [f"About {compliers:.0%} of rows are compliers.", *[one_sided] * known]


def _take_up(sample: Sample, fitted: Fitted) -> list[Floats]:
    first_rows = (sample.z.argmin(), sample.z.argmax())
    return [fitted.get(key, sample.d[row]) for key, row in zip(_TAKE_UP, first_rows, strict=True)]
