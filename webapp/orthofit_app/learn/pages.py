"""The section's frame and its front page."""

from orthofit.lab import LESSONS
from orthofit_app.learn.lab import lab_page
from orthofit_app.learn.lessons import lesson_page, page_link
from orthofit_app.learn.navigation import SECTIONS
from orthofit_app.learn.planted import planted_page
from orthofit_app.learn.state import learning
from orthofit_app.learn.stepper import stepper_page
from orthofit_app.state.store import Store
from orthofit_app.views.controls import tabs
from orthofit_app.views.html import Content, h

_TOOLS = {
    "stepper": ("Step through cross-fitting", "Watch the folds, the penalties and the residuals become one slope."),
    "lab": ("Simulation lab", "Set the confounding, overlap and sample size yourself."),
    "planted": ("Test it on my data", "Plant a known effect among your own controls."),
}


def page(store: Store) -> Content:
    name = learning(store).page
    draw = {"home": _home, "stepper": stepper_page, "lab": lab_page, "planted": planted_page}.get(name, lesson_page)
    return h(
        "main.page.learn",
        h(
            "div",
            tabs("Learn", "learn.go", SECTIONS, name if name in SECTIONS else "home"),
            id="learn-top",
            tabindex=-1,
        ),
        h("div", draw(store), id=f"learn-{name}"),
    )


def _home(store: Store) -> Content:
    runs = learning(store).runs
    lessons = (
        h(
            "li",
            page_link(
                key,
                "card.example.lesson",
                h("span.number", str(number)),
                h("strong", lesson.title, key in runs and h("span.pill", "Tried")),
                h("span.muted", lesson.teaser),
            ),
        )
        for number, (key, lesson) in enumerate(LESSONS.items(), 1)
    )
    tools = (page_link(key, "card.example", h("strong", a), h("span.muted", b)) for key, (a, b) in _TOOLS.items())
    return (
        h(
            "header.opening.front",
            h("h1", "See why double machine learning works, and watch it break"),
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
