"""The top of the data view: how the file was read, and the steps that prepare it."""

from typing import cast

from orthofit.data.options import ReadOptions
from orthofit.data.steps import OPERATION_WORDS, TEST_WORDS, Operation, needs_other, needs_value
from orthofit.options import options_of
from orthofit.report.phrases import capitalised, counted
from orthofit_app.state.preparing import LIST_OPTIONS, ROW_OPTIONS, levels_to_merge
from orthofit_app.state.store import Store
from orthofit_app.values import Dataset
from orthofit_app.views.controls import (
    button,
    fix_buttons,
    group,
    input_field,
    notice,
    problem_notice,
    select_field,
    switch,
    wiring,
)
from orthofit_app.views.html import Content, h
from orthofit_app.views.options import named
from orthofit_app.views.share import replay

_MOST_ASSUMPTIONS = 30
_DETECT = {"": "Detect"}
_MENUS = {
    "delimiter": ("Separator", _DETECT | {",": "Comma", ";": "Semicolon", "\t": "Tab", "|": "Bar", " ": "Space"}),
    "decimal": ("Decimal mark", _DETECT | {".": "Point (1,234.5)", ",": "Comma (1.234,5)"}),
    "date_order": ("Dates", _DETECT | {"dmy": "Day first", "mdy": "Month first", "ymd": "Year first"}),
    "encoding": ("Encoding", _DETECT | dict(options_of(ReadOptions)["encoding"].choices)),
    "row_names": ("Row names", _DETECT | {"first": "In an unnamed first column", "none": "None"}),
    "percent": ("Percentages", {"fraction": "12% is 0.12", "points": "12% is 12"}),
    "short_rows": ("Short rows", {"refuse": "Refuse the file", "pad": "Fill with missing values"}),
}
_TYPED = {
    "header_row": ("Header row", "0 if there is none."),
    "first_row": ("First row of data", ""),
    "last_row": ("Last row of data", ""),
    "missing_marks": ("Also missing", "Such as -999. Separate several with semicolons."),
    "not_missing": ("Not missing", "Such as NA for Namibia."),
}
_OPERATIONS: dict[Operation, str] = {
    "log": "Logarithm",
    "log1p": "Logarithm of 1 plus",
    "scale": "Multiply by a factor",
    "standardise": "Standardise",
    "square": "Square",
    "threshold": "1 from a threshold up",
    "winsorise": "Winsorise (% in each tail)",
    "sum": "Add another column",
    "difference": "Subtract another column",
    "ratio": "Divide by another column",
    "product": "Multiply by another column",
}
_MISSING = {"drop": "Drop incomplete rows", "impute": "Impute controls, with indicators"}


def overview(store: Store) -> Content:
    assert store.data and store.source
    data, source, checked, steps = store.data, store.source, store.checked, store.analysis.preparation
    used = f" The analysis uses {checked.rows:,} of the rows." if checked.rows not in (None, data.n_rows) else ""
    size = f"{counted(data.n_rows, 'row')} and {counted(len(data.columns), 'column')}.{used}"
    title = h("div", h("h1", data.name), h("p.lede", size), source.credit and h("p.hint", source.credit))
    return h(
        "div.page.sheets",
        h("div.row.spread", title, button("Go to the analysis", "view", "analysis", "primary")),
        sheet_menu(data),
        h("div.notices", _assumptions(data), problem_notice(checked.refusal)),
        h(
            "section.card.groups",
            group(
                "Reading options",
                not store.unread and reading_options(store.analysis.read),
                note="changed" * (store.analysis.read != ReadOptions()),
            ),
            group(
                "Filter rows",
                _steps(store, "left_out", "filters"),
                _filter_form(store),
                note=_count((*steps.left_out, *steps.filters)),
            ),
            group("Derive a column", _steps(store, "derived"), _derived_form(store), note=_count(steps.derived)),
            group("Merge levels", _steps(store, "merged"), _merged_form(store), note=_count(steps.merged)),
            group("Missing values and rare levels", _steps(store, "codes"), _gaps(store), note=_MISSING[steps.missing]),
            group("Saving and storage", _storage(store), replay(store)),
            aria_label="Preparation",
        ),
    )


def sheet_menu(data: Dataset) -> Content:
    menu = select_field("Sheet", "sheet", "", named(data.sheets), data.sheet or "")
    return len(data.sheets) > 1 and h("div.fields", menu)


def _count(steps: tuple[object, ...]) -> str:
    return counted(len(steps), "step") if steps else ""


def _assumptions(data: Dataset) -> Content:
    """Doubtful ones stand out, each with its alternatives; the rest make one line."""
    ordered = sorted(data.assumptions, key=lambda each: not each.severity)
    shown, more = ordered[:_MOST_ASSUMPTIONS], len(ordered) - _MOST_ASSUMPTIONS
    routine = [each for each in shown if not (each.severity or each.fixes)]
    return (
        h("p.hint", " ".join(each.message for each in routine), more > 0 and f" {more:,} more are not shown."),
        [
            notice(each.severity or "note", h("p", each.message), fix_buttons(each.fixes))
            for each in shown
            if each not in routine
        ],
    )


