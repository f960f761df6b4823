"""Double/debiased machine learning in NumPy."""

from orthofit.compat import EPLM, PartiallyLinearDML
from orthofit.errors import DataError, Finding, NotEstimableError, OrthofitError, SettingError
from orthofit.estimators import DoubleML, DoubleMLDID, DoubleMLIRM, DoubleMLIV, DoubleMLLATE, DoubleMLPLR, dml_plr
from orthofit.learners.standalone import LassoCoordinateDescent, LogisticCoordinateDescent, RidgeGCV
from orthofit.metalearner import MetaLearner
from orthofit.result import DMLResult
from orthofit.version import __version__

__all__ = [
    "EPLM",
    "DMLResult",
    "DataError",
    "DoubleML",
    "DoubleMLDID",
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
    "__version__",
    "dml_plr",
]
