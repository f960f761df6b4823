"""The right-hand side of the workbench: checks, the answer, and its topics."""

from collections.abc import Callable

from orthofit.report.exhibit import Exhibit
from orthofit.report.phrases import counted
from orthofit_app.state.result import ANSWER, Result, options_of
from orthofit_app.state.store import Store
from orthofit_app.values import Answer, Effect, Figure, Problem
from orthofit_app.views import share
from orthofit_app.views.controls import button, file_button, finding_notices, notice, problem_notice, tabs
from orthofit_app.views.exhibits import card, exhibit_html
from orthofit_app.views.html import Content, h
from orthofit_app.views.options import option_fields

_TABS = {
    "result": "Result",
    "diagnostics": "Diagnostics",
    "who": "Who is affected most",
    "sensitivity": "Sensitivity",
    "share": "Report and replay",
}
_FOLLOW_UPS = {
    "stability": "Stability",
    "placebo": "Placebo",
    "subgroups": "Subgroup effects",
    "linear": "Best linear predictor",
    "curve": "Effect curve",
    "row_effects": "Effects row by row",
    "sensitivity": "Hidden confounding",
}
_MOST_HEADLINES = 4


def overview(store: Store) -> Content:
    result = store.result
    so_far = exhibit_html("so-far", store.so_far, h("p.pill", "Provisional")) if store.so_far else None
    return (
        h("h1.unseen", "Analysis"),
        h("div.notices", _changed_data(store), _refusal(store), _early_findings(store), id="notices", tabindex=-1),
        h("div", so_far, id="so-far"),
        _fitted(store, result) if result else not so_far and _empty(store),
    )


def _changed_data(store: Store) -> Content:
    if not (store.analysis.data and store.checked.changes):
        return None
    return notice(
        "warning",
        h(
            "p",
            h("strong", "These are not the data that the analysis was saved with. "),
            " ".join(store.checked.changes),
        ),
        h(
            "div.row",
            button("Use these data", "accept-data", kind="small"),
            file_button("Open another file", "small"),
            button("Start afresh", "start-afresh", kind="quiet.small"),
        ),
    )


def _refusal(store: Store) -> Content:
    if store.refusal:
        return problem_notice(store.refusal, "No result.", role="alert", id="refusal", tabindex=-1)
    return problem_notice(store.checked.refusal, "This cannot run as it stands.")


def _early_findings(store: Store) -> Content:
    """Once there is a result of these settings, it lists them itself."""
    answer = store.result.answer if store.result else None
    if answer and not store.stale:
        return None
    return finding_notices(each for each in store.checked.findings if not (answer and each in answer.findings))


def _empty(store: Store) -> Content:
    roles = store.analysis.roles
    if not store.complete:
        title, text = "What affects what?", "Choose an outcome, a treatment and the controls. Then press Estimate."
    else:
        labels = store.labels
        causes, outcome = ", ".join(labels.get(name, name) for name in roles.treatments), roles.outcome
        title = f"What is the effect of {causes} on {labels.get(outcome, outcome)}?"
        text = (
            f"Press Estimate to find out, adjusting for {counted(len(roles.controls), 'control')}."
            if roles.controls
            else "With no controls this is a plain comparison, which suits an experiment and little else."
        )
    text = "Working it out…" if store.is_fitting else text
    credit = h("p.hint", f"Data: {store.source.credit}") if store.source and store.source.credit else None
    return h("section.empty", h("h2", title), h("p.lede", text), credit)


def _fitted(store: Store, result: Result) -> Content:
    reason = "The calculation was restarted." if result.lost else "The settings have changed since this was run."
    advice = " A new run is under way." if store.is_fitting else " Press Estimate to update it."
    stale = notice("warning", h("p", h("strong", "Stale result. "), reason, advice))
    if result.problem:
        return problem_notice(result.problem, "", button("Try again", "retry", ANSWER, "small"))
    shown = {key: title for key, title in _TABS.items() if key == "share" or result.topics(key)}
    tab = store.tab
    return (
        h("div", store.stale and stale, id="staleness"),
        _answer(store, result, result.answer),
        tabs("Results", "tab", shown, tab),
        len(result.answer.treatments) > 1 and tab != "share" and h("div.fields.focus", option_fields(store, "focus")),
        tab == "share" and share.share(store, result.answer),
    )


def _answer(store: Store, result: Result, answer: Answer) -> Content:
    effects = answer.effects[:_MOST_HEADLINES]
    return h(
        "section.card.answer" + ".stale" * store.stale,
        h(
            "div.row.spread",
            h("div", h("h2.eyebrow", answer.kind), h("p.hint", answer.method)),
            button("Keep for comparison", "keep-run", kind="small"),
        ),
        [_effect(effect, _truth(store, result)) for effect in effects],
        len(answer.effects) > len(effects) and h("p.hint", "The table below has the other treatments."),
        answer.ledger and h("p.ledger", answer.ledger),
        h("p.caveat", answer.assumption, " ", answer.robustness),
        finding_notices(answer.findings) or h("p.all-clear", "The automatic checks raised no concern."),
        id="answer",
        tabindex=-1,
    )


def _truth(store: Store, result: Result) -> Figure | None:
    source, roles = store.source, result.fitted.roles
    if not source or source.truth is None or (roles.outcome, *roles.treatments) != source.truth_of:
        return None
    # Turning a column's two values round turns the sign, and a filter may select on the outcome.
    steps = result.fitted.preparation
    if steps.references or steps.filters:
        return None
    return Figure("True effect", f"{source.truth:g}", "built into these data")


def _effect(effect: Effect, truth: Figure | None) -> Content:
    figures = filter(None, (effect.figures[0], truth, *effect.figures[1:]))
    stats = (h("div.stat", h("dt", each.label), h("dd", each.value), h("dd.hint", each.detail)) for each in figures)
    return h("p.headline", effect.sentence), h("dl.stats", stats)


def topic_at(place: int) -> Callable[[Store], Content]:
    def draw(store: Store) -> Content:
        keys = store.result.topics(store.tab) if store.result else []
        return _topic(store, store.result, keys[place]) if store.result and place < len(keys) else None

    return draw


def _topic(store: Store, result: Result, key: str) -> Content:
    fields = option_fields(store, *options_of(key))
    controls, title = bool(fields) and h("div.fields", fields), _FOLLOW_UPS.get(key, key.capitalize())
    part = result.parts.get(key) if result.is_wanted(store.analysis, key) else None
    if isinstance(part, Exhibit):
        body = exhibit_html(key, part, controls, prominent=key == "estimate")
    elif isinstance(part, Problem):
        body = card(key, title, controls, problem_notice(part, "", button("Try again", "retry", key, "small")))
    else:
        body = card(key, title, controls)
    behind = part is not None and not result.is_current(store.analysis, key)
    return h("div.topic" + ".stale" * store.stale + ".behind" * behind, body)
