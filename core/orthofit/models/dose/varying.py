"""Dose–response curves that vary with some columns. Only their shapes are compared, and not their heights."""

import numpy as np

from orthofit.arrays import Floats
from orthofit.data.sample import Sample
from orthofit.errors import Fix, NotEstimableError
from orthofit.inference.effects import Effects, are_groups
from orthofit.inference.solver import Score, solve
from orthofit.models.dose.scores import CurveRegression
from orthofit.models.dose.spline import doses_of
from orthofit.models.fixed_effects import varying_within
from orthofit.numerics.least_squares import Regression

_FEWEST_BEYOND = 3
"""Rows of each group that must lie at or beyond each end of the curve."""


def varying_curve(sample: Sample, regression: CurveRegression, doses: Floats, basis: Floats) -> Effects:
    """The change in the mean outcome from the first dose to each, as a linear function of the basis."""
    if are_groups(basis):
        _check_reach(sample, doses, basis)
    outcome, terms, levels, varying, balancing = regression
    inside, weights = np.asarray(basis.any(axis=1)), sample.row_weights
    # The basis takes its part of each modifier, so that its coefficients are the average curve given the basis.
    modifiers = np.array([each for _, each in varying]).reshape(-1, sample.n).T * inside[:, None]
    modifiers = Regression(basis, weights).residuals(modifiers) if varying else modifiers
    modifiers *= modifiers.std(axis=0) > 1e-6
    products = terms[:, [term for term, _ in varying]] * modifiers
    # An effect that differs between rows puts its product with their expected dose into the outcome's level.
    expected = doses_of(sample).terms - terms
    gaps = Regression(inside[:, None].astype(float), weights).residuals(basis)
    shifts = varying_within(sample, Score(expected, expected, outcome).interacted(gaps).regressor)
    others = Regression(np.column_stack([products, shifts, *levels, basis]), weights * balancing * inside)
    own = Score(terms, terms, outcome).interacted(basis).regressor
    left = others.residuals(np.column_stack([outcome, sample.within(own)])) * inside[:, None]
    main = Score(left[:, 1:] * balancing[:, None], left[:, 1:], left[:, 0])
    # As for the whole sample, averaging over these rows and not their population adds noise to each coefficient.
    slopes = others.slopes((outcome - sample.within(own) @ solve(main, sample.weights).theta)[:, None])[:, 0]
    departures = np.zeros((terms.shape[1], sample.n))
    for place, (term, _) in enumerate(varying):
        departures[term] += slopes[place] * modifiers[:, place]
    spline = doses_of(sample).spline.at(doses)
    return Effects(
        [main, *(Score(basis, basis, each, np.zeros(sample.n)) for each in departures)],
        lambda coefficients: (spline - spline[0]) @ coefficients.reshape(2, -1).sum(axis=0),
    )


def _check_reach(sample: Sample, doses: Floats, groups: Floats) -> None:
    counted = (groups > 0) & (sample.row_weights > 0)[:, None]
    given = [np.sort(sample.d[rows, 0]) for rows in counted.T]
    low, high = max(each[_FEWEST_BEYOND - 1] for each in given), min(each[-_FEWEST_BEYOND] for each in given)
    if doses[0] < low or doses[-1] > high:
        shared = tuple(doses[(doses >= low) & (doses <= high)].tolist())
        raise NotEstimableError(
            f"Some groups have next to no rows with '{sample.treatments[0].name}' as low as {doses[0]:g} or as high as "
            f"{doses[-1]:g}, so their curves would be extrapolated. Choose doses that every group has, or merge them.",
            [Fix("Use the doses that every group has", settings=(("doses", shared),))] if len(shared) > 1 else [],
        )
