"""Why the estimate differs from the unadjusted one and from least squares, without fitting any learner again.

A least-squares coefficient is a weighted sum of the outcome. Applied to one part of the outcome, the same weights say
how much of the coefficient is owed to that part. This is the omitted-variable formula, as Gelbach (2016) uses it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.data.design_matrix import singles_out
from orthofit.data.sample import Sample
from orthofit.engine.estimation import Estimation
from orthofit.learners.linear.moments import moments_of
from orthofit.learners.linear.system import System
from orthofit.models.base import residualise
from orthofit.numerics.absorption import within
from orthofit.numerics.least_squares import COLLINEAR, inverse_of
from orthofit.numerics.products import dots, row_chunks
from orthofit.postestimation.residuals import greatest

_FITTED_ROWS = 5000
"""The learned function has little noise, so this many rows show its shape."""
_MOST_SCREENED, _MOST_CURVES, _MOST_PRODUCTS = 200, 10, 15
_ROWS_FOR_A_TERM = 50
_KNOTS = (0.05, 0.2, 0.4, 0.6, 0.8, 0.95)


class Cause(NamedTuple):
    """Something that moves the coefficient. With no controls, it stands for those that must not be named."""

    kind: Literal["line", "fixed effects", "curve", "product"]
    controls: tuple[str, ...]


@dataclass(frozen=True)
class Gap:
    """The way from the unadjusted coefficient to the estimate. Every change is signed in that direction."""

    stops: dict[str, float]
    """The coefficient of each baseline: unadjusted, OLS and, with instruments, 2SLS, in that order."""
    estimate: float
    lines: dict[Cause, float]
    """The changes from the unadjusted coefficient to that of OLS. They add up exactly."""
    bends: dict[Cause, float]
    """From the last baseline towards the estimate: what the learners found beyond straight lines."""
    weighting: float
    """From the partially linear coefficient to the estimate, for a model that averages effects in its own way."""

    @property
    def unexplained(self) -> float:
        """What is left of the way from the last baseline to the estimate."""
        return self.estimate - [*self.stops.values()][-1] - sum(self.bends.values()) - self.weighting


def has_gap(estimation: Estimation, baselines: dict[str, list[Estimation]], place: int) -> bool:
    """Whether the parameter compares with the baselines, and is over a standard error from one of them."""
    parameter, found = estimation.parameters[place], estimation.estimates
    rivals = [each for each in estimation.parameters if each.change and each.treatment == parameter.treatment]
    needed = ["Unadjusted", "OLS", "2SLS"] if estimation.sample.instruments else ["Unadjusted", "OLS"]
    has_baselines = needed == [label.split()[-1] for label in baselines]
    if rivals != [parameter] or not has_baselines or not found.interval.trusts_estimate:
        return False
    distances = (abs(each.estimates.theta[parameter.treatment] - found.theta[place]) for each, *_ in baselines.values())
    return bool((estimation.sample.n_controls or estimation.sample.fixed_effects) and max(distances) > found.se[place])


def gap(estimation: Estimation, baselines: dict[str, list[Estimation]], place: int = 0) -> Gap:
    """Account for the distance from each baseline to the parameter at `place`, given that `has_gap`."""
    sample, treatment = estimation.sample, estimation.parameters[place].treatment
    weights = sample.row_weights
    stops = {label: float(each.estimates.theta[treatment]) for label, (each, *_) in baselines.items()}
    observed = sample.within(np.column_stack([sample.y, sample.d, sample.z]))
    slopes, left = _regression(sample.within(sample.x), observed, weights)
    count = len(sample.treatments)
    y, d, z = left[:, 0], left[:, 1 : count + 1], left[:, count + 1 :]

    full = slopes[:, 0] - slopes[:, 1 : count + 1] @ (_contrasts(d, weights) @ y)
    plain = _contrasts(sample.d - weights @ sample.d / weights.sum(), weights)[treatment]
    lines = defaultdict[Cause, float](float)
    names = _nameable(sample)
    for name, change in zip(names, -full * (plain @ sample.x), strict=True):
        lines[Cause("line", name)] += float(change)
    if sample.fixed_effects:
        absorbed = tuple(effect.name for effect in sample.fixed_effects)
        lines = defaultdict(float, {cause: change for cause, change in lines.items() if change})
        lines[Cause("fixed effects", absorbed)] = [*stops.values()][1] - stops["Unadjusted"] - sum(lines.values())

    partial_slopes, learned = _learned(estimation, weights)
    bends = defaultdict[Cause, float](float)
    for kind, columns, change in _bends(sample, learned, _contrasts(d, weights, z)[treatment], weights):
        named = [names[column] for column in columns]
        bends[Cause(kind, sum(named, ()) if all(named) else ())] += change
    estimate = float(estimation.estimates.theta[place])
    weighting = estimate - partial_slopes[treatment] if estimation.weighs_by_propensity else 0.0
    return Gap(stops, estimate, dict(lines), dict(bends), float(weighting))


def _nameable(sample: Sample) -> list[tuple[str, ...]]:
    """For each column of the controls, the user's column; nothing if that only marks a few individuals."""
    common: set[str] = set()
    for variable, values in zip(sample.controls, sample.x.T, strict=True):
        if variable.source not in common and not singles_out(values):
            common.add(variable.source)
    return [(each.source,) if each.source in common else () for each in sample.controls]


