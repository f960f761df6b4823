"""The refusal of an estimate that rests on one row or one cluster.

Leaving a unit out of the final score cannot undo what it did to the learners. So a suspect is left out of a whole new
fit, and the estimate is refused only if that tells another story.
"""

import numpy as np

from orthofit.arrays import Ints, Mask
from orthofit.checks.roles import check_roles
from orthofit.checks.suspects import dominant_cluster, far_rows
from orthofit.checks.variation import check_variation_left
from orthofit.data.sample import Sample
from orthofit.data.steps import LeftOut, RowFilter
from orthofit.engine.estimation import Estimation
from orthofit.engine.fitting import fit_nuisances
from orthofit.errors import Fix, NotEstimableError, quoted
from orthofit.inference.estimates import Estimates
from orthofit.render.numbers import readable
from orthofit.work import Work

_MOVED = 3.0
"""In standard errors. Leaving out a far row that fits the rest moves an estimate by less than one, as a rule."""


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
            f"The estimate rests on one cluster: {sample.clustering.described(code)} holds {share:.0%} of "
            f"what the controls leave of '{column}'. {_told(rest, 'it')} Leave it out. Finer clusters are right only "
            "if the treatment was assigned at that finer level.",
            [fix] if rest else [],
        )


def leaving_out(sample: Sample, rows: Ints) -> tuple[Fix, ...]:
    """The offer, if the rows came from a file."""
    if sample.row_numbers is None:
        return ()
    numbers = sample.row_numbers[rows].tolist()
    label = f"Leave out row {numbers[0]}" if len(numbers) == 1 else f"Leave out those {len(numbers)} rows"
    return (Fix(label, additions=tuple(("preparation.left_out", LeftOut(number)) for number in numbers)),)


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
