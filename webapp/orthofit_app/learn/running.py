"""Starting and stopping a simulation, and the stage on which its picture builds up."""

import asyncio
from contextlib import suppress
from typing import TYPE_CHECKING

from orthofit.lab import Design, Experiment, Simulation
from orthofit.render.svg import chart_svg
from orthofit.report.phrases import counted
from orthofit_app.learn.state import Run, learning
from orthofit_app.runtime.messages import CallCancelled
from orthofit_app.state.actions import action
from orthofit_app.state.store import Store
from orthofit_app.views.controls import button
from orthofit_app.views.exhibits import chart_html, table_html
from orthofit_app.views.html import Content, h

if TYPE_CHECKING:
    from orthofit_app.runtime.page import Action


_POOL_START_SECONDS = 2.5


async def warm_up(store: Store) -> None:
    """A tiny simulation while the person reads, so that no worker loads code during the first real one.

    The first round starts the pool, and the second reaches it.
    """
    for pause in (0, _POOL_START_SECONDS):
        await asyncio.sleep(pause)
        if not store.jobs:
            with suppress(CallCancelled):
                chart_svg((await store.engine.call("learn_simulate", Experiment(Design(50, 3)), 4, 0)).chart())


async def simulate(store: Store, name: str, arguments: tuple[object, ...], replications: int) -> Run:
    """For the open page. However the run ends, what has arrived is kept."""
    state, run = learning(store), Run(arguments, replications)

    def show(simulation: Simulation) -> None:
        run.show(simulation)
        store.changed()

    stop(store)
    store.dismiss()
    # With no label there is no floating strip: the stage has its own progress and Stop.
    run.call = store.spawn(store.call("", name, *arguments, on_partial=show))
    page, state.runs[state.page] = state.page, run
    store.spawn(store.show("#stage"))
    try:
        show(await run.call)
    except (asyncio.CancelledError, CallCancelled):
        store.spawn(warm_up(store))  # Stopping ends the pool's workers.
    finally:
        if not run.picture and state.runs.get(page) is run:
            del state.runs[page]
    store.page.announce(f"{_status(run)}. {run.picture[0].description if run.picture else ''}")
    return run


@action("learn.stop")
def stop(store: Store, _: "Action | None" = None) -> None:
    for run in learning(store).runs.values():
        if run.call:
            run.call.cancel()


def current_run(store: Store) -> Run | None:
    return learning(store).runs.get(learning(store).page)


def run_button(store: Store, text: str, action: str) -> Content:
    run = current_run(store)
    return button(text, action, kind="primary.go", id="learn-run", disabled=bool(run and run.running))


def stage(store: Store, waiting: Content, stale: bool = False) -> Content:
    """The open page's picture and table or, until there are any, `waiting`."""
    run, key = current_run(store), f"learn-{learning(store).page}"
    status = run is not None and h(
        "div.status",
        h("p.pill", "The settings have changed since this run" if stale else _status(run), id="learn-status"),
        run.running and h("progress", value=run.done or None, max=run.wanted, aria_label="Progress"),
        run.running and button("Stop", "learn.stop", kind="small"),
    )
    picture = (
        (chart_html(f"{key}-chart", run.picture[0]), table_html(key, run.picture[1])) if run and run.picture else None
    )
    style = "stale" if stale and picture else ""
    return h(f"section.card.stage.{style}", status, picture or waiting, id="stage", tabindex=-1, aria_label="Results")


def _status(run: Run) -> str:
    whole = counted(run.wanted, "data set")
    if run.running:
        return f"{run.done:,} of {whole}"
    return f"Finished {whole}" if run.done == run.wanted else f"Stopped after {run.done:,} of {whole}"