def reading_options(read: ReadOptions) -> Content:
    def typed(name: str) -> Content:
        (label, help), value = _TYPED[name], getattr(read, name)
        if name in LIST_OPTIONS:
            return input_field(label, "read", name, "; ".join(value), help)
        return input_field(
            label, "read", name, "" if value is None else str(value), help, type="number", min=0, placeholder="Detect"
        )

    menus = (
        select_field(label, "read", name, menu, getattr(read, name) or "") for name, (label, menu) in _MENUS.items()
    )
    return h("div.fields", menus, map(typed, (*ROW_OPTIONS, *LIST_OPTIONS)))


def _steps(store: Store, *kinds: str) -> Content:
    sentences = [(kind, step.describe()) for kind in kinds for step in getattr(store.analysis.preparation, kind)]
    items = (
        h("li", text, button("Remove", "remove-step", f"{kind}:{text}", "quiet.small", aria_label=f"Remove: {text}"))
        for kind, text in sentences
    )
    return h("ul.steps", items)


def _menu(store: Store, label: str, key: str, choices: dict[str, str]) -> Content:
    return select_field(label, "entry", key, choices, store.entries.get(key, next(iter(choices))))


def _box(store: Store, label: str, key: str, help: str = "", **attributes: object) -> Content:
    return input_field(label, "entry", key, store.entries.get(key, ""), help, "", **attributes)


def _filter_form(store: Store) -> Content:
    column = store.columns.get(store.entries.get("filter-column", ""))
    levels = [level for level, _ in column.levels] if column else []
    help = "Several: a; b. Dates: 2026-04-03."
    return h(
        "div.fields.form",
        _menu(store, "Keep rows where", "filter-column", {"": "Choose a column", **named(store.columns)}),
        _menu(store, "Test", "filter-test", {str(test): words for test, words in TEST_WORDS.items()}),
        store.entries.get("filter-test") != "present" and _box(store, "Value", "filter-value", help, list="levels"),
        button("Add the filter", "add-filter"),
        h("datalist", (h("option", value=level) for level in levels), id="levels"),
    )


def _derived_form(store: Store) -> Content:
    numeric = named(name for name, column in store.columns.items() if column.kind != "category")
    operation = cast("Operation", store.entries.get("derived-operation", "log"))
    words = OPERATION_WORDS[operation].format(column="the column", value="the amount", other="")
    return h(
        "div.fields.form",
        _menu(store, "From column", "derived-column", {"": "Choose a column", **numeric}),
        _menu(store, "Operation", "derived-operation", {str(name): text for name, text in _OPERATIONS.items()}),
        needs_value(operation)
        and _box(store, "Amount", "derived-value", f"{capitalised(words)}.", type="number", step="any"),
        needs_other(operation) and _menu(store, "Other column", "derived-other", {"": "Choose a column", **numeric}),
        _box(store, "New name", "derived-name", placeholder="Automatic"),
        button("Add the column", "add-derived"),
    )


def _merged_form(store: Store) -> Content:
    few = named(name for name, column in store.columns.items() if len(column.levels) > 2)

    def chip(level: str) -> Content:
        key = f"merged-level:{level}"
        return h(
            "label.chip",
            h("input", type="checkbox", checked=bool(store.entries.get(key)), **wiring("entry", key)),
            h("span", level),
        )

    return (
        h(
            "div.fields.form",
            _menu(store, "Levels of", "merged-column", {"": "Choose a column", **few}),
            _box(store, "Merged name", "merged-name", placeholder="Automatic"),
            button("Merge", "add-merged"),
        ),
        h("div.chips", map(chip, levels_to_merge(store)), role="group", aria_label="Levels to merge"),
    )


def _gaps(store: Store) -> Content:
    steps = store.analysis.preparation
    missing = "Dropped rows are counted beside the result. Only controls are ever imputed."
    pooling = "Levels of a control with fewer rows are merged. At 0 they are absorbed as fixed effects."
    return h(
        "div.fields",
        select_field("Missing values", "missing", "", _MISSING, steps.missing, missing),
        input_field("Pool levels below", "pooling", "", str(steps.pool_below), pooling, type="number", min=0),
    )


def _storage(store: Store) -> Content:
    assert store.source
    help = "Settings survive a reload. If you tick this the data do too, until you open another file."
    on = store.stored == store.source.content
    return (
        store.source.is_own and switch("Keep this file in this browser", "store-data", "", on, help),
        h("p.hint", f"This browser keeps a copy of {store.stored.name}.") if store.stored and not on else None,
        h("div.row", button("Forget everything kept in this browser", "forget", kind="small")),
    )
