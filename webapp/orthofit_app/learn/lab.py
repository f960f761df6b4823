"""The simulation lab: sliders beside the picture."""

from typing import TYPE_CHECKING

from orthofit.lab import LESSONS, METHODS
from orthofit.lab.design import DESIGN_OPTIONS
from orthofit.lab.lesson_figures import LOOKS
from orthofit.render.numbers import typeset
from orthofit_app.learn import links
from orthofit_app.learn.data_sets import closer_look, data_set_card, take_look
from orthofit_app.learn.lessons import contenders
from orthofit_app.learn.navigation import fragment_of, go
from orthofit_app.learn.running import current_run, run_button, simulate, stage
from orthofit_app.learn.state import Setup, learning
from orthofit_app.state.actions import action
from orthofit_app.state.store import Store
from orthofit_app.views.controls import button, group, input_field, notice, select_field, switch, wiring
from orthofit_app.views.html import Content, h

if TYPE_CHECKING:
    from orthofit_app.runtime.page import Action


def lab_page(store: Store) -> Content:
    state, run = learning(store), current_run(store)
    setup, lesson = state.lab, LESSONS.get(state.preset)
    heading = h(
        "header.opening",
        h("div.row.spread", h("h1", "Simulation lab"), button("Copy link", "learn.link", kind="quiet.small")),
        h("p.lede", "Build a world in which you know the effect, and see which estimators find it."),
    )
    binary = setup.experiment.design.binary
    looks = (
        button(look.label, "learn.look", key, "small") for key, look in LOOKS.items() if binary or not look.needs_arms
    )
    results = h(
        "div.sheets",
        lesson is not None
        and notice("note", h("p", h("strong", f"From the lesson “{lesson.title}”. "), lesson.try_next)),
        stage(store, contenders(setup.experiment), stale=bool(run and run.arguments != _arguments(setup))),
        data_set_card(store, h("p.label", "Look closer at it"), h("div.row", looks)),
        closer_look(store),
    )
    settings = h(
        "section.card.settings",
        _settings(setup),
        h("div.launch", run_button(store, "Run the simulation", "learn.run-lab")),
        aria_label="Settings",
    )
    return heading, h("div.split", settings, results)


def replications_field(action: str, chosen: int) -> Content:
    choices = {str(each): f"{each:,}" for each in links.REPLICATIONS}
    return select_field("Data sets to simulate", action, "replications", choices, str(chosen))


def tick_box(label: str, action: str, value: str, on: bool, title: str) -> Content:
    return h("label.chip", h("input", type="checkbox", checked=on, **wiring(action, value)), label, title=title)


def _settings(setup: Setup) -> Content:
    experiment, texts = setup.experiment, links.written(setup)
    binary, option = experiment.design.binary, DESIGN_OPTIONS["binary"]
    boxes = (
        tick_box(METHODS[key].label, "learn.method", key, key in experiment.methods, METHODS[key].description)
        for key in links.method_choices(binary)
    )
    for_treatment = {"": "Same learner", **links.learner_choices(binary)}
    return (
        h("div.sliders", (_slider(name, getattr(experiment.design, name)) for name in links.SLIDERS)),
        switch(option.label, "learn.set", "binary", binary),
        group(
            "Estimators and learners",
            h("fieldset", h("legend", "Compare"), h("div.chips", boxes)),
            select_field("DML's learner", "learn.set", "learner", links.learner_choices(False), texts["learner"]),
            select_field(
                "Treatment learner", "learn.set", "treatment_learner", for_treatment, texts["treatment_learner"]
            ),
            note=links.learner_choices(False)[experiment.learner],
        ),
        group(
            "Replications",
            replications_field("learn.set", setup.replications),
            input_field("Seed", "learn.set", "seed", texts["seed"], type="number", min=0, max=links.MOST_SEED),
            note=f"{setup.replications:,}",
        ),
    )


def _slider(name: str, value: float) -> Content:
    option, stops, wired = DESIGN_OPTIONS[name], links.SLIDERS[name], wiring("learn.slide", name)
    shown, note = typeset(f"{value:,g}"), f"{wired['id']}-note"
    track = {"type": "range", "min": 0, "max": len(stops) - 1, "value": stops.index(value), "data_live": True}
    return h(
        "div.field.slider",
        h("label", option.label, for_=wired["id"], title=option.help),
        h("span.value", shown, aria_hidden="true"),
        h("input", aria_valuetext=shown, aria_describedby=note, **track, **wired),
        h("p.hint", option.help, id=note),
    )


def _arguments(setup: Setup) -> tuple[object, ...]:
    return setup.experiment, setup.replications, setup.seed


def _change(store: Store, name: str, text: str) -> None:
    learning(store).lab = links.changed(learning(store).lab, {name: text})
    store.dismiss()


@action("learn.slide")
def slide(store: Store, event: "Action") -> None:
    _change(store, event.value, f"{links.SLIDERS[event.value][int(str(event.entry))]:g}")


@action("learn.set")
def choose(store: Store, event: "Action") -> None:
    _change(store, event.value, str(int(event.entry) if isinstance(event.entry, bool) else event.entry))


@action("learn.method")
def toggle_method(store: Store, event: "Action") -> None:
    chosen = learning(store).lab.experiment.methods
    _change(
        store, "methods", " ".join(key for key in METHODS if (event.entry if key == event.value else key in chosen))
    )


@action("learn.preset")
async def start_from_lesson(store: Store, event: "Action") -> None:
    state, lesson = learning(store), LESSONS[event.value]
    state.preset, state.lab = (
        event.value,
        Setup(lesson.experiment, lesson.replications, state.lesson_seeds[event.value]),
    )
    state.runs["lab"] = state.runs[event.value]
    await go(store, "lab")


@action("learn.run-lab")
async def run_lab(store: Store, _: "Action") -> None:
    setup = learning(store).lab
    store.page.set_fragment(fragment_of(store))
    await simulate(store, "learn_simulate", _arguments(setup), setup.replications)


@action("learn.look")
async def look(store: Store, event: "Action") -> None:
    await take_look(store, "lab", learning(store).lab, event.value)
    await store.show("#look")
