"""How a policy change's effect varies: between subgroups, or along straight lines or a curve in some modifiers.

Units that differ in a modifier may have different trends. So a subgroup's treated units are compared with its own
untreated ones and, along a number, with what a regression among the untreated predicts for them.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.errors import NotEstimableError
from orthofit.inference.effects import Effects, are_groups
from orthofit.inference.jackknife import adjusted_loadings
from orthofit.inference.solver import Score, solve
from orthofit.models.did.adoption import Adoption
from orthofit.models.did.cell_effects import CellFit
from orthofit.models.did.fitted_cells import FittedCells
from orthofit.models.did.modifiers import LEAST_COMPARED, subgroup_cells
from orthofit.numerics.averages import divided, is_nested
from orthofit.numerics.products import dots, gram

_ROUNDING = 1e-9

_MOST_SCALED_UP = 100
"""A jackknife scales loadings up by more than this only if one cluster is nearly all that there is to a slope."""

_UNITS_PER_TERM = 8
"""The untreated units' trend may bend, with a square of each modifier, if they number this many for each term."""


class _Mean(NamedTuple):
    """One of the means that a cell takes from the treated rows' outcomes, as a regression on the modifiers."""

    rows: Ints
    """The rows that it is a mean of, as places among the cell's rows."""
    sign: float
    predicted: Floats
    """Treated rows × columns of values."""
    errors: Floats
    """The outcome's residuals in its own rows."""
    loadings: Floats
    """Its own rows × terms: how far each moves the treated rows' sum of basis × prediction."""
    adjusted: Floats
    """Those loadings, scaled up as a jackknife would."""


class _RowDifferences(NamedTuple):
    """Each treated row's own difference in differences, and the noise of the means that were taken from it."""

    values: Floats
    """Rows × columns: that of the outcome, then that of each control that has a straight-line slope."""
    weights: Floats
    """Zero but in the treated rows that have a comparison."""
    influence: Floats
    """Rows × terms: what each adds, through those means, to the treated rows' sum of basis × difference."""
    loadings: Floats
    """Rows × terms: how far that sum moves with each one's outcome."""


def varying_effects(cells: FittedCells, basis: Floats) -> Effects:
    """One score for each column of the basis."""
    if are_groups(basis):
        return Effects([cells.average(subgroup_cells(cells.adoption, cells.treated, own > 0)) for own in basis.T])
    return Effects(_linear_scores(cells, basis))


def _linear_scores(cells: FittedCells, basis: Floats) -> list[Score]:
    """Regress each treated row's own difference in differences on the basis, over all cohorts and periods."""
    adoption, own = cells.adoption, _row_differences(cells, basis)
    solution = solve(Score(basis, basis, own.values[:, 0]), own.weights)
    adjusted = _jackknifed(solution.loadings, basis, adoption.sample.clusters)
    if adjusted is None:
        raise NotEstimableError(
            "How the effect varies would rest on one treated unit or cluster, whose value of a modifier is unlike all "
            "others. Use fewer modifiers, merge rare levels, or compare subgroups."
        )
    loadings = solution.loadings if cells.conventions.plain_errors else adjusted
    inverse = np.linalg.inv(gram(basis * np.sqrt(own.weights)[:, None])).astype(float)
    influence = loadings * solution.errors[:, None] + dots(own.influence, inverse)
    if cells.slopes and len(cells.slopes.places):
        moves = dots(solution.loadings.T, own.values[:, 1:].T)
        influence -= dots(cells.slopes.influence * adoption.weights[:, None], moves)
    return _as_scores(adoption, solution.theta, influence, loadings + dots(own.loadings, inverse))


def _row_differences(cells: FittedCells, basis: Floats) -> _RowDifferences:
    """A cell whose means cannot be carried over to its treated rows is left out, unless too many are."""
    adoption, sample = cells.adoption, cells.adoption.sample
    places = cells.slopes.places if cells.slopes else np.arange(0)
    trend, treated_weight = _TrendTerms(adoption, basis), 0.0
    differences, weights = np.zeros((sample.n, 1 + len(places))), np.zeros(sample.n)
    influence, loadings = np.zeros((2, *basis.shape))
    for fit in map(cells.fit, cells.treated):
        cell, (residual, gap) = fit.cell, fit.modelled
        own = np.flatnonzero(cell.treated * adoption.in_period(cell) * fit.weights)
        treated_weight += fit.weights[own].sum()
        columns = (residual, *(adoption.values(cell, sample.x[:, place]) for place in places))
        values = np.column_stack([*map(fit.from_base, columns)])
        means = [*_means(fit, values, own, trend)]
        if not all(means):
            continue
        rows = (adoption.rows_for(cell.period) if adoption.is_panel else cell.rows)[own]
        differences[rows], weights[rows] = values[own], fit.weights[own]
        differences[rows, 0] += gap[own]
        for each in filter(None, means):
            differences[rows] += each.sign * each.predicted
            signed = each.sign * (each.loadings if cells.conventions.plain_errors else each.adjusted)
            influence[cell.rows[each.rows]] += signed * each.errors[:, None]
            loadings[cell.rows[each.rows]] += signed
    if weights.sum() < LEAST_COMPARED * treated_weight:
        raise NotEstimableError(
            f"For over {1 - LEAST_COMPARED:.0%} of the treated rows, too few comparison units have like values of the "
            "modifiers to show how their trend varies. Use fewer modifiers, merge rare levels, or compare subgroups."
        )
    return _RowDifferences(differences, weights, influence, loadings)


