"""The whole page: a header, the last problem, one view at a time, and work in progress."""

from functools import partial

import panel as pn
from markupsafe import Markup

from orthofit_app.components import Choice, Offer
from orthofit_app.session import Session
from orthofit_app.state.navigation import choose_view
from orthofit_app.views.compare import compare
from orthofit_app.views.data import data_view
from orthofit_app.views.fields import fields_at
from orthofit_app.views.html import Content, h, link
from orthofit_app.views.landing import landing
from orthofit_app.views.method import method_step, run_bar
from orthofit_app.views.notices import problem_notice
from orthofit_app.views.question import data_step, question_step
from orthofit_app.views.results import results
from orthofit_app.views.scope import Scope, View, Visit

_THEMES = {"auto": "Auto", "light": "Light", "dark": "Dark"}
_MARK = Markup(
    '<svg viewBox="0 0 24 24" width="22" height="22" aria-hidden="true" fill="none" stroke="currentColor" '
    'stroke-width="2.2" stroke-linecap="round"><path d="M3 20 21 8M14 12.700 9.500 6"/>'
    '<circle cx="8.500" cy="4.500" r="2.600" fill="currentColor" stroke="none"/></svg>'
)


class Frame(pn.viewable.Viewer):  # type: ignore[misc]
    def __init__(self, session: Session) -> None:
        super().__init__()
        ui, store = Scope(Visit(session)), session.store

        def is_open(view: str) -> bool:
            # An address that opens an example need not wait for the first view to be built.
            return store.view == view and not (view == "start" and store.is_starting and store.page.fragment())

        self._layout = ui.box(
            _header(ui),
            ui.when(lambda: store.problem, _problem, "problem"),
            ui.when(partial(is_open, "start"), landing, "page landing"),
            ui.when(partial(is_open, "analysis"), _workbench, "bench"),
            ui.when(partial(is_open, "data"), data_view, "page sheets"),
            ui.when(partial(is_open, "compare"), compare, "page sheets"),
            ui.when(lambda: is_open("learn") and store.learning, _learn, "page learn"),
            _activity(ui),
            ui.html(lambda: store.toast, "toast"),
            css="app",
        )
        self._layout.sizing_mode = "stretch_width"
        store.param.watch(ui.draw, "updated")

    def __panel__(self) -> View:
        return self._layout


def _workbench(ui: Scope) -> list[View]:
    side = ui.box(data_step(ui), question_step(ui), method_step(ui), run_bar(ui), css="side")
    return [side, ui.box(*results(ui), css="results sheets")]


def _learn(ui: Scope) -> list[View]:
    from orthofit_app.views.learn.pages import learn  # The lab loads only when it is wanted.

    return learn(ui)


def _header(ui: Scope) -> View:
    store, history = ui.store, ui.visit.session.history

    def views() -> list[list[str]]:
        names = {"analysis": "Analysis", "data": "Data"} if store.data else {"start": "Start"}
        if store.data or store.runs:
            names["compare"] = f"Compare ({len(store.runs)})" if store.runs else "Compare"
        return [[view, text, ""] for view, text in (names | {"learn": "Learn"}).items()]

    def tools(ui: Scope) -> list[View]:
        return [
            ui.button("Undo", history.undo, "quiet small", disabled=lambda: not history.past),
            ui.button("Redo", history.redo, "quiet small", disabled=lambda: not history.future),
            ui.button("Examples", partial(store.go, "start"), "quiet small"),
            ui.file_button("Open file", "small"),
        ]

    return ui.box(
        ui.html(link("a.brand", "view=start", _MARK, "Orthofit")),
        ui.input(
            Choice,
            lambda: store.view,
            partial(choose_view, store),
            label="Sections",
            items=views,
            look="tabs",
            css="views",
        ),
        ui.when(lambda: store.data or history.past or history.future, tools, "row tools"),
        ui.html(link("a.to-manual", "manual", "Manual"), "help"),
        ui.select("Theme", lambda: _THEMES, store.page.theme, store.page.set_theme, css="inline theme"),
        css="masthead",
    )


def _problem(ui: Scope) -> list[View]:
    store = ui.store
    dismiss = Offer("Dismiss", store.dismiss, "quiet")
    return [
        ui.notices(lambda: [problem_notice(store, store.problem, "", dismiss, alert=True)]),
        ui.group(
            lambda: f"Read {store.unread and store.unread.source.name} another way",
            lambda ui: [fields_at(ui, "read", "fields")],
            when=lambda: store.unread,
        ),
    ]


def _activity(outer: Scope) -> View:
    """It has a scope of its own, which also follows progress. Work without a label shows its own."""
    store, ui = outer.store, outer.inner(lambda: True)
    store.param.watch(ui.draw, "progressed")

    def doing() -> Content:
        job = next((job for job in store.slow_jobs if job.label), None)
        if not job:
            return None
        return (
            h("p", h("strong", job.label), job.step != job.label and h("span.muted", job.step)),
            h("progress", value=job.share and f"{job.share:.3f}", aria_label="Progress"),
        )

    return ui.when(doing, lambda ui: [ui.html(doing), ui.button("Cancel", store.engine.cancel, "small")], "working")
