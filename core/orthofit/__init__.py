"""Double/debiased machine learning in NumPy."""

from orthofit.api.estimators import DoubleMLIRM, DoubleMLIV, DoubleMLLATE, DoubleMLPLR, dml_plr
from orthofit.api.fronts import EPLM, PartiallyLinearDML
from orthofit.api.meta import MetaLearner
from orthofit.api.result import DMLResult
from orthofit.errors import DataError, Finding, NotEstimableError, OrthofitError, SettingError
from orthofit.learners.standalone import LassoCoordinateDescent, LogisticCoordinateDescent, RidgeGCV

__all__ = [
    "EPLM",
    "DMLResult",
    "DataError",
    "DoubleMLIRM",
    "DoubleMLIV",
    "DoubleMLLATE",
    "DoubleMLPLR",
    "Finding",
    "LassoCoordinateDescent",
    "LogisticCoordinateDescent",
    "MetaLearner",
    "NotEstimableError",
    "OrthofitError",
    "PartiallyLinearDML",
    "RidgeGCV",
    "SettingError",
    "dml_plr",
]
