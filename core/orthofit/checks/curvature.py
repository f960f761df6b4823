"""Confounding that a learner left behind because it bends."""

from collections.abc import Iterator

import numpy as np

from orthofit.crossfit.nuisances import INSTRUMENT, TREATMENT
from orthofit.engine.estimation import Estimation
from orthofit.errors import Finding, Fix
from orthofit.learners.linear.moments import take_rows
from orthofit.numerics.products import dots

_MOST_CELLS = 200_000
_CLEAR = 4.0
"""A z-statistic that chance will not give to both residuals, even among thousands of controls."""


def missed_curvature(estimation: Estimation) -> Iterator[Finding]:
    """Whether the square of one control still predicts both the outcome and what was assigned."""
    sample, spec = estimation.sample, estimation.spec
    key = INSTRUMENT if sample.instruments else TREATMENT
    if (
        key not in estimation.nuisances
        or not sample.controls
        or (spec.outcome_learner.adaptive and spec.treatment_learner.adaptive)
    ):
        return
    # One row from each cluster, so that the rows are independent.
    rows = np.arange(sample.n) if sample.clusters is None else np.unique(sample.clusters, return_index=True)[1]
    rows = rows[:: -(-len(rows) // max(500, min(5000, _MOST_CELLS // len(sample.controls))))]
    assigned = estimation.nuisances[key]
    residuals = np.array([estimation.residuals[0][rows], assigned.target[rows] - estimation.fitted[0][key][rows]])
    residuals -= residuals.mean(axis=1, keepdims=True)
    lines = np.ascontiguousarray(take_rows(sample.x, rows).T)
    lines -= lines.mean(axis=1, keepdims=True)
    bends = lines**2
    variances = bends.mean(axis=1, keepdims=True)
    bends /= np.where(variances > 0, variances, np.inf)
    slopes = np.einsum("ij,ij->i", bends, lines)[:, None] / np.where(variances > 0, variances * len(rows), np.inf)
    bends -= slopes * lines + (variances > 0)
    # The floor keeps the rounding error left of a two-valued control's square from counting as a bend.
    spread = np.sqrt(dots(bends**2 + 1e-6, residuals**2))
    weaker = (np.abs(dots(bends, residuals)) / np.where(spread > 0, spread, np.inf)).min(axis=1)
    if weaker.max() > _CLEAR:
        learners = (("learner", "auto"), ("treatment_learner", None))
        yield Finding(
            "missed_curvature",
            "warning",
            f"The square of '{sample.controls[weaker.argmax()].name}' still predicts both '{sample.outcome.name}' and "
            f"'{assigned.label}' (z = {weaker.max():.1f} or more), so the estimate is probably biased.",
            "Use the automatic learner, which fits curves.",
            (Fix("Use the automatic learner", settings=learners if spec.model.cross_fitted else (("model", "plr"),)),),
        )
