"""Messages to and from the page and other workers, through public/js/worker.js."""

import asyncio
import json
import pickle
from collections.abc import Callable, Coroutine
from typing import Any, TypeAlias

import js
from pyodide.ffi import to_js

Parcel: TypeAlias = Any
"""A pickled value that has arrived but is still in JavaScript's memory."""

handlers: dict[str, Callable[..., object]] = {}
"""By kind of message. A worker's message gives (topic, parcel); the page's gives its own arguments."""

_running: set[asyncio.Task[Any]] = set()


def receive(kind: str, *arguments: Any) -> None:
    if kind in handlers:
        run_handler(handlers[kind], *arguments)


def run_handler(handler: Callable[..., object], *arguments: Any) -> None:
    """Call a plain function, or start an async one."""
    outcome = handler(*arguments)
    if isinstance(outcome, Coroutine):
        spawn(outcome)


def spawn(coroutine: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
    """Start a task and keep it alive. An exception that it does not catch goes to the console."""
    task = asyncio.ensure_future(coroutine)
    _running.add(task)
    task.add_done_callback(_running.discard)
    return task


def send(worker: str, kind: str, topic: int, value: object = None) -> None:
    """Send a value. Arrays travel beside the pickle, which saves a copy at each end."""
    buffers: list[pickle.PickleBuffer] = []
    head = pickle.dumps(value, protocol=5, buffer_callback=buffers.append)
    js.sendToWorker(worker, kind, topic, to_js([head, *(buffer.raw() for buffer in buffers)]))


def unwrap(parcel: Parcel) -> Any:
    head, *buffers = (_copy_in(part) for part in parcel)
    return pickle.loads(head, buffers=buffers)


def _copy_in(part: Any) -> bytearray:
    content = bytearray(part.byteLength)
    part.assign_to(content)
    js.releaseBytes(part)
    return content


def tell_page(service: str, *arguments: object) -> None:
    js.tellPage(service, _plain(arguments))


async def ask_page(service: str, *arguments: object) -> Any:
    return await js.askPage(service, _plain(arguments))


async def ask_page_for_bytes(service: str, *arguments: object) -> bytes | None:
    """The bytes of the Blob that a service answers with, if it does."""
    blob = await ask_page(service, *arguments)
    if blob is None:
        return None
    content = await js.bytesOf(blob)
    try:
        return content.to_bytes()
    finally:
        js.releaseBytes(content)


def startup() -> dict[str, Any]:
    """What the page told this worker when starting it."""
    return json.loads(js.startup)


def _plain(arguments: tuple[object, ...]) -> Any:
    return to_js(list(arguments), create_pyproxies=False)
