"""Changes to how the file is read and prepared."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from orthofit.analysis.plan import Analysis, Label
from orthofit.data.design_matrix import FEWEST_SHOWN
from orthofit.data.options import ColumnType, ReadOptions
from orthofit.data.steps import Derived, Merged, Reference, RowFilter, needs_other, needs_value
from orthofit.errors import SettingError
from orthofit_app.state.actions import action
from orthofit_app.state.editing import revise, typed_number
from orthofit_app.state.opening import reread, with_every_row
from orthofit_app.state.store import Store

if TYPE_CHECKING:
    from orthofit_app.runtime.page import Action

ROW_OPTIONS = ("header_row", "first_row", "last_row")
LIST_OPTIONS = ("missing_marks", "not_missing")


def _items(text: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, text.split(";"))))


def _whole(text: str, what: str) -> int:
    if not isinstance(number := typed_number(text, whole=True), int):
        raise SettingError(f"{what} must be a whole number, not '{text}'.")
    return number


@action("read")
async def set_reading(store: Store, event: "Action") -> None:
    name, text = event.value, str(event.entry)
    value: Any = text or None
    if name in LIST_OPTIONS:
        value = _items(text)
    elif name in ROW_OPTIONS and text:
        value = _whole(text, "A row")
    await reread(store, lambda analysis: replace(analysis, read=replace(analysis.read, **{name: value})))


@action("sheet")
async def set_sheet(store: Store, event: "Action") -> None:
    """How one sheet is laid out says nothing about another."""
    assert store.data
    store.dismiss()
    store.by_sheet[store.data.sheet] = store.analysis.read
    options = store.by_sheet.get(str(event.entry), ReadOptions(sheet=str(event.entry)))
    await reread(store, lambda analysis: replace(analysis, read=options))
    store.analysis = with_every_row(store.analysis)


@action("type")
async def set_type(store: Store, event: "Action") -> None:
    kind: Any = event.entry

    def retyped(analysis: Analysis) -> Analysis:
        others = tuple(entry for entry in analysis.read.types if entry.column != event.value)
        return replace(analysis, read=replace(analysis.read, types=(*others, ColumnType(event.value, kind))))

    store.dismiss()
    await reread(store, retyped)


@action("label")
def set_label(store: Store, event: "Action") -> None:
    others = tuple(label for label in store.analysis.labels if label.column != event.value)
    text = str(event.entry).strip()
    revise(store, replace(store.analysis, labels=(*others, Label(event.value, text)) if text else others))


def _prepare(store: Store, **changes: Any) -> None:
    revise(store, replace(store.analysis, preparation=replace(store.analysis.preparation, **changes)))


@action("reference")
def set_reference(store: Store, event: "Action") -> None:
    others = tuple(entry for entry in store.analysis.preparation.references if entry.column != event.value)
    usual = (store.columns[event.value].two_values or ("",))[0]
    _prepare(store, references=others if event.entry == usual else (*others, Reference(event.value, str(event.entry))))


@action("missing")
def set_missing(store: Store, event: "Action") -> None:
    _prepare(store, missing=event.entry)


@action("pooling")
def set_pooling(store: Store, event: "Action") -> None:
    _prepare(store, pool_below=_whole(str(event.entry), "The size below which levels are pooled"))


def _form(store: Store, form: str) -> dict[str, Any]:
    fields = {key.removeprefix(f"{form}-"): text for key, text in store.entries.items() if key.startswith(f"{form}-")}
    if not fields.get("column"):
        raise SettingError("Choose a column first.")
    return fields


def _clear(store: Store, form: str) -> None:
    store.entries = {key: text for key, text in store.entries.items() if not key.startswith(f"{form}-")}


@action("add-filter")
def add_filter(store: Store, _: "Action") -> None:
    form = _form(store, "filter")
    test = form.get("test", "is")
    rule = RowFilter(form["column"], test, () if test == "present" else _items(form.get("value", "")))
    _prepare(store, filters=(*store.analysis.preparation.filters, rule))
    _clear(store, "filter")


@action("add-derived")
def add_derived(store: Store, _: "Action") -> None:
    form = _form(store, "derived")
    operation = form.get("operation", "log")
    value = typed_number(form.get("value", "")) if needs_value(operation) else None
    other = form.get("other") if needs_other(operation) else None
    name = " ".join(form.get("name", "").split()) or "_".join(filter(None, (operation, form["column"], other)))
    step = Derived(name, form["column"], operation, value if isinstance(value, float) else None, other)
    if name in store.columns:
        raise SettingError(f"There is a column named '{name}' already. Give the new one another name.")
    _prepare(store, derived=(*store.analysis.preparation.derived, step))
    _clear(store, "derived")


@action("add-merged")
def add_merged(store: Store, _: "Action") -> None:
    form = _form(store, "merged")
    levels = tuple(level for level in levels_to_merge(store) if form.get(f"level:{level}"))
    if len(levels) < 2:
        raise SettingError("Tick at least two levels to merge.")
    # The name appears in reports, which show no rare level.
    rare = any(level in levels and count < FEWEST_SHOWN for level, count in store.columns[form["column"]].levels)
    usual = f"Merged levels {len(store.analysis.preparation.merged) + 1}" if rare else " or ".join(levels)
    step = Merged(form["column"], " ".join(form.get("name", "").split()) or usual, levels)
    _prepare(store, merged=(*store.analysis.preparation.merged, step))
    _clear(store, "merged")


def levels_to_merge(store: Store) -> list[str]:
    """Of the column chosen in that form, after the merges so far."""
    column = store.columns.get(store.entries.get("merged-column", ""))
    levels = [level for level, _ in column.levels] if column else []
    for step in store.analysis.preparation.merged:
        if column and step.column == column.name:
            levels = list(dict.fromkeys(step.level if level in step.levels else level for level in levels))
    return levels


@action("remove-step")
def remove_step(store: Store, event: "Action") -> None:
    kind, _, description = event.value.partition(":")
    steps = getattr(store.analysis.preparation, kind)
    _prepare(store, **{kind: tuple(step for step in steps if step.describe() != description)})


@action("column-page")
def turn_page(store: Store, event: "Action") -> None:
    store.entries["column-page"] = event.value
