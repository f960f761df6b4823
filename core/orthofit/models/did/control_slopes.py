"""Straight-line adjustment for controls that change in too few untreated units for a learner to go on.

A second policy may reach mostly, or only, treated units. Its slope is then found wherever units of one cohort differ
in it, among the treated too.
"""

from dataclasses import dataclass

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.models.did.adoption import Adoption
from orthofit.numerics.absorption import within
from orthofit.numerics.averages import column_totals, totals
from orthofit.numerics.least_squares import Regression
from orthofit.numerics.products import dots
from orthofit.sampling.groups import intersection

_FEWEST_CHANGING, _CHANGING_PER_CONTROL = 20, 15
"""Untreated units in which a control must change, for the learners to be given its changes."""

_ROUNDING, _MOST_LEVERAGE, _UNITS_PER_TREND = 1e-7, 0.9, 10


@dataclass(frozen=True, eq=False)
class ControlSlopes:
    places: Ints
    """Of the controls that are adjusted for in this way."""
    outcome: Floats
    """Less those controls times their slopes."""
    influence: Floats
    """Rows × those controls. Times the rows' weights, a column sums to the error of its slope."""


def control_slopes(found: Adoption) -> ControlSlopes:
    """Worked out once for each sample."""
    if ControlSlopes not in found.sample.cache:
        found.sample.cache[ControlSlopes] = _fitted(found)
    return found.sample.cache[ControlSlopes]


def inseparable_controls(found: Adoption) -> Ints:
    """The places of the controls that change differently between cohorts, but never within one."""
    x = found.sample.x[:, found.changing_controls]
    between, inside = (_left(found, x, groups).any(axis=0) for groups in (found.period, _cohort_periods(found)))
    return found.changing_controls[between & ~inside]


def _cohort_periods(found: Adoption) -> Ints:
    return intersection(found.row_cohort, found.period)


def _left(found: Adoption, columns: Floats, groups: Ints) -> Floats:
    """What the effects of the units and of the groups leave, on a common scale. Mere rounding becomes zero."""
    spans = np.ptp(columns, axis=0)
    left = within(
        (columns - columns[0]) / np.where(spans > 0, spans, 1.0), [found.unit.codes, groups], found.sample.weights
    )
    return left * (np.abs(left).max(axis=0) > _ROUNDING)


def _fitted(found: Adoption) -> ControlSlopes:
    sample, units, w = found.sample, found.unit.codes, found.weights
    last, firsts = found.row_cohort == found.cohort.max(), found.first_rows[units]
    changed = (np.unique(units[last & (sample.x[:, at] != sample.x[firsts, at])]) for at in found.changing_controls)
    least = max(_FEWEST_CHANGING, _CHANGING_PER_CONTROL * len(found.changing_controls))
    places = found.changing_controls[[len(each) < least for each in changed]]
    if not len(places):
        return ControlSlopes(places, sample.y, np.empty((sample.n, 0)))
    columns = [sample.x[:, places], np.delete(sample.x, places, axis=1)]
    if columns[1].shape[1] * _UNITS_PER_TREND <= len(found.cohort):
        starts = columns[1][firsts]
        columns.append((starts - starts.mean(axis=0)) * found.elapsed[found.period, None])
    groups = _cohort_periods(found)
    x, y = _left(found, np.column_stack(columns), groups), within(sample.y, [units, groups], sample.weights)
    regression = Regression(x, sample.weights)
    loadings, slopes = dots(x, regression.inverse), regression.slopes(y[:, None])[:, 0]
    errors, spans, count = y - dots(x, slopes[None])[:, 0], np.ptp(columns[0], axis=0), len(places)
    # As a jackknife would, since a slope that few units carry lies close to them.
    leverage = totals(units, w * (loadings * x)[:, :count].sum(axis=1)).clip(0, _MOST_LEVERAGE)
    influence = loadings[:, :count] / spans * (errors / (1 - leverage[units]))[:, None]
    if found.is_panel:  # A unit's whole contribution goes in one row, as for the cells.
        influence = column_totals(units, influence)[units] * (firsts == np.arange(sample.n))[:, None]
    return ControlSlopes(places, sample.y - dots(columns[0], (slopes[:count] / spans)[None])[:, 0], influence)
