"""A store, connected to an engine and a page."""

from functools import partial
from typing import Any

from orthofit_app.state import editing, preparing, sharing  # noqa: F401  (importing them registers their actions)
from orthofit_app.state.actions import dispatch
from orthofit_app.state.fitting import Checker, Fetcher
from orthofit_app.state.navigation import follow, parsed
from orthofit_app.state.opening import open_file, restore_engine
from orthofit_app.state.persistence import Keeper, start
from orthofit_app.state.store import Store


def begin(engine: Any, page: Any) -> Store:
    store = Store(engine, page)
    store.watchers += [Fetcher(store), Checker(store), Keeper(store)]
    page.on_action(partial(dispatch, store))
    page.on_file(lambda file: store.guarded(partial(open_file, store, file)))
    page.on_fragment(lambda text: store.guarded(partial(follow, store, parsed(text))))
    engine.on_restart(partial(restore_engine, store))
    page.set_state("loading")
    store.starting = store.spawn(store.guarded(partial(start, store)))
    return store
