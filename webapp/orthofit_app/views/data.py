"""The top of the data view: how the file was read, and the steps that prepare it."""

from collections.abc import Callable
from functools import partial
from typing import Any

from orthofit.data.steps import OPERATION_WORDS, needs_other, needs_value
from orthofit.errors import quoted
from orthofit.report.phrases import capitalised, counted
from orthofit_app.components import Chips, Notice, Switch
from orthofit_app.state.in_force import settings_in_force, value_text
from orthofit_app.state.persistence import forget_everything, keep_data
from orthofit_app.state.placement import option_named, part_of
from orthofit_app.state.preparing import DerivedForm, FilterForm, MergeForm, StepForm
from orthofit_app.state.store import Store
from orthofit_app.views.columns import column_cards
from orthofit_app.views.fields import fields_at, widget_for, with_hint
from orthofit_app.views.html import Content, h
from orthofit_app.views.notices import explanation, fix_offers, notice, problem_notice, setting_notices
from orthofit_app.views.question import named, sheet_menu
from orthofit_app.views.scope import Scope, View
from orthofit_app.views.share import replay

_MOST_ASSUMPTIONS = 30
_LEVELS_SUGGESTED = 8


def data_view(ui: Scope) -> list[View]:
    store = ui.store

    def steps(title: str, build: Callable[[Scope], list[View]], *kinds: str) -> View:
        def count() -> str:
            found = sum(each.field in kinds for each in settings_in_force(store.analysis))
            return counted(found, "step") if found else ""

        return ui.group(title, lambda ui: [ui.notices(partial(setting_notices, store, *kinds)), *build(ui)], count)

    def reading_changes() -> str:
        changed = (
            each for each in settings_in_force(store.analysis) if each.field == "types" or part_of(each.field) == "read"
        )
        return " ".join(each.text for each in changed)

    groups = ui.box(
        ui.group(
            "Reading options",
            lambda ui: [ui.notices(partial(setting_notices, store, "types")), fields_at(ui, "read", "fields")],
            reading_changes,
            when=lambda: not store.unread,
        ),
        steps("Filter rows", _filter_form, "left_out", "filters"),
        steps("Derive a column", _derived_form, "derived"),
        steps("Merge levels", _merge_form, "merged"),
        ui.group(
            "Missing values and rare levels",
            lambda ui: [ui.notices(partial(setting_notices, store, "codes")), fields_at(ui, "preparation", "fields")],
            lambda: value_text(option_named("missing"), store.analysis.preparation.missing),
        ),
        ui.group("Saving and storage", _storage),
        css="card groups",
    )
    heading = ui.html(partial(_heading, store))
    return [
        ui.box(heading, ui.button("Go to the analysis", partial(store.go, "analysis"), "primary"), css="spread"),
        sheet_menu(ui),
        ui.notices(lambda: [*_assumptions(store), problem_notice(store, store.checked.refusal)]),
        groups,
        *column_cards(ui),
    ]


def _heading(store: Store) -> Content:
    assert store.data and store.source
    data, rows = store.data, store.checked.rows
    used = f" The analysis uses {rows:,} of the rows." if rows not in (None, data.n_rows) else ""
    size = f"{counted(data.n_rows, 'row')} and {counted(len(data.columns), 'column')}.{used}"
    return h("h1", data.name), h("p.lede", size), store.source.credit and h("p.hint", store.source.credit)


def _assumptions(store: Store) -> list[Notice]:
    """Doubtful ones stand out, each with its alternatives; the rest make one line."""
    ordered = sorted(store.data.assumptions if store.data else (), key=lambda each: not each.severity)
    shown, more = ordered[:_MOST_ASSUMPTIONS], len(ordered) - _MOST_ASSUMPTIONS
    routine = [each for each in shown if not (each.severity or each.fixes)]
    line = " ".join([*(each.message for each in routine), *[f"{more:,} more are not shown."] * (more > 0)])
    others = (each for each in shown if each not in routine)
    explained = explanation("reading_assumption")
    return [
        *[Notice("hint", h("p", line))] * bool(line),
        *(
            notice(each.severity or "note", "", each.message, explained, offers=fix_offers(store, each.fixes))
            for each in others
        ),
    ]


