"""A summary of each column, and the first rows as they were understood."""

from functools import partial
from typing import Any

import panel as pn
from markupsafe import Markup

from orthofit.data.summary import ColumnSummary
from orthofit.render.numbers import typeset
from orthofit.report.phrases import counted
from orthofit_app.components import ColumnTable
from orthofit_app.state.editing import apply_fix, matching
from orthofit_app.state.preparing import column_fixes, doubtful_codes, set_label, set_type, settled_codes
from orthofit_app.state.store import Store
from orthofit_app.views.html import Content, h, join
from orthofit_app.views.scope import Scope, View

PAGE_SIZE = 40
_KINDS = [["number", "Number"], ["category", "Category"], ["date", "Date"]]
_LEVELS_NAMED = 4
_FIGURES = 7


def column_cards(ui: Scope) -> list[View]:
    store, start = ui.store, 0

    def is_long() -> bool:
        return len(store.columns) > PAGE_SIZE

    def found() -> list[str]:
        return matching(store.columns, search.value_input if is_long() else "")

    def first() -> int:
        return start if start < len(found()) else 0

    def names() -> list[str]:
        return found()[first() : first() + PAGE_SIZE]

    def turn(by: int) -> None:
        nonlocal start
        start = first() + by * PAGE_SIZE

    def labels() -> list[str]:
        given = {label.column: label.text for label in store.analysis.labels}
        return [given.get(name, "") for name in names()]

    async def change(verb: str, name: str, entry: str) -> None:
        try:
            await _change(store, verb, name, entry)
        finally:
            table.show_types()

    def pager(ui: Scope) -> list[View]:
        return [
            search,
            ui.html(lambda: f"{first() + bool(names()):,} to {first() + len(names()):,} of {len(found()):,}", "hint"),
            ui.button("Previous", partial(turn, -1), "small", disabled=lambda: first() == 0),
            ui.button("Next", partial(turn, 1), "small", disabled=lambda: first() + PAGE_SIZE >= len(found())),
        ]

    search = ui.make(pn.widgets.TextInput, "search", label="Find a column", width=None)
    search.param.watch(lambda _: store.changed(), "value_input")
    table = ui.make(ColumnTable, rows=lambda: [_summary(store, name) for name in names()], labels=labels, kinds=_KINDS)
    table.on_msg(lambda event: store.act(change, *event.data))
    return [
        ui.box(ui.html(h("h2", "Columns")), ui.when(is_long, pager, "row pager"), table, css="card"),
        ui.html(lambda: (h("h2", "First rows"), _preview(store, names())), "card card-preview"),
    ]


async def _change(store: Store, verb: str, name: str, entry: str) -> None:
    if verb == "label":
        set_label(store, name, entry)
    elif verb == "type":
        await set_type(store, name, entry)
    elif fix := next((fix for fix in column_fixes(store, name) if fix.label == entry), None):
        await apply_fix(store, fix)


def _summary(store: Store, name: str) -> dict[str, Any]:
    column, steps = store.columns[name], store.analysis.preparation
    settled, doubtful = settled_codes(store, name), doubtful_codes(store, name)
    placing = store.analysis.roles.unit, store.analysis.roles.time
    values = join(
        _values(column),
        [h("p.hint", f"{value} is {meaning}.") for value, meaning in settled.items()],
        bool(doubtful) and h("p.hint.caution", f"{' and '.join(doubtful)} may mean no answer."),
        not column.codes
        and any(column.apart)
        and h("p.hint.caution", f"{counted(sum(column.apart), 'value')} far from the rest."),
        column.id_like and name not in placing and h("p.hint.caution", "Looks like an identifier."),
        column.problem and h("p.hint.invalid", column.problem),
    )
    return {
        "name": name,
        "kind": "" if any(step.name == name for step in steps.derived) else column.kind,
        "spark": str(_histogram(column)),
        "values": str(values),
        "fixes": [fix.label for fix in column_fixes(store, name)],
        "missing": f"{column.missing:,}" if column.missing else "",
        "placeholder": column.label,
    }


def _short(cell: str, column: ColumnSummary) -> str:
    """Seven figures of a number are enough to recognise it. Whole digits are never dropped."""
    if column.kind != "number" or column.problem or "." not in cell:
        return cell
    return typeset(
        f"{float(cell):,.0f}" if 10**_FIGURES / 10 <= abs(float(cell)) < 1e15 else f"{float(cell):,.{_FIGURES}g}"
    )


def _values(column: ColumnSummary) -> str:
    if column.span and not column.two_values:
        return " to ".join(_short(end, column) for end in column.span)
    levels = ", ".join(f"{level} ({count:,})" for level, count in column.levels[:_LEVELS_NAMED])
    return levels + f" … {counted(column.distinct or 0, 'level')}" * (len(column.levels) > _LEVELS_NAMED)


def _histogram(column: ColumnSummary) -> Markup:
    """Codes and wild values stand apart at either end, in a warning's colour, tall enough to be seen."""
    tallest = max((*column.histogram, *column.apart))

    def bar(left: int, count: int, least: int) -> str:
        height = max(24 * count / tallest, least) if count else 0
        return f"M{left} 24v-{height:.1f}h5v{height:.1f}z"

    usual = "".join(bar(12 + 6 * place, count, 1) for place, count in enumerate(column.histogram))
    apart = bar(0, column.apart[0], 8) + bar(18 + 6 * len(column.histogram), column.apart[1], 8)
    shapes = h("path", d=usual), h("path.apart", d=apart)
    return h("svg.spark", shapes, viewBox="0 0 120 24", width=120, height=24, aria_hidden="true")


def _preview(store: Store, names: list[str]) -> Content:
    assert store.data
    previews, summaries = [part.preview for part in (store.data, store.checked.derived) if part], store.columns
    places = {name: (preview, place) for preview in previews for place, name in enumerate(preview.names)}

    def cell(name: str, row: int) -> Content:
        preview, place = places[name]
        return h("td", _short(preview.rows[row][place], summaries[name]) if row < len(preview.rows) else "")

    rows = (
        h("tr", h("th", str(number), scope="row"), (cell(name, row) for name in names))
        for row, number in enumerate(store.data.preview.row_numbers)
    )
    table = h("table", h("thead", h("tr", (h("th", head, scope="col") for head in ("Row", *names)))), h("tbody", rows))
    return h("div.grid.preview", table, role="region", tabindex=0, aria_label="Preview of the data")
