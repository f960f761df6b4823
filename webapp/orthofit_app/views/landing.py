"""The first view: what this is, and two ways in."""

from orthofit.data.options import PAGE_LIMITS
from orthofit_app.examples import EXAMPLES
from orthofit_app.state.store import BLANK, Store
from orthofit_app.views.controls import button, file_button, notice
from orthofit_app.views.html import Content, h

_POINTS = (
    ("Private", "Every calculation runs in this tab, and works offline. Nothing is uploaded."),
    ("Careful", "It checks your design unasked, and refuses a question that the data cannot answer."),
    ("Reproducible", "A saved analysis or script gives the same numbers in Python and on the command line."),
)
_LEARN = "New to the method?", "See why it works, and watch it break", "Short lessons and a simulation lab, run live."


def landing(store: Store) -> Content:
    introduction = h(
        "div",
        h("p.eyebrow", "Double machine learning in your browser"),
        h("h1", "Estimate a causal effect, without your data leaving this device"),
        h(
            "p.lede",
            "Choose an outcome, a treatment and controls. Orthofit learns what the controls explain, and gives you "
            "the effect, its confidence interval and tables ready for a paper.",
        ),
    )
    drop = h(
        "div.drop",
        h("p.drop-title", "Drop a data file here"),
        file_button("Choose a file", "primary"),
        h(
            "p.hint",
            f"CSV, Excel, Stata, SPSS or Parquet, up to {PAGE_LIMITS.file_bytes // 10**6} MB. "
            "Or paste cells from a spreadsheet. A saved analysis (.json) opens here too.",
        ),
    )
    examples = (_tile("example", key, each.kind, each.title, each.blurb) for key, each in EXAMPLES.items())
    return h(
        "main.page.landing",
        _waiting(store),
        h("div.hero", introduction, drop),
        h("h2", "Or open an example"),
        h("div.cards", examples, _tile("view", "learn", *_LEARN)),
        h("ul.points", (h("li", h("strong", title), text) for title, text in _POINTS)),
    )


def _tile(action: str, value: str, kind: str, title: str, blurb: str) -> Content:
    parts = h("span.eyebrow", kind), h("strong", title), h("span.muted", blurb)
    return h("button.card.example", parts, type="button", data_action=action, data_value=value)


def _waiting(store: Store) -> Content:
    name, analysis = ("", store.awaited) if store.awaited else store.remembered or ("", BLANK)
    if not analysis.roles.outcome or (store.source and store.source.name == name):
        return None
    about = f"the effect of {', '.join(analysis.roles.treatments) or 'a treatment'} on {analysis.roles.outcome}"
    text = f"Your settings for {about} are kept. Open {name} again to go on." if name else ""
    return notice(
        "note",
        h("p", text or f"An analysis of {about} is ready. Open its data file to go on."),
        h(
            "div.row",
            file_button("Open the data", "small"),
            button("Forget these settings", "forget", kind="quiet.small"),
        ),
    )
