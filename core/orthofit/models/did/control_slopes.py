"""Straight-line adjustment for controls that change in too few untreated units for a learner to go on.

A second policy may reach mostly, or only, treated units. Its slope is then found wherever units of one cohort differ
in it, among the treated too.
"""

from dataclasses import dataclass

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.data.sample import Sample
from orthofit.models.base import cached_on_sample
from orthofit.models.did.adoption import Adoption, adoption_of
from orthofit.numerics.absorption import within
from orthofit.numerics.averages import totals
from orthofit.numerics.least_squares import Regression
from orthofit.numerics.products import dots
from orthofit.sampling.groups import intersection

_FEWEST_CHANGING, _CHANGING_PER_CONTROL = 20, 15
"""Untreated units in which a control must change, for the learners to be given its changes."""

_ROUNDING, _MOST_LEVERAGE, _UNITS_PER_TREND = 1e-7, 0.9, 10


@dataclass(frozen=True, eq=False)
class ControlSlopes:
    """The controls that are adjusted for by a straight line, and the outcome once that is done."""

    places: Ints
    """Their columns among the controls."""
    outcome: Floats
    """The outcome less those controls times their slopes."""
    influence: Floats
    """Rows × those controls. Times the rows' weights, a column is its slope's jackknifed influence."""


def inseparable_controls(adoption: Adoption) -> Ints:
    """The places of the controls that change differently between cohorts, but never within one."""
    x = adoption.sample.x[:, adoption.changing_controls]
    between = _left(adoption, x, adoption.period).any(axis=0)
    inside = _left(adoption, x, _cohort_periods(adoption)).any(axis=0)
    return adoption.changing_controls[between & ~inside]


def _cohort_periods(adoption: Adoption) -> Ints:
    return intersection(adoption.row_cohort, adoption.period)


def _left(adoption: Adoption, columns: Floats, groups: Ints) -> Floats:
    """What the effects of the units and of the groups leave, on a common scale. Mere rounding becomes zero."""
    spans = np.ptp(columns, axis=0)
    scaled = (columns - columns[0]) / np.where(spans > 0, spans, 1.0)
    left = within(scaled, [adoption.unit.codes, groups], adoption.sample.weights)
    return left * (np.abs(left).max(axis=0) > _ROUNDING)


@cached_on_sample
def control_slopes(sample: Sample) -> ControlSlopes:
    """Fit the slopes by least squares, within units and within each cohort's periods."""
    adoption = adoption_of(sample)
    units, w = adoption.unit.codes, adoption.weights
    last, firsts = adoption.row_cohort == adoption.cohort.max(), adoption.first_rows[units]
    changed = (np.unique(units[last & (sample.x[:, at] != sample.x[firsts, at])]) for at in adoption.changing_controls)
    least = max(_FEWEST_CHANGING, _CHANGING_PER_CONTROL * len(adoption.changing_controls))
    places = adoption.changing_controls[[len(each) < least for each in changed]]
    if not len(places):
        return ControlSlopes(places, sample.y, np.empty((sample.n, 0)))
    columns = [sample.x[:, places], np.delete(sample.x, places, axis=1)]
    if columns[1].shape[1] * _UNITS_PER_TREND <= len(adoption.cohort):
        starts = columns[1][firsts]
        columns.append((starts - starts.mean(axis=0)) * adoption.elapsed[adoption.period, None])
    groups = _cohort_periods(adoption)
    x, y = _left(adoption, np.column_stack(columns), groups), within(sample.y, [units, groups], sample.weights)
    regression = Regression(x, sample.weights)
    loadings, slopes = dots(x, regression.inverse), regression.slopes(y[:, None])[:, 0]
    errors, spans, count = y - dots(x, slopes[None])[:, 0], np.ptp(columns[0], axis=0), len(places)
    # As a jackknife would, since a slope that few units carry lies close to them.
    leverage = totals(units, w * (loadings * x)[:, :count].sum(axis=1)).clip(0, _MOST_LEVERAGE)
    influence = loadings[:, :count] / spans * (errors / (1 - leverage[units]))[:, None]
    if adoption.is_panel:
        influence = adoption.in_first_rows(influence)
    return ControlSlopes(places, sample.y - dots(columns[0], (slopes[:count] / spans)[None])[:, 0], influence)
