"""Products of straight lines, hinges and steps."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from orthofit.arrays import Floats

LINE, STEP_UP, STEP_DOWN, HINGE_UP, HINGE_DOWN, BUMP, RAMP = range(7)
"""The shapes of a factor. A bump is a Gaussian curve, and a ramp a hyperbolic tangent."""

_SMOOTH_WIDTH = 0.7
"""The width of a bump or ramp, in standard deviations. Chosen on the tuning designs."""

_FARTHEST_SQUARED = 80
"""A bump is as good as zero at this squared distance. The cap keeps its products from underflowing."""


class Factor(NamedTuple):
    """A function of one variable: a straight line, or a step, hinge, bump or ramp at `knot`."""

    variable: int
    shape: int = LINE
    knot: float = 0.0

    def of(self, variables: Floats) -> Floats:
        """Its value in each row."""
        values = variables[self.variable]
        if self.shape == LINE:
            return values
        if self.shape >= BUMP:
            distance = (values - self.knot) / _SMOOTH_WIDTH
            if self.shape == RAMP:
                return np.tanh(distance)
            return np.exp(-0.5 * np.minimum(distance**2, _FARTHEST_SQUARED))
        beyond = values - self.knot if self.shape in (STEP_UP, HINGE_UP) else self.knot - values
        return np.maximum(beyond, 0.0) if self.shape >= HINGE_UP else beyond > 0


Term: TypeAlias = tuple[Factor, ...]


def straight_lines(variables: Iterable[int]) -> list[Term]:
    """A linear term in each variable."""
    return [(Factor(int(variable)),) for variable in variables]


def times(term: Term, factor: Factor) -> Term:
    """The product of a term and one more factor, sorted so that equal products compare equal."""
    return tuple(sorted((*term, factor)))


def evaluate(terms: Sequence[Term], variables: Floats, known: dict[Factor, Floats] | None = None) -> Floats:
    """Terms × rows. A term is the product of its factors, so the empty term is 1.

    The factors' values are looked up in `known`, and added to it.
    """
    features, known = np.empty((len(terms), variables.shape[1])), {} if known is None else known
    for feature, term in zip(features, terms, strict=True):
        values = [known[each] if each in known else known.setdefault(each, each.of(variables)) for each in term]
        feature[:] = values[0] if values else 1.0
        for each in values[1:]:
            feature *= each
    return features
