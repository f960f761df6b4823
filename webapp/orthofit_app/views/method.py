"""The last step, and the button that runs the analysis."""

from orthofit.analysis.specification import OPTIONS, Analysis
from orthofit.report.phrases import counted, level_text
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
    how, effective = store.analysis, store.analysis.effective()
    tuning = option_fields(store, *_TUNING)
    changed = sum(getattr(effective, name) != getattr(Analysis, name) for name in _TUNING)
    errors = f", {OPTIONS['vcov'].choices[how.vcov]}" if how.vcov else ""
    return step(
        3,
        "Method",
        option_fields(store, "learner"),
        h("div.trio", option_fields(store, "n_folds", "n_repeats", "seed")),
        how.model != "eplm" and _presets(how),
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
    return h("div.run", button("Estimate", "estimate", kind="primary", aria_describedby="outlook"), _outlook(store))


def _outlook(store: Store) -> Content:
    checked, kind = store.checked, "caution"
    if not store.complete:
        text, kind = "Choose an outcome and a treatment.", ""
    elif store.rejected or checked.refusal:
        text = "A setting needs attention first."
    elif store.stale:
        text = "Settings have changed since the last run."
    else:
        text, kind = f"{counted(checked.rows, 'row')} will be used." if checked.rows and not store.result else "", ""
    return h(f"p.hint.{kind}", text, id="outlook")
