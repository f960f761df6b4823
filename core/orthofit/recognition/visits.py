"""Finding units that are each seen on dates of their own, as patients are. Hardly two rows then share a date."""

import numpy as np

from orthofit.data.column import Column
from orthofit.recognition.pairs import are_alike, chance_of_match, pairs_sharing
from orthofit.recognition.scan import Scan, once
from orthofit.recognition.times import Evidence, Time, columns_of_times, times_in

_FEWEST_UNITS = 15
"""More than the months or the weekdays of one series, which also recur and are alike."""

_MOST_TRIED = 6
_LEAST_SPREAD = 0.1
"""How far apart a unit's dates are, as a share of how far apart any two dates are. A spell of one series is closer."""

_MOST_SHARED = 0.01
"""The chance that two rows share a date. With more, the table is a panel with common periods, or is none."""


@once
def visits_in(scan: Scan) -> tuple[Column, Time] | None:
    """The unit and the date, if rows of one unit are alike in their outcome although they lie far apart in time."""
    dates = (time for time in times_in(scan) if time.evidence >= Evidence.CALENDAR and len(time.columns) == 1)
    time = next((each for each in dates if each.column.kind == "date"), None)
    if time is None or chance_of_match(time.sampled) > _MOST_SHARED:
        return None
    stated = scan.named(scan.roles.unit)
    named = [each.column for each in scan.labels if each.label_rank > 1 and each.distinct >= _FEWEST_UNITS]
    for unit in [stated] if stated else [each for each in named if each not in columns_of_times(scan)][:_MOST_TRIED]:
        same = pairs_sharing(scan.sampled(unit))
        if not are_alike(same, scan.sampled(scan.outcome)):
            continue
        apart = np.abs(time.sampled[same[0]] - time.sampled[same[1]])
        if np.nanmedian(apart) > _LEAST_SPREAD * np.nanmedian(np.abs(np.diff(time.sampled))):
            return unit, time
    return None
