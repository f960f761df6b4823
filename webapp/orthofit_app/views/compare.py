"""Kept runs, side by side."""

from orthofit.render.numbers import readable
from orthofit.report.comparison import Run
from orthofit_app.state.store import Store
from orthofit_app.values import ORIGIN
from orthofit_app.views.controls import button, input_field, notice
from orthofit_app.views.exhibits import card, exhibit_html
from orthofit_app.views.html import Content, h


def compare(store: Store) -> Content:
    tools = h(
        "div.row",
        button("Keep the current run", "keep-run"),
        button("Run every learner", "every-learner"),
        h(
            "span.hint",
            "Both use the result under Analysis" + ", which is stale." * store.stale + "." * (not store.stale),
        ),
    )
    remove_all = h(
        "div.row",
        button("Remove all runs", "remove-run", "all", "quiet.small"),
        h("span.hint", "Runs last until the page is reloaded. Download the table to keep them."),
    )
    return h(
        "main.page.sheets",
        h(
            "div",
            h("h1", "Compare"),
            h(
                "p.lede",
                "Keep runs with different controls, learners or samples, and get one table with a column for each.",
            ),
        ),
        tools if store.result else notice("note", h("p", "Get a result under Analysis first, then keep it here.")),
        h("div.notices", (notice("warning", h("p", reason)) for reason in store.left_out)),
        exhibit_html("comparison", store.comparison, prominent=True) if store.comparison else None,
        bool(store.runs) and card("runs", "Kept runs", (_run(*each) for each in enumerate(store.runs)), remove_all),
    )


def _run(place: int, run: Run) -> Content:
    return h(
        "div.kept",
        input_field(f"Name of run {place + 1}", "name-run", place, run.name),
        h("span.muted", ", ".join(map(readable, run.estimates.theta[:3])), f" · {run.details[ORIGIN]}"),
        button("Remove", "remove-run", place, "quiet.small", aria_label=f"Remove run {place + 1}"),
    )
