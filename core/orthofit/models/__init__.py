"""Causal models, one folder each.

A folder's `model.py` says what is learned and solved, and stands below the engine. Its `exhibits.py` holds the wording
and the charts, and stands above the report. Both register themselves when they are imported.
"""

from importlib import import_module
from importlib.util import find_spec
from pkgutil import iter_modules

from orthofit.models.base import MODELS

__all__ = ["MODELS", "import_from_each_folder"]


def import_from_each_folder(module: str) -> None:
    """Import the module of that name from every model's folder that has one."""
    for folder in iter_modules(__path__):
        if folder.ispkg and find_spec(name := f"{__name__}.{folder.name}.{module}"):
            import_module(name)


import_from_each_folder("model")
