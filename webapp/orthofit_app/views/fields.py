"""A widget for any declared option, made from its parameter of the form."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import panel as pn

from orthofit_app.components import Menus, Switch
from orthofit_app.state.placement import option_named, placed
from orthofit_app.views.scope import Condition, Scope, Text, View


def widget_for(ui: Scope, parameter: Any, **more: Any) -> View:
    """Panel's own, kept in step with a selector or a string."""
    kind = pn.widgets.Select if hasattr(parameter, "objects") else pn.widgets.TextInput
    return ui.make(partial(kind.from_param, parameter), description=None, width=None, **more)


def with_hint(ui: Scope, widget: View, hint: Text, css: str = "", when: Condition | None = None) -> View:
    return ui.box(widget, ui.html(hint, "hint"), css=f"field {css}", when=when)


def field(ui: Scope, name: str, css: str = "") -> View:
    form = ui.form
    option, parameter = form.declared[name], form.param[name]
    if option.kind == "switch":
        return ui.make(partial(Switch.from_param, parameter), "whole-row", hint=option.help)
    if option.kind == "columns":
        return column_list(ui, name)
    typed = {} if option.kind in ("choice", "column") else {"placeholder": option.unset}
    help = option.help + " Separate several with semicolons." * (option.kind == "texts")
    hint = ui.html(lambda: form.rejected.get(name, ("", help))[1], "hint")
    return ui.box(
        widget_for(ui, parameter, **typed), hint, css=lambda: f"field {css} {'invalid' * (name in form.rejected)}"
    )


def column_list(ui: Scope, name: str, start: int = 0) -> View:
    def items() -> list[list[str]]:
        return [[value, text] for text, value in ui.form.choices(name, getattr(ui.form, name)).items() if value]

    return ui.make(
        partial(Menus.from_param, ui.form.param[name]), items=items, start=start, hint=option_named(name).help
    )


def fields(ui: Scope, names: Callable[[], Iterable[str]], css: str = "stack") -> View:
    return ui.each(names, field, css)


def fields_at(ui: Scope, place: str, css: str = "stack") -> View:
    """Those that `state.placement` puts there, while they apply."""
    return fields(ui, lambda: placed(ui.store.analysis, place), css)
