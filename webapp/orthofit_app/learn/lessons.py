"""A lesson: predict, run, and read why."""

from typing import TYPE_CHECKING

from orthofit.lab import LESSONS, METHODS, Experiment, Lesson
from orthofit_app.learn.data_sets import closer_look, data_set_card, setup_of, take_look
from orthofit_app.learn.running import current_run, run_button, simulate, stage
from orthofit_app.learn.state import learning
from orthofit_app.state.actions import action
from orthofit_app.state.store import Store
from orthofit_app.views.controls import button, wiring
from orthofit_app.views.html import Content, h

if TYPE_CHECKING:
    from orthofit_app.runtime.page import Action


def page_link(page: str, style: str, *body: Content) -> Content:
    address = f"#{'lesson' if page in LESSONS else 'learn'}={page}"
    return h(f"a.{style}", body, href=address, data_action="learn.go", data_value=page)


def lesson_page(store: Store) -> Content:
    key, run, keys = learning(store).page, current_run(store), list(LESSONS)
    lesson, place = LESSONS[key], keys.index(key)
    revealed = bool(run and run.picture and not run.running)
    prediction = learning(store).predictions.get(key)
    heading = h(
        "header.opening",
        h("p.eyebrow", f"Lesson {place + 1} of {len(keys)}"),
        h("div.row.spread", h("h1", lesson.title), button("Copy link", "learn.link", kind="quiet.small")),
        h("p.lede", lesson.setting),
    )
    asking = h(
        "section.card.asking",
        _question(lesson, prediction, revealed),
        run_button(store, "Run again on new data" if revealed else "Run the simulation", "learn.run-lesson"),
        aria_label="Your prediction",
    )
    turning = h(
        "nav.row.spread.turning",
        place > 0 and page_link(keys[place - 1], "button.quiet", f"← {LESSONS[keys[place - 1]].title}"),
        place + 1 < len(keys) and page_link(keys[place + 1], "button.onward", f"{LESSONS[keys[place + 1]].title} →"),
        aria_label="Other lessons",
    )
    shown = stage(store, contenders(lesson.experiment))
    return (
        heading,
        h("div.split.lesson-parts", asking, shown, revealed and (_explanation(key, prediction), data_set_card(store))),
        revealed and closer_look(store),
        turning,
    )


def contenders(experiment: Experiment) -> Content:
    entries = (
        h("div", h("dt", experiment.label(key)), h("dd", METHODS[key].description)) for key in experiment.methods
    )
    return h(
        "div.waiting",
        h("h2", "What will be compared"),
        h("dl", entries),
        h("p.hint", "Each gets the same simulated data sets. Every estimate will be a dot, and the truth a line."),
    )


def _question(lesson: Lesson, prediction: int | None, revealed: bool) -> Content:
    def choice(place: int, text: str) -> Content:
        right = revealed and place == lesson.answer
        radio = h(
            "input", type="radio", name="prediction", checked=place == prediction, **wiring("learn.predict", place)
        )
        return h(f"label.choice.{'right' * right}", radio, h("span", text, right and h("strong.verdict", "Answer")))

    legend = h("legend", h("span", h("span.eyebrow", "Predict first"), lesson.question))
    return h("fieldset.choices", legend, (choice(*each) for each in enumerate(lesson.choices)), disabled=revealed)


def _explanation(key: str, prediction: int | None) -> Content:
    lesson = LESSONS[key]
    verdict = "The answer" if prediction is None else "You were right" if prediction == lesson.answer else "Not quite"
    return h(
        "section.card.answer",
        h("p.eyebrow", verdict),
        h("h2", lesson.choices[lesson.answer]),
        (h("p", text) for text in lesson.explanation),
        h(
            "div.notice.next",
            h("p", h("strong", "Try next. "), lesson.try_next),
            button("Change it in the lab", "learn.preset", key, "small"),
        ),
        id="explanation",
    )


@action("learn.predict")
def predict(store: Store, event: "Action") -> None:
    learning(store).predictions[learning(store).page] = int(event.value)


@action("learn.run-lesson")
async def run_lesson(store: Store, _: "Action") -> None:
    state = learning(store)
    key = state.page
    state.lesson_seeds[key] = state.lesson_seeds.get(key, -1) + 1
    setup = setup_of(state)
    run = await simulate(
        store, "learn_simulate", (setup.experiment, setup.replications, setup.seed), setup.replications
    )
    if run.picture and LESSONS[key].closer_look:
        await take_look(store, key, setup, LESSONS[key].closer_look)
