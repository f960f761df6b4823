"""The section's frame and its front page."""

from functools import partial

from orthofit.lab import LESSONS
from orthofit_app.learn.settings import Attempt
from orthofit_app.learn.state import Learning, learning
from orthofit_app.views.html import Content, h
from orthofit_app.views.learn.exercises import student_page, teacher_page
from orthofit_app.views.learn.lab import lab_page
from orthofit_app.views.learn.lessons import lesson_page
from orthofit_app.views.learn.planted import planted_page
from orthofit_app.views.learn.stage import page_link
from orthofit_app.views.learn.stepper import stepper_page
from orthofit_app.views.scope import Scope, View

_SECTIONS = {
    "home": "Lessons",
    "stepper": "Step through",
    "lab": "Lab",
    "planted": "Test on my data",
    "teach": "Set an exercise",
}
_TOOLS = {
    "stepper": ("Step through cross-fitting", "Watch the folds, the penalties and the residuals become one slope."),
    "lab": ("Simulation lab", "Set the confounding, overlap and sample size yourself."),
    "planted": ("Test it on my data", "Plant a known effect among your own controls."),
    "teach": ("Set an exercise", "One link for a class, with other data and another truth for each student."),
}


def learn(outer: Scope) -> list[View]:
    state = learning(outer.store)
    ui = outer.inner(lambda: True, state.form)

    def tabs() -> Content:
        sections = _SECTIONS | ({"exercise": "Your exercise"} if state.of("exercise", Attempt).exercise else {})
        current = state.page if state.page in sections else "home"
        links = (
            page_link(key, "tab", text, aria_current=str(key == current).lower()) for key, text in sections.items()
        )
        return h("nav.tabs-list", links, aria_label="Learn")

    return [
        ui.html(tabs, "learn-tabs"),
        ui.html(partial(_home, state), when=lambda: state.page == "home"),
        ui.when(lambda: state.page in LESSONS, lesson_page, "sheets"),
        ui.when(lambda: state.page == "stepper", stepper_page, "sheets"),
        ui.when(lambda: state.page == "lab", lab_page, "sheets"),
        ui.when(lambda: state.page == "planted", planted_page, "sheets"),
        ui.when(lambda: state.page == "teach", teacher_page, "sheets"),
        ui.when(lambda: state.page == "exercise", student_page, "sheets"),
    ]


def _home(state: Learning) -> Content:
    lessons = (
        h(
            "li",
            page_link(
                key,
                "tile.lesson",
                h("span.number", str(number)),
                h("strong", lesson.title, key in state.runs and h("span.pill", "Tried")),
                h("span.muted", lesson.teaser),
            ),
        )
        for number, (key, lesson) in enumerate(LESSONS.items(), 1)
    )
    tools = (page_link(key, "tile", h("strong", a), h("span.muted", b)) for key, (a, b) in _TOOLS.items())
    return (
        h(
            "div.front",
            h("h1.banner", "See why double machine learning works, and watch it break"),
            h(
                "p.lede",
                "Make a prediction, then try it on simulated data in which the truth is known. Nothing is "
                "precomputed: this is the engine that analyses your own data.",
            ),
        ),
        h(
            "div.contents",
            h("ol.lessons", lessons, aria_label="Lessons"),
            h("div.more", h("h2.eyebrow", "Explore"), tools),
        ),
    )
