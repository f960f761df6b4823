"""An analysis written out as words and their values. It is the inverse of `words.analysis_from_words`."""

from collections.abc import Mapping
from contextlib import suppress
from itertools import groupby
from typing import Any

from orthofit.analysis.plan import STATED, Analysis
from orthofit.data.roles import ROLES, Roles
from orthofit.data.steps import Derived, needs_other, needs_value
from orthofit.errors import SettingError
from orthofit.options import options_of
from orthofit.spec.specification import all_options


def words_of(analysis: Analysis) -> dict[str, Any]:
    """Every word that is needed to ask for this analysis, and no others."""
    words = _roles(analysis.roles) | {
        all_options()[name].word: value for name, value in method_options(analysis).items()
    }
    for part in (analysis.read, analysis.preparation):
        for name, option in options_of(type(part)).items():
            if getattr(part, name) != option.default:
                words[option.word] = getattr(part, name)
    return words | {word: value for word, value in _steps(analysis).items() if value}


def _roles(roles: Roles) -> dict[str, Any]:
    columns = {name: getattr(roles, name) for name in roles.in_use}
    for name, option in ROLES.items():
        if option.extends and name in columns:
            columns[option.extends] = (*_several(columns.get(option.extends, ())), *_several(columns.pop(name)))
    return {ROLES[name].word: own for name, own in columns.items()}


def _several(names: str | tuple[str, ...]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else names


def method_options(analysis: Analysis) -> dict[str, Any]:
    """The options that are set. The model and the kind of data are named if they were stated, or are not implied."""
    spec = analysis.spec
    named = {name: value for name, value in spec.values.items() if name in STATED or spec.is_set(name)}
    for name in (each for each in STATED if each not in analysis.stated):
        rest = {other: value for other, value in named.items() if other != name}
        with suppress(SettingError):
            if Analysis(analysis.roles, **rest).spec.values == spec.values:
                named = rest
    return {name: named[name] for name in all_options() if name in named}


def _steps(analysis: Analysis) -> Mapping[str, list[Any]]:
    steps = analysis.preparation
    codes: dict[str, list[Any]] = {}
    for (meaning, column), own in groupby(steps.codes, lambda code: (code.meaning, code.column)):
        codes.setdefault(f"{meaning}_code", []).append((column, *(code.value for code in own)))
    return {
        "type": [(each.column, each.kind) for each in analysis.read.types],
        "leave_out": [each.row for each in steps.left_out],
        **codes,
        "merge": [(each.column, each.level, *each.levels) for each in steps.merged],
        "derive": [_derivation(each) for each in steps.derived],
        "filter": [(each.column, each.test, *each.values) for each in steps.filters],
        "reference": [(each.column, each.level) for each in steps.references],
        "label": [(each.column, each.text) for each in analysis.labels],
    }


def _derivation(step: Derived) -> tuple[object, ...]:
    words = step.name, step.operation, step.column
    if needs_other(step.operation):
        return *words, step.other
    return (*words, step.value) if needs_value(step.operation) else words
