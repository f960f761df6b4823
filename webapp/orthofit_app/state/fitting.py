"""Running the analysis, and keeping what is on screen in step with the settings."""

import asyncio
from typing import TYPE_CHECKING

from orthofit.errors import OrthofitError
from orthofit.report.exhibit import Exhibit
from orthofit_app.runtime.messages import CallCancelled, EngineFault
from orthofit_app.state.actions import action
from orthofit_app.state.result import ANSWER, Result
from orthofit_app.state.store import Store, fault_problem
from orthofit_app.values import Checked, Problem

if TYPE_CHECKING:
    from orthofit_app.runtime.page import Action

CHECK_DELAY = 0.08


@action("estimate")
def estimate(store: Store, _: "Action") -> None:
    if store.fitting:
        store.fitting.cancel()
    store.fitting = store.spawn(store.guarded(lambda: _fit(store)))


async def _fit(store: Store) -> None:
    def show_so_far(exhibit: Exhibit) -> None:
        store.so_far = exhibit
        store.changed()

    # The fit is of the data as they will be once any reading has ended.
    async with store.opening:
        store.dismiss()
    analysis, ticket, store.refusal = store.analysis, next(store.tickets), None
    try:
        if store.rejected:
            raise OrthofitError(" ".join(message for _, message in store.rejected.values()))
        if not (store.data and store.complete):
            raise OrthofitError("Choose an outcome and a treatment first.")
        answer = await store.call("Estimating", "fit", ticket, store.data.ticket, analysis, on_partial=show_so_far)
        _present(store, Result(ticket, analysis, answer))
    except OrthofitError as refusal:
        store.refusal = Problem.of(refusal)
        store.spawn(store.show("#refusal"))
    finally:
        store.so_far = None


def _present(store: Store, result: Result) -> None:
    store.result = result
    # Another reference level or filter renames the contrasts.
    if store.analysis.focus not in (None, *result.answer.treatments, *result.fitted.roles.treatments):
        store.analysis = store.analysis.changed(focus=None)
    if store.tab != "share" and not result.topics(store.tab):
        store.tab = "result"
    store.page.announce(result.answer.effects[0].sentence)
    store.spawn(store.show("#answer"))


@action("cancel")
def cancel(store: Store, _: "Action") -> None:
    store.engine.cancel()


@action("tab")
def choose_tab(store: Store, event: "Action") -> None:
    store.tab = event.value


@action("retry")
def retry(store: Store, event: "Action") -> None:
    if store.result:
        store.result.made_with.pop(event.value, None)


class Fetcher:
    """Watches the store, and fetches the next part of the result that is on screen and out of date."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._target: object = None
        self._task: asyncio.Task[None] | None = None

    def __call__(self) -> None:
        store, result, key = self._store, self._store.result, self._store.missing
        target = result and key and (result, key, result.shown(store.analysis))
        if self._task and not self._task.done():
            if target == self._target:
                return
            self._task.cancel()
        self._target, self._task = target, store.spawn(self._fetch(result, key)) if result and key else None

    async def _fetch(self, result: Result, key: str) -> None:
        store = self._store
        shown = result.shown(store.analysis)
        request = ("answer", result.ticket, shown) if key == ANSWER else ("topic", result.ticket, shown, key)
        try:
            part = await store.call("Working out the results", *request)
        except CallCancelled:
            part = Problem("Cancelled.")
        except OrthofitError as refusal:
            part = Problem.of(refusal)
        except EngineFault as fault:
            part = fault_problem(fault)
        result.receive(key, shown, part)


class Checker:
    """Watches the store, and runs the checks that need no fit, one at a time."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._checked: object = None
        self._task: asyncio.Task[None] | None = None

    @property
    def _subject(self) -> object:
        how = self._store.analysis
        return self._store.data, how.data, how.vcov, how.fitting()

    def __call__(self) -> None:
        if self._store.data and self._subject != self._checked and (not self._task or self._task.done()):
            self._task = self._store.spawn(self._check())

    async def _check(self) -> None:
        store = self._store
        await asyncio.sleep(CHECK_DELAY)
        subject, data = self._subject, store.data
        assert data
        try:
            found = await store.engine.call("check", data.ticket, store.analysis)
        except CallCancelled:
            store.changed()
            return
        except OrthofitError as refusal:
            found = Checked(refusal=Problem.of(refusal))
        except EngineFault as fault:
            found = Checked(refusal=fault_problem(fault))
        self._checked = subject
        if store.data is data:
            store.checked = found
        store.changed()
