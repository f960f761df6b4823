"""Dependence between rows that stand next to each other in the table."""

from collections.abc import Iterator

import numpy as np

from orthofit.arrays import Floats, Mask
from orthofit.data.column import Column
from orthofit.data.column_names import TIME, suggests
from orthofit.data.sample import Sample
from orthofit.engine.estimation import Estimation
from orthofit.errors import Finding, Fix

_SMALL_LEVEL = 10
"""Taking out the mean of fewer rows than this ties them together noticeably."""

_LARGEST_GROUP = 12
_FEWEST_GROUPS = 20
_MOST_COLUMNS = 200

_CLEAR_BY_COLUMN, _CLEAR_BY_PLACE = 1.5, 2.75
"""The z-statistics that show a break between groups. Less is needed where a column already marks small groups."""


def serial_dependence(estimation: Estimation) -> Iterator[Finding]:
    influence = estimation.solved[0].influence[:, 0]
    influence = influence / (np.abs(influence).max() or 1.0)
    products = influence[1:] * influence[:-1]
    # Comparing within a small block, such as a pair, makes its rows alike, and the standard errors allow for that.
    for effect in estimation.sample.fixed_effects:
        if estimation.sample.n < _SMALL_LEVEL * (effect.codes.max() + 1):
            products *= effect.codes[1:] != effect.codes[:-1]
    total, size = products.sum(), influence @ influence
    if total <= max(0.1 * size, 3.5 * np.sqrt(products @ products)):
        return
    # Sorting by the outcome makes neighbours alike without making them dependent.
    steps = np.sign(np.diff(estimation.sample.y))
    if not abs(steps.sum()) < 0.8 * np.count_nonzero(steps) > 20:
        return
    yield _small_groups(estimation.sample, influence) or Finding(
        "serial_dependence",
        "warning",
        f"Neighbouring rows pull the estimate the same way (correlation {total / size:.2f}), so the interval is "
        "probably too narrow.",
        "If the rows are the periods of one series, name the time, which gives Newey–West errors. If they are sorted "
        "into groups, cluster by the group.",
    )


def _small_groups(sample: Sample, influence: Floats) -> Finding | None:
    """Couples, twins or households, whose likeness ends where the next group begins. That of a series runs on."""
    # A few large products would drown the pattern.
    tamed = np.sign(influence) * np.sqrt(np.abs(influence))
    products = tamed[1:] * tamed[:-1]
    by_column = [(_break(products, together), column) for column, together in _runs(sample)]
    clear = [(_labels_runs(column), z, column.name) for z, column in by_column if z > _CLEAR_BY_COLUMN]
    if clear and (best := max(clear))[0]:
        name = best[2]
        fix = Fix(f"Cluster by '{name}'", settings=(("roles.cluster", name), ("vcov", None)))
        return _grouped(f"Rows with the same '{name}'", f"Cluster by '{name}'.", fix)
    places = np.arange(sample.n) if sample.rows is None else sample.rows
    by_place = (_break(products, np.diff(places // size) == 0) for size in range(2, _LARGEST_GROUP // 2 + 1))
    if max(*by_place, *(z for _, z, _ in clear)) > _CLEAR_BY_PLACE:
        return _grouped(
            "Small groups of neighbouring rows, such as couples or households,",
            "Cluster by a column that identifies the group, adding one to the data if there is none.",
        )
    return None


def _grouped(who: str, advice: str, *fixes: Fix) -> Finding:
    message = f"{who} pull the estimate the same way, so the interval is probably too narrow."
    return Finding("grouped_neighbours", "warning", message, advice, fixes)


def _runs(sample: Sample) -> Iterator[tuple[Column, Mask]]:
    """The columns that stay the same over short runs of rows, each with whether a row is in the run of the next."""
    columns = [each if sample.rows is None else each.take(sample.rows) for each in sample.columns[:_MOST_COLUMNS]]
    if sample.rows is None:
        controls = zip(sample.controls[:_MOST_COLUMNS], sample.x.T, strict=False)
        columns += [Column(each.name, "number", values) for each, values in controls if each.level is None]
    for column in columns:
        together = np.diff(column.values) == 0
        if np.count_nonzero(~together) * _LARGEST_GROUP >= sample.n and not suggests(column.name, TIME):
            yield column, together


def _labels_runs(column: Column) -> bool:
    """Whether each run has a value of its own."""
    is_complete = not column.missing.any()
    return is_complete and len(np.unique(column.values)) == np.count_nonzero(np.diff(column.values)) + 1


def _break(products: Floats, together: Mask) -> float:
    """The z-statistic for neighbours being more alike within groups than across; 0 unless they are twice as alike."""
    within, across = products[together], products[~together]
    if min(len(within), len(across)) < _FEWEST_GROUPS or across.mean() > within.mean() / 2:
        return 0.0
    return float((within.mean() - across.mean()) / (products.std() * np.sqrt(1 / len(within) + 1 / len(across))))
