"""Every setting in force that has no widget in plain view, each with the way to remove it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any

from orthofit.analysis.plan import Analysis
from orthofit.data.options import ColumnType
from orthofit.data.steps import Derived
from orthofit.options import Option, options_of
from orthofit.spec.settings import FollowUps
from orthofit_app.state.form import written
from orthofit_app.state.placement import PARTS, option_named, value_of


@dataclass(frozen=True)
class Setting:
    field: str
    """The option's name, or that of the list which holds the step."""
    text: str
    removed: Callable[[Analysis], Analysis]


def settings_in_force(analysis: Analysis) -> list[Setting]:
    return [*_of_part(analysis, "read"), *_of_part(analysis, "preparation"), *_follow_ups(analysis)]


def value_text(option: Option, value: Any) -> str:
    if option.kind == "switch":
        return "Yes" if value else "No"
    if option.kind == "columns":
        return ", ".join(value) or "None"
    text = str(written(option, value))
    return option.choices.get(text, text) or option.unset or "None"


def option_text(analysis: Analysis, name: str) -> str:
    option = option_named(name)
    return f"{option.label}: {value_text(option, value_of(analysis, name))}"


def step_text(step: Any) -> str:
    return f"'{step.column}' is read as a {step.kind}." if isinstance(step, ColumnType) else str(step.describe())


def _of_part(analysis: Analysis, part: str) -> Iterator[Setting]:
    options = options_of(PARTS[part])
    for name in (each.name for each in fields(PARTS[part]) if each.name != "sheet"):
        value = getattr(getattr(analysis, part), name)
        if name not in options:
            yield from (Setting(name, step_text(step), partial(_without_step, part, name, step)) for step in value)
        elif value != options[name].default:
            text = f"{options[name].label}: {value_text(options[name], value)}."
            yield Setting(name, text, partial(_with, part, name, options[name].default))


def _follow_ups(analysis: Analysis) -> Iterator[Setting]:
    for name, option in options_of(FollowUps).items():
        if (value := value_of(analysis, name)) != option.default:
            text = f"{option.label}: {value_text(option, value)}."
            yield Setting(name, text, partial(Analysis.changed, **{name: option.default}))


def _with(part: str, name: str, value: object, analysis: Analysis) -> Analysis:
    changes: dict[str, Any] = {part: replace(getattr(analysis, part), **{name: value})}
    return replace(analysis, **changes)


def _without_step(part: str, name: str, step: object, analysis: Analysis) -> Analysis:
    others = tuple(each for each in getattr(getattr(analysis, part), name) if each != step)
    analysis = _with(part, name, others, analysis)
    if isinstance(step, Derived):
        references = tuple(each for each in analysis.preparation.references if each.column != step.name)
        return _with("preparation", "references", references, analysis)
    return analysis
