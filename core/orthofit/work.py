"""Long work, written once and run in line, on an executor or on the browser's workers.

A piece of work is a generator. It yields batches of independent tasks, is sent their results in
order (or thrown a task's refusal), and returns its answer. Pieces compose with `yield from`. Whoever
drives the generator decides where the tasks run, which cannot change the answer.
"""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from orthofit.errors import OrthofitError, SettingError

if TYPE_CHECKING:
    from concurrent.futures import Executor

T = TypeVar("T")

Tick: TypeAlias = Callable[[float], None]
"""Told what share of one task is done."""

Task: TypeAlias = Callable[[Tick], Any]
"""Picklable, and free of side effects."""

Progress: TypeAlias = Callable[[float, str], None]
"""Told what share of the current batch is done, and the batch's label."""


@dataclass(frozen=True)
class Batch:
    label: str
    tasks: Sequence[Task]
    on_result: Callable[[int, Any], None] | None = None
    """Told each task's position and result, in order, so that partial answers can be shown."""


Work: TypeAlias = Generator[Batch, list[Any], T]


def ignore(*_: object) -> None:
    """The tick or progress callback of someone who is not watching."""


def complete(work: Work[T], executor: "Executor | None" = None, progress: Progress | None = None) -> T:
    """Run the work to its end, on the executor if there is one."""
    if executor is not None and not hasattr(executor, "submit"):
        raise SettingError(f"executor must be a concurrent.futures.Executor, such as a process pool, not {executor!r}.")
    if progress is not None and not callable(progress):
        raise SettingError(f"progress must be a function of the share that is done and a label, not {progress!r}.")
    try:
        batch = next(work)
        while True:
            try:
                results = _run_batch(batch, executor, progress or ignore)
            except OrthofitError as refusal:
                batch = work.throw(refusal)
            else:
                batch = work.send(results)
    except StopIteration as finished:
        return finished.value


def together(works: Sequence[Work[T]], label: str) -> Work[list[T]]:
    """Several pieces of work side by side, so that their tasks can run at the same time."""
    answers: dict[int, T] = {}
    replies: dict[int, Any] = dict.fromkeys(range(len(works)))
    while True:
        batches: dict[int, Batch] = {}
        for place, reply in replies.items():
            try:
                batches[place] = works[place].send(reply)
            except StopIteration as finished:
                answers[place] = finished.value
        if not batches:
            return [answers[place] for place in range(len(works))]
        results = iter((yield _merged(list(batches.values()), label)))
        replies = {place: [next(results) for _ in batch.tasks] for place, batch in batches.items()}


def _merged(batches: list[Batch], label: str) -> Batch:
    origins = [(batch, position) for batch in batches for position in range(len(batch.tasks))]

    def pass_on(place: int, result: Any) -> None:
        batch, position = origins[place]
        if batch.on_result:
            batch.on_result(position, result)

    return Batch(label, [batch.tasks[position] for batch, position in origins], pass_on)


def _run_batch(batch: Batch, executor: "Executor | None", progress: Progress) -> list[Any]:
    results: list[Any] = []

    def tick(share: float) -> None:
        progress((len(results) + share) / len(batch.tasks), batch.label)

    futures = [executor.submit(task, ignore) for task in batch.tasks] if executor else []
    try:
        for position, task in enumerate(batch.tasks):
            results.append(futures[position].result() if futures else task(tick))
            if batch.on_result:
                batch.on_result(position, results[-1])
            tick(0.0)
    finally:
        for future in futures[len(results) :]:
            future.cancel()
    return results
