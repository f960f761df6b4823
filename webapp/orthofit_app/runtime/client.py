"""Calling the engine from the interface."""

import asyncio
import itertools
from collections.abc import Awaitable, Callable, Coroutine
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from orthofit.work import Progress, ignore
from orthofit_app.runtime import channel
from orthofit_app.runtime.messages import CRASHED, OUT_OF_MEMORY, CallCancelled, WorkerLostError

CANCEL_PATIENCE = 0.9
"""Seconds that a busy engine has to notice a cancellation before it is replaced."""


@dataclass
class _Call:
    answer: asyncio.Future[Any]
    on_progress: Progress
    on_partial: Callable[[Any], object]
    restores: bool
    sent: bool = False

    def fail(self, error: Exception) -> None:
        if not self.answer.done():
            self.answer.set_exception(error)


_numbers = itertools.count()
_calls: dict[int, _Call] = {}
_restorers: list[Callable[[], Awaitable[object]]] = []
_restoring = ContextVar("restoring", default=False)
_responsive = asyncio.Event()
_recoveries: set[asyncio.Task[None]] = set()
"""While there are any, the engine is in doubt or being restored, and ordinary calls wait."""


async def call(
    name: str,
    /,
    *arguments: object,
    on_progress: Progress = ignore,
    on_partial: Callable[[Any], object] = ignore,
    **keywords: object,
) -> Any:
    """Run `orthofit_app.engine.NAME(*arguments, **keywords)` in the engine worker."""
    number, answer = next(_numbers), asyncio.get_running_loop().create_future()
    pending = _calls[number] = _Call(answer, on_progress, on_partial, _restoring.get())
    try:
        while _recoveries and not pending.restores and not answer.done():
            await asyncio.wait([answer, *_recoveries], return_when=asyncio.FIRST_COMPLETED)
        if not answer.done():
            channel.send("engine", "call", number, (name, arguments, keywords))
            pending.sent = True
        return await answer
    except asyncio.CancelledError:
        channel.send("engine", "cancel", number)
        raise
    finally:
        del _calls[number]


def cancel() -> None:
    """Make every unanswered call raise `CallCancelled` now, and stop its work within a second."""
    stopped = {number: each for number, each in _calls.items() if not each.restores and not each.answer.done()}
    for number, pending in stopped.items():
        pending.fail(CallCancelled())
        channel.send("engine", "cancel", number)
    if any(pending.sent for pending in stopped.values()):
        _responsive.clear()
        channel.send("engine", "ping", 0)
        _recover(_replace_if_stuck())


def on_restart(restore: Callable[[], Awaitable[object]]) -> None:
    """Await `restore` whenever the engine has been replaced by an empty one. Other calls wait for it."""
    _restorers.append(restore)


def _recover(recovery: Coroutine[Any, Any, None]) -> None:
    task = channel.spawn(recovery)
    _recoveries.add(task)
    task.add_done_callback(_recoveries.discard)


async def _replace_if_stuck() -> None:
    try:
        await asyncio.wait_for(_responsive.wait(), CANCEL_PATIENCE)
    except TimeoutError:
        _replace_engine(CallCancelled())


def _replace_engine(error: Exception) -> None:
    channel.tell_page("replaceEngine")
    _responsive.set()
    lost = [pending for pending in _calls.values() if pending.sent]
    for pending in lost:
        pending.fail(error)
    # If restoring is what brought the engine down, doing it again would never end.
    if not any(pending.restores for pending in lost):
        _recover(_restore())


async def _restore() -> None:
    _restoring.set(True)
    for restore in _restorers:
        await restore()


def _listen(kind: str, react: Callable[[_Call, Any], object]) -> None:
    def handle(number: int, parcel: channel.Parcel) -> None:
        pending = _calls.get(number)
        if pending and not pending.answer.done():
            try:
                react(pending, channel.unwrap(parcel))
            except Exception as error:
                pending.fail(error)
                channel.send("engine", "cancel", number)

    channel.handlers[kind] = handle


_listen("result", lambda pending, value: pending.answer.set_result(value))
_listen("failure", _Call.fail)
_listen("progress", lambda pending, report: pending.on_progress(*report))
_listen("partial", lambda pending, value: pending.on_partial(value))
channel.handlers.update(
    pong=lambda *_: _responsive.set(),
    exhausted=lambda *_: _replace_engine(WorkerLostError(OUT_OF_MEMORY)),
    died=lambda _: _replace_engine(WorkerLostError(CRASHED)),
)
