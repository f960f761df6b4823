"""Driving a piece of work in the engine, with each task run wherever it is best off.

Small tasks go to the pool once it is warm. Until then, and when their data are costly to copy, they run
in the engine, which looks at its messages between tasks. A task found to be slow is abandoned at its next
tick and given to the pool, because a cancellation could not reach it here.
"""

import asyncio
import contextlib
import time
from functools import partial
from typing import Any, TypeVar

from orthofit.errors import OrthofitError
from orthofit.work import Batch, Work
from orthofit_app.runtime import reporting
from orthofit_app.runtime.messages import WorkerLostError
from orthofit_app.runtime.pool import Pool
from orthofit_app.runtime.shipping import ship

T = TypeVar("T")

LONGEST_INLINE_SECONDS = 0.4
CHEAP_COPY_BYTES = 8e6
COPY_BYTES_WORTH_A_SECOND = 50e6


class _TooSlow(BaseException):
    """Not an Exception, so that no task catches it by accident."""


async def drive(work: Work[T], pool: Pool) -> T:
    with contextlib.closing(work):
        try:
            batch = next(work)
            while True:
                try:
                    results = await _BatchRun(batch, pool).results()
                except WorkerLostError:
                    raise  # Not a verdict on the data, so the work must not carry on as if it were.
                except OrthofitError as refusal:
                    batch = work.throw(refusal)
                else:
                    batch = work.send(results)
        except StopIteration as finished:
            return finished.value
        finally:
            pool.release()


class _BatchRun:
    def __init__(self, batch: Batch, pool: Pool) -> None:
        self.batch, self.pool = batch, pool
        self.report = reporting.listeners.get()[0]
        self.shares = [0.0] * len(batch.tasks)
        self.in_order: list[Any] = []
        self.early: dict[int, tuple[Any, Exception | None]] = {}
        """Outcomes that await their turn, so that the first task to fail is the one heard, as in line."""

    async def results(self) -> list[Any]:
        if self.batch.tasks:
            self._tick(0, 0.0)
            task_bytes = ship(self.batch.tasks[0]).size
            with contextlib.suppress(_TooSlow):
                await self._run_inline(task_bytes)
            await self._run_on_pool(self.pool.width(task_bytes))
        return self.in_order

    async def _run_inline(self, task_bytes: int) -> None:
        seconds_left = 0.0
        for position, task in enumerate(self.batch.tasks):
            await asyncio.sleep(0)
            if self.pool.has_idle_worker and self._worth_copying(task_bytes, seconds_left):
                return
            started = time.monotonic()
            self._finish(position, task(partial(self._tick_inline, position, started)))
            seconds_left = (time.monotonic() - started) * (len(self.shares) - position - 1)
            if seconds_left > 1 and self.pool.width(task_bytes) > 1:
                self.pool.warm_up()

    def _worth_copying(self, task_bytes: int, seconds_left: float) -> bool:
        shared_out = self.pool.width(task_bytes) > 1 and task_bytes < seconds_left * COPY_BYTES_WORTH_A_SECOND
        return task_bytes < CHEAP_COPY_BYTES or shared_out

    async def _run_on_pool(self, width: int) -> None:
        self.pool.distrust_copies()
        waiting = iter(range(len(self.in_order), len(self.shares)))

        async def lane() -> None:
            for position in waiting:
                shipment = ship(self.batch.tasks[position])
                result, error = await self.pool.run(shipment, partial(self._tick, position))
                self._finish(position, result, error)
                if error:
                    return

        lanes = [asyncio.ensure_future(lane()) for _ in range(width)]
        try:
            await asyncio.gather(*lanes)
        finally:
            for running in lanes:
                running.cancel()

    def _tick_inline(self, position: int, started: float, share: float) -> None:
        # The allowance doubles as the task nears its end, where starting again would waste most.
        if time.monotonic() - started > LONGEST_INLINE_SECONDS * (1 + share):
            raise _TooSlow
        self._tick(position, share)

    def _tick(self, position: int, share: float) -> None:
        self.shares[position] = max(share, self.shares[position])
        self.report(sum(self.shares) / len(self.shares), self.batch.label)

    def _finish(self, position: int, result: Any, error: Exception | None = None) -> None:
        self.early[position] = result, error
        while (position_due := len(self.in_order)) in self.early:
            result, error = self.early.pop(position_due)
            if error:
                raise error
            self.in_order.append(result)
            if self.batch.on_result:
                self.batch.on_result(position_due, result)
        self._tick(position, 1.0)
