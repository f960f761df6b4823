"""Exact lasso solutions for many problems at once.

The solution is piecewise linear in the penalty, with a knot wherever a control joins or leaves. Each
knot changes the inverse of the active Gram matrix by one rank-one term. Keeping those terms as rows
makes a join and a departure the same few array operations, so all problems take their steps together.
"""

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.numerics.products import combine

_COLLINEAR = 1e-11
"""A control with no more than this share of its variance outside the active ones cannot join."""


class LassoPaths:
    """Minimisers of b'Gb / 2 − c'b + penalty × |b|₁, traced downwards on demand.

    Problem i has G = grams[owners[i]] and c = covariances[i], and stops once it has most_terms[i] terms.
    """

    def __init__(self, grams: Floats, owners: Ints, covariances: Floats, most_terms: Ints) -> None:
        count, p = covariances.shape
        self._grams, self._owners, self._most_terms = grams, owners, most_terms
        self._p, self._problems = p, np.arange(count)
        self._diagonals = grams.diagonal(axis1=1, axis2=2)[owners]
        self._correlation, self._coef = covariances.copy(), np.zeros((count, p))
        self._signs = np.zeros((count, p))
        self._may_join = self._diagonals > 0
        # Vectors of length 2p hold G × r, then r, for a direction r among the coefficients.
        self._velocity = np.zeros((count, 2 * p))
        self._terms = np.zeros((count, 64, 2 * p))
        self._term_weights = np.zeros((count, 64))
        self._n_terms = np.zeros(count, dtype=np.intp)
        self._steps_left = 20 * p + 100  # Exact ties could otherwise cycle.
        self.reached: Floats = np.abs(covariances).max(axis=1, initial=0.0)
        """The smallest penalty traced so far."""
        self._knot_penalties, self._knot_coefs = [self.reached], [self._coef]

    def descend(self, floors: Floats) -> None:
        """Trace each problem at least down to its floor."""
        while self._steps_left:
            moving = (self.reached > floors) & (np.abs(self._signs).sum(axis=1) <= self._most_terms)
            if not moving.any():
                return
            self._steps_left -= 1
            self._step(moving)

    def at(self, problems: Ints, penalties: Floats) -> Floats:
        """Coefficients, problems × penalties × controls. Below what was traced, the last knot's."""
        knots = np.array(self._knot_penalties)
        above = (knots[:, problems, None] > penalties).sum(axis=0)
        upper, lower = np.maximum(above - 1, 0), np.minimum(above, len(knots) - 1)
        first, column = upper.min(), problems[:, None]
        coefs = np.array(self._knot_coefs[first : lower.max() + 1])
        span = knots[upper, column] - knots[lower, column]
        share = ((knots[upper, column] - penalties) / np.where(span > 0, span, np.inf))[..., None]
        return coefs[upper - first, column] * (1 - share) + coefs[lower - first, column] * share

    def _step(self, moving: np.ndarray) -> None:
        p, problems, penalty = self._p, self._problems, self.reached[:, None]
        slope, direction = self._velocity[:, :p], self._velocity[:, p:] * np.abs(self._signs)
        # A control joins on the side where its correlation would be at penalty zero.
        side = np.sign(self._correlation - penalty * slope)
        closing = (1 - side * slope) * self._may_join - self._signs * direction
        distance = np.where(self._may_join, penalty - side * self._correlation, self._signs * self._coef)
        waits = np.divide(distance, closing, out=np.full(closing.shape, np.inf), where=closing > 1e-10)
        column = waits.argmin(axis=1)
        wait = np.maximum(waits[problems, column], 0.0)
        changing = np.flatnonzero(moving & (wait < self.reached))
        fall = np.minimum(wait, self.reached) * moving
        self.reached = self.reached - fall
        self._coef = self._coef + fall[:, None] * direction
        self._correlation -= fall[:, None] * slope
        self._knot_penalties.append(self.reached)
        self._knot_coefs.append(self._coef)
        if len(changing):
            self._switch(changing, column, side[changing, column[changing]])

    def _switch(self, changing: Ints, columns: Ints, sides: Floats) -> None:
        """Let each changing problem's column join if it is out, and leave if it is in."""
        p, used = self._p, self._make_room()
        leaves = self._signs[self._problems, columns] != 0
        slots = columns + p * leaves
        loadings = self._terms[self._problems, :used, slots] * self._term_weights[:, :used]
        term = -combine(loadings, self._terms[:, :used])[changing]
        column, joins, each = columns[changing], ~leaves[changing], np.arange(len(changing))
        term[:, :p] += self._grams[self._owners[changing], column] * joins[:, None]
        term[each, p + column] += joins
        pivot = term[each, slots[changing]]
        sound = ~joins | (pivot > _COLLINEAR * self._diagonals[changing, column])
        weight = sound / np.where(sound, pivot, 1.0)
        self._signs[changing, column] += sides * (joins & sound)
        gain = weight * np.einsum("ij,ij->i", term[:, p:], self._signs[changing])
        self._velocity[changing] += gain[:, None] * term
        place = self._n_terms[changing]
        self._terms[changing, place], self._term_weights[changing, place] = term, weight
        self._n_terms[changing] += sound
        self._may_join[changing, column] = False
        if not joins.all():
            left, column = changing[~joins], column[~joins]
            self._signs[left, column] = self._coef[left, column] = 0.0
            self._may_join[left] = (self._signs[left] == 0) & (self._diagonals[left] > 0)

    def _make_room(self) -> int:
        used = int(self._n_terms.max())
        if used == self._terms.shape[1]:
            self._terms, self._term_weights = _lengthened(self._terms), _lengthened(self._term_weights)
        return used


def _lengthened(array: Floats) -> Floats:
    longer = np.zeros((len(array), array.shape[1] * 7 // 4, *array.shape[2:]))
    longer[:, : array.shape[1]] = array
    return longer


def polish(gram: Floats, covariance: Floats, coef: Floats, penalty: float, tol: float, sweeps: int) -> Floats:
    """Coordinate descent from `coef` until no step would exceed `tol`. On an exact path there is none."""
    coef, diagonal = coef.copy(), np.where(gram.diagonal() > 0, gram.diagonal(), 1.0)

    def minimiser(columns: slice | int) -> Floats:
        pull = covariance[columns] - gram[columns] @ coef + diagonal[columns] * coef[columns]
        return np.sign(pull) * np.maximum(np.abs(pull) - penalty, 0) / diagonal[columns]

    for _ in range(sweeps):
        unsettled = np.flatnonzero(np.abs(minimiser(slice(None)) - coef) * np.sqrt(diagonal) > tol)
        if not len(unsettled):
            break
        for column in unsettled.tolist():
            coef[column] = minimiser(column)
    return coef
