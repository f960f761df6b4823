"""The last step, and the button that runs the analysis."""

from functools import partial

from orthofit.learners.catalogue import CATALOGUE
from orthofit.report.phrases import counted, level_text
from orthofit.spec.specification import PRESETS
from orthofit_app.components import Choice
from orthofit_app.state.editing import presets, use_preset
from orthofit_app.state.fitting import estimate
from orthofit_app.state.in_force import option_text, value_text
from orthofit_app.state.placement import option_named, placed, value_of
from orthofit_app.state.store import Store
from orthofit_app.views.fields import fields_at
from orthofit_app.views.html import h
from orthofit_app.views.question import step_heading
from orthofit_app.views.scope import Scope, View


def method_step(ui: Scope) -> View:
    store = ui.store

    def changed(place: str) -> list[str]:
        how = store.analysis
        return [name for name in placed(how, place) if value_of(how, name) != option_named(name).default]

    def inference() -> str:
        others = (_shown(store, name) for name in changed("inference") if name != "level")
        return ", ".join([level_text(store.analysis.level), *others])

    return ui.box(
        step_heading(ui, 3, "Method"),
        fields_at(ui, "learner"),
        fields_at(ui, "splitting", "trio"),
        _presets(ui),
        ui.group("Level and standard errors", lambda ui: [fields_at(ui, "inference")], inference),
        ui.group(
            "Tuning",
            lambda ui: [fields_at(ui, "tuning")],
            lambda: ", ".join(option_text(store.analysis, name) for name in changed("tuning")),
            when=lambda: placed(store.analysis, "tuning"),
        ),
        css="step method",
    )


def _shown(store: Store, name: str) -> str:
    return value_text(option_named(name), value_of(store.analysis, name))


def _presets(ui: Scope) -> View:
    store = ui.store
    known: tuple[object, list[list[str]], str] = (None, [], "")

    def about(name: str) -> str:
        settings = ((option_named(option), value) for option, value in PRESETS.get(name, {}).items())
        return "; ".join(f"{each.label}: {value_text(each, value)}" for each, value in settings) or "The library's own"

    def offered() -> tuple[list[list[str]], str]:
        nonlocal known
        if known[0] != (spec := store.analysis.spec):
            found = presets(store.analysis)
            in_force = next((name for name, each in found.items() if each.spec == spec), "")
            known = spec, [[name, name, about(name)] for name in found], in_force
        return known[1:]

    return ui.input(
        Choice,
        lambda: offered()[1],
        partial(use_preset, store),
        label="Presets",
        items=lambda: offered()[0],
        look="pills",
        css="presets",
        when=lambda: len(offered()[0]) > 1,
    )


def run_bar(ui: Scope) -> View:
    store = ui.store

    def point() -> None:
        store.show(".seen.open-question" if store.is_asking else ".checks" if store.checked.refusal else ".method")

    def pointer() -> str:
        return "See it" if store.is_asking else "See why" if store.checked.refusal else "Change"

    def is_pointing() -> bool:
        return (
            store.complete
            and not (store.is_fitting or store.rejected)
            and bool(store.is_asking or store.checked.refusal or not store.stale)
        )

    return ui.box(
        ui.button("Estimate", partial(estimate, store), "primary large starts-work"),
        ui.html(lambda: h(*_outlook(store)), "outlook"),
        ui.button(pointer, point, "quiet small", when=is_pointing),
        css="run-bar",
    )


def _outlook(store: Store) -> tuple[str, str]:
    """What pressing the button would do."""
    spec, checked = (store.seen.settled if store.seen else store.analysis).spec, store.checked
    if not store.complete:
        return "p.hint", "Choose an outcome and a treatment."
    if store.is_fitting:
        return "p.hint", "Running. You can go on working."
    if store.rejected:
        return "p.hint.invalid", f"Check '{option_named(next(iter(store.rejected))).label}' first."
    if store.is_asking:
        return "p.hint", "There is a question to answer first."
    if checked.refusal:
        return "p.hint.invalid", "This cannot run yet."
    if store.stale:
        return "p.hint.caution", "The result is stale until you run this again."
    method = _shown(store, "learner") if spec.applies("learner") else CATALOGUE[spec.model.requires.learner].label
    if spec.applies("n_folds"):
        method += f", {store.analysis.n_folds} folds"
    else:
        method += ", without cross-fitting"
    rows = f"{counted(checked.rows, 'row')}. " if checked.rows else ""
    return "p.hint", f"{rows}{method}."
