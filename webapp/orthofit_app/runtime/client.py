"""Calling the engine from the interface."""

import asyncio
import itertools
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from orthofit.work import Progress, ignore
from orthofit_app.runtime import channel
from orthofit_app.runtime.messages import CRASHED, OUT_OF_MEMORY, CallCancelled, WorkerLostError

CANCEL_PATIENCE = 0.9
"""Seconds that a busy engine has to notice a cancellation before it is replaced."""


@dataclass(frozen=True)
class _Call:
    answer: asyncio.Future[Any]
    on_progress: Progress
    on_partial: Callable[[Any], object]
    restores: bool


_numbers = itertools.count()
_calls: dict[int, _Call] = {}
_unacknowledged: set[int] = set()
_restorers: list[Callable[[], Awaitable[object]]] = []
_restorations: set[asyncio.Task[None]] = set()
_restoring = ContextVar("restoring", default=False)
_held_back: set[asyncio.Future[Any]] = set()


async def call(
    name: str,
    /,
    *arguments: object,
    on_progress: Progress = ignore,
    on_partial: Callable[[Any], object] = ignore,
    **keywords: object,
) -> Any:
    """Run `orthofit_app.engine.NAME(*arguments, **keywords)` in the engine worker."""
    answer = asyncio.get_running_loop().create_future()
    if not _restoring.get():
        await _wait_for_restoration(answer)
    number = next(_numbers)
    try:
        if not answer.done():
            _calls[number] = _Call(answer, on_progress, on_partial, _restoring.get())
            channel.send("engine", "call", number, (name, arguments, keywords))
        return await answer
    except asyncio.CancelledError:
        channel.send("engine", "cancel", number)
        raise
    finally:
        _calls.pop(number, None)


async def _wait_for_restoration(answer: asyncio.Future[Any]) -> None:
    _held_back.add(answer)
    try:
        while _restorations and not answer.done():
            await asyncio.wait([answer, *_restorations], return_when=asyncio.FIRST_COMPLETED)
    finally:
        _held_back.discard(answer)


def cancel() -> None:
    """Make every unanswered call raise `CallCancelled` now, and stop its work within a second."""
    for answer in _held_back:
        _fail(answer, CallCancelled())
    for number, pending in _calls.items():
        if not pending.restores and not pending.answer.done():
            _fail(pending.answer, CallCancelled())
            _unacknowledged.add(number)
            channel.send("engine", "cancel", number)
            asyncio.get_running_loop().call_later(CANCEL_PATIENCE, _insist, number)


def on_restart(restore: Callable[[], Awaitable[object]]) -> None:
    """Await `restore` whenever the engine has been replaced by an empty one. Other calls wait for it."""
    _restorers.append(restore)


def _insist(number: int) -> None:
    if number in _unacknowledged:
        _replace_engine(CallCancelled())


def _replace_engine(error: Exception) -> None:
    channel.tell_page("replaceEngine")
    _unacknowledged.clear()
    for pending in _calls.values():
        _fail(pending.answer, error)
    # If restoring is what brought the engine down, doing it again would never end.
    if not _restorations:
        restoration = channel.spawn(_restore())
        _restorations.add(restoration)
        restoration.add_done_callback(_restorations.discard)


async def _restore() -> None:
    _restoring.set(True)
    for restore in _restorers:
        await restore()


def _fail(answer: asyncio.Future[Any], error: Exception) -> None:
    if not answer.done():
        answer.set_exception(error)


def _listen(kind: str, react: Callable[[_Call, Any], object]) -> None:
    def handle(number: int, parcel: channel.Parcel) -> None:
        pending = _calls.get(number)
        if pending and not pending.answer.done():
            try:
                react(pending, channel.unwrap(parcel))
            except Exception as error:
                _fail(pending.answer, error)
                channel.send("engine", "cancel", number)

    channel.handlers[kind] = handle


_listen("result", lambda pending, value: pending.answer.set_result(value))
_listen("failure", lambda pending, error: _fail(pending.answer, error))
_listen("progress", lambda pending, report: pending.on_progress(*report))
_listen("partial", lambda pending, value: pending.on_partial(value))
channel.handlers["cancelled"] = lambda number, _: _unacknowledged.discard(number)
channel.handlers["exhausted"] = lambda *_: _replace_engine(WorkerLostError(OUT_OF_MEMORY))
channel.handlers["died"] = lambda _: _replace_engine(WorkerLostError(CRASHED))
