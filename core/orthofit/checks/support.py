"""The refusal of an estimate that rests on one row or one cluster.

Leaving a unit out of the final score cannot undo what it did to the learners. So a suspect is left out of a whole new
fit, and the estimate is refused only if that tells another story.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from orthofit.arrays import Floats, Ints, Mask
from orthofit.checks.roles import check_roles
from orthofit.checks.variation import check_variation_left
from orthofit.data.sample import Sample
from orthofit.data.steps import LeftOut, RowFilter
from orthofit.engine.estimation import Estimation
from orthofit.engine.fitting import fit_nuisances
from orthofit.errors import Fix, NotEstimableError, quoted
from orthofit.inference.covariance import Covariance
from orthofit.inference.estimates import Estimates
from orthofit.inference.solver import Solution
from orthofit.numerics.averages import totals
from orthofit.render.numbers import readable
from orthofit.sampling.groups import Clustering
from orthofit.work import Work

MOST_IN_ROW, MOST_IN_CLUSTER = 0.99, 0.9
"""A unit with a larger share of what the controls leave of a treatment is the whole comparison."""

_MOST_FAR_ROWS = 5
_GAP = 3.0
"""Wild values lie this many times further from the centre than any other."""

_FEWEST_ROWS = 30
"""Among fewer, one ordinary row can hold half of a sum of squares."""

_MOVED = 3.0
"""In standard errors. Leaving out a far row that fits the rest moves an estimate by less than one, as a rule."""


@dataclass(frozen=True, eq=False)
class Suspects:
    rows: Ints
    column: str
    """Where they stand out."""
    decisive: bool = False
    """Whether next to nothing would be left of the comparison without them."""


def check_clusters_vary(sample: Sample) -> None:
    """Before any fit: a treatment or instrument that is constant but for one cluster."""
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
                f"The estimate would rest on one cluster: outside {_cluster_name(clustering, odd[0])}, "
                f"'{variable.name}' is the same in every row, so there is no estimate without it. Its effect cannot be "
                "told from whatever else sets that cluster apart. Use data with at least two such clusters."
            )


def check_support(estimation: Estimation) -> Work[None]:
    sample, dominant = estimation.sample, dominant_cluster(estimation)
    if suspects := far_rows(estimation):
        rows = np.unique(np.concatenate([each.rows for each in suspects]))
        rest = yield from _without(estimation, np.isin(np.arange(sample.n), rows))
        # Where a wild cell makes its whole cluster dominant, the cell is the thing to name.
        decisive = any(each.decisive for each in suspects) or (
            sample.clustering and dominant and dominant[0] in sample.clustering.codes[rows]
        )
        if rest is None or decisive or _differs(estimation, rest, len(rows)):
            names = quoted(map(sample.row_name, rows.tolist()), most=12).replace("'", "")
            they, lie = ("it", "lies") if len(rows) == 1 else ("them", "lie")
            raise NotEstimableError(
                f"The estimate rests on {names}, which {lie} far from all the others in "
                f"{quoted(dict.fromkeys(each.column for each in suspects))}. {_told(rest, they)} "
                f"Check {they} for a typing error or a missing-value code, or leave {they} out.",
                leaving_out(sample, rows) if rest else (),
            )
    if sample.clustering and dominant:
        code, share, column = dominant
        rest = yield from _without(estimation, sample.clustering.codes == code)
        rule = RowFilter(sample.clustering.name, "is not", (sample.clustering.label(code),))
        fix = Fix(f"Leave out {sample.clustering.label(code)}", additions=(("preparation.filters", rule),))
        raise NotEstimableError(
            f"The estimate rests on one cluster: {_cluster_name(sample.clustering, code)} holds {share:.0%} of "
            "what the "
            f"controls leave of '{column}'. {_told(rest, 'it')} Leave it out, or cluster at a finer level if the "
            "design allows.",
            [fix] if rest else [],
        )


def check_terms(solution: Solution, covariance: Covariance) -> None:
    """The same question of effects that vary: whether one unit is all that there is to some term."""
    clusters = covariance.clusters
    jackknife = covariance if covariance.kind == "jackknife" else replace(covariance, kind="jackknife")
    plain, adjusted = np.abs(solution.loadings), np.abs(solution.loadings_for(jackknife))
    if (adjusted.max(axis=0) * (1 - MOST_IN_ROW) > plain.max(axis=0)).any():
        raise NotEstimableError(
            f"How the effect varies would rest on one {'row' if clusters is None else 'cluster'}, whose value of a "
            "modifier is unlike all others. Correct or filter out that value, or merge rare levels."
        )


def leaving_out(sample: Sample, rows: Ints) -> tuple[Fix, ...]:
    """The offer, if the rows came from a file."""
    if sample.row_numbers is None:
        return ()
    numbers = sample.row_numbers[rows].tolist()
    label = f"Leave out row {numbers[0]}" if len(numbers) == 1 else f"Leave out those {len(numbers)} rows"
    return (Fix(label, additions=tuple(("preparation.left_out", LeftOut(number)) for number in numbers)),)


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
    weights = estimation.sample.weights
    for key, nuisance in estimation.nuisances.items():
        if key.role != "outcome" and nuisance.among is None:
            squares = (nuisance.target - estimation.fitted[0][key]) ** 2
            yield nuisance.label, squares if weights is None else squares * weights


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


def _without(estimation: Estimation, dropped: Mask) -> Work[Estimates | None]:
    """On the first split's folds. None if the other rows give no estimate."""
    sample, split = estimation.sample.dropping(dropped), estimation.splits[0]
    split = split.among(~dropped, sample.clusters)
    if split.n_folds < min(2, estimation.splits[0].n_folds) or (
        sample.clustering and len(sample.clustering.labels) < 2
    ):
        return None
    try:
        check_roles(sample)
        rest = yield from fit_nuisances(sample, estimation.spec, [split])
        found = rest.by_default.estimates
    except NotEstimableError:
        return None
    try:
        check_variation_left(rest)
    except NotEstimableError:
        check_variation_left(estimation)  # If that is so with these rows too, they are not the cause.
    return found


def _differs(estimation: Estimation, rest: Estimates, count: int) -> bool:
    full = estimation.by_default.estimates
    if full.names != rest.names:  # Without those rows, a curve may be drawn at other doses.
        shared = [name for name in full.names if name in rest.names]
        if not shared:
            return True
        full, rest = (each.take([each.names.index(name) for name in shared]) for each in (full, rest))
    moved = np.abs(full.theta - rest.theta) > _MOVED * rest.se
    # Several far rows are the tail of a skewed column as often as errors, so an interval that allows for them stands.
    missed = (rest.theta < full.ci_lower) | (rest.theta > full.ci_upper)
    return bool((moved & (missed | (count == 1))).any())


def _told(rest: Estimates | None, them: str) -> str:
    if rest is None:
        return f"Without {them} there is no estimate."
    values = (
        f"{readable(theta)} (standard error {readable(se, 2)})" for theta, se in zip(rest.theta, rest.se, strict=True)
    )
    return f"Without {them} the estimate is about {', '.join(values)}."


def _cluster_name(clustering: Clustering, code: int) -> str:
    return f"'{clustering.label(code)}' of '{clustering.name}'"
