"""Changes to the roles and options of the analysis."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from orthofit.analysis.plan import Analysis
from orthofit.errors import Fix, SettingError
from orthofit.options import Option
from orthofit.spec import DEFAULT, PRESETS, all_options
from orthofit_app.state.actions import action
from orthofit_app.state.opening import reread
from orthofit_app.state.questions import offered
from orthofit_app.state.store import BLANK, Store, fix_key
from orthofit_app.values import Problem

if TYPE_CHECKING:
    from orthofit_app.runtime.page import Action

METHOD_OPTIONS = (
    *("learner", "n_folds", "seed", "n_repeats", "treatment_learner", "criterion", "penalty", "split", "clip"),
    *("level", "vcov", "lags"),
)
ALL_PRESETS: dict[str, dict[str, Any]] = {
    "Default": {name: DEFAULT.value(name) for name in METHOD_OPTIONS},
    **PRESETS,
}


def revise(store: Store, analysis: Analysis) -> None:
    """Once other columns or rows are chosen, it is no longer the analysis that was saved."""
    old = store.analysis
    if (old.roles, old.preparation) != (analysis.roles, analysis.preparation):
        analysis, store.awaited = replace(analysis, data=None, record=None), None
    if old.needs_refit(analysis):
        store.refusal = None
    # What was mistyped no longer matters once its option has a new value, or has ceased to apply.
    store.rejected = {
        name: entry
        for name, entry in store.rejected.items()
        if getattr(old, name) == getattr(analysis, name) and analysis.spec.applies(name)
    }
    store.analysis = analysis
    store.dismiss()


def _assign(store: Store, **changes: Any) -> None:
    roles = replace(store.analysis.roles, **changes)
    taken = roles_taken(replace(store.analysis, roles=roles))
    # Arrow keys in a menu choose every column on the way, which must not untick them all.
    returned, store.lent = store.lent - taken, store.lent.union(roles.controls) & taken
    controls = _in_file_order(store, returned.union(roles.controls)) if returned else roles.controls
    roles = replace(roles, controls=tuple(name for name in controls if name not in taken))
    analysis = _without_circular_follow_ups(replace(store.analysis, roles=roles))
    models = offered(analysis, store.columns)
    benchmarks = tuple(name for name in analysis.benchmarks if name in roles.controls)
    focus = analysis.focus if roles.treatments == store.analysis.roles.treatments else None
    model = analysis.model if analysis.model in models else models[0]
    revise(store, analysis.changed(model=model, benchmarks=benchmarks, focus=focus, lenient=True))


def _in_file_order(store: Store, chosen: set[str]) -> tuple[str, ...]:
    return tuple(name for name in dict.fromkeys((*store.columns, *store.analysis.roles.controls)) if name in chosen)


def _without_circular_follow_ups(how: Analysis) -> Analysis:
    """An effect by the outcome or by the treatment has no causal meaning."""
    barred = (how.roles.outcome, *how.roles.treatments)
    return how.changed(
        subgroups=None if how.subgroups in barred else how.subgroups,
        curve=None if how.curve in barred else how.curve,
        modifiers=tuple(name for name in how.modifiers if name not in barred),
    )


def roles_taken(analysis: Analysis) -> set[str]:
    """The columns that cannot also be controls."""
    roles = analysis.roles.by_role()
    return {name for role, names in roles.items() if role not in ("control", "cluster") for name in names}


def _with_entry(names: tuple[str, ...], place: str, entry: object) -> tuple[str, ...]:
    """The list with one place set, added or emptied."""
    changed = (*names[: int(place)], str(entry), *names[int(place) + 1 :])
    return tuple(dict.fromkeys(filter(None, changed)))


@action("role")
def choose_role(store: Store, event: "Action") -> None:
    role, _, place = event.value.partition(":")
    if place:
        _assign(store, **{role: _with_entry(getattr(store.analysis.roles, role), place, event.entry)})
    else:
        _assign(store, **{role: event.entry if role == "outcome" else event.entry or None})


def matching(names: Iterable[str], search: str) -> list[str]:
    """The names that hold the text or, given `first..last`, all those from one to the other."""
    names, text = list(names), search.strip().casefold()
    folded = [name.casefold() for name in names]
    first, _, last = (part.strip() for part in text.partition(".."))
    if first in folded and last in folded:
        start, stop = sorted((folded.index(first), folded.index(last)))
        return names[start : stop + 1]
    return [name for name, own in zip(names, folded, strict=True) if text in own]


def listed_controls(store: Store) -> list[str]:
    """The columns that the picker offers under the current search, with any control that the file lacks."""
    names, taken = {**store.columns, **dict.fromkeys(store.analysis.roles.controls)}, roles_taken(store.analysis)
    return [name for name in matching(names, store.entries.get("control-search", "")) if name not in taken]


def _pick(store: Store, names: Iterable[str], on: bool) -> None:
    old = store.analysis.roles.controls
    chosen = set(old).union(names) if on else set(old).difference(names)
    _assign(store, controls=_in_file_order(store, chosen))


@action("control")
def tick_control(store: Store, event: "Action") -> None:
    listed, anchor, names = listed_controls(store), store.entries.get("last-control"), [event.value]
    if event.shift and anchor in listed and event.value in listed:
        start, stop = sorted((listed.index(anchor), listed.index(event.value)))
        names = listed[start : stop + 1]
    store.entries["last-control"] = event.value
    _pick(store, names, bool(event.entry))


@action("controls")
def tick_listed(store: Store, event: "Action") -> None:
    if event.value == "none":
        store.lent.difference_update(matching(store.columns, store.entries.get("control-search", "")))
    _pick(store, listed_controls(store), event.value == "all")


@action("entry")
def note_entry(store: Store, event: "Action") -> None:
    store.entries[event.value] = "on" * event.entry if isinstance(event.entry, bool) else str(event.entry or "")


def typed_number(text: str, whole: bool = False) -> float | str:
    """Text that is no number comes back as it is, for the option's own check to refuse."""
    try:
        return int(text) if whole else float(text)
    except ValueError:
        return text


