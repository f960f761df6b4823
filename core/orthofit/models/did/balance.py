"""How alike a policy change's treated and comparison units were in their base periods."""

import numpy as np

from orthofit.inference.propensity import Arms, near_certain
from orthofit.models.did.fitted_cells import FittedCells
from orthofit.numerics.averages import divided


def stranded_share(cells: FittedCells) -> float:
    """The share of the treated rows that have hardly any like units to compare with."""
    stranded, treated = 0, 0
    for cell in cells.treated:
        own = cell.treated & cells.adoption.in_period(cell)
        treated += int(np.count_nonzero(own))
        for tilt in cells.fit(cell).tilts[:1]:
            rate = tilt.target.sum() / (tilt.target | tilt.rows).sum()
            stranded += int(np.count_nonzero(near_certain(cells.fitted[tilt.key][own], rate)))
    return stranded / treated


def base_period_arms(cells: FittedCells) -> Arms:
    """The treated and the compared rows of every cohort's base period, each cell counting as it does in the estimate.

    A row's propensity is that of being in the cohort, in the first of the cohort's cells that holds the row. With
    controls it is NaN if none was learned.
    """
    adoption, n = cells.adoption, cells.adoption.sample.n
    arm, propensity, before, after, unclipped = np.zeros((5, n))
    is_clipped = np.zeros(n, bool)
    for cell in reversed(cells.treated):
        fit, size = cells.fit(cell), adoption.weights[adoption.members(cell)].sum()
        rows = adoption.rows_for(cell.base) if adoption.is_panel else cell.rows
        treated, compared, _ = adoption.sides(cell)[-1]
        learned = used = np.full(len(rows), fit.weights @ treated / (fit.weights @ (treated | compared)))
        for tilt in fit.tilts:
            if tilt.rows[compared].all():
                learned, used = cells.fitted[tilt.key].clip(1e-12, 1 - 1e-12), fit.propensity(tilt)
        arm[rows[treated]] = 1.0
        is_known = fit.tilts or not adoption.sample.controls
        propensity[rows[treated | compared]] = learned[treated | compared] if is_known else np.nan
        is_clipped[rows[compared]] |= (learned != used)[compared]
        treated_share, compared_share, _ = fit.shares[-1]
        unclipped_share = compared_share * (learned / (1 - learned)) / (used / (1 - used))
        for total, sides in (
            (before, (treated, compared)),
            (after, (treated_share, compared_share)),
            (unclipped, (treated_share, unclipped_share)),
        ):
            total[rows] += size * sum(side / (fit.weights @ side) for side in sides)
    after, unclipped = divided(after, before), divided(unclipped, before)
    n_clipped, stranded = int(is_clipped.sum()), stranded_share(cells)
    return Arms(arm, propensity, after, unclipped, n_clipped, stranded, adoption.weights * before)
