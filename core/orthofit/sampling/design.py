"""How the rows came to be: their weights, their groups, their times, and what was assigned to them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from orthofit.arrays import Floats, Ints, Mask
from orthofit.data.periods import Periods
from orthofit.sampling.folds import cluster_folds, permutation_folds, stratified_folds, time_folds
from orthofit.sampling.groups import Clustering, crossed, intersection


@dataclass(frozen=True, eq=False)
class Sampling:
    """All that folds, shuffles and covariances need to know of a sample. By default, its rows are independent."""

    design: str = ""
    """The kind of data, once `apply_design` has added the fixed effects and clusters that it implies."""
    weights: Floats | None = None
    """Non-negative, with mean 1."""
    weights_name: str | None = None
    clusterings: tuple[Clustering, ...] = ()
    """The ways in which rows are dependent: none, one or two."""
    unit: Clustering | None = None
    """Who or what is followed over time."""
    time: Periods | None = None
    """Each row's period. An experiment keeps it only if the arms are compared within each period."""
    blockings: tuple[Clustering, ...] = ()
    """In an experiment, the columns within whose levels the arms are compared."""
    assigned: Clustering | None = None
    """In an experiment, the groups that were drawn as wholes into arms or sequences; None if single rows were."""

    @property
    def is_randomised(self) -> bool:
        return self.design == "experiment"

    @property
    def is_series(self) -> bool:
        return self.design == "series"

    @property
    def named_clusterings(self) -> tuple[Clustering, ...]:
        """The clusters that the user asked for, as against those that a unit or a fixed effect implies."""
        return tuple(each for each in self.clusterings if not each.implied)

    @cached_property
    def blocks(self) -> Clustering | None:
        """The groups of rows that agree in all the `blockings`."""
        return crossed(self.blockings)

    @cached_property
    def period_groups(self) -> Clustering | None:
        """The rows of each period."""
        return None if self.time is None else Clustering.of(self.time.name, self.time.index)

    @cached_property
    def assignment_strata(self) -> Clustering | None:
        """In an experiment, the groups of rows that had the same chances: those of one block and period."""
        return crossed([self.blocks, self.period_groups])

    @property
    def groupings(self) -> list[Clustering]:
        """The clusters and the units, which a treatment may have been given to as wholes, with the coarsest first."""
        return sorted(filter(None, (*self.clusterings, self.unit)), key=lambda each: len(each.labels))

    def within_periods(self, groups: Clustering) -> Ints:
        """For each row, a code for its group and any period."""
        return groups.codes if self.time is None else intersection(groups.codes, self.time.index)

    @cached_property
    def assigned_units(self) -> Ints | None:
        """For each row, a code for the rows that had to share its arm; None if single rows were assigned."""
        return None if self.assigned is None else self.within_periods(self.assigned)

    def take(self, rows: Ints) -> "Sampling":
        """The sampling of some of the rows, with the weights scaled to a mean of 1 again."""
        return replace(
            self,
            weights=None if self.weights is None else self.weights[rows] / (self.weights[rows].mean() or 1.0),
            clusterings=tuple(each.take(rows) for each in self.clusterings),
            unit=self.unit and self.unit.take(rows),
            time=self.time and self.time.take(rows),
            blockings=tuple(each.take(rows) for each in self.blockings),
            assigned=self.assigned and self.assigned.take(rows),
        )

    def periods(self, n: int) -> Ints:
        """The period of each of the n rows. With no time, it is the row's position."""
        return np.arange(n) if self.time is None else self.time.index

    def folds(self, n: int, strata: Ints | None, count: int, rng: np.random.Generator) -> list[Ints]:
        """Random folds that spread each stratum evenly: one set for each way of clustering, or else one of rows."""
        if self.clusterings:
            return [cluster_folds(each.codes, strata, count, rng) for each in self.clusterings]
        return [permutation_folds(n, count, rng) if strata is None else stratified_folds(strata, count, rng)]

    def halves(self, strata: Ints, rng: np.random.Generator, in_time_order: bool) -> tuple[Mask, Mask]:
        """Two sets of rows that share no cluster or, in time order, the earlier rows and the later ones."""
        n = len(strata)
        ways = [time_folds(self.periods(n), 2, 1)] if in_time_order else self.folds(n, strata, 2, rng)
        return np.all(np.equal(ways, 0), axis=0), np.all(np.equal(ways, 1), axis=0)


INDEPENDENT_ROWS = Sampling()
