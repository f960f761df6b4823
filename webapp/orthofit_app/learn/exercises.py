"""Setting an exercise, and doing one. The truth reaches the page only after the student has committed to an answer."""

import re
from dataclasses import replace
from urllib.parse import parse_qsl, urlencode

from orthofit.analysis.plan import Analysis
from orthofit.data.roles import Roles
from orthofit.errors import SettingError
from orthofit.lab import Exercise
from orthofit_app.learn import data_sets
from orthofit_app.learn.settings import Attempt, Setup, task_of
from orthofit_app.learn.state import learning
from orthofit_app.state.opening import open_source
from orthofit_app.state.sharing import copy_address
from orthofit_app.state.store import Store
from orthofit_app.values import Source

_FIRST_ANALYSIS = Analysis(Roles("y", ("d",)))
"""The rest is the student's to decide."""


def being_set(store: Store) -> Exercise:
    setup = learning(store).of("teach", Setup)
    return Exercise(setup.design, setup.question)


def handout(store: Store) -> str:
    """The fragment that students open."""
    return urlencode({"learn": "exercise", "task": task_of(being_set(store))})


async def copy_handout(store: Store) -> None:
    with learning(store).refusing():
        await copy_address(store, handout(store))


def _link(attempt: Attempt) -> str:
    return urlencode(attempt.parts(Attempt()))


def _revealed(source: Source, attempt: Attempt) -> Source:
    assert attempt.exercise
    world = attempt.exercise.world(attempt.word) if attempt.is_committed else None
    return replace(source, world=world, simulated=_link(attempt))


async def _source(store: Store, attempt: Attempt) -> Source:
    assert attempt.exercise
    world, seed = attempt.exercise.world(attempt.word), attempt.exercise.seed(attempt.word)
    content = await store.call("Drawing the data", "learn_csv", world, seed, 0, True)
    name = "-".join(["exercise", *re.findall(r"\w+", attempt.word)]) + ".csv"
    credit = f"Simulated for an exercise, from the word “{attempt.word}”. Give your answer under Learn."
    return _revealed(Source(name, content, credit, truth_of=("y", "d")), attempt)


async def linked_source(store: Store, link: str) -> Source:
    """The data that a `Source.simulated` describes. An exercise's come with the exercise, to return to."""
    state, parts = learning(store), dict(parse_qsl(link, keep_blank_values=True))
    if "task" not in parts:
        return await data_sets.source_of(store, Setup().read(parts))
    state.use("exercise", Attempt().read(parts))
    state.page = "exercise"
    return await _source(store, state.of("exercise", Attempt))


def _attempt(store: Store) -> Attempt:
    state = learning(store)
    if "word" in state.rejected:
        state.check_typed()
    return state.of("exercise", Attempt)


async def download(store: Store) -> None:
    with learning(store).refusing():
        data_sets.save(store, await _source(store, _attempt(store)))


async def open_in_workbench(store: Store) -> None:
    """Data that are open already keep the student's work."""
    with learning(store).refusing():
        source = await _source(store, _attempt(store))
        if source == store.source:
            store.go("analysis")
        else:
            await open_source(store, source, _FIRST_ANALYSIS)


async def commit(store: Store) -> None:
    state = learning(store)
    with state.refusing():
        state.check_typed()
        attempt = state.of("exercise", Attempt)
        assert attempt.exercise
        truth = attempt.exercise.truth(attempt.word)
        if attempt.answer is None:
            raise SettingError("Type your answer first, as a number.")
        committed = replace(attempt, is_committed=True)
        state.use("exercise", committed)
        if store.source and store.source.simulated == _link(attempt):
            store.source = _revealed(store.source, committed)
        store.page.announce(f"The truth is {truth:g}. You answered {attempt.answer:g}.")
        store.show(".verdict")
    await take_review(store)


async def take_review(store: Store) -> None:
    """Of a committed answer, unless it is on screen already."""
    state = learning(store)
    attempt = state.of("exercise", Attempt)
    if attempt.is_committed and state.looks.get("exercise", [None])[0] != attempt:
        arguments = attempt.exercise, attempt.word, attempt.answer
        exhibit = await store.call("Analysing your data", "learn_review", *arguments)
        state.looks = state.looks | {"exercise": (attempt, exhibit)}
