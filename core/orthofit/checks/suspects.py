"""Finding the rows, or the cluster, that may be carrying a whole estimate."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.data.sample import Sample
from orthofit.engine.estimation import Estimation
from orthofit.numerics.averages import totals

MOST_IN_ROW, MOST_IN_CLUSTER = 0.99, 0.9
"""A unit with a larger share of what the controls leave of a treatment is the whole comparison."""

_MOST_FAR_ROWS = 5
_GAP = 3.0
"""Wild values lie this many times further from the centre than any other."""

_FEWEST_ROWS = 30
"""Among fewer, one ordinary row can hold half of a sum of squares."""


@dataclass(frozen=True, eq=False)
class Suspects:
    rows: Ints
    column: str
    """Where they stand out."""
    decisive: bool = False
    """Whether next to nothing would be left of the comparison without them."""


def far_rows(estimation: Estimation) -> list[Suspects]:
    """Rows that dominate a treatment, what the controls leave of it or, for a learner with no bounds, a control."""
    sample, spec, found = estimation.sample, estimation.spec, []
    for name, squares in _squared_residuals(estimation):
        row, total = int(squares.argmax()), squares.sum()
        if squares[row] > total * (0.5 if sample.n >= _FEWEST_ROWS else MOST_IN_ROW):
            found.append(Suspects(np.array([row]), name, bool(squares[row] > MOST_IN_ROW * total)))
    columns = [
        (variable, values)
        for _, _, variable, values in sample.observed("treatment", "instrument")
        if variable.level is None
    ]
    if not (spec.outcome_learner.adaptive and spec.treatment_learner.adaptive):
        columns += [(sample.controls[place], sample.x[:, place]) for place in _far_reaching(sample)]
    wild = [Suspects(rows, each.name) for each, values in columns if len(rows := _wild(values, sample.weights))]
    if estimation.weighs_by_propensity:
        wild += _far_and_heavy(estimation)
    # A far residual is only the symptom where the same row has a wild cell.
    causes = {int(row): each.column for each in wild for row in each.rows}
    found = [replace(each, column=causes.get(int(each.rows[0]), each.column)) for each in found]
    return [*found, *wild[:_MOST_FAR_ROWS]]


def _far_and_heavy(estimation: Estimation) -> Iterator[Suspects]:
    """A row far out in a control gets an extreme propensity, which multiplies a residual that is large already."""
    sample, squares = estimation.sample, estimation.solved[0].influence[:, 0] ** 2
    row = np.array([squares.argmax()])
    if squares.max() > squares.sum() / 2:
        for place in np.flatnonzero((sample.x[row] == sample.control_ranges).any(axis=0)):
            if row[0] in _wild(sample.x[:, place], sample.weights, share=0.0):
                yield Suspects(row, sample.controls[place].name)


def dominant_cluster(estimation: Estimation) -> tuple[int, float, str] | None:
    """Its code, its share, and the column."""
    clusters = estimation.sample.clusters
    if clusters is None:
        return None
    for name, squares in _squared_residuals(estimation):
        shares = totals(clusters, squares) / (squares.sum() or 1.0)
        if shares.max() > MOST_IN_CLUSTER:
            return int(shares.argmax()), float(shares.max()), name
    return None


def _squared_residuals(estimation: Estimation) -> Iterator[tuple[str, Floats]]:
    for key, nuisance in estimation.nuisances.items():
        if key.role != "outcome" and nuisance.among is None:
            squares = (nuisance.target - estimation.fitted[0][key]) ** 2
            yield nuisance.label, squares * estimation.sample.row_weights


def _far_reaching(sample: Sample) -> Ints:
    """A cheap first look: the controls whose range is long beside the spread of a few rows."""
    few = np.sort(sample.x[:: max(1, sample.n // 50)], axis=0)
    spread = few[-1 - len(few) // 10] - few[len(few) // 10]
    return np.flatnonzero(np.ptp(sample.control_ranges, axis=0) > np.sqrt(sample.n) / 12 * spread + 2 * spread)


def _wild(values: Floats, weights: Floats | None, share: float = 0.5) -> Ints:
    """A few rows that lie well beyond all others, and hold over that share of the column's variance."""
    none = np.empty(0, np.intp)
    if len(values) < _FEWEST_ROWS:
        return none
    squares = (values - np.median(values[:: max(1, len(values) // 200)])) ** 2
    if weights is not None:
        squares *= weights > 0
    least = share * squares.sum()
    if squares.max() < least / _MOST_FAR_ROWS:
        return none
    top = np.argpartition(-squares, _MOST_FAR_ROWS)[: _MOST_FAR_ROWS + 1]
    top = top[np.argsort(-squares[top])]
    sizes = squares[top]
    # Where all other rows are alike, the column is a rare indicator and its few rows are what it is for.
    ends = np.flatnonzero((sizes[:-1] > _GAP**2 * sizes[1:]) & (sizes[1:] > 0) & (sizes[:-1].cumsum() > least))
    return top[: ends[-1] + 1] if len(ends) else none
