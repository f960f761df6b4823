"""Test it on my data: a known effect among the workbench's controls."""

from dataclasses import replace
from functools import partial
from typing import Any

import panel as pn

from orthofit.errors import quoted
from orthofit.lab.planted import CAVEAT
from orthofit.learners.catalogue import CATALOGUE
from orthofit.options import check_between
from orthofit.report.phrases import counted
from orthofit_app.components import Chips
from orthofit_app.learn import links
from orthofit_app.learn.state import learning
from orthofit_app.state.form import typed_number
from orthofit_app.state.opening import open_example
from orthofit_app.views.fields import with_hint
from orthofit_app.views.html import Content, h
from orthofit_app.views.learn.lab import REPLICATION_CHOICES
from orthofit_app.views.learn.stage import explained, run_button, stage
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
            ui.html(h("div.notice.warning", CAVEAT)), stage(ui, lambda: explained("How it works", _HOW)), css="sheets"
        ),
    )
    return [ui.html((h("h1", "Test it on my data"), h("p.lede", _LEDE))), ui.box(*parts, css="split")]


def _no_data(ui: Scope) -> list[View]:
    store, advice = ui.store, "Choose an outcome, a treatment and controls in the workbench, then come back here."
    buttons = (
        ui.button("Choose the roles", partial(store.go, "analysis"), "primary", when=lambda: store.data),
        ui.file_button("Open a file", "primary", when=lambda: not store.data),
        ui.button("Use the 401(k) example", partial(open_example, store, "401k", view="learn")),
    )
    return [ui.html((h("h2", "First, some data"), h("p.reading", advice))), ui.box(*buttons, css="row")]


def _settings(ui: Scope) -> list[View]:
    store, state, learners = ui.store, learning(ui.store), links.learner_choices(False)

    def change(**changes: Any) -> None:
        state.planting = replace(state.planting, **changes)
        store.dismiss()

    def plant(text: str) -> None:
        effect = typed_number(text) if text else None
        if effect is not None:
            check_between("The effect to plant", effect, float("-inf"))
        change(effect=effect)

    def about() -> Content:
        roles = store.analysis.roles
        controls = counted(len(roles.controls), "control")
        text = f"The effect of {quoted(roles.treatments)} on '{roles.outcome}', with {controls}."
        return (
            h("h2", store.data.name if store.data else None),
            h("p.reading", text),
            h("p.legend.apart", "Learners to test"),
        )

    truth = ui.select(
        "Learner that builds the truth", lambda: learners, lambda: state.planting.truth, lambda key: change(truth=key)
    )
    return [
        ui.html(about),
        ui.input(
            Chips,
            lambda: list(state.planting.learners),
            lambda keys: change(learners=tuple(key for key in learners if key in keys)),
            label="Learners to test",
            items=[[key, label, CATALOGUE[key].description] for key, label in learners.items()],
        ),
        ui.input(
            pn.widgets.TextInput,
            lambda: "" if state.planting.effect is None else str(state.planting.effect).removesuffix(".0"),
            plant,
            label="Effect to plant",
            placeholder="As in the data",
            width=None,
        ),
        with_hint(ui, truth, "It has a home advantage, so try more than one."),
        ui.select(
            "Data sets to simulate",
            lambda: REPLICATION_CHOICES,
            lambda: str(state.planting.replications),
            lambda text: change(replications=int(text)),
        ),
        ui.box(run_button(ui, "Run the test"), css="launch-bar"),
    ]
