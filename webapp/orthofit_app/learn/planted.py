"""Test it on my data: a known effect among the workbench's controls."""

from dataclasses import replace
from typing import TYPE_CHECKING

from orthofit.errors import quoted
from orthofit.lab.planted import CAVEAT
from orthofit.learners.catalogue import CATALOGUE
from orthofit.report.phrases import counted
from orthofit_app.learn import links
from orthofit_app.learn.lab import replications_field, tick_box
from orthofit_app.learn.running import current_run, run_button, simulate, stage
from orthofit_app.learn.state import learning
from orthofit_app.state.actions import action
from orthofit_app.state.opening import open_example
from orthofit_app.state.store import Store
from orthofit_app.views.controls import button, file_button, input_field, notice, select_field
from orthofit_app.views.html import Content, h

if TYPE_CHECKING:
    from orthofit_app.runtime.page import Action

_HOW = {
    "Keep your controls": "Their rows, clusters and weights stay as they are.",
    "Keep their confounding": "One learner finds how they move your treatment and your outcome.",
    "Plant an effect": "New treatments and outcomes are drawn around that, with noise like yours.",
    "See who finds it": "Each learner analyses every such data set with your model.",
}


def planted_page(store: Store) -> Content:
    heading = h(
        "header.opening",
        h("h1", "Test it on my data"),
        h("p.lede", "Which learners cope with controls like yours? Plant a known effect and find out."),
    )
    run = current_run(store)
    how = h(
        "div.waiting", h("h2", "How it works"), h("dl", (h("div", h("dt", a), h("dd", b)) for a, b in _HOW.items()))
    )
    stale = bool(run and not (store.complete and run.arguments == _arguments(store)))
    results = h("div.sheets", notice("warning", h("p", CAVEAT)), stage(store, how, stale))
    settings = _settings(store) if store.complete else _no_data(store)
    return heading, h("div.split", h("section.card.settings", settings, aria_label="Settings"), results)


def _no_data(store: Store) -> Content:
    own = (
        button("Choose the roles", "view", "analysis", "primary")
        if store.data
        else file_button("Open a file", "primary")
    )
    return (
        h("h2", "First, some data"),
        h("p.reading", "Choose an outcome, a treatment and controls in the workbench, then come back here."),
        h("div.row", own, button("Use the 401(k) example", "learn.example")),
    )


def _settings(store: Store) -> Content:
    assert store.data
    options, roles, learners = learning(store).planting, store.analysis.roles, links.learner_choices(False)
    boxes = (
        tick_box(label, "learn.test", alias, alias in options.learners, CATALOGUE[alias].description)
        for alias, label in learners.items()
    )
    effect = "" if options.effect is None else str(options.effect).removesuffix(".0")
    controls = counted(len(roles.controls), "control")
    about = f"The effect of {quoted(roles.treatments)} on '{roles.outcome}', with {controls}."
    return (
        h("h2", store.data.name),
        h("p.reading", about),
        h("fieldset", h("legend", "Learners to test"), h("div.chips", boxes)),
        input_field(
            "Effect to plant", "learn.plant", "effect", effect, type="number", step="any", placeholder="As in the data"
        ),
        select_field(
            "Learner that builds the truth",
            "learn.plant",
            "truth",
            learners,
            options.truth,
            "It has a home advantage, so try more than one.",
        ),
        replications_field("learn.plant", options.replications),
        h("div.launch", run_button(store, "Run the test", "learn.run-planted")),
    )


def _arguments(store: Store) -> tuple[object, ...]:
    assert store.data
    options = learning(store).planting
    return store.data.ticket, store.analysis, options.effect, options.learners, options.truth, options.replications


@action("learn.example")
async def use_example(store: Store, _: "Action") -> None:
    await open_example(store, "401k", view="learn")


@action("learn.test")
def toggle_learner(store: Store, event: "Action") -> None:
    state = learning(store)
    chosen = (key for key in CATALOGUE if (event.entry if key == event.value else key in state.planting.learners))
    state.planting = replace(state.planting, learners=tuple(chosen))


@action("learn.plant")
def choose(store: Store, event: "Action") -> None:
    state, text = learning(store), str(event.entry)
    if event.value == "effect":
        state.planting = replace(state.planting, effect=float(text) if text else None)
    elif event.value == "truth":
        state.planting = replace(state.planting, truth=text)
    else:
        state.planting = replace(state.planting, replications=int(text))


@action("learn.run-planted")
async def run_test(store: Store, _: "Action") -> None:
    await simulate(store, "learn_planted", _arguments(store), learning(store).planting.replications)
