"""The honest causal forest."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.errors import NotEstimableError, SettingError
from orthofit.learners.trees.bagging import AveragedTrees, Bagging, ForestOptions, ForestTarget
from orthofit.learners.trees.binning import bin_controls
from orthofit.work import Tick, ignore


@dataclass(frozen=True, eq=False)
class CausalForestFit:
    effects: Floats
    """For each row, from the trees that drew neither it nor its cluster."""
    average: AveragedTrees

    def predict(self, x: Floats) -> Floats:
        """Effects at new rows."""
        return self.average.predict(x)


@dataclass(frozen=True)
class CausalForest(ForestOptions):
    """Finds the effect τ(x) that minimises Σ w (u − τ(x) v)², for residual outcome u and treatment v."""

    honest = True

    n_estimators: int = 150

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.max_samples == 1:
            raise SettingError("max_samples must be below 1, so that each row is left out of some trees.")

    def fit(
        self,
        x: Floats,
        u: Floats,
        v: Floats,
        *,
        weights: Floats | None = None,
        clusters: Ints | None = None,
        seed: int | Sequence[int] = 0,
        tick: Tick = ignore,
    ) -> CausalForestFit:
        weighted = v if weights is None else weights * v
        if not weighted.any():
            raise NotEstimableError("The controls leave no variation in the treatment to learn effects from.")
        bins, codes = bin_controls(x)
        # The loss is that of a regression of u / v with weights v², which needs no division.
        ratio = ForestTarget(codes, weighted * u, weighted * v, clusters)
        bagging = Bagging(ratio, self, np.random.default_rng(seed), tick)
        return CausalForestFit(bagging.out_of_bag(), bagging.average(bins))
