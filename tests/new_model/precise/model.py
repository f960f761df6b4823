"""The slope among rows that are averages over groups, with each row weighted by its precision."""

from functools import partial

import numpy as np

from orthofit.crossfit.nuisances import OUTCOME, Key, Nuisance
from orthofit.data.roles import Role
from orthofit.errors import DataError
from orthofit.inference.effects import Effects
from orthofit.inference.intervals import Interval
from orthofit.inference.solver import Score
from orthofit.models.base import Menu, Model
from orthofit.models.requirements import Requirements

SIZE = Role("Group size", "How many people each row's outcome is the average of.", name="size")
VARIANCE = Key("outcome", group="variance")


class Chebyshev(Interval):
    name = "Chebyshev interval"
    note = "The intervals are Chebyshev's, which do not assume that the estimate is normal."

    def sets(self, found, level):
        margins = found.se / np.sqrt(1 - level)
        return [[ends] for ends in zip(found.theta - margins, found.theta + margins, strict=True)]


class PrecisionWeighted(Model):
    key, title, effect_name = "precise", "precision-weighted model", "precision-weighted slope"
    menu = Menu("Precision-weighted", "The effect per unit, among averages of groups")
    requires = Requirements(designs=("rows",), roles=(SIZE,))

    def prepare(self, sample):
        sample = super().prepare(sample)
        if sizes(sample).min() <= 0:
            raise DataError("Every group size must be above zero.")
        return sample

    def features(self, sample):
        # The score is orthogonal only if the learners see everything that the weights depend on.
        return np.column_stack([super().features(sample), sizes(sample)])

    def nuisances(self, sample, outcome, treatment):
        target = partial(squared_residuals, sample.y, sizes(sample))
        variance = Nuisance("Variance", sample.y, outcome, depends_on=(OUTCOME,), target_from=target)
        return super().nuisances(sample, outcome, treatment) | {VARIANCE: variance}

    def effects(self, sample, fitted):
        u, v = self.residuals(sample, fitted)
        score = Score(precision(sample, fitted)[:, None] * v, v, u)
        return Effects([score], scale=lambda found: found.with_interval(Chebyshev()))


def sizes(sample):
    return sample.by_role["size"][0].values


def squared_residuals(y, size, fitted):
    """Their mean, given the controls, is the variance of one person's outcome."""
    return size * (y - fitted[OUTCOME]) ** 2


def precision(sample, fitted):
    """A learned variance can be tiny or negative, so it has a floor."""
    return sizes(sample) / fitted[VARIANCE].clip(0.2 * fitted[VARIANCE].mean())
