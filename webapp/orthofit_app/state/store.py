"""Everything that the page shows, in one place."""

import asyncio
import contextlib
import inspect
import itertools
import threading
from collections.abc import Awaitable, Callable, Coroutine, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import param

from orthofit.analysis.plan import Analysis
from orthofit.data.roles import Roles
from orthofit.data.summary import ColumnSummary
from orthofit.errors import OrthofitError
from orthofit.report.exhibit import Exhibit
from orthofit_app.kept import KeptRun
from orthofit_app.runtime.messages import CallCancelled, PickedFile
from orthofit_app.runtime.page import Page
from orthofit_app.state.adoptions import Adoption, taken_back
from orthofit_app.state.carrying import without_answers
from orthofit_app.state.result import FIRST_TAB, Result
from orthofit_app.values import Checked, Dataset, Problem, Seen, Source

BLANK = Analysis(Roles("", ()))
TOAST_SECONDS = 5
NOTICEABLE_SECONDS = 0.25
"""Work that ends sooner is never shown as under way."""


def holding(default: object) -> Any:
    """A parameter whose type is given by its annotation. Its value is replaced, never changed in place."""
    return param.Parameter(default=default)


@dataclass(eq=False)
class Job:
    """A call to the engine that is still running."""

    naming: str | Callable[[], str]
    step: str = ""
    share: float | None = None

    @property
    def label(self) -> str:
        """Empty while the work shows its own progress."""
        return self.naming() if callable(self.naming) else self.naming


@dataclass(frozen=True)
class Opening:
    """A file with the settings to open it under."""

    source: Source
    analysis: Analysis


@dataclass(frozen=True)
class Earlier:
    """Settings that were used before, and the digest of the contents that they were used on, if that is known."""

    analysis: Analysis
    digest: str = ""
    adoptions: tuple[Adoption, ...] = ()

    @property
    def for_other_data(self) -> Analysis:
        """Without what was read from those contents, or answered about them."""
        return without_answers(taken_back(self.analysis, self.adoptions))


class LearnState(Protocol):
    """What the address and the history need to know of the Learn section, whose own code stands above this package."""

    page: str
    form: Any

    @property
    def settings(self) -> object: ...

    @property
    def parts(self) -> dict[str, str]: ...

    @property
    def shows_workbench_data(self) -> bool: ...

    @property
    def undoable(self) -> dict[str, Any]: ...

    def restore(self, moment: Mapping[str, Any]) -> None: ...


class LearnActions(NamedTuple):
    """What the workbench asks of the Learn section."""

    open_page: Callable[["Store", dict[str, str], bool], None]
    linked_source: Callable[["Store", str], Awaitable[Source]]
    recognised: Callable[["Store", Source, str], Awaitable[Source]]


