"""Exact lasso solutions for many problems at once.

The solution is piecewise linear in the penalty, with a knot wherever a control joins or leaves. Each
knot changes the inverse of the active Gram matrix by one rank-one term. Keeping those terms as rows
makes a join and a departure the same few array operations, so all problems take their steps together.

A vector has an entry for each control's covariance with the residual, and then slots for coefficients.
A control takes the next slot when it first joins, so on a wide problem most controls never need one.
"""

import numpy as np

from orthofit.arrays import Floats, Ints, Mask
from orthofit.numerics.products import combine

_COLLINEAR = 1e-11
"""A control with no more than this share of its variance outside the active ones cannot join."""

_FIRST_ROOM = 32
_WIDE = 200
"""From this many controls, a call for each problem costs less than one call that runs through resting problems too."""


class LassoPaths:
    """Minimisers of b'Gb / 2 − c'b + penalty × |b|₁, traced downwards on demand.

    Problem i has G = grams[owners[i]] and c = covariances[i], and stops once it has most_terms[i] terms.
    """

    def __init__(self, grams: Floats, owners: Ints, covariances: Floats, most_terms: Ints) -> None:
        count, p = covariances.shape
        self._grams, self._owners, self._most_terms = grams, owners, most_terms
        self._p, self._problems = p, np.arange(count)
        self._diagonals = grams.diagonal(axis1=1, axis2=2)[owners]
        slots = min(p, _FIRST_ROOM)
        self._slot_of = np.zeros((count, p), dtype=np.intp)
        self._control_at = np.tile(np.append(np.arange(p), np.full(p, p)), (count, 1))
        """The control that each entry of a vector is about; p for a slot that is still free."""
        self._values = _lengthened(covariances, p + slots)
        self._slopes = np.zeros_like(self._values)
        """The derivatives of the values by the penalty."""
        self._signs = np.zeros_like(self._values)
        """Those of the active controls, in their slots."""
        self._may_join = _lengthened(self._diagonals > 0, p + slots)
        # A term holds G × r, then −r, for a direction r among the coefficients.
        self._terms = np.zeros((count, _FIRST_ROOM, p + slots))
        self._term_weights = np.zeros((count, _FIRST_ROOM))
        self._n_terms, self._n_slots, self._n_active = np.zeros((3, count), dtype=np.intp)
        self._steps_left = 20 * p + 100  # Exact ties could otherwise cycle.
        self.reached: Floats = np.abs(covariances).max(axis=1, initial=0.0)
        """The smallest penalty traced so far."""
        self._knot_penalties, self._knot_coefs = [self.reached], [np.zeros((count, slots))]

    def descend(self, floors: Floats) -> None:
        """Trace each problem at least down to its floor."""
        while self._steps_left:
            moving = (self.reached > floors) & (self._n_active <= self._most_terms)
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
        in_slots = coefs[upper - first, column] * (1 - share) + coefs[lower - first, column] * share
        controls = self._control_at[problems, self._p : self._values.shape[1]]
        by_control = np.zeros((*penalties.shape, self._p + 1))
        by_control[np.arange(len(problems))[:, None], :, controls] = in_slots.transpose(0, 2, 1)
        return by_control[..., :-1]

    def _step(self, moving: Mask) -> None:
        used, penalty = self._make_room(), self.reached[:, None]
        # A control leaves when its coefficient reaches zero. It joins when its covariance reaches plus or minus
        # the penalty, on the side where that would be at penalty zero.
        facing = np.copysign(self._may_join, penalty * self._slopes - self._values) + self._signs
        distance = facing * self._values + penalty * self._may_join
        closing = facing * self._slopes + self._may_join
        waits = np.divide(distance, closing, out=np.full(closing.shape, np.inf), where=closing > 1e-10)
        entries = waits.argmin(axis=1)
        wait = np.maximum(waits[self._problems, entries], 0.0)
        changing = np.flatnonzero(moving & (wait < self.reached))
        fall = np.minimum(wait, self.reached) * moving
        self.reached = self.reached - fall
        self._values -= fall[:, None] * self._slopes
        if len(changing):
            entry = entries[changing]
            self._switch(changing, entry, -facing[changing, entry], self._sum_of_terms(changing, entries, used))
        self._knot_penalties.append(self.reached)
        self._knot_coefs.append(self._values[:, self._p :] * np.abs(self._signs[:, self._p :]))

    def _sum_of_terms(self, changing: Ints, entries: Ints, used: int) -> Floats:
        """Each changing problem's terms, weighted by what they hold in the entry that changes."""
        loadings = self._terms[self._problems, :used, entries] * self._term_weights[:, :used]
        if self._p < _WIDE:
            return combine(loadings, self._terms[:, :used])[changing]
        sums = np.zeros((len(changing), self._terms.shape[2]))
        extents = np.array([changing, self._n_terms[changing], self._p + self._n_slots[changing]])
        for row, (problem, count, width) in enumerate(extents.T.tolist()):
            sums[row, :width] = combine(loadings[problem, :count], self._terms[problem, :count, :width])
        return sums

    def _switch(self, changing: Ints, entry: Ints, sides: Floats, sums: Floats) -> None:
        """Let a control join in each changing problem whose entry is a covariance, and leave in the others."""
        p, each = self._p, np.arange(len(changing))
        joins, control = entry < p, self._control_at[changing, entry]
        slot = self._slots(changing, control)
        term = -sums
        term[:, :p] += self._grams[self._owners[changing], control] * joins[:, None]
        term[each, slot] -= joins
        pivot = term[each, entry]
        sound = ~joins | (pivot > _COLLINEAR * self._diagonals[changing, control])
        weight = sound / np.where(sound, pivot, 1.0)
        self._signs[changing, slot] += sides * (joins & sound)
        # Added in order, so that the room which other problems need cannot affect the rounding.
        gain = weight * (term[:, p:] * self._signs[changing, p:]).cumsum(axis=1)[:, -1]
        self._slopes[changing] -= gain[:, None] * term
        place = self._n_terms[changing]
        self._terms[changing, place], self._term_weights[changing, place] = term, weight
        self._n_terms[changing] += sound
        self._n_active[changing] += joins & sound
        self._may_join[changing, control] = self._values[changing, slot] = 0.0
        if not joins.all():
            left = changing[~joins]
            self._signs[left, slot[~joins]] = 0.0
            self._n_active[left] -= 1
            # A control without a slot looks up the first entry, where there is never a sign.
            out = self._signs[left[:, None], self._slot_of[left]] == 0
            self._may_join[left, :p] = out & (self._diagonals[left] > 0)

    def _slots(self, problems: Ints, controls: Ints) -> Ints:
        """Each control's slot, which is the next free one if it has none."""
        known = self._slot_of[problems, controls]
        slots = np.where(known, known, self._p + self._n_slots[problems])
        self._slot_of[problems, controls], self._control_at[problems, slots] = slots, controls
        self._n_slots[problems] += known == 0
        return slots

    def _make_room(self) -> int:
        """For one more term and one more slot in every problem. Gives the most terms that any has."""
        used, (_, rows, width) = int(self._n_terms.max()), self._terms.shape
        if used == rows or (width < 2 * self._p and self._n_slots.max() == width - self._p):
            rows = rows * 7 // 4
            width = self._p + min(self._p, rows)
            self._terms, self._term_weights = (
                _lengthened(self._terms, rows, width),
                _lengthened(self._term_weights, rows),
            )
            self._values, self._slopes, self._signs, self._may_join = (
                _lengthened(vectors, width) for vectors in (self._values, self._slopes, self._signs, self._may_join)
            )
            self._knot_coefs = [_lengthened(coefs, width - self._p) for coefs in self._knot_coefs]
        return used


def _lengthened(array: Floats | Mask, *lengths: int) -> Floats:
    """Filled out with zeros along the axes after the first."""
    longer = np.zeros((len(array), *lengths))
    longer[tuple(map(slice, array.shape))] = array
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
