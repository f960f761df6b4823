"""Simulated worlds in which the effect is known."""

import csv
import io
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from orthofit.arrays import Floats
from orthofit.data.sample import Sample, Variable
from orthofit.learners.trees.rounds import logistic
from orthofit.options import Declared, Option, check_whole, declared, options_of

CONFOUNDERS = 3
"""The first controls drive the treatment and the outcome; the rest are noise."""

_BEND = 1.5
_RARITY = 1.4
"""Lowers the log odds of a two-valued treatment. Were half treated, weighting would by symmetry change nothing."""


def replication_rng(seed: int, replication: int) -> np.random.Generator:
    """A stream of its own, apart from those that draw folds and trees from the same seed."""
    check_whole("The seed", seed, 0)
    check_whole("The replication", replication, 0)
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(replication,)))


@dataclass(frozen=True, eq=False)
class SimulatedData:
    """A data set whose true effects are known.

    Attributes
    ----------
    y, d, x : ndarray
        The outcome, the treatment and the controls.
    hidden : ndarray
        Drives the treatment and the outcome if the design has hidden confounding.
    later : ndarray
        A bad control: the outcome, plus noise.
    effects : ndarray
        Each row's true effect.
    design : Design
        What it was drawn from.
    """

    y: Floats
    d: Floats
    x: Floats
    hidden: Floats
    later: Floats
    effects: Floats
    design: "Design"

    def columns(self) -> dict[str, Floats]:
        """Every column by name, with `hidden`, `later` and `true_effect`."""
        controls = dict(zip(self.design.control_names, self.x.T, strict=True))
        extras = {"hidden": self.hidden, "later": self.later, "true_effect": self.effects}
        return {"y": self.y, "d": self.d, **controls, **extras}

    def to_csv(self) -> str:
        """The columns as the text of a CSV file."""
        text, columns = io.StringIO(), self.columns()
        csv.writer(text, lineterminator="\n").writerows([columns, *np.column_stack([*columns.values()]).tolist()])
        return text.getvalue()

    def sample(self, *extras: str) -> Sample:
        """The data as the engine takes them.

        Parameters
        ----------
        *extras : str
            Columns to add to the controls.

        Returns
        -------
        Sample
        """
        columns = self.columns()
        names = [*self.design.control_names, *extras]
        x = np.column_stack([self.x, *(columns[name] for name in extras)])
        treatment = Variable("d", "d", "1", "0") if self.design.binary else Variable("d", "d")
        controls = tuple(Variable(name, name) for name in names)
        return Sample(self.y, self.d[:, None], x, x[:, :0], Variable("y", "y"), (treatment,), controls)


@dataclass(frozen=True)
class Design(Declared):
    """y = (effect + heterogeneity × c) × d + confounding × c + hidden × u + noise, where c sums up the confounders.

    The controls, u and the noise are independent standard normals; c has mean 0 and variance 1.
    """

    n: int = declared(500, "Sample size", "Rows in each simulated data set.", "whole", bounds=(50, 1_000_000))
    controls: int = declared(
        20,
        "Controls",
        f"{CONFOUNDERS} are confounders; the rest are noise.",
        "whole",
        bounds=(CONFOUNDERS, 2000),
    )
    confounding: float = declared(
        1.0, "Strength of confounding", "How far the confounders move the outcome.", "number", bounds=(-10, 10)
    )
    curvature: float = declared(
        0.0, "Shape of confounding", "From straight lines (0) to a U-shape (1).", "number", bounds=(0, 1)
    )
    overlap: float = declared(0.5, "Overlap", "The share of the treatment left to chance.", "number", bounds=(0.01, 1))
    heterogeneity: float = declared(
        0.0, "Heterogeneity", "The spread of effects between rows.", "number", bounds=(0, 10)
    )
    hidden: float = declared(
        0.0, "Hidden confounding", "A confounder that is not among the controls.", "number", bounds=(0, 10)
    )
    effect: float = declared(1.0, "True effect", "The average over everyone.", "number", bounds=(-100, 100))
    binary: bool = declared(False, "Two-valued treatment", "Treated or not, in place of a dose.", "switch")

    @property
    def control_names(self) -> tuple[str, ...]:
        """ "x1", "x2" and so on."""
        return tuple(f"x{place}" for place in range(1, self.controls + 1))

    def draw(self, seed: int = 0, replication: int = 0) -> SimulatedData:
        """One data set from this design.

        Parameters
        ----------
        seed, replication : int, default 0
            Each pair gives other data, and always the same.

        Returns
        -------
        SimulatedData
        """
        rng = replication_rng(seed, replication)
        x = rng.standard_normal((self.n, self.controls))
        hidden, noise, later_noise = rng.standard_normal((3, self.n))
        index = self._index(x[:, 0], x[:, 1:CONFOUNDERS].sum(axis=1) / math.sqrt(CONFOUNDERS - 1))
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
        if not (self.binary and self.heterogeneity):
            return self.effect
        points = np.linspace(-6, 6, 81)
        first, rest, hidden = np.meshgrid(points, points, points if self.hidden else [0.0], sparse=True)
        index = self._index(first, rest)
        chance = self._propensity(index, hidden)
        weights = np.exp(-(first**2 + rest**2 + hidden**2) / 2) * chance * (1 - chance)
        return self.effect + self.heterogeneity * float((weights * index).sum() / weights.sum())

    def _index(self, first: Floats, rest: Floats) -> Floats:
        """From the first control and the standardised sum of the other confounders."""
        straight = (first + math.sqrt(CONFOUNDERS - 1) * rest) / math.sqrt(CONFOUNDERS)
        centre = math.exp(-(_BEND**2) / 2)
        bent = (centre - np.cos(_BEND * first)) * math.sqrt(2) / (1 - centre**2)
        return math.sqrt(1 - self.curvature) * straight + math.sqrt(self.curvature) * bent

    def _pull(self, index: Floats, hidden: Floats) -> Floats:
        """Towards treatment, in standard deviations of the part left to chance."""
        return math.sqrt(1 / self.overlap - 1) * index + self.hidden * hidden

    def _propensity(self, index: Floats, hidden: Floats) -> Floats:
        return logistic(math.pi / math.sqrt(3) * self._pull(index, hidden) - _RARITY)


DESIGN_OPTIONS: dict[str, Option] = options_of(Design)
