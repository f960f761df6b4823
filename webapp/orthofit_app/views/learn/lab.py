"""The simulation lab: a world's sliders, beside the estimators and their picture."""

from functools import partial

from orthofit.lab import LESSONS, METHODS
from orthofit.lab.lesson_figures import LOOKS
from orthofit_app.components import Chips, Notice
from orthofit_app.learn.data_sets import look_closer
from orthofit_app.learn.navigation import set_as_exercise
from orthofit_app.learn.settings import METHOD_OPTIONS
from orthofit_app.learn.state import learning
from orthofit_app.views.fields import fields, widget_for
from orthofit_app.views.html import h
from orthofit_app.views.learn.stage import (
    closer_look,
    contenders,
    data_set_parts,
    one_line_heading,
    opening,
    refusal,
    run_button,
    stage,
)
from orthofit_app.views.learn.world import world_settings
from orthofit_app.views.notices import notice
from orthofit_app.views.scope import Scope, View

_LEDE = "Build a world, and see which estimators find its effect."


def lab_page(ui: Scope) -> list[View]:
    store, state = ui.store, learning(ui.store)

    def origin() -> list[Notice]:
        lesson = LESSONS.get(state.setup.origin)
        return [notice("note", f"From “{lesson.title}”.", lesson.try_next)] if lesson else []

    def looks() -> list[str]:
        return [key for key, each in LOOKS.items() if each.suits(state.setup.design)]

    buttons = ui.each(
        looks, lambda ui, key: ui.button(LOOKS[key].label, partial(look_closer, store, key), "small"), "row"
    )
    shown = ui.box(
        ui.notices(origin),
        _estimators(ui),
        refusal(ui),
        stage(ui, lambda: contenders(state.setup.experiment)),
        ui.box(*data_set_parts(ui), ui.html("Look closer at it", "legend"), buttons, css="card"),
        closer_look(ui),
        css="sheets close",
    )
    handing = ui.button("Set as an exercise", partial(set_as_exercise, store), "quiet small")
    heading = opening(ui, partial(one_line_heading, "Simulation lab", _LEDE), handing)
    settings = ui.box(*world_settings(ui), css="card settings")
    return [heading, ui.box(ui.box(settings, _further(ui), css="sheets close"), shown, css="split")]


def _further(ui: Scope) -> View:
    state = learning(ui.store)

    def names() -> list[str]:
        return [name for name in (*METHOD_OPTIONS[1:], "replications", "seed") if name in state.setup.options()]

    def note() -> str:
        return f"{state.setup.replications:,} sets"

    return ui.box(ui.group("Method and seed", lambda ui: [fields(ui, names)], note), css="card groups further")


def _estimators(ui: Scope) -> View:
    state = learning(ui.store)

    def choose(keys: list[str]) -> None:
        state.change(methods=[key for key in state.setup.design.methods if key in keys])

    methods = ui.input(
        Chips,
        lambda: list(state.setup.experiment.methods),
        choose,
        label="Estimators to compare",
        items=lambda: [[key, METHODS[key].label, METHODS[key].description] for key in state.setup.design.methods],
    )
    learner = widget_for(ui, ui.form.param.learner, css="inline learner", when=lambda: state.setup.design.controls)
    return ui.box(
        ui.box(ui.html(h("h2", "Estimators")), learner, run_button(ui, "Run the simulation"), css="spread launching"),
        methods,
        css="card settings estimators",
    )
