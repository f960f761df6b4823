"""A store, connected to an engine and a page, with everything that follows it."""

from functools import partial
from typing import Any

from orthofit_app.runtime.page import Page
from orthofit_app.state.fitting import Checker, Fetcher
from orthofit_app.state.form import form_for
from orthofit_app.state.history import History
from orthofit_app.state.navigation import Address
from orthofit_app.state.opening import open_file, restore_engine
from orthofit_app.state.persistence import Keeper, recall, reopen_stored
from orthofit_app.state.store import LearnActions, Store


def _load_learn() -> LearnActions:
    from orthofit_app.learn import data_sets, exercises, navigation  # The lab loads only when it is wanted.

    return LearnActions(navigation.opened, exercises.linked_source, data_sets.recognised)


class Session:
    """One visit. It has no widgets, so it runs, and is tested, without Panel."""

    def __init__(self, engine: Any, page: Page) -> None:
        self.store = store = Store(engine, page, _load_learn)
        self.form, self.history, self.address = form_for(store), History(store), Address(store)
        for follower in (self.form, self.history, self.address, Fetcher(store), Checker(store), Keeper(store)):
            store.param.watch(follower.catch_up, "updated")
        # Here, so that it comes before the drawing: a menu fails if its value changes while it is being made.
        store.param.watch(lambda _: store.learning and store.learning.form.catch_up(), "updated")
        page.on_file(partial(store.act, open_file, store))
        page.on_fragment(partial(store.act, self.address.follow))
        page.on_undo(lambda redo: store.act(self.history.redo if redo else self.history.undo))
        engine.on_restart(partial(restore_engine, store))
        page.set_state("loading")
        store.starting = store.act(self._start)

    async def _start(self) -> None:
        """Pick up where the address, or else the last visit, left off."""
        store, fragment = self.store, self.store.page.fragment()
        await recall(store)
        await self.address.follow(fragment)
        if store.stored and not store.source:
            await reopen_stored(store)
            self.address.show_view(fragment)
