"""What was seen of the design: a proposal to confirm, a question to answer, and the note above a result."""

from dataclasses import replace
from functools import lru_cache, partial

from markupsafe import Markup

from orthofit.errors import Fix
from orthofit.render.chart import Chart
from orthofit.render.svg import chart_svg
from orthofit_app.components import Notice, Offer
from orthofit_app.state import design
from orthofit_app.state.editing import apply_fix
from orthofit_app.state.store import Store
from orthofit_app.values import Seen
from orthofit_app.views.html import Content, h, join
from orthofit_app.views.notices import explanation, notice
from orthofit_app.views.scope import Scope, View

_WIDE, _NARROW = 810, 320
_NARROW_ASPECT = 0.45


def seen_cards(ui: Scope, is_narrow: bool) -> View:
    """A narrow screen has them in the form, since its results are out of sight. The styles show one of the two."""
    store = ui.store

    def cards() -> list[Notice | None]:
        seen = store.seen
        picture = _picture(seen.picture, is_narrow) if seen and seen.picture else None
        if not (seen and seen.adopted):
            return [_question(store, picture)]
        # Once a result says the same above itself, and offers the same answers, the proposal would only be in the way.
        said = store.result.answer.adopted if store.result and not store.result.problem else ()
        is_said = all(each.note in said for each in seen.adopted)
        return [None if is_said else _proposal(store, seen, picture), _question(store, None)]

    return ui.notices(cards, "narrow-only" if is_narrow else "wide-only")


@lru_cache(maxsize=2)
def _picture(chart: Chart, is_narrow: bool) -> Markup:
    chart = replace(chart, aspect=_NARROW_ASPECT) if is_narrow else chart
    svg = chart_svg(chart, _NARROW if is_narrow else _WIDE, themed=True, titled=False)
    return h("figure", h("figcaption", chart.title), Markup(svg))


def _answer(store: Store, fix: Fix) -> Offer:
    return Offer(fix.label, partial(design.answer, store, fix), detail=fix.follows)


def _proposal(store: Store, seen: Seen, picture: Content) -> Notice:
    firsts = [each.answers[0] for each in seen.adopted]
    label = firsts[0].label if len(firsts) == 1 else "Yes, all that is right"
    agreeing = Offer(label, partial(design.confirm, store), "primary", detail=" ".join(fix.follows for fix in firsts))
    corrections = {fix.label: _answer(store, fix) for each in seen.adopted for fix in each.answers[1:]}
    body = join(
        h("h2.eyebrow", "Seen in the data"),
        [h("p.sentence", each.seen) for each in seen.adopted],
        picture,
        h("p.hint", "Is that right? Unless you correct it, Estimate goes ahead with the first answer."),
    )
    return Notice("seen", body, (agreeing, *corrections.values()))


def _question(store: Store, picture: Content) -> Notice | None:
    if question := store.seen and store.seen.question:
        words: Content = h("p.sentence", question.seen), picture, h("p.ask", question.question)
        offers = [_answer(store, fix) for fix in question.answers]
    elif asked := store.question:
        words = h("p.sentence", asked.message)
        offers = [Offer(fix.label, partial(apply_fix, store, fix), detail=fix.follows) for fix in asked.fixes]
    else:
        return None
    return Notice("seen open-question", join(h("h2.eyebrow", "A question before estimating"), words), tuple(offers))


def adoption_notice(store: Store) -> Notice | None:
    """What the fit read from the data. It can be confirmed or corrected for as long as it is what would be adopted."""
    assert store.result
    result, seen = store.result, store.seen
    if not (notes := result.answer.adopted):
        return None
    is_open = not result.asked.needs_refit(store.analysis)
    still_seen = [each.note for each in seen.adopted] if seen else []
    fixes = {fix.label: fix for note in notes if is_open or note in still_seen for fix in note.fixes}
    offers = [Offer(label, partial(design.answer, store, fix)) for label, fix in fixes.items()]
    agreeing = [Offer("That is right", partial(design.confirm, store))] if offers else []
    body = [(note.message, " ", h("span.muted", note.remedy), " ") for note in notes], explanation(notes[0].code)
    return notice("adopted", "Read from the data.", *body, offers=[*agreeing, *offers])
