"""Two groups in two periods, with too few rows to learn each of the four means on its own."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.crossfit.nuisances import Key, Nuisance
from orthofit.data.sample import Sample
from orthofit.data.structure import with_unit_and_time_effects
from orthofit.errors import Finding
from orthofit.inference.solver import Score
from orthofit.learners.learner_spec import LearnerSpec
from orthofit.models.base import Fitted, Model, ParameterSet
from orthofit.models.did.model import DifferenceInDifferences
from orthofit.models.plr.interactions import with_additive


class SharedControls(DifferenceInDifferences):
    """The partially linear model with effects of the group and the period: one function of the controls serves all."""

    shares_stack_weights = True

    def variant(self, sample: Sample) -> Model:
        return self

    def arranged(self, sample: Sample) -> Sample:
        sample = with_unit_and_time_effects(super().arranged(sample))
        return with_additive(sample, sample.declared_effects)

    def fold_groups(self, sample: Sample) -> tuple[Ints | None, Ints | None]:
        return sample.clusters, super().fold_groups(sample)[1]

    def nuisances(self, sample: Sample, outcome: LearnerSpec, treatment: LearnerSpec) -> dict[Key, Nuisance]:
        return Model.nuisances(self, sample, outcome, treatment)

    def residuals(self, sample: Sample, fitted: Fitted) -> tuple[Floats, Floats]:
        return Model.residuals(self, sample, fitted)

    def scores(self, sample: Sample, fitted: Fitted) -> list[Score]:
        u, v = self.residuals(sample, fitted)
        return [Score(v, v, u)]

    def families(self, sample: Sample) -> dict[str, ParameterSet]:
        """There is one cohort and one treated period, so each family is the estimate itself."""
        return {
            key: replace(each, scores=partial(self.scores, sample)) for key, each in super().families(sample).items()
        }

    def check_overlap(self, sample: Sample, fitted: Fitted) -> None:
        """No propensity is learned."""

    def findings(self, sample: Sample, fitted: Fitted) -> Iterator[Finding]:
        yield from super().findings(sample, fitted)
        if sample.controls:
            fewest = np.bincount(self.fold_groups(sample)[1]).min()  # type: ignore[arg-type]
            yield Finding(
                "controls_shared",
                "note",
                f"One group has only {fewest:,} rows in one period, too few to learn how the controls act there alone.",
                f"They are taken to act on {sample.outcome.name} in the same way in both groups and both periods.",
            )

    def assumption(self, sample: Sample) -> str:
        return f"{super().assumption(sample)}, and the controls act alike in both groups and periods"

    def method_sentences(self) -> list[str]:
        return [
            "The treatment's coefficient is that of a partially linear model with fixed effects for the two groups "
            "and the two periods."
        ]
