"""Histogram trees: boosting, the random forest and the causal forest."""

from orthofit.learners.trees.boosting import Boosting
from orthofit.learners.trees.causal import CausalForest, CausalForestFit
from orthofit.learners.trees.forest import Forest

__all__ = ["Boosting", "CausalForest", "CausalForestFit", "Forest"]
