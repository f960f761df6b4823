"""Least squares with no sample splitting."""

from dataclasses import replace
from typing import ClassVar

from orthofit.data.sample import Sample
from orthofit.models.base import Menu, Model
from orthofit.models.pliv.model import WITH_INSTRUMENT, PartiallyLinearIV
from orthofit.models.plr.model import PartiallyLinear
from orthofit.models.requirements import INSTRUMENTS, Requirements
from orthofit.reasons import Reason

_WITHOUT_SPLITS = dict.fromkeys(("row_effects", "policy", "stability"), Reason.NO_SPLITS)


class RobinsNewey(PartiallyLinear):
    """The E-estimator with a linear model of the treatment, which equals OLS with the controls."""

    key, cross_fitted = "eplm", False
    menu = Menu(
        "EPLM (least squares, no splitting)",
        "The effect by least squares alone (EPLM)",
        "Straight-line controls, and no sample splitting.",
        rank=4,
    )
    requires = Requirements(treatment="several", optional_roles=(INSTRUMENTS,), learner="ols")
    refusals: ClassVar = _WITHOUT_SPLITS

    def for_sample(self, sample: Sample) -> Model:
        return TwoStageLeastSquares() if sample.instruments else RobinsNewey()


class TwoStageLeastSquares(RobinsNewey, PartiallyLinearIV):
    """The E-estimator with instruments, which equals two-stage least squares."""

    requires = replace(RobinsNewey.requires, treatment="one")
    refusals: ClassVar = _WITHOUT_SPLITS | WITH_INSTRUMENT
