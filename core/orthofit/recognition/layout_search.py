"""Finding a unit and a time: two columns that identify the rows, or whose cells each have one treatment."""

from collections.abc import Iterator
from itertools import groupby, islice

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.data import column_names as names
from orthofit.data.column import Column
from orthofit.data.copies import copied_rows
from orthofit.numerics.averages import is_nested
from orthofit.recognition.layout import Layout
from orthofit.recognition.pairs import (
    Pairs,
    always_agree,
    chance_of_match,
    count_of_pairs,
    differing,
    ever_agree,
    pairs_sharing,
)
from orthofit.recognition.scan import Scan, once
from orthofit.recognition.times import Evidence, Time, columns_of_times, times_in
from orthofit.recognition.visits import visits_in
from orthofit.sampling.groups import dense_ranks

_MOST_STRAYS = 0.12
"""The share of rows that may repeat a unit and period with other values."""

_ROWS_PER_UNIT = 1.4
"""With fewer, most units are seen once, and comparing within units would leave most of the data out."""

_LEAST_FILLED = 0.25
"""Of all pairs of a unit and a period. Along a bare counter, a sparser table is no evidence of a panel."""

_FEWEST_UNNAMED_UNITS = 8
_MOST_VERIFIED = 25
_SCREENED = 3000


@once
def layout_of(scan: Scan) -> Layout | None:
    """The unit and the time that the user named, or else the likeliest ones."""
    times, stated = times_in(scan), scan.named(scan.roles.unit)
    if scan.roles.time and stated:
        layouts = (Layout(scan, stated, time, True) for time in times if time.evidence)
        return next(filter(_identifies_rows, layouts), None) or Layout(scan, stated, times[0], False)
    units = [stated] if stated else [each.column for each in scan.labels]
    if not (times and units):
        return None
    found = next(filter(_identifies_rows, islice(_identifying(scan, units, times), 3)), None)
    if not found and (visits := visits_in(scan)):
        found = next(filter(_identifies_rows, [Layout(scan, *visits, True)]), None)
    return found or _with_one_treatment_each(scan, units, times)


def layout_along_treatment(scan: Scan) -> Layout | None:
    """Units that have each value of the treatment once because it is the time itself, such as the day of a trial."""
    if not (names.suggests(scan.treatment.name, names.TIME) and scan.labels):
        return None
    units = [each.column for each in scan.labels if each.label_rank]
    layouts = _identifying(scan, units, [Time(scan, (scan.treatment,), Evidence.NAMED)])
    return next(filter(_identifies_rows, islice(layouts, 3)), None)


def _identifying(scan: Scan, units: list[Column], times: list[Time]) -> Iterator[Layout]:
    """Pairs of columns that repeat together far less often than chance would have it, with the clearest first."""
    # With a row for each row of the table, the pairs are gathered from memory that lies together.
    sampled = np.array([_ranked(scan, time)[0][:_SCREENED] for time in times], np.int32).T.copy()
    chances = np.array([count_of_pairs(each) for each in sampled.T]) / (len(sampled) * (len(sampled) - 1) / 2)
    sampled = np.where(sampled < 0, -1 - np.arange(len(sampled), dtype=np.int32)[:, None], sampled)  # No gaps match.
    screened = []
    for unit in units:
        first, second = _screened_pairs(scan, unit)
        expected = len(first) * chances
        found = (sampled.take(first, axis=0) == sampled.take(second, axis=0)).sum(axis=0, dtype=np.int16)
        passing = np.flatnonzero(found <= 0.7 * expected)
        screened += [(found[at] / (expected[at] + 1), unit, times[at]) for at in passing if _suits(unit, times[at])]
    screened.sort(key=lambda each: (not each[2].evidence, each[0]))
    pairs = [(unit, time) for _, unit, time in screened[: _MOST_VERIFIED * len(units[:4])]]

    def preference(entry: tuple[float, Column, Time]) -> tuple[float, ...]:
        clarity, unit, time = entry
        rank = scan.glances[unit].label_rank if unit in scan.glances else 0
        # Of two bare counters, the time is the shorter.
        shorter = 0 if time.evidence else scan.glances[unit].distinct >= len(np.unique(time.sampled[:300]))
        return time.evidence, shorter, -len(time.columns), min(rank, 1), clarity, rank

    # Bare counters are many, and are only scored if no better time will do.
    for _, alike in groupby(pairs, key=lambda pair: bool(pair[1].evidence)):
        scored = [(_clarity(scan, unit, time), unit, time) for unit, time in alike]
        for _, unit, time in sorted((each for each in scored if each[0] > 0), key=preference, reverse=True):
            yield Layout(scan, unit, time, True)


def _screened_pairs(scan: Scan, unit: Column) -> Pairs:
    return scan.remembered(("pairs", unit), lambda: pairs_sharing(scan.sampled(unit)[:_SCREENED]))


def _suits(unit: Column, time: Time) -> bool:
    """Whether the column could be the unit beside that time, as a month beside a year could not."""
    scan = time.scan
    if unit in time.columns:
        return False
    if len(time.columns) > 1 and always_agree(_screened_pairs(scan, unit), scan.sampled(time.columns[0])):
        return False  # A year that never changes within a unit, such as that of its founding, is no part of the time.
    if scan.roles.unit:
        return True
    if unit in columns_of_times(scan) and not names.suggests(unit.name, names.IDENTIFIER):
        return False
    glance = scan.glances[unit]
    return bool(time.evidence) or (glance.is_whole and glance.distinct >= _FEWEST_UNNAMED_UNITS)


