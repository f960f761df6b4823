"""A parameter for every declared option, from which Panel makes the widgets.

Setting one edits the analysis, and the form then shows whatever is in force. Numbers are held as text, so that a
mistyped one can stay in view beside its error.
"""

import asyncio
from collections.abc import Iterable
from typing import Any

import param

from orthofit.errors import SettingError
from orthofit.options import Option
from orthofit_app.state.editing import in_file_order, set_option
from orthofit_app.state.placement import declarations, part_of, value_of
from orthofit_app.state.store import Store

_MENUS = ("choice", "column")


class Form(param.Parameterized):
    def __init__(self, store: Store) -> None:
        super().__init__()
        self._store, self._options = store, declarations()
        self._shown: object = None
        self._is_showing = False
        self._under_way: dict[str, asyncio.Task[None] | None] = {}
        self.param.watch(self._edit, list(self._options))
        self.catch_up()

    def _edit(self, *events: Any) -> None:
        for event in () if self._is_showing else events:
            self._shown = None
            self._under_way[event.name] = self._store.act(self._apply, event.name, event.new)

    def _apply(self, name: str, entry: Any) -> object:
        store, option = self._store, self._options[name]
        if name in store.rejected:
            store.rejected, store.refusal = {key: each for key, each in store.rejected.items() if key != name}, None
        try:
            return set_option(store, name, option.cleaned(parsed(option, entry)))
        except SettingError as refusal:
            if part_of(name) == "read" or not isinstance(self.param[name], param.String):
                raise
            store.rejected = store.rejected | {name: (entry, str(refusal))}
            store.page.announce(str(refusal))
            return None

    def catch_up(self, *_: object) -> None:
        store = self._store
        # While a file is read again, the option that asked for it goes on showing what was asked.
        self._under_way = {name: task for name, task in self._under_way.items() if task and not task.done()}
        now = store.analysis, store.columns, store.rejected, store.unread, store.result, [*self._under_way]
        if now == self._shown:
            return
        self._shown, self._is_showing = now, True
        try:
            for name in self._options.keys() - self._under_way.keys():
                self._show(name)
        finally:
            self._is_showing = False

    def _show(self, name: str) -> None:
        store, option = self._store, self._options[name]
        value: Any = value_of(
            store.unread.analysis if store.unread and part_of(name) == "read" else store.analysis, name
        )
        if option.kind == "column" and (choices := self.choices(name, [value])) != self.param[name].get_range():
            self.param[name].objects = choices
        entry = store.rejected[name][0] if name in store.rejected else written(option, value)
        if entry != getattr(self, name):
            setattr(self, name, entry)

    def choices(self, name: str, chosen: Iterable[str | None]) -> dict[str, str]:
        """For a menu of columns, by text. One that is chosen but absent is listed, since it is still in force."""
        store, option = self._store, self._options[name]
        labels = store.labels if name in ("outcome", "treatments") else {}
        listed = {f"{each} · {labels[each]}" if each in labels else each: each for each in _columns_for(store, name)}
        absent = {f"{each} (not available)": each for each in chosen if each and each not in listed.values()}
        unset = option.unset or "Choose a column"
        return {f"({unset})" if unset in listed else unset: "", **listed, **absent}


def _columns_for(store: Store, name: str) -> Iterable[str]:
    roles, result = store.analysis.roles, store.result
    if part_of(name) == "roles":
        return store.columns
    if name == "focus":
        return result.answer.treatments if result else ()
    if name == "focus_outcome":
        return (result.fitted.roles.outcome, *result.fitted.roles.further_outcomes) if result else ()
    if name == "benchmarks":
        return in_file_order(store, set(result.fitted.roles.controls)) if result else ()
    # Groups that are defined by the outcome or the treatment have no causal meaning.
    others = (each for each in store.columns.values() if each.name not in (roles.outcome, *roles.treatments))
    return [each.name for each in others if name != "curve" or each.kind == "number"]


def form_for(store: Store) -> Any:
    """The class is made for each visit, so that it has the options of every model that is registered by then."""
    parameters = {name: _parameter(option) for name, option in declarations().items()}
    settings: Any = param.parameterized_class("Settings", parameters, Form)
    return settings(store)


def _parameter(option: Option) -> Any:
    common: dict[str, Any] = {"label": option.label, "doc": option.help}
    if option.kind in _MENUS:
        choices = ({option.unset: ""} if option.unset else {}) | {text: key for key, text in option.choices.items()}
        return param.Selector(objects=choices or {"": ""}, **common)
    if option.kind == "switch":
        return param.Boolean(default=False, **common)
    return param.List(default=[], **common) if option.kind == "columns" else param.String(default="", **common)


def written(option: Option, value: Any) -> Any:
    """A value as its parameter holds it."""
    if option.kind == "columns":
        return list(value)
    if option.is_list:
        return "; ".join(value) if option.kind == "texts" else ", ".join(map(_number_text, value))
    if value is None or option.kind == "switch":
        return "" if value is None else value
    return _number_text(value) if option.kind in ("whole", "number") else getattr(value, "key", value)


def _number_text(value: float) -> str:
    return str(value).removesuffix(".0")


def typed_number(text: str, whole: bool = False) -> float | str:
    """Text that is no number comes back as it is, for the option's own check to refuse."""
    try:
        return int(text) if whole else float(text)
    except ValueError:
        return text


def items_of(text: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, text.split(";"))))


def parsed(option: Option, entry: Any) -> object:
    if option.kind == "numbers":
        # Only a comma with a space after it separates: 0,5 must not become 0 and 5.
        return tuple(map(typed_number, entry.replace(", ", " ").replace(";", " ").split()))
    if option.kind == "texts":
        return items_of(entry)
    if entry == "" and option.unset:
        return None
    value = typed_number(entry, option.kind == "whole") if option.kind in ("whole", "number") else entry
    # The level is shown as a percentage everywhere else, so people type it as one.
    is_percentage = option.name == "level" and isinstance(value, float) and 50 <= value < 100
    return round(float(value) / 100, 10) if is_percentage else value
