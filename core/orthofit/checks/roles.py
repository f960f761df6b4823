"""Refusals that need no fit: columns that are constant, too thin, or functions of one another."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.checks.determined import NOTHING_LEFT, determined_by_controls, determined_by_effects
from orthofit.data.sample import Observed, Sample
from orthofit.errors import NotEstimableError, counted, quoted, removal
from orthofit.learners.linear.moments import moments_of, take_rows
from orthofit.learners.linear.system import EPSILON, System
from orthofit.numerics.absorption import within

LEAST_IN_ARM = 10
_EXACT = 1e-7
"""The share of variance that rounding in a saved file can leave in an exact relation."""


def check_roles(sample: Sample) -> None:
    sample = sample.without_past()  # A rising series is a function of its own lag, and a step is one of the trend.
    rows = np.flatnonzero(sample.row_weights)
    columns = sample.observed()
    for column in columns:
        _check_varies(sample, column, column.values if sample.weights is None else column.values[rows])
    _check_reference_levels(sample, rows)
    # An exact relation holds in any subset of rows, so a small one clears ordinary data cheaply.
    few = rows[np.linspace(0, len(rows) - 1, min(len(rows), sample.x.shape[1] + 60)).astype(np.intp)]
    suspect = any(np.ptp(column.values[few]) == 0 for column in columns) or _relation(sample, columns, few, True)
    if suspect and (refusal := _relation(sample, columns, rows, False)):
        raise refusal
    if sample.fixed_effects and not _clear_within_some(sample):
        _check_within(sample, columns, rows)


def check_clusters_vary(sample: Sample) -> None:
    """Refuse a treatment or instrument that is constant but for one cluster."""
    clustering = sample.clustering
    if clustering is None or len(clustering.labels) < 3:
        return
    counted = slice(None) if sample.weights is None else sample.weights > 0
    clusters = clustering.codes[counted]
    firsts = np.unique(clusters, return_index=True)[1][:3]
    for _, _, variable, values in sample.observed("treatment", "instrument"):
        odd = clusters[values[counted] != np.median(values[counted][firsts])]
        if len(odd) and not np.ptp(odd):
            raise NotEstimableError(
                f"The estimate would rest on one cluster: outside {clustering.described(odd[0])}, "
                f"'{variable.name}' is the same in every row, so there is no estimate without it. Its effect cannot be "
                "told from whatever else sets that cluster apart. Use data with at least two such clusters."
            )


def _clear_within_some(sample: Sample) -> bool:
    """An exact relation holds among any of the units, so some of them clear a huge sample cheaply."""
    if sample.some_units.all():
        return False
    some = sample.dropping(~sample.some_units)
    rows = np.flatnonzero(some.row_weights)
    with suppress(NotEstimableError):
        if len(rows) and all(np.ptp(each.values[rows]) for each in some.observed()):
            _check_within(some, some.observed(), rows)
            return True
    return False


def _check_within(sample: Sample, columns: list[Observed], rows: Ints) -> None:
    """The same questions, of what the fixed effects leave."""
    left = [column._replace(values=sample.within(column.values)) for column in columns]
    for column, rest in zip(columns, left, strict=True):
        least = _EXACT * column.values[rows].var()
        if rest.values[rows].var() < least:
            alone = (
                each
                for each in sample.fixed_effects
                if within(column.values, [each.codes], sample.weights)[rows].var() < least
            )
            raise determined_by_effects(sample, column, next(alone, None))
    levels = sum(len(np.unique(effect.codes[rows])) for effect in sample.fixed_effects)
    if len(rows) - levels > sample.x.shape[1] + 10:
        x = sample.within(sample.x)
        x *= x[rows].std(axis=0) > 1e-9 * np.ptp(sample.control_ranges, axis=0)
        if refusal := _linear_relation(replace(sample, x=x), left, rows):
            raise refusal


def _where_else(sample: Sample, column: Observed) -> str:
    """A treatment is often marked only where it was given."""
    source = sample.table.find(column.variable.source) if sample.table else None
    if source and source.has_gaps and column.role != "outcome":
        blanks = counted(int(source.missing.sum()), "row")
        return f"It is blank in {blanks}, which are left out. If a blank means none, write 0 or 'No' there."
    return "Choose a column that varies, or check any row filters."


def _check_varies(sample: Sample, column: Observed, values: Floats) -> None:
    low, high = values.min(), values.max()
    if high - low <= 4 * EPSILON * max(abs(low), abs(high)):
        raise NotEstimableError(
            f"The {column} is constant in the {counted(len(values), 'row')} analysed, {NOTHING_LEFT[column.role]}. "
            f"{_where_else(sample, column)}"
        )
    in_high, in_low = np.count_nonzero(values == high), np.count_nonzero(values == low)
    if column.role != "outcome" and in_high + in_low == len(values):
        _check_arm(str(column), column.variable.level, int(in_high))
        _check_arm(str(column), column.variable.reference, int(in_low))


def _check_reference_levels(sample: Sample, rows: Ints) -> None:
    """A treatment with several levels has one arm that no indicator stands for."""
    for source, reference in {(each.source, each.reference) for each in sample.treatments}:
        places = [place for place, each in enumerate(sample.treatments) if each.source == source]
        if len(places) > 1 and reference is not None:
            _check_arm(f"treatment '{source}'", reference, len(rows) - int(sample.d[rows][:, places].sum()))


def _check_arm(column: str, level: str | None, count: int) -> None:
    if count < LEAST_IN_ARM:
        raise NotEstimableError(
            f"The {column} is {level} in only {counted(count, 'row')}, and each arm needs at least {LEAST_IN_ARM} "
            "for an interval to be trusted. Use more data, or merge or filter out rare levels."
        )


def _relation(sample: Sample, columns: list[Observed], rows: Ints, screening: bool) -> NotEstimableError | None:
    for column in columns:
        if culprits := _ordering_controls(sample.x, column.values, rows, screening):
            how = "a copy, a transformation or a threshold of"
            return determined_by_controls(sample, column, how, culprits)
    if culprits := _coarsening_controls(sample.x, columns[0].values, rows, screening):
        names = tuple(dict.fromkeys(sample.controls[place].source for place in culprits))
        return NotEstimableError(
            f"The control {quoted(names)} is a rounded or banded copy of the {columns[0]}, so adjusting for it would "
            "remove the effect itself. Remove that control.",
            [removal(*names)],
        )
    return _linear_relation(sample, columns, rows)


def _coarsening_controls(x: Floats, values: Floats, rows: Ints, screening: bool) -> list[int]:
    """The controls that are a step function of the values. Two levels may be kinds of row that never overlap."""
    ordered = rows[np.argsort(values[rows], kind="stable")]
    tied, found = np.diff(values[ordered]) == 0, []
    step = max(1, 2_000_000 // len(rows))
    for first in range(0, x.shape[1], step):
        steps = np.diff(take_rows(x[:, first : first + step], ordered), axis=0)
        monotone = ((steps >= 0).all(axis=0) | (steps <= 0).all(axis=0)) & ~steps[tied].any(axis=0)
        for place in np.flatnonzero(monotone & (np.count_nonzero(steps, axis=0) > 1)).tolist():
            longest = np.diff(np.flatnonzero(steps[:, place]), prepend=-1, append=len(rows) - 1).max()
            found += [first + place] if screening or len(rows) - longest >= LEAST_IN_ARM else []
    return found


def _ordering_controls(x: Floats, values: Floats, rows: Ints, screening: bool) -> list[int]:
    """The controls of which the values are a monotone function."""
    ordered = rows[np.argsort(values[rows], kind="stable")]
    starts = np.flatnonzero(np.diff(values[ordered], prepend=-np.inf))
    if len(rows) - np.diff(starts, append=len(rows)).max() < (1 if screening else LEAST_IN_ARM - 1):
        return []
    found = []
    step = max(1, 2_000_000 // len(rows))
    for first in range(0, x.shape[1], step):
        block = take_rows(x[:, first : first + step], ordered)
        lowest = highest = block
        if len(starts) < len(rows):
            lowest, highest = np.minimum.reduceat(block, starts), np.maximum.reduceat(block, starts)
        monotone = (highest[:-1] < lowest[1:]).all(axis=0) | (lowest[:-1] > highest[1:]).all(axis=0)
        found += (first + np.flatnonzero(monotone)).tolist()
    return found


def _linear_relation(sample: Sample, columns: list[Observed], rows: Ints) -> NotEstimableError | None:
    p = sample.x.shape[1]
    moments = moments_of(sample.x, np.column_stack([column.values for column in columns]), None, rows)
    system, raw = System(moments, p), moments.scatter[p:, p:] / moments.weight
    scale = np.sqrt(raw.diagonal())
    left = raw / np.outer(scale, scale)
    if refusal := _collinear(columns, left, ""):
        return refusal
    for column, covariance, size in zip(columns, system.covariance, scale, strict=True):
        if len(copies := np.flatnonzero((covariance / size) ** 2 > 1 - _EXACT)):
            return determined_by_controls(sample, column, "a copy of", copies.tolist())
    if system.count < system.p + 10:
        return None
    coefs = system.solve(0.0) / scale[:, None]
    left = left - coefs @ system.covariance.T / scale
    for column, share, coef in zip(columns, left.diagonal(), np.abs(coefs), strict=True):
        if share < _EXACT:
            culprits = np.flatnonzero(coef > 1e-3 * coef.max()).tolist()
            return determined_by_controls(sample, column, "a linear combination of", culprits)
    return _collinear(columns, left, ", together with the controls")


def _collinear(columns: list[Observed], products: Floats, given: str) -> NotEstimableError | None:
    places = range(len(columns))
    groups = [[place for place in places if columns[place].role == role] for role in ("treatment", "instrument")]
    with_outcome = [] if given else [[0, place] for place in places[1:]]
    for group in (group for group in groups + with_outcome if len(group) > 1):
        variances, axes = np.linalg.eigh(products[np.ix_(group, group)])
        if variances[0] < _EXACT:
            named = [f"the {columns[place]}" for place, load in zip(group, axes[:, 0], strict=True) if abs(load) > 1e-3]
            return NotEstimableError(
                f"These columns are collinear{given}: {' and '.join(named)}. One is a copy or a linear combination "
                "of the rest, so their parts cannot be told apart. Leave one out."
            )
    return None
