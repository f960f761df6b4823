"""Controls that change over time in a difference in differences, and whether it matters how they are treated.

A second policy must be adjusted for in every period. A control that the treatment moves must keep its value from
before the treatment. The data cannot tell the two apart, so the user is asked, but only if the answers differ.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from orthofit.arrays import Floats, Mask
from orthofit.errors import Fix, NotEstimableError, quoted
from orthofit.models.did.adoption import Adoption, Cell, shares_of
from orthofit.models.did.cell_effects import CellFit
from orthofit.models.did.control_slopes import inseparable_controls
from orthofit.models.did.fitted_cells import FittedCells
from orthofit.numerics.averages import effective_count, totals
from orthofit.numerics.distributions import two_sided_p
from orthofit.numerics.least_squares import Regression, inverse_of
from orthofit.numerics.products import dots, gram
from orthofit.render.numbers import readable

_BEYOND_CHANCE = 0.01
_MATERIAL = 0.5
"""The user is asked only if the two answers differ by this many standard errors."""

_ROWS_PER_SLOPE, _MOST_SLOPES = 5, 50

_ADJUST, _HOLD_AT_BASE = (("changing_controls", "adjust"),), (("changing_controls", "base"),)


class _Slopes(NamedTuple):
    """The regression of the outcome's change on the controls' changes, within the treated and within the compared."""

    values: Floats
    imbalance: Floats
    """How much more each term changed among the treated."""
    p_value: float
    """Of the test that the slopes times that imbalance sum to zero."""


def check_separable(adoption: Adoption) -> None:
    """Refuse a control whose changes cannot be told from the treatment's, whatever their cause."""
    if len(places := inseparable_controls(adoption)):
        names = quoted(dict.fromkeys(adoption.sample.controls[place].source for place in places))
        raise NotEstimableError(
            f"The change in {names} differs between treated and untreated units, but never between units whose "
            "treatment began together, so its effect cannot be told from the treatment's. Keep only the periods before "
            'it changed. Or, to count its change as part of the effect, set changing controls to "base".',
            [Fix(f"Count any change in {names} as part of the effect", settings=_HOLD_AT_BASE)],
        )


def check_changing_controls(cells: FittedCells) -> None:
    """Ask, if the controls changed differently among the treated, and such changes go with the outcome's."""
    adoption, sums, fit = cells.adoption, cells.sums, cells.fit
    shares = shares_of(adoption, cells.treated)
    slopes = _slopes([fit(cell) for cell in shares], [*shares.values()])
    if not slopes.p_value < _BEYOND_CHANCE:
        return

    def explained(cell: Cell) -> Floats:
        return dots(_changes(fit(cell)), slopes.values[None])[:, 0]

    coefficients = {cell: np.array([share]) for cell, share in shares.items()}
    gap = replace(sums, effect=lambda cell: fit(cell).difference(explained(cell))).estimates(coefficients, 0.95)
    own = sums.estimates(coefficients, 0.95)
    if not (gap.p_value[0] < _BEYOND_CHANCE and abs(gap.theta[0]) > _MATERIAL * own.se[0]):
        return
    parts = dict[str, float]()
    for place, part in zip(np.tile(adoption.changing_controls, 2), slopes.values * slopes.imbalance, strict=True):
        source = adoption.sample.controls[place].source
        parts[source] = parts.get(source, 0.0) + part
    most = max(map(abs, parts.values()))
    names = quoted(name for name, part in parts.items() if abs(part) > most / 4)
    raise NotEstimableError(
        f"{names} changed differently in treated units than in untreated ones that started alike, and the answer "
        f"depends on why. The estimate is about {readable(own.theta[0] - gap.theta[0], 2)} if that change is adjusted "
        f"for, and about {readable(own.theta[0], 2)} if it counts as part of the effect. If the change has another "
        'cause, such as a second policy, set changing controls to "adjust". If the treatment may have caused it, set '
        'that to "base", which holds every control at its value before the treatment.',
        [
            Fix(f"The treatment does not affect {names}: adjust for the change", settings=_ADJUST),
            Fix(f"The treatment may affect {names}: use the values before it", settings=_HOLD_AT_BASE),
        ],
    )


