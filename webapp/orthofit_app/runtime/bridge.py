"""Under `panel serve` there is no shell around the app, so this unseen component supplies the page's services."""

import asyncio
import base64
import itertools
from collections.abc import Callable
from typing import Any

from panel.custom import JSComponent

from orthofit_app.runtime.messages import PickedFile
from orthofit_app.site.shell import public_text, shell_css

_SHARED = ("storage", "services", "interaction")


class Bridge(JSComponent):  # type: ignore[misc]
    """A `page.Link` over Bokeh's websocket. Bytes travel as base64."""

    _esm = public_text("js/bridge.js").replace("SHARED_SCRIPTS;", "\n".join(public_text(f"js/{n}.js") for n in _SHARED))

    def __init__(self) -> None:
        super().__init__(margin=0)
        self.handlers: dict[str, Callable[..., object]] = {}
        self._facts: dict[str, Any] = {}
        self._numbers = itertools.count(1)
        self._questions: dict[int, asyncio.Future[Any]] = {}
        self.on_msg(self._hear)

    async def _hear(self, event: Any) -> None:
        """Async, so that Panel runs it on the event loop and not in a thread."""
        kind, *arguments = event.data
        if kind == "answer":
            self._questions.pop(arguments[0]).set_result(arguments[1])
        elif kind == "connected":
            self._facts = arguments[0]
            self.tell_page("addStyles", shell_css())
            self.handlers[kind]()
        elif kind in self.handlers:
            self.handlers[kind](*arguments)

    def startup(self) -> dict[str, Any]:
        return self._facts

    def tell_page(self, service: str, *arguments: object, number: int = 0) -> None:
        plain = [{"base64": base64.b64encode(each).decode()} if isinstance(each, bytes) else each for each in arguments]
        self._send_msg([service, plain, number])

    async def ask_page(self, service: str, *arguments: object) -> Any:
        number = next(self._numbers)
        answer = self._questions[number] = asyncio.get_running_loop().create_future()
        self.tell_page(service, *arguments, number=number)
        return await answer

    async def ask_page_for_bytes(self, service: str, *arguments: object) -> bytes | None:
        answer = await self.ask_page(service, *arguments)
        return None if answer is None else base64.b64decode(answer)

    async def files(self, file: PickedFile) -> bytes | None:
        return await self.ask_page_for_bytes("pickedFile", file.handle)
