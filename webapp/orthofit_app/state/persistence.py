"""What outlasts a reload in the browser's storage: settings and kept runs, and data only on request."""

import contextlib
import json

from orthofit.analysis.plan import Analysis
from orthofit.analysis.saving import from_json, to_json
from orthofit.errors import OrthofitError
from orthofit_app.runtime.messages import PickedFile
from orthofit_app.state.adoptions import Adoption, taken_back
from orthofit_app.state.comparing import change_runs
from orthofit_app.state.opening import open_file
from orthofit_app.state.store import BLANK, Earlier, Store

MOST_FILES = 20
_LAST, _FILES, _DATA = "analysis", "files", "data"


class Keeper:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._kept: tuple[object, ...] = (None, BLANK, None)

    def catch_up(self, *_: object) -> None:
        store, source = self._store, self._store.source
        now = (source, store.analysis, store.awaited)
        if now == self._kept or store.opening.locked():
            return
        was_waiting, self._kept = self._kept[2], now
        if store.awaited:
            _remember(store, ("", store.awaited))
        elif source and source.is_own and store.data:
            self._note_file(source.name, store.earlier)
            # Merely looking at another file must not cost the last one its settings.
            if store.analysis != BLANK or was_waiting or (store.remembered and store.remembered[0] == source.name):
                _remember(store, (source.name, store.analysis))
        elif was_waiting:
            _remember(store, None)
        # A copy of an earlier file must not come back in this one's place.
        if source and source.is_own and store.stored not in (None, source.content):
            store.spawn(_forget_data(store))

    def _note_file(self, name: str, earlier: Earlier) -> None:
        store = self._store
        store.by_file.pop(name, None)
        if earlier.analysis != BLANK:
            store.by_file = dict([*store.by_file.items(), (name, earlier)][-MOST_FILES:])
        store.spawn(_save_file(store, name))


async def _save_file(store: Store, name: str) -> None:
    """Another tab may have added files of its own."""
    async with store.keeping:
        saved = {file: entry for file, entry in (await _saved_files(store)).items() if file != name}
        if earlier := store.by_file.get(name):
            saved[name] = _entry(earlier)
        await store.page.set_setting(_FILES, json.dumps(dict([*saved.items()][-MOST_FILES:])) if saved else None)


def _entry(earlier: Earlier) -> list[str]:
    """The settings and the digest, and then the settings without their adoptions, if there are any."""
    own = [to_json(taken_back(earlier.analysis, earlier.adoptions), None)] if earlier.adoptions else []
    return [to_json(earlier.analysis, None), earlier.digest, *own]


def _earlier(settings: str, digest: str, own: str = "") -> Earlier:
    analysis = from_json(settings)
    return Earlier(analysis, digest, (Adoption(from_json(own), analysis),) if own else ())


async def _saved_files(store: Store) -> dict[str, list[str]]:
    with contextlib.suppress(ValueError, TypeError):
        return dict(json.loads(await store.page.get_setting(_FILES) or "{}"))
    return {}


def _remember(store: Store, last: tuple[str, Analysis] | None) -> None:
    store.remembered = last
    store.spawn(store.page.set_setting(_LAST, last and json.dumps([last[0], to_json(last[1], None)])))


async def recall(store: Store) -> None:
    """What cannot be read, such as the settings of a later version, is not worth an error."""
    async with store.opening:
        with contextlib.suppress(ValueError, TypeError):
            name, text = json.loads(await store.page.get_setting(_LAST) or "")
            store.remembered = name, from_json(text)
            store.by_file[name] = Earlier(store.remembered[1])
        for name, entry in (await _saved_files(store)).items():
            with contextlib.suppress(ValueError, TypeError, LookupError):
                store.by_file[name] = _earlier(*entry)
        store.by_file.pop("", None)
        store.stored = await store.page.stored_file(_DATA)
        await change_runs(store)


async def reopen_stored(store: Store) -> None:
    assert store.stored
    view = store.view
    await open_file(store, store.stored)
    if view == "learn":
        store.view = view


async def _forget_data(store: Store) -> None:
    store.stored = None
    await store.page.forget(_DATA)


async def keep_data(store: Store, wanted: bool) -> None:
    if not (wanted and store.source and isinstance(store.source.content, PickedFile)):
        await _forget_data(store)
        store.say("The stored copy of the data is deleted.")
        return
    store.stored = store.source.content
    if not await store.page.store(_DATA, store.stored):
        store.stored = None
        raise OrthofitError("The browser would not store the data: it may be out of space, or in private mode.")
    store.say("The data are now kept in this browser.")


def forget_waiting(store: Store) -> None:
    """Only the settings that the first view offers to go on with."""
    name = "" if store.awaited or not store.remembered else store.remembered[0]
    store.awaited = None
    store.by_file.pop(name, None)
    store.spawn(_save_file(store, name))
    _remember(store, None)


async def forget_everything(store: Store) -> None:
    forget_waiting(store)
    store.by_file, store.set_aside = {}, None
    await change_runs(store, lambda _: [])
    await store.page.set_setting(_FILES, None)
    await _forget_data(store)
    store.say("This browser now keeps no settings, runs or data of yours.")
