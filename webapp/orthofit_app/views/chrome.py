"""What every view shares: the header, the last problem, and work in progress."""

from markupsafe import Markup

from orthofit_app.state.store import Store
from orthofit_app.views.controls import button, file_button, group, options, problem_notice, tabs, wiring
from orthofit_app.views.data import reading_options
from orthofit_app.views.html import Content, h, join

_THEMES = {"auto": "Auto", "light": "Light", "dark": "Dark"}
_MARK = Markup(
    '<svg viewBox="0 0 24 24" width="22" height="22" aria-hidden="true" fill="none" stroke="currentColor" '
    'stroke-width="2.2" stroke-linecap="round"><path d="M3 20 21 8M14 12.700 9.500 6"/>'
    '<circle cx="8.500" cy="4.500" r="2.600" fill="currentColor" stroke="none"/></svg>'
)


def header(store: Store) -> Content:
    views = {"analysis": "Analysis", "data": "Data"} if store.data else {"start": "Start"}
    if store.data or store.runs:
        views["compare"] = f"Compare ({len(store.runs)})" if store.runs else "Compare"
    theme = wiring("theme", "")
    return h(
        "header.top",
        h("button.brand", _MARK, "Orthofit", type="button", data_action="view", data_value="start"),
        tabs("Sections", "view", views | {"learn": "Learn"}, store.view),
        h(
            "div.row.utilities",
            bool(store.data)
            and join(
                button("Examples", "view", "start", "quiet.small", id="to-start"), file_button("Open file", "small")
            ),
            h("label.theme", "Theme", for_=theme["id"]),
            h("select.compact", options(_THEMES, store.page.theme()), **theme),
        ),
    )


def problem(store: Store) -> Content:
    if not store.problem:
        return None
    unread, dismiss = store.unread, button("Dismiss", "dismiss", kind="quiet.small")
    return h(
        "div.problem",
        problem_notice(store.problem, "", dismiss, role="alert"),
        unread is not None and group(f"Read {unread.source.name} another way", reading_options(unread.analysis.read)),
        id="problem",
        tabindex=-1,
    )


def activity(store: Store) -> Content:
    # Work without a label shows its own progress.
    job = next((job for job in store.jobs if job.label), None)
    if not job:
        return store.toast and h("p.toast", store.toast, id="toast")
    return h(
        "section.working",
        h("p", h("strong", job.label), job.step != job.label and h("span.muted", job.step)),
        h("progress", value=job.share and f"{job.share:.3f}", aria_label="Progress"),
        button("Cancel", "cancel", kind="small"),
        id="working",
        aria_label="Work in progress",
    )
