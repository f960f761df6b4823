"""How one estimator did over many replications."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from orthofit.arrays import Floats, Mask


@dataclass(frozen=True, eq=False, repr=False)
class Performance:
    """How one estimator did. Figures are over the replications that it answered, and NaN if too few were.

    Attributes
    ----------
    label : str
        The estimator's name.
    target : float
        The true value that it aims at.
    level : float
        That of its intervals.
    estimates, standard_errors, ci_lower, ci_upper : ndarray
        One for each replication; NaN where it was refused.
    refusal : str
        The message of the first refusal.
    """

    label: str
    target: float
    level: float
    estimates: Floats
    standard_errors: Floats
    ci_lower: Floats
    ci_upper: Floats
    refusal: str = ""

    @cached_property
    def answered(self) -> Mask:
        """Which replications have an estimate."""
        return ~np.isnan(self.estimates)

    @property
    def refused(self) -> int:
        """How many replications have none."""
        return int(np.count_nonzero(~self.answered))

    @property
    def bias(self) -> float:
        """The mean estimate, less the target."""
        return self._mean(self.estimates - self.target)

    @property
    def spread(self) -> float:
        """The standard deviation of the estimates."""
        return float(self.estimates[self.answered].std(ddof=1)) if self.answered.sum() > 1 else math.nan

    @property
    def bias_error(self) -> float:
        """The Monte Carlo standard error of the bias."""
        return self.spread / math.sqrt(max(self.answered.sum(), 1))

    @property
    def mean_se(self) -> float:
        """The mean standard error, which should match the spread."""
        return self._mean(self.standard_errors)

    def covers(self, value: float) -> Mask:
        """Which intervals hold a value.

        Parameters
        ----------
        value : float
            Such as the target.

        Returns
        -------
        ndarray of bool
        """
        return (self.ci_lower <= value) & (value <= self.ci_upper)

    def coverage_of(self, value: float) -> float:
        """The share of intervals that hold a value.

        Parameters
        ----------
        value : float
            Such as the average effect, where the target is another.

        Returns
        -------
        float
        """
        return self._mean(self.covers(value).astype(float))

    @property
    def coverage(self) -> float:
        """The share of intervals that hold the target."""
        return self.coverage_of(self.target)

    @property
    def coverage_error(self) -> float:
        """Its Monte Carlo standard error, with two hits and two misses added so that a few never look certain."""
        count = int(self.answered.sum())
        share = (self.coverage * count + 2) / (count + 4)
        return math.sqrt(share * (1 - share) / (count + 4))

    def _mean(self, values: Floats) -> float:
        return float(values[self.answered].mean()) if self.answered.any() else math.nan

    def __repr__(self) -> str:
        return f"<{self.label}: bias {self.bias:.3g}, coverage {self.coverage:.1%}, {self.refused} refused>"
