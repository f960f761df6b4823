"""An estimate whose variance a handful of rows carry, with advice that suits the reason why they do."""

from collections.abc import Iterator

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.checks.support import leaving_out
from orthofit.engine.estimation import Estimation
from orthofit.errors import Finding
from orthofit.numerics.averages import effective_count

_FAR = 2.5
"""In standard deviations. A value nearer to the centre than this is an ordinary one."""


def influential_rows(estimation: Estimation) -> Iterator[Finding]:
    if estimation.sample.outcome.level is not None and estimation.estimates.widenings:
        return  # Those rows are the events, and the interval allows for how few they are.
    by_estimate = estimation.solved[0].influence.T ** 2
    subjects = [f"the estimate for '{name}'" for name in estimation.names]
    if estimation.is_curve:
        # The ends of any curve rest on few rows, which their own intervals allow for. So it is judged as a whole.
        shares = by_estimate / by_estimate.sum(axis=1, keepdims=True).clip(1e-300)
        subjects, by_estimate = ["the estimates"], shares.sum(axis=0, keepdims=True)
    for subject, squares in zip(subjects, by_estimate, strict=True):
        if squares.any() and effective_count(squares) < min(10, len(squares) / 60):
            rows = np.argsort(squares)[-5:]
            shares = squares[rows] / squares.sum()
            message = f"Five rows carry {shares.sum():.0%} of the variance of {subject}."
            cause, advice = _diagnosis(estimation, rows, shares)
            fixes = leaving_out(estimation.sample, rows[-1:]) if shares[-1] > 0.5 and not cause else ()
            yield Finding("influential_rows", "warning", f"{message} {cause}".strip(), advice, fixes)


def _diagnosis(estimation: Estimation, rows: Ints, shares: Floats) -> tuple[str, str]:
    """Why the rows matter so much, unless their outcomes are simply extreme, and what to do about it."""
    sample, noise = estimation.sample, estimation.noise

    def distance(values: Floats) -> float:
        """How many standard deviations from the centre the rows lie, with each counting by its share."""
        apart = np.abs(values - np.median(values))
        apart /= apart.max() or 1.0
        return float(np.average(apart[rows], weights=shares) / (np.sqrt(np.mean(apart**2)) or 1.0))

    in_outcome = distance(noise)
    assigned = max(
        sample.observed("instrument") or sample.observed("treatment"), key=lambda each: distance(each.values)
    )
    if distance(assigned.values) > max(_FAR, in_outcome / 2):
        return (
            f"Their '{assigned.variable.name}' is far from the usual, so they are the comparison itself.",
            "Check them for errors. If they are right, keep them as they are, and say that the estimate rests on them.",
        )
    if in_outcome < _FAR or sample.outcome.level is not None:
        return (
            "Their outcomes are ordinary, but each counts for many rows.",
            "Check any weights, and whether their controls make their treatment very unlikely.",
        )
    arm = assigned.values == assigned.values[rows[-1]]
    # Several rows must matter, since one wild cell lies in some arm too.
    if assigned.variable.level is not None and arm[rows].all() and arm.mean() < 0.55 and effective_count(shares) > 2:
        return (
            f"They are extreme outcomes, all in one arm of '{assigned.variable.name}', so they may be its effect.",
            "Check them for errors. If they are right, keep them as they are, and report quantile effects too.",
        )
    return "", "Check them for errors, and see whether the result survives winsorising the outcome."
