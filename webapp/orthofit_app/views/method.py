"""The last step, and the button that runs the analysis."""

from orthofit.analysis.plan import Analysis
from orthofit.report.phrases import counted, level_text
from orthofit.spec import DEFAULT, all_options
from orthofit_app.state.editing import ALL_PRESETS
from orthofit_app.state.store import Store
from orthofit_app.views.controls import button, group
from orthofit_app.views.html import Content, h
from orthofit_app.views.options import option_fields
from orthofit_app.views.question import step

_TUNING = ("treatment_learner", "criterion", "penalty", "split", "clip")
_PRESET_HELP = {
    "Default": "The library's own settings",
    "Publication": "10 folds and 11 repeats",
    "PartiallyLinearDML": "Ridge, SplitMix64 folds and HC1 standard errors",
}


def method_step(store: Store) -> Content:
    how = store.analysis
    tuning = option_fields(store, *_TUNING)
    changed = sum(getattr(how, name) != DEFAULT.value(name) for name in _TUNING)
    errors = f", {all_options()['vcov'].choices[how.vcov]}" if how.vcov else ""
    return step(
        3,
        "Method",
        option_fields(store, "learner"),
        h("div.trio", option_fields(store, "n_folds", "n_repeats", "seed")),
        how.spec.applies("learner") and _presets(how),
        group(
            "Level and standard errors",
            option_fields(store, "level", "vcov", "lags"),
            note=level_text(how.level) + errors,
        ),
        bool(tuning) and group("Tuning", tuning, note=f"{changed} changed" if changed else ""),
    )


def _presets(how: Analysis) -> Content:
    def preset(name: str) -> Content:
        in_force = all(getattr(how, option) == value for option, value in ALL_PRESETS[name].items())
        return button(name, "preset", name, "small", aria_pressed=str(in_force).lower(), title=_PRESET_HELP[name])

    suited = (name for name, settings in ALL_PRESETS.items() if settings.get("model", how.model) == how.model)
    return h("div.presets", h("p.label", "Presets"), h("div.row", map(preset, suited)))


def run_bar(store: Store) -> Content:
    return h(
        "div.run",
        button("Estimate", "estimate", kind="primary", data_busy=True, aria_describedby="outlook"),
        _outlook(store),
    )


def _outlook(store: Store) -> Content:
    """What pressing the button would do, with a way to whatever is out of sight."""

    def pointer(text: str, selector: str) -> Content:
        return h("button.link", text, type="button", data_action="show", data_value=selector)

    how, checked = store.analysis, store.checked
    if not store.complete:
        return h("p.hint", "Choose an outcome and a treatment.", id="outlook")
    if store.is_fitting:
        return h("p.hint", "Running. You can go on working.", id="outlook")
    if store.rejected:
        return h("p.hint.invalid", f"Check '{all_options()[next(iter(store.rejected))].label}' first.", id="outlook")
    if checked.refusal:
        return h("p.hint.invalid", "This cannot run yet. ", pointer("See why", "#notices"), id="outlook")
    if store.stale:
        return h("p.hint.caution", "The result is stale until you run this again.", id="outlook")
    method = (
        how.spec.model.method[0]
        if not how.spec.applies("learner")
        else f"{all_options()['learner'].choices[how.learner]}, {how.n_folds} folds"
    )
    rows = checked.rows and f"{counted(checked.rows, 'row')}. "
    return h("p.hint", rows or None, f"{method}. ", pointer("Change", "#step-method"), id="outlook")
