"""The estimating equations of a dose–response curve whose shape may differ between kinds of row.

A curve of one shape for all rows leans towards the rows that get each dose. That can happen only through what the
controls say of a row's dose: its expected value and its spread (Imai and van Dyk 2004). So the shape may vary with
those and is averaged over all rows, and rows are weighted so that every dose has a like mix of them (Robins, Hernán and
Brumback 2000). Each of the two makes up for errors of the other.
"""

import math
from collections.abc import Iterable
from itertools import compress
from typing import NamedTuple

import numpy as np

from orthofit.arrays import Floats
from orthofit.data.sample import Sample
from orthofit.inference.solver import Score, solve
from orthofit.numerics.averages import effective_count, group_means, mean, quantiles, totals, variance
from orthofit.numerics.splines import natural_spline

_FEWEST_FOR_ALL = 150
"""With fewer doses given, only the curve's slope varies, and rows are not weighted."""

_MOST_SLOPE_TERMS, _MOST_LEVEL_TERMS, _DOSES_PER_TERM = 3, 5, 30
"""How flexibly the slope, and the outcome's level, follow the expected dose; and how many doses each term needs."""

_MOST_PLAIN_CONTROLS = 30
"""With more controls, or too few doses for each, the doses' spread follows only what the learners found."""

_PRICE_OF_FIRST, _PRICE_OF_OTHERS = 2.0, 15.0
"""What each term of a varying bend must explain, in error variances: Akaike's price for the first modifier."""

_HEAVIEST = 20.0
"""No row counts for more than this many, or than a tenth of the square root of the number of doses."""

_LEAST_NEW = 1e-6
"""A column is passed over if the earlier ones leave less than this share of its mean square."""

_GRID_POINTS = 512


class CurveRegression(NamedTuple):
    """The parts of the weighted regression that gives the curve."""

    outcome: Floats
    terms: Floats
    """What the controls leave of the outcome, and of each term of the spline."""
    levels: list[Floats]
    """The columns that the outcome's level follows."""
    varying: list[tuple[int, Floats]]
    """The place of each term whose coefficient varies, with the column that it varies with."""
    balancing: Floats
    """Each row's weight."""

    @classmethod
    def of(cls, sample: Sample, terms: Floats, outcome_left: Floats, terms_left: Floats) -> "CurveRegression":
        """`terms` is rows × terms of the spline, with the dose first. The others are residuals on the controls."""
        if not (sample.controls or sample.fixed_effects):
            outcome_left, terms_left = sample.y - mean(sample.y, sample.weights), terms
        given = _doses_given(sample)
        levels, modifiers, balancing = _kinds_of_row(sample, terms, terms_left, given)
        if levels:
            terms_left = np.array([_beyond(levels, each, sample.weights) for each in terms_left.T]).T
        varying = _varying_terms(sample, outcome_left, terms_left, levels, modifiers, given)
        return cls(outcome_left, terms_left, levels, varying, balancing)


def curve_scores(sample: Sample, terms: Floats, regression: CurveRegression) -> list[Score]:
    """The scores whose coefficients `height_and_shape` reads."""
    count, ones = terms.shape[1], np.ones(sample.n)
    outcome_left, terms_left, levels, varying, balancing = regression
    products = [sample.within(terms_left[:, term] * modifier) for term, modifier in varying]
    columns = np.array([*terms_left.T, *products, *levels]).T
    # A column less its term in the dose is a function of the controls. Centring that makes the intercept the height.
    of_controls = columns.copy("F")
    for place, own in enumerate([*terms.T, *(terms[:, term] * modifier for term, modifier in varying)]):
        of_controls[:, place] -= own
    centres = np.array([mean(each, sample.weights) for each in of_controls.T])
    design = np.column_stack([ones, columns - centres])
    main = Score(design * balancing[:, None], design, outcome_left)
    # Averaging over these rows, and not their population, adds noise to the height and to each term's coefficient.
    found = solve(main, sample.weights).theta[1:]
    heights = sample.y - outcome_left + ((of_controls - centres) * found).sum(axis=1)
    departures = np.zeros((count, sample.n))
    for (term, modifier), coefficient in zip(varying, found[count:], strict=False):
        departures[term] += coefficient * modifier
    return [main, *(Score(ones[:, None], ones[:, None], each, 0 * ones) for each in (heights, *departures))]


def height_and_shape(coefficients: Floats, count: int) -> Floats:
    """The average curve's intercept, then its coefficient for each of the spline's `count` terms."""
    return coefficients[: count + 1] + coefficients[-count - 1 :]


