"""Products of straight lines, hinges and steps, and stepwise selection among them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from orthofit.arrays import Floats, Mask
from orthofit.learners.auto.floors import COARSE_FLOOR, FLOOR
from orthofit.learners.auto.orthogonal_basis import LEAST_NOISE, OrthogonalBasis, Rows, top_indices
from orthofit.numerics.products import gram

LINE, STEP_UP, STEP_DOWN, HINGE_UP, HINGE_DOWN, BUMP, RAMP = range(7)
"""The shapes of a factor. A bump is a Gaussian curve, and a ramp a hyperbolic tangent."""

_SMOOTH_WIDTH = 0.7
"""The width of a bump or ramp, in standard deviations. Chosen on the tuning designs."""

_FARTHEST_SQUARED = 80
"""A bump is as good as zero at this squared distance. The cap keeps its products from underflowing."""

_TRIAL = 0.3
"""A term gets a trial for this share of its price, so that it can displace one that it nearly repeats."""

_MOST_TRIALS, _SPARE_TRIALS = 14, 3
"""Terms tried in one pass, which caps its time, and how many may be tried beyond the most that can stay."""

_NEVER = -1e30
"""A score that is never the best. It is finite so that breaking ties does not make it NaN."""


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


def evaluate(terms: Sequence[Term], variables: Floats) -> Floats:
    """Terms × rows. A term is the product of its factors, so the empty term is 1."""
    features = np.ones((len(terms), variables.shape[1]))
    for feature, term in zip(features, terms, strict=True):
        for factor in term:
            feature *= factor.of(variables)
    return features


class _Sweeps:
    """Sums of products of features and targets, with the chosen features swept out."""

    def __init__(self, rows: Rows, features: Floats) -> None:
        self.rows, self.size = rows, len(features)
        products = gram(rows.centred(np.vstack([features, rows.targets])).T)
        squares = products.diagonal()[: self.size]
        scale = np.append((squares > FLOOR) / np.sqrt(np.maximum(squares, FLOOR)), np.ones(len(rows.targets)))
        self.matrix = products * np.outer(scale, scale)
        self._least_noise = LEAST_NOISE * np.eye(len(rows.targets))
        self.chosen: Mask = np.zeros(self.size, dtype=bool)

    def toggle(self, feature: int) -> None:
        """Add a feature to the regression or take it out, by the sweep operator."""
        column = self.matrix[feature].copy()
        scaled = column / column[feature]
        self.matrix -= column[:, None] * scaled
        self.matrix[feature] = self.matrix[:, feature] = -scaled if self.chosen[feature] else scaled
        self.matrix[feature, feature] = -1 / column[feature]
        self.chosen[feature] ^= True

    def gains(self) -> Floats:
        """The chi-squared statistic for adding each feature, or for keeping it."""
        size = self.size
        cross, freedom = self.matrix[size:, :size], self.rows.count - 1 - int(np.count_nonzero(self.chosen))
        precision = np.linalg.inv(self.matrix[size:, size:] / max(freedom, 1) + self._least_noise)
        pivots = np.abs(self.matrix.diagonal()[:size])
        return (precision @ cross * cross).sum(axis=0) / np.where(pivots > COARSE_FLOOR, pivots, np.inf)


def stepwise(span: OrthogonalBasis, features: Floats, prices: Floats, most: int) -> Mask:
    """Which features to keep, at `most` so many: add promising ones, then drop those that gain less than their price.

    The span's own features must come first. Prices are raised by the design effects of clusters and unequal noise.
    """
    rows, held = span.rows, len(span.basis) - 1
    sweeps, effects = _Sweeps(rows, features), span.cluster_effects(features)
    prices = prices * effects
    for feature in range(held):
        if sweeps.matrix[feature, feature] > COARSE_FLOOR:
            sweeps.toggle(feature)
    for _ in range(min(_MOST_TRIALS, most + _SPARE_TRIALS - held)):
        gains = sweeps.gains()
        worthy = ~sweeps.chosen & (gains > _TRIAL * prices)
        if not worthy.any():
            break
        sweeps.toggle(int(top_indices(np.where(worthy, gains - prices, _NEVER), 1)[0]))
    measured = OrthogonalBasis(rows, features[sweeps.chosen]).design_effects()
    prices[sweeps.chosen] *= np.maximum(measured / effects[sweeps.chosen], 1.0)
    while sweeps.chosen.any():
        # In a small sample the statistic has the longer tail of an F.
        freedom = max(rows.count - 1 - int(sweeps.chosen.sum()), 1)
        earned = freedom * np.log1p(np.maximum(sweeps.gains(), 0) / freedom)
        losses = np.where(sweeps.chosen, prices - earned, _NEVER)
        weakest = int(top_indices(losses, 1)[0])
        if losses[weakest] <= 0 and sweeps.chosen.sum() <= most:
            break
        sweeps.toggle(weakest)
    return sweeps.chosen
