"""Moving between the section's pages, each of which has an address."""

from typing import TYPE_CHECKING
from urllib.parse import urlencode

from orthofit.errors import SettingError, quoted
from orthofit.lab import LESSONS
from orthofit_app.learn import links
from orthofit_app.learn.running import warm_up
from orthofit_app.learn.state import Setup, learning
from orthofit_app.learn.stepper import take_steps
from orthofit_app.state.actions import action
from orthofit_app.state.store import Store

if TYPE_CHECKING:
    from orthofit_app.runtime.page import Action

SECTIONS = {"home": "Lessons", "stepper": "Step through", "lab": "Lab", "planted": "Test on my data"}


def fragment_of(store: Store) -> str:
    state = learning(store)
    if state.page in LESSONS:
        return f"lesson={state.page}"
    usual = links.written(Setup())
    changes = {name: text for name, text in links.written(state.lab).items() if text != usual[name]}
    return (
        "learn"
        if state.page == "home"
        else urlencode({"learn": state.page, **(changes if state.page == "lab" else {})})
    )


async def opened(store: Store, fragment: dict[str, str]) -> None:
    """An empty fragment goes back to where the person was. No link starts a simulation."""
    state = learning(store)
    store.spawn(warm_up(store))
    pages = {str(number): key for number, key in enumerate(LESSONS, 1)} | {key: key for key in (*SECTIONS, *LESSONS)}
    asked = (fragment.get("lesson") or fragment.get("learn") or "home") if fragment else state.page
    if asked not in pages:
        state.page = "home"
        raise SettingError(f"There is no lesson '{asked[:40]}'. The lessons are {quoted(LESSONS, most=10)}.")
    if fragment and asked == "lab":
        state.page, state.preset, state.lab = asked, "", links.changed(Setup(), fragment)
    await go(store, pages[asked])


async def go(store: Store, page: str) -> None:
    learning(store).page = page
    store.page.set_fragment(fragment_of(store))
    store.dismiss()
    await store.show("#learn-top")
    if page == "stepper":
        await take_steps(store)


@action("learn.go")
async def choose_page(store: Store, event: "Action") -> None:
    await go(store, event.value)


@action("learn.link")
async def copy_link(store: Store, _: "Action") -> None:
    store.page.set_fragment(fragment_of(store))
    copied = await store.page.copy(f"{store.page.address()}#{fragment_of(store)}")
    store.say("Copied the link." if copied else "The browser did not allow copying. The link is in the address bar.")
