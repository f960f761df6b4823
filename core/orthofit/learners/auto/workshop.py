"""The name by which `recipe` imports the models of `basis_fit`."""

from orthofit.learners.auto.basis_fit import MODELS

__all__ = ["MODELS"]
