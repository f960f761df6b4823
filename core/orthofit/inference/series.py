"""The default interval of a time series, for which Newey and West's formula is too narrow in all but long ones."""

import math
from dataclasses import dataclass, replace

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.inference.covariance import Covariance
from orthofit.inference.estimates import Estimates
from orthofit.inference.jackknife import unit_count
from orthofit.inference.parameters import Parameters
from orthofit.numerics.averages import column_totals, lagged_products, totals
from orthofit.numerics.distributions import boundary, critical_value, two_sided_p
from orthofit.numerics.least_squares import adding_something
from orthofit.numerics.products import dots, gram

_PERSISTENCES = np.sin(np.linspace(0, np.pi / 2, 121)[1::2])
"""Autocorrelations from 0 to all but 1, spaced as Jeffreys's prior spaces them."""

_BEYOND_FIRST_ORDER = 2.0
"""Near a random walk, the formula for the bias of a local projection gives as little as half of it."""

_NEGLIGIBLE = 1e-6


@dataclass(frozen=True)
class ShortSeries:
    """A standard error that is `stretch` times as large, with Student's t, around an estimate that may be biased."""

    stretch: float
    df: float
    bias: float
    note = "The interval and p allow for the length of the series, its largest shocks and any persistence left in it."

    def margins(self, critical: float, se: float) -> tuple[float, float]:
        level = min(1 - two_sided_p(critical), 1 - 1e-12)
        reach = self.stretch * se * critical_value(level, self.df)
        return reach + self.bias, reach - self.bias


def robust_variances(parameters: Parameters, covariance: Covariance, leverages: Floats) -> tuple[Floats, Floats]:
    """Each variance and its degrees of freedom, allowing for each row's pull on the fit.

    A row's pull on the controls' lines counts as in HC3. Its pull as a large shock counts half as much, as in HC2,
    since it lowers the degrees of freedom too. Newey and West's lags may add to the variance, but not take from it.
    """
    careful, plain = (parameters.contributions(Covariance(kind, covariance.n)) for kind in ("jackknife", "hc0"))
    own = np.sign(plain) * np.sqrt(np.abs(careful * plain)) / (1 - leverages.clip(max=0.9))[:, None]
    ways = (replace(covariance, lags=lags, absorbed=0) for lags in (0, covariance.lags))
    variances = np.max([way.of(own, 0).diagonal() for way in ways], axis=0)
    return variances, unit_count(parameters.outcome_loadings, covariance.times) + 1


def autoregressive_variances(loadings: Floats, noise: Floats, x: Floats, times: Ints) -> tuple[Floats, Floats]:
    """Each variance and its degrees of freedom, if the noise is a first-order autoregression.

    Every autocorrelation up to a random walk's counts, as far as its restricted likelihood supports it. That allows
    for what the controls `x` took out of the noise.
    """
    periods, places = np.unique(times, return_inverse=True)
    loadings = column_totals(places, loadings)
    means = column_totals(places, np.column_stack([x, noise])) / totals(places, None)[:, None]
    design = np.column_stack([loadings, means[:, :-1] if x.shape[1] < len(periods) / 2 else means[:, :0]])
    design = design - design.mean(axis=0)
    design = design[:, adding_something(design)]
    columns = np.column_stack([np.ones(len(periods)), design / design.std(axis=0), means[:, -1]])
    spare, step = len(periods) - design.shape[1] - 1, float(np.median(np.diff(periods))) if len(periods) > 1 else 1.0
    if spare < 3 or not np.ptp(noise):
        return np.zeros(loadings.shape[1]), np.ones(loadings.shape[1])
    chances, sizes = _posterior(columns, np.diff(periods) / step, spare)
    spread = np.zeros((loadings.shape[1], periods[-1] - periods[0] + 1))
    spread[:, periods - periods[0]] = loadings.T
    products, likely = lagged_products(spread), chances > _NEGLIGIBLE
    products[:, 1:] *= 2
    distances = np.arange(products.shape[1]) / step
    variances = np.array([products @ each**distances for each in _PERSISTENCES[likely]]) * sizes[likely, None]
    return np.array([_matching(chances[likely], each) for each in variances.T]), np.full(len(products), float(spare))


