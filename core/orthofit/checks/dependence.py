"""Dependence between rows that the standard errors were not told of."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.checks.neighbours import serial_dependence
from orthofit.checks.sample_findings import row_hashes
from orthofit.data.column import Column
from orthofit.data.sample import Sample
from orthofit.engine.estimation import Estimation
from orthofit.errors import Finding, Fix
from orthofit.numerics.averages import totals

_FEWEST_GROUPS = 10
"""Fewer are usually kinds of row, whose effects may differ, and not a sample of groups."""

_MOST_COLUMNS = 200
_MOST_SORTED = 100_000
"""Among more rows, only whole numbers and categories are tried, since those need no sorting."""

_LEAST_INFLATION = 1.4
"""Of the variance. Less than this costs an interval under five points of coverage."""

_PATTERN = 0.25
"""A correlation between neighbouring groups that independent groups seldom reach."""

_CLEAR = 4.0
"""A z-statistic that chance will not give, even among hundreds of columns."""


@dataclass(frozen=True, eq=False)
class _Grouping:
    name: str
    codes: Ints
    """For each unit: a row or, if there are any, a cluster."""
    ordered: bool
    is_control: bool

    @property
    def fix(self) -> Fix:
        return Fix(f"Cluster by '{self.name}'", settings=(("roles.cluster", self.name), ("vcov", None)))


def dependence(estimation: Estimation) -> Iterator[Finding]:
    if estimation.covariance.kind == "newey_west":
        return
    sample = estimation.sample
    groupings = _groupings(sample)
    found = treated_in_groups(sample, groupings) or _correlated_groups(estimation, groupings)
    yield from [found] if found else serial_dependence(estimation) if estimation.covariance.clusters is None else ()


def undeclared_clusters(estimation: Estimation) -> Iterator[Finding]:
    """Only the search for larger groups, for a model whose treatment is given to its clusters by design."""
    sample = estimation.sample
    if sample.clustering and (found := _correlated_groups(estimation, _groupings(sample))):
        yield found


def treated_in_groups(sample: Sample, groupings: list[_Grouping] | None = None) -> Finding | None:
    """A column, or the controls together, within whose groups everyone has the same treatment."""
    if sample.clustering:
        return None
    _, _, variable, values = sample.observed("instrument", "treatment")[0]
    groupings = _groupings(sample) if groupings is None else groupings
    alike = [each for each in groupings if _decides(each, values)]
    # A column that only labels the groups is the natural thing to cluster by, and the coarsest is the safest.
    chosen = min(alike, key=lambda each: (each.is_control, each.codes.max()), default=None)
    if chosen is None and not _controls_decide(sample, values):
        return None
    who = (
        f"each of the {chosen.codes.max() + 1:,} groups of '{chosen.name}'"
        if chosen
        else "rows with identical controls"
    )
    return Finding(
        "treated_in_groups",
        "warning",
        f"'{variable.name}' never varies within {who}, so it seems to have been given to whole groups. Taken as "
        "independent rows, they give too narrow an interval, and a learner can memorise them.",
        f"Cluster by '{chosen.name}'." if chosen else "Cluster by whatever identifies the group.",
        (chosen.fix,) if chosen else (),
    )


def _of_each_group(codes: Ints, values: Floats) -> Floats | None:
    """Each group's one value; None if the values vary within any group."""
    of_group = np.empty(codes.max() + 1)
    of_group[codes] = values
    return of_group if (of_group[codes] == values).all() else None


def _decides(grouping: _Grouping, values: Floats) -> bool:
    if (of_group := _of_each_group(grouping.codes, values)) is None:
        return False
    counts = np.unique(values, return_counts=True)[1]
    mixed_by_chance = (len(values) - len(of_group)) * (1 - ((counts / len(values)) ** 2).sum())
    # A recoding of the treatment, or the score whose threshold defines it, is no set of groups.
    recoding = not grouping.is_control and len(of_group) < 2 * len(counts)
    threshold = grouping.ordered and np.count_nonzero(np.diff(of_group)) < 3
    return bool(mixed_by_chance >= 15 and not recoding and not threshold)


def _controls_decide(sample: Sample, values: Floats) -> bool:
    if sample.n > _MOST_SORTED or not sample.controls or not _repeats(sample.x[:, 0]):
        return False
    codes = np.unique(row_hashes(sample.x), return_inverse=True)[1]
    return _is_grouped(codes) and _decides(_Grouping("", codes, False, True), values)


