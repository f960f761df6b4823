"""Test it on my data: a known effect among the workbench's controls."""

from functools import partial

from orthofit.errors import quoted
from orthofit.lab.planted import CAVEAT
from orthofit.learners.catalogue import CATALOGUE
from orthofit.report.phrases import counted
from orthofit_app.components import Chips
from orthofit_app.learn.settings import TESTABLE
from orthofit_app.learn.state import learning
from orthofit_app.state.opening import open_example
from orthofit_app.views.fields import field
from orthofit_app.views.html import Content, h
from orthofit_app.views.learn.stage import explained, one_line_heading, refusal, run_button, stage
from orthofit_app.views.scope import Scope, View

_LEDE = "Which learners cope with controls like yours? Plant a known effect and find out."
_HOW = {
    "Keep your controls": "Their rows, clusters and weights stay as they are.",
    "Keep their confounding": "One learner finds how they move your treatment and your outcome.",
    "Plant an effect": "New treatments and outcomes are drawn around that, with noise like yours.",
    "See who finds it": "Each learner analyses every such data set with your model.",
}


def planted_page(ui: Scope) -> list[View]:
    store = ui.store
    parts = (
        ui.when(lambda: store.complete, _settings, "card settings"),
        ui.when(lambda: not store.complete, _no_data, "card"),
        ui.box(
            refusal(ui),
            stage(ui, lambda: explained("How it works", _HOW)),
            ui.html(h("div.notice.warning", CAVEAT), when=lambda: not learning(store).run),
            css="sheets close",
        ),
    )
    return [ui.html(one_line_heading("Test it on my data", _LEDE)), ui.box(*parts, css="split")]


def _no_data(ui: Scope) -> list[View]:
    store, advice = ui.store, "Choose an outcome, a treatment and controls in the workbench, then come back here."
    buttons = (
        ui.button("Choose the roles", partial(store.go, "analysis"), "primary", when=lambda: store.data),
        ui.file_button("Open a file", "primary", when=lambda: not store.data),
        ui.button("Use the 401(k) example", partial(open_example, store, "401k", view="learn")),
    )
    return [ui.html((h("h2", "First, some data"), h("p.reading", advice))), ui.box(*buttons, css="row")]


def _settings(ui: Scope) -> list[View]:
    store, state = ui.store, learning(ui.store)

    def about() -> Content:
        roles = store.analysis.roles
        controls = counted(len(roles.controls), "control")
        text = f"The effect of {quoted(roles.treatments)} on '{roles.outcome}', with {controls}."
        return h("h2", store.data.name if store.data else None), h("p.reading", text)

    return [
        ui.html(about),
        run_button(ui, "Run the test"),
        ui.html(h("p.legend", "Learners to test")),
        ui.input(
            Chips,
            lambda: list(state.settings.value("learners")),
            lambda keys: state.change(learners=tuple(key for key in TESTABLE if key in keys)),
            label="Learners to test",
            items=[[key, label, CATALOGUE[key].description] for key, label in TESTABLE.items()],
        ),
        field(ui, "truth"),
        field(ui, "effect"),
        field(ui, "replications"),
    ]
