"""Moving between views, by button or by address."""

import asyncio
from typing import TYPE_CHECKING
from urllib.parse import parse_qsl, urlencode

from orthofit.analysis.plan import Analysis
from orthofit.analysis.saving import from_link, to_link
from orthofit_app.examples import EXAMPLES
from orthofit_app.state.actions import action
from orthofit_app.state.opening import open_analysis, open_example
from orthofit_app.state.store import Store

if TYPE_CHECKING:
    from orthofit_app.runtime.page import Action


def fragment_for(example: str, analysis: Analysis) -> str:
    parts = {"example": example} if example else {}
    if not example or analysis != EXAMPLES[example].analysis:
        parts["analysis"] = to_link(analysis)
    return urlencode(parts)


def parsed(fragment: str) -> dict[str, str]:
    return dict(parse_qsl(fragment, keep_blank_values=True))


async def follow(store: Store, fragment: dict[str, str]) -> None:
    """Do what an address says. It never starts a fit."""
    if "learn" in fragment or "lesson" in fragment:
        await show_learn(store, fragment)
        return
    analysis = from_link(fragment["analysis"]) if "analysis" in fragment else None
    if "example" in fragment:
        await open_example(store, fragment["example"], analysis)
    elif analysis:
        await open_analysis(store, analysis)


async def show_learn(store: Store, fragment: dict[str, str]) -> None:
    from orthofit_app import learn

    store.view = "learn"
    store.page.scroll_to_top()
    store.changed()
    await asyncio.sleep(0)  # The frame mounts the view first.
    await store.guarded(lambda: learn.opened(store, fragment))


@action("view")
async def choose_view(store: Store, event: "Action") -> None:
    if event.value == "learn":
        await show_learn(store, {})
        return
    if store.view == "learn":
        store.page.set_fragment("")
    store.view = "start" if event.value in ("data", "analysis") and not store.data else event.value
    store.page.scroll_to_top()


@action("show")
async def show(store: Store, event: "Action") -> None:
    await store.show(event.value)


@action("theme")
def choose_theme(store: Store, event: "Action") -> None:
    store.page.set_theme(event.entry)
