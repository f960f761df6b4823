"""What every simulated design has: data sets with known effects, and the analysis that suits them."""

import csv
import io
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from orthofit.analysis.plan import Analysis
from orthofit.arrays import Floats, Ints
from orthofit.data.column import Column
from orthofit.data.roles import Roles
from orthofit.data.sample import Sample, Variable
from orthofit.data.structure import with_structure
from orthofit.options import Declared, check_whole
from orthofit.sampling.groups import Clustering
from orthofit.spec.specification import Specification

BEHIND_THE_SCENES = ("hidden", "later", "true_effect")
"""The columns that an analyst could not have, or should not use."""


def replication_rng(seed: int, replication: int) -> np.random.Generator:
    """A stream of its own, apart from those that draw folds and trees from the same seed."""
    check_whole("The seed", seed, 0)
    check_whole("The replication", replication, 0)
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(replication,)))


class Truth(NamedTuple):
    """The true value of what an analysis estimates."""

    value: float
    name: str
    """What it is, after "the"."""


@dataclass(frozen=True, eq=False)
class SimulatedData:
    """A data set whose true effects are known.

    Attributes
    ----------
    y, d, x : ndarray
        The outcome, the treatment and the controls.
    hidden : ndarray
        What an analyst cannot see: the hidden confounder, or what the rows of a cluster or unit share.
    later : ndarray
        A bad control: the outcome, plus noise.
    effects : ndarray
        Each row's true effect.
    design : World
        What it was drawn from.
    groups : dict of str to ndarray
        Each row's cluster, or its unit and year, if the design has those.
    """

    y: Floats
    d: Floats
    x: Floats
    hidden: Floats
    later: Floats
    effects: Floats
    design: "World"
    groups: Mapping[str, Ints] = field(default_factory=dict)

    def columns(self) -> dict[str, NDArray[Any]]:
        """Every column by name, with `hidden`, `later` and `true_effect`."""
        controls = dict(zip(self.design.control_names, self.x.T, strict=True))
        extras = zip(BEHIND_THE_SCENES, (self.hidden, self.later, self.effects), strict=True)
        return {**self.groups, "y": self.y, "d": self.d, **controls, **dict(extras)}

    def to_csv(self, blind: bool = False) -> str:
        """The columns as the text of a CSV file.

        Parameters
        ----------
        blind : bool, default False
            Whether to leave out `hidden`, `later` and `true_effect`.

        Returns
        -------
        str
        """
        columns = {name: each for name, each in self.columns().items() if not (blind and name in BEHIND_THE_SCENES)}
        text, rows = io.StringIO(), zip(*(each.tolist() for each in columns.values()), strict=True)
        csv.writer(text, lineterminator="\n").writerows([columns, *rows])
        return text.getvalue()

    def sample(self, roles: Roles | None = None) -> Sample:
        """The data as the engine takes them: what preparing the CSV file gives, without the cost of checking it.

        Parameters
        ----------
        roles : Roles, optional
            The controls, clusters, unit and time. By default, the design's own.

        Returns
        -------
        Sample
        """
        roles, columns = roles or self.design.roles, self.columns()

        def named(name: str | None) -> list[Column]:
            return [Column(name, "number", columns[name].astype(float))] if name else []

        x = np.column_stack([self.x[:, :0], *(columns[name] for name in roles.controls)])
        treatment = Variable("d", "d", "1", "0") if self.design.has_arms else Variable("d", "d")
        controls = tuple(Variable(name, name) for name in roles.controls)
        clustering = next(map(Clustering.of_column, named(roles.cluster)), None)
        sample = Sample(self.y, self.d[:, None], x, x[:, :0], Variable("y", "y"), (treatment,), controls).clustered_by(
            clustering
        )
        return with_structure(sample, {"unit": named(roles.unit), "time": named(roles.time)})


class World(Declared, ABC):
    """Base of the designs. Each is a frozen dataclass whose declared options are the lab's sliders."""

    key: ClassVar[str]
    """Its name in a link."""
    label: ClassVar[str]
    """Its name in a menu."""
    usual_methods: ClassVar[tuple[str, ...]]
    """The keys of `METHODS` that are compared unless others are named."""
    further_methods: ClassVar[tuple[str, ...]] = ()
    effect_name: ClassVar[str] = "average effect"
    """What `effect` is, after "the"."""
    settings: ClassVar[Mapping[str, str]] = {}
    """The options of an analysis that say what kind of data these are."""
    group_roles: ClassVar[tuple[tuple[str, str], ...]] = ()
    """Each role that groups the rows, with the name of its column."""

    effect: float
    controls: int

    @abstractmethod
    def _drawn(self, rng: np.random.Generator) -> SimulatedData: ...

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
        return self._drawn(replication_rng(seed, replication))

    def changed(self, **options: Any) -> Self:
        """Make a copy with other values.

        Parameters
        ----------
        **options
            By name.

        Returns
        -------
        World
        """
        return replace(self, **options)  # type: ignore[type-var]

    @property
    def has_arms(self) -> bool:
        """Whether a row is treated or not, in place of having a dose."""
        return False

    @property
    def methods(self) -> tuple[str, ...]:
        """The keys of `METHODS` that suit these data."""
        return *self.usual_methods, *self.further_methods

    @property
    def control_names(self) -> tuple[str, ...]:
        """ "x1", "x2" and so on."""
        return tuple(f"x{place}" for place in range(1, self.controls + 1))

    @property
    def roles(self) -> Roles:
        """The part that each column plays in a sound analysis."""
        return Roles("y", ("d",), self.control_names, **dict[str, Any](self.group_roles))

    @property
    def weighted_effect(self) -> float:
        """What the partially linear coefficient aims at: effects weighted by the treatment's conditional variance."""
        return self.effect

    def analysis(self, spec: Specification) -> Analysis:
        """The sound analysis of these data.

        Parameters
        ----------
        spec : Specification
            The learners, folds and level.

        Returns
        -------
        Analysis
        """
        return Analysis(self.roles, spec=spec.changed(**self.settings) if self.settings else spec)

    def truth(self, spec: Specification) -> Truth:
        """The true value of what an analysis of y on d estimates.

        Parameters
        ----------
        spec : Specification
            Its model must report one effect, as a difference.

        Returns
        -------
        Truth
        """
        return Truth(self.effect, self.effect_name)
