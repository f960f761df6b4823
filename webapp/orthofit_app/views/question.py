"""The first two steps: the data, and the roles of their columns."""

from collections.abc import Callable, Iterable
from functools import partial

import panel as pn

from orthofit.models import MODELS
from orthofit.report.phrases import counted
from orthofit_app.components import Chips, Choice
from orthofit_app.state import editing
from orthofit_app.state.in_force import option_text, settings_in_force
from orthofit_app.state.opening import choose_sheet
from orthofit_app.state.placement import option_named, placed, value_of
from orthofit_app.state.preparing import set_reference
from orthofit_app.state.store import Store
from orthofit_app.views.fields import column_list, field, fields_at, with_hint
from orthofit_app.views.html import Content, h
from orthofit_app.views.notices import setting_notices
from orthofit_app.views.scope import Scope, View
from orthofit_app.views.seen import seen_cards

_MOST_LISTED = 300
_SEARCHABLE_ABOVE = 12


def step_heading(ui: Scope, number: int, title: str) -> View:
    return ui.html(h("h2.step-title", h("span.number", str(number)), title))


def named(names: Iterable[str]) -> dict[str, str]:
    return {name: name for name in names}


def sheet_menu(ui: Scope) -> View:
    store = ui.store

    def build(ui: Scope) -> list[View]:
        def sheets() -> dict[str, str]:
            return named(store.data.sheets if store.data else ())

        return [
            ui.select("Sheet", sheets, lambda: (store.data and store.data.sheet) or "", partial(choose_sheet, store))
        ]

    return ui.when(lambda: store.data and len(store.data.sheets) > 1, build, "sheet")


def data_step(ui: Scope) -> View:
    store = ui.store

    def facts() -> Content:
        data, rows = store.data, store.checked.rows
        assert data
        doubts = sum(1 for each in data.assumptions if each.severity) + sum(1 for each in data.columns if each.problem)
        size = (
            counted(data.n_rows, "row") if rows in (None, data.n_rows) else f"{rows:,} of {counted(data.n_rows, 'row')}"
        )
        return (
            h("strong", data.name),
            h("p.hint", f"{size} · {counted(len(data.columns), 'column')}"),
            bool(doubts) and h("p.hint.caution", f"{counted(doubts, 'point')} to check about how the file was read."),
        )

    return ui.box(
        step_heading(ui, 1, "Data"),
        ui.box(ui.html(facts), ui.button("View and prepare", partial(store.go, "data"), "small"), css="spread"),
        sheet_menu(ui),
        ui.group(
            lambda: f"Settings in force ({len(settings_in_force(store.analysis))})",
            lambda ui: [ui.notices(partial(setting_notices, store))],
            lambda: " ".join(each.text for each in settings_in_force(store.analysis)[:3]),
            when=lambda: settings_in_force(store.analysis),
        ),
        css="step",
    )


def question_step(ui: Scope) -> View:
    store = ui.store

    def is_set() -> bool:
        return bool(store.analysis.roles.outcome)

    def reset() -> object:
        return editing.start_afresh(store) if is_set() else editing.use_earlier_settings(store)

    def has_questions() -> bool:
        """Which there are depends on the kind of data, so they wait while another kind is proposed."""
        return store.complete and not (store.seen and store.seen.settled.design != store.analysis.design)

    def treatment() -> str:
        return next(iter(store.analysis.roles.treatments), "")

    def choose_treatment(name: str) -> None:
        ui.form.treatments = list(dict.fromkeys(filter(None, (name, *store.analysis.roles.treatments[1:]))))

    def treatments() -> dict[str, str]:
        return {value: text for text, value in ui.form.choices("treatments", [treatment()]).items()}

    return ui.box(
        step_heading(ui, 2, "Question"),
        ui.button(
            lambda: "Reset all settings" if is_set() else "Use earlier settings",
            reset,
            "quiet small corner",
            when=lambda: is_set() or store.set_aside,
        ),
        fields_at(ui, "design"),
        field(ui, "outcome", "hint-beside"),
        _references(ui, lambda: [store.analysis.roles.outcome]),
        with_hint(
            ui, ui.select("Treatment", treatments, treatment, choose_treatment), "What might affect it.", "hint-beside"
        ),
        _references(ui, lambda: [treatment()]),
        seen_cards(ui, is_narrow=True),
        fields_at(ui, "roles"),
        _controls(ui),
        ui.group("Instruments, clusters and more", _further_roles, partial(_further_columns, store)),
        ui.when(has_questions, _questions, "stack"),
        css="step question-step",
    )


