"""The right-hand side of the workbench: checks, the answer, and its sections."""

from functools import partial

from orthofit.report.exhibit import Exhibit
from orthofit.report.phrases import counted
from orthofit.sections import all_sections
from orthofit_app.components import Choice, Notice, Offer
from orthofit_app.state.comparing import keep_run
from orthofit_app.state.editing import accept_data, start_afresh
from orthofit_app.state.fitting import retry
from orthofit_app.state.placement import FOCUSES, placed
from orthofit_app.state.result import ANSWER, FIRST_TAB, LAST_TAB, Result
from orthofit_app.state.store import Store
from orthofit_app.values import Effect, Figure, Problem
from orthofit_app.views.fields import fields
from orthofit_app.views.figures import contents_of, exhibit_card, figures
from orthofit_app.views.html import Content, h, link
from orthofit_app.views.notices import explanation, file_offer, finding_notices, notice, problem_notice
from orthofit_app.views.scope import Scope, View
from orthofit_app.views.seen import adoption_notice, seen_cards
from orthofit_app.views.share import share

_MOST_HEADLINES = 4


def results(ui: Scope) -> list[View]:
    store = ui.store
    return [
        ui.html(h("h1", "Analysis"), "unseen"),
        seen_cards(ui, is_narrow=False),
        ui.notices(partial(_checks, store), "checks"),
        exhibit_card(ui, lambda: store.so_far, "so-far", "Provisional"),
        ui.html(
            partial(_prompt, store),
            lambda: "empty close" if store.seen else "empty",
            when=lambda: not (store.result or store.so_far),
        ),
        ui.when(lambda: store.result and not store.result.problem, _fitted, "sheets"),
    ]


def _result(store: Store) -> Result:
    assert store.result
    return store.result


def _checks(store: Store) -> list[Notice | None]:
    result, checked = store.result, store.checked
    listed = result.answer.findings if result else ()
    # A question has a card of its own.
    refusal, foreseen = (None if each and each.is_question else each for each in (store.refusal, checked.refusal))
    # Once there is a result of these settings, it lists the findings itself.
    early = (each for each in checked.findings if each not in listed and (store.stale or not result))
    return [
        _changed_data(store),
        problem_notice(store, refusal, "No result.", css="refusal", alert=True)
        or problem_notice(store, foreseen, "This cannot run as it stands."),
        *finding_notices(store, early),
        _retriable(store, result.problem, ANSWER) if result and result.problem else None,
        _staleness(store),
    ]


def _retriable(store: Store, problem: Problem, key: str) -> Notice | None:
    """Why a part of the result is missing, with a way to ask again if that might help."""
    offers = [] if problem.is_final else [Offer("Try again", partial(retry, store, key))]
    return problem_notice(store, problem, "", *offers)


def _changed_data(store: Store) -> Notice | None:
    if not (store.analysis.data and store.checked.changes):
        return None
    offers = (
        Offer("Use these data", partial(accept_data, store)),
        file_offer("Open another file"),
        Offer("Start afresh", partial(start_afresh, store), "quiet"),
    )
    heading = "These are not the data that the analysis was saved with."
    return notice("warning", heading, " ".join(store.checked.changes), explanation("data_changed"), offers=offers)


def _staleness(store: Store) -> Notice | None:
    if not (store.result and store.stale) or store.result.problem:
        return None
    reason = "The calculation was restarted." if store.result.lost else "The settings have changed since this was run."
    advice = " A new run is under way." if store.is_fitting else " Press Estimate to update it."
    return notice("warning", "Stale result.", reason, advice)


def _prompt(store: Store) -> Content:
    roles = store.analysis.roles
    if not store.complete:
        title, text = "What affects what?", "Choose an outcome, a treatment and the controls. Then press Estimate."
    else:
        labels = store.labels
        causes, outcome = ", ".join(labels.get(name, name) for name in roles.treatments), roles.outcome
        title = f"What is the effect of {causes} on {labels.get(outcome, outcome)}?"
        text = _next_step(store)
    credit = h("p.hint", f"Data: {store.source.credit}") if store.source and store.source.credit else None
    return h("h2", title), h("p.lede", "Working it out…" if store.is_fitting else text), credit


def _next_step(store: Store) -> str:
    how = store.seen.settled if store.seen else store.analysis
    if store.is_asking:
        return "Answer the question, and then press Estimate."
    if how.roles.controls:
        return f"Press Estimate to find out, adjusting for {counted(len(how.roles.controls), 'control')}."
    if how.spec.is_set("design"):
        return "Tick any controls, and press Estimate to find out."
    return "With no controls this is a plain comparison, which suits an experiment and little else."


