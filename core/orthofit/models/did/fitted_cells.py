"""All the cells of a policy change with one split's predictions, and the score of any average of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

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
        adoption, sample = self.adoption, self.adoption.sample
        w, earlier = adoption.weights, earlier_by_cohort(self.cells) if from_all_earlier else {}
        count, pooled, treated, compared, noise = np.zeros((5, sample.n))
        coefficients, plain = dict[Cell, Floats](), self.conventions.plain_errors

        def add(cell: Cell, rows: Ints, times: Floats | float) -> None:
            """Add the cell's effect to the average, counting it `times` times for each of those treated rows."""
            each, size = self.fit(cell).effect, np.sum(w[rows] * times)
            pooled[rows] += times * each.theta
            treated[cell.rows] += size * each.from_treated
            # As a jackknife would, since a mean of few units lies closer to them than the truth does.
            compared[cell.rows] += size * each.from_compared / (1 if plain else 1 - 1 / max(each.n_compared, 2))
            noise[cell.rows] += size * each.outcome_weights
            coefficients[cell] = np.array([size])

        for cell in cells:
            add(cell, members := adoption.members(cell), 1.0)
            count[members] += 1
        for cohort, own in earlier.items():
            if len(rows := np.flatnonzero(count * (adoption.row_cohort == cohort))):
                for cell in own:
                    add(cell, rows, -count[rows] / (len(own) + 1))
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
