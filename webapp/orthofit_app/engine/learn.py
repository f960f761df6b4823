"""The Learn section's calls."""

import time
from collections.abc import Callable
from dataclasses import replace

from orthofit.analysis.plan import Analysis
from orthofit.analysis.running import own_labels, sample_of
from orthofit.data.options import PAGE_LIMITS
from orthofit.data.reading import read_table
from orthofit.data.sample import Sample
from orthofit.fit import prepare_for_fit
from orthofit.lab import Exercise, Experiment, Simulation, World
from orthofit.lab.exercise import review
from orthofit.lab.lesson_figures import LOOKS
from orthofit.lab.planted import plant
from orthofit.lab.runner import replicate
from orthofit.lab.stepper import stepped_analysis, walk_through
from orthofit.report.exhibit import Exhibit
from orthofit.work import Work
from orthofit_app.engine.cache import tables
from orthofit_app.engine.design import settled
from orthofit_app.runtime.reporting import emit

PICTURE_INTERVAL = 0.3


def learn_simulate(experiment: Experiment, replications: int, seed: int) -> Work[Simulation]:
    return replicate(experiment, replications, seed, _now_and_then())


def learn_planted(
    ticket: int, analysis: Analysis, effect: float | None, learners: tuple[str, ...], truth: str, replications: int
) -> Work[Simulation]:
    table = tables.get(ticket)
    analysis = settled(analysis, table)
    spec, sample, _ = prepare_for_fit(analysis.spec, sample_of(analysis, table, PAGE_LIMITS))
    labelled = sample.labelled({**table.labels, **own_labels(analysis)})
    planted = yield from plant(labelled, spec, effect, learners, truth, focus_of(analysis, sample))
    return (yield from replicate(planted, replications, analysis.seed, _now_and_then()))


def learn_look(key: str, experiment: Experiment, seed: int, replication: int) -> Work[Exhibit]:
    return LOOKS[key].take(experiment, experiment.design.draw(seed, replication))


def learn_csv(design: World, seed: int, replication: int, blind: bool = False) -> bytes:
    return design.draw(seed, replication).to_csv(blind).encode()


def learn_review(exercise: Exercise, word: str, answer: float) -> Work[Exhibit]:
    return review(exercise, word, answer)


def learn_steps(data: int | bytes, analysis: Analysis) -> Work[list[Exhibit]]:
    """Of the workbench's table, by its ticket, or of a CSV file that leaves the workbench as it is."""
    table = tables.get(data) if isinstance(data, int) else read_table(data, "example.csv")
    analysis = settled(analysis, table)
    sample = sample_of(stepped_analysis(analysis), table, PAGE_LIMITS)
    walk = yield from walk_through(sample, analysis.spec, focus_of(analysis, sample))
    return replace(walk, estimation=walk.estimation.labelled(own_labels(analysis))).steps()


def focus_of(analysis: Analysis, sample: Sample) -> int:
    return next((at for at, each in enumerate(sample.treatments) if analysis.focus in (each.name, each.source)), 0)


def _now_and_then() -> Callable[[Simulation], None]:
    due = 0.0

    def show(simulation: Simulation) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + PICTURE_INTERVAL
            emit(simulation)

    return show
