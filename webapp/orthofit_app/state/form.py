"""A parameter for every declared option, from which Panel makes the widgets.

Setting one edits the analysis, and the form then shows whatever is in force. Numbers are held as text, so that a
mistyped one can stay in view beside its error.
"""

import asyncio
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import param

from orthofit.errors import SettingError
from orthofit.options import Option
from orthofit_app.state.editing import in_file_order, set_option
from orthofit_app.state.placement import declarations, part_of, value_of
from orthofit_app.state.store import Store

_MENUS = ("choice", "column")


class OptionForm(param.Parameterized):
    """What the workbench's form and Learn's have in common. `keeper.rejected` holds what was mistyped."""

    def __init__(self, store: Store, options: dict[str, Option], keeper: Any) -> None:
        super().__init__()
        self._store, self.declared, self._keeper = store, options, keeper
        self._shown: object = None
        self._is_showing = False
        self._under_way: dict[str, asyncio.Task[None] | None] = {}
        self.param.watch(self._edit, list(options))
        self.catch_up()

    @property
    def rejected(self) -> dict[str, tuple[str, str]]:
        """By option: what was typed, and why it cannot be used."""
        return self._keeper.rejected

    def _set(self, name: str, value: Any) -> object:
        """Put a checked value in force."""
        raise NotImplementedError

    def _subject(self) -> object:
        """Everything that the form shows."""
        raise NotImplementedError

    def _show(self, name: str) -> None:
        raise NotImplementedError

    def _keeps_mistyped(self, name: str) -> bool:
        return isinstance(self.param[name], param.String)

    def _edit(self, *events: Any) -> None:
        for event in () if self._is_showing else events:
            self._shown = None
            self._under_way[event.name] = self._store.act(self._apply, event.name, event.new)

    def _apply(self, name: str, entry: Any) -> object:
        option = self.declared[name]
        if name in self.rejected:
            self._keeper.rejected = {key: each for key, each in self.rejected.items() if key != name}
        try:
            return self._set(name, option.cleaned(parsed(option, entry)))
        except SettingError as refusal:
            if not self._keeps_mistyped(name):
                raise
            self._keeper.rejected = self.rejected | {name: (entry, str(refusal))}
            self._store.page.announce(str(refusal))
            return None

    def catch_up(self, *_: object) -> None:
        # While a file is read again, the option that asked for it goes on showing what was asked.
        self._under_way = {name: task for name, task in self._under_way.items() if task and not task.done()}
        now = self._subject(), self.rejected, [*self._under_way]
        if now == self._shown:
            return
        self._shown, self._is_showing = now, True
        try:
            for name in self.declared.keys() - self._under_way.keys():
                self._show(name)
        finally:
            self._is_showing = False

    def _show_value(self, name: str, value: Any) -> None:
        entry = self.rejected[name][0] if name in self.rejected else written(self.declared[name], value)
        if entry != getattr(self, name):
            setattr(self, name, entry)


class Form(OptionForm):
    """The workbench's."""

    def __init__(self, store: Store) -> None:
        super().__init__(store, _form_options(), store)

    def _set(self, name: str, value: Any) -> object:
        return set_option(self._store, name, value)

    def _subject(self) -> object:
        store = self._store
        return store.analysis, store.columns, store.unread, store.result

    def _keeps_mistyped(self, name: str) -> bool:
        return part_of(name) != "read" and super()._keeps_mistyped(name)

    def _apply(self, name: str, entry: Any) -> object:
        if name in self.rejected:
            self._store.refusal = None
        return super()._apply(name, entry)

    def _show(self, name: str) -> None:
        store, option = self._store, self.declared[name]
        value: Any = value_of(
            store.unread.analysis if store.unread and part_of(name) == "read" else store.analysis, name
        )
        if (
            name == "design"
            and value == option.default
            and not (name in store.analysis.stated or store.analysis.as_stated)
        ):
            value = None
        if option.kind == "column" and (choices := self.choices(name, [value])) != self.param[name].get_range():
            self.param[name].objects = choices
        self._show_value(name, value)

    def choices(self, name: str, chosen: Iterable[str | None]) -> dict[str, str]:
        """For a menu of columns, by text. One that is chosen but absent is listed, since it is still in force."""
        store, option = self._store, self.declared[name]
        labels = store.labels if name in ("outcome", "treatments") else {}
        listed = {f"{each} · {labels[each]}" if each in labels else each: each for each in _columns_for(store, name)}
        absent = {f"{each} (not available)": each for each in chosen if each and each not in listed.values()}
        unset = option.unset or "Choose a column"
        if name == "focus" and store.result and store.result.answer.is_curve:
            unset = "The whole curve"
        return {f"({unset})" if unset in listed else unset: "", **listed, **absent}


def _columns_for(store: Store, name: str) -> Iterable[str]:
    roles, result = store.analysis.roles, store.result
    if part_of(name) == "roles":
        return store.columns
    if name == "unaffected":
        return roles.controls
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
    return form_class(Form, _form_options())(store)


def _form_options() -> dict[str, Option]:
    """In the page, the kind of data can also be left unsaid."""
    options = declarations()
    return options | {"design": replace(options["design"], unset="Work it out from the data")}


def form_class(base: type[OptionForm], options: dict[str, Option]) -> Any:
    """A subclass with a parameter for each option."""
    return param.parameterized_class("Settings", {name: _parameter(each) for name, each in options.items()}, base)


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
