"""Undo and redo. Changes are noticed here and never reported, so that none can be left out."""

from dataclasses import dataclass, replace
from typing import Any

from orthofit.analysis.plan import Analysis
from orthofit_app.state.adoptions import Adoption
from orthofit_app.state.opening import open_source, reread
from orthofit_app.state.result import Result
from orthofit_app.state.store import BLANK, Store
from orthofit_app.values import Checked, Source

MOST_STEPS = 200


@dataclass(frozen=True)
class Moment:
    source: Source | None
    analysis: Analysis
    awaited: Analysis | None
    result: Result | None
    learn: dict[str, Any]
    """The settings of Learn's pages."""
    adoptions: tuple[Adoption, ...]

    def is_like(self, other: "Moment") -> bool:
        return self.has_workbench_of(other) and self.learn == other.learn

    def has_workbench_of(self, other: "Moment") -> bool:
        return (self.source, self.analysis, self.awaited) == (other.source, other.analysis, other.awaited)


class History:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.past: list[Moment] = []
        self.future: list[Moment] = []
        self._present: Moment | None = None
        self._travelling = False

    def catch_up(self, *_: object) -> None:
        store = self._store
        if store.is_starting or store.opening.locked() or self._travelling:
            return
        learn = store.learning.undoable if store.learning else {}
        now = Moment(store.source, store.analysis, store.awaited, store.result, learn, store.adoptions)
        if self._present and not now.is_like(self._present):
            self.past, self.future = [*self.past[1 - MOST_STEPS :], self._present], []
        self._present = now

    async def undo(self) -> None:
        self.catch_up()
        await self._travel(self.past, self.future, "Undone.")

    async def redo(self) -> None:
        self.catch_up()
        await self._travel(self.future, self.past, "Redone.")

    async def _travel(self, ahead: list[Moment], behind: list[Moment], message: str) -> None:
        if self._travelling or self._store.opening.locked() or not (ahead and self._present):
            return
        self._travelling = True
        try:
            await self._restore(ahead[-1])
        finally:
            self._travelling = False
        behind.append(self._present)
        self._present = replace(ahead.pop(), analysis=self._store.analysis)
        self._store.say(message)

    async def _restore(self, moment: Moment) -> None:
        """A change is taken back where it can be seen, so that Undo in Learn never alters the workbench unnoticed."""
        store = self._store
        assert self._present
        store.dismiss()
        if store.learning:
            store.learning.restore(moment.learn)
        if moment.learn != self._present.learn and moment.has_workbench_of(self._present):
            if store.view != "learn":
                store.go("learn")
            return
        if store.view == "learn":
            store.go("analysis")
        if moment.source is None:
            if store.fitting:
                store.fitting.cancel()
            store.param.update(source=None, data=None, result=None, checked=Checked(), view="start", analysis=BLANK)
        elif moment.source != store.source:
            await open_source(store, moment.source, moment.analysis)
        elif moment.analysis.read != store.analysis.read:
            await reread(store, lambda _: moment.analysis)
        if store.awaited and not moment.awaited and store.view == "start":
            store.go("analysis")
        store.param.update(analysis=moment.analysis, awaited=moment.awaited, rejected={}, refusal=None)
        store.lent, store.adoptions = set(), moment.adoptions
        # The engine may have let go of this fit. If so, it is made again when more is asked of it.
        earlier = moment.result
        if earlier and not earlier.needs_refit(moment.analysis) and (store.stale or not store.result):
            store.result, earlier.lost = earlier, False
