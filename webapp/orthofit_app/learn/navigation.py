"""Moving between the section's pages, each of which has an address."""

from dataclasses import replace

from orthofit.errors import SettingError, quoted
from orthofit.lab import LESSONS
from orthofit_app.learn.exercises import being_set, take_review
from orthofit_app.learn.running import warm_up
from orthofit_app.learn.settings import Attempt, Setup
from orthofit_app.learn.state import USUAL, learning
from orthofit_app.learn.stepper import take_steps
from orthofit_app.state.store import Store

_PAGES = {str(number): key for number, key in enumerate(LESSONS, 1)} | {key: key for key in USUAL}


def opened(store: Store, parts: dict[str, str], is_own: bool = False) -> None:
    """No parts lead back to where the person was. No link starts a simulation."""
    state = learning(store)
    if not state.is_warm:
        state.is_warm = True
        store.spawn(warm_up(store))
    asked = (parts.get("lesson") or parts.get("learn") or "home") if parts else state.page
    if asked not in _PAGES:
        state.page = "home"
        raise SettingError(f"There is no lesson '{asked[:40]}'. The lessons are {quoted(LESSONS, most=20)}.")
    page, usual = _PAGES[asked], USUAL[_PAGES[asked]]
    if page == "exercise":
        state.page = "home"  # Until there is an exercise to show.
        if "task" in parts or not state.of(page, Attempt).exercise:
            state.use(page, usual.read(parts))
    # As in the workbench, Back and Forward change no setting.
    elif (settings := _settings_in(page, parts)) and not (is_own and page in state.chosen):
        state.page = page
        state.use(page, usual.read(settings))
    go(store, page)


def _settings_in(page: str, parts: dict[str, str]) -> dict[str, str]:
    """A lesson's words are about its own design, so its address chooses only the data."""
    if page in LESSONS:
        return {name: text for name, text in parts.items() if name in ("seed", "data_set")}
    return {name: text for name, text in parts.items() if name not in ("learn", "example", "simulated", "analysis")}


def go(store: Store, page: str) -> None:
    state = learning(store)
    state.page, state.rejected = page, {}
    store.dismiss()
    store.show(".learn-tabs")
    if page == "stepper":
        store.act(take_steps, store)
    elif page == "exercise":
        store.act(take_review, store)


def try_in_lab(store: Store, as_suggested: bool = False) -> None:
    """Start from the open lesson's settings and picture."""
    state = learning(store)
    changes = LESSONS[state.page].suggested if as_suggested else {}
    state.use("lab", state.setup.changed(origin=state.page, **changes))
    state.runs = state.runs | {"lab": state.runs[state.page]}
    go(store, "lab")


def set_as_exercise(store: Store) -> None:
    """Start from the open page's design."""
    state = learning(store)
    state.use("teach", replace(state.of("teach", Setup), experiment=state.setup.experiment))
    go(store, "teach")


def try_exercise(store: Store) -> None:
    """The one that is being set, as a student sees it."""
    with learning(store).refusing():
        learning(store).use("exercise", Attempt(being_set(store)))
        go(store, "exercise")
