"""Adjusting for the columns that a follow-up uses, where the fit did not.

A confounder that is left out can cancel in the average, and still make the effect seem to vary with it. So subgroups,
modifiers, curves and rules are taken from a fit that has their columns among its controls.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from orthofit.arrays import Floats
from orthofit.checks.roles import check_roles
from orthofit.checks.variation import check_variation_left
from orthofit.data import design_matrix
from orthofit.data.column import Column
from orthofit.data.controls import categories_in, encode_controls
from orthofit.data.sample import Sample
from orthofit.engine.estimation import Estimation
from orthofit.engine.fitting import fit_nuisances
from orthofit.errors import NotEstimableError, quoted
from orthofit.inference.parameters import Parameters
from orthofit.inference.solver import Score, solve
from orthofit.numerics.averages import is_nested
from orthofit.postestimation.subgroups import quantile_groups
from orthofit.spec.settings import MOST_GROUPS
from orthofit.work import Work

_MOST_TURNS, _VALUES_PER_TURN = 8, 20
"""A function of a number changes direction at most this often in all, and once in this many of its values."""

_FIRST_LOOK = 500
"""This many rows rule out most controls cheaply."""

_RELATED = 0.01
"""The p-value below which a column is taken to go with the treatment."""


def not_adjusted_for(estimation: Estimation, columns: Sequence[Column], as_peers: bool = False) -> list[Column]:
    """The columns that need a new fit, since no control or fixed effect determines them. An experiment needs none.

    Other packages never fit again, so `as_peers` also passes over a column that seems unrelated to the treatment.
    """
    sample, rules = estimation.sample, estimation.effects[0].modifiers
    if sample.sampling.is_randomised or (rules and not rules.refitted):
        return []
    lacking = (each for each in columns if np.ptp(each.values) and not _is_adjusted_for(sample, each))
    return [each for each in lacking if not as_peers or _goes_with_treatment(estimation, each)]


def _is_adjusted_for(sample: Sample, column: Column) -> bool:
    return _is_control(sample, column) or _is_function_of_controls(sample, column.values)


def _is_control(sample: Sample, column: Column) -> bool:
    """Whether it is a column of the sample's table that was a control, however its gaps and levels were dealt with."""
    if sample.table is None or sample.rows is None or all(each.source != column.name for each in sample.controls):
        return False
    given = sample.table.column(column.name).take(sample.rows)
    known = ~given.missing
    return is_nested(np.unique(given.values[known], return_inverse=True)[1], column.values[known])


def _is_function_of_controls(sample: Sample, values: Floats) -> bool:
    if any(is_nested(each.codes, values) for each in (*sample.fixed_effects, *categories_in(sample).values())):
        return True
    few = slice(None, None, max(sample.n // _FIRST_LOOK, 1))
    return any(
        _turns(control[few], values[few]) <= _MOST_TURNS
        and _turns(control, values) <= min(_MOST_TURNS, len(np.unique(control)) // _VALUES_PER_TURN)
        for control in sample.x.T
    )


def _turns(control: Floats, values: Floats) -> float:
    """How often the values change direction as the control rises; infinite if they differ where it is the same."""
    order = np.argsort(control)
    steps = np.sign(np.diff(values[order]))
    if steps[np.diff(control[order]) == 0].any():
        return np.inf
    return int(np.count_nonzero(np.diff(steps[steps != 0])))


def _goes_with_treatment(estimation: Estimation, column: Column) -> bool:
    """Whether what the controls leave of a treatment or an instrument differs between the column's levels or fifths."""
    sample, fitted = estimation.sample, estimation.fitted[0]
    codes = column.values if column.kind == "category" else quantile_groups(column, 5).codes
    groups = (codes[:, None] == np.unique(codes[sample.row_weights > 0])).astype(float)
    if not 1 < groups.shape[1] <= MOST_GROUPS:
        return True
    for key, nuisance in estimation.nuisances.items():
        if key.role != "outcome" and nuisance.among is None:
            means = solve(Score(groups, groups, nuisance.target - fitted[key]), sample.weights)
            steps = Parameters.of([means], np.diff)
            if steps.estimates(("",) * len(steps.theta), estimation.covariance, 0.95).joint_test().p_value < _RELATED:
                return True
    return False


def with_further_controls(estimation: Estimation, columns: Sequence[Column]) -> Work[Estimation]:
    """The same analysis on the same folds, with these columns among the controls."""
    sample = estimation.sample
    encoded = encode_controls(columns, sample.clustering)
    further = design_matrix.stacked(encoded.blocks, sample.n)
    sample = replace(
        sample,
        x=np.column_stack([sample.x, further.matrix]),
        controls=(*sample.controls, *further.variables),
        fixed_effects=(*sample.fixed_effects, *encoded.fixed_effects),
    )
    if (rules := estimation.effects[0].modifiers) and rules.refitted:
        sample = rules.refitted(sample)
    try:
        check_roles(sample)
        found = yield from fit_nuisances(sample, estimation.spec, estimation.splits)
        check_variation_left(found)
        found.model.check_fit(sample, found.fitted)
    except NotEstimableError as refusal:
        names = quoted(each.name for each in columns)
        raise NotEstimableError(
            f"To say how the effect varies with {names}, the analysis has to adjust for that as well, and then it has "
            f"no answer. {refusal}",
            [fix for fix in refusal.fixes if not fix.drop_controls],
        ) from None
    return found
