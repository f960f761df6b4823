"""What the Learn section remembers during a visit."""

import asyncio
import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import param

from orthofit.errors import Fix, OrthofitError
from orthofit.lab import LESSONS, Design, Exercise, Simulation
from orthofit.options import options_of
from orthofit.render.chart import Chart
from orthofit.render.table import Table
from orthofit.report.exhibit import Exhibit
from orthofit.spec.specification import all_options
from orthofit_app.learn.settings import (
    KIND,
    METHOD_OPTIONS,
    Attempt,
    Planting,
    Settings,
    Setup,
    Stepping,
    lesson_setup,
)
from orthofit_app.state.form import OptionForm, form_class
from orthofit_app.state.store import Store, holding
from orthofit_app.values import Problem

Kind = TypeVar("Kind", bound=Settings)

USUAL: dict[str, Settings] = {
    "home": Settings(),
    "stepper": Stepping(),
    "lab": Setup(),
    "planted": Planting(),
    "teach": Setup(),
    "exercise": Attempt(),
    **{key: lesson_setup(key) for key in LESSONS},
}
"""Every page, with the settings that it starts from."""

_UNDOABLE = ("lab", "planted", "teach")


@dataclass(eq=False)
class Run:
    """A simulation that is running, has finished or was stopped."""

    arguments: tuple[object, ...]
    wanted: int
    call: asyncio.Task[Simulation] | None = None
    done: int = 0
    picture: tuple[Chart, Table] | None = None
    reading: str = ""

    @property
    def running(self) -> bool:
        return self.call is not None and not self.call.done()

    def show(self, simulation: Simulation) -> None:
        self.done, self.reading = simulation.replications, simulation.reading
        self.picture = simulation.chart(), simulation.table()


