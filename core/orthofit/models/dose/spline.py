"""The doses that rows were given: where a curve can be drawn, and the spline that draws it."""

import math
from dataclasses import dataclass

import numpy as np

from orthofit.arrays import Floats, Mask
from orthofit.data.sample import Sample
from orthofit.errors import Fix, NotEstimableError, counted
from orthofit.models.arms.levels import MOST_NUMBERED_ARMS
from orthofit.models.base import cached_on_sample
from orthofit.numerics.averages import quantiles
from orthofit.numerics.splines import natural_spline

FEWEST_NEAR = 10
"""Rows that must lie near a dose, and at or beyond it on each side."""

_MOST_DOSES, _MOST_INNER_KNOTS = 25, 10
_MOST_MASS = 0.05
"""In placing knots and doses no value counts for more, or a heap at zero would take them all."""


@dataclass(frozen=True, eq=False)
class Spline:
    """A natural cubic spline. Its first term is the dose, and the others are uncorrelated with it and one another."""

    knots: Floats
    mixing: Floats
    """The matrix that turns the raw terms into the uncorrelated ones."""

    @classmethod
    def of(cls, doses: Floats, knots: Floats) -> "Spline":
        raw = natural_spline(doses, knots)
        return cls(knots, np.linalg.inv(np.linalg.qr(raw, mode="r"))[:, 2:] * math.sqrt(len(doses)))

    def at(self, doses: Floats) -> Floats:
        return np.column_stack([doses, natural_spline(doses, self.knots) @ self.mixing])


@dataclass(frozen=True, eq=False)
class Doses:
    """The doses that rows were given."""

    given: Floats
    """The doses of the rows with any weight, in rising order."""
    usual: tuple[float, float]
    """The range without its sparse ends."""
    spline: Spline
    terms: Floats
    """Rows × terms of the spline."""

    def near(self, doses: Floats) -> Floats:
        """How many rows lie within a tenth of the usual range of each."""
        reach = (self.usual[1] - self.usual[0]) / 10
        return np.searchsorted(self.given, doses + reach, "right") - np.searchsorted(self.given, doses - reach) * 1.0

    def support(self, doses: Floats) -> Mask:
        """Which of these doses have enough rows near them, and on each side."""
        inside = (doses >= self.given[FEWEST_NEAR - 1]) & (doses <= self.given[-FEWEST_NEAR])
        return inside & (self.near(doses) >= FEWEST_NEAR)

    def grid(self) -> Floats:
        """Round numbers across the usual range or, if the treatment has few values, those."""
        doses, counts = np.unique(self.given, return_counts=True)
        if len(doses) <= (_MOST_DOSES if counts.min() >= FEWEST_NEAR else MOST_NUMBERED_ARMS):
            return doses[counts >= FEWEST_NEAR]
        low, high = self.usual
        power = math.floor(math.log10((high - low) / _MOST_DOSES))
        step = next(each * 10.0**power for each in (1, 2, 5, 10) if (high - low) / (each * 10.0**power) < _MOST_DOSES)
        step = max(step, 1.0) if (doses == doses.round()).all() else step
        doses = (np.arange(math.ceil(low / step), math.floor(high / step) + 1, dtype=float) * step).round(1 - power)
        return doses[self.support(doses)]


@cached_on_sample
def doses_of(sample: Sample) -> Doses:
    """The doses with their spline, or a refusal if there are too few for a curve."""
    given = np.sort(sample.d[sample.row_weights > 0, 0])
    values, counts = np.unique(given, return_counts=True)
    mass = np.minimum(counts / len(given), _MOST_MASS)
    inner = np.linspace(0.1, 0.9, min(math.ceil(len(given) ** 0.2), _MOST_INNER_KNOTS))
    knots = np.unique(quantiles(values, [0.005, *inner, 0.995], mass))
    if len(knots) < 3 or len(given) < 5 * FEWEST_NEAR:
        raise NotEstimableError(
            f"'{sample.treatments[0].name}' has {counted(len(values), 'value')} in {counted(len(given), 'row')}, "
            f"and a curve needs at least 3 values and {5 * FEWEST_NEAR} rows. Use the partially linear model.",
            [Fix("Use the partially linear model", settings=(("model", "plr"),))],
        )
    spline, (low, high) = Spline.of(given, knots), quantiles(values, [0.05, 0.95], mass).tolist()
    return Doses(given, (low, high), spline, spline.at(sample.d[:, 0]))
