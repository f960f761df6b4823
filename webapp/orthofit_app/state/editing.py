"""Changes to the roles and options of the analysis."""

import contextlib
from collections.abc import Awaitable, Iterable
from dataclasses import replace
from typing import Any

from orthofit.analysis.plan import Analysis
from orthofit.data.options import ReadOptions
from orthofit.data.roles import ROLES, role_called
from orthofit.errors import Fix, OrthofitError, SettingError
from orthofit.models import MODELS
from orthofit.options import options_of
from orthofit.spec.settings import FollowUps
from orthofit.spec.specification import PRESETS, model_for
from orthofit_app.state import design
from orthofit_app.state.adoptions import taken_back
from orthofit_app.state.carrying import laid_out, read_afresh, unstated
from orthofit_app.state.opening import change_settings, reread
from orthofit_app.state.placement import FOCUSES, option_named, part_of, placed
from orthofit_app.state.store import BLANK, Store

DEFAULT_PRESET = "Default"
_READ_FOR = ("outcome", "treatments", "instruments")
"""The roles for whose columns the design is read."""


def set_option(store: Store, name: str, value: Any) -> Awaitable[None] | None:
    """Any declared option. One that says how the file is read takes time."""
    design.build_on(store, name)
    how = store.analysis
    match part_of(name):
        case "read":
            return reread(store, lambda analysis: replace(analysis, read=replace(analysis.read, **{name: value})))
        case "roles":
            _assign(store, name, value)
        case "preparation":
            store.revise(replace(how, preparation=replace(how.preparation, **{name: value})))
        case _ if name == "design" and value is None:
            store.revise(_with_offered_model(store, _with_open_design(taken_back(how, store.adoptions))))
            store.adoptions = ()
        case _ if name in placed(how, "design"):
            store.revise(_with_offered_model(store, _without_idle_roles(how.changed(**{name: value}))))
        case _ if name == "model":
            # No other model has this curve's points.
            focus = None if store.result and store.result.answer.is_curve else how.focus
            chosen = how.changed(model=value).changed(focus=focus, lenient=True)
            # Going back to the usual question looks the same as never having left it, and so must mean the same.
            is_usual = value == model_for(chosen.roles.special, (), chosen.design)
            store.revise(unstated(chosen, "model") if is_usual else chosen)
        case _:
            store.revise(how.changed(**{name: value}))
    return None


def _with_open_design(how: Analysis) -> Analysis:
    """Leave the kind of data to be read. A model that was named stays so only if separate rows can have it."""
    plain = read_afresh(how).changed(design=option_named("design").default, as_stated=False, lenient=True)
    return unstated(plain, "design") if plain.model == how.model else unstated(plain, "design", "model")


def _without_idle_roles(how: Analysis) -> Analysis:
    """Another kind of data has other roles."""
    idle = {name: option.default for name, option in ROLES.items() if not option.applies(how.spec)}
    return replace(how, roles=replace(how.roles, **idle))


def _assign(store: Store, role: str, value: Any) -> None:
    old = store.analysis
    if role in _READ_FOR and value != getattr(old.roles, role):
        shown, old = old.roles.treatments, design.reopened(store, role)
        if role == "treatments":  # An adoption may have put a derived column in a treatment's place.
            value = tuple(dict(zip(shown, old.roles.treatments, strict=False)).get(name, name) for name in value)
    roles = replace(old.roles, **{role: value})
    taken = roles_taken(replace(old, roles=roles))
    # Arrow keys in a menu choose every column on the way, which must not untick them all.
    returned, store.lent = store.lent - taken, store.lent.union(roles.controls) & taken
    controls = roles.controls
    if returned or role == "controls":
        controls = in_file_order(store, returned.union(controls))
    roles = replace(roles, controls=tuple(name for name in controls if name not in taken))
    how = _without_circular_follow_ups(_with_offered_model(store, replace(old, roles=roles)))
    benchmarks = tuple(name for name in how.benchmarks if name in roles.controls)
    focus = how.focus if roles.treatments == old.roles.treatments else None
    outcome = how.focus_outcome if how.focus_outcome in (roles.outcome, *roles.further_outcomes) else None
    store.revise(how.changed(benchmarks=benchmarks, focus=focus, focus_outcome=outcome, lenient=True))


def in_file_order(store: Store, chosen: set[str]) -> tuple[str, ...]:
    return tuple(name for name in dict.fromkeys((*store.columns, *store.analysis.roles.controls)) if name in chosen)


def _without_circular_follow_ups(how: Analysis) -> Analysis:
    """An effect by the outcome or by the treatment has no causal meaning."""
    barred, changes = (how.roles.outcome, *how.roles.further_outcomes, *how.roles.treatments), dict[str, object]()
    for name, option in options_of(FollowUps).items():
        if option.kind == "columns":
            changes[name] = tuple(each for each in getattr(how, name) if each not in barred)
        elif option.kind == "column" and name not in FOCUSES and getattr(how, name) in barred:
            changes[name] = None
    return how.changed(**changes)