def _references(ui: Scope, names: Callable[[], Iterable[str]]) -> View:
    store = ui.store

    def with_levels() -> list[str]:
        columns = filter(None, map(store.columns.get, names()))
        return [column.name for column in columns if column.two_values or column.kind == "category"]

    def menu(ui: Scope, name: str) -> View:
        def levels() -> dict[str, str]:
            column = store.columns[name]
            if column.two_values and store.analysis.preparation.references_by == "words":
                return named(column.two_values)
            return {"": "Automatic", **named(dict(column.levels))}

        def chosen() -> str:
            given = {entry.column: entry.level for entry in store.analysis.preparation.references}
            return given.get(name, next(iter(levels())))

        return ui.select(
            f"Reference level of {name}", levels, chosen, partial(set_reference, store, name), css="inline"
        )

    return ui.each(with_levels, menu, "stack references")


def _controls(ui: Scope) -> View:
    store = ui.store

    def is_long() -> bool:
        return len(store.columns) > _SEARCHABLE_ABOVE

    def text() -> str:
        return search.value_input if is_long() else ""

    def listed() -> list[str]:
        return editing.listed_controls(store, text())

    def heading() -> Content:
        chosen, width = len(store.analysis.roles.controls), store.checked.width
        count = f"{chosen:,} chosen" + f", {width:,} columns once expanded" * (width > chosen > 0)
        return h("p.legend", "Controls", h("span.note", count)), h("p.hint", option_named("controls").help)

    def chips() -> list[list[str]]:
        labels = store.labels
        return [[name, name, labels.get(name, "")] for name in listed()[:_MOST_LISTED]]

    def advice() -> Content:
        count = len(listed())
        return (
            count > _MOST_LISTED and h("p.hint", f"The first {_MOST_LISTED} of {count:,}. Search for the rest."),
            is_long() and h("p.hint", "Shift-click picks a range, and so does searching for first..last."),
            bool(store.analysis.roles.controls)
            and h("p.hint.caution", "Was any of these measured after the treatment? If so, leave it out."),
        )

    search = ui.make(pn.widgets.TextInput, "search", is_long, label="Find columns", width=None)
    search.param.watch(lambda _: store.changed(), "value_input")
    store.param.watch(lambda _: search.param.update(value="", value_input=""), "source")
    tick_all = ui.button(
        lambda: f"Select all {len(listed()):,} found" if text() else "Select all",
        lambda: editing.tick_listed(store, text(), True),
        "quiet small select-all",
    )
    clear = ui.button(
        lambda: "Clear those found" if text() else "Clear",
        lambda: editing.tick_listed(store, text(), False),
        "quiet small",
    )
    return ui.box(
        ui.html(heading),
        search,
        ui.button("Skip the list", partial(store.show, ".select-all"), "small skip", when=is_long),
        ui.make(partial(Chips.from_param, ui.form.param.controls), "scrolling", items=chips),
        ui.box(tick_all, clear, css="row flush"),
        ui.html(advice),
        css="controls",
    )


def _further_roles(ui: Scope) -> list[View]:
    def further() -> list[str]:
        roles = ui.store.analysis.roles
        return [*roles.instruments, *roles.treatments[1:]]

    return [
        fields_at(ui, "more roles"),
        column_list(ui, "treatments", start=1),
        _references(ui, further),
        fields_at(ui, "more design"),
    ]


def _further_columns(store: Store) -> str:
    names = list(store.analysis.roles.treatments[1:])
    for role in placed(store.analysis, "more roles"):
        value = value_of(store.analysis, role) or ()
        names += value if isinstance(value, tuple) else [str(value)]
    answers = filter(store.analysis.spec.is_set, placed(store.analysis, "more design"))
    return ", ".join([*names, *(option_text(store.analysis, name) for name in answers)])


def _questions(ui: Scope) -> list[View]:
    store = ui.store

    def questions() -> list[list[str]]:
        keys = dict.fromkeys((*editing.offered_models(store, store.analysis), ui.form.model))
        return [[key, MODELS[key].menu.question, MODELS[key].menu.description] for key in keys]

    choice = ui.input(
        Choice,
        lambda: ui.form.model,
        partial(setattr, ui.form, "model"),
        label="What do you want to know?",
        items=questions,
    )
    return [with_hint(ui, choice, lambda: store.analysis.spec.model.menu.description), fields_at(ui, "model")]
