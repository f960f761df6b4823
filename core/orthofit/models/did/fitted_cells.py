"""All the cells of a policy change with one split's predictions, and the score of any average of them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from typing import TypeAlias

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.crossfit.nuisances import Fitted
from orthofit.inference.solver import Score
from orthofit.models.base import Conventions
from orthofit.models.did.adoption import Adoption, Cell, earlier_by_cohort
from orthofit.models.did.cell_effects import CellDesign, CellFit
from orthofit.models.did.control_slopes import ControlSlopes
from orthofit.models.did.few_treated import CellSums
from orthofit.numerics.averages import totals
from orthofit.numerics.products import dots

_Term: TypeAlias = tuple[Cell, Ints, Floats | float]
"""A cell, some treated rows, and how many times its effect counts for each of them."""


@dataclass(frozen=True, eq=False)
class FittedCells:
    """The cells with their predictions. Each is worked out when needed, since a long panel has too many to keep."""

    adoption: Adoption
    cells: Sequence[Cell]
    """Every usable cell, by cohort and then by period."""
    slopes: ControlSlopes | None
    """None unless the controls' changes are adjusted for."""
    fitted: Fitted
    conventions: Conventions

    @property
    def treated(self) -> list[Cell]:
        """The cells that the estimate averages."""
        return [cell for cell in self.cells if cell.is_treated]

    def fit(self, cell: Cell) -> CellFit:
        """A subgroup's part of a cell uses what was learned for the whole cell."""
        return CellFit(CellDesign(self.adoption, cell.whole or cell, self.slopes), cell, self.fitted, self.conventions)

    @cached_property
    def sums(self) -> CellSums:
        """Gives estimates and standard errors for any weighted sum of the cells' effects."""
        return CellSums(self.adoption, self.cells, lambda cell: self.fit(cell).effect)

    def average(self, cells: Sequence[Cell], from_all_earlier: bool = False) -> Score:
        """The score of the cells' mean, weighted by their treated units, whose numbers are estimated too."""
        adoption, count, further = self.adoption, self._count(cells), list[_Term]()
        for cohort, own in (earlier_by_cohort(self.cells) if from_all_earlier else {}).items():
            if len(rows := np.flatnonzero(count * (adoption.row_cohort == cohort))):
                further += [(cell, rows, -count[rows] / (len(own) + 1)) for cell in own]
        return self._score(count, chain(((cell, adoption.members(cell), 1.0) for cell in cells), further))

    def change(self, starts: Sequence[Cell]) -> Score:
        """The score of the mean change per period from these earlier cells, each to its own cohort's next period.

        A difference of two event times' averages would also hold any change in which cohorts are counted.
        """
        adoption, terms = self.adoption, list[_Term]()
        for cell in starts:
            rows, later = adoption.members(cell), self._next_earlier.get(cell)
            rate = 1 / adoption.between(cell.period, later.period if later else cell.base)
            terms += [(cell, rows, -rate), *([(later, rows, rate)] if later else [])]
        return self._score(self._count(starts), terms, are_differenced=True)

    def distance(self, cells: Sequence[Cell]) -> Score:
        """The score of these treated cells' mean distance from their base, weighted as their effects are."""
        adoption, (total, unmoved) = self.adoption, np.zeros((2, self.adoption.sample.n))
        for cell in cells:
            total[adoption.members(cell)] += adoption.between(cell.base, cell.period)
        return Score(np.broadcast_to(1.0, (len(total), 1)), self._count(cells)[:, None], total, unmoved)

    @cached_property
    def _next_earlier(self) -> dict[Cell, Cell]:
        """For each cell before the base, the next of its cohort, unless the base is next."""
        return dict(pair for own in earlier_by_cohort(self.cells).values() for pair in pairwise(own))

    def _count(self, cells: Sequence[Cell]) -> Floats:
        """For each row, how many of these cells its weight counts in."""
        count = np.zeros(self.adoption.sample.n)
        for cell in cells:
            count[self.adoption.members(cell)] += 1
        return count

    def _score(self, count: Floats, terms: Iterable[_Term], are_differenced: bool = False) -> Score:
        """The score of the terms' total over the treated rows, divided by that of `count`."""
        adoption, sample, w = self.adoption, self.adoption.sample, self.adoption.weights
        pooled, treated, compared, noise = np.zeros((4, sample.n))
        coefficients, plain = dict[Cell, Floats](), self.conventions.plain_errors
        for cell, rows, times in terms:
            each, size = self.fit(cell).effect, np.sum(w[rows] * times)
            pooled[rows] += times * each.theta
            treated[cell.rows] += size * each.from_treated
            # As a jackknife would, since a mean of few units lies closer to them than the truth does.
            compared[cell.rows] += size * each.from_compared / (1 if plain else 1 - 1 / max(each.n_compared, 2))
            # One row stands for all of a panel unit's periods, so their noise would seem to cancel in a difference.
            noise[cell.rows] += (abs(size) if are_differenced and adoption.is_panel else size) * each.outcome_weights
            coefficients[cell] = np.array([size])
        if self.slopes and len(self.slopes.places):
            moves = sum(size * self.fit(cell).imbalance for cell, size in coefficients.items())
            # These jackknifed terms do not quite sum to zero, so they also move the estimate a little, under any vcov.
            treated -= dots(self.slopes.influence, np.atleast_2d(moves))[:, 0]
        ones = np.broadcast_to(1.0, (sample.n, 1))
        if plain or sample.clusters is None or adoption.independent(np.flatnonzero(count * w)) > 1:
            return Score(ones, count[:, None], pooled + treated + compared, noise)
        # A lone treated cluster shows no spread, so the compared clusters' terms are stretched to its modelled noise.
        lone = self.sums.estimates({cell: size / (w @ count) for cell, size in coefficients.items()}, 0.95)
        jackknifed = totals(sample.clusters, w * compared) / (w.sum() - totals(sample.clusters, w))
        stretch = lone.se[0] / (np.sqrt(jackknifed @ jackknifed) or 1.0)
        return Score(ones, ones, lone.theta[0] + stretch * compared, noise * (count == 0), float(lone.df[0]))
