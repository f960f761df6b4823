"""The address: it says where the person is, so that Back, Forward and a reload lead somewhere sensible."""

from urllib.parse import parse_qsl, urlencode

from orthofit.analysis.plan import Analysis
from orthofit.analysis.saving import from_link, to_link
from orthofit_app.examples import EXAMPLES
from orthofit_app.state.opening import choose_example, open_analysis, open_example
from orthofit_app.state.store import Store

_VIEWS = ("start", "analysis", "data", "compare")


def link_parts(example: str, analysis: Analysis) -> dict[str, str]:
    parts = {"example": example} if example else {}
    if not example or analysis != EXAMPLES[example].analysis:
        parts["analysis"] = to_link(analysis)
    return parts


def choose_view(store: Store, view: str) -> None:
    if view == "learn":
        _show_learn(store, {})
    else:
        store.go(view)


def _show_learn(store: Store, parts: dict[str, str]) -> None:
    from orthofit_app.learn.navigation import opened  # The lab loads only when it is wanted.

    store.go("learn")
    opened(store, parts)


class Address:
    """Settings for a person's own file stay out of the address, and so out of their browser's history."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._place: object = None
        """None just after an address has been followed: the browser has made that entry itself."""
        self._written: object = None
        self._following = 0

    def catch_up(self, *_: object) -> None:
        store = self._store
        if store.is_starting or store.opening.locked() or self._following:
            return
        learning = store.learning if store.view == "learn" else None
        example = store.source.example if store.source else ""
        place = learning.page if learning else store.view
        now = place, learning.fragment if learning else (example, example and store.analysis)
        if now == self._written or (store.view == "learn" and not learning):
            return
        parts = link_parts(example, store.analysis) if example and not learning else {}
        if store.view != ("analysis" if example else "start"):
            parts["view"] = store.view
        store.page.set_fragment(learning.fragment if learning else urlencode(parts), self._place not in (None, place))
        self._place, self._written = place, now

    async def follow(self, fragment: str, is_own: bool = False) -> None:
        """Do what an address says, short of fitting. Going back to one of the app's own changes no setting."""
        store, parts = self._store, dict(parse_qsl(fragment, keep_blank_values=True))
        self._following += 1
        try:
            if "learn" in parts or "lesson" in parts:
                _show_learn(store, parts)
                return
            if not (is_own and store.source) and ("example" in parts or "analysis" in parts):
                await _open_link(store, parts)
            else:
                store.go("analysis" if "example" in parts else "start")
            self.show_view(fragment)
        finally:
            self._following -= 1
            self._place = self._written = None

    def show_view(self, fragment: str) -> None:
        if (view := dict(parse_qsl(fragment)).get("view")) in _VIEWS:
            self._store.go(view)


async def _open_link(store: Store, parts: dict[str, str]) -> None:
    if "analysis" not in parts:
        await choose_example(store, parts["example"])
    elif "example" in parts:
        await open_example(store, parts["example"], from_link(parts["analysis"]))
    else:
        await open_analysis(store, from_link(parts["analysis"]))
