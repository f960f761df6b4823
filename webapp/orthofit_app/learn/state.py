"""What the Learn section remembers during a visit."""

import asyncio
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from orthofit.lab import Experiment, Simulation
from orthofit.lab.planted import LEARNERS
from orthofit.render.chart import Chart
from orthofit.render.table import Table
from orthofit.report.exhibit import Exhibit
from orthofit_app.state.store import Store


@dataclass(frozen=True)
class Setup:
    """The arguments of a simulation."""

    experiment: Experiment = field(default_factory=Experiment)
    replications: int = 200
    seed: int = 0


@dataclass(frozen=True)
class Planting:
    """The options of the planted test."""

    effect: float | None = None
    learners: tuple[str, ...] = LEARNERS
    truth: str = "auto"
    replications: int = 100


@dataclass(eq=False)
class Run:
    """A simulation that is running, has finished or was stopped."""

    arguments: tuple[object, ...]
    wanted: int
    call: asyncio.Task[Simulation] | None = None
    done: int = 0
    picture: tuple[Chart, Table] | None = None

    @property
    def running(self) -> bool:
        return self.call is not None and not self.call.done()

    def show(self, simulation: Simulation) -> None:
        self.done, self.picture = simulation.replications, (simulation.chart(), simulation.table())


@dataclass(eq=False)
class Learning:
    page: str = "home"
    """One of the sections, or a lesson's key."""
    runs: dict[str, Run] = field(default_factory=dict)
    looks: dict[str, tuple[Setup, Exhibit]] = field(default_factory=dict)
    """Both by page."""
    predictions: dict[str, int] = field(default_factory=dict)
    lesson_seeds: dict[str, int] = field(default_factory=dict)

    lab: Setup = field(default_factory=Setup)
    preset: str = ""
    """The lesson that the lab's settings started from."""
    data_set: int = 1

    planting: Planting = field(default_factory=Planting)

    stepping: str = "simulated"
    stepped: object = None
    """What the steps were made from, where that can change."""
    steps: list[Exhibit] = field(default_factory=list)
    step: int = 0


_visits: WeakKeyDictionary[Store, Learning] = WeakKeyDictionary()


def learning(store: Store) -> Learning:
    if store not in _visits:
        _visits[store] = Learning()
    return _visits[store]
