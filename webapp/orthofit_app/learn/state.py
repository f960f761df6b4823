"""What the Learn section remembers during a visit."""

import asyncio
from dataclasses import dataclass
from urllib.parse import urlencode

import param

from orthofit.lab import LESSONS, Simulation
from orthofit.lab.planted import LEARNERS
from orthofit.render.chart import Chart
from orthofit.render.table import Table
from orthofit.report.exhibit import Exhibit
from orthofit_app.learn import links
from orthofit_app.learn.links import Setup
from orthofit_app.state.store import Store, holding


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


class Learning(param.Parameterized):
    page: str = holding("home")
    """One of the sections, or a lesson's key."""
    runs: dict[str, Run] = holding({})
    looks: dict[str, tuple[Setup, Exhibit]] = holding({})
    """Both by page."""
    predictions: dict[str, int] = holding({})
    lesson_seeds: dict[str, int] = holding({})

    lab: Setup = holding(Setup())
    preset: str = holding("")
    """The lesson that the lab's settings started from."""
    data_set: int = holding(1)

    planting: Planting = holding(Planting())

    stepping: str = holding("simulated")
    stepped: object = holding(None)
    """What the steps were made from, where that can change."""
    steps: tuple[Exhibit, ...] = holding(())
    step: int = holding(0)

    @property
    def run(self) -> Run | None:
        return self.runs.get(self.page)

    @property
    def setup(self) -> Setup:
        """Of the open page."""
        if lesson := LESSONS.get(self.page):
            return Setup(lesson.experiment, lesson.replications, self.lesson_seeds.get(self.page, 0))
        return self.lab

    @property
    def fragment(self) -> str:
        if self.page in LESSONS:
            return f"lesson={self.page}"
        usual = links.written(Setup())
        changes = {name: text for name, text in links.written(self.lab).items() if text != usual[name]}
        return (
            "learn"
            if self.page == "home"
            else urlencode({"learn": self.page, **(changes if self.page == "lab" else {})})
        )


def learning(store: Store) -> Learning:
    if store.learning is None:
        store.learning = Learning()
        store.track(store.learning)
    return store.learning
