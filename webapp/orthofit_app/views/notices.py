"""Problems, findings and settings as messages with buttons."""

from collections.abc import Iterable
from functools import partial

from orthofit.errors import Finding, Fix
from orthofit_app.components import Notice, Offer
from orthofit_app.state.editing import apply_fix
from orthofit_app.state.in_force import settings_in_force
from orthofit_app.state.opening import change_settings
from orthofit_app.state.store import Store
from orthofit_app.values import Problem
from orthofit_app.views.html import Content, h, link


def notice(kind: str, heading: str, *body: Content, offers: Iterable[Offer] = (), alert: bool = False) -> Notice:
    return Notice(f"notice {kind}", h("p", heading and h("strong", heading, " "), body), tuple(offers), alert)


def explanation(code: str) -> Content:
    """A link to the manual's entry for one kind of finding, to end a notice with."""
    about = h("span.unseen", f" ({code.replace('_', ' ')})")
    return code and (" ", link("a.explains", f"manual=findings:{code}", "What does this mean?", about))


def file_offer(label: str) -> Offer:
    return Offer(label, lambda: None, "opens-file")


def fix_offers(store: Store, fixes: Iterable[Fix]) -> list[Offer]:
    return [Offer(fix.label, partial(apply_fix, store, fix)) for fix in fixes]


def problem_notice(
    store: Store, problem: Problem | None, heading: str = "", *more: Offer, css: str = "", alert: bool = False
) -> Notice | None:
    if not problem:
        return None
    return notice(
        f"error {css}", heading, problem.message, offers=[*fix_offers(store, problem.fixes), *more], alert=alert
    )


def finding_notices(store: Store, findings: Iterable[Finding]) -> list[Notice]:
    return [
        notice(
            each.severity,
            f"{each.severity.capitalize()}.",
            *(each.message, " ", h("span.muted", each.remedy), explanation(each.code)),
            offers=fix_offers(store, each.fixes),
        )
        for each in findings
    ]


def setting_notices(store: Store, *only: str) -> list[Notice]:
    """All those in force, or those of some fields."""
    return [
        Notice(
            "setting",
            h("p", each.text),
            (Offer("Remove", partial(change_settings, store, each.removed), "quiet", f"Remove: {each.text}"),),
        )
        for each in settings_in_force(store.analysis)
        if not only or each.field in only
    ]
