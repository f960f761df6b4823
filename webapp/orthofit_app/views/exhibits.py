"""Charts and tables with their ways out: downloads and the clipboard."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

from orthofit.errors import OrthofitError
from orthofit.render import html as core_html
from orthofit.render.chart import Chart
from orthofit.render.formats import TABLE_FORMATS
from orthofit.render.svg import chart_svg
from orthofit.render.table import Table
from orthofit.report.exhibit import Exhibit
from orthofit_app.state.actions import action
from orthofit_app.state.store import Store
from orthofit_app.views.controls import button
from orthofit_app.views.html import Content, h

if TYPE_CHECKING:
    from orthofit_app.runtime.page import Action

WIDE, NARROW = 720, 340
_OFFERED = ("latex", "typst", "markdown", "csv", "word")
_LONGEST_UNFOLDED = 16

_shown: dict[str, tuple[Any, Markup]] = {}
"""By key: what was last drawn there, which is what its buttons export."""


def _drawn(key: str, subject: object, draw: Callable[[], Markup]) -> Markup:
    if key not in _shown or _shown[key][0] is not subject:
        _shown[key] = subject, draw()
    return _shown[key][1]


def exhibit_html(key: str, exhibit: Exhibit, controls: Content = None, prominent: bool = False) -> Markup:
    """A prominent exhibit has its table first, with LaTeX and Typst one click away."""
    charts = [chart_html(f"{key}-chart{place}", chart) for place, chart in enumerate(exhibit.charts)]
    tables = [
        table_html(f"{key}-table{place}", table, prominent)
        for place, table in enumerate((*exhibit.tables, *exhibit.row_tables))
    ]
    body = (tables, charts) if prominent else (charts, tables)
    return card(key, exhibit.title, controls, h("p.reading", exhibit.reading), body)


def card(key: str, title: str, *body: Content) -> Markup:
    return h("section.card", h("h2", title), body, id=f"card-{key}")


def chart_html(key: str, chart: Chart) -> Markup:
    def draw() -> Markup:
        pictures = (
            h(f"div.{size}", Markup(chart_svg(chart, width, themed=True, titled=False)))
            for size, width in (("wide", WIDE), ("narrow", NARROW))
        )
        saves = (button(kind.upper(), "save-chart", f"{kind}:{key}", "quiet.small") for kind in ("svg", "png"))
        tools = h("div.tools", saves, role="group", aria_label=f"Download the chart: {chart.title}")
        return h("figure.chart", h("figcaption", h("span", chart.title), tools), pictures)

    return _drawn(key, chart, draw)


def table_html(key: str, table: Table, prominent: bool = False) -> Markup:
    def each(verb: str, names: tuple[str, ...], kind: str) -> Content:
        return (
            button(f"{verb} {TABLE_FORMATS[name].label}", f"{verb.lower()}-table", f"{name}:{key}", kind)
            for name in names
        )

    def draw() -> Markup:
        direct, others = (_OFFERED[:2], _OFFERED[2:]) if prominent else ((), _OFFERED)
        menu = h(
            "details.formats",
            h("summary", "Copy, and other formats" if prominent else "Copy or download"),
            h("div.row", each("Copy", _OFFERED, "small")),
            h("div.row", each("Download", others, "small")),
        )
        long = "long" * (len(table.rows) > _LONGEST_UNFOLDED)
        tools = h("div.table-tools", each("Download", direct, "small"), menu)
        return h(f"div.table.{long}", Markup(core_html.table_html(table)), tools)

    return _drawn(key, table, draw)


def _file_name(title: str, suffix: str) -> str:
    return ("-".join(re.findall(r"\w+", title.lower()))[:60] or "orthofit") + suffix


def _asked_for(event: "Action") -> tuple[str, Any]:
    form, _, key = event.value.partition(":")
    return form, _shown[key][0]


@action("save-chart")
async def save_chart(store: Store, event: "Action") -> None:
    form, chart = _asked_for(event)
    picture, name = chart_svg(chart, WIDE), _file_name(chart.title, f".{form}")
    if form == "png":
        await store.page.download_png(picture, name)
    else:
        store.page.download(picture, name, "image/svg+xml")


@action("download-table")
def download_table(store: Store, event: "Action") -> None:
    name, table = _asked_for(event)
    form = TABLE_FORMATS[name]
    store.page.download(form.render(table), _file_name(table.caption, form.suffix), form.mime)


@action("copy-table")
async def copy_table(store: Store, event: "Action") -> None:
    name, table = _asked_for(event)
    text = TABLE_FORMATS[name].render(table)
    forms = (TABLE_FORMATS["text"].render(table), text) if name == "word" else (text,)
    if not await store.page.copy(*forms):
        raise OrthofitError("The browser did not allow copying. Download the table instead.")
    store.say(f"Copied the table for {TABLE_FORMATS[name].label}.")
