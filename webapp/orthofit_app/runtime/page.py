"""What the interface can ask of the browser, and hear from it."""

import asyncio
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

from orthofit_app.runtime import channel
from orthofit_app.runtime.messages import PickedFile

State: TypeAlias = Literal["loading", "ready", "busy", "done", "error"]
Theme: TypeAlias = Literal["auto", "light", "dark"]


@dataclass(frozen=True)
class Action:
    """A click on, or a change to, an element with `data-action`."""

    name: str
    value: str
    """The element's `data-value`."""
    entry: str | bool | list[str] | None
    """What a form control now holds: its text, whether it is ticked, or a multiple select's choices."""
    shift: bool


_current = channel.startup()


def set_state(state: State) -> None:
    channel.tell_page("setState", state)


def announce(text: str) -> None:
    """Have screen readers say this."""
    channel.tell_page("announce", text)


def reveal(selector: str) -> None:
    """Scroll to the first element that matches, in any pane, and give it the focus."""
    channel.tell_page("reveal", selector)


def scroll_to_top() -> None:
    channel.tell_page("scrollToTop")


def download(content: bytes | str, filename: str, mime: str) -> None:
    channel.tell_page("download", content, filename, mime)


async def download_png(svg: str, filename: str, scale: float = 2) -> None:
    """Save an SVG picture, which must carry its own styles, as a PNG on white."""
    await channel.ask_page("downloadPng", svg, filename, scale)


async def copy(text: str, html: str | None = None) -> bool:
    """Put text, and perhaps its formatted form, on the clipboard. False if the browser refuses."""
    return await channel.ask_page("copy", text, html)


def address() -> str:
    """The page's address without its fragment."""
    return _current["address"]


def fragment() -> str:
    """The address after "#", still percent-encoded."""
    return _current["fragment"]


def set_fragment(text: str) -> None:
    """Change the fragment, with no history entry and no call to `on_fragment`'s handler."""
    _current["fragment"] = text
    channel.tell_page("setFragment", text)


def theme() -> Theme:
    return _current["theme"]


def set_theme(choice: Theme) -> None:
    """Set `data-theme` on the root element, and remember it."""
    _current["theme"] = choice
    channel.tell_page("setTheme", choice)


async def get_setting(key: str) -> str | None:
    """Text from localStorage."""
    return await channel.ask_page("getSetting", key)


def set_setting(key: str, text: str | None) -> None:
    """Keep text in localStorage if the browser allows it. None deletes."""
    channel.tell_page("setSetting", key, text)


async def store(key: str, content: bytes | PickedFile) -> bool:
    """Keep bytes or a file in IndexedDB. False if the browser refuses."""
    return await channel.ask_page("store", key, content.handle if isinstance(content, PickedFile) else content)


async def stored_bytes(key: str) -> bytes | None:
    return await channel.ask_page_for_bytes("stored", key)


async def stored_file(key: str) -> PickedFile | None:
    """A stored file, as if it had just been dropped again."""
    description = await channel.ask_page("storedFile", key)
    return PickedFile(**json.loads(description)) if description else None


async def forget(key: str) -> None:
    """Delete from IndexedDB."""
    await channel.ask_page("forget", key)


def on_file(handler: Callable[[PickedFile], object]) -> None:
    """Hear of each file that is dropped or chosen. Like the other handlers, it may be async."""
    channel.handlers["file"] = lambda description: handler(PickedFile(**json.loads(description)))


def on_action(handler: Callable[[Action], object]) -> None:
    async def confirm() -> None:
        # By now the handler has had its first turn, and so has any drawing that it scheduled.
        await asyncio.sleep(0)
        channel.tell_page("actionAnswered")

    def heard(description: str) -> None:
        try:
            channel.run_handler(handler, Action(**json.loads(description)))
        finally:
            channel.spawn(confirm())

    channel.handlers["action"] = heard


def on_fragment(handler: Callable[[str], object]) -> None:
    """Hear when the person changes the fragment."""

    def changed(text: str) -> object:
        _current["fragment"] = text
        return handler(text)

    channel.handlers["fragment"] = changed


on_fragment(lambda _: None)