class Learning(param.Parameterized):
    page: str = holding("home")
    """A key of `USUAL`."""
    chosen: dict[str, Settings] = holding({})
    runs: dict[str, Run] = holding({})
    looks: dict[str, tuple[object, Exhibit]] = holding({})
    """With what each was made from."""
    predictions: dict[str, int] = holding({})
    """All four by page."""
    rejected: dict[str, tuple[str, str]] = holding({})
    """On the open page, by option: what was typed, and why it cannot be used."""
    refusals: dict[str, Problem] = holding({})
    """By page. They are kept apart from the store's problem, so that none follows the person elsewhere."""

    stepped: object = holding(None)
    """What the steps were made from."""
    steps: tuple[Exhibit, ...] = holding(())
    answers: dict[tuple[Exercise, str], float] = holding({})
    """Those committed to, by exercise and word. Neither Undo nor Back takes one back."""

    def __init__(self, store: Store) -> None:
        super().__init__()
        self._store, self.is_warm = store, False
        self.form: Any = form_class(PageForm, _FORM_OPTIONS)(store, self)

    @property
    def settings(self) -> Settings:
        """Of the open page."""
        return self.chosen.get(self.page, USUAL[self.page])

    def of(self, page: str, kind: type[Kind]) -> Kind:
        found = self.chosen.get(page, USUAL[page])
        assert isinstance(found, kind)
        return found

    @property
    def setup(self) -> Setup:
        """Of the open page, if that is a simulation."""
        return self.of(self.page, Setup)

    @property
    def run(self) -> Run | None:
        """The open page's. A planted test of other data than are open now says nothing about these."""
        run, data = self.runs.get(self.page), self._store.data
        return None if run and self.page == "planted" and run.arguments[0] != (data and data.ticket) else run

    @property
    def parts(self) -> dict[str, str]:
        """Of the open page's address."""
        name = "lesson" if self.page in LESSONS else "learn"
        return {name: "" if self.page == "home" else self.page, **self.settings.parts(USUAL[self.page])}

    @property
    def shows_workbench_data(self) -> bool:
        return self.page == "planted" or (self.page == "stepper" and self.of("stepper", Stepping).data == "own")

    @property
    def undoable(self) -> dict[str, Settings]:
        """The part of a moment in the history that is the section's."""
        return {page: each for page, each in self.chosen.items() if page in _UNDOABLE and each != USUAL[page]}

    def restore(self, moment: Mapping[str, Settings]) -> None:
        """Go back to an earlier `undoable`, and to the page on which it differs."""
        for page in _UNDOABLE:
            if moment.get(page) != self.undoable.get(page):
                self.page, self.rejected = page, {}
                self.use(page, moment.get(page, USUAL[page]))

    def use(self, page: str, settings: Settings) -> None:
        if isinstance(settings, Attempt):
            settings = self._as_committed(settings)
        self.chosen = self.chosen | {page: settings}
        self.refusals = {key: each for key, each in self.refusals.items() if key != page}
        if page == self.page:
            self.rejected = {name: each for name, each in self.rejected.items() if name in settings.options()}

    def _as_committed(self, attempt: Attempt) -> Attempt:
        """The first answer for a word stands, unless an address brings another student's."""
        if not attempt.exercise:
            return attempt
        key = attempt.exercise, attempt.word
        if attempt.is_committed and attempt.answer is not None:
            self.answers = {key: attempt.answer} | self.answers
            return attempt
        return replace(attempt, answer=self.answers[key], is_committed=True) if key in self.answers else attempt

    def change(self, **values: Any) -> None:
        """Any options of the open page."""
        settings = self.settings
        if isinstance(settings, Attempt) and (settings.is_committed or "word" in values):
            # An answer belongs to one word, and cannot be changed once it is given.
            other = Attempt(settings.exercise, values.get("word", settings.word))
            self.use(self.page, settings if other.word == settings.word else other)
        else:
            self.use(self.page, settings.changed(**values))
        self._store.dismiss()

    def remedies(self) -> dict[str, dict[str, Any]]:
        """By label, those of the open page's refusal that its own options can carry out."""
        refusal, options = self.refusals.get(self.page), self.settings.options()
        fixes: tuple[Fix, ...] = refusal.fixes if refusal and self.page == "lab" else ()
        # The lab's DML is always partially linear, so a remedy need not switch to that.
        changes = {fix.label: dict(each for each in fix.settings if each != ("model", "plr")) for fix in fixes}
        return {label: each for label, each in changes.items() if each and each.keys() <= options.keys()}

    @contextlib.contextmanager
    def refusing(self) -> Iterator[None]:
        """Around anything that the open page is asked to do. A refusal is shown on that page, and on no other."""
        page = self.page
        self.refusals = {key: each for key, each in self.refusals.items() if key != page}
        try:
            yield
        except OrthofitError as refusal:
            self.refusals = self.refusals | {page: Problem.of(refusal)}
            if (self._store.view, self.page) == ("learn", page):
                self._store.show(".refusal")

    def check_typed(self) -> None:
        if self.rejected:
            raise OrthofitError(" ".join(message for _, message in self.rejected.values()))


_FORM_OPTIONS = {
    "design": KIND,
    "binary": options_of(Design)["binary"],
    **{name: all_options()[name] for name in METHOD_OPTIONS},
    **{name: options_of(Setup)[name] for name in ("replications", "seed", "data_set")},
    **{name: options_of(Planting)[name] for name in ("effect", "truth")},
    **options_of(Attempt),
}


class PageForm(OptionForm):
    """The open page's options, behind the same widgets as the workbench's."""

    def __init__(self, store: Store, state: Learning) -> None:
        self._state = state
        super().__init__(store, _FORM_OPTIONS, state)

    def _set(self, name: str, value: Any) -> None:
        self._state.change(**{name: value})

    def _subject(self) -> object:
        return self._state.settings

    def _show(self, name: str) -> None:
        if name in self._state.settings.options():
            self._show_value(name, self._state.settings.value(name))


def learning(store: Store) -> Learning:
    """The section's state, which is made when it is first wanted."""
    if not isinstance(state := store.learning, Learning):
        store.learning = state = Learning(store)
        store.track(state)
    return state
