"""The refusal of an earlier value of the outcome beside unit effects, which biases a short panel (Nickell 1981).

The lag is recognised by its values, so it does not matter what it is called or who made it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.data.column import first_appearance_codes
from orthofit.data.sample import FixedEffect, Sample, Variable
from orthofit.errors import Fix, NotEstimableError
from orthofit.models.lp.nickell_bias import FEWEST_PERIODS, lasting_effect, periods_each, selects_on_outcome
from orthofit.numerics.absorption import within
from orthofit.numerics.least_squares import Regression
from orthofit.numerics.products import dots

_LONGEST_LAG, _FEWEST_PAIRS, _ENOUGH_ROWS = 4, 20, 2000
_LONG_PANEL, _SLIGHT_BIAS = 20, 0.5
"""With this many periods the bias can be measured, and this many standard errors of it are tolerated."""

_MOST_UNEXPLAINED, _CLOSER = 0.25, 3
"""An inexact lag leaves under this share of its variance unexplained, and the present outcome this many times more."""


@dataclass(frozen=True)
class _Lag:
    variable: Variable
    periods: int
    """How far back it looks; 0 if it is only known to go back to the unit's other outcomes."""


def check_lagged_outcome(sample: Sample) -> None:
    if sample.leads is not None:
        return
    for effect, units in _unit_effects(sample):
        if (lag := _lag_in(sample, effect, units)) is None:
            continue
        periods = periods_each(units)
        if periods >= _LONG_PANEL and _bias(sample, units) <= _SLIGHT_BIAS:
            return
        message = (
            f"'{lag.variable.source}' holds earlier values of the outcome, and beside the fixed effects of "
            f"'{effect.name}' that biases the estimate (Nickell 1981): each level's mean, here of about "
            f"{periods:.0f} rows, includes the very noise that the lag carries. More units would not help, and leaving "
            "out either the lag or the effects would leave in the confounding that it is there to remove."
        )
        if not _projection_answers(sample, lag, periods):
            raise NotEstimableError(f"{message} Use a longer panel, or a dynamic-panel method such as Arellano–Bond.")
        settings = (("design", "panel"), ("model", "lp"), ("horizons", 0), ("control_lags", lag.periods))
        raise NotEstimableError(
            f"{message} Local projections (the model 'lp') make their own lags, and correct that bias.",
            [Fix("Correct the bias, by a local projection", (lag.variable.source,), settings)],
        )


def _projection_answers(sample: Sample, lag: _Lag, periods: float) -> bool:
    if not (sample.unit and sample.time and lag.periods) or len(sample.treatments) > 1:
        return False
    return lag.variable in sample.controls and periods >= FEWEST_PERIODS and not selects_on_outcome(sample)


def _unit_effects(sample: Sample) -> list[tuple[FixedEffect, Ints]]:
    """With no unit named, the levels of any fixed effect but the time's may be the units."""
    if sample.unit:
        return [(effect, sample.unit.codes)] if (effect := lasting_effect(sample)) else []
    return [(each, each.codes) for each in sample.fixed_effects if not (sample.time and each.name == sample.time.name)]


