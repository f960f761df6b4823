"""The functions that the interface calls in the engine worker."""

from importlib import import_module
from typing import Any

from orthofit_app.engine.data import bytes_of, check, forget_fits, read, stamp
from orthofit_app.engine.fits import answer, every_learner, fit, report, rows, topic

__all__ = [
    "answer",
    "bytes_of",
    "check",
    "every_learner",
    "fit",
    "forget_fits",
    "read",
    "report",
    "rows",
    "stamp",
    "topic",
]


def __getattr__(name: str) -> Any:
    """The teaching lab's functions load when the first is called."""
    if name.startswith("learn_"):
        return getattr(import_module("orthofit_app.engine.learn"), name)
    raise AttributeError(f"The engine has no function '{name}'.")
