"""How one estimator did over many replications."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from orthofit.arrays import Floats, Mask


@dataclass(frozen=True, eq=False, repr=False)
class Performance:
    """Figures are over the replications that were answered, and NaN if too few were. `_error` is Monte Carlo error."""

    label: str
    target: float
    """The true value that the estimator aims at."""
    level: float
    estimates: Floats
    """One for each replication; NaN where it was refused."""
    standard_errors: Floats
    ci_lower: Floats
    ci_upper: Floats
    refusal: str = ""
    """The message of the first refusal."""

    @cached_property
    def answered(self) -> Mask:
        return ~np.isnan(self.estimates)

    @property
    def refused(self) -> int:
        return int(np.count_nonzero(~self.answered))

    @property
    def bias(self) -> float:
        return self._mean(self.estimates - self.target)

    @property
    def spread(self) -> float:
        """The standard deviation of the estimates."""
        return float(self.estimates[self.answered].std(ddof=1)) if self.answered.sum() > 1 else math.nan

    @property
    def bias_error(self) -> float:
        return self.spread / math.sqrt(max(self.answered.sum(), 1))

    @property
    def mean_se(self) -> float:
        return self._mean(self.standard_errors)

    def covers(self, value: float) -> Mask:
        return (self.ci_lower <= value) & (value <= self.ci_upper)

    def coverage_of(self, value: float) -> float:
        return self._mean(self.covers(value).astype(float))

    @property
    def coverage(self) -> float:
        return self.coverage_of(self.target)

    @property
    def coverage_error(self) -> float:
        """With two hits and two misses added (Agresti and Coull), so that a few replications never look certain."""
        count = int(self.answered.sum())
        share = (self.coverage * count + 2) / (count + 4)
        return math.sqrt(share * (1 - share) / (count + 4))

    def _mean(self, values: Floats) -> float:
        return float(values[self.answered].mean()) if self.answered.any() else math.nan

    def __repr__(self) -> str:
        return f"<{self.label}: bias {self.bias:.3g}, coverage {self.coverage:.1%}, {self.refused} refused>"
