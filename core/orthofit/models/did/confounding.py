"""What a hidden confounder of the trend acts on, in each cell of a policy change."""

import numpy as np

from orthofit.arrays import Floats
from orthofit.crossfit.nuisances import Key, Nuisance
from orthofit.inference.confounding import OF_OUTCOME, Confounding, SensitivityTerms
from orthofit.learners.learner_spec import LearnerSpec
from orthofit.models.did.adoption import Cell, shares_of
from orthofit.models.did.cell_effects import CellFit
from orthofit.models.did.fitted_cells import FittedCells
from orthofit.numerics.averages import mean

_OF_WEIGHTS = "the mean square of the weights that match comparison units to treated ones"
_OF_CHANGE = "the leftover variance of the outcome's change"

_FEWEST_FOR_TREND, _UNITS_PER_CONTROL = 30, 5
"""A smaller cohort's trend is taken to be that of its comparison units, plus a constant."""


def treated_trends(cells: FittedCells, learner: LearnerSpec) -> dict[Key, Nuisance]:
    """In a panel, each cohort's own change given the controls. The estimate does not need it, but the bounds do."""
    if not (cells.adoption.is_panel and cells.adoption.sample.controls):
        return {}
    trends = {}
    for cell in cells.treated:
        fit = cells.fit(cell)
        x, y, count = fit.design.features, fit.design.outcome, np.count_nonzero(cell.treated * fit.weights)
        if count >= max(_FEWEST_FOR_TREND, _UNITS_PER_CONTROL * x.shape[1]):
            label = f"change in cohort {cells.adoption.labels[cell.cohort]}"
            trends[_trend_key(cell)] = Nuisance(label, y, learner, among=cell.treated, rows=cell.rows, x=x)
    return trends


def _trend_key(cell: Cell) -> Key:
    return Key("outcome", 0, (cell.cohort, cell.period, "treated trend"))


def trend_confounding(cells: FittedCells) -> Confounding:
    """Each cell has a bound of its own, and the estimate's is their average."""
    parts = (_terms(cells.fit(cell), share) for cell, share in shares_of(cells.adoption, cells.treated).items())
    return Confounding(parts, _OF_WEIGHTS, explained=_OF_CHANGE if cells.adoption.is_panel else OF_OUTCOME)


def _terms(fit: CellFit, share: float) -> SensitivityTerms:
    weights = fit.weights * (fit.cell.treated | fit.cell.compared)
    return SensitivityTerms(_residual(fit), _riesz_terms(fit, weights), fit.cell.rows, weights, share)


def _residual(fit: CellFit) -> Floats:
    """What the controls leave of the outcome in each group. A mean that was not learned is taken to be a constant."""
    design, residual = fit.design, fit.from_base(fit.modelled[0])
    if (trend := fit.fitted.get(_trend_key(fit.cell))) is not None:
        return np.where(fit.cell.treated, design.outcome - trend, residual)
    for treated, compared, sign in design.adoption.sides(fit.cell):
        for rows, is_treated in ((treated, True), (compared, False)):
            if design.outcome_key(sign, is_treated) not in fit.fitted:
                residual = residual - rows * mean(residual, fit.weights * rows)
    return residual


def _riesz_terms(fit: CellFit, weights: Floats) -> Floats:
    """Terms whose mean is that of α², where α is each row's weight in the difference in differences.

    Where one propensity gives all the weights, they are 2 m(α) − α², which errors in it move only to second order.
    Here m(α) is the sum of the weights that a treated row would get in each of the means that are differenced.
    """
    adoption, cell, total = fit.design.adoption, fit.cell, weights.sum()
    squares = (total * sum(treated + compared for treated, compared, _ in fit.shares)) ** 2
    if not fit.tilts or adoption.make_up_changes or not (adoption.is_panel or adoption.is_pooled):
        return squares
    propensity = fit.propensity(fit.tilts[0])
    odds = propensity / (1 - propensity)
    would_get = np.zeros(len(odds))
    for treated, compared, _ in adoption.sides(cell):
        would_get += total / (weights @ treated) + odds * total / (weights @ (odds * compared))
    debiased = 2 * cell.treated * total / (weights @ cell.treated) * would_get - squares
    return debiased if mean(debiased, weights) > 0 else squares
