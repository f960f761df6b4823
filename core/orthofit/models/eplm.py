"""Least squares with no sample splitting."""

from orthofit.models.pliv import PartiallyLinearIV
from orthofit.models.plr import PartiallyLinear


class RobinsNewey(PartiallyLinear):
    """The E-estimator with a linear model of the treatment, which equals OLS with the controls."""

    key, rank, label = "eplm", 4, "EPLM (least squares, no splitting)"
    question = "The effect by least squares alone (EPLM)"
    description = "Straight-line controls, and no sample splitting."
    method = ("EPLM", "the E-estimator of Robins, Mark and Newey (1992), with least squares on the full sample")
    cross_fitted, fixed_learner = False, "ols"
    follow_ups = ("subgroups", "sensitivity", "placebo")


class TwoStageLeastSquares(PartiallyLinearIV):
    """The baseline beside an estimate with instruments. It has no key, so it is not offered."""

    cross_fitted, fixed_learner = False, "ols"