def _value(option: Option, entry: Any) -> object:
    if option.kind == "switch":
        return entry
    if option.kind == "numbers":
        # Only a comma with a space after it separates: 0,5 must not become 0 and 5.
        return tuple(map(typed_number, entry.replace(", ", " ").replace(";", " ").split()))
    if not entry and option.unset:
        return None
    value = typed_number(entry, option.kind == "whole") if option.kind in ("whole", "number") else entry
    # The level is shown as a percentage everywhere else, so people type it as one.
    is_percentage = option is all_options()["level"] and isinstance(value, float) and 50 <= value < 100
    return round(float(value) / 100, 10) if is_percentage else value


@action("option")
def set_option(store: Store, event: "Action") -> None:
    name, _, place = event.value.partition(":")
    if store.rejected.pop(name, None):
        store.refusal = None
    try:
        old = getattr(store.analysis, name)
        changes: dict[str, Any] = {
            name: _with_entry(old, place, event.entry) if place else _value(all_options()[name], event.entry)
        }
        revise(store, store.analysis.changed(**changes, lenient=True))
    except SettingError as refusal:
        store.rejected[name] = str(event.entry), str(refusal)
        store.page.announce(str(refusal))


@action("preset")
def use_preset(store: Store, event: "Action") -> None:
    settings = ALL_PRESETS[event.value]
    store.rejected = {name: entry for name, entry in store.rejected.items() if name not in settings}
    revise(store, store.analysis.changed(**settings, lenient=True))


@action("accept-data")
def accept_data(store: Store, _: "Action") -> None:
    store.analysis, store.awaited = replace(store.analysis, data=None), None


@action("start-afresh")
def start_afresh(store: Store, _: "Action") -> None:
    # A saved analysis that does not fit the open file has displaced that file's own settings.
    own = store.by_file.get(store.source.name) if store.awaited and store.source else None
    store.awaited, store.set_aside, store.rejected, store.lent = None, own or store.analysis, {}, set()
    revise(store, replace(BLANK, read=store.analysis.read))


@action("bring-back")
def bring_back(store: Store, _: "Action") -> None:
    revise(store, replace(store.set_aside or BLANK, read=store.analysis.read))


def _fixes_on_offer(store: Store) -> Iterable[Fix]:
    result = store.result
    holders: list[object] = [store.problem, store.refusal, store.checked.refusal, *store.checked.findings]
    holders += store.columns.values()
    holders += store.data.assumptions if store.data else ()
    holders += result.answer.findings if result else ()
    holders += [part for part in result.parts.values() if isinstance(part, Problem)] if result else ()
    return (fix for holder in holders for fix in getattr(holder, "fixes", ()))


@action("fix")
async def apply_fix(store: Store, event: "Action") -> None:
    fix = next((fix for fix in _fixes_on_offer(store) if fix_key(fix) == event.value), None)
    if fix is None:
        return
    if any(path.startswith("read.") for path, _ in fix.settings):
        if not (store.problem and fix in store.problem.fixes):
            store.dismiss()
        await reread(store, lambda analysis: analysis.fixed(fix))
    else:
        revise(store, store.analysis.fixed(fix))
