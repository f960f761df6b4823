"""An exercise: the teacher's page that makes its link, and the student's page that the link opens."""

from collections.abc import Callable
from functools import partial

import panel as pn

from orthofit.lab.exercise import LONGEST_QUESTION
from orthofit.render.numbers import readable, typeset
from orthofit.report.exhibit import Exhibit
from orthofit_app.learn import exercises
from orthofit_app.learn.navigation import try_exercise
from orthofit_app.learn.settings import Attempt
from orthofit_app.learn.state import learning
from orthofit_app.state.sharing import full_address
from orthofit_app.views.fields import field
from orthofit_app.views.figures import exhibit_card
from orthofit_app.views.html import Content, h
from orthofit_app.views.learn.stage import copy_button, explained, one_line_heading, refusal
from orthofit_app.views.learn.world import world_settings
from orthofit_app.views.question import step_heading
from orthofit_app.views.scope import Scope, View

_LEDE = "Choose a world and ask a question. One link holds both, and nothing is sent anywhere."
_HOW = {
    "They type a word": "It decides their data and their true effect, so a neighbour's answer is no help.",
    "They analyse the data": "In the workbench, or from a CSV file. They do not see your sliders.",
    "They commit to a number": "Only then is the truth shown, with what several estimators would have said.",
    "They hand in a link": "Open it to see their word, their answer and their truth.",
}
_LIMIT = "This is for practice. With no server, nothing stops a student from starting again once they know the truth."


def teacher_page(ui: Scope) -> list[View]:
    store, state = ui.store, learning(ui.store)

    def has_question() -> bool:
        return 0 < len(state.setup.question.strip()) <= LONGEST_QUESTION

    question = ui.input(
        pn.widgets.TextAreaInput,
        lambda: state.setup.question,
        lambda text: state.change(question=text),
        label="Your question",
        rows=3,
        max_length=LONGEST_QUESTION,
        width=None,
        css="essay",
    )
    buttons = (
        ui.button("Copy the students' link", partial(exercises.copy_handout, store), "primary copies"),
        ui.button("Try it as a student", partial(try_exercise, store)),
    )
    handout = ui.make(
        pn.widgets.TextInput,
        when=has_question,
        label="The students' link",
        value=lambda: full_address(store, exercises.handout(store)),
        width=None,
    )
    shown = ui.box(
        ui.box(question, ui.box(*buttons, css="row"), refusal(ui), handout, css="card"),
        ui.html(explained("What students do", _HOW, _LIMIT), "card"),
        css="sheets close",
    )
    heading = ui.html(one_line_heading("Set an exercise", _LEDE))
    return [heading, ui.box(ui.box(*world_settings(ui, without=["effect"]), css="card settings"), shown, css="split")]


def student_page(ui: Scope) -> list[View]:
    store, state = ui.store, learning(ui.store)

    def attempt() -> Attempt:
        return state.of("exercise", Attempt)

    def heading() -> Content:
        exercise = attempt().exercise
        return h("h1", "Exercise"), h("p.task", exercise.question) if exercise else None

    def asked() -> Content:
        exercise = attempt().exercise
        assert exercise
        return h("p.reading", f"Estimate the {exercise.design.effect_name}. You get one try.")

    def answering(ui: Scope) -> list[View]:
        commit = ui.button("Commit and see the truth", partial(exercises.commit, store), "primary")
        return [ui.html(asked), field(ui, "answer"), commit]

    def review() -> Exhibit | None:
        made_from, exhibit = state.looks.get("exercise", (None, None))
        return exhibit if made_from == attempt() else None

    steps = (
        ui.box(step_heading(ui, 1, "Choose a word"), field(ui, "word"), css="card"),
        ui.box(
            step_heading(ui, 2, "Analyse your data"),
            ui.html(h("p.reading", "The outcome is y and the treatment is d. The rest is for you to decide.")),
            ui.button("Open in the workbench", partial(exercises.open_in_workbench, store)),
            ui.button("Download the data (CSV)", partial(exercises.download, store)),
            css="card",
        ),
        ui.box(
            step_heading(ui, 3, "Answer"),
            ui.when(lambda: not attempt().is_committed, answering, "stack"),
            ui.when(lambda: attempt().is_committed, partial(_verdict, attempt), "stack verdict"),
            css="card",
        ),
    )
    return [
        ui.html(heading),
        refusal(ui),
        ui.box(*steps, css="three-steps"),
        exhibit_card(ui, review, "look"),
    ]


def _verdict(attempt: Callable[[], Attempt], ui: Scope) -> list[View]:
    def figures() -> Content:
        now = attempt()
        assert now.exercise and now.answer is not None
        truth = now.exercise.truth(now.word)
        stats = {"The truth": f"{truth:g}", "Your answer": f"{now.answer:g}"}
        miss = f"You were off by {readable(abs(now.answer - truth), 2)}." if now.answer != truth else "Exactly."
        return h(
            "div.stack",
            h("dl.stats", (h("div.stat", h("dt", term), h("dd", typeset(text))) for term, text in stats.items())),
            h("p.reading", miss),
        )

    return [ui.html(figures), copy_button(ui, "Copy a link to hand in", "")]