def _column_menu(
    ui: Scope, form: StepForm, label: str, suits: Callable[[Any], object], name: str = "column", **more: Any
) -> View:
    def choices() -> dict[str, str]:
        return {"": "Choose a column", **named(each.name for each in ui.store.columns.values() if suits(each))}

    return ui.select(label, choices, partial(getattr, form, name), partial(setattr, form, name), **more)


def _typed(ui: Scope, form: StepForm, name: str, **more: Any) -> View:
    """Enter submits the form."""

    def submit(_: object) -> None:
        box.value = box.value_input
        ui.store.act(form.submit)

    box = widget_for(ui, form.param[name], **more)
    box.param.watch(submit, "enter_pressed")
    return box


def _laid_out(ui: Scope, form: StepForm, action: str, *inputs: View) -> list[View]:
    row = ui.box(*inputs, ui.button(action, form.submit, "submit"), css="fields form")
    return [row, ui.notices(lambda: [notice("error", "", form.error, alert=True)] * bool(form.error))]


def _filter_form(ui: Scope) -> list[View]:
    store, form = ui.store, FilterForm(ui.store)

    def suggestion() -> str:
        column = store.columns.get(form.column)
        if column and column.levels:
            return f"Its values: {quoted((level for level, _ in column.levels), _LEVELS_SUGGESTED)}. Several: a; b."
        return f"From {' to '.join(column.span)}." if column and column.span else "Several: a; b. Dates: 2026-04-03."

    def count() -> str:
        rows, steps = store.checked.filtered, store.analysis.preparation
        is_filtered = store.data and rows is not None and (steps.filters or steps.left_out)
        return f"{rows:,} of {counted(store.data.n_rows, 'row')} are kept." if is_filtered and store.data else ""

    column = _column_menu(ui, form, "Keep rows where", lambda _: True)
    value = with_hint(ui, _typed(ui, form, "value"), suggestion, when=lambda: form.test != "present")
    return [
        ui.html(count, "ledger"),
        *_laid_out(ui, form, "Add the filter", column, widget_for(ui, form.param.test), value),
    ]


def _derived_form(ui: Scope) -> list[View]:
    form = DerivedForm(ui.store)

    def is_numeric(column: Any) -> bool:
        return bool(column.kind != "category" or form.operation in ("begun", "both", "pair"))

    def meaning() -> str:
        return (
            capitalised(OPERATION_WORDS[form.operation].format(column="the column", value="the amount", other="")) + "."
        )

    inputs = (
        _column_menu(ui, form, "From column", is_numeric),
        widget_for(ui, form.param.operation),
        with_hint(ui, _typed(ui, form, "amount"), meaning, when=lambda: needs_value(form.operation)),
        _column_menu(ui, form, "Other column", is_numeric, "other", when=lambda: needs_other(form.operation)),
        _typed(ui, form, "title", placeholder="Automatic"),
    )
    return _laid_out(ui, form, "Add the column", *inputs)


def _merge_form(ui: Scope) -> list[View]:
    form = MergeForm(ui.store)
    column = _column_menu(ui, form, "Levels of", lambda each: len(each.levels) > 2)
    chips = ui.make(
        partial(Chips.from_param, form.param.ticked), items=lambda: [[each, each, ""] for each in form.levels()]
    )
    return [*_laid_out(ui, form, "Merge", column, _typed(ui, form, "title", placeholder="Automatic")), chips]


def _storage(ui: Scope) -> list[View]:
    store = ui.store

    def is_stored() -> bool:
        return bool(store.source and store.stored == store.source.content)

    return [
        ui.input(
            Switch,
            is_stored,
            partial(keep_data, store),
            label="Keep this file in this browser",
            hint="Settings and runs survive a reload. If you tick this the data do too, until you open another file.",
            when=lambda: store.source and store.source.is_own,
        ),
        ui.html(
            lambda: f"This browser keeps a copy of {store.stored.name}." if store.stored and not is_stored() else None,
            "hint",
        ),
        ui.box(
            ui.button("Forget everything kept in this browser", partial(forget_everything, store), "small"), css="row"
        ),
        ui.box(*replay(ui, of_run=False), css="card"),
    ]
