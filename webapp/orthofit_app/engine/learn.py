"""The Learn section's calls."""

import time
from collections.abc import Callable
from dataclasses import replace

from orthofit.analysis.running import check_before_fitting, labelled, settings_for
from orthofit.analysis.specification import Analysis
from orthofit.analysis.study import focus_of
from orthofit.data.options import PAGE_LIMITS
from orthofit.data.reading import read_table
from orthofit.data.sample import Sample
from orthofit.lab import Design, Experiment, Simulation
from orthofit.lab.closer import LOOKS
from orthofit.lab.planted import plant
from orthofit.lab.runner import replicate
from orthofit.lab.stepper import walk_through
from orthofit.report.exhibit import Exhibit
from orthofit.work import Work
from orthofit_app.engine.held import tables
from orthofit_app.runtime.reporting import emit

PICTURE_INTERVAL = 0.3


def learn_simulate(experiment: Experiment, replications: int, seed: int) -> Work[Simulation]:
    return replicate(experiment, replications, seed, _now_and_then())


def learn_planted(
    ticket: int, analysis: Analysis, effect: float | None, learners: tuple[str, ...], truth: str, replications: int
) -> Work[Simulation]:
    sample, settings = _sample(ticket, analysis), settings_for(analysis)
    planted = yield from plant(sample, settings, effect, learners, truth, focus_of(analysis, sample))
    return (yield from replicate(planted, replications, analysis.seed, _now_and_then()))


def learn_look(key: str, experiment: Experiment, seed: int, replication: int) -> Work[Exhibit]:
    return LOOKS[key].take(experiment, experiment.design.draw(seed, replication))


def learn_csv(design: Design, seed: int, replication: int) -> bytes:
    return design.draw(seed, replication).to_csv().encode()


def learn_steps(data: int | bytes, analysis: Analysis) -> Work[list[Exhibit]]:
    sample = _sample(data, analysis)
    walk = yield from walk_through(sample, settings_for(analysis), focus_of(analysis, sample))
    return replace(walk, estimation=labelled(walk.estimation, analysis.labels)).steps()


def _sample(data: int | bytes, analysis: Analysis) -> Sample:
    """From the workbench's table, by its ticket, or from a CSV file that leaves the workbench as it is."""
    table = tables.get(data) if isinstance(data, int) else read_table(data, "example.csv")
    return check_before_fitting(analysis, table, PAGE_LIMITS)[0]


def _now_and_then() -> Callable[[Simulation], None]:
    due = 0.0

    def show(simulation: Simulation) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + PICTURE_INTERVAL
            emit(simulation)

    return show