def _lag_in(sample: Sample, effect: FixedEffect, units: Ints) -> _Lag | None:
    rows = np.flatnonzero(units % max(min(sample.n // _ENOUGH_ROWS, int(units.max()) // 2), 1) == 0)[
        : 10 * _ENOUGH_ROWS
    ]
    variables, y, units = (*sample.treatments, *sample.controls), sample.y[rows], units[rows]
    columns = np.column_stack([sample.d[rows], sample.x[rows]])
    for times in _possible_times(sample, effect, rows, units):
        keys = units.astype(np.int64) * (int(times.max()) + 2 * _LONGEST_LAG) + times
        for periods in range(1, _LONGEST_LAG + 1):
            _, later, earlier = np.intersect1d(keys - periods, keys, return_indices=True)
            if len(later) < _FEWEST_PAIRS:
                continue
            if (place := _following(columns[later], y[earlier])) is not None:
                return _Lag(variables[place], periods)
            if (place := _close_to(columns[later], y[earlier], y[later], units[later], times[later])) is not None:
                return _Lag(variables[place], periods)
            # Growth that is adjusted for the level it started from is the same model.
            if periods == 1 and (place := _following(columns[later] - columns[earlier], y[earlier])) is not None:
                return _Lag(variables[place], 0)
    place = None if sample.time and sample.time.is_ordered else _among_outcomes(columns, y, units)
    return None if place is None else _Lag(variables[place], 0)


def _possible_times(sample: Sample, effect: FixedEffect, rows: Ints, units: Ints) -> Iterator[Ints]:
    """The periods and the waves or, with no time, the order of each unit's rows and of the other effects' levels."""
    if sample.time and sample.time.is_ordered:
        yield sample.time.index[rows]
        yield np.unique(sample.time.index[rows], return_inverse=True)[1]
        return
    yield np.argsort(np.argsort(units, kind="stable"))
    for other in sample.declared_effects:
        if other is not effect:
            yield np.argsort(np.argsort(other.labels, kind="stable"))[other.codes[rows]]


def _following(columns: Floats, values: Floats) -> int | None:
    """A column that is a copy of the values in nearly every row, in whatever units and on whatever scale."""
    centred, own = columns - columns.mean(axis=0), values - values.mean()
    sizes = np.sqrt((centred**2).sum(axis=0) * (own @ own))
    correlations = own @ centred / np.where(sizes > 0, sizes, np.inf)
    # Ties are put in a random order, or anything that rises with time would seem to follow them.
    order = np.lexsort([np.random.default_rng(0).random(len(values)), values])
    for place in np.flatnonzero(np.abs(correlations) > 0.7).tolist():
        steps = np.diff(centred[order, place].astype(np.float32)) * np.sign(correlations[place])
        rises, falls = np.sum(steps > 0), np.sum(steps < 0)
        if falls <= rises / 10 and rises >= min(len(np.unique(values)) - 1, _FEWEST_PAIRS):
            return int(place)
    return None


def _close_to(columns: Floats, earlier: Floats, now: Floats, units: Ints, times: Ints) -> int | None:
    """A lag that was rounded, revised, or standardised within each period.

    Within units and periods, it follows the earlier outcome closely, and far more closely than the present one.
    """
    units, times = (np.unique(each, return_inverse=True)[1] for each in (units, times))
    groups = [units, times] if 2 * times.max() < len(times) else [units]
    if len(units) - sum(each.max() for each in groups) < 2 * _FEWEST_PAIRS:
        return None
    # Between units, a lag is closer still, which rules out most columns cheaply.
    values = np.column_stack([earlier, now, columns])
    places = np.flatnonzero(_unexplained(within(values, groups[1:] or [0 * units], None))[0] < 2 * _MOST_UNEXPLAINED)
    by_earlier, by_now = _unexplained(within(values[:, [0, 1, *(places + 2)]], groups, None))
    return next(iter(places[(by_earlier < _MOST_UNEXPLAINED) & (_CLOSER * by_earlier < by_now)].tolist()), None)


def _unexplained(centred: Floats) -> Floats:
    """For each of the first two columns, the share of each later column's variance that it leaves."""
    first, others = centred[:, :2], centred[:, 2:]
    sizes = np.outer((first**2).sum(axis=0), (others**2).sum(axis=0))
    return 1 - dots(first.T, others.T) ** 2 / np.where(sizes > 0, sizes, np.inf)


def _among_outcomes(columns: Floats, y: Floats, units: Ints) -> int | None:
    """A column that mostly holds the outcomes of its unit's other rows. Only distinct values can show that."""
    if len(np.unique(y)) < max(len(y) / 2, _FEWEST_PAIRS):
        return None
    outcomes = units + 1j * y.astype(np.float32)
    for place in np.flatnonzero(np.isin(columns[:200].astype(np.float32), outcomes.imag).mean(axis=0) > 0.3).tolist():
        own = columns[:, place]
        matching = np.isin(units + 1j * own.astype(np.float32), outcomes) & (own != y)
        if len(np.unique(own[matching])) > 0.4 * len(np.unique(y)):
            return int(place)
    return None


def _bias(sample: Sample, units: Ints) -> float:
    """In standard errors. Halving each unit's periods doubles the bias, which shows its size."""
    times = sample.time.index if sample.time else np.arange(sample.n)
    late = times > (np.bincount(units, times) / np.maximum(np.bincount(units), 1))[units]
    halves = FixedEffect("", first_appearance_codes(2 * units + late), ())
    assigned, fits = sample.z if sample.instruments else sample.d, []
    for own in (replace(sample, fixed_effects=(*sample.fixed_effects, halves)), sample):
        lines = Regression(own.centred(np.column_stack([assigned, sample.x])), sample.weights)
        y = own.centred(sample.y[:, None])
        fits.append(lines.slopes(y)[:, 0])
    se = np.sqrt(lines.inverse.diagonal()) * lines.residuals(y).std()
    return float((np.abs(fits[0] - fits[1]) / np.where(se > 0, se, np.inf))[: assigned.shape[1]].max())
