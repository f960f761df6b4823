"""Kept runs, side by side."""

from functools import lru_cache, partial
from itertools import zip_longest

import panel as pn

from orthofit.render.numbers import readable
from orthofit_app.components import Notice, Offer
from orthofit_app.kept import KeptRun
from orthofit_app.state import comparing
from orthofit_app.state.differences import comparison
from orthofit_app.views.figures import exhibit_card
from orthofit_app.views.html import h
from orthofit_app.views.notices import explanation, notice
from orthofit_app.views.scope import Scope, View

_LEDE = "Keep runs with different controls, learners or samples, and get one table that shows what differs."
_LASTING = "Runs stay in this browser, with their settings, estimates and findings, but none of the rows."


def compare(ui: Scope) -> list[View]:
    store, compared = ui.store, lru_cache(maxsize=1)(comparison)

    def advice() -> list[Notice]:
        first = [] if store.result else [notice("note", "", "Get a result under Analysis, then keep it here.")]
        return [*first, *(notice("warning", "", reason) for reason in store.failed_learners)]

    tools = ui.box(
        ui.button("Keep the current run", partial(comparing.keep_run, store)),
        ui.button("Run every learner", partial(comparing.run_every_learner, store)),
        ui.html(lambda: "Both use the result under Analysis" + (", which is stale." if store.stale else "."), "hint"),
        css="row",
        when=lambda: store.result,
    )
    kept = ui.box(
        ui.html((h("h2", "Kept runs"), h("p.reading", _LASTING))),
        ui.each(lambda: [run.key for run in store.runs], _run, "stack"),
        ui.box(ui.button("Remove all runs", partial(comparing.remove_runs, store), "quiet small"), css="row flush"),
        css="card",
        when=lambda: store.runs,
    )
    return [
        ui.html((h("h1", "Compare"), h("p.lede", _LEDE))),
        tools,
        ui.notices(advice),
        exhibit_card(ui, lambda: compared(store.runs) if store.runs else None, "comparison", prominent=True),
        kept,
    ]


def _run(ui: Scope, key: str) -> View:
    store = ui.store

    def number() -> int:
        return [run.key for run in store.runs].index(key) + 1

    def run() -> KeptRun:
        return store.runs[number() - 1]

    def about() -> list[Notice]:
        values = ", ".join(readable(effect.theta) for effect in run().effects[:3])
        offers = (
            Offer("Reopen", partial(comparing.reopen_run, store, key), "", f"Reopen run {number()}"),
            Offer("Remove", partial(comparing.remove_runs, store, key), "quiet", f"Remove run {number()}"),
        )
        return [Notice("spread", h("p.muted", f"{values} · {run().origin}"), offers)]

    def findings() -> list[Notice]:
        pairs = zip_longest(run().findings, run().finding_codes, fillvalue="")
        return [notice(each[0], f"{each[0].capitalize()}.", each[1], explanation(code)) for each, code in pairs]

    return ui.box(
        ui.input(
            pn.widgets.TextInput,
            lambda: run().name,
            partial(comparing.rename_run, store, key),
            label=lambda: f"Name of run {number()}",
            width=None,
        ),
        ui.notices(about),
        ui.notices(findings, "whole-row"),
        css="kept",
    )
