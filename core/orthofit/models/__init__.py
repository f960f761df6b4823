"""Causal models, one file each. Every file here is imported, and a model with a `key` registers itself."""

from importlib import import_module
from pkgutil import iter_modules

from orthofit.models.base import MODELS

__all__ = ["MODELS"]

for _module in iter_modules(__path__):
    if _module.ispkg:
        import_module(f"{__name__}.{_module.name}.model")
