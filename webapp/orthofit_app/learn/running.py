"""Starting and stopping simulations: of a lesson, of the lab, and among the workbench's own controls."""

import asyncio
from contextlib import suppress

from orthofit.lab import LESSONS, Design, Experiment, Simulation
from orthofit.render.svg import chart_with_readings
from orthofit.report.phrases import counted
from orthofit_app.learn.data_sets import take_look
from orthofit_app.learn.settings import MOST_SEED, Planting
from orthofit_app.learn.state import Run, learning
from orthofit_app.runtime.messages import CallCancelled
from orthofit_app.state.store import Store

_POOL_START_SECONDS = 2.5


async def warm_up(store: Store) -> None:
    """A tiny simulation while the person reads, so that no worker loads code during the first real one.

    The first round starts the pool, and the second reaches it.
    """
    for pause in (0, _POOL_START_SECONDS):
        await asyncio.sleep(pause)
        if not store.jobs:
            with suppress(CallCancelled):
                simulation = await store.engine.call("learn_simulate", Experiment(Design(50, 3)), 4, 0)
                chart_with_readings(simulation.chart(), 720)


async def simulate(store: Store, name: str, arguments: tuple[object, ...], replications: int) -> Run:
    """For the open page. However the run ends, what has arrived is kept."""
    state, run = learning(store), Run(arguments, replications)

    def show(simulation: Simulation) -> None:
        run.show(simulation)
        store.changed()

    def label() -> str:
        """With none there is no floating strip: the stage has its own progress and Stop."""
        return "" if store.view == "learn" and state.run is run else "Simulating"

    stop(store)
    store.dismiss()
    run.call = store.spawn(store.call(label, name, *arguments, on_partial=show))
    page, state.runs = state.page, state.runs | {state.page: run}
    run.call.add_done_callback(lambda _: store.changed())
    store.show(".stage")
    try:
        show(await run.call)
    except (asyncio.CancelledError, CallCancelled):
        store.spawn(warm_up(store))  # Stopping ends the pool's workers.
    finally:
        if not run.picture and state.runs.get(page) is run:
            state.runs = {key: each for key, each in state.runs.items() if key != page}
    store.page.announce(f"{status(run)}. {run.reading or (run.picture[0].description if run.picture else '')}")
    return run


def stop(store: Store) -> None:
    for run in learning(store).runs.values():
        if run.call:
            run.call.cancel()


def status(run: Run) -> str:
    whole = counted(run.wanted, "data set")
    if run.running:
        return f"{run.done:,} of {whole}"
    return f"Finished {whole}" if run.done == run.wanted else f"Stopped after {run.done:,} of {whole}"


def arguments_now(store: Store) -> tuple[object, ...]:
    """What the open page would run. A picture from any other arguments is stale."""
    state = learning(store)
    if state.page != "planted":
        return state.setup.arguments
    options, ticket = state.of("planted", Planting), store.data and store.data.ticket
    return ticket, store.analysis, options.effect, options.learners, options.truth, options.replications


async def run_page(store: Store) -> None:
    """A second press while it runs does nothing. A lesson that has its picture goes on to the next seed."""
    state = learning(store)
    page, lesson = state.page, LESSONS.get(state.page)
    if state.run and state.run.running:
        return
    with state.refusing():
        state.check_typed()
        if page == "planted":
            await simulate(store, "learn_planted", arguments_now(store), state.settings.value("replications"))
            return
        if lesson and state.run and state.run.arguments == state.setup.arguments:
            state.change(seed=(state.setup.seed + 1) % (MOST_SEED + 1))
        setup = state.setup
        run = await simulate(store, "learn_simulate", setup.arguments, setup.replications)
        if run.picture and lesson and lesson.closer_look:
            await take_look(store, page, setup, lesson.closer_look)
