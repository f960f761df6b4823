"""The local average treatment effect: a two-valued instrument moves a two-valued treatment."""

from dataclasses import replace
from functools import partial
from typing import ClassVar

import numpy as np

from orthofit.arrays import Floats
from orthofit.crossfit.nuisances import Fitted, Key, Nuisance
from orthofit.data.sample import Sample
from orthofit.errors import Fix
from orthofit.inference.effects import Effects
from orthofit.inference.solver import EarlierStep, Score, solve
from orthofit.learners.learner_spec import LearnerSpec
from orthofit.models.arms.blocks import effects_in
from orthofit.models.arms.model import WITH_EXPERIMENTS, TwoArms, outcomes
from orthofit.models.arms.varying import ArmRegression, corrected, needs_correcting
from orthofit.models.base import Menu
from orthofit.models.pliv.model import WITH_INSTRUMENT
from orthofit.models.requirements import INSTRUMENTS, Requirements

_TAKE_UP = Key("treatment", 0, 0), Key("treatment", 0, 1)


class LocalAverage(TwoArms):
    """The instrument's doubly robust effect on the outcome, over its effect on the treatment."""

    key, title, effect_name = "late", "LATE model", "local average treatment effect"
    menu = Menu(
        "Effect on compliers (LATE)",
        "The effect on compliers (LATE)",
        "The average among those whose treatment follows the instrument.",
        rank=3,
    )
    requires = Requirements(WITH_EXPERIMENTS, "two values", (INSTRUMENTS,), reduced_form="irm")
    refusals: ClassVar = WITH_INSTRUMENT
    assigned = "instrument"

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

    def effects(self, sample: Sample, fitted: Fitted) -> Effects:
        weighting = self.weighting(sample, fitted)
        compliance = self.contrast(sample, weighting, sample.d[:, 0], _take_up(sample, fitted))
        contrast = self.contrast(sample, weighting, sample.y, outcomes(fitted))
        score = Score(np.ones((sample.n, 1)), compliance[:, None], contrast, weighting.signed())
        varying = partial(self._varying, sample, fitted, score) if needs_correcting(sample) else None
        return replace(self.in_arms(sample, fitted, [score]), varying=varying, compares_means=True)

    def _varying(self, sample: Sample, fitted: Fitted, score: Score, basis: Floats) -> Effects:
        """Take-up is corrected as the outcome is, and its noise counts in proportion to the effect."""
        regression = ArmRegression(sample, basis)
        moves = regression.moves(replace(score, regressor=np.ones((sample.n, 1))), 1, 0)
        take_up = regression.fit(sample.d[:, 0] - self.in_own_arm(sample, _take_up(sample, fitted)))
        score = corrected(score, regression.fit(self.outcome_residual(sample, fitted)), moves)
        score = replace(score, regressor=score.regressor + moves @ take_up.theta[:, None]).interacted(basis)
        effect = basis @ solve(score, sample.weights).theta
        return Effects([replace(score, earlier=(*score.earlier, EarlierStep(take_up, -moves * effect[:, None])))])

    def overlap_remedies(self, propensity: Floats, weights: Floats | None) -> list[Fix]:
        return [Fix("Use the partially linear IV model", settings=(("model", "pliv"),))]


def _take_up(sample: Sample, fitted: Fitted) -> list[Floats]:
    first_rows = (sample.z.argmin(), sample.z.argmax())
    return [fitted.get(key, sample.d[row]) for key, row in zip(_TAKE_UP, first_rows, strict=True)]
