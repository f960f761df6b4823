"""What the interface can ask of the browser, and hear from it. The other half is public/js/services.js."""

import json
from collections.abc import Callable
from typing import Any, Protocol

from orthofit_app.runtime.messages import PickedFile


class Link(Protocol):
    """The way to the browser's window: `channel` in the site, and `Bridge` under `panel serve`."""

    handlers: dict[str, Callable[..., object]]

    def tell_page(self, service: str, *arguments: object) -> None: ...

    async def ask_page(self, service: str, *arguments: object) -> Any: ...

    async def ask_page_for_bytes(self, service: str, *arguments: object) -> bytes | None: ...

    def startup(self) -> dict[str, Any]: ...


class Page:
    def __init__(self, link: Link) -> None:
        self._link, self._facts = link, link.startup()
        self.on_fragment(lambda *_: None)

    def set_state(self, state: str) -> None:
        """Set `data-state` on the root element: loading, ready, busy, done or error."""
        if state != self._facts.get("state"):
            self._facts["state"] = state
            self._link.tell_page("setState", state)

    def announce(self, text: str) -> None:
        """Have screen readers say this."""
        self._link.tell_page("announce", text)

    def reveal(self, selector: str) -> None:
        """Scroll to the first element in view that matches, in any component, and give it the focus."""
        self._link.tell_page("reveal", selector)

    def scroll_to_top(self) -> None:
        self._link.tell_page("scrollToTop")

    def download(self, content: bytes | str, filename: str, mime: str) -> None:
        self._link.tell_page("download", content, filename, mime)

    async def download_png(self, svg: str, filename: str, scale: float = 2) -> None:
        """Save an SVG picture, which must carry its own styles, as a PNG on white."""
        await self._link.ask_page("downloadPng", svg, filename, scale)

    async def copy(self, text: str, html: str | None = None) -> bool:
        """Put text, and perhaps its formatted form, on the clipboard. False if the browser refuses."""
        return await self._link.ask_page("copy", text, html)

    def width(self) -> int:
        """Of the window when the page was opened, in pixels."""
        return self._facts["width"]

    def address(self) -> str:
        """The page's address without its fragment."""
        return self._facts["address"]

    def fragment(self) -> str:
        """The address after "#", still percent-encoded."""
        return self._facts["fragment"]

    def set_fragment(self, text: str, as_new_entry: bool = False) -> None:
        """Change the fragment, with no call to `on_fragment`'s handler. Back undoes it if it is a new entry."""
        self._facts["fragment"] = text
        self._link.tell_page("setFragment", text, as_new_entry)

    def theme(self) -> str:
        return self._facts["theme"]

    def set_theme(self, choice: str) -> None:
        """Set `data-theme` on the root element to auto, light or dark, and remember it."""
        self._facts["theme"] = choice
        self._link.tell_page("setTheme", choice)

    async def get_setting(self, key: str) -> str | None:
        """Text from localStorage."""
        return await self._link.ask_page("getSetting", key)

    async def set_setting(self, key: str, text: str | None) -> bool:
        """Keep text in localStorage. None deletes. False if the browser refuses."""
        return await self._link.ask_page("setSetting", key, text)

    async def store(self, key: str, content: bytes | PickedFile) -> bool:
        """Keep bytes or a file in IndexedDB. False if the browser refuses."""
        return await self._link.ask_page("store", key, content.handle if isinstance(content, PickedFile) else content)

    async def stored_bytes(self, key: str) -> bytes | None:
        return await self._link.ask_page_for_bytes("stored", key)

    async def stored_file(self, key: str) -> PickedFile | None:
        """A stored file, as if it had just been dropped again."""
        description = await self._link.ask_page("storedFile", key)
        return PickedFile(**json.loads(description)) if description else None

    async def forget(self, key: str) -> None:
        """Delete from IndexedDB."""
        await self._link.ask_page("forget", key)

    def on_file(self, handler: Callable[[PickedFile], object]) -> None:
        """Hear of each file that is dropped, pasted or chosen. Like the other handlers, it may be async."""
        self._link.handlers["file"] = lambda description: handler(PickedFile(**json.loads(description)))

    def on_undo(self, handler: Callable[[bool], object]) -> None:
        """Hear of the keys for undo, and (with True) of those for redo."""
        self._link.handlers["undo"] = handler

    def on_fragment(self, handler: Callable[[str, bool], object]) -> None:
        """Hear of each new fragment, and whether Back or Forward led to one that the app wrote itself."""

        def changed(text: str, is_own: bool) -> object:
            self._facts["fragment"] = text
            return handler(text, is_own)

        self._link.handlers["fragment"] = changed
