"""Two groups in two periods, with too few rows to learn each of the four means on its own."""

from dataclasses import replace
from functools import partial

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.crossfit.nuisances import Fitted, Key, Nuisance
from orthofit.data.sample import Sample
from orthofit.data.structure import with_unit_and_time_effects
from orthofit.inference.effects import Effects
from orthofit.inference.solver import Score
from orthofit.learners.learner_spec import LearnerSpec
from orthofit.models.base import Model, ParameterSet
from orthofit.models.did.adoption import adoption_of
from orthofit.models.did.balance import base_period_arms
from orthofit.models.did.cohorts import CohortEffects
from orthofit.models.did.modifiers import modifier_rules
from orthofit.models.plr.interactions import with_additive
from orthofit.models.plr.model import partialled_effects
from orthofit.numerics.least_squares import Regression


class SharedControls(CohortEffects):
    """The partially linear model with effects of the group and the period: one function of the controls serves all."""

    def prepare(self, sample: Sample) -> Sample:
        sample = with_unit_and_time_effects(super().prepare(sample))
        return with_additive(sample, sample.declared_effects)

    def fold_groups(self, sample: Sample) -> tuple[Ints | None, Ints | None]:
        return sample.clusters, super().fold_groups(sample)[1]

    def nuisances(self, sample: Sample, outcome: LearnerSpec, treatment: LearnerSpec) -> dict[Key, Nuisance]:
        return Model.nuisances(self, sample, outcome, treatment)

    def residuals(self, sample: Sample, fitted: Fitted) -> tuple[Floats, Floats]:
        return Model.residuals(self, sample, fitted)

    def effects(self, sample: Sample, fitted: Fitted) -> Effects:
        u, v = self.residuals(sample, fitted)
        return replace(
            partialled_effects(sample, Score(v, v, u)),
            varying=partial(_varying, sample, Score(v, v, u)),
            modifiers=modifier_rules(adoption_of(sample), self.treated_cells(sample), None),
            arms=partial(base_period_arms, self.fitted_cells(sample, {})),
            compares_means=False,
            by_cluster=True,
        )

    def parameter_sets(self, sample: Sample) -> dict[str, ParameterSet]:
        """There is one cohort and one treated period, so each family is the estimate itself."""
        return {
            key: replace(each, effects=partial(self.effects, sample))
            for key, each in super().parameter_sets(sample).items()
        }

    def check_overlap(self, sample: Sample, fitted: Fitted) -> None:
        """No propensity is learned."""


def _varying(sample: Sample, score: Score, basis: Floats) -> Effects:
    """Each term of the basis gets effects of the group and the period of its own, so subgroups may differ in trend."""
    found, each = adoption_of(sample), score.interacted(basis)
    is_treated, is_after = found.row_cohort < found.n_periods, found.period > 0
    levels = Regression(np.hstack([basis, basis * is_treated[:, None], basis * is_after[:, None]]), sample.weights)
    regressor = levels.residuals(each.regressor)
    return Effects([Score(regressor, regressor, levels.residuals(each.response[:, None])[:, 0])])
