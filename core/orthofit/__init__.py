"""Double/debiased machine learning in NumPy."""

from typing import TYPE_CHECKING

from orthofit.errors import DataError, Finding, NotEstimableError, OpenQuestionError, OrthofitError, SettingError
from orthofit.estimators.classes import (
    DoubleML,
    DoubleMLDID,
    DoubleMLDose,
    DoubleMLIRM,
    DoubleMLIV,
    DoubleMLLATE,
    DoubleMLPLR,
    DoubleMLQuantile,
    dml_plr,
)
from orthofit.estimators.metalearner import MetaLearner
from orthofit.estimators.with_dict_summary import EPLM, PartiallyLinearDML
from orthofit.inference.estimates import Estimates
from orthofit.learners.standalone import LassoCoordinateDescent, LogisticCoordinateDescent, RidgeGCV
from orthofit.reasons import NotApplicableError
from orthofit.result import DMLResult
from orthofit.topics import Topic, section
from orthofit.version import __version__

__all__ = [
    "EPLM",
    "DMLResult",
    "DataError",
    "DoubleML",
    "DoubleMLDID",
    "DoubleMLDose",
    "DoubleMLIRM",
    "DoubleMLIV",
    "DoubleMLLATE",
    "DoubleMLPLR",
    "DoubleMLQuantile",
    "Estimates",
    "Finding",
    "LassoCoordinateDescent",
    "LogisticCoordinateDescent",
    "MetaLearner",
    "NotApplicableError",
    "NotEstimableError",
    "OpenQuestionError",
    "OrthofitError",
    "PartiallyLinearDML",
    "RidgeGCV",
    "SettingError",
    "Topic",
    "__version__",
    "dml_plr",
    "estimate",
    "section",
]

if TYPE_CHECKING:
    from orthofit.api import estimate
else:

    def __getattr__(name: str) -> object:
        """Import `estimate` when it is first used, so that programs with only arrays do not load the file readers."""
        if name != "estimate":
            raise AttributeError(f"module 'orthofit' has no attribute {name!r}")
        from orthofit.api import estimate

        return estimate

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
