"""What least squares is called in the results."""

from orthofit.models.eplm.model import RobinsNewey, TwoStageLeastSquares
from orthofit.models.plr.exhibits import PartiallyLinearPresentation


class LeastSquaresPresentation(PartiallyLinearPresentation, model=RobinsNewey):
    """The partially linear model's wording, for a fit with no sample splitting."""

    method = ("EPLM", "the E-estimator of Robins, Mark and Newey (1992), with least squares on the full sample")
    short_name = "PLR"


class TwoStagePresentation(PartiallyLinearPresentation, model=TwoStageLeastSquares):
    """The wording of least squares with instruments."""

    method = ("2SLS", "two-stage least squares on the full sample")
    short_name = "PLIV"
