"""The simulation lab: sliders beside the picture."""

from collections.abc import Callable
from functools import partial

import panel as pn

from orthofit.lab import LESSONS, METHODS
from orthofit.lab.design import DESIGN_OPTIONS
from orthofit.lab.lesson_figures import LOOKS
from orthofit.render.numbers import typeset
from orthofit_app.components import Chips, Notice, Slider, Switch
from orthofit_app.learn import links
from orthofit_app.learn.data_sets import take_look
from orthofit_app.learn.state import learning
from orthofit_app.views.html import h
from orthofit_app.views.learn.stage import closer_look, contenders, data_set_parts, opening, run_button, stage
from orthofit_app.views.notices import notice
from orthofit_app.views.scope import Scope, View

REPLICATION_CHOICES = {str(each): f"{each:,}" for each in links.REPLICATIONS}
_LEDE = "Build a world in which you know the effect, and see which estimators find it."


def lab_page(ui: Scope) -> list[View]:
    store, state = ui.store, learning(ui.store)

    def origin() -> list[Notice]:
        lesson = LESSONS.get(state.preset)
        return [notice("note", f"From the lesson “{lesson.title}”.", lesson.try_next)] if lesson else []

    async def look(key: str) -> None:
        await take_look(store, "lab", state.lab, key)
        store.show(".look")

    def looks() -> list[str]:
        return [key for key, each in LOOKS.items() if state.lab.experiment.design.binary or not each.needs_arms]

    buttons = ui.each(looks, lambda ui, key: ui.button(LOOKS[key].label, partial(look, key), "small"), "row")
    shown = ui.box(
        ui.notices(origin),
        stage(ui, lambda: contenders(state.lab.experiment)),
        ui.box(*data_set_parts(ui), ui.html("Look closer at it", "legend"), buttons, css="card"),
        closer_look(ui),
        css="sheets",
    )
    settings = ui.box(
        *_settings(ui), ui.box(run_button(ui, "Run the simulation"), css="launch-bar"), css="card settings"
    )
    return [opening(ui, lambda: (h("h1", "Simulation lab"), h("p.lede", _LEDE))), ui.box(settings, shown, css="split")]


def _settings(ui: Scope) -> list[View]:
    store, state = ui.store, learning(ui.store)

    def text(name: str) -> str:
        return links.written(state.lab)[name]

    def change(name: str, text: str) -> None:
        state.lab = links.changed(state.lab, {name: text})
        store.dismiss()

    def is_binary() -> bool:
        return state.lab.experiment.design.binary

    def menu(ui: Scope, label: str, name: str, choices: Callable[[], dict[str, str]]) -> View:
        return ui.select(label, choices, partial(text, name), partial(change, name))

    def slider(name: str) -> View:
        option, stops = DESIGN_OPTIONS[name], links.SLIDERS[name]
        return ui.input(
            Slider,
            lambda: stops.index(getattr(state.lab.experiment.design, name)),
            lambda place: change(name, f"{stops[place]:g}"),
            label=option.label,
            hint=option.help,
            stops=[typeset(f"{stop:,g}") for stop in stops],
        )

    def estimators(ui: Scope) -> list[View]:
        methods = ui.input(
            Chips,
            lambda: list(state.lab.experiment.methods),
            lambda keys: change("methods", " ".join(key for key in METHODS if key in keys)),
            label="Estimators to compare",
            items=lambda: [
                [key, METHODS[key].label, METHODS[key].description] for key in links.method_choices(is_binary())
            ],
        )
        return [
            methods,
            menu(ui, "DML's learner", "learner", partial(links.learner_choices, False)),
            menu(
                ui,
                "Treatment learner",
                "treatment_learner",
                lambda: {"": "Same learner", **links.learner_choices(is_binary())},
            ),
        ]

    def replications(ui: Scope) -> list[View]:
        seed = ui.input(pn.widgets.TextInput, partial(text, "seed"), partial(change, "seed"), label="Seed", width=None)
        return [menu(ui, "Data sets to simulate", "replications", lambda: REPLICATION_CHOICES), seed]

    return [
        *map(slider, links.SLIDERS),
        ui.input(Switch, is_binary, lambda on: change("binary", str(int(on))), label=DESIGN_OPTIONS["binary"].label),
        ui.group("Estimators and learners", estimators, lambda: links.learner_choices(False)[text("learner")]),
        ui.group("Replications", replications, lambda: f"{state.lab.replications:,}"),
    ]