def _correlated_groups(estimation: Estimation, groupings: list[_Grouping]) -> Finding | None:
    clusters, found = estimation.sample.clusters, []
    # Small blocks tie their rows' residuals together, which the standard errors allow for already.
    allowed = 1 - estimation.covariance.absorbed / estimation.covariance.n if estimation.sample.blocks else 1.0
    for influence in _noise(estimation).T if groupings else ():
        by_unit = influence if clusters is None else totals(clusters, influence)
        found += [(allowed * _inflation(each, by_unit), each) for each in groupings]
    largest = max((inflation for inflation, _ in found), default=0.0)
    if largest < _LEAST_INFLATION:
        return None
    near = [(inflation, each) for inflation, each in found if inflation >= max(0.8 * largest, _LEAST_INFLATION)]
    inflation, chosen = max(near, key=lambda pair: (not pair[1].is_control, pair[0]))
    return Finding(
        "undeclared_clusters",
        "warning",
        f"Rows with the same '{chosen.name}' pull the estimate the same way. Allowing for that would make the standard "
        f"error about {np.sqrt(inflation):.1f} times as large.",
        f"Cluster by '{chosen.name}' if its {chosen.codes.max() + 1:,} groups were sampled, treated or followed "
        "as units.",
        (chosen.fix,),
    )


def _noise(estimation: Estimation) -> Floats:
    """The influence values, without the part that only reflects how effects differ, where the model separates it."""
    solved = estimation.solved[0]
    if solved.solutions[0].score.outcome_weights is None or not estimation.weighs_by_propensity:
        return solved.influence
    return solved.outcome_loadings * estimation.noise[:, None]


def _inflation(grouping: _Grouping, influence: Floats) -> float:
    """The clustered variance over the unclustered one; 0 unless it is clearly above 1."""
    codes, sizes = grouping.codes, totals(grouping.codes, None)
    influence = influence / (np.abs(influence).max() or 1.0)
    if grouping.ordered:
        # An effect that varies with a number is no dependence. Along a control it may jump; elsewhere it is smooth.
        sums = totals(codes, influence)
        if grouping.is_control and sums[1:] @ sums[:-1] > _PATTERN * (sums @ sums):
            return 0.0
        trend = np.vander((sizes.cumsum() - sizes / 2) / len(codes), 4)
        root = np.sqrt(sizes)
        influence = (
            influence - (trend @ np.linalg.lstsq(trend * root[:, None], totals(codes, influence) / root)[0])[codes]
        )
    sums, squares = totals(codes, influence), totals(codes, influence**2)
    pairs = squares @ squares - (influence**4).sum()
    if pairs <= 0:
        return 0.0
    # The ratio is close to a χ² over its degrees of freedom, whose cube root is close to normal.
    ratio, spread = sums @ sums / squares.sum(), 2 / 9 * pairs / squares.sum() ** 2
    return float(ratio) if ratio ** (1 / 3) - 1 + spread > _CLEAR * np.sqrt(spread) else 0.0


def _groupings(sample: Sample) -> list[_Grouping]:
    controls = sample.control_names
    rows = slice(None) if sample.rows is None else sample.rows
    declared = [sample.sampling.weights_name, *(each.name for each in sample.sampling.clusterings)]
    columns = sorted(sample.columns, key=lambda column: column.name not in controls)[:_MOST_COLUMNS]
    columns = [Column(each.name, each.kind, each.values[rows]) for each in columns if each.name not in declared]
    if sample.rows is None:
        few = np.sort(sample.x[_some_rows(sample.n), :_MOST_COLUMNS], axis=0)
        tied = np.flatnonzero((few[1:] == few[:-1]).any(axis=0))
        columns += [Column(sample.controls[at].name, "number", sample.x[:, at]) for at in tied]
    found = ((column, _group_codes(column, sample.clusters)) for column in columns)
    return [
        _Grouping(column.name, codes, column.kind != "category", column.name in controls)
        for column, codes in found
        if codes is not None and _is_grouped(codes)
    ]


def _some_rows(n: int) -> Ints:
    """Enough that some are bound to share a group, however small the groups are."""
    return np.unique(np.random.default_rng(0).integers(n, size=int(5 * np.sqrt(n))))


def _repeats(values: Floats) -> bool:
    few = values[_some_rows(len(values))]
    return len(np.unique(few)) < len(few)


def _group_codes(column: Column, clusters: Ints | None) -> Ints | None:
    """None unless the column is complete, repeats its values, and keeps any clusters whole."""
    values = column.values
    if clusters is None and len(values) > _MOST_SORTED and (values[:100] != np.floor(values[:100])).any():
        return None
    if not _repeats(values) or np.isnan(values).any():
        return None
    if clusters is not None:
        if (of_cluster := _of_each_group(clusters, values)) is None:
            return None
        values = of_cluster
    low, high = values.min(), values.max()
    if high < low + 10 * len(values) and (values == np.floor(values)).all():
        places = (values - low).astype(np.intp)
        return (np.cumsum(np.bincount(places) > 0) - 1)[places]
    return np.unique(values, return_inverse=True)[1] if len(values) <= _MOST_SORTED else None


def _is_grouped(codes: Ints) -> bool:
    sizes = np.bincount(codes)
    return bool(_FEWEST_GROUPS <= len(sizes) <= len(codes) / 1.5 and sizes.max() < len(codes) / 3)
