"""A trend and earlier values as further controls, for a series or a panel."""

from dataclasses import replace

import numpy as np

from orthofit.arrays import Floats, Ints, Mask
from orthofit.data.periods import shifted, shifted_rows
from orthofit.data.repeated_rows import check_no_strays
from orthofit.data.sample import Past, Sample, Variable
from orthofit.errors import counted

TREND = Variable("trend", "the trend", from_past=True)
_RECENT_PAST = "the recent past"


def rows_at(sample: Sample, by: int) -> Ints:
    """For each row, the row of the same unit `by` periods later; −1 where there is none."""
    assert sample.time is not None
    if by not in (known := sample.cache.setdefault("shifted rows", {})):
        if not known:
            check_no_strays(sample)
        known[by] = shifted_rows(sample.time, sample.unit.codes if sample.unit else None, by)
    return known[by]


def lacking_lags(sample: Sample, count: int) -> Mask:
    return np.any([rows_at(sample, -lag) < 0 for lag in range(count + 1)], axis=0)


def present_values(sample: Sample) -> Floats:
    """Rows × the outcome, the treatments, the instruments and the user's controls."""
    return np.column_stack([sample.y, sample.d, sample.z, sample.without_past().x])


def changing_columns(sample: Sample, instruments: bool = True) -> Ints:
    """The places in `present_values` that have lags. A column that never changes within a unit is its own lag."""
    now, before = present_values(sample), rows_at(sample, -1)
    changing = ((now != now[before]) & (before >= 0)[:, None]).any(axis=0)
    first = 1 + len(sample.treatments)
    changing[first : first + len(sample.instruments)] &= instruments
    return np.flatnonzero(changing)


def with_lags(sample: Sample, count: int, places: Ints) -> Sample:
    """With `count` lags of those columns of `present_values`, lag by lag. Rows that lack any of them are dropped."""
    observed = [replace(each.variable, source=_RECENT_PAST, lag_of=each.role) for each in sample.observed()]
    variables, now, lags = [*observed, *sample.controls], present_values(sample)[:, places], range(1, count + 1)
    earlier = (
        replace(variables[at], name=f"{variables[at].name} (lag {lag})", from_past=True)
        for lag in lags
        for at in places
    )
    lagged = replace(
        sample,
        x=np.column_stack([sample.x, *(shifted(now, rows_at(sample, -lag)) for lag in lags)]),
        controls=(*sample.controls, *earlier),
        past=sample.past and replace(sample.past, lags=count, lagged=tuple(places.tolist())),
    )
    return lagged.dropping(lacking_lags(sample, count), f"Without {counted(count, 'earlier period')} for the lags")


def with_trend(sample: Sample) -> Sample:
    assert sample.time is not None
    if TREND in sample.controls:
        return sample
    return replace(
        sample,
        x=np.column_stack([sample.x, sample.time.index]),
        controls=(*sample.controls, TREND),
        past=replace(sample.past or Past(), trend=True),
    )