class Store(param.Parameterized):
    """The state of one visit. `updated` fires once for any number of changes that are made together."""

    updated = param.Event()
    progressed = param.Event()

    view: str = holding("start")
    tab: str = holding(FIRST_TAB)
    learning: LearnState | None = holding(None)
    """None until the Learn section is first opened."""

    source: Source | None = holding(None)
    data: Dataset | None = holding(None)
    unread: Opening | None = holding(None)
    """The file that last failed to open, so that it can be tried in other ways."""
    stored: PickedFile | None = holding(None)
    """The file that the person asked this browser to keep."""

    analysis: Analysis = holding(BLANK)
    adoptions: tuple[Adoption, ...] = holding(())
    """The changes to `analysis` that the person has confirmed or answered about the design, in order."""
    awaited: Analysis | None = holding(None)
    """One from a file or link that has yet to meet data with its columns."""
    remembered: tuple[str, Analysis] | None = holding(None)
    """The person's last file by name, and its settings. One that waits for data has no name."""
    set_aside: Earlier | None = holding(None)
    """Settings that a reset or another file displaced, and that can be used on these data."""
    rejected: dict[str, tuple[str, str]] = holding({})
    """By option: what was typed, and why it cannot be used."""
    checked: Checked = holding(Checked())

    result: Result | None = holding(None)
    so_far: Exhibit | None = holding(None)
    refusal: Problem | None = holding(None)
    """Why the last fit gave no result."""
    runs: tuple[KeptRun, ...] = holding(())
    failed_learners: tuple[str, ...] = holding(())
    link: tuple[Analysis, str] | None = holding(None)
    """The last link made, and what it was made of."""

    problem: Problem | None = holding(None)
    toast: str = holding("")
    slow_jobs: tuple[Job, ...] = holding(())

    def __init__(self, engine: Any, page: Page, load_learn: Callable[[], LearnActions]) -> None:
        """`engine` is `runtime.client`, or something with the same functions."""
        super().__init__()
        self.engine, self.page, self.load_learn = engine, page, load_learn
        self.by_file: dict[str, Earlier] = {}
        self.by_sheet: dict[str | None, Analysis] = {}
        self.lent: set[str] = set()
        """Controls that have been given another role, and are controls again once they lose it."""
        self.in_engine: Result | None = None
        """The result whose fit the engine holds."""
        self.starting: asyncio.Task[None] | None = None
        self.fitting: asyncio.Task[None] | None = None
        self.opening, self.refitting, self.keeping = asyncio.Lock(), asyncio.Lock(), asyncio.Lock()
        self.tickets: Iterator[int] = itertools.count()
        self.tasks: set[asyncio.Task[Any]] = set()
        self.jobs: list[Job] = []
        self._acts: set[asyncio.Task[None]] = set()
        self._loop, self._thread = asyncio.get_event_loop(), threading.get_ident()
        self._is_due = False
        self._columns: tuple[object, dict[str, ColumnSummary]] = (None, {})
        self.track(self)

    @property
    def columns(self) -> dict[str, ColumnSummary]:
        """The file's columns, then the derived ones."""
        parts = (self.data, self.checked.derived)
        if parts != self._columns[0]:
            self._columns = parts, {column.name: column for part in filter(None, parts) for column in part.columns}
        return self._columns[1]

    @property
    def labels(self) -> dict[str, str]:
        """What columns are called in full: by the file, unless the person has said otherwise."""
        own = {name: column.label for name, column in self.columns.items() if column.label}
        return own | {label.column: label.text for label in self.analysis.labels}

    @property
    def complete(self) -> bool:
        return bool(self.data and self.analysis.roles.outcome and self.analysis.roles.treatments)

    @property
    def seen(self) -> Seen | None:
        """While the checks catch up, it stays in view only if the change cannot have made it untrue of the design."""

        def subject(how: Analysis) -> object:
            return replace(how.roles, controls=()), how.read, how.preparation, how.spec.design, how.model, how.stated

        seen = self.checked.seen
        return seen if seen and subject(seen.asked) == subject(self.analysis) else None

    @property
    def proposed(self) -> Adoption | None:
        """What Estimate adopts for the present settings, which the person has not confirmed. A fit may find more."""
        result, seen = self.result, self.seen
        if result and result.answer.adopted and not result.asked.needs_refit(self.analysis):
            return Adoption(result.asked, result.fitted)
        return Adoption(seen.asked, seen.settled) if seen and seen.adopted else None

    @property
    def question(self) -> Problem | None:
        """One that arose only once the design was settled, in the checks or else in the fit."""
        return next((each for each in (self.checked.refusal, self.refusal) if each and each.is_question), None)

    @property
    def is_asking(self) -> bool:
        return bool((self.seen and self.seen.question) or self.question)

    @property
    def earlier(self) -> Earlier:
        """The present settings, as they are put by."""
        return Earlier(self.analysis, self.data.digest if self.data else "", self.adoptions)

    @property
    def is_starting(self) -> bool:
        return not (self.starting and self.starting.done())

    @property
    def is_fitting(self) -> bool:
        return bool(self.fitting and not self.fitting.done())

    @property
    def stale(self) -> bool:
        return bool(self.result and (self.result.lost or self.result.needs_refit(self.analysis)))

    @property
    def missing(self) -> str | None:
        """The next part of the result that is on screen and out of date."""
        return self.result.missing(self.analysis, self.tab if self.view == "analysis" else "") if self.result else None

    @property
    def state(self) -> str:
        if self.is_starting:
            return "loading"
        if self.jobs or self.missing or self.opening.locked() or not all(task.done() for task in self._acts):
            return "busy"
        if self.problem or self.refusal or (self.result and self.result.problem):
            return "error"
        return "done" if self.result and not self.stale else "ready"

    def revise(self, analysis: Analysis) -> None:
        """Use other settings on the open data."""
        old = self.analysis
        # Once other columns or rows are chosen, it is no longer the analysis that was saved.
        if (old.roles, old.preparation) != (analysis.roles, analysis.preparation):
            analysis, self.awaited = replace(analysis, data=None), None
        if old.needs_refit(analysis):
            self.refusal = None
        # What was mistyped no longer matters once its option has a new value, or has ceased to apply.
        self.rejected = {
            name: entry
            for name, entry in self.rejected.items()
            if name not in old.spec.values
            or (analysis.spec.applies(name) and getattr(old, name) == getattr(analysis, name))
        }
        self.analysis = replace(analysis, record=None) if old.needs_refit(analysis) else analysis
        self.dismiss()

    def track(self, state: param.Parameterized) -> None:
        """Count a change to any parameter of `state` as a change to the store."""
        names = [name for name, each in state.param.objects(False).items() if not isinstance(each, param.Event)]
        state.param.watch(lambda *_: self.changed(), names)

    def changed(self) -> None:
        """Have `updated` fire. Setting a parameter does this by itself."""
        if not self._is_due:
            self._is_due = True
            self._loop.call_soon_threadsafe(self._tell)

    def _tell(self) -> None:
        self._is_due = False
        self.param.trigger("updated")
        self.page.set_state(self.state)

    def act(self, deed: Callable[..., object], *arguments: object) -> asyncio.Task[None] | None:
        """Do something that the person asked for. If it takes time, it goes on in the task returned."""
        if threading.get_ident() != self._thread:  # Where Bokeh's server delivers a click.
            self._loop.call_soon_threadsafe(self.act, deed, *arguments)
            return None
        with self._guarded():
            if inspect.isawaitable(outcome := deed(*arguments)):
                task = self.spawn(self._finish(outcome))
                self._acts.add(task)
                task.add_done_callback(lambda _: self._end_act(task, outcome))
                return task
        return None

    async def _finish(self, outcome: Awaitable[object]) -> None:
        with self._guarded():
            await outcome

    def _end_act(self, task: asyncio.Task[None], outcome: object) -> None:
        if inspect.iscoroutine(outcome):
            outcome.close()  # It may have been cancelled before it began.
        self._acts.remove(task)
        self.changed()

    @contextlib.contextmanager
    def _guarded(self) -> Iterator[None]:
        """Whatever goes wrong, the person is told and the page goes on."""
        try:
            yield
        except CallCancelled:
            self.say("Cancelled.")
        except OrthofitError as refusal:
            self.complain(Problem.of(refusal))
        except Exception as fault:
            self.complain(fault_problem(fault))
            raise
        finally:
            self.changed()

    async def call(self, label: str | Callable[[], str], name: str, /, *arguments: object, **keywords: object) -> Any:
        """Call the engine, with progress and a way to cancel. The caller sees to `changed`, as `act` does."""
        job = Job(label)

        def on_progress(share: float, step: str) -> None:
            job.share, job.step = share, step
            if job in self.slow_jobs:
                self.param.trigger("progressed")

        def show() -> None:
            self.slow_jobs = (*self.slow_jobs, job)

        self.jobs.append(job)
        self.page.set_state(self.state)
        timer = self._loop.call_later(NOTICEABLE_SECONDS, show)
        try:
            return await self.engine.call(name, *arguments, on_progress=on_progress, **keywords)
        finally:
            timer.cancel()
            self.jobs.remove(job)
            if job in self.slow_jobs:
                self.slow_jobs = tuple(each for each in self.slow_jobs if each is not job)

    def go(self, view: str) -> None:
        if self.view == "learn" != view and not self.unread:
            self.dismiss()
        self.view = "start" if view in ("data", "analysis") and not self.data else view
        self.page.scroll_to_top()

    def complain(self, problem: Problem) -> None:
        self.problem = problem
        self.show(".problem")

    def dismiss(self) -> None:
        if self.problem or self.unread:
            self.problem = self.unread = None

    def show(self, selector: str) -> None:
        """Scroll to something once it has been drawn."""
        self.changed()
        self._loop.call_soon(self.page.reveal, selector)

    def say(self, text: str) -> None:
        def fade() -> None:
            if self.toast == text:
                self.toast = ""

        self.toast = text
        self.page.announce(text)
        self._loop.call_later(TOAST_SECONDS, fade)

    def spawn(self, coroutine: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        task = asyncio.ensure_future(coroutine)
        self.tasks.add(task)
        task.add_done_callback(self.tasks.discard)
        return task


def fault_problem(fault: Exception) -> Problem:
    return Problem(f"This failed through a fault in Orthofit ({fault}). Your data and settings are unchanged.")
