"""Everything that the page shows, in one place."""

import asyncio
import inspect
import itertools
from collections.abc import Callable, Coroutine, Iterator
from dataclasses import dataclass, field
from typing import Any

from orthofit.analysis.plan import Analysis
from orthofit.data.options import ReadOptions
from orthofit.data.steps import Roles
from orthofit.data.summary import ColumnSummary
from orthofit.errors import Fix, OrthofitError
from orthofit.report.comparison import Run
from orthofit.report.exhibit import Exhibit
from orthofit_app.runtime.messages import CallCancelled, PickedFile
from orthofit_app.state.result import Result
from orthofit_app.values import Checked, Dataset, Problem, Source

BLANK = Analysis(Roles("", ()))
TOAST_SECONDS = 4


@dataclass(eq=False)
class Job:
    """A call to the engine that is still running."""

    label: str
    step: str = ""
    share: float | None = None


@dataclass(frozen=True)
class Opening:
    """A file with the settings to open it under."""

    source: Source
    analysis: Analysis


@dataclass(eq=False)
class Store:
    engine: Any
    """`runtime.client`, or a stand-in."""
    page: Any
    """`runtime.page`, or a stand-in."""
    starting: asyncio.Task[None] | None = None
    view: str = "start"
    tab: str = "result"

    source: Source | None = None
    data: Dataset | None = None
    unread: Opening | None = None
    """The file that last failed to open, so that it can be tried in other ways."""
    stored: PickedFile | None = None
    """The file that the person asked this browser to keep."""

    analysis: Analysis = BLANK
    awaited: Analysis | None = None
    """One from a file or link that has yet to meet data with its columns."""
    remembered: tuple[str, Analysis] | None = None
    """The person's last file by name, and its settings."""
    by_file: dict[str, Analysis] = field(default_factory=dict)
    """The settings of each file used since the page was loaded."""
    by_sheet: dict[str | None, ReadOptions] = field(default_factory=dict)
    """How each sheet of the open workbook was last read."""
    set_aside: Analysis | None = None
    """Settings that a reset or another file displaced, and that can be brought back."""
    lent: set[str] = field(default_factory=set)
    """Controls that have been given another role, and are controls again once they lose it."""
    rejected: dict[str, tuple[str, str]] = field(default_factory=dict)
    """By option: what was typed, and why it cannot be used."""
    entries: dict[str, str] = field(default_factory=dict)
    """Searches and half-filled forms, which are no part of the analysis."""
    checked: Checked = field(default_factory=Checked)

    fitting: asyncio.Task[None] | None = None
    result: Result | None = None
    so_far: Exhibit | None = None
    refusal: Problem | None = None
    """Why the last fit gave no result."""
    runs: tuple[Run, ...] = ()
    comparison: Exhibit | None = None
    left_out: tuple[str, ...] = ()
    """Why any learner gave no run."""

    link: tuple[Analysis, str] | None = None
    """The last link made, and what it was made of."""

    problem: Problem | None = None
    toast: str = ""
    jobs: list[Job] = field(default_factory=list)
    opening: asyncio.Lock = field(default_factory=asyncio.Lock)
    tickets: Iterator[int] = field(default_factory=itertools.count)

    watchers: list[Callable[[], object]] = field(default_factory=list)
    progress_watchers: list[Callable[[], object]] = field(default_factory=list)
    _telling: bool = False
    tasks: set[asyncio.Task[Any]] = field(default_factory=set)

    @property
    def columns(self) -> dict[str, ColumnSummary]:
        """The file's columns, then the derived ones."""
        parts = filter(None, (self.data, self.checked.derived))
        return {column.name: column for part in parts for column in part.columns}

    @property
    def labels(self) -> dict[str, str]:
        """What columns are called in full: by the file, unless the person has said otherwise."""
        own = {name: column.label for name, column in self.columns.items() if column.label}
        return own | {label.column: label.text for label in self.analysis.labels}

    @property
    def complete(self) -> bool:
        return bool(self.data and self.analysis.roles.outcome and self.analysis.roles.treatments)

    @property
    def is_fitting(self) -> bool:
        return bool(self.fitting and not self.fitting.done())

    @property
    def stale(self) -> bool:
        return bool(self.result and (self.result.lost or self.result.fitted.needs_refit(self.analysis)))

    @property
    def missing(self) -> str | None:
        """The next part of the result that is on screen and out of date."""
        return self.result.missing(self.analysis, self.tab if self.view == "analysis" else "") if self.result else None

    @property
    def state(self) -> str:
        if self.starting and not self.starting.done():
            return "loading"
        if self.jobs or self.missing or self.opening.locked() or self.is_fitting:
            return "busy"
        if self.problem or self.refusal or (self.result and self.result.problem):
            return "error"
        return "done" if self.result and not self.stale else "ready"

    def changed(self) -> None:
        """Tell the watchers, once for any number of changes made together."""
        if not self._telling:
            self._telling = True
            asyncio.get_event_loop().call_soon(self._tell)

    def _tell(self) -> None:
        self._telling = False
        for watcher in tuple(self.watchers):
            watcher()
        self.page.set_state(self.state)

    async def call(self, label: str, name: str, /, *arguments: object, **keywords: object) -> Any:
        """Call the engine, with progress and a way to cancel."""
        job = Job(label)

        def on_progress(share: float, step: str) -> None:
            job.share, job.step = share, step
            for watcher in self.progress_watchers:
                watcher()

        self.jobs.append(job)
        self.changed()
        try:
            return await self.engine.call(name, *arguments, on_progress=on_progress, **keywords)
        finally:
            self.jobs.remove(job)
            self.changed()

    async def guarded(self, act: Callable[[], object]) -> None:
        """Do something that the person asked for. Whatever goes wrong, they are told and the page goes on."""
        try:
            if inspect.isawaitable(outcome := act()):
                await outcome
        except CallCancelled:
            self.say("Cancelled.")
        except OrthofitError as refusal:
            self.complain(Problem.of(refusal))
        except Exception as fault:
            self.complain(fault_problem(fault))
            raise
        finally:
            self.changed()

    def complain(self, problem: Problem) -> None:
        self.problem = problem
        self.spawn(self.show("#problem"))

    def dismiss(self) -> None:
        self.problem = self.unread = None

    async def show(self, selector: str) -> None:
        """Scroll to something once it has been drawn."""
        self.changed()
        await asyncio.sleep(0)
        self.page.reveal(selector)

    def say(self, text: str) -> None:
        def fade() -> None:
            if self.toast == text:
                self.toast = ""
                self.changed()

        self.toast = text
        self.page.announce(text)
        asyncio.get_event_loop().call_later(TOAST_SECONDS, fade)

    def spawn(self, coroutine: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        task = asyncio.ensure_future(coroutine)
        self.tasks.add(task)
        task.add_done_callback(self.tasks.discard)
        return task


def fault_problem(fault: Exception) -> Problem:
    return Problem(f"This failed through a fault in Orthofit ({fault}). Your data and settings are unchanged.")


def fix_key(fix: Fix) -> str:
    return str(hash(fix))
