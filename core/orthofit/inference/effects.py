"""What a model estimates: its scores, and how their coefficients become the numbers that are reported.

Follow-ups read a model through `Effects` alone. Each acts on all the scores, and then applies `combine` and `scale`.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from orthofit.arrays import Floats, Ints, Mask
from orthofit.data.column import Column
from orthofit.data.sample import Sample
from orthofit.inference.confounding import Confounding
from orthofit.inference.estimates import Estimates
from orthofit.inference.parameters import Parameters
from orthofit.inference.propensity import Arms
from orthofit.inference.solver import Score, solve
from orthofit.learners.learner_spec import LearnerSpec

T = TypeVar("T")


def unchanged(value: T) -> T:
    return value


def are_groups(basis: Floats) -> bool:
    """Whether a basis is the indicators of groups, with each row in just one of them."""
    return bool(((basis == 0) | (basis == 1)).all() and (basis.sum(axis=1) == 1).all())


@dataclass(frozen=True)
class Parameter:
    """One reported quantity."""

    name: str
    title: str = ""
    """What a table calls it, if not its name."""
    treatment: int = 0
    """The place of the treatment that it is about."""
    change: str = ""
    """For an effect in the outcome's units, the subject of its headline, such as "A one-unit rise in age"."""
    at: float | None = None
    """Its place along a curve: a horizon, a dose or a quantile level."""
    levels: tuple[str, str | None] | None = None
    """The arm that it is about and any that it is compared with, if those are not its treatment's."""


class GroupSizes(NamedTuple):
    """How large each subgroup is."""

    counts: Ints
    counted: str
    """What those are counts of, as the head of a column."""
    needs: Mapping[str, Mask]
    """For each requirement, the words for failing it, and which groups meet it."""


@dataclass(frozen=True, eq=False)
class ModifierRules:
    """A model's own rules for the columns of subgroups, the best linear predictor and the effect curve."""

    as_used: Callable[[Column], Column]
    """Gives a column as the model uses it, or refuses it."""
    group_sizes: Callable[[Ints, int], GroupSizes]
    """Measures the subgroups, given each row's group and the number of groups."""
    refitted: Callable[[Sample], Sample] | None
    """Readies a sample with further controls for a new fit. None if the model needs no such fit."""


@dataclass(frozen=True, eq=False)
class Effects:
    """A model's estimating equations in one split. Only `scores` is needed; the functions are called on demand."""

    scores: Sequence[Score]
    """Each is solved on its own. `linearised` makes one from a score that is not linear."""
    combine: Callable[[Floats], Floats] = unchanged
    """The parameters as a smooth function of all the scores' coefficients. Their influence follows from it."""
    scale: Callable[[Estimates], Estimates] = unchanged
    """Puts the pooled estimates on the scale that people read, and gives them any interval of their own."""

    # For intervals.
    moments: Sequence[Score] = ()
    """With instruments: for each parameter, its score with a column for each of them, if `scores` lack that."""
    noise: Callable[[], Floats] | None = None
    """What a score's `outcome_weights` multiply, if that is not the outcome's residual on the controls."""
    compares_means: bool = False
    """Whether each parameter is a difference of two weighted means, so that a rare outcome can get score intervals."""
    shares_stack_weights: bool = False
    """Whether the default learner gives all the nuisances the same weights, so that it averages whole estimators."""

    # For effects that vary, and treatment rules.
    varying: Callable[[Floats], "Effects"] | None = None
    """What `linear_in` gives, if multiplying each score by the basis is not enough."""
    modifiers: ModifierRules | None = None
    """Which columns the effect may vary with, and how large a subgroup must be, if the usual rules do not suit."""
    row_scores: Callable[[], Sequence[Score]] | None = None
    """For each arm but the reference, a score whose response is each row's doubly robust effect, as a difference."""

    # For sensitivity bounds.
    confounding: Callable[[Floats, int], Confounding] | None = None
    """Given the parameters and the place of one of them, what hidden confounding of that one acts on."""
    confounding_nuisances: Callable[[LearnerSpec], dict[Any, Any]] | None = None
    """Given the outcome's learner, further nuisances that `confounding` needs. They are learned only on request."""

    # For balance, overlap and influence.
    arms: Callable[[], Arms] | None = None
    """The two arms as the model weights them, if it weights by a propensity."""
    kept: Mask | None = None
    """The rows that have any part in the estimate, if the model leaves some out."""
    by_cluster: bool = False
    """Whether influence is shown for whole clusters, because the model compares a unit's rows with one another."""

    def solved(self, weights: Floats | None) -> Parameters:
        """The parameters and their influence, on the scale of `combine`."""
        return Parameters.of([solve(score, weights) for score in self.scores], self.combine)

    def by_instrument(self) -> Sequence[Score]:
        """For each parameter, its score with a column for each instrument."""
        return self.moments or self.scores

    def linear_in(self, basis: Floats) -> "Effects":
        """The effects with each coefficient replaced by one for every column of the basis, which is rows × terms.

        Its `combine` still takes one value for each of the original coefficients: those at one row of the basis.
        """
        if self.varying:
            return self.varying(basis)
        return Effects([score.interacted(basis) for score in self.scores], self.combine, self.scale)
