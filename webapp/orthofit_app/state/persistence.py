"""What outlasts a reload: settings in the address or in the browser's storage, and data only on request."""

import contextlib
import json
from typing import TYPE_CHECKING

from orthofit.analysis.plan import Analysis
from orthofit.analysis.saving import from_json, to_json
from orthofit.errors import OrthofitError
from orthofit_app.runtime.messages import PickedFile
from orthofit_app.state.actions import action
from orthofit_app.state.navigation import follow, fragment_for, parsed
from orthofit_app.state.opening import open_file
from orthofit_app.state.store import BLANK, Store

if TYPE_CHECKING:
    from orthofit_app.runtime.page import Action

_SETTINGS, _DATA = "analysis", "data"


class Keeper:
    """Watches the store. Settings for a person's own file stay out of the address, and so out of their history."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._kept: tuple[object, ...] = ()

    def __call__(self) -> None:
        store, source = self._store, self._store.source
        now = (source, store.analysis, store.awaited, store.view == "learn")
        if now == self._kept or store.opening.locked():
            return
        self._kept = now
        if store.awaited:
            _remember(store, "", store.awaited)
        elif source and source.is_own:
            store.by_file[source.name] = store.analysis
            # Merely looking at another file must not cost the last one its settings.
            if store.analysis != BLANK or (store.remembered and store.remembered[0] == source.name):
                _remember(store, source.name, store.analysis)
        # A copy of an earlier file must not come back in this one's place.
        if source and source.is_own and store.stored not in (None, source.content):
            store.spawn(_forget_data(store))
        if source and store.view != "learn":
            store.page.set_fragment(source.example and fragment_for(source.example, store.analysis))


def _remember(store: Store, name: str, analysis: Analysis) -> None:
    store.remembered = name, analysis
    store.page.set_setting(_SETTINGS, json.dumps([name, to_json(analysis, None)]))


async def start(store: Store) -> None:
    """Pick up where the address, or else the last visit, left off."""
    fragment = parsed(store.page.fragment())
    async with store.opening:
        settings, file = await store.page.get_setting(_SETTINGS), await store.page.stored_file(_DATA)
    # Settings left by another version are not worth an error.
    with contextlib.suppress(ValueError, TypeError):
        name, text = json.loads(settings)
        store.by_file[name] = from_json(text)
        store.remembered = name, store.by_file[name]
    store.stored = file
    await follow(store, fragment)
    if file and not store.source and store.view != "learn":
        await open_file(store, file)


async def _forget_data(store: Store) -> None:
    store.stored = None
    store.changed()
    await store.page.forget(_DATA)


@action("store-data")
async def store_data(store: Store, event: "Action") -> None:
    if not (event.entry and store.source and isinstance(store.source.content, PickedFile)):
        await _forget_data(store)
        store.say("The stored copy of the data is deleted.")
        return
    store.stored = store.source.content
    store.changed()
    if not await store.page.store(_DATA, store.stored):
        store.stored = None
        raise OrthofitError("The browser would not store the data: it may be out of space, or in private mode.")
    store.say("The data are now kept in this browser.")


@action("forget")
async def forget(store: Store, _: "Action") -> None:
    """Whatever this browser has kept, and any analysis that waits for data."""
    store.remembered = store.awaited = store.set_aside = None
    store.by_file = {}
    store.page.set_setting(_SETTINGS, None)
    await _forget_data(store)
    if not store.source:
        store.analysis = BLANK
        store.page.set_fragment("")
    store.say("This browser now keeps no settings or data of yours.")
