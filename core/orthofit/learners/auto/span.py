"""The names by which the default learner's tests import `orthogonal_basis`."""

from orthofit.learners.auto.orthogonal_basis import OrthogonalBasis as Span
from orthofit.learners.auto.orthogonal_basis import Rows

__all__ = ["Rows", "Span"]
