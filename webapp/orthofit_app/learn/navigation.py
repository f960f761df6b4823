"""Moving between the section's pages, each of which has an address."""

from orthofit.errors import SettingError, quoted
from orthofit.lab import LESSONS
from orthofit_app.learn import links
from orthofit_app.learn.links import Setup
from orthofit_app.learn.running import warm_up
from orthofit_app.learn.state import learning
from orthofit_app.learn.stepper import take_steps
from orthofit_app.state.store import Store

SECTIONS = {"home": "Lessons", "stepper": "Step through", "lab": "Lab", "planted": "Test on my data"}


def opened(store: Store, fragment: dict[str, str]) -> None:
    """An empty fragment goes back to where the person was. No link starts a simulation."""
    if store.learning is None:
        store.spawn(warm_up(store))
    state = learning(store)
    pages = {str(number): key for number, key in enumerate(LESSONS, 1)} | {key: key for key in (*SECTIONS, *LESSONS)}
    asked = (fragment.get("lesson") or fragment.get("learn") or "home") if fragment else state.page
    if asked not in pages:
        state.page = "home"
        raise SettingError(f"There is no lesson '{asked[:40]}'. The lessons are {quoted(LESSONS, most=10)}.")
    if asked == "lab" and len(fragment) > 1:
        state.page = asked
        if (setup := links.changed(Setup(), fragment)) != state.lab:
            state.lab, state.preset = setup, ""
    go(store, pages[asked])


def go(store: Store, page: str) -> None:
    learning(store).page = page
    store.dismiss()
    store.show(".learn-tabs")
    if page == "stepper":
        store.act(take_steps, store)


def try_in_lab(store: Store) -> None:
    """Start from the open lesson's settings and picture."""
    state = learning(store)
    state.preset, state.lab, state.runs = state.page, state.setup, state.runs | {"lab": state.runs[state.page]}
    go(store, "lab")
