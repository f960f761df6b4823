"""The engine's compute workers, which can be killed without losing anything."""

import asyncio
import itertools
from dataclasses import dataclass, field
from typing import Any

from pyodide.ffi import JsException

from orthofit.work import Tick, ignore
from orthofit_app.runtime import channel
from orthofit_app.runtime.messages import CRASHED, WorkerLostError
from orthofit_app.runtime.shipping import Shipment

MOST_WORKERS = 6
WARM_WORKERS = 2
"""Started before any work asks for them."""
COPY_BUDGET = 160e6
"""Bytes of task data that all workers together may hold. Their working memory is a few times this."""


@dataclass(eq=False)
class _Worker:
    number: int
    ready: bool = False
    reply: asyncio.Future[channel.Parcel] | None = None
    tick: Tick = ignore
    holds: dict[int, object] = field(default_factory=dict)
    """The arrays that it has copies of."""
    largest_task: int = 0
    rehearsed: bool = False

    @property
    def name(self) -> str:
        return f"pool-{self.number}"


class Pool:
    def __init__(self, cores: int) -> None:
        self.size = max(1, min(cores, MOST_WORKERS))
        self._numbers = itertools.count()
        self._workers: dict[int, _Worker] = {}
        self._changed = asyncio.Event()
        channel.handlers.update(tick=self._ticked, finished=self._finished, died=self._died)

    @property
    def has_idle_worker(self) -> bool:
        return bool(self._idle())

    def width(self, task_bytes: int) -> int:
        """How many tasks of this size may run at once."""
        return max(1, min(self.size, int(COPY_BUDGET // task_bytes)))

    def warm_up(self) -> None:
        while len(self._workers) < min(self.size, WARM_WORKERS):
            self._start()

    async def started(self) -> None:
        while not all(worker.ready for worker in self._workers.values()):
            self._changed.clear()
            await self._changed.wait()

    def rehearse(self) -> None:
        """Have workers that have not yet fitted anything make a small fit, so that their first real one is quick."""
        for worker in self._idle():
            if not (worker.rehearsed or worker.largest_task):
                worker.rehearsed = True
                channel.send(worker.name, "rehearse", worker.number)

    async def run(self, shipment: Shipment, tick: Tick) -> tuple[Any, Exception | None]:
        """The task's result, or what it raised. Cancelling this kills the worker that has it."""
        worker = await self._acquire()
        worker.reply, worker.tick = asyncio.get_running_loop().create_future(), tick
        worker.largest_task = max(worker.largest_task, shipment.size)
        if shipment.size > COPY_BUDGET / 2:
            # Only one such task runs at a time, and it needs the memory that the idle workers take.
            self.stop_idle()
        try:
            new = {key: array for key, array in shipment.arrays.items() if key not in worker.holds}
            channel.send(worker.name, "task", worker.number, (shipment.task, set(shipment.arrays), new))
            worker.holds = dict(shipment.arrays)
            result, error = channel.unwrap(await worker.reply)
            if isinstance(error, WorkerLostError):
                raise error
        except BaseException:
            self._stop(worker)
            raise
        worker.reply, worker.tick = None, ignore
        self._changed.set()
        return result, error

    def stop_idle(self) -> None:
        for worker in self._idle():
            self._stop(worker)

    def distrust_copies(self) -> None:
        """Send every array afresh: between two batches the engine may have changed one in place."""
        for worker in self._workers.values():
            worker.holds = {}

    def release(self) -> None:
        """Have idle workers drop their arrays, and end any whose memory has grown large."""
        self.distrust_copies()
        for worker in self._idle():
            if worker.largest_task > COPY_BUDGET / MOST_WORKERS:
                self._stop(worker)
            else:
                channel.send(worker.name, "release", worker.number)

    def _idle(self) -> list[_Worker]:
        return [worker for worker in self._workers.values() if worker.ready and worker.reply is None]

    async def _acquire(self) -> _Worker:
        starting = None
        while not (idle := self._idle()):
            if starting and starting.done() and not starting.result():
                raise WorkerLostError(CRASHED)
            if len(self._workers) < self.size and (starting is None or starting.done()):
                starting = self._start()
            self._changed.clear()
            await self._changed.wait()
        return idle[0]

    def _start(self) -> asyncio.Task[bool]:
        worker = _Worker(next(self._numbers))
        self._workers[worker.number] = worker
        return channel.spawn(self._boot(worker))

    async def _boot(self, worker: _Worker) -> bool:
        try:
            await channel.ask_page("startPoolWorker", worker.name)
            worker.ready = True
        except JsException:
            self._stop(worker)
        self._changed.set()
        return worker.ready

    def _stop(self, worker: _Worker) -> None:
        self._workers.pop(worker.number, None)
        channel.tell_page("stopWorker", worker.name)
        self._changed.set()

    def _ticked(self, number: int, parcel: channel.Parcel) -> None:
        if worker := self._workers.get(number):
            worker.tick(channel.unwrap(parcel))

    def _finished(self, number: int, parcel: channel.Parcel) -> None:
        if (worker := self._workers.get(number)) and worker.reply and not worker.reply.done():
            worker.reply.set_result(parcel)

    def _died(self, name: str) -> None:
        for worker in [worker for worker in self._workers.values() if worker.name == name]:
            self._stop(worker)
            if worker.reply and not worker.reply.done():
                worker.reply.set_exception(WorkerLostError(CRASHED))
