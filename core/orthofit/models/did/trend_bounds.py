"""Bounds on the effect if trends departed from parallel by a multiple of the largest change before the treatment.

This is the restriction on relative magnitudes of Rambachan and Roth (2023).
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from orthofit.arrays import Floats
from orthofit.crossfit.nuisances import Fitted
from orthofit.engine.estimation import Estimation
from orthofit.inference.effects import Effects
from orthofit.inference.estimates import Estimates, pool_repeats
from orthofit.inference.intervals import spreads
from orthofit.inference.union_bounds import UnionBounds
from orthofit.models.did.adoption import Cell, adoption_of, shares_of
from orthofit.models.did.earlier_periods import earlier_cells, model_of
from orthofit.models.did.window import span_text


@dataclass(frozen=True, eq=False)
class TrendBounds:
    """The changes before the treatment, and the bounds that they put on the estimate."""

    cells: dict[int, list[Cell]]
    """By the event time at which each change starts, the cells that it starts from."""
    changes: Estimates
    """For each of those times, the change per period in the gap between treated and untreated units."""
    bounds: UnionBounds


class Target(NamedTuple):
    """The effect that is bounded: the plain mean of the averages of some groups of treated cells."""

    groups: list[list[Cell]]
    found: Estimates
    span: str = ""
    """The event times that it covers, unless it is the estimate itself."""


def target_of(result: Estimation) -> Target:
    """The estimate or, if the event study's window leaves out some treated periods or cohorts, the window's mean."""
    model = model_of(result)
    every, shown = model.treated_cells(result.sample), model.treated_event_cells(result.sample)
    if sum(map(len, shown.values())) == len(every):
        return Target([every], result.estimates)
    return Target([*shown.values()], result.family("window_mean"), span_text([*shown]))


def mean_distance(result: Estimation) -> float:
    """How many periods the target's rows lie from their base, on average. A steady drift builds up for that long."""
    adoption, groups = adoption_of(result.sample), target_of(result).groups
    shares = (pair for cells in groups for pair in shares_of(adoption, cells).items())
    return sum(share * adoption.between(cell.base, cell.period) for cell, share in shares) / len(groups)


def trend_bounds(result: Estimation) -> TrendBounds | None:
    """None if the event study has no period before the base."""
    if TrendBounds not in result.cache:
        starts = earlier_cells(result)
        result.cache[TrendBounds] = _bounds(result, starts) if starts else None
    return result.cache[TrendBounds]


def _bounds(result: Estimation, starts: dict[int, list[Cell]]) -> TrendBounds:
    target, names = target_of(result), ("", *map(str, starts), *map(str, starts))
    count = len(target.groups)

    def with_biases(values: Floats) -> Floats:
        """The effect, the bias that each change would cause if it went on in every period, and the changes."""
        effects, distances, changes = np.split(values, [count, 2 * count])
        return np.concatenate([effects.mean(keepdims=True), distances.mean() * changes, changes])

    def in_split(fitted: Fitted, usual: Effects) -> Estimates:
        cells = model_of(result).fitted_cells(result.sample, fitted)
        own = map(cells.average, target.groups) if target.span else usual.scores
        scores = [*own, *map(cells.distance, target.groups), *map(cells.change, starts.values())]
        return result.inferred(Effects(scores, with_biases).solved(result.sample.weights), names)

    found = pool_repeats([*map(in_split, result.fitted, result.effects)])
    biases = _headed_by(target.found, found.take(range(len(starts) + 1)))
    return TrendBounds(starts, found.take(range(len(starts) + 1, len(names))), UnionBounds(biases))


def _headed_by(own: Estimates, found: Estimates) -> Estimates:
    """With exactly the target's standard error and degrees of freedom in the first place, and the same correlations."""
    stretch = np.append(own.se[0] / spreads(found.vcov)[0], np.ones(len(found.theta) - 1))
    return replace(found, vcov=found.vcov * np.outer(stretch, stretch), freedom=np.append(own.df[0], found.df[1:]))