def _changes(fit: CellFit) -> Floats:
    """Rows × terms: the changes of the controls and of their squares that their base values do not predict."""
    adoption, cell = fit.design.adoption, fit.cell
    centre, spread = adoption.changing_scales
    before, now = ((adoption.changing_values(cell, period) - centre) / spread for period in (cell.base, cell.period))
    own = adoption.in_period(cell) & (cell.treated | cell.compared)
    changes = np.column_stack([now - before, now**2 - before**2])
    compared = own & cell.compared & (fit.weights > 0)
    room = min(adoption.independent(cell.rows[compared]) // _ROWS_PER_SLOPE, _MOST_SLOPES)
    for given in (np.column_stack([adoption.controls(cell), before**2]), np.column_stack([before, before**2]), before):
        if given.shape[1] <= room:
            given, weights = given - np.average(given, axis=0, weights=fit.weights * compared), fit.weights * compared
            given *= np.ptp(given[compared], axis=0) > 0
            changes = changes - dots(given, Regression(given, weights).slopes(_centred(changes, [compared], weights)).T)
            break
    return changes * own[:, None]


def _centred(columns: Floats, groups: Sequence[Mask], weights: Floats) -> Floats:
    """The columns less the mean of each row's group, and zero outside the groups."""
    centred = np.zeros_like(columns)
    for rows in groups:
        centred[rows] = columns[rows] - np.average(columns[rows], axis=0, weights=weights[rows])
    return centred


def _slopes(fits: Sequence[CellFit], shares: Sequence[float]) -> _Slopes:
    """One regression over all the treated cells, with a clustered test of the gap that it implies."""
    adoption = fits[0].design.adoption
    clusters = adoption.unit.codes if adoption.sample.clusters is None else adoption.sample.clusters
    count = 2 * len(adoption.changing_controls)
    products, imbalance, mass = np.zeros((count + 1, count + 1)), np.zeros(count), 0.0

    def centred(fit: CellFit, changes: Floats) -> Floats:
        """The terms and then the outcome, times the root of each row's weight."""
        columns = np.column_stack([changes, fit.from_base(fit.modelled[0])])
        return _centred(columns, adoption.sides(fit.cell)[0][:2], fit.weights) * np.sqrt(fit.weights)[:, None]

    for fit, share in zip(fits, shares, strict=True):
        changes, (treated, compared, _) = _changes(fit), fit.shares[0]
        products += gram(centred(fit, changes))
        imbalance += share * dots(changes.T, (fit.weights * (treated - compared))[None])[:, 0]
        mass += fit.weights.sum()
    # The controls are standardised, so a term that varies less than this is the same for all, but for rounding.
    varies = products.diagonal()[:-1] > 1e-12 * mass
    inverse = inverse_of(products[:-1, :-1] * np.outer(varies, varies))
    slopes, (influence, leverage) = inverse @ products[:-1, -1], np.zeros((2, clusters.max() + 1))
    for fit in fits if varies.any() else ():
        columns, own = centred(fit, _changes(fit)), clusters[fit.cell.rows]
        loadings, errors = dots(columns, np.array([np.append(inverse @ imbalance, 0), np.append(-slopes, 1)])).T
        influence += totals(own, loadings * errors, len(influence))
        leverage += totals(own, loadings**2, len(influence))
    if not leverage.any():
        return _Slopes(slopes, imbalance, 1.0)
    spare = max(1 - np.trace(inverse @ products[:-1, :-1]) / np.count_nonzero(leverage), 0.1)
    se = np.sqrt(influence @ influence / spare)
    t = slopes @ imbalance / se if se else np.inf
    return _Slopes(slopes, imbalance, two_sided_p(t, max(effective_count(leverage) - 1, 1.0)))
