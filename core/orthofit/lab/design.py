"""Separate rows, with confounding of any strength and shape."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from orthofit.arrays import Floats
from orthofit.lab.world import SimulatedData, Truth, World
from orthofit.learners.trees.rounds import logistic
from orthofit.models.irm.averages import TRIM
from orthofit.options import declared
from orthofit.spec.specification import Specification

CONFOUNDERS = 3
"""The first controls drive the treatment and the outcome; the rest are noise."""

_BEND = 1.5
_RARITY = 1.4
"""Lowers the log odds of a two-valued treatment. Were half treated, weighting would by symmetry change nothing."""

_SHARED_OPTIONS: dict[str, tuple[str, str, str, tuple[float, float]]] = {
    "n": ("Sample size", "Rows in each simulated data set.", "whole", (50, 1_000_000)),
    "controls": ("Controls", f"{CONFOUNDERS} of them matter; the rest are noise.", "whole", (CONFOUNDERS, 2000)),
    "confounding": ("Strength of confounding", "How far the confounders move the outcome.", "number", (-10, 10)),
    "curvature": ("Shape of confounding", "From straight lines (0) to a U-shape (1).", "number", (0, 1)),
    "hidden": ("Hidden confounding", "A confounder that is not among the controls.", "number", (0, 10)),
    "effect": ("True effect", "Its average, where effects differ.", "number", (-100, 100)),
    "units": ("Units", "Each is followed over the years.", "whole", (20, 100_000)),
}

_POPULATIONS: dict[str, tuple[str, Callable[[Floats], Any]]] = {
    "att": ("average effect on the treated", lambda chance: chance),
    "overlap": ("variance-weighted effect", lambda chance: chance * (1 - chance)),
    "trimmed": ("average effect in the trimmed sample", lambda chance: np.abs(chance - 0.5) <= 0.5 - TRIM),
}
"""By estimand: its name, and a row's weight given its chance of treatment."""


def shared_option(name: str, default: float) -> Any:
    """One that several designs have, each with a default of its own."""
    *words, bounds = _SHARED_OPTIONS[name]
    return declared(default, *words, bounds=bounds)


def index_of(x: Floats, curvature: float = 0.0) -> Floats:
    """What the first controls, if they are standard normals, sum up to. It has mean 0 and variance 1."""
    return _index(x[:, 0], x[:, 1:CONFOUNDERS].sum(axis=1) / math.sqrt(CONFOUNDERS - 1), curvature)


def _index(first: Floats, rest: Floats, curvature: float) -> Floats:
    """From the first control and the standardised sum of the other confounders."""
    straight = (first + math.sqrt(CONFOUNDERS - 1) * rest) / math.sqrt(CONFOUNDERS)
    centre = math.exp(-(_BEND**2) / 2)
    bent = (centre - np.cos(_BEND * first)) * math.sqrt(2) / (1 - centre**2)
    return math.sqrt(1 - curvature) * straight + math.sqrt(curvature) * bent


@dataclass(frozen=True)
class Design(World):
    """y = (effect + heterogeneity × c) × d + confounding × c + hidden × u + noise, where c sums up the confounders.

    The controls, u and the noise are independent standard normals; c has mean 0 and variance 1.
    """

    n: int = shared_option("n", 500)
    controls: int = shared_option("controls", 20)
    confounding: float = shared_option("confounding", 1.0)
    curvature: float = shared_option("curvature", 0.0)
    overlap: float = declared(0.5, "Overlap", "The share of the treatment left to chance.", "number", bounds=(0.01, 1))
    heterogeneity: float = declared(
        0.0, "Heterogeneity", "The spread of effects between rows.", "number", bounds=(0, 10)
    )
    hidden: float = shared_option("hidden", 0.0)
    effect: float = shared_option("effect", 1.0)
    binary: bool = declared(False, "Two-valued treatment", "Treated or not, in place of a dose.", "switch")

    key, label = "rows", "Separate rows"
    usual_methods = ("unadjusted", "lasso", "in_sample", "dml")

    @property
    def has_arms(self) -> bool:
        return self.binary

    @property
    def methods(self) -> tuple[str, ...]:
        for_doses = ("unadjusted", "ols", "lasso", "in_sample", "dml_lasso", "dml", "oracle", "bad_control")
        return (*for_doses, "ate", "ate_forced") if self.binary else for_doses

    def _drawn(self, rng: np.random.Generator) -> SimulatedData:
        x = rng.standard_normal((self.n, self.controls))
        hidden, noise, later_noise = rng.standard_normal((3, self.n))
        index = index_of(x, self.curvature)
        if self.binary:
            d = (rng.random(self.n) < self._propensity(index, hidden)).astype(float)
        else:
            d = math.sqrt(self.overlap) * (self._pull(index, hidden) + rng.standard_normal(self.n))
        effects = self.effect + self.heterogeneity * index
        y = effects * d + self.confounding * index + self.hidden * hidden + noise
        return SimulatedData(y, d, x, hidden, y + later_noise, effects, self)

    @cached_property
    def weighted_effect(self) -> float:
        """What the partially linear coefficient aims at: effects weighted by the treatment's conditional variance."""
        return self._average("overlap")

    def truth(self, spec: Specification) -> Truth:
        estimand = spec.value("estimand") if spec.applies("estimand") else "overlap"
        if estimand == "ate" or not (self.binary and self.heterogeneity):
            return super().truth(spec)
        return Truth(self._average(estimand), _POPULATIONS[estimand][0])

    def _average(self, estimand: str) -> float:
        """By integration on a grid. A dose's conditional variance is the same in every row, so it weights none."""
        if not (self.binary and self.heterogeneity):
            return self.effect
        points = np.linspace(-6, 6, 81 if self.hidden else 401)
        first, rest, hidden = np.meshgrid(points, points, points if self.hidden else [0.0], sparse=True)
        index = _index(first, rest, self.curvature)
        density = np.exp(-(first**2 + rest**2 + hidden**2) / 2)
        weights = density * _POPULATIONS[estimand][1](self._propensity(index, hidden))
        return self.effect + self.heterogeneity * float((weights * index).sum() / weights.sum())

    def _pull(self, index: Floats, hidden: Floats) -> Floats:
        """Towards treatment, in standard deviations of the part left to chance."""
        return math.sqrt(1 / self.overlap - 1) * index + self.hidden * hidden

    def _propensity(self, index: Floats, hidden: Floats) -> Floats:
        return logistic(math.pi / math.sqrt(3) * self._pull(index, hidden) - _RARITY)
