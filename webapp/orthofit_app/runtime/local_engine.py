"""The engine in a thread of this process, with the functions of `client`. For development under `panel serve`."""

import asyncio
import contextvars
import threading
from collections.abc import Awaitable, Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from orthofit.work import Progress, complete, ignore
from orthofit_app import engine
from orthofit_app.runtime import reporting
from orthofit_app.runtime.messages import Asset, CallCancelled, PickedFile, portable
from orthofit_app.site.assets import example_files


class LocalEngine:
    def __init__(self, read_file: Callable[[PickedFile], Awaitable[bytes | None]]) -> None:
        self._read_file = read_file
        self._thread = ThreadPoolExecutor(1)
        self._stops: set[threading.Event] = set()

    async def call(
        self,
        name: str,
        /,
        *arguments: object,
        on_progress: Progress = ignore,
        on_partial: Callable[..., object] = ignore,
    ) -> Any:
        loop, stop = asyncio.get_running_loop(), threading.Event()
        context = contextvars.copy_context()  # Panel finds the session's document through it.

        @reporting.throttled
        def tell(share: float, label: str) -> None:
            loop.call_soon_threadsafe(on_progress, share, label, context=context)

        def progress(share: float, label: str) -> None:
            if stop.is_set():
                raise CallCancelled
            tell(share, label)

        def emit(value: object) -> None:
            loop.call_soon_threadsafe(on_partial, value, context=context)

        def run() -> Any:
            reporting.listeners.set((progress, emit))
            try:
                outcome = getattr(engine, name)(*resolved)
                return complete(outcome, progress=progress) if isinstance(outcome, Generator) else outcome
            except CallCancelled:
                raise
            except Exception as error:
                raise portable(error) from None

        resolved = [await self._resolved(argument) for argument in arguments]
        self._stops.add(stop)
        try:
            return await loop.run_in_executor(self._thread, run)
        finally:
            stop.set()
            self._stops.remove(stop)

    async def _resolved(self, argument: object) -> object:
        if isinstance(argument, Asset):
            return example_files()[argument.name]
        return await self._read_file(argument) if isinstance(argument, PickedFile) else argument

    def cancel(self) -> None:
        for stop in self._stops:
            stop.set()

    def on_restart(self, restore: object) -> None:
        """This engine is never replaced."""