class _TrendTerms:
    """What the means are regressed on: the basis and, for straight lines, the squares of its numbers too."""

    def __init__(self, adoption: Adoption, basis: Floats) -> None:
        self.adoption, self.basis = adoption, basis
        is_curve = not basis[:, 0].all()  # A curve leaves out the outermost rows, and bends already.
        numbers = [] if is_curve else [column for column in basis.T if len(np.unique(column)) > 2]
        self._bending = np.column_stack([basis, *(column**2 for column in numbers)])
        self._describes_units = any(is_nested(adoption.unit.codes, column) for column in numbers)

    def among(self, rows: Ints) -> Floats:
        """For all the sample's rows, the terms that a regression among these has room for."""
        count = np.count_nonzero(np.bincount(self.adoption.unit.codes[rows])) if self._describes_units else len(rows)
        return self._bending if count >= _UNITS_PER_TERM * self._bending.shape[1] else self.basis


def _means(fit: CellFit, values: Floats, own: Ints, trend: _TrendTerms) -> Iterator[_Mean | None]:
    """Every mean of the cell but that of `own`, its treated rows. One that cannot be carried over to those is None."""
    cell, clusters = fit.cell, fit.design.adoption.sample.clusters
    others = [(compared, -sign, True) for _, compared, sign in fit.shares]
    others += [(treated, sign, False) for treated, _, sign in fit.shares[1:]]
    for share, sign, is_compared in others:
        rows = np.flatnonzero(share * fit.weights)
        terms = trend.among(cell.rows[rows])
        x, targets, root = terms[cell.rows[rows]], terms[cell.rows[own]], np.sqrt(share * fit.weights)[rows, None]
        loadings = np.linalg.pinv(x * root, _ROUNDING).T * root
        slopes, weighted = dots(values[rows].T, loadings.T), trend.basis[cell.rows[own]] * fit.weights[own, None]
        carried = dots(weighted.T, targets.T)  # Turns the slopes into the treated rows' sum of basis × prediction.
        is_spanned = np.allclose(carried @ dots(loadings.T, x.T), carried, atol=1e-6 * np.abs(carried).max())
        # The treated's own earlier rows take the jackknife of their later ones, with which their noise cancels.
        row_clusters = None if clusters is None else clusters[cell.rows[rows]]
        adjusted = _jackknifed(loadings, x, row_clusters, carried) if is_compared else dots(loadings, carried)
        if adjusted is None or not is_spanned:
            yield None
        else:
            errors = values[rows, 0] - dots(x, slopes[:1])[:, 0]
            yield _Mean(rows, sign, dots(targets, slopes), errors, dots(loadings, carried), adjusted)


def _jackknifed(loadings: Floats, x: Floats, clusters: Ints | None, contrasts: Floats | None = None) -> Floats | None:
    """The loadings of a regression's slopes, or of contrasts of them, as a jackknife has them.

    None if one cluster is all that there is to some slope, since its noise would then go unseen.
    """
    rows, adjusted = np.flatnonzero(loadings.any(axis=1)), np.zeros_like(loadings)
    adjusted[rows] = adjusted_loadings(loadings[rows], x[rows], None if clusters is None else clusters[rows])
    if contrasts is not None:
        loadings, adjusted = dots(loadings, contrasts), dots(adjusted, contrasts)
    rests_on_one = np.abs(adjusted).max(axis=0) > _MOST_SCALED_UP * np.abs(loadings).max(axis=0)
    return None if rests_on_one.any() else adjusted


def _as_scores(adoption: Adoption, theta: Floats, influence: Floats, outcome_loadings: Floats) -> list[Score]:
    """For each coefficient, the score of a mean that has this value and this influence."""
    n, w = adoption.sample.n, adoption.weights
    if adoption.is_panel:
        influence, outcome_loadings = adoption.in_first_rows(influence), adoption.in_first_rows(outcome_loadings)
    stretch, ones = divided(w.sum(), w), np.broadcast_to(1.0, (n, 1))
    return [
        Score(ones, ones, value + stretch * own - own.sum(), stretch * loadings)
        for value, own, loadings in zip(theta, influence.T, outcome_loadings.T, strict=True)
    ]
