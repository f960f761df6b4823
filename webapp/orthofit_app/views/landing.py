"""The first view: what this is, and two ways in."""

from functools import partial

from orthofit.data.options import PAGE_LIMITS
from orthofit_app.components import Notice, Offer
from orthofit_app.examples import FIRST, FURTHER, Example
from orthofit_app.state.persistence import forget_waiting
from orthofit_app.state.store import BLANK, Store
from orthofit_app.views.html import Content, h, link
from orthofit_app.views.notices import file_offer, notice
from orthofit_app.views.scope import Scope, View

_POINTS = (
    ("Private", "Every calculation runs in this tab, and works offline. Nothing is uploaded."),
    ("Careful", "It checks your design unasked, and refuses a question that the data cannot answer."),
    ("Reproducible", "A saved analysis or script gives the same numbers in Python and on the command line."),
)
_LEARN = "New to the method?", "See why it works, and watch it break", "Short lessons and a simulation lab, run live."


def landing(ui: Scope) -> list[View]:
    introduction = (
        h("p.eyebrow", "Double machine learning in your browser"),
        h("h1.banner", "Estimate a causal effect, without your data leaving this device"),
        h(
            "p.lede",
            "Choose an outcome, a treatment and controls. Orthofit learns what the controls explain, and gives you "
            "the effect, its confidence interval and tables ready for a paper.",
        ),
    )
    formats = (
        f"CSV, Excel, Stata, SPSS or Parquet, up to {PAGE_LIMITS.file_bytes // 10**6} MB. "
        "Or paste cells from a spreadsheet. A saved analysis (.json) opens here too."
    )
    drop = ui.box(
        ui.html("Drop a data file here", "drop-title"),
        ui.file_button("Choose a file", "primary"),
        ui.html(formats, "hint"),
        css="drop",
    )
    rest = (
        h("h2.subhead", "Or open an example"),
        h("div.cards", map(_example, FIRST), _tile("learn", *_LEARN)),
        h("h2.subhead", "Other kinds of data, and further questions"),
        h("div.cards", map(_example, FURTHER)),
        h("ul.points", (h("li", h("strong", title), text) for title, text in _POINTS)),
    )
    return [ui.notices(lambda: [_waiting(ui.store)]), ui.box(ui.html(introduction), drop, css="hero"), ui.html(rest)]


def _example(each: Example) -> Content:
    return _tile(f"example={each.key}", each.kind, each.title, each.blurb)


def _tile(fragment: str, kind: str, title: str, blurb: str) -> Content:
    return link("a.tile", fragment, h("span.eyebrow", kind), h("strong", title), h("span.muted", blurb))


def _waiting(store: Store) -> Notice | None:
    name, analysis = ("", store.awaited) if store.awaited else store.remembered or ("", BLANK)
    if not analysis.roles.outcome or (store.source and store.source.name == name):
        return None
    about = f"the effect of {', '.join(analysis.roles.treatments) or 'a treatment'} on {analysis.roles.outcome}"
    text = f"Your settings for {about} are kept. Open {name} again to go on." if name else ""
    offers = file_offer("Open the data"), Offer("Forget these settings", partial(forget_waiting, store), "quiet")
    return notice("note", "", text or f"An analysis of {about} is ready. Open its data file to go on.", offers=offers)