def _kinds_of_row(
    sample: Sample, terms: Floats, terms_left: Floats, given: int
) -> tuple[list[Floats], list[Floats], Floats]:
    """The columns that the outcome's level follows, those that the curve's shape follows, and the rows' weights."""
    expected, weights, balancing = terms - terms_left, sample.weights, np.ones(sample.n)
    room = max(given // _DOSES_PER_TERM, 1)
    levels = _curves_of(expected[:, 0], min(room + 2, _MOST_LEVEL_TERMS), weights)
    modifiers = _curves_of(expected[:, 0], min(room, _MOST_SLOPE_TERMS), weights)
    if modifiers and given >= _FEWEST_FOR_ALL:
        # The expected values of the spline's bends tell how widely a row's dose is spread. A learner that selects
        # terms can miss so faint a pattern, so a few controls are also used as they are.
        few = sample.x.T if sample.x.shape[1] <= min(room, _MOST_PLAIN_CONTROLS) else ()
        known, distance = _orthonormal([*levels, *expected.T[1:], *few], weights), np.abs(terms_left[:, 0])
        spread = (distance - _beyond(known, distance, weights)).clip(mean(distance, weights) / 3)
        # A slope that varies with the spread puts its product with the expected dose into the outcome's level.
        levels = [*levels, spread, spread * modifiers[0]]
        modifiers = _orthonormal([*modifiers, spread], weights)
        heaviest = min(math.sqrt(given) / 10, _HEAVIEST)
        balancing = _stabilised_weights(terms[:, 0], terms_left[:, 0], spread, weights).clip(1 / _HEAVIEST, heaviest)
    within: list[Floats] = []
    for each in levels:
        _extend(within, sample.within(each), variance(each, weights), weights)
    return within, modifiers, balancing


def _varying_terms(
    sample: Sample, outcome: Floats, terms: Floats, levels: list[Floats], modifiers: list[Floats], given: int
) -> list[tuple[int, Floats]]:
    """Each term's place with a modifier of it. The slope varies with every one, and the bends where they need to."""
    weights, basis = sample.weights, _orthonormal([*levels, *terms.T], sample.weights)

    def added(pairs: list[tuple[int, Floats]], to: list[Floats]) -> list[tuple[int, Floats]]:
        products = [terms[:, term] * modifier for term, modifier in pairs]
        fresh = [_extend(to, sample.within(each), variance(each, weights), weights) for each in products]
        return list(compress(pairs, fresh))

    varying = added([(0, each) for each in modifiers], basis)
    if given < _FEWEST_FOR_ALL:
        return varying
    for place, modifier in enumerate(modifiers):
        wider = basis.copy()
        bends = added([(term, modifier) for term in range(1, terms.shape[1])], wider)
        explained = np.array([mean(outcome * each, weights) ** 2 for each in wider])
        noise = (variance(outcome, weights) - explained.sum()) / (given - len(wider))
        price = _PRICE_OF_OTHERS if place else _PRICE_OF_FIRST
        if explained[len(basis) :].sum() >= price * noise * len(bends):
            varying, basis = varying + bends, wider
    return varying


def _doses_given(sample: Sample) -> int:
    """The number of rows or, where each cluster has one dose, of clusters."""
    dose, clusters = sample.d[:, 0], sample.clusters
    if clusters is not None and np.abs(dose - group_means(clusters, dose)).max() <= 1e-9 * np.ptp(dose):
        return int(np.count_nonzero(totals(clusters, sample.weights)))
    return int(np.count_nonzero(sample.row_weights))


def _curves_of(values: Floats, count: int, weights: Floats | None) -> list[Floats]:
    """Up to that many terms of a spline in the values, the straight line first. A few far values are drawn in."""
    mass = np.ones(len(values)) if weights is None else weights
    knots = np.unique(quantiles(values, np.linspace(0.025, 0.975, count + 1), mass))
    if np.ptp(knots) <= 1e-9 * np.abs(values).max():
        return []
    near = values.clip(knots[0] - np.ptp(knots), knots[-1] + np.ptp(knots))
    return _orthonormal(natural_spline(near, knots).T[1:], weights)


def _orthonormal(columns: Iterable[Floats], weights: Floats | None) -> list[Floats]:
    """Uncorrelated columns of mean 0 and variance 1, which span the same departures from the mean."""
    basis: list[Floats] = []
    for column in columns:
        _extend(basis, column, variance(column, weights), weights)
    return basis


def _beyond(basis: list[Floats], column: Floats, weights: Floats | None) -> Floats:
    """What a constant and an orthonormal basis leave of the column."""
    left = column - mean(column, weights)
    for each in basis:
        left -= mean(left * each, weights) * each
    return left


def _extend(basis: list[Floats], column: Floats, size: float, weights: Floats | None) -> bool:
    """Add what is new in the column to the basis (Gram–Schmidt), and tell whether that is much beside its `size`."""
    left = _beyond(basis, column, weights)
    if (square := mean(left**2, weights)) <= max(_LEAST_NEW * size, 1e-24 * mean(column**2, weights)):
        return False
    basis.append(left / np.sqrt(square))
    return True


def _stabilised_weights(dose: Floats, surprise: Floats, spread: Floats, weights: Floats | None) -> Floats:
    """The density of each row's dose among all rows, over its density given the row's controls."""
    mass = np.ones(len(dose)) if weights is None else weights
    ratio = _kernel_density(dose, mass) * spread / _kernel_density(surprise / spread, mass)
    usual = mean(ratio.clip(max=_HEAVIEST * quantiles(ratio, 0.75, mass)), weights)
    return ratio / usual


def _kernel_density(values: Floats, mass: Floats) -> Floats:
    """At each value, with a normal kernel and Silverman's bandwidth. Binning keeps the cost linear in the rows."""
    low, high = quantiles(values, [0.001, 0.999], mass)
    near = values.clip(low, high)
    width = 0.9 * np.sqrt(variance(near, mass)) * effective_count(mass) ** -0.2
    if not width:
        return np.ones(len(values))
    grid = np.linspace(low, high, _GRID_POINTS)
    place = (near - low) / (high - low) * (_GRID_POINTS - 1)
    below = place.astype(np.intp).clip(max=_GRID_POINTS - 2)
    upper = mass * (place - below)
    binned = totals(below, mass - upper, _GRID_POINTS) + totals(below + 1, upper, _GRID_POINTS)
    kernel = np.exp(-0.5 * (np.linspace(low - high, high - low, 2 * _GRID_POINTS - 1) / width) ** 2)
    density = np.interp(near, grid, np.convolve(kernel, binned, "valid"))
    return np.maximum(density, 1.0) / (mass.sum() * width)
