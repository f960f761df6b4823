"""A summary of each column, and the first rows as they were understood."""

from markupsafe import Markup

from orthofit.data.column import number_label
from orthofit.data.summary import ColumnSummary
from orthofit.report.phrases import counted
from orthofit_app.state.editing import matching
from orthofit_app.state.store import Store
from orthofit_app.views.controls import button, fix_buttons, input_field, options, wiring
from orthofit_app.views.exhibits import card
from orthofit_app.views.html import Content, h

PAGE_SIZE = 40
_KINDS = {"number": "Number", "category": "Category", "date": "Date"}
_HEADS = ("Column", "Type", "Distribution", "Values", "Missing", "Label in tables and charts")
_LEVELS_NAMED = 4


def columns(store: Store) -> Content:
    search, summaries = store.entries.get("column-search", ""), store.columns
    found = matching(summaries, search)
    start = int(store.entries.get("column-page", 0))
    start = start if start < len(found) else 0
    names = found[start : start + PAGE_SIZE]
    finder = len(summaries) > PAGE_SIZE and h(
        "div.row.spread",
        input_field("Find a column", "entry", "column-search", search, type="search", data_live=True),
        h(
            "div.row",
            h("span.hint", f"{start + bool(names):,} to {start + len(names):,} of {len(found):,}"),
            button("Previous", "column-page", start - PAGE_SIZE, "small", disabled=start == 0),
            button("Next", "column-page", start + PAGE_SIZE, "small", disabled=start + PAGE_SIZE >= len(found)),
        ),
    )
    rows = (_summary_row(store, summaries[name]) for name in names)
    return h(
        "div.page.sheets.continued",
        card("columns", "Columns", finder, _grid("Summary of each column", _HEADS, rows, "summaries")),
        card("preview", "First rows", _preview(store, names)),
    )


def _grid(label: str, heads: tuple[str, ...], rows: Content, kind: str) -> Content:
    table = h("table", h("thead", h("tr", (h("th", head, scope="col") for head in heads))), h("tbody", rows))
    return h(f"div.grid.{kind}", table, role="region", tabindex=0, aria_label=label)


def _summary_row(store: Store, column: ColumnSummary) -> Content:
    name, how = column.name, store.analysis
    label = next((each.text for each in how.labels if each.column == name), "")
    is_derived = any(step.name == name for step in how.preparation.derived)
    settled = {number_label(code.value): code.meaning for code in how.preparation.codes if code.column == name}
    doubtful = [code for code in column.codes if code not in settled]
    kind = h("select.compact", options(_KINDS, column.kind), aria_label=f"Type of {name}", **wiring("type", name))
    return h(
        "tr",
        h("th", name, scope="row"),
        h("td", "Derived" if is_derived else kind),
        h("td", _histogram(column)),
        h(
            "td",
            _values(column),
            [h("p.hint", f"{value} is {meaning}.") for value, meaning in settled.items()],
            bool(doubtful) and h("p.hint.caution", f"{' and '.join(doubtful)} may mean no answer."),
            not column.codes
            and any(column.apart)
            and h("p.hint.caution", f"{counted(sum(column.apart), 'value')} far from the rest."),
            column.id_like and h("p.hint.caution", "Looks like an identifier."),
            column.problem and (h("p.hint.invalid", column.problem), fix_buttons(column.fixes)),
        ),
        h("td.figure", f"{column.missing:,}" if column.missing else "–"),
        h(
            "td",
            h(
                "input.compact",
                type="text",
                value=label,
                placeholder=column.label or None,
                aria_label=f"Label of {name}",
                **wiring("label", name),
            ),
        ),
    )


def _short(cell: str, column: ColumnSummary) -> str:
    """Seven figures of a number are enough to recognise it."""
    is_long = column.kind == "number" and not column.problem and 0 < cell.find(".") < 7
    return f"{float(cell):.7g}" if is_long else cell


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
        return h("td", _short(preview.rows[row][place], summaries[name]))

    rows = (
        h("tr", h("th", str(number), scope="row"), (cell(name, row) for name in names))
        for row, number in enumerate(store.data.preview.row_numbers)
    )
    return _grid("Preview of the data", ("Row", *names), rows, "preview")
