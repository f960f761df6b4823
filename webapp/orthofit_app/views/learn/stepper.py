"""Stepping through cross-fitting, one fold at a time."""

from functools import partial

from orthofit.report.exhibit import Exhibit
from orthofit_app.components import Choice
from orthofit_app.learn.state import learning
from orthofit_app.learn.stepper import (
    data_choices,
    estimate_in_workbench,
    show_step,
    stepping,
    steps_are_current,
    take_steps,
)
from orthofit_app.views.fields import with_hint
from orthofit_app.views.figures import contents_of, figures
from orthofit_app.views.html import h
from orthofit_app.views.learn.stage import refusal
from orthofit_app.views.scope import Scope, View

_ADVICE = "To use your own, open a file and choose its roles in the workbench."


def stepper_page(ui: Scope) -> list[View]:
    store = ui.store
    menu = ui.select("Data", partial(data_choices, store), lambda: stepping(store).data, partial(take_steps, store))
    heading = ui.html((h("h1", "Step through cross-fitting"), h("p.lede", "One estimate, built in front of you.")))
    again = ui.button("Start again", partial(take_steps, store), "primary")
    return [
        ui.box(heading, with_hint(ui, menu, lambda: _ADVICE * (not store.complete)), css="beside"),
        refusal(ui),
        ui.box(again, css="row", when=lambda: not (steps_are_current(store) or store.jobs)),
        ui.when(partial(steps_are_current, store), _steps, "card"),
    ]


def _steps(ui: Scope) -> list[View]:
    store, state = ui.store, learning(ui.store)

    def step() -> Exhibit:
        return state.steps[stepping(store).step]

    def names() -> list[list[str]]:
        texts = ["Folds", *(f"Fold {fold}" for fold in range(1, len(state.steps) - 1)), "Slope"]
        return [[str(place), text, ""] for place, text in enumerate(texts)]

    def turn(label: str, by: int, css: str) -> View:
        # Not `disabled`, which would drop the keyboard's focus at either end.
        return ui.button(
            label,
            lambda: show_step(store, stepping(store).step + by),
            lambda: css + " idle" * (not 0 <= stepping(store).step + by < len(state.steps)),
        )

    rail = ui.input(
        Choice,
        lambda: str(stepping(store).step),
        lambda text: show_step(store, int(text)),
        label="Steps",
        items=names,
        look="pills",
    )
    return [
        ui.box(rail, ui.box(turn("Back", -1, ""), turn("Next", 1, "primary"), css="row"), css="spread rail"),
        ui.html(lambda: (h("h2", step().title), h("p.narration", step().reading))),
        ui.box(
            ui.button("Get this number in the workbench", partial(estimate_in_workbench, store), "small"),
            css="row",
            when=lambda: step() is state.steps[-1],
        ),
        figures(ui, lambda: contents_of(step())[1:], lambda: f"side-by-side of-{len(contents_of(step())) - 1}"),
    ]
