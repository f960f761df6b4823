"""A lesson: predict, run, and read why."""

from functools import partial

from orthofit.lab import LESSONS, Lesson
from orthofit_app.components import Choice, Offer
from orthofit_app.learn.navigation import try_in_lab
from orthofit_app.learn.state import learning
from orthofit_app.views.html import Content, h
from orthofit_app.views.learn.stage import (
    closer_look,
    contenders,
    data_set_parts,
    opening,
    page_link,
    refusal,
    run_button,
    stage,
)
from orthofit_app.views.notices import notice
from orthofit_app.views.scope import Scope, View


def lesson_page(ui: Scope) -> list[View]:
    store, state, keys = ui.store, learning(ui.store), list(LESSONS)

    def lesson() -> Lesson:
        return LESSONS[state.page]

    def is_revealed() -> bool:
        return bool(state.run and state.run.picture and not state.run.running)

    def heading() -> Content:
        place = f"Lesson {keys.index(state.page) + 1} of {len(keys)}"
        return h("p.eyebrow", place), h("h1", lesson().title), h("p.lede", lesson().setting)

    def predict(choice: str) -> None:
        state.predictions = state.predictions | {state.page: int(choice)}

    def explanation() -> Content:
        prediction, answer = state.predictions.get(state.page), lesson().answer
        verdict = h("p.eyebrow", "You were right" if prediction == answer else "The answer")
        own = prediction not in (None, answer) and h("p.hint", f"You predicted: {lesson().choices[prediction or 0]}.")
        texts = (h("p", text) for text in lesson().explanation)
        return h("div.stack", h("div", verdict, h("h2", lesson().choices[answer]), own), texts)

    def after(ui: Scope) -> list[View]:
        offers = (
            Offer("Try it in the lab", partial(try_in_lab, store, as_suggested=True)),
            Offer("Change it yourself", partial(try_in_lab, store), "quiet"),
        )
        return [
            ui.html(explanation),
            ui.notices(lambda: [notice("note", "Try next.", lesson().try_next, offers=offers)]),
        ]

    def neighbours() -> Content:
        place = keys.index(state.page)
        back = (page_link(key, "button.quiet", f"← {LESSONS[key].title}") for key in keys[:place][-1:])
        onward = (page_link(key, "button.onward", f"{LESSONS[key].title} →") for key in keys[place + 1 : place + 2])
        return h("nav.row", back, onward, aria_label="Other lessons")

    question = ui.input(
        Choice,
        lambda: str(state.predictions.get(state.page, "")),
        predict,
        label=lambda: lesson().question,
        items=lambda: [[str(place), text, ""] for place, text in enumerate(lesson().choices)],
        locked=is_revealed,
        answer=lambda: str(lesson().answer) * is_revealed(),
        css="prediction",
    )
    again = run_button(ui, lambda: "Run again on new data" if is_revealed() else "Run the simulation")
    asking = ui.box(ui.html(h("p.eyebrow", "Predict first")), question, again, css="card asking")
    parts = (
        ui.box(asking, ui.when(is_revealed, after, "card answer explanation"), css="sheets"),
        ui.box(
            refusal(ui),
            stage(ui, lambda: contenders(lesson().experiment)),
            ui.when(is_revealed, data_set_parts, "card taking"),
            css="sheets",
        ),
    )
    return [
        opening(ui, heading),
        ui.box(*parts, css="split lesson-parts"),
        closer_look(ui, "lesson-look"),
        ui.html(neighbours),
    ]
