"""Stepping through cross-fitting, on an example or on the workbench's data."""

import asyncio

from orthofit.analysis.plan import Analysis
from orthofit.lab import Design, Experiment
from orthofit.lab.stepper import stepped_analysis
from orthofit_app.examples import EXAMPLES
from orthofit_app.learn.data_sets import source_of
from orthofit_app.learn.settings import STEPPED_DATA, Setup, Stepping
from orthofit_app.learn.state import learning
from orthofit_app.state.fitting import estimate
from orthofit_app.state.opening import open_source
from orthofit_app.state.store import Store
from orthofit_app.values import Source

_SIMULATED = Setup(Experiment(Design(n=200, controls=60)))


def data_choices(store: Store) -> dict[str, str]:
    examples = {key: text for key, text in STEPPED_DATA.items() if key != "own"}
    return examples | ({"own": f"{STEPPED_DATA['own']}: {store.data.name}"} if store.data and store.complete else {})


def stepping(store: Store) -> Stepping:
    return learning(store).of("stepper", Stepping)


def _subject(store: Store) -> object:
    choice = stepping(store).data
    return (store.data and store.data.ticket, store.analysis) if choice == "own" else choice


def steps_are_current(store: Store) -> bool:
    state = learning(store)
    return state.stepped == _subject(store) and stepping(store).step < len(state.steps)


async def _example(store: Store, choice: str) -> tuple[Source, Analysis]:
    if choice == "simulated":
        return await source_of(store, _SIMULATED), Analysis(_SIMULATED.design.roles)
    return EXAMPLES[choice].source(), EXAMPLES[choice].analysis


async def take_steps(store: Store, choice: str = "") -> None:
    """Unless those on screen are already of the chosen data."""
    state = learning(store)
    if store.starting:
        await asyncio.wait([store.starting])  # A file that the browser kept is opened last.
    if choice or stepping(store).data not in data_choices(store):
        state.use("stepper", Stepping(choice or "simulated"))
    if steps_are_current(store):
        return
    choice, subject = stepping(store).data, _subject(store)
    with state.refusing():
        if choice == "own":
            assert store.data
            steps = await store.call("Cross-fitting", "learn_steps", store.data.ticket, store.analysis)
        else:
            source, analysis = await _example(store, choice)
            steps = await store.call("Cross-fitting", "learn_steps", source.content, analysis)
        if subject == _subject(store):
            state.stepped, state.steps = subject, tuple(steps)
            state.use("stepper", Stepping(choice, min(stepping(store).step, len(steps) - 1)))


def show_step(store: Store, step: int) -> None:
    state = learning(store)
    if 0 <= step < len(state.steps):
        state.use("stepper", stepping(store).changed(step=step))
        store.page.announce(f"{state.steps[step].title}. {state.steps[step].reading}")


async def estimate_in_workbench(store: Store) -> None:
    """With the stepper's settings, so that the number is the same."""
    if (choice := stepping(store).data) == "own":
        store.revise(stepped_analysis(store.analysis))
        store.go("analysis")
        store.say("These are the stepper's settings. Undo brings back yours.")
    else:
        source, analysis = await _example(store, choice)
        await open_source(store, source, stepped_analysis(analysis))
    estimate(store)
