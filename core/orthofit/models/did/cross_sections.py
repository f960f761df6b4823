"""What a policy's data are like when a unit has many rows in a period, as a school has pupils."""

from dataclasses import replace

import numpy as np

from orthofit.arrays import Floats, Ints, Mask
from orthofit.data.sample import FixedEffect, Sample
from orthofit.models.fixed_effects import pilot_effects
from orthofit.numerics.absorption import within
from orthofit.numerics.averages import group_means, mean, totals, variance
from orthofit.numerics.distributions import f_survival
from orthofit.sampling.groups import intersection

_NOT_BY_CHANCE = 0.001
_MOST_BETWEEN_UNITS = 0.5
"""The variance of the units' levels, over that of rows within them, beyond which pooling adds too much noise."""

_MOST_MOVED = 1.0
"""In standard errors: how far the mix of units may move a pooled estimate."""

_MAKE_UP_LEVEL = 0.05
"""Taking a steady make-up for a changing one costs only a little precision, so the test need not be strict."""

_MOSTLY_CONSTANT, _MOST_VARIANCE_WITHIN = 0.8, 0.1
"""A unit's control is constant in that share of unit-periods, and has at most this share of its variance within."""


def is_one_population(sample: Sample, units: Ints, periods: Ints, cohorts: Ints) -> bool:
    """Whether the rows of each period look like a fresh random sample of the same units, and may safely be pooled.

    That is the design of repeated cross-sections. It fails where units join, leave, grow or have fixed sizes, and
    where their levels differ enough for a chance change in the mix to matter.
    """
    n_units, n_periods = int(units.max()) + 1, int(periods.max()) + 1
    if n_units == 2:
        return True  # Each group is one unit, so pooling compares it with itself.
    counts = totals(units * n_periods + periods, None, n_units * n_periods).reshape(n_units, n_periods)
    expected, df = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / sample.n, (n_units - 1) * (n_periods - 1)
    uneven = f_survival(float(((counts - expected) ** 2 / expected).sum()) / df, df, 1e6) if df else 0.0
    if not _NOT_BY_CHANCE < uneven < 1 - _NOT_BY_CHANCE:
        return False
    w, cohort_periods = sample.weights, intersection(cohorts, periods)
    noise = within(sample.y, [units, cohort_periods], w)
    levels = within(sample.y, [cohort_periods], w) - noise
    d = within(sample.d[:, 0], [cohorts, periods], w)
    # A two-way regression of the levels on the treatment is moved by mean(d × levels) / mean(d²).
    unit_levels = group_means(units, levels, w)
    moved = mean(d * unit_levels, w) ** 2 * sample.n > _MOST_MOVED**2 * variance(noise, w) * mean(d * d, w)
    return not moved and variance(levels, w) < _MOST_BETWEEN_UNITS * variance(noise, w)


def unit_level_controls(x: Floats, peers: Ints) -> Mask:
    """Which controls describe a whole unit in a period. `peers` gives each row one fixed row of its unit and period."""
    count = len(np.unique(peers))

    def is_unit_level(column: Floats) -> bool:
        gaps = column - column[peers]
        if gaps.any() and mean(gaps**2) / 2 > _MOST_VARIANCE_WITHIN * variance(column):
            return False
        return len(np.unique(peers[gaps != 0])) <= (1 - _MOSTLY_CONSTANT) * count

    return np.array([is_unit_level(column) for column in x.T], bool)


def make_up_changes(sample: Sample, tested: Mask, units: Ints, periods: Ints, cohorts: Ints) -> bool:
    """Whether any tested control's mean or spread differs between a cohort's periods by more than chance."""
    cohort_periods, w = intersection(cohorts, periods), sample.weights
    df, spare = int(cohort_periods.max()) + 1 - len(np.unique(cohorts)), max(sample.n - int(units.max()) - 1, 1)
    p_values = []
    for column in (sample.x[:, place] for place in np.flatnonzero(tested)):
        centred = within(column, [units], w)
        for values in (centred, within(centred**2, [units], w)):
            if spread := mean(values**2 * (1.0 if w is None else w), w):
                between = mean(group_means(cohort_periods, values, w) ** 2, w)
                p_values.append(f_survival(between / spread * spare / df, df, spare))
    return bool(p_values) and min(p_values) * len(p_values) < _MAKE_UP_LEVEL


def unit_levels(sample: Sample, units: Ints, periods: Ints, cohorts: Ints) -> Floats:
    """For each row, a first guess at the level of its unit in its period, net of the controls."""
    effects = tuple(FixedEffect("", codes, ()) for codes in (units, intersection(cohorts, periods)))
    return pilot_effects(replace(sample, fixed_effects=effects), sample.y[:, None])[:, 0]
