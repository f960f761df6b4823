"""Runs the functions of `orthofit_app.engine` for the interface."""

import asyncio
import inspect
from collections.abc import Callable, Generator
from functools import partial
from typing import Any

from pyodide.ffi import JsException

from orthofit.errors import DataError
from orthofit_app import engine
from orthofit_app.runtime import channel, reporting, wheels
from orthofit_app.runtime.driver import drive
from orthofit_app.runtime.messages import Asset, PickedFile, portable
from orthofit_app.runtime.pool import Pool

REST_SECONDS = 60.0
"""With no call and no sign of a person for this long, the pool ends and gives its memory back."""
_QUIET_SECONDS = 0.3

pool = Pool(channel.startup()["cores"])
_calls: dict[int, asyncio.Task[None]] = {}
_tending: asyncio.Task[None] | None = None
"""Looks after the pool, from the end of the first call."""


def start() -> None:
    channel.handlers.update(call=_begin, cancel=_cancel, ping=lambda *_: channel.send("ui", "pong", 0))
    channel.handlers["use"] = lambda: _keep_pool() if _tending else None


def _begin(number: int, parcel: channel.Parcel) -> None:
    _calls[number] = channel.spawn(_answer(number, parcel))
    _calls[number].add_done_callback(lambda _: _end(number))


def _end(number: int) -> None:
    del _calls[number]
    _keep_pool()


def _keep_pool() -> None:
    """The pool starts while the person reads an answer, or comes back, and decides what to run."""
    global _tending
    if _calls:
        return  # The work may have ended workers to make room, and the last call to end comes here again.
    if _tending:
        _tending.cancel()
    pool.warm_up()
    _tending = channel.spawn(_tend_pool())


async def _tend_pool() -> None:
    await pool.started()
    await asyncio.sleep(_QUIET_SECONDS)
    if not _calls:
        pool.rehearse()
    await asyncio.sleep(REST_SECONDS)
    if not _calls:
        pool.stop_idle()


def _cancel(number: int, _: channel.Parcel) -> None:
    if number in _calls:
        _calls[number].cancel()


async def _answer(number: int, parcel: channel.Parcel) -> None:
    def reply(kind: str, value: object = None) -> None:
        channel.send("ui", kind, number, value)

    on_progress = reporting.throttled(lambda share, label: reply("progress", (share, label)))
    reporting.listeners.set((on_progress, partial(reply, "partial")))
    try:
        name, arguments, keywords = channel.unwrap(parcel)
        arguments = [await _resolved(argument) for argument in arguments]
        keywords = {key: await _resolved(argument) for key, argument in keywords.items()}
        reply("result", await _run(partial(getattr(engine, name), *arguments, **keywords)))
    except MemoryError:
        # WebAssembly memory never shrinks: only a new worker gives it back.
        reply("exhausted")
    except Exception as error:
        reply("failure", portable(error))


async def _run(function: Callable[[], Any]) -> Any:
    while True:
        await wheels.settled()
        try:
            outcome = function()
            if isinstance(outcome, Generator):
                return await drive(outcome, pool)
            return await outcome if inspect.isawaitable(outcome) else outcome
        except ModuleNotFoundError as missing:
            if not await wheels.install(missing.name):
                raise


async def _resolved(argument: object) -> object:
    request: tuple[str, int | str]
    if isinstance(argument, PickedFile):
        request, advice = ("pickedFile", argument.handle), "It may have changed or moved: open it again."
    elif isinstance(argument, Asset):
        request, advice = ("asset", argument.name), "Check the connection and reload the page."
    else:
        return argument
    try:
        return await channel.ask_page_for_bytes(*request)
    except JsException as error:
        raise DataError(f"'{argument.name}' could not be read. {advice}") from error