def roles_taken(analysis: Analysis) -> set[str]:
    """The columns that cannot also be controls."""
    roles = analysis.roles.by_role()
    return {name for role, names in roles.items() if not role_called(role).may_be_control for name in names}


def offered_models(store: Store, analysis: Analysis) -> list[str]:
    """The keys of those that the chosen columns can answer."""
    filtered = {rule.column for rule in analysis.preparation.filters}
    used = (store.columns.get(name) for names in analysis.roles.by_role().values() for name in names)
    # A filter can leave two of many levels; if it does not, the checks say so.
    levels = {
        each.name: 2 if each.two_values or each.name in filtered else (each.distinct or 0) * (each.kind == "category")
        for each in filter(None, used)
    }
    for_design = [key for key, model in MODELS.items() if analysis.design in model.requires.designs]
    suited = [key for key in for_design if MODELS[key].requires.suits(analysis.roles, levels)]
    return suited or for_design[:1] or [model_for(analysis.roles.special)]


def _with_offered_model(store: Store, how: Analysis) -> Analysis:
    """A model that the page chooses is not one that the person has named."""
    models = offered_models(store, how)
    if how.spec.model.key in models:
        return how
    return unstated(how.changed(model=models[0]), "model")


def matching(names: Iterable[str], search: str) -> list[str]:
    """The names that hold the text or, given `first..last`, all those from one to the other."""
    names, text = list(names), search.strip().casefold()
    if not text:
        return names
    folded = [name.casefold() for name in names]
    first, _, last = (part.strip() for part in text.partition(".."))
    if first in folded and last in folded:
        start, stop = sorted((folded.index(first), folded.index(last)))
        return names[start : stop + 1]
    return [name for name, own in zip(names, folded, strict=True) if text in own]


def listed_controls(store: Store, search: str = "") -> list[str]:
    """The columns that the picker offers, with any control that the file lacks."""
    names, taken = {**store.columns, **dict.fromkeys(store.analysis.roles.controls)}, roles_taken(store.analysis)
    return [name for name in matching(names, search) if name not in taken]


def tick_listed(store: Store, search: str, on: bool) -> None:
    old, listed = set(store.analysis.roles.controls), listed_controls(store, search)
    if not on:
        store.lent.difference_update(matching(store.columns, search))
    _assign(store, "controls", tuple(old.union(listed) if on else old.difference(listed)))


def presets(how: Analysis) -> dict[str, Analysis]:
    """What each preset that suits the model would make of the analysis."""
    method = (name for place in ("learner", "splitting", "inference", "tuning") for name in placed(how, place))
    found = {DEFAULT_PRESET: how.changed(**{name: option_named(name).default for name in method})}
    for name, settings in PRESETS.items():
        if settings.get("model", how.spec.model.key) == how.spec.model.key:
            with contextlib.suppress(SettingError):
                found[name] = how.changed(**settings).changed(stated=how.stated)
    return found


def use_preset(store: Store, name: str) -> None:
    store.rejected = {}
    store.revise(presets(store.analysis)[name])


def accept_data(store: Store) -> None:
    store.analysis, store.awaited = replace(store.earlier.for_other_data, data=None, record=None), None
    store.adoptions = ()


async def start_afresh(store: Store) -> None:
    """How the file is read is reset too, unless it cannot be read without those options."""
    assert store.source and store.data
    # A saved analysis that does not fit the open file has displaced that file's own settings.
    own = store.by_file.get(store.source.name) if store.awaited else None
    displaced = own or store.earlier
    try:
        await change_settings(store, lambda how: replace(BLANK, read=ReadOptions(sheet=how.read.sheet)))
    except OrthofitError:
        store.revise(replace(BLANK, read=store.analysis.read))
    store.awaited, store.set_aside, store.rejected, store.lent = None, displaced, {}, set()
    store.adoptions = ()


async def use_earlier_settings(store: Store) -> None:
    assert store.set_aside and store.data
    aside = store.set_aside
    is_same = aside.digest == store.data.digest and aside.analysis.read.sheet == store.analysis.read.sheet
    earlier = replace(aside.analysis if is_same else aside.for_other_data, data=None, record=None)
    await change_settings(store, lambda how: earlier if is_same else laid_out(earlier, how.read))
    store.adoptions = aside.adoptions if is_same else ()


async def apply_fix(store: Store, fix: Fix) -> None:
    if store.unread and store.problem and fix in store.problem.fixes:
        await reread(store, lambda analysis: analysis.fixed(fix))
        return
    rest = design.made_ready_for(store, fix)
    if rest.follows and not any(path.startswith("read.") for path, _ in (*rest.settings, *rest.additions)):
        design.answer(store, rest)
    else:
        await change_settings(store, lambda analysis: analysis.fixed(rest))
