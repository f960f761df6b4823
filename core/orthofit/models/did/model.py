"""Difference in differences: by cohort and period or, for two small groups in two periods, as one regression."""

from dataclasses import asdict

from orthofit.data.sample import Sample
from orthofit.models.base import Menu, Model
from orthofit.models.did.cohorts import CohortEffects, two_by_two_counts
from orthofit.models.did.two_by_two import SharedControls

_FEWEST_ROWS_APART, _ROWS_PER_CONTROL = 100, 15
"""Of a group in a period, for its own mean to be learned when there are only two groups and two periods."""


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
        return _TwoByTwo(**asdict(self)) if counts and sample.controls and min(counts) < needed else self


class _TwoByTwo(SharedControls, DifferenceInDifferences):
    """The same model, under the same key, where one function of the controls serves both groups and periods."""
