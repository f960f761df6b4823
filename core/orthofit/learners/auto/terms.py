"""Products of straight lines, hinges and steps, and stepwise selection among them."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from orthofit.arrays import Floats, Mask
from orthofit.learners.auto.span import LEAST_NOISE, Rows, Span, best
from orthofit.numerics.products import gram

LINE, STEP_UP, STEP_DOWN, HINGE_UP, HINGE_DOWN, BUMP, RAMP = range(7)
SOFTNESS = 0.7
"""The width of a bump or ramp, in standard deviations."""

_TRIAL = 0.3
"""A term gets a trial for this share of its price, so that it can displace one that it nearly repeats."""

_MOST_TRIALS = 14
_COLLINEAR = 1e-6


class Factor(NamedTuple):
    variable: int
    shape: int = LINE
    knot: float = 0.0

    def of(self, variables: Floats) -> Floats:
        values = variables[self.variable]
        if self.shape == LINE:
            return values
        if self.shape >= BUMP:
            distance = (values - self.knot) / SOFTNESS
            return np.exp(-0.5 * np.minimum(distance**2, 80)) if self.shape == BUMP else np.tanh(distance)
        beyond = values - self.knot if self.shape in (STEP_UP, HINGE_UP) else self.knot - values
        return np.maximum(beyond, 0.0) if self.shape >= HINGE_UP else beyond > 0


Term: TypeAlias = tuple[Factor, ...]


def times(term: Term, factor: Factor) -> Term:
    return tuple(sorted((*term, factor)))


def evaluate(terms: Sequence[Term], variables: Floats) -> Floats:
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
        scale = np.append((squares > 1e-9) / np.sqrt(np.maximum(squares, 1e-9)), np.ones(len(rows.targets)))
        self.matrix = products * np.outer(scale, scale)
        self._least_noise = LEAST_NOISE * np.eye(len(rows.targets))
        self.chosen: Mask = np.zeros(self.size, dtype=bool)

    def toggle(self, feature: int) -> None:
        column = self.matrix[feature].copy()
        scaled = column / column[feature]
        self.matrix -= column[:, None] * scaled
        self.matrix[feature] = self.matrix[:, feature] = -scaled if self.chosen[feature] else scaled
        self.matrix[feature, feature] = -1 / column[feature]
        self.chosen[feature] ^= True

    def gains(self) -> Floats:
        """The chi-squared statistic for adding each feature, or for keeping it."""
        size = self.size
        pulls, freedom = self.matrix[size:, :size], self.rows.count - 1 - int(np.count_nonzero(self.chosen))
        precision = np.linalg.inv(self.matrix[size:, size:] / max(freedom, 1) + self._least_noise)
        pivots = np.abs(self.matrix.diagonal()[:size])
        return (precision @ pulls * pulls).sum(axis=0) / np.where(pivots > _COLLINEAR, pivots, np.inf)


def stepwise(span: Span, features: Floats, prices: Floats, most: int) -> Mask:
    """Start from the span's features, which come first; try others, and drop those that do not earn their price."""
    rows, held = span.rows, len(span.basis) - 1
    sweeps, effects = _Sweeps(rows, features), span.cluster_effects(features)
    prices = prices * effects
    for feature in range(held):
        if sweeps.matrix[feature, feature] > _COLLINEAR:
            sweeps.toggle(feature)
    for _ in range(min(_MOST_TRIALS, most + 3 - held)):
        gains = sweeps.gains()
        worthy = ~sweeps.chosen & (gains > _TRIAL * prices)
        if not worthy.any():
            break
        sweeps.toggle(int(best(np.where(worthy, gains - prices, -1e9), 1)[0]))
    measured = Span(rows, features[sweeps.chosen]).design_effects()
    prices[sweeps.chosen] *= np.maximum(measured / effects[sweeps.chosen], 1.0)
    while sweeps.chosen.any():
        # In a small sample the statistic has the longer tail of an F.
        freedom = max(rows.count - 1 - int(sweeps.chosen.sum()), 1)
        earned = freedom * np.log1p(np.maximum(sweeps.gains(), 0) / freedom)
        losses = np.where(sweeps.chosen, prices - earned, -1e30)
        weakest = int(best(losses, 1)[0])
        if losses[weakest] <= 0 and sweeps.chosen.sum() <= most:
            break
        sweeps.toggle(weakest)
    return sweeps.chosen
