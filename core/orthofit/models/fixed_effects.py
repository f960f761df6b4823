"""What the learners are given when units, such as firms or states, are absorbed as fixed effects.

Differences between units can dwarf those within them, and would drown the pattern that the learners are after. So a
pilot regression within units takes a first guess at each unit's effect, and the learners fit what it leaves. The guess
need not be good: whatever remains of the effects is taken out of the residuals afterwards.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.data.sample import Sample, Variable
from orthofit.numerics.averages import standardised, totals
from orthofit.numerics.products import dots, gram, row_chunks

_ROUNDING = 1e-9
_KNOTS = ((0.0,), (-1.0, 1.0), None, (-0.5, 0.5), (-1.8, 1.8))
"""Where the pilot may bend, in standard deviations, the most useful first. None stands for products of controls."""

_MOST_CURVES, _ROWS_PER_TERM, _MOST_CELLS = 120, 12, 10_000_000


def with_group_means(x: Floats, columns: Sequence[Floats], groups: Sequence[Ints], weights: Floats | None) -> Floats:
    """The matrix, then each column's mean within each set of groups, unless only rounding tells the groups apart."""
    sizes, means = [totals(codes, weights) for codes in groups], []
    for column in columns if groups else ():
        centred = column - column[0]
        span, weighted = np.ptp(centred), centred if weights is None else centred * weights
        own = [
            totals(codes, weighted) / np.where(size > 0, size, 1.0) for codes, size in zip(groups, sizes, strict=True)
        ]
        means += [(way, each) for way, each in enumerate(own) if np.ptp(each[sizes[way] > 0]) > _ROUNDING * span]
    if not means:
        return x
    wider = np.empty((len(x), x.shape[1] + len(means)), order="F")
    wider[:, : x.shape[1]] = x
    for place, (way, each) in enumerate(sorted(means, key=lambda item: item[0]), x.shape[1]):
        each.take(groups[way], out=wider[:, place], mode="clip")
    return wider


def with_level_indicators(sample: Sample, name: str, source: str, codes: Ints) -> Sample:
    """The sample with an indicator among its controls for each level but the first."""
    levels = np.arange(1, codes.max() + 1)
    added = (Variable(f"{name} (level {level})", source, str(level), "0") for level in levels)
    return replace(sample, x=np.column_stack([sample.x, codes[:, None] == levels]), controls=(*sample.controls, *added))


def varying_within(sample: Sample, columns: Floats) -> Floats:
    """The columns with the fixed effects taken out. One that those explain is exactly zero, not rounding error."""
    left = sample.within(columns)
    return left * (np.abs(left).max(axis=0) > _ROUNDING * np.ptp(columns, axis=0))


def pilot_effects(sample: Sample, targets: Floats, also: Sequence[Floats] = ()) -> Floats:
    """Rows × targets: the level effects in least squares on the fixed effects, curves of the controls and `also`."""
    spare = sample.n - sum(int(effect.codes.max()) for effect in sample.fixed_effects)
    lines = [*also, *sample.x.T] if sample.x.shape[1] < spare / 2 else [*also]
    room = min(_MOST_CURVES, spare // _ROWS_PER_TERM - len(lines), _MOST_CELLS // sample.n)
    terms = [*lines, *_curves(sample, room)]
    if terms:
        rows = slice(None) if sample.some_units.all() else sample.some_units
        some = sample.dropping(~sample.some_units)
        root = np.sqrt(some.row_weights)[:, None]
        left = varying_within(some, np.column_stack([term[rows] - term[0] for term in terms])) * root
        scale = np.sqrt((left**2).sum(axis=0))
        scale[scale == 0] = np.inf
        left /= scale
        pulls = dots(left.T, (some.within(targets[rows]) * root).T)
        slopes = np.linalg.solve(gram(left) + 1e-6 * np.eye(len(terms)), pulls).astype(float) / scale[:, None]
        targets = targets.copy()
        for chunk in row_chunks(sample.n, len(terms)):
            targets[chunk] -= dots(np.array([term[chunk] - term[0] for term in terms]).T, slopes.T)
    effects = targets - sample.within(targets)
    return effects - effects.mean(axis=0)


def _curves(sample: Sample, room: int) -> list[Floats]:
    """Whole families of shapes, as many as there is room for, so that the controls' order and signs cannot matter."""
    scores = (standardised(column) for column in sample.x.T if room > 0)
    numbers = [each for each in scores if ((each > each.min()) & (each < each.max())).any()]
    curves: list[Floats] = []
    for knots in _KNOTS:
        if knots is None and len(curves) + len(numbers) * (len(numbers) - 1) // 2 <= room:
            curves += [first * second for first, second in combinations(numbers, 2)]
        elif knots and len(curves) + len(numbers) * len(knots) <= room:
            curves += [np.abs(each - knot) for each in numbers for knot in knots]
    return curves
