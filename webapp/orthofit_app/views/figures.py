"""Charts and tables on the page, with their ways out: downloads, the clipboard, and leaving a row out."""

from collections.abc import Callable, Sequence
from typing import Any

from orthofit.render.chart import Chart
from orthofit.render.formats import TABLE_FORMATS
from orthofit.render.html import table_html
from orthofit.render.svg import chart_with_readings
from orthofit.render.table import Table
from orthofit.report.exhibit import Exhibit
from orthofit_app.components import Figures
from orthofit_app.state import sharing
from orthofit_app.state.preparing import leave_out
from orthofit_app.views.html import h, join
from orthofit_app.views.scope import Scope, Text, View

_OFFERED = ("latex", "typst", "markdown", "csv", "word")
_LONGEST_UNFOLDED = 16


def contents_of(exhibit: Exhibit | None, table_first: bool = False) -> list[str | Chart | Table]:
    if not exhibit:
        return []
    tables = [*exhibit.tables, *exhibit.row_tables]
    return [exhibit.reading, *tables, *exhibit.charts] if table_first else [exhibit.reading, *exhibit.charts, *tables]


def figures(
    ui: Scope,
    contents: Callable[[], Sequence[str | Chart | Table]],
    css: Text = "",
    prominent: bool = False,
    **more: Any,
) -> View:
    """A prominent table has LaTeX and Typst one click away."""
    shown: list[Any] = []
    drawn: dict[tuple[int, int], tuple[object, dict[str, Any]]] = {}
    component: View = None

    def blocks() -> list[dict[str, Any]]:
        nonlocal drawn
        shown[:] = contents()
        room = ui.visit.chart_width if component is None else component.room
        keys = [(id(each), room) for each in shown]
        drawn = {
            key: drawn.get(key) or (each, _block(each, room, prominent)) for key, each in zip(keys, shown, strict=True)
        }
        return [drawn[key][1] for key in keys]

    def pressed(event: Any) -> None:
        verb, place, detail = event.data
        if verb == "leave out":
            ui.store.act(leave_out, ui.store, detail)
        elif place < len(shown) and isinstance(shown[place], Chart if verb == "save" else Table):
            deed = {"save": sharing.save_chart, "copy": sharing.copy_table, "download": sharing.download_table}[verb]
            ui.store.act(deed, ui.store, shown[place], detail)  # type: ignore[arg-type]

    def resized(event: Any) -> None:
        ui.visit.chart_width = event.new if ui.store.view == "analysis" else ui.visit.chart_width
        ui.store.changed()

    formats = [[name, TABLE_FORMATS[name].label] for name in _OFFERED]
    component = ui.make(Figures, css, blocks=blocks, formats=formats, room=ui.visit.chart_width, **more)
    component.on_msg(pressed)
    component.param.watch(resized, "room")
    return component


def _block(subject: str | Chart | Table, room: int, prominent: bool) -> dict[str, Any]:
    if isinstance(subject, str):
        return {"kind": "text", "html": str(join(subject))}
    if isinstance(subject, Table):
        kind = "main table" if prominent else "table"
        cue = f"Scroll the table for all {len(subject.rows):,} rows ↓" if len(subject.rows) > _LONGEST_UNFOLDED else ""
        return {"kind": kind, "html": table_html(subject), "long": cue}
    svg, readings = chart_with_readings(subject, room)
    return {"kind": "chart", "title": subject.title, "html": svg, "readings": readings}


def exhibit_card(
    ui: Scope, read: Callable[[], Exhibit | None], css: str, note: str = "", prominent: bool = False
) -> View:
    def build(ui: Scope) -> list[View]:
        heading = ui.html(lambda: h("h2", (read() or Exhibit("", "")).title, note and h("span.pill", note)), "heading")
        return [heading, figures(ui, lambda: contents_of(read(), prominent), prominent=prominent)]

    return ui.when(read, build, f"card {css}")
