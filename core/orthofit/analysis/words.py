"""From the words that a user gives, as the command's flags or as the keywords of `estimate`, to an analysis."""

from collections.abc import Iterable, Mapping
from typing import Any, get_args

from orthofit.analysis.plan import Analysis, Label
from orthofit.data.column import Kind, number_label
from orthofit.data.options import ColumnType, ReadOptions
from orthofit.data.roles import ROLES, Roles
from orthofit.data.steps import (
    OPERATION_WORDS,
    TEST_WORDS,
    Code,
    Derived,
    LeftOut,
    Merged,
    Preparation,
    Reference,
    RowFilter,
    needs_other,
    needs_value,
)
from orthofit.errors import SettingError
from orthofit.options import Option, check_choice, options_of
from orthofit.spec.specification import all_options

STEPS = {
    "label": "COLUMN TEXT",
    "type": f"COLUMN KIND; kinds: {', '.join(get_args(Kind))}",
    "reference": "COLUMN LEVEL",
    "filter": f"COLUMN TEST [VALUE…]; tests: {', '.join(TEST_WORDS)}",
    "derive": f"NAME OPERATION COLUMN [NUMBER or COLUMN]; operations: {', '.join(OPERATION_WORDS)}",
    "merge": "COLUMN NEW_LEVEL LEVEL…",
    "missing_code": "COLUMN VALUE…: values that look like codes, and are missing in that column",
    "real_code": "COLUMN VALUE…: values that look like codes, and are real in that column",
}
"""The words that may be given several times, and what each takes. Their values are lists of lists of text."""


def declared_words() -> dict[str, Option]:
    """Every role and option, by its word. A word is a flag of `orthofit fit`, written with underscores."""
    groups = (ROLES, all_options(), options_of(ReadOptions), options_of(Preparation))
    return {option.word: option for group in groups for option in group.values() if not option.extends}


def vocabulary() -> list[str]:
    """Every word that decides an analysis."""
    return [*declared_words(), "randomised", "leave_out", *STEPS]


def as_text(value: object) -> str:
    """A value as it would be typed."""
    return number_label(value) if isinstance(value, float) else str(value)


def analysis_from_words(words: Mapping[str, Any]) -> Analysis:
    """Make the analysis that these words of the `vocabulary` and their values describe."""

    def given(options: Mapping[str, Option]) -> dict[str, Any]:
        return {name: words[option.word] for name, option in options.items() if option.word in words}

    def each(step: str) -> list[Any]:
        return list(words.get(step, ()))

    for _, kind in each("type"):
        check_choice("A column's type", kind, get_args(Kind))
    method = given(all_options())
    if words.get("randomised") and method.setdefault("design", "experiment") != "experiment":
        raise SettingError("--randomised means that the design is 'experiment'. Leave it out, or leave out --design.")
    analysis = Analysis(
        _roles(given(ROLES)),
        ReadOptions(**given(options_of(ReadOptions)), types=tuple(ColumnType(*pair) for pair in each("type"))),
        Preparation(
            tuple(map(_filter, each("filter"))),
            tuple(map(_derived, each("derive"))),
            tuple(Reference(*pair) for pair in each("reference")),
            **given(options_of(Preparation)),
            left_out=tuple(map(LeftOut, each("leave_out"))),
            codes=(*_codes(each("missing_code"), "missing"), *_codes(each("real_code"), "real")),
            merged=tuple(Merged(step[0], "".join(step[1:2]), tuple(step[2:])) for step in each("merge")),
        ),
        tuple(Label(*pair) for pair in each("label")),
        **method,
    )
    if method.get("design") == "rows" and analysis.design != "rows":
        # The roles overruled a design that the user typed. If the model is the cause, this gives that refusal.
        analysis.spec.changed(design=method["design"], model=analysis.spec.model)
        raise SettingError("--design rows takes no unit, time, fixed effects or blocks. Leave out one or the other.")
    return analysis


def _roles(given: dict[str, Any]) -> Roles:
    """Split the words that stand for two roles: `cluster` may name a second cluster, and `outcome` further ones."""
    for name, option in ROLES.items():
        if option.extends in given:
            given[option.extends], *more = given[option.extends]
            if len(more) > 1 and not option.is_list:
                raise SettingError(f"{ROLES[option.extends].flag_text} takes one column or two.")
            if more:
                given[name] = more if option.is_list else more[0]
    return Roles(**given)


def _filter(words: list[Any]) -> RowFilter:
    if len(words) < 2:
        raise SettingError("--filter takes a column, a test and its values, as in: --filter age '>=' 18")
    return RowFilter(words[0], words[1], tuple(words[2:]))


def _codes(given: Iterable[list[str]], meaning: Any) -> list[Code]:
    try:
        return [Code(column, float(value), meaning) for column, *values in given for value in values or [""]]
    except ValueError:
        raise SettingError(
            f"--{meaning}-code takes a column and its numbers, as in: --{meaning}-code income 98 99"
        ) from None


def _derived(words: list[Any]) -> Derived:
    try:
        name, operation, column = words[:3]
        if needs_other(operation):
            return Derived(name, column, operation, other=" ".join(words[3:]))
        value = float(" ".join(words[3:])) if words[3:] else None
    except ValueError:
        raise SettingError(
            "--derive takes a name, an operation, a column and perhaps a number or another column."
        ) from None
    step = Derived(name, column, operation, value)
    if value is not None and not needs_value(operation):
        raise SettingError(
            f"The operation '{operation}' takes no number, so {words[3]} would have no effect on '{name}'."
        )
    return step
