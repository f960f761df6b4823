"""What the section's pages share: the stage on which a picture builds up, and the card for one data set."""

from collections.abc import Callable
from functools import partial

from orthofit.lab import LESSONS, METHODS, Experiment
from orthofit.report.exhibit import Exhibit
from orthofit_app.components import Notice, Offer
from orthofit_app.learn import data_sets, running
from orthofit_app.learn.state import learning
from orthofit_app.state.navigation import fragment_of
from orthofit_app.state.sharing import copy_address
from orthofit_app.views.fields import field
from orthofit_app.views.figures import exhibit_card, figures
from orthofit_app.views.html import Content, h, link
from orthofit_app.views.notices import notice
from orthofit_app.views.scope import Scope, Text, View


def page_link(page: str, style: str, *body: Content, **attributes: object) -> Content:
    return link(f"a.{style}", f"{'lesson' if page in LESSONS else 'learn'}={page}", body, **attributes)


def one_line_heading(title: str, lede: str) -> Content:
    """For a page whose picture needs the height."""
    return h("div.one-line", h("h1", title), h("p.lede", lede))


def copy_button(ui: Scope, label: str = "Copy link", css: str = "quiet small") -> View:
    return ui.button(label, lambda: copy_address(ui.store, fragment_of(ui.store)), f"{css} copies")


def opening(ui: Scope, heading: Callable[[], Content], *buttons: View) -> View:
    return ui.box(ui.html(heading), ui.box(*buttons, copy_button(ui), css="row aside"), css="spread unwrapped")


def refusal(ui: Scope) -> View:
    """The open page's, with any remedies that change that page's own settings."""
    state = learning(ui.store)

    def listed() -> list[Notice]:
        problem, remedies = state.refusals.get(state.page), state.remedies().items()
        offers = [Offer(label, partial(state.change, **changes)) for label, changes in remedies]
        return [notice("error", "", problem.message, offers=offers, alert=True)] if problem else []

    return ui.notices(listed, "refusal")


def run_button(ui: Scope, label: Text) -> View:
    return ui.button(label, partial(running.run_page, ui.store), "primary launch")


def explained(title: str, entries: dict[str, str], hint: str = "") -> Content:
    rows = (h("div", h("dt", term), h("dd", text)) for term, text in entries.items())
    return h("div.waiting", h("h2", title), h("dl", rows), hint and h("p.hint", hint))


def contenders(experiment: Experiment) -> Content:
    entries = {experiment.label(key): METHODS[key].description for key in experiment.methods}
    hint = "Each gets the same simulated data sets. Every estimate will be a dot, and the truth a line."
    return explained("What will be compared", entries, hint)


def stage(ui: Scope, waiting: Callable[[], Content]) -> View:
    """The open page's picture and table or, until there are any, `waiting`."""
    store, state = ui.store, learning(ui.store)

    def is_stale() -> bool:
        return bool(state.run and state.run.arguments != running.arguments_now(store))

    def status() -> Content:
        run = state.run
        return run is not None and h(
            "div.status",
            h("p.pill", "The settings have changed since this run" if is_stale() else running.status(run)),
            run.running and h("progress", value=run.done or None, max=run.wanted, aria_label="Progress"),
        )

    stop = ui.button("Stop", partial(running.stop, store), "small", when=lambda: state.run and state.run.running)
    return ui.box(
        ui.box(ui.html(status), stop, css="spread unwrapped", when=lambda: state.run),
        ui.html(waiting, when=lambda: not (state.run and state.run.picture)),
        ui.html(lambda: h("p.conclusion", state.run.reading) if state.run and state.run.reading else None),
        figures(ui, lambda: (state.run and state.run.picture) or ()),
        css=lambda: "card stage" + " stale" * is_stale(),
    )


def data_set_parts(ui: Scope) -> list[View]:
    store = ui.store
    return [
        ui.html(
            (
                h("h2", "Take one data set"),
                h("p.reading", f"Each dot comes from a data set of its own. {data_sets.EXTRAS}"),
            )
        ),
        ui.box(
            field(ui, "data_set", "short"),
            ui.button("Open in the workbench", partial(data_sets.open_in_workbench, store)),
            ui.button("Download the data (CSV)", partial(data_sets.download, store)),
            css="row ends",
        ),
    ]


def closer_look(ui: Scope, css: str = "") -> View:
    state = learning(ui.store)

    def exhibit() -> Exhibit | None:
        made_from, found = state.looks.get(state.page, (None, None))
        return found if made_from == state.setup.arguments else None

    return exhibit_card(ui, exhibit, f"look {css}")
