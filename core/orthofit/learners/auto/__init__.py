"""The default learner: a short-stack of linear, smooth and tree learners."""

from orthofit.learners.auto.stack import Auto

__all__ = ["Auto"]
