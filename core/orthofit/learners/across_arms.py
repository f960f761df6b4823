"""Learning every arm's mean as one function of the controls and the arm, so that the arms share what they can."""

from dataclasses import dataclass, replace

import numpy as np

from orthofit.arrays import Floats, Ints, Mask
from orthofit.learners.base import Fit, Training, Tuning
from orthofit.numerics.averages import places_in_groups

_NOISIER, _MOST_DISCOUNT = 9.0, 1e4
"""An arm counts for less once its variance is this many times the least. The cap keeps it above rounding error."""


def with_arms(training: Training, members: Mask) -> Training:
    """The training data with indicators of the arms after the controls. `members` is arms × rows."""
    shown = _shown(members)
    return replace(training, x=np.column_stack([training.x, members[shown].T]), arms=len(shown))


def arm_codings(members: Mask) -> Floats:
    """Each arm's values of those indicators."""
    return np.eye(len(members))[:, _shown(members)]


def _shown(members: Mask) -> Ints:
    """The arms that get an indicator, in order of first appearance, so that their names cannot matter."""
    order = np.argsort(members.argmax(axis=1))
    return order if len(order) > 2 else order[1:]


def arm_of(training: Training, rows: Ints) -> Ints:
    """A number for each row's arm."""
    return (training.x[rows, -training.arms :] @ np.arange(1, training.arms + 1)).astype(np.intp)


def arm_weights(training: Training, rows: Ints) -> Floats:
    """For each arm's number, a weight that keeps a far noisier arm from drowning the pattern in the others."""
    arm, target = arm_of(training, rows), training.targets[rows, 0]
    spreads = np.array(
        [np.var(own - own[0]) if len(own := target[arm == at]) else 0.0 for at in range(training.arms + 1)]
    )
    quietest = spreads[spreads > 0].min(initial=np.inf)
    return 1 / np.clip(spreads / (_NOISIER * quietest), 1, _MOST_DISCOUNT)


def taking_turns(training: Training, rows: Ints) -> Ints:
    """The rows with any arms taking turns, so that a step which reads only the first of them sees enough of each."""
    if not training.arms:
        return rows
    return rows[np.argsort(places_in_groups(arm_of(training, rows)), kind="stable")]


@dataclass(frozen=True, eq=False)
class InArm:
    """What a fit across the arms predicts, had every row been in one of them."""

    fit: Fit
    indicators: Floats

    @property
    def tuning(self) -> Tuning:
        return self.fit.tuning

    def predict(self, x: Floats) -> Floats:
        return self.fit.predict(np.column_stack([x, np.tile(self.indicators, (len(x), 1))]))
