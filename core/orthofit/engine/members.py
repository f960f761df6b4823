"""What each member of a stack would estimate alone, and the allowance for how far the members disagree."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from orthofit.arrays import Floats
from orthofit.crossfit.known import KNOWN
from orthofit.crossfit.nuisances import Fitted, Key, Member, Nuisance, Predictions
from orthofit.inference.estimates import Estimates


class Alone(NamedTuple):
    """What is kept of one member's solution in one split. None of it grows with the rows."""

    estimates: Estimates
    gap_variance: Floats | None
    """In the first split, the variance of the gap between each of its estimates and the stack's."""


def learners_used(nuisances: dict[Key, Nuisance], predictions: Predictions) -> list[str]:
    """Their names, whether they were used alone or in a stack."""
    learned = (each for key, each in predictions.items() if nuisances[key].learner != KNOWN)
    return list(dict.fromkeys(member.name for each in learned for member in each.members))


def predicted_by(name: str, predictions: Predictions) -> Fitted:
    """That learner's predictions for every nuisance that has it, and the stack's for any other."""
    return {
        key: next((member for member in learned.members if member.name == name), learned).prediction
        for key, learned in predictions.items()
    }


def with_disagreement(found: Estimates, members: Sequence[Member], alone: Callable[[str], Alone | None]) -> Estimates:
    """Add the spread of the members' own estimates to the variance.

    Squared weights keep a slight member, such as straight lines on curved data, from counting for much. Two members
    with half each add their plain variance.
    """
    vcov = found.vcov.copy()
    for member in members:
        if 0 < member.weight < 1 and (own := alone(member.name)):
            gap = own.estimates.theta - found.theta
            vcov += 2 * member.weight**2 * np.outer(gap, gap)
    return replace(found, vcov=vcov)
