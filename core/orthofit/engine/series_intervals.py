"""Which of the allowances in `inference.series` a fit's default interval gets."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from orthofit.arrays import Floats
from orthofit.data.past import rows_at
from orthofit.data.periods import shifted
from orthofit.data.sample import Sample
from orthofit.inference.covariance import Covariance
from orthofit.inference.estimates import Estimates
from orthofit.inference.parameters import Parameters
from orthofit.inference.series import autoregressive_variances, projection_biases, rescaled, robust_variances, widened
from orthofit.numerics.least_squares import Regression
from orthofit.numerics.products import dots


@dataclass(frozen=True, eq=False)
class SeriesIntervals:
    """What the default interval of one fit to a series depends on."""

    sample: Sample
    covariance: Covariance
    noise: Floats
    has_straight_lines: bool
    is_curve: bool

    @cached_property
    def _leverages(self) -> Floats:
        """Each row's pull on the straight lines in the controls and on the fixed effects, where those are fitted."""
        sample = self.sample
        if not self.has_straight_lines:
            return np.zeros(sample.n)
        means = 1 + sum(int(effect.codes.max()) for effect in sample.fixed_effects)
        return Regression(sample.centred(sample.x), sample.weights).leverages() + means / sample.n

    def applied(self, found: Estimates, parameters: Parameters) -> Estimates:
        """The wider of the robust interval and, unless lags have taken the persistence out, an autoregression's."""
        sample, past = self.sample, self.sample.past
        variances, freedom = robust_variances(parameters, self.covariance, self._leverages)
        if not (self.is_curve or (past and past.lags) or sample.time is None):
            own, *others = parameters.solutions
            noise = own.errors
            if others or own.score.outcome_weights is not None:
                noise = self.noise
            serial, df = autoregressive_variances(parameters.outcome_loadings, noise, sample.x, sample.time.index)
            variances, freedom = np.maximum(variances, serial), np.where(serial > variances, df, freedom)
        if past and past.in_levels:
            return rescaled(found, variances, freedom)
        biases = np.zeros(len(variances))
        if sample.leads is not None and len(biases) % sample.leads.shape[1] == 0:
            # Subgroups have one whole response after another.
            pulls = _pulls(sample, sample.leads.shape[1])
            for rows in np.arange(len(biases)).reshape(-1, len(pulls)).tolist():
                biases[rows], variances[rows] = projection_biases(found.take(rows), variances[rows], pulls)
        return widened(found, variances, freedom, biases)

    def test_covariances(self, parameters: Parameters) -> list[Covariance]:
        """For each parameter, Newey and West's covariance, inflated as far as the default interval widens theirs."""
        plain = parameters.estimates(("",) * len(parameters.theta), self.covariance, 0.95)
        own, usual = (each.ci_upper - each.ci_lower for each in (self.applied(plain, parameters), plain))
        ratios = np.divide(own, usual, out=np.ones(len(own)), where=usual > 0)
        return [replace(self.covariance, inflation=ratio**2) for ratio in ratios.tolist()]


def _pulls(sample: Sample, count: int) -> Floats:
    """For each distance in periods, how far a row's least-squares fit leans on the row that much later, on average."""
    lines = Regression(sample.centred(sample.x))
    pulled = dots(lines.x, lines.inverse)
    each = (np.nansum(pulled * shifted(lines.x, rows_at(sample, by))) + 1 - by / sample.n for by in range(count))
    return np.fromiter(each, float) / max(sample.n - count - sample.x.shape[1], sample.n / 2)
