"""A field for any option of the analysis, made from its declaration."""

import math
from collections.abc import Iterable

from orthofit.spec import all_options
from orthofit_app.state.store import Store
from orthofit_app.views.controls import input_field, select_field, switch
from orthofit_app.views.html import Content


def option_fields(store: Store, *names: str) -> Content:
    return [_field(store, name) for name in names if _applies(store, name)]


def _applies(store: Store, name: str) -> bool:
    if name == "quantiles" and (column := store.columns.get(store.analysis.subgroups or "")):
        return column.kind != "category"
    return store.analysis.spec.applies(name)


def _field(store: Store, name: str) -> Content:
    option, value = all_options()[name], getattr(store.analysis, name)
    if option.kind == "switch":
        return switch(option.label, "option", name, value, option.help)
    if option.kind == "columns":
        return column_list(option.label, "option", name, _columns_for(store, name), value, option.help)
    if option.kind in ("choice", "column"):
        unset = {"": option.unset} if option.unset else {}
        choices = option.choices or named(_columns_for(store, name))
        return select_field(option.label, "option", name, {**unset, **choices}, value or "", option.help)
    written = ", ".join(map(_written, value)) if option.kind == "numbers" else _written(value)
    text, error = store.rejected.get(name, (written, ""))
    low, high = (bound if math.isfinite(bound) else None for bound in option.bounds)
    numeric = {"type": "number", "min": low, "max": high, "step": 1 if option.kind == "whole" else "any"}
    attributes = {} if option.kind == "numbers" else numeric
    return input_field(
        option.label, "option", name, text, option.help, error, placeholder=option.unset or None, **attributes
    )


def _written(value: float | None) -> str:
    return "" if value is None else str(value).removesuffix(".0")


def _columns_for(store: Store, name: str) -> Iterable[str]:
    roles, answer = store.analysis.roles, store.result.answer if store.result else None
    if name == "focus":
        return answer.treatments if answer else ()
    if name == "benchmarks":
        return store.result.fitted.roles.controls if store.result else ()
    # Groups that are defined by the outcome or the treatment have no causal meaning.
    others = (each for each in store.columns.values() if each.name not in (roles.outcome, *roles.treatments))
    return [each.name for each in others if name != "curve" or each.kind == "number"]


def named(names: Iterable[str]) -> dict[str, str]:
    return {name: name for name in names}


def column_list(
    label: str, action: str, key: str, names: Iterable[str], chosen: tuple[str, ...], help: str, start: int = 0
) -> list[Content]:
    """A menu for each chosen column from `start` on, and an empty one for adding another."""
    choices, entries = {"": "None", **named(names)}, (*chosen, "")
    return [
        select_field(
            f"{label} ({place + 1})" if place else label,
            action,
            f"{key}:{place}",
            choices,
            name,
            help * (place == start),
        )
        for place, name in enumerate(entries)
        if place >= start
    ]
