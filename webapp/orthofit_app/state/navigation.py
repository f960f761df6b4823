"""The address: it says where the person is, so that Back, Forward and a reload lead somewhere sensible."""

from urllib.parse import parse_qsl, urlencode

from orthofit.analysis.plan import Analysis
from orthofit.analysis.saving import from_link, to_link
from orthofit_app.examples import EXAMPLES
from orthofit_app.state.opening import choose_example, open_analysis, open_example, open_source
from orthofit_app.state.store import BLANK, Store
from orthofit_app.values import Source

_VIEWS = ("start", "analysis", "data", "compare")


def link_parts(source: Source, analysis: Analysis) -> dict[str, str]:
    """With whatever brings the data back, if they are not the person's own."""
    parts = {"example": source.example} if source.example else {}
    if not source.example or analysis != EXAMPLES[source.example].analysis:
        parts["analysis"] = to_link(analysis)
    return parts | ({"simulated": source.simulated} if source.simulated else {})


def _linked_source(store: Store) -> Source | None:
    """The open data, if the address is to bring them back."""
    source, learning = store.source, store.learning
    is_shown = store.view != "learn" or (learning and learning.shows_workbench_data)
    return source if source and source.is_linkable and is_shown else None


def fragment_of(store: Store) -> str:
    source = _linked_source(store)
    parts = link_parts(source, store.analysis) if source else {}
    if store.view == "learn" and store.learning:
        return "learn" if store.learning.page == "home" else urlencode(store.learning.parts | parts)
    return urlencode(parts | ({} if store.view == ("analysis" if source else "start") else {"view": store.view}))


def choose_view(store: Store, view: str) -> None:
    if view == "learn":
        _show_learn(store, {})
    else:
        store.go(view)


def _show_learn(store: Store, parts: dict[str, str], is_own: bool = False) -> None:
    store.go("learn")
    store.load_learn().open_page(store, parts, is_own)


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
        source, place = _linked_source(store), learning.page if learning else store.view
        now = place, learning and learning.settings, source and (source.example, source.simulated, store.analysis)
        if now == self._written or (store.view == "learn" and not learning):
            return
        store.page.set_fragment(fragment_of(store), self._place not in (None, place))
        self._place, self._written = place, now

    async def follow(self, fragment: str, is_own: bool = False) -> None:
        """Do what an address says, short of fitting. Going back to one of the app's own changes no setting."""
        store, parts = self._store, dict(parse_qsl(fragment, keep_blank_values=True))
        has_data, is_new = "example" in parts or "simulated" in parts, not (is_own and store.source)
        self._following += 1
        try:
            if "learn" in parts or "lesson" in parts:
                if has_data and is_new:
                    await _open_link(store, parts, "learn")
                _show_learn(store, parts, is_own)
                return
            if is_new and (has_data or "analysis" in parts):
                await _open_link(store, parts, "analysis")
            else:
                store.go("analysis" if has_data else "start")
            self.show_view(fragment)
        finally:
            self._following -= 1
            self._place = self._written = None

    def show_view(self, fragment: str) -> None:
        if (view := dict(parse_qsl(fragment)).get("view")) in _VIEWS:
            self._store.go(view)


async def _open_link(store: Store, parts: dict[str, str], view: str) -> None:
    analysis = from_link(parts["analysis"]) if "analysis" in parts else None
    if "simulated" in parts:
        source = await store.load_learn().linked_source(store, parts["simulated"])
        await open_source(store, source, analysis or BLANK, view)
    elif "example" not in parts:
        assert analysis
        await open_analysis(store, analysis)
    elif analysis or view == "learn":
        await open_example(store, parts["example"], analysis, view)
    else:
        await choose_example(store, parts["example"])
