"""Difference in differences: by cohort and period or, for two small groups in two periods, as one regression."""

from dataclasses import asdict, replace
from functools import partial

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.crossfit.nuisances import Fitted, Key, Nuisance
from orthofit.data.sample import Sample
from orthofit.data.structure import with_unit_and_time_effects
from orthofit.inference.effects import Effects
from orthofit.inference.solver import Score
from orthofit.learners.learner_spec import LearnerSpec
from orthofit.models.base import Menu, Model, ParameterSet
from orthofit.models.did.adoption import adoption_of
from orthofit.models.did.balance import base_period_arms
from orthofit.models.did.cohorts import CohortEffects, two_by_two_counts
from orthofit.models.did.modifiers import modifier_rules
from orthofit.models.plr.interactions import with_additive
from orthofit.models.plr.model import PartiallyLinear
from orthofit.numerics.least_squares import Regression

_FEWEST_ROWS_APART, _ROWS_PER_CONTROL = 100, 15
"""With two groups and two periods, each group needs this many rows in each period for its own mean to be learned."""


class DifferenceInDifferences(CohortEffects):
    """The effect on the treated: their change since before treatment, less that of like units without it."""

    key = "did"
    menu = Menu(
        "Difference in differences",
        "The effect on the treated, by difference in differences",
        "Their change since the period before treatment, against that of like units without it.",
        rank=5,
    )

    def for_sample(self, sample: Sample) -> Model:
        counts, needed = two_by_two_counts(sample), max(_FEWEST_ROWS_APART, _ROWS_PER_CONTROL * sample.n_controls)
        return SharedControls(**asdict(self)) if counts and sample.controls and min(counts) < needed else self


class SharedControls(DifferenceInDifferences):
    """For two groups in two periods, with too few rows to learn each of the four means on its own.

    It is the partially linear model with effects of the group and the period: one function of the controls serves all.
    """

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
        plain = PartiallyLinear().effects(sample, fitted)
        return replace(
            plain,
            varying=partial(_varying, sample, plain.scores[0]),
            modifiers=modifier_rules(adoption_of(sample), self.treated_cells(sample), None),
            arms=partial(base_period_arms, self.fitted_cells(sample, {})),
            compares_means=False,
            by_cluster=True,
        )

    def parameter_sets(self, sample: Sample) -> dict[str, ParameterSet]:
        """There is one cohort and one treated period, so each set is the estimate itself."""
        return {
            key: replace(each, effects=partial(self.effects, sample)) if each.parameters else each
            for key, each in super().parameter_sets(sample).items()
        }

    def check_overlap(self, sample: Sample, fitted: Fitted) -> None:
        """No propensity is learned."""


def _varying(sample: Sample, score: Score, basis: Floats) -> Effects:
    """Each term of the basis gets effects of the group and the period of its own, so subgroups may differ in trend."""
    adoption, each = adoption_of(sample), score.interacted(basis)
    is_treated, is_after = adoption.row_cohort < adoption.n_periods, adoption.period > 0
    levels = Regression(np.hstack([basis, basis * is_treated[:, None], basis * is_after[:, None]]), sample.weights)
    regressor = levels.residuals(each.regressor)
    return Effects([Score(regressor, regressor, levels.residuals(each.response[:, None])[:, 0])])
