"""Least squares with no sample splitting."""

from typing import ClassVar

from orthofit.data.sample import Sample
from orthofit.models.base import Model
from orthofit.models.pliv.model import PartiallyLinearIV
from orthofit.models.plr.model import PartiallyLinear


class RobinsNewey(PartiallyLinear):
    """The E-estimator with a linear model of the treatment, which equals OLS with the controls."""

    key, rank, label = "eplm", 4, "EPLM (least squares, no splitting)"
    question = "The effect by least squares alone (EPLM)"
    description = "Straight-line controls, and no sample splitting."
    method = ("EPLM", "the E-estimator of Robins, Mark and Newey (1992), with least squares on the full sample")
    cross_fitted, fixed_learner = False, "ols"
    follow_ups: ClassVar[tuple[str, ...]] = ("subgroups", "sensitivity", "placebo")
    optional_roles = ("instruments",)

    def variant(self, sample: Sample) -> Model:
        return self if not sample.instruments or isinstance(self, TwoStageLeastSquares) else TwoStageLeastSquares()


class TwoStageLeastSquares(RobinsNewey, PartiallyLinearIV):
    """The same with instruments."""

    method = ("2SLS", "two-stage least squares on the full sample")
    follow_ups = ("subgroups", "placebo")

    def reduced_form(self) -> Model:
        return RobinsNewey()
