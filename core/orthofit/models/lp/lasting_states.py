"""The refusal of a panel's responses by states that last for several periods, where the panel is too short for them.

The correction for unit effects assumes that a unit's dynamics do not change, and such a state changes them. The bias
that is left falls quickly as periods are added, and the standard error falls as units are. The limits here are
where simulated intervals stop covering.
"""

import numpy as np

from orthofit.arrays import Floats
from orthofit.data.past import rows_at
from orthofit.data.sample import Sample
from orthofit.errors import NotEstimableError
from orthofit.models.lp.nickell_bias import periods_each
from orthofit.numerics.absorption import within

_LASTING = 0.3
"""A column lasts if its changes within units have this correlation with those of the period before."""

_LEAST_CHANGING = 0.05
"""With a smaller share of its variance within units, a column tells kinds of unit apart, and not states."""

_ENOUGH_PERIODS, _ENOUGH_IF_SHARED = 18, 45
_UNITS_IF_SHARED = 1 / 8
"""For each squared period. A state of a unit's own allows one unit for each."""


def check_states(sample: Sample, basis: Floats) -> None:
    """Refuse a basis with a column that changes slowly within units, if there are many units and few periods."""
    assert sample.unit and sample.time
    periods, units = periods_each(sample.unit.codes), len(np.unique(sample.unit.codes))
    changes, before = within(basis, [sample.unit.codes], None), rows_at(sample, -1)
    size = (changes**2).sum(axis=0)
    carried = (changes * changes[before])[before >= 0].sum(axis=0)
    lasts = (carried > _LASTING * size) & (size > _LEAST_CHANGING * sample.n * basis.var(axis=0))
    lasts &= np.ptp(basis, axis=0) > 0
    is_shared = (within(changes, [sample.time.index], None) ** 2).sum(axis=0) < size / 2
    too_short = periods < _ENOUGH_PERIODS and units > periods**2
    too_short_if_shared = periods < _ENOUGH_IF_SHARED and units > _UNITS_IF_SHARED * periods**2
    if (lasts & (too_short | (is_shared & too_short_if_shared))).any():
        raise NotEstimableError(
            f"These columns change slowly within a unit, and each of the {units:,} units has only about {periods:.0f} "
            "periods that have their lags. The unit effects would bias the responses by more than their intervals "
            "allow for. Choose a column that is fixed for each unit, or filter the data to one stretch of time and "
            "estimate that alone."
        )
