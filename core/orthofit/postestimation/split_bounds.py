"""The bounds on one parameter in one split, for a hidden confounder of any strength."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from orthofit.arrays import Floats
from orthofit.data.sample import Sample
from orthofit.inference.confounding import ComparedMeans, SensitivityTerms
from orthofit.inference.covariance import Covariance
from orthofit.inference.parameters import Parameters
from orthofit.numerics.averages import mean, totals


@dataclass(frozen=True, eq=False)
class BiasScale:
    """The bias that a confounder of unit strength could cause in one split, and the σ² and ν² that it comes from."""

    size: float
    influence: Floats
    sigma2: float
    """With several parts, this and `nu2` are averages by the parts' shares."""
    nu2: float

    @classmethod
    def of(cls, parts: Iterable[SensitivityTerms], sample: Sample) -> "BiasScale":
        influence, moments, shares = np.zeros(sample.n), [], []
        for part in parts:
            rows = np.arange(sample.n) if part.rows is None else part.rows
            weights = sample.row_weights[rows] if part.weights is None else part.weights
            sigma2, nu2 = mean(part.residual**2, weights), mean(part.riesz_terms, weights)
            # The influence of √(σ²ν²), written so that a perfect fit gives zero.
            change = sigma2 * (part.riesz_terms - nu2) + nu2 * (part.residual**2 - sigma2)
            change *= weights / (2 * weights.sum() * (math.sqrt(sigma2 * nu2) or math.inf))
            influence += abs(part.share) * totals(rows, change, sample.n)
            moments.append((sigma2, nu2))
            shares.append(abs(part.share))
        size = float(np.sqrt(np.prod(moments, axis=1)) @ shares)
        return cls(size, influence, *np.average(moments, axis=0, weights=shares))


class DifferenceBounds:
    """The bias, which is the strength times the scale, adds to the estimate."""

    def __init__(self, solved: Parameters, place: int, scale: BiasScale, covariance: Covariance) -> None:
        self.difference, self._scale = float(solved.theta[place]), scale.size
        contributions = np.column_stack([solved.contributions(covariance)[:, place], scale.influence])
        self._vcov: list[list[float]] = covariance.of(contributions, len(solved.theta)).tolist()

    def bound(self, side: int, strength: float, z: float) -> float:
        """The lower (side −1) or upper (side 1) bound, z standard errors further out."""
        (own, shared), (_, of_scale) = self._vcov
        variance = own + 2 * side * strength * shared + strength**2 * of_scale
        return self.difference + side * (strength * self._scale + z * math.sqrt(max(variance, 0)))


class RatioBounds:
    """The bias that the difference of two means could have is shared between them in the way that does most harm.

    The bounds are on the scale of the link, and are exact: a first-order bound fails for a strong confounder.
    """

    def __init__(self, solved: Parameters, means: ComparedMeans, scale: BiasScale, covariance: Covariance) -> None:
        pair = Parameters.of(solved.solutions, lambda coefficients: coefficients[list(means.places)])
        self._first, self._reference = pair.theta.tolist()
        self.difference, self._scale, self._means = self._first - self._reference, scale.size, means
        self._vcov = covariance.of(np.column_stack([pair.contributions(covariance), scale.influence]))

    def bound(self, side: int, strength: float, z: float) -> float:
        """The lower (side −1) or upper (side 1) bound, z standard errors further out."""
        signed = side * strength
        return side * max(
            side * value + z * se for value, se in (self._moved(signed, share) for share in self._worst_shares(signed))
        )

    def _worst_shares(self, signed_strength: float) -> list[float]:
        """The shares of the bias, falling on the first mean, at which a bound can lie.

        A ratio is most extreme with all of it on one mean. So is an odds ratio, unless the two can add up to 1.
        """
        bias = signed_strength * self._scale
        if self._means.first_is_observed or not bias:
            return [0.0]
        adding_to_one = 0.5 + (1 - self._first - self._reference) / (2 * bias)
        return [0.0, 1.0, adding_to_one] if 0 < adding_to_one < 1 else [0.0, 1.0]

    def _moved(self, signed_strength: float, share: float) -> tuple[float, float]:
        """The parameter and its standard error, with that share of the bias on the first mean."""
        up, down = signed_strength * share, signed_strength * (1 - share)
        first, slope = self._means.link(self._first + up * self._scale)
        reference, reference_slope = self._means.link(self._reference - down * self._scale)
        gradient = np.array([slope, -reference_slope, slope * up + reference_slope * down])
        return first - reference, math.sqrt(max(gradient.dot(self._vcov).dot(gradient), 0))
