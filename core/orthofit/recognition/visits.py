"""Finding units that are each seen on dates of their own, as patients are. Hardly two rows then share a date."""

import numpy as np

from orthofit.arrays import Floats
from orthofit.data.column import Column
from orthofit.recognition.pairs import are_alike, chance_of_match, pairs_sharing
from orthofit.recognition.scan import Scan, once
from orthofit.recognition.times import Evidence, Time, columns_of_times, times_in
from orthofit.sampling.groups import dense_ranks

_FEWEST_UNITS = 15
"""More than the months or the weekdays of one series, which also recur and are alike."""

_MOST_TRIED = 6
_LEAST_SPREAD = 0.1
"""How far apart a unit's dates are, as a share of how far apart any two dates are. A spell of one series is closer."""

_MOST_SHARED = 0.01
"""The chance that two rows share a date. With more, the table is a panel with common periods, or is none."""


@once
def visits_in(scan: Scan) -> tuple[Column, Time] | None:
    """The unit and the date, if the rows of one unit are alike although they lie far apart in time."""
    dates = (time for time in times_in(scan) if time.evidence >= Evidence.CALENDAR and len(time.columns) == 1)
    time = next((each for each in dates if each.column.kind == "date"), None)
    if time is None or chance_of_match(time.sampled) > _MOST_SHARED:
        return None
    if stated := scan.named(scan.roles.unit):
        return stated, time
    named = [each.column for each in scan.labels if each.label_rank > 1 and each.distinct >= _FEWEST_UNITS]
    for unit in [each for each in named if each not in columns_of_times(scan)][:_MOST_TRIED]:
        same = pairs_sharing(scan.sampled(unit))
        # Where the treatment has nothing to do with the units, the rows may as well be separate.
        if all(are_alike(same, _without_trend(time, each)) for each in (scan.outcome, scan.assigned[0])):
            apart = np.abs(time.sampled[same[0]] - time.sampled[same[1]])
            if np.nanmedian(apart) > _LEAST_SPREAD * np.nanmedian(np.abs(np.diff(time.sampled))):
                return unit, time
    return None


def _without_trend(time: Time, column: Column) -> Floats:
    """The sampled values less a curve in time, which would otherwise hide how alike a unit's rows are."""
    places, values = dense_ranks(time.sampled), time.scan.sampled(column)
    return values - np.polynomial.Polynomial.fit(places, values, min(3, places.max()))(places)
