"""What a model says of hidden confounding, so that one of its parameters can be bounded."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from orthofit.arrays import Floats, Ints

OF_OUTCOME = "the outcome's leftover variance"
OF_TREATMENT = "the treatment's leftover variance"
OF_WEIGHTS = "the inverse-propensity weights' mean square"


@dataclass(frozen=True, eq=False)
class SensitivityTerms:
    """One weighted sum of the outcome's conditional means. Its weights α are called the Riesz representer."""

    residual: Floats
    """The outcome less its mean given the treatment and the controls. Its mean square is σ²."""
    riesz_terms: Floats
    """Terms whose mean is ν² = E[α²]."""
    rows: Ints | None = None
    """The sample's row that each entry belongs to, unless there is one entry for every row."""
    weights: Floats | None = None
    """The entries' weights, if not those of their rows."""
    share: float = 1.0
    """What this sum counts for in the parameter."""


class ComparedMeans(NamedTuple):
    """A parameter that is link(one mean) − link(another): the logarithm of a ratio or of an odds ratio."""

    places: tuple[int, int]
    """Where the mean and its reference stand among the scores' coefficients."""
    link: Callable[[float], tuple[float, float]]
    """Gives the link's value and slope at a mean. Out of range, the value is infinite and the slope is zero."""
    first_is_observed: bool = False
    """Whether only the reference can be biased, as in an effect on the treated."""


@dataclass(frozen=True, eq=False)
class Confounding:
    """What a hidden confounder acts on. The scale of the bias is the sum over the parts of |share| × σν."""

    parts: Iterable[SensitivityTerms]
    """They are read once, so a generator will do."""
    confounded: str = OF_TREATMENT
    """What the confounder's strength in the treatment is a share of."""
    means: ComparedMeans | None = None
    """If given, the parts describe the difference of these means, and the parameter is bounded through them."""
    explained: str = OF_OUTCOME
    """What the confounder's strength in the outcome is a share of."""
