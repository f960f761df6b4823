"""Seasons and curved trends that a series' outcome and treatment both follow, and that would pass for an effect."""

from dataclasses import replace
from functools import cache

import numpy as np

from orthofit.arrays import Floats, Ints, Mask
from orthofit.data.past import with_trend
from orthofit.data.paths import Path
from orthofit.data.sample import Past, Sample, Variable
from orthofit.numerics.averages import group_means
from orthofit.numerics.distributions import f_survival
from orthofit.numerics.least_squares import COLLINEAR, Regression
from orthofit.numerics.splines import natural_spline

_SELDOM = 0.001
"""The p-value below which both the outcome and the treatment must follow a pattern."""

_CYCLES = (12, 4, 7, 5, 24)
"""Months, quarters, days, working days and hours. Each place in such a cycle gets an indicator."""

_LONG_CYCLES = {
    "week": {"a yearly cycle": 365.25 / 7},
    "day": {"a yearly cycle": 365.25},
    "working day": {"a yearly cycle": 365.25 * 5 / 7},
    "hour": {"a weekly cycle": 7 * 24, "a yearly cycle": 365.25 * 24},
}
"""By the unit of time, the length of each cycle that has too many places for indicators, and is fitted by waves."""

_WAVES, _KNOTS, _PERIODS_PER_TERM = 3, 6, 8


def with_shared_patterns(sample: Sample) -> Sample:
    """Add as controls the seasons, long cycles and bends in the trend that the outcome and the treatment share."""
    assert sample.time is not None
    time, times = sample.time, sample.time.index
    sample = _with_seasons(sample)
    for name, ticks in _LONG_CYCLES.get(time.unit, {}).items():
        length = ticks / time.step
        if 2 * _WAVES < length < np.ptp(times):
            angles = 2 * np.pi * np.outer(times / length, np.arange(1, _WAVES + 1))
            waves = np.hstack([np.sin(angles), np.cos(angles)])
            if _is_shared(path := Path(sample), waves, is_cycle=True):
                sample = _with_terms(sample, waves, "wave", name)
    # A curve would take a step in the treatment for part of the trend.
    if np.ptp(times) and not (path := Path(sample)).has_few_surprises:
        bends = natural_spline(times.astype(float), np.linspace(times.min(), times.max(), _KNOTS))[:, 2:]
        if _is_shared(path, bends):
            return with_trend(_with_terms(sample, bends, "bend", "a curve in time"))
    return sample


def _with_terms(sample: Sample, terms: Floats | Mask, noun: str, pattern: str) -> Sample:
    past = sample.past or Past()
    added = (
        Variable(f"{noun} {place} of {pattern}", pattern, from_past=True) for place in range(1, terms.shape[1] + 1)
    )
    return replace(
        sample,
        x=np.column_stack([sample.x, terms]),
        controls=(*sample.controls, *added),
        past=replace(past, patterns=(*past.patterns, pattern)),
    )


def _is_shared(path: Path, terms: Floats, is_cycle: bool = False) -> bool:
    """Whether the terms predict both the outcome and something assigned, beyond a trend and their own last values."""
    if len(path.times) < _PERIODS_PER_TERM * terms.shape[1] + 4:
        return False
    terms, values = path.in_order(terms), np.hstack([path.outcome, path.errors, path.assigned])
    outcome, errors, *assigned = (_chance_of_terms(each, path.times, terms[2:]) for each in values.T)
    return min(assigned) < _SELDOM and (min(outcome, errors) < _SELDOM or (is_cycle and _moves_treatment(path, terms)))


def _moves_treatment(path: Path, terms: Floats) -> bool:
    """So much that a cycle in the outcome too faint to detect would pass for an effect, but not so as to leave none."""
    left = Regression(path.trend[:, None]).residuals(np.hstack([path.assigned, terms - terms.mean(axis=0)]))
    assigned, cycle = np.hsplit(left, [path.assigned.shape[1]])
    unexplained, whole = Regression(cycle).residuals(assigned).var(axis=0), assigned.var(axis=0)
    return bool((unexplained < 0.9 * whole).any() and (unexplained > 0.1 * whole).all())


def _chance_of_terms(values: Floats, times: Ints, terms: Floats) -> float:
    """The p-value of an F test. Without the lags, any drifting series would seem to follow a smooth curve."""
    columns = np.column_stack([values[2:], times[2:], values[1:-1], values[:-2], terms])
    columns = columns - columns.mean(axis=0)
    without, with_them = (Regression(columns[:, 1:end]).residuals(columns[:, :1]).var() for end in (4, None))
    if without <= COLLINEAR * values.var():
        return 1.0
    count, spare = terms.shape[1], len(columns) - columns.shape[1]
    return f_survival(max(without - with_them, 0.0) / count / max(with_them / spare, COLLINEAR * without), count, spare)


def _with_seasons(sample: Sample) -> Sample:
    """With the seasons of a short cycle, if the treatment clearly follows it and the outcome may."""
    path = Path(sample)
    usual, values = np.diff(path.times) == 1, np.hstack([path.outcome, path.assigned])
    # Seasons stand out best in the changes of a series that drifts, and in the levels of one that does not.
    levels, changes = Regression(path.trend[:, None]).residuals(values)[1:][usual], np.diff(values, axis=0)[usual]
    times = path.times[1:][usual]

    @cache
    def doubt(cycle: int) -> float:
        each = [[_chance_of_seasons(column, times % cycle) for column in own.T] for own in (levels, changes)]
        outcome, *assigned = np.min(each, axis=0).tolist()
        indicators = (path.times[:, None] % cycle == np.arange(1, cycle)).astype(float)
        is_enough = min(assigned) < _SELDOM and (outcome < _SELDOM or _moves_treatment(path, indicators))
        return float(min(assigned)) if is_enough else 1.0

    shared = [cycle for cycle in _CYCLES if len(times) >= 3 * cycle and doubt(cycle) < _SELDOM]
    if not shared:
        return sample
    assert sample.time is not None
    cycle = min(shared, key=doubt)
    indicators = sample.time.index[:, None] % cycle == np.arange(1, cycle)
    return _with_terms(sample, indicators, "season", f"{cycle} seasons")


def _chance_of_seasons(values: Floats, seasons: Ints) -> float:
    """The p-value of an analysis of variance."""
    means, count = group_means(seasons, values), np.count_nonzero(np.bincount(seasons))
    left, spare = (values - means).var(), len(values) - count
    if count < 2 or not means.var():
        return 1.0
    return f_survival(means.var() / (count - 1) / (left / spare), int(count) - 1, float(spare)) if left else 0.0
