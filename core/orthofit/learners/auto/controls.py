"""The controls in a form that units, signs, column order and copies cannot change.

Arrays in this package are variables × rows, so that each variable is contiguous.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from orthofit.arrays import Floats, Ints, Mask
from orthofit.learners.auto.floors import COARSE_FLOOR
from orthofit.learners.base import Training
from orthofit.learners.linear.moments import take_rows
from orthofit.learners.linear.system import EPSILON
from orthofit.numerics.products import gram, mix

CLIP_SD = 4.0
"""Shrunken features stop growing this many standard deviations out, so that a far row cannot dominate them."""

_SCORES = np.linspace(-4, 4, 33)
"""The normal scores at which quantiles are tabulated. Others are interpolated, which is quicker than ranking."""

_LEVELS = np.array([0.5 * math.erfc(-score / math.sqrt(2)) for score in _SCORES])
"""The normal distribution function at those scores."""

_TAIL_ROWS = 0.25
"""A quantile is tabulated only if more than this many rows are expected beyond it."""

_LEAST_QUANTILES = 5
"""A control with fewer distinct quantiles is too coarse for normal scores."""

_SKEWED_BELOW = 0.92
"""A control is skewed or heavy-tailed if it correlates less than this with its normal scores.

Chosen on the tuning designs.
"""

_ROTATED_FROM = 1.5
"""From this many controls per row, the ridge works in the space that the rows span: the same fit, but smaller."""

_LEAST_EIGENVALUE = 1e-10
"""As a share of the largest. A smaller one is rounding error."""

_CONSTANT_WITHIN = 4 * EPSILON
"""A control that varies by less than this share of its size differs only in its last bits."""

_VISIBLE_CHANGE = 1e-3
"""In standard deviations: a change whose sign rounding error cannot have decided."""


@dataclass(frozen=True, eq=False)
class Controls:
    """How to turn raw controls into *variables*: the distinct ones, standardised, then skewed ones' normal scores."""

    positions: Ints
    """The column of each distinct control."""
    centres: Floats
    scales: Floats
    continuous: Mask
    """For each distinct control: whether it has more than two values."""
    normal_scores: dict[int, tuple[Floats, Floats]]
    """For each skewed or heavy-tailed control, some quantiles and their normal scores."""
    arms: tuple[int, ...] = ()
    """The variables that are not controls, but +1 in an arm and −1 outside it. They count among the distinct ones."""
    rotation: Floats | None = None
    """With far more controls than rows, the directions that the rows span."""

    @property
    def count(self) -> int:
        """The number of distinct controls that vary."""
        return len(self.positions)

    @property
    def light_tailed(self) -> Ints:
        """For each distinct control, its variable without a long tail: its normal scores if it has them, or itself."""
        variables = np.arange(self.count)
        variables[list(self.normal_scores)] = self.count + np.arange(len(self.normal_scores))
        return variables

    @property
    def sources(self) -> Ints:
        """For each variable, its control."""
        return np.array([*range(self.count), *self.normal_scores], dtype=np.intp)

    def variables(self, x: Floats) -> Floats:
        """Variables × rows, from raw rows × controls."""
        values = np.empty((self.count + len(self.normal_scores), len(x)))
        np.subtract(x.T[self.positions], self.centres[:, None], out=values[: self.count])
        values[: self.count] /= self.scales[:, None]
        for row, (control, table) in zip(values[self.count :], self.normal_scores.items(), strict=True):
            row[:] = np.interp(values[control], *table)
        return values

    def shrinkable(self, variables: Floats) -> Floats:
        """The features of a ridge on all the controls."""
        reach = np.where(self.continuous, CLIP_SD, np.inf)[:, None]
        values = variables[: self.count].clip(-reach, reach)
        return values if self.rotation is None else mix(self.rotation, values)

    def of_rows(self, training: Training, rows: Ints) -> Floats:
        """The variables in some rows of the training data."""
        return self.variables(take_rows(training.x, rows))


def shared_controls(training: Training) -> Controls:
    """Describe the controls, once for all training sets. That leaks nothing, because no target is read."""
    return training.shared(Controls, lambda: _rotated(_describe(training.x, training.arms), training.x))


def _rotated(controls: Controls, x: Floats) -> Controls:
    if controls.count < _ROTATED_FROM * len(x):
        return controls
    values = controls.shrinkable(controls.variables(x))
    sizes, vectors = np.linalg.eigh(gram(values))
    real = sizes > _LEAST_EIGENVALUE * sizes.max()
    return replace(controls, rotation=mix((vectors[:, real] / np.sqrt(sizes[real])).T, np.ascontiguousarray(values.T)))


def _describe(x: Floats, arms: int) -> Controls:
    # Two random projections are a column's fingerprint: they order the columns by content, and reveal copies.
    probes = np.random.default_rng(0).standard_normal((2, len(x))) / math.sqrt(len(x))
    found = []
    for position in range(x.shape[1] - arms):
        column = x[:, position] - x[0, position]
        spread = column.std()
        if spread > _CONSTANT_WITHIN * abs(x[0, position]):
            # A column and its negative are turned the same way: rising at their first change.
            scale = math.copysign(spread, column[np.argmax(np.abs(column) > _VISIBLE_CHANGE * spread)])
            values = (column - column.mean()) / scale
            fingerprint = (probes * values).sum(axis=1)
            found.append((fingerprint, position, x[0, position] + column.mean(), scale, *_normal_score_table(values)))
    found.sort(key=lambda each: each[0][0])
    kept = [each for at, each in enumerate(found) if not at or np.abs(each[0] - found[at - 1][0]).max() > COARSE_FLOOR]
    indicators = tuple(range(len(kept), len(kept) + arms))
    kept += [(probes[0], position, 0.5, 0.5, False, None) for position in range(x.shape[1] - arms, x.shape[1])]
    positions, centres, scales, continuous = (np.array([each[field] for each in kept]) for field in range(1, 5))
    normal_scores = {control: each[5] for control, each in enumerate(kept) if each[5] is not None}
    return Controls(positions.astype(np.intp), centres, scales, continuous.astype(bool), normal_scores, indicators)


def _normal_score_table(values: Floats) -> tuple[bool, tuple[Floats, Floats] | None]:
    """Whether there are more than two values, and the table of normal scores if they are skewed or heavy-tailed."""
    ordered = np.sort(values)
    if not ((ordered > ordered[0]) & (ordered < ordered[-1])).any():
        return False, None
    inside = np.abs(_LEVELS - 0.5) < 0.5 - _TAIL_ROWS / len(values)
    quantiles, place = np.unique(ordered[(_LEVELS[inside] * len(values)).astype(np.intp)], return_inverse=True)
    if len(quantiles) < _LEAST_QUANTILES:
        return True, None
    density = np.exp(-(_SCORES[inside] ** 2) / 2)
    table = np.bincount(place, _SCORES[inside] * density) / np.bincount(place, density)
    scores = np.interp(ordered, quantiles, table)
    table = (table - scores.mean()) / scores.std()
    return True, (quantiles, table) if (scores * ordered).mean() < _SKEWED_BELOW * scores.std() else None