def _matching(chances: Floats, variances: Floats) -> float:
    """The variance of the one normal distribution whose central 95% is that of this mixture of them."""
    if variances.min() <= 0:
        return 0.0
    critical = critical_value(0.95)

    def too_small(variance: float) -> bool:
        return bool(chances @ [math.erfc(each) for each in critical * np.sqrt(variance / variances / 2)] > 0.05)

    return boundary(too_small, variances.min(), variances.max())


def _posterior(columns: Floats, gaps: Floats, spare: int) -> tuple[Floats, Floats]:
    """For each autocorrelation, its probability and the noise's variance. The noise is the last column."""
    later, earlier, usual = columns[1:], columns[:-1], gaps == 1
    across = dots(later[usual].T, earlier[usual].T)
    parts = gram(later[usual]), across + across.T, gram(earlier[usual])
    later, earlier, gaps = later[~usual], earlier[~usual], gaps[~usual]
    logs, sizes = np.empty((2, len(_PERSISTENCES)))
    for place, rho in enumerate(_PERSISTENCES):
        # Each row less its share of the one before is independent of the rest (Prais and Winsten).
        kept, fresh = rho**gaps, 1 - rho ** (2 * gaps)
        products = np.outer(columns[0], columns[0]) + (parts[0] - rho * parts[1] + rho**2 * parts[2]) / (1 - rho**2)
        products += gram((later - kept[:, None] * earlier) / np.sqrt(fresh)[:, None])
        of_design, of_all = (np.linalg.slogdet(each)[1] for each in (products[:-1, :-1], products))
        squares = max(of_all - of_design, -600.0)
        logs[place] = -(usual.sum() * np.log(1 - rho**2) + np.log(fresh).sum() + of_design + spare * squares) / 2
        sizes[place] = np.exp(squares) / spare
    chances = np.exp(logs - logs.max())
    return chances / chances.sum(), sizes


def projection_biases(found: Estimates, variances: Floats, pulls: Floats) -> tuple[Floats, Floats]:
    """The bias of each of a series' local projections, and its variance without it (Herbst and Johannsen 2024).

    A shock's fitted value leans on later shocks, by `pulls[j]` on the one j periods on, and those move the outcome too.
    """
    apart = np.subtract.outer(np.arange(len(pulls)), np.arange(len(pulls)))
    correcting = np.linalg.inv(np.eye(len(pulls)) - _BEYOND_FIRST_ORDER * pulls[np.abs(apart)] * (apart > 0))
    # The errors of neighbouring rows overlap, so the fit takes more out of them than their leverage shows.
    variances = variances / (1 - (pulls.cumsum() - pulls[0]).clip(0, 0.5))
    vcov = rescaled(found, variances, found.df).vcov
    return found.theta - correcting @ found.theta, np.maximum((correcting @ vcov @ correcting.T).diagonal(), variances)


def widened(found: Estimates, variances: Floats, freedom: Floats, biases: Floats) -> Estimates:
    """The estimates with the intervals that these variances and biases give, and the same standard errors."""
    added = [
        (row, ShortSeries(float(np.sqrt(variances[row]) / found.se[row]), float(freedom[row]), float(biases[row])))
        for row in np.flatnonzero(found.se > 0).tolist()
    ]
    return replace(found, widenings=[*found.widenings, *added])


def rescaled(found: Estimates, variances: Floats, freedom: Floats) -> Estimates:
    """The estimates with these variances in place of their own, and the same correlations."""
    stretch = np.sqrt(variances) / np.where(found.se > 0, found.se, np.inf)
    return replace(found, vcov=found.vcov * np.outer(stretch, stretch), freedom=freedom)