def _regression(x: Floats, targets: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Slopes and residuals, with an intercept. Unlike `Regression`, it makes no copy of the controls."""
    system = System(moments_of(x, targets, weights, np.flatnonzero(weights)), x.shape[1])
    slopes = system.inverse_scale[:, None] * (inverse_of(system.gram) @ system.covariance.T)
    left = targets - system.centre[system.p :]
    for rows in row_chunks(len(x), system.p):
        left[rows] -= dots(x[rows] - system.centre[: system.p], slopes.T)
    return slopes, left


def _contrasts(d: Floats, weights: Floats, z: Floats | None = None) -> Floats:
    """Treatments × rows: the weights on the outcome that give each coefficient, by instruments if there are any."""
    if z is not None and z.size:
        d = z @ (_contrasts(z, weights) @ d)
    scale = np.sqrt(weights @ d**2)
    weighted = (d / scale).T * weights
    return np.linalg.pinv(weighted @ (d / scale), COLLINEAR, hermitian=True) @ weighted / scale[:, None]


def _learned(estimation: Estimation, weights: Floats) -> tuple[Floats, Floats]:
    """Averaged over splits: the partially linear coefficients, and the part of the outcome put down to the controls."""
    sample, slopes, part = estimation.sample, [], np.zeros(estimation.sample.n)
    for fitted in estimation.fitted:
        u, v = estimation.model.residuals(sample, fitted)
        z = residualise(sample, fitted, "instrument") if sample.instruments else None
        slopes.append(_contrasts(v, weights, z) @ u)
        part += sample.y - u - (sample.d - v) @ slopes[-1]
    return np.mean(slopes, axis=0), part / len(slopes)


class _Term(NamedTuple):
    kind: Literal["curve", "product"]
    columns: tuple[int, ...]
    features: Callable[..., Floats]
    """From the values of those columns to features × rows."""


def _hinges(knots: Floats, values: Floats) -> Floats:
    return np.maximum(values - knots[:, None], 0)


def _product(centres: Floats, first: Floats, second: Floats) -> Floats:
    return ((first - centres[0]) * (second - centres[1]))[None]


def _bends(
    sample: Sample, learned: Floats, contrast: Floats, weights: Floats
) -> Iterator[tuple[Literal["curve", "product"], tuple[int, ...], float]]:
    """Describe the learned function by curves and products, and give the bias that each causes a linear fit."""
    rows = np.flatnonzero(weights)
    if len(rows) > _FITTED_ROWS:
        rows = np.sort(np.random.default_rng(0).choice(rows, _FITTED_ROWS, replace=False))
    levels = [effect.codes[rows] for effect in sample.fixed_effects]
    x, own = sample.x[rows], weights[rows]
    lines, target = within(x, levels, own), within(learned[rows, None], levels, own)
    slopes, left = _regression(lines, target, own)
    screened = np.sort(greatest(np.abs(slopes[:, 0]) * x.std(axis=0), _MOST_SCREENED)) if x.size else rows[:0]
    terms = _promising(sample, x, screened, left[:, 0] * own, contrast[rows])
    if not terms:
        return
    features = [term.features(*x.T[list(term.columns)]) for term in terms]
    slopes = _regression(np.hstack([lines, within(np.vstack(features).T, levels, own)]), target, own)[0]
    ends = np.cumsum([len(each) for each in features])
    chunks = row_chunks(sample.n, len(_KNOTS))
    for term, own_slopes in zip(terms, np.split(slopes[x.shape[1] :, 0], ends[:-1]), strict=True):
        sums = sum(term.features(*(sample.x[at, column] for column in term.columns)) @ contrast[at] for at in chunks)
        yield term.kind, term.columns, -float(own_slopes @ sums)


def _promising(sample: Sample, x: Floats, columns: Ints, bent: Floats, contrast: Floats) -> list[_Term]:
    """The terms that go most with both the bends of the learned function and the weights of the linear fit."""
    room = 2 + len(x) // _ROWS_FOR_A_TERM
    columns = columns[np.ptp(x[:, columns], axis=0) > 0]
    curves = []
    for column in columns.tolist():
        values = x[:, column]
        knots = np.unique(np.quantile(values, _KNOTS, method="lower"))
        knots = knots[(knots > values.min()) & (knots < values.max())]
        if len(knots):
            bins = np.searchsorted(knots, values)
            promise = np.bincount(bins, bent) @ (np.bincount(bins, contrast) / np.bincount(bins))
            curves.append((abs(promise), _Term("curve", (column,), partial(_hinges, knots))))
    curves.sort(key=lambda each: -each[0])
    terms = [term for _, term in curves[: min(_MOST_CURVES, room)]]

    centres = x.mean(axis=0)
    standard = ((x[:, columns] - centres[columns]) / x[:, columns].std(axis=0)).T
    sources = np.array([sample.controls[column].source for column in columns])
    promises = np.abs(dots(standard * bent, standard) * dots(standard * contrast, standard))
    promises = np.triu(promises * (sources[:, None] != sources)).ravel()
    for at in greatest(promises, min(_MOST_PRODUCTS, room)) if promises.any() else ():
        if promises[at]:
            pair = columns[list(divmod(at, len(columns)))]
            terms.append(_Term("product", tuple(pair.tolist()), partial(_product, centres[pair])))
    return terms
