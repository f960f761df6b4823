"""Where each option goes on the page. It is decided from declarations alone, so a new one needs no word here."""

from functools import cache

from orthofit.analysis.plan import Analysis
from orthofit.data.options import ReadOptions
from orthofit.data.roles import ROLES
from orthofit.data.steps import Preparation
from orthofit.models import MODELS
from orthofit.options import Option, options_of
from orthofit.sections import all_sections
from orthofit.spec.settings import CrossFit, Design, FollowUps, Inference, Learners
from orthofit.spec.specification import DEFAULT, all_options

PARTS = {"read": ReadOptions, "preparation": Preparation}
"""The fields of `Analysis` that declare options, besides its roles and its specification."""
FOCUSES = ("focus_outcome", "focus")
"""These stand above the sections, while the result offers a choice."""
OWN_WIDGETS = ("outcome", "treatments", "controls", "model", "sheet", *FOCUSES)

_PART_OF = {name: part for part, kind in PARTS.items() for name in options_of(kind)}


def part_of(name: str) -> str:
    """The field of `Analysis` that holds an option."""
    return "roles" if name in ROLES else _PART_OF.get(name, "spec")


def declarations() -> dict[str, Option]:
    """Every option that the page can set."""
    return {**ROLES, **options_of(ReadOptions), **options_of(Preparation), **all_options()}


def option_named(name: str) -> Option:
    return options_of(PARTS[_PART_OF[name]])[name] if name in _PART_OF else ROLES.get(name) or all_options()[name]


def value_of(analysis: Analysis, name: str) -> object:
    part = part_of(name)
    return analysis.spec.value(name) if part == "spec" else getattr(getattr(analysis, part), name)


def applies(analysis: Analysis, name: str) -> bool:
    """A role or reading option that is in use stays in view, so that it can be removed."""
    if part_of(name) == "spec":
        return analysis.spec.applies(name)
    option = option_named(name)
    is_wanted = option.applies(analysis.spec) and (not option.extends or value_of(analysis, option.extends))
    return bool(is_wanted) or value_of(analysis, name) != option.default


def placed(analysis: Analysis, place: str) -> list[str]:
    """The options of one place that apply."""
    places = _places(analysis.spec.design.design, tuple(MODELS.values()), tuple(all_sections()))
    names = places.get(place, [])
    if place in ("roles", "more roles"):
        # The rest of a role that is in plain view, such as the month of a year, joins it there once it is in use.
        plain = places.get("roles", [])
        joined = [name for name in analysis.roles.in_use if ROLES[name].extends in plain]
        names = [*plain, *joined] if place == "roles" else [name for name in names if name not in joined]
    return [name for name in names if applies(analysis, name)]


@cache
def _places(design: str, *_registered: object) -> dict[str, list[str]]:
    places: dict[str, list[str]] = {}
    for name, option in declarations().items():
        for place in () if name in OWN_WIDGETS else _places_of(name, option, design):
            places.setdefault(place, []).append(name)
    return places


def _places_of(name: str, option: Option, design: str) -> list[str]:
    if name in ROLES:
        # Only a role that this kind of data calls for is in plain view. The rest are folded away.
        return ["roles" if design in ROLES[name].designs and not option.advanced else "more roles"]
    if part_of(name) != "spec":
        return [part_of(name)]
    if sections := [f"section {key}" for key, section in all_sections().items() if name in section.options]:
        return sections
    if name in options_of(Inference) and not option.advanced:
        return ["inference"]
    if option.advanced and name in options_of(Design):
        return ["more design"]
    if option.advanced or name in options_of(FollowUps):
        return ["tuning"]
    if name in options_of(Learners):
        return ["learner"]
    if name in options_of(CrossFit):
        return ["splitting"]
    parts = DEFAULT.parts()
    return ["design" if any(name in parts[part] for part in parts if part != "model") else "model"]
