"""The report, and the ways of replaying an analysis."""

from orthofit.render.formats import DOCUMENT_FORMATS
from orthofit_app.state.store import Store
from orthofit_app.values import Answer
from orthofit_app.views.controls import button, input_field, switch
from orthofit_app.views.exhibits import card
from orthofit_app.views.html import Content, h


def share(store: Store, answer: Answer) -> Content:
    singly = (button(f"{form.label} only", "report", name, "small") for name, form in DOCUMENT_FORMATS.items())
    row_level = "Adds the points of scatter plots and the most influential rows. Leave off for confidential data."
    return h(
        "div.sheets",
        card(
            "report",
            "Report",
            h(
                "p.reading",
                "The question, sample, results, diagnostics, methods and references, as a web page and as Typst and "
                "LaTeX documents that compile as they are.",
            ),
            switch("Include row-level data", "entry", "row-level", bool(store.entries.get("row-level")), row_level),
            h("div.row", button("Download the report", "report", "zip", "primary.small"), singly),
        ),
        replay(store),
        card(
            "rows",
            "Row by row",
            h(
                "p.reading",
                "Each row's number in the file, its fold, residuals and influence, and any effects row by row.",
            ),
            h("div.row", button("Download the rows", "rows", kind="small")),
        ),
        card("methods", "Methods paragraph", h("p.reading", answer.methods_paragraph)),
    )


def replay(store: Store) -> Content:
    link = store.link[1] if store.link and store.link[0] is store.analysis else ""
    example = store.source and store.source.example
    is_supplied = store.source is not None and not store.source.is_own
    return card(
        "replay",
        "Save and replay",
        h(
            "p.reading",
            "These hold the current settings, with column names and filter values, and none of the rows. Drop a "
            "saved analysis on this page, or run it with ",
            h("code", "orthofit run ANALYSIS.json DATA"),
            ". ",
            "The link opens this example." if example else "Whoever follows the link opens their own copy of the data.",
        ),
        h(
            "div.row",
            button("Save the analysis", "save", kind="small"),
            store.complete and button("Download a Python script", "script", kind="small"),
            button("Copy a link", "link", kind="small"),
            is_supplied and button("Download the data", "download-data", kind="small"),
        ),
        link and input_field("Link", "entry", "link", link, readonly=True),
    )