def _fitted(ui: Scope) -> list[View]:
    store = ui.store

    def tabs() -> list[list[str]]:
        return [[tab, tab, ""] for tab in _result(store).tabs()]

    def focuses() -> list[str]:
        # Each menu begins with an entry for no choice.
        offered = [name for name in FOCUSES if len(ui.form.choices(name, ())) > 2]
        # A point of a curve matters to the follow-ups, so its menu waits until they are opened.
        if _result(store).answer.is_curve and store.tab in (FIRST_TAB, LAST_TAB) and store.analysis.focus is None:
            return [name for name in offered if name != "focus"]
        return offered

    return [
        _answer(ui),
        ui.input(Choice, lambda: store.tab, partial(setattr, store, "tab"), label="Results", items=tabs, look="tabs"),
        fields(ui, focuses, "fields"),
        ui.each(lambda: _result(store).tabs(), _tab),
    ]


def _tab(ui: Scope, tab: str) -> View:
    """Built when it is first opened, and then kept."""

    def sections(ui: Scope) -> list[View]:
        return [ui.each(lambda: _result(ui.store).sections(tab), _section, "sheets")]

    return ui.when(lambda: ui.store.tab == tab, share if tab == LAST_TAB else sections, "sheets")


def _answer(ui: Scope) -> View:
    store = ui.store

    def heading() -> Content:
        answer = _result(store).answer
        return h("h2.eyebrow", answer.kind), h("p.hint", answer.method)

    def body() -> Content:
        answer = _result(store).answer
        effects = answer.effects[:_MOST_HEADLINES]
        return h(
            "div.stack",
            answer.over_time and h("p.ledger", answer.over_time),
            [_effect(effect, _result(store).true_effect(store.source)) for effect in effects],
            len(answer.effects) > len(effects) and h("p.hint", "The table below has the others."),
            answer.ledger and h("p.ledger", answer.ledger),
            h("p.caveat", answer.assumption, " ", answer.robustness),
            not answer.findings and _all_clear(_result(store).checked),
        )

    return ui.box(
        ui.box(ui.html(heading), ui.button("Keep for comparison", partial(keep_run, store), "small"), css="spread"),
        ui.notices(lambda: [adoption_notice(store)]),
        ui.html(body),
        ui.notices(lambda: finding_notices(store, _result(store).answer.findings)),
        css=lambda: "card answer" + " stale" * store.stale,
    )


def _all_clear(checked: tuple[str, ...]) -> Content:
    table = f"The table was checked for: {'; '.join(checked)}. " if checked else ""
    others = link("a.explains", "manual=findings", "every warning")
    return h(
        "div",
        h("p.all-clear", "The automatic checks raised no concern."),
        h("p.hint.looked-for", table, "The fit was checked against ", others, " that applies to it."),
    )


def _effect(effect: Effect, truth: Figure | None) -> Content:
    shown = filter(None, (effect.figures[0], truth, *effect.figures[1:]))
    stats = (h("div.stat", h("dt", each.label), h("dd", each.value), h("dd.hint", each.detail)) for each in shown)
    return h("p.headline", effect.sentence), h("dl.stats", stats)


def _is_idle(store: Store, name: str) -> bool:
    """Whether a follow-up's option could change nothing for these columns."""
    if name == "quantiles":
        column = store.columns.get(store.analysis.subgroups or "")
        return bool(column and (column.kind == "category" or column.two_values))
    return name == "benchmarks" and not (_result(store).fitted.roles.controls or store.analysis.benchmarks)


def _section(ui: Scope, key: str) -> View:
    store, is_main = ui.store, key == "estimate"

    def part() -> object:
        return _result(store).parts.get(key) if _result(store).is_wanted(store.analysis, key) else None

    def exhibit() -> Exhibit | None:
        return found if isinstance(found := part(), Exhibit) else None

    def problems() -> list[Notice | None]:
        return [_retriable(store, found, key)] if isinstance(found := part(), Problem) else []

    def options() -> list[str]:
        # The options of a design that is only proposed are on offer too. Setting one confirms it.
        how = _result(store).shown(store.analysis) if store.proposed and not store.stale else store.analysis
        return [name for name in placed(how, f"section {key}") if not _is_idle(store, name)]

    def rows_can_go() -> bool:
        return _result(store).fitted.read == store.analysis.read

    def behind() -> str:
        return "behind" if store.slow_jobs and not _result(store).is_current(store.analysis, key) else ""

    return ui.box(
        ui.html(lambda: h("h2", (exhibit() or all_sections()[key]).title), "heading"),
        *([fields(ui, options, "fields")] if all_sections()[key].options else []),
        figures(
            ui,
            lambda: contents_of(exhibit(), is_main and not _result(store).answer.is_curve),
            behind,
            is_main,
            rows_can_go=rows_can_go,
        ),
        ui.notices(problems),
        css=lambda: f"card card-{key}" + " stale" * store.stale,
    )