def _ranked(scan: Scan, source: Column | Time) -> tuple[Ints, float]:
    """The sampled rows' codes, and the number of pairs that share one. Each column is tried with many others."""
    if (key := (_ranked, source)) not in scan.cache:
        codes = dense_ranks(source.sampled if isinstance(source, Time) else scan.sampled(source))
        scan.cache[key] = codes, count_of_pairs(codes)
    return scan.cache[key]


def _clarity(scan: Scan, unit: Column, time: Time) -> float:
    """The repeats that chance would give among the sampled rows, less a penalty for each real one. 0 if unclear."""
    units, same_unit = _ranked(scan, unit)
    periods, same_period = _ranked(scan, time)
    all_pairs = len(units) * (len(units) - 1) / 2
    expected = same_unit * same_period / all_pairs
    margin = 2.5 if scan.roles.unit or scan.roles.time else 3.0 if time.evidence else 3.5
    if np.sqrt(expected) < margin:
        return 0.0
    cells = np.where((units < 0) | (periods < 0), np.nan, units * (periods.max() + 1) + periods)
    (first, second), repeats = pairs_sharing(cells), count_of_pairs(dense_ranks(cells))
    # An exact copy says nothing against the pair, unless the columns have so few values that rows match by chance.
    for column in [scan.outcome, *scan.assigned, *list(scan.glances)[:12]] if len(first) else ():
        if column in scan.glances and not scan.glances[column].repeats and column.kind == "number":
            continue
        values = scan.sampled(column)
        if not always_agree((first, second), values):
            differs = np.abs(values[first] - values[second]) > 0
            found = repeats * float(differs.mean()) / max(1 - _ranked(scan, column)[1] / all_pairs, 0.05)
            break
    else:
        found = 0.0
    is_clear = found <= 0.45 * expected and np.sqrt(expected) - np.sqrt(found) >= margin
    return max(expected - 4 * repeats, 1e-3 * expected) if is_clear else 0.0


def _identifies_rows(layout: Layout) -> bool:
    """Whether, in all the rows, units recur and nearly every one has at most one row in a period."""
    if layout.time.periods is None and len(layout.time.columns) > 1:
        return False
    n, scan = len(layout.units), layout.scan
    repeats = n - layout.n_cells
    if n - repeats < _ROWS_PER_UNIT * layout.n_units:
        return False
    if not layout.time.evidence and n < _LEAST_FILLED * layout.n_units * layout.n_periods:
        return False
    if repeats > _MOST_STRAYS * n:
        repeats -= int(copied_rows(scan.table.columns, scan.rows).sum())
    return bool(repeats <= _MOST_STRAYS * n)


def _with_one_treatment_each(scan: Scan, units: list[Column], times: list[Time]) -> Layout | None:
    """Repeated cross-sections: the treatment is set by the group and the period together, and by neither alone."""
    assigned = scan.assigned[0]
    values = scan.sampled(assigned, _SCREENED)
    mixed = 1 - chance_of_match(values)
    if mixed == 1 or not mixed:
        return None
    varying = {unit: pairs for unit in units if len((pairs := differing(_screened_pairs(scan, unit), values))[0])}
    found = []
    for time in times[:4] if times[0].evidence else times[:8]:
        periods = time.sampled[:_SCREENED]
        in_one_period = differing(pairs_sharing(periods), values)
        for unit, in_one_unit in varying.items() if len(in_one_period[0]) else ():
            groups = scan.sampled(unit)[:_SCREENED]
            if ever_agree(in_one_unit, periods) or ever_agree(in_one_period, groups) or not _suits(unit, time):
                continue
            same_cell = pairs_sharing(groups * (np.nanmax(np.abs(periods)) * 2 + 1) + periods)
            if len(same_cell[0]) * mixed >= 20 and always_agree(same_cell, values) and not _scales(groups, values):
                found.append(Layout(scan, unit, time, False))
    for layout in sorted(found, key=_preference_among_cells)[:3]:
        is_full = layout.n_cells >= _ROWS_PER_UNIT * layout.n_units
        if is_full and is_nested(layout.cells, layout.values(assigned)):
            return layout
    return None


def _scales(groups: Floats, values: Floats) -> bool:
    """Whether an amount is the column itself times a flag, as schooling × year is. The column then names no groups."""
    given = (values != 0) & ~np.isnan(groups)
    if len(np.unique(values[given])) < 3 or not np.ptp(groups[given]):
        return False
    return bool(abs(np.corrcoef(groups[given], values[given])[0, 1]) > 0.99)


def _preference_among_cells(layout: Layout) -> tuple[float, ...]:
    """The treatment was given to the coarsest real groups. A flag for the treated group is only the last resort."""
    scan = layout.scan
    glance = scan.glances.get(layout.unit)
    distinct, rank = (glance.distinct, glance.label_rank) if glance else (0, 0)
    periods = len(np.unique(layout.time.sampled))
    return -layout.time.evidence, not rank, distinct < 5, len(layout.time.columns), -periods, rank < 2, distinct
