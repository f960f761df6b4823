"""Numeric controls that are really codes, such as regions 1 to 25, whose levels each have an effect of their own."""

import math

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.learners.auto.floors import FINE_FLOOR
from orthofit.learners.auto.orthogonal_basis import Rows

_SMOOTH_TERMS = 5
"""A quartic stands for what a smooth curve can follow. It has fewer terms than any code has levels."""

_LEAST_LEVELS, _MOST_LEVELS = 7, 100
"""The search for terms copes with fewer levels than the least. The most caps the size of the basis."""

_ROWS_PER_LEVEL = 6
"""With fewer rows to a level on average, a control is not tested. Chosen on the tuning designs."""

_MOST_CODES = 4
"""Caps the size of the basis."""

_PREVIEW_ROWS = 1000
"""Levels are first counted in so many rows, which rules out continuous controls cheaply."""

_LEAST_ROUGHNESS = 4
"""The lack of fit, in standard deviations, that marks a code. Chance seldom gives so much."""


def find_codes(rows: Rows, residuals: Floats, controls: int) -> dict[int, Floats]:
    """The levels of each control along which the residuals jump about by more than a smooth curve can follow."""
    ordered = np.sort(rows.variables[:controls, :_PREVIEW_ROWS], axis=1)
    seen = (ordered[:, 1:] != ordered[:, :-1]).sum(axis=1) + 1
    most = min(_MOST_LEVELS, rows.count // _ROWS_PER_LEVEL)
    found = []
    for control in np.flatnonzero((seen >= _LEAST_LEVELS) & (seen <= most)).tolist():
        levels, places = np.unique(rows.variables[control], return_inverse=True)
        if len(levels) <= most and (excess := _roughness(rows, residuals, levels, places)) > _LEAST_ROUGHNESS:
            found.append((excess, control, levels))
    return {control: levels for _, control, levels in sorted(found, reverse=True)[:_MOST_CODES]}


def _roughness(rows: Rows, residuals: Floats, levels: Floats, places: Ints) -> float:
    """A polynomial's lack of fit to the levels' means, in standard deviations of its χ², for the worst target."""
    sums = np.array([np.bincount(places, each * rows.root) for each in residuals])
    spreads = np.sqrt([np.bincount(places, (each * rows.root) ** 2) for each in residuals]) + FINE_FLOOR
    sizes, smooth = np.bincount(places, rows.root**2), np.vander(levels, _SMOOTH_TERMS)
    worst = 0.0
    for total, spread in zip(sums, spreads, strict=True):
        design = smooth * (sizes / spread)[:, None]
        left = total / spread - design @ np.linalg.lstsq(design, total / spread)[0]
        worst = max(worst, float(left @ left))
    freedom = len(levels) - _SMOOTH_TERMS
    return (worst - freedom) / math.sqrt(2 * freedom)


def indicators(codes: dict[int, Floats], variables: Floats) -> Floats:
    """A 0/1 feature for each level of each code."""
    return np.vstack([variables[:0], *(variables[control] == levels[:, None] for control, levels in codes.items())])
