"""Stepping through cross-fitting, on an example or on the workbench's data."""

from typing import TYPE_CHECKING

from orthofit.lab import Design, Experiment
from orthofit_app.examples import EXAMPLES
from orthofit_app.learn.data_sets import analysis_of
from orthofit_app.learn.state import learning
from orthofit_app.state.actions import action
from orthofit_app.state.store import Store
from orthofit_app.views.controls import button, select_field
from orthofit_app.views.exhibits import chart_html, table_html
from orthofit_app.views.html import Content, h

if TYPE_CHECKING:
    from orthofit_app.runtime.page import Action

_SIMULATED = Experiment(Design(n=200, controls=60))
_EXAMPLES = {"simulated": "Simulated, with a true effect of 1", "401k": "401(k) plans", "training": "Job training"}


def stepper_page(store: Store) -> Content:
    state = learning(store)
    choices = _EXAMPLES | ({"own": f"In the workbench: {store.data.name}"} if store.data and store.complete else {})
    advice = "" if "own" in choices else "To use your own, open a file and choose its roles in the workbench."
    heading = h(
        "header.opening.beside",
        h("div", h("h1", "Step through cross-fitting"), h("p.lede", "One estimate, built in front of you.")),
        select_field("Data", "learn.stepping", "", choices, state.stepping, advice),
    )
    if not state.steps:
        return heading, not store.jobs and button("Start again", "learn.go", "stepper", "primary")
    step, last = state.steps[state.step], len(state.steps) - 1
    names = ["Folds", *(f"Fold {fold}" for fold in range(1, last)), "Slope"]
    rail = h(
        "ol.rail",
        (
            h(
                "li",
                button(
                    name,
                    "learn.step",
                    at,
                    "small." + "past" * (at < state.step),
                    aria_current=(at == state.step and "step"),
                ),
            )
            for at, name in enumerate(names)
        ),
    )
    # Not `disabled`, which would drop the keyboard's focus at either end.
    turn = (
        button(text, "learn.turn", by, kind, id=f"turn{by}", aria_disabled=str(state.step == end).lower())
        for text, by, end, kind in (("Back", -1, 0, ""), ("Next", 1, last, "primary"))
    )
    charts = (chart_html(f"learn-step-chart{place}", chart) for place, chart in enumerate(step.charts))
    tables = (table_html(f"learn-step-table{place}", table) for place, table in enumerate(step.tables))
    return heading, h(
        "section.card.stepping",
        h("nav.row.spread", rail, h("div.row", turn), aria_label="Steps"),
        h("h2", step.title),
        h("p.narration", step.reading),
        h(f"div.figures.of-{len(step.charts) + len(step.tables)}", charts, tables),
    )


async def take_steps(store: Store) -> None:
    """Unless those on screen are already of the chosen data."""
    state = learning(store)
    if state.stepping == "own" and not store.complete:
        state.stepping = "simulated"
    choice = state.stepping
    wanted = (store.data.ticket, store.analysis) if choice == "own" and store.data else choice
    if state.stepped == wanted:
        return
    state.stepped, state.steps, state.step = None, [], 0
    arguments: tuple[object, object]
    if isinstance(wanted, tuple):
        arguments = wanted
    elif choice == "simulated":
        arguments = await store.call("Drawing the data", "learn_csv", _SIMULATED.design, 0, 0), analysis_of(_SIMULATED)
    else:
        arguments = EXAMPLES[choice].source().content, EXAMPLES[choice].analysis
    steps = await store.call("Cross-fitting", "learn_steps", *arguments)
    if state.stepping == choice:
        state.stepped, state.steps = wanted, steps


@action("learn.stepping")
async def choose_data(store: Store, event: "Action") -> None:
    learning(store).stepping = str(event.entry)
    store.dismiss()
    await take_steps(store)


def _show_step(store: Store, step: int) -> None:
    state = learning(store)
    if 0 <= step < len(state.steps):
        state.step = step
        store.page.announce(f"{state.steps[step].title}. {state.steps[step].reading}")


@action("learn.step")
def choose_step(store: Store, event: "Action") -> None:
    _show_step(store, int(event.value))


@action("learn.turn")
def turn(store: Store, event: "Action") -> None:
    _show_step(store, learning(store).step + int(event.value))
