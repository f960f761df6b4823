"""A model's own rules for the columns that its effect may vary with, if the usual ones do not suit it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from orthofit.arrays import Ints, Mask
from orthofit.data.column import Column
from orthofit.data.sample import Sample


class GroupSizes(NamedTuple):
    """How large each subgroup is."""

    counts: Ints
    counted: str
    """What those are counts of, as the head of a column."""
    needs: Mapping[str, Mask]
    """By the words for what a group may lack, which groups have enough of it."""


@dataclass(frozen=True, eq=False)
class ModifierRules:
    """What subgroups, the best linear predictor and the effect curve ask of such a model."""

    as_used: Callable[[Column], Column]
    """The column as the model uses it, or a refusal."""
    group_sizes: Callable[[Ints, int], GroupSizes]
    """Given each row's group, and the number of groups."""
    refitted: Callable[[Sample], Sample] | None
    """Readies a sample with further controls for a new fit. None if the model needs no such fit."""
