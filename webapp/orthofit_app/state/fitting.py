"""Running the analysis, and keeping what is on screen in step with the settings."""

import asyncio
from typing import Any

from orthofit.analysis.plan import Analysis
from orthofit.errors import OrthofitError
from orthofit.report.exhibit import Exhibit
from orthofit_app.runtime.messages import CallCancelled, EngineFault
from orthofit_app.state.result import ANSWER, FIRST_TAB, Result
from orthofit_app.state.store import Store, fault_problem
from orthofit_app.values import Answer, Checked, Problem

CHECK_DELAY = 0.08


def estimate(store: Store) -> None:
    if store.fitting:
        store.fitting.cancel()
    store.fitting = store.act(_fit, store)


async def _fit(store: Store) -> None:
    def show_so_far(exhibit: Exhibit) -> None:
        store.so_far = exhibit

    # The fit is of the data as they will be once any reading has ended.
    async with store.opening:
        store.dismiss()
    analysis, ticket, store.refusal = store.analysis, next(store.tickets), None
    try:
        if store.rejected:
            raise OrthofitError(" ".join(message for _, message in store.rejected.values()))
        if not (store.data and store.complete):
            raise OrthofitError("Choose an outcome and a treatment first.")
        fitted = await store.call("Estimating", "fit", ticket, store.data.ticket, analysis, on_partial=show_so_far)
        _present(store, Result(ticket, fitted.analysis, fitted.answer, analysis, fitted.checked))
    except OrthofitError as refusal:
        store.refusal = Problem.of(refusal)
        store.show(".seen.open-question" if store.refusal.is_question else ".refusal")
    finally:
        store.so_far = None


def _present(store: Store, result: Result) -> None:
    store.result = store.in_engine = result
    # Another reference level or filter renames the contrasts.
    if store.analysis.focus not in (None, *result.answer.treatments, *result.fitted.roles.treatments):
        store.analysis = store.analysis.changed(focus=None)
    if store.tab not in result.tabs():
        store.tab = FIRST_TAB
    store.page.announce(result.answer.effects[0].sentence)
    store.show(".answer")


async def from_shown_fit(store: Store, label: str, name: str, *arguments: object) -> Any:
    """Call an engine function on the result as it is shown, even if it is stale."""
    if not (result := store.result):
        raise OrthofitError("There is no result yet. Press Estimate first.")
    shown = result.shown(store.analysis)
    async with store.refitting:
        if store.in_engine is not result:
            if not store.data or result.fitted.read != store.analysis.read:
                raise OrthofitError("This fit is no longer in memory. Press Estimate to make a new one.")
            ticket = next(store.tickets)
            await store.call("Fitting again", "fit", ticket, store.data.ticket, result.asked)
            result.ticket, store.in_engine = ticket, result
    return await store.call(label, name, result.ticket, shown, *arguments)


def retry(store: Store, key: str) -> None:
    if store.result:
        store.result.made_with.pop(key, None)


class Fetcher:
    """Fetches the parts of the result that are on screen and out of date. Those that come quickly are drawn at once."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._target: object = None
        self._task: asyncio.Task[None] | None = None

    def _wanted(self) -> tuple[Result, str, Analysis] | None:
        store, key = self._store, self._store.missing
        return (store.result, key, store.result.shown(store.analysis)) if store.result and key else None

    def catch_up(self, *_: object) -> None:
        if self._task and not self._task.done():
            if self._wanted() == self._target:
                return
            self._task.cancel()
        self._target = self._wanted()
        self._task = self._store.spawn(self._fetch_all()) if self._target else None

    async def _fetch_all(self) -> None:
        """A part that is slow has the page drawn, with those before it, when its progress appears."""
        try:
            while wanted := self._wanted():
                result, key, shown = self._target = wanted
                result.receive(key, shown, await self._fetched(key))
        finally:
            self._store.changed()

    async def _fetched(self, key: str) -> Exhibit | Answer | Problem:
        try:
            request = ("answer",) if key == ANSWER else ("section", key)
            return await from_shown_fit(self._store, "Working out the results", *request)
        except CallCancelled:
            return Problem("Cancelled.")
        except OrthofitError as refusal:
            return Problem.of(refusal)
        except EngineFault as fault:
            return fault_problem(fault)


class Checker:
    """Runs the checks that need no fit, one at a time."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._checked: object = None
        self._task: asyncio.Task[None] | None = None

    @property
    def _subject(self) -> object:
        how = self._store.analysis
        return self._store.data, how.data, how.vcov, how.record, how.fitting()

    def catch_up(self, *_: object) -> None:
        if self._store.data and self._subject != self._checked and (not self._task or self._task.done()):
            self._task = self._store.spawn(self._check())

    async def _check(self) -> None:
        store = self._store
        await asyncio.sleep(CHECK_DELAY)
        subject, data = self._subject, store.data
        try:
            found = await store.engine.call("check", data.ticket, store.analysis) if data else Checked()
        except CallCancelled:
            store.changed()
            return
        except OrthofitError as refusal:
            found = Checked(refusal=Problem.of(refusal))
        except EngineFault as fault:
            found = Checked(refusal=fault_problem(fault))
        self._checked = subject
        if store.data is data:
            if found.seen and found.seen.words != (store.checked.seen and store.checked.seen.words):
                store.page.announce(found.seen.words)
            store.checked = found
        store.changed()
