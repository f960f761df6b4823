"""One simulated data set: opened in the workbench, downloaded, recognised again, or looked at closely."""

import re
from dataclasses import replace
from urllib.parse import urlencode

from orthofit.errors import SettingError
from orthofit.lab import LESSONS
from orthofit_app.learn.settings import Setup, lesson_setup
from orthofit_app.learn.state import learning
from orthofit_app.state.opening import open_source
from orthofit_app.state.store import Store
from orthofit_app.values import Source

EXTRAS = (
    "It has three columns that an analyst could not have or should not use: hidden (an unseen trait), later (a bad "
    "control) and true_effect."
)


async def take_look(store: Store, page: str, setup: Setup, key: str) -> None:
    state, number = learning(store), setup.data_set
    exhibit = await store.call("Looking at one data set", "learn_look", key, setup.experiment, setup.seed, number - 1)
    titled = replace(exhibit, title=f"{exhibit.title} (data set {number})")
    state.looks = state.looks | {page: (setup.arguments, titled)}


async def look_closer(store: Store, key: str) -> None:
    state = learning(store)
    with state.refusing():
        state.check_typed()
        await take_look(store, state.page, state.setup, key)
        store.show(".look")


def _file_name(setup: Setup) -> str:
    """It says enough to draw the data again."""
    lesson = next((key for key, each in LESSONS.items() if each.experiment.design == setup.design), None)
    design = {} if lesson else setup.changed(seed=0, data_set=1).data_parts()
    pairs = (f"{name}={text}" for name, text in (design | {"seed": setup.seed, "set": setup.data_set}).items())
    return f"{'-'.join(['simulated', lesson or 'lab', *pairs])}.csv"


async def source_of(store: Store, setup: Setup) -> Source:
    content = await store.call("Drawing the data", "learn_csv", setup.design, setup.seed, setup.data_set - 1)
    credit = f"Simulated data set {setup.data_set} of seed {setup.seed}. {EXTRAS}"
    link = urlencode({"design": setup.design.key} | setup.data_parts())
    return Source(_file_name(setup), content, credit, truth_of=("y", "d"), world=setup.design, simulated=link)


async def recognised(store: Store, source: Source, digest: str) -> Source:
    """A person's file with its truth, if it is a download from here that has not been changed."""
    stem = source.name.removeprefix("simulated-")
    parts = dict(re.findall(r"([a-z]+)=(-?\d+(?:\.\d+)?|[a-z]+)", stem))
    usual = next((lesson_setup(key) for key in LESSONS if stem.startswith(f"{key}-")), Setup())
    try:
        drawn = await source_of(store, usual.read(parts | {"data_set": parts.get("set", "")}))
    except SettingError:
        return source
    if digest != await store.call("Opening", "digest", drawn.content):
        return source
    return replace(drawn, name=source.name, content=source.content, simulated="")


def save(store: Store, source: Source) -> None:
    assert isinstance(source.content, bytes)
    store.page.download(source.content, source.name, "text/csv")


async def download(store: Store) -> None:
    state = learning(store)
    with state.refusing():
        state.check_typed()
        save(store, await source_of(store, state.setup))


async def open_in_workbench(store: Store) -> None:
    """With the design's sound analysis, which gives the same number as it did in the simulation."""
    state = learning(store)
    setup = state.setup
    with state.refusing():
        state.check_typed()
        await open_source(store, await source_of(store, setup), setup.experiment.analysis)
