"""An analysis written out as the flags of `orthofit fit`. It is the inverse of `arguments.analysis_from`."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import groupby
from typing import Any, TypeAlias

from orthofit.analysis.plan import Analysis
from orthofit.data.column import number_label
from orthofit.data.roles import ROLES, Roles
from orthofit.data.steps import needs_other
from orthofit.errors import SettingError
from orthofit.options import Option, options_of
from orthofit.spec.specification import all_options

Flag: TypeAlias = tuple[str, ...]
"""A flag, and then its values."""

_LOOKS_LIKE_A_FLAG = re.compile(r" *-(?!\d+$|\d*\.\d+$|$)")


def flags_of(analysis: Analysis) -> list[Flag]:
    """Every flag that is needed to ask for this analysis, and no others."""
    flags = (
        *_roles(analysis.roles),
        *_declared(all_options(), _method(analysis), even_defaults=True),
        *_declared(options_of(type(analysis.read)), vars(analysis.read)),
        *_declared(options_of(type(analysis.preparation)), vars(analysis.preparation)),
        *_steps(analysis),
    )
    return [(name, *map(guarded, values)) for name, *values in flags]


def guarded(value: str) -> str:
    """Put a space before a value that starts with a dash, such as the level "-ve", so that it is not read as a flag."""
    return f" {value}" if _LOOKS_LIKE_A_FLAG.match(value) else value


def unguarded(word: str) -> str:
    """Undo `guarded`."""
    return word.removeprefix(" ") if _LOOKS_LIKE_A_FLAG.match(word) else word


def _roles(roles: Roles) -> Iterator[Flag]:
    columns = {name: _words(getattr(roles, name)) for name in roles.in_use}
    for name, option in ROLES.items():
        if option.extends and name in columns:
            columns[option.extends] = (*columns.get(option.extends, ()), *columns.pop(name))
    return ((ROLES[name].flag_text, *own) for name, own in columns.items())


def _method(analysis: Analysis) -> dict[str, Any]:
    """The options that are set. The model and the kind of data are named only if the rest does not imply them."""
    spec = analysis.spec
    implied = ("design", "model")
    named = {name: value for name, value in spec.values.items() if name in implied or spec.is_set(name)}
    for name in implied:
        rest = {other: value for other, value in named.items() if other != name}
        with suppress(SettingError):
            if Analysis(analysis.roles, **rest).spec.values == spec.values:
                named = rest
    return named


def _declared(options: Mapping[str, Option], values: Mapping[str, Any], even_defaults: bool = False) -> Iterator[Flag]:
    for name, option in options.items():
        if name in values and (even_defaults or values[name] != option.default):
            words = () if option.kind == "switch" else _words(values[name])
            yield option.flag_text, *(option.spelled(word) for word in words)


def _steps(analysis: Analysis) -> Iterator[Flag]:
    steps = analysis.preparation
    yield from (("--type", each.column, each.kind) for each in analysis.read.types)
    if steps.left_out:
        yield "--leave-out", *(str(each.row) for each in steps.left_out)
    for (meaning, column), codes in groupby(steps.codes, lambda code: (code.meaning, code.column)):
        yield f"--{meaning}-code", column, *(number_label(code.value) for code in codes)
    yield from (("--merge", each.column, each.level, *each.levels) for each in steps.merged)
    for step in steps.derived:
        argument = step.other if needs_other(step.operation) else step.value
        yield "--derive", step.name, step.operation, step.column, *_words(argument)
    yield from (("--filter", each.column, each.test, *each.values) for each in steps.filters)
    yield from (("--reference", each.column, each.level) for each in steps.references)
    yield from (("--label", each.column, each.text) for each in analysis.labels)


def _words(value: object) -> tuple[str, ...]:
    values = () if value is None else value if isinstance(value, tuple) else (value,)
    return tuple(number_label(each) if isinstance(each, float) else str(each) for each in values)
