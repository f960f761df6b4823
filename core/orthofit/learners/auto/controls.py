"""The controls in a form that units, signs, column order and copies cannot change.

Arrays in this package are variables × rows, so that each variable is contiguous.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from orthofit.arrays import Floats, Ints, Mask
from orthofit.learners.base import Training
from orthofit.learners.linear.moments import take_rows
from orthofit.learners.linear.system import EPSILON
from orthofit.numerics.products import gram, mix

REACH = 4.0
"""Shrunken features stop growing this many standard deviations out."""

_SCORES = np.linspace(-4, 4, 33)
_LEVELS = np.array([0.5 * math.erfc(-score / math.sqrt(2)) for score in _SCORES])
_WILD_BELOW = 0.92
"""A control is skewed or heavy-tailed if it correlates less than this with its normal scores."""


@dataclass(frozen=True, eq=False)
class Controls:
    """The variables are the distinct controls, standardised, and then the normal scores of the wild ones."""

    positions: Ints
    centres: Floats
    scales: Floats
    continuous: Mask
    """For each distinct control: whether it has more than two values."""
    wild: dict[int, tuple[Floats, Floats]]
    """Quantiles and their normal scores."""
    rotation: Floats | None = None
    """With far more controls than rows, the directions that the rows span."""

    @property
    def count(self) -> int:
        return len(self.positions)

    @property
    def tame(self) -> Ints:
        """For each distinct control, the variable that has no long tail."""
        variables = np.arange(self.count)
        variables[list(self.wild)] = self.count + np.arange(len(self.wild))
        return variables

    @property
    def sources(self) -> Ints:
        """For each variable, its control."""
        return np.array([*range(self.count), *self.wild], dtype=np.intp)

    def variables(self, x: Floats) -> Floats:
        values = np.empty((self.count + len(self.wild), len(x)))
        np.subtract(x.T[self.positions], self.centres[:, None], out=values[: self.count])
        values[: self.count] /= self.scales[:, None]
        for row, (control, table) in zip(values[self.count :], self.wild.items(), strict=True):
            row[:] = np.interp(values[control], *table)
        return values

    def shrinkable(self, variables: Floats) -> Floats:
        """The features of a ridge on all the controls."""
        reach = np.where(self.continuous, REACH, np.inf)[:, None]
        values = variables[: self.count].clip(-reach, reach)
        return values if self.rotation is None else mix(self.rotation, values)

    def of_rows(self, training: Training, rows: Ints) -> Floats:
        return self.variables(take_rows(training.x, rows))


def shared_controls(training: Training) -> Controls:
    """No target is read, so every training set can use the same ones."""
    return training.shared(Controls, lambda: _rotated(_describe(training.x), training.x))


def _rotated(controls: Controls, x: Floats) -> Controls:
    if controls.count < 1.5 * len(x):
        return controls
    values = controls.shrinkable(controls.variables(x))
    sizes, vectors = np.linalg.eigh(gram(values))
    real = sizes > 1e-10 * sizes.max()
    return replace(controls, rotation=mix((vectors[:, real] / np.sqrt(sizes[real])).T, np.ascontiguousarray(values.T)))


def _describe(x: Floats) -> Controls:
    probes = np.random.default_rng(0).standard_normal((2, len(x))) / math.sqrt(len(x))
    found = []
    for position in range(x.shape[1]):
        column = x[:, position] - x[0, position]
        spread = column.std()
        if spread > 4 * EPSILON * abs(x[0, position]):
            # A column and its negative are turned the same way: rising at their first change.
            scale = math.copysign(spread, column[np.argmax(np.abs(column) > 1e-3 * spread)])
            values = (column - column.mean()) / scale
            marks = (probes * values).sum(axis=1)
            found.append((marks, position, x[0, position] + column.mean(), scale, *_shape(values)))
    found.sort(key=lambda each: each[0][0])
    kept = [each for at, each in enumerate(found) if not at or np.abs(each[0] - found[at - 1][0]).max() > 1e-6]
    positions, centres, scales, continuous = (np.array([each[field] for each in kept]) for field in range(1, 5))
    wild = {control: each[5] for control, each in enumerate(kept) if each[5] is not None}
    return Controls(positions.astype(np.intp), centres, scales, continuous.astype(bool), wild)


def _shape(values: Floats) -> tuple[bool, tuple[Floats, Floats] | None]:
    """Whether there are more than two values, and the table of normal scores if they are wild."""
    ordered = np.sort(values)
    if not ((ordered > ordered[0]) & (ordered < ordered[-1])).any():
        return False, None
    inside = np.abs(_LEVELS - 0.5) < 0.5 - 0.25 / len(values)
    quantiles, place = np.unique(ordered[(_LEVELS[inside] * len(values)).astype(np.intp)], return_inverse=True)
    if len(quantiles) < 5:
        return True, None
    density = np.exp(-(_SCORES[inside] ** 2) / 2)
    table = np.bincount(place, _SCORES[inside] * density) / np.bincount(place, density)
    scores = np.interp(ordered, quantiles, table)
    table = (table - scores.mean()) / scores.std()
    return True, (quantiles, table) if (scores * ordered).mean() < _WILD_BELOW * scores.std() else None
