"""Several fits side by side, learning only once what they have in common.

Nothing here knows of models. It reads the cross-fitting tasks that the fits ask for at the same step, and joins those
that learn from the same controls, rows and folds. A target that several ask for, such as the treatment, is learned
once. Every fit gives the numbers that it would give alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from orthofit.crossfit.jobs import FoldFits, FoldTask
from orthofit.crossfit.nuisances import Nuisance
from orthofit.learners.learner_spec import is_same
from orthofit.work import Batch, Task, Work, together

T = TypeVar("T")


def sharing(works: Sequence[Work[T]], label: str) -> Work[list[T]]:
    """What `work.together` gives, with less work."""
    every = together(works, label)
    try:
        batch = next(every)
        while True:
            batch = every.send((yield from _pooled(batch)))
    except StopIteration as finished:
        return finished.value


@dataclass(eq=False)
class _Pool:
    """Tasks that become one."""

    first: Task
    nuisances: list[Nuisance] = field(default_factory=list)

    def takes(self, task: Task) -> bool:
        if not (isinstance(task, FoldTask) and isinstance(self.first, FoldTask) and _alike(self.first, task)):
            return False
        learner = self.nuisances[0].learner
        # The default learner picks one set of terms for all of a task's targets, which serves each less well.
        if learner.shares_targets and not learner.adaptive:
            return True
        return [self._place(each) for each in task.job.nuisances] == [*range(len(self.nuisances))]

    def add(self, task: Task) -> list[int]:
        """Gives the places of the task's targets among the pool's."""
        places = []
        for each in task.job.nuisances if isinstance(task, FoldTask) else ():
            if (place := self._place(each)) is None:
                place = len(self.nuisances)
                self.nuisances.append(each)
            places.append(place)
        return places

    def _place(self, nuisance: Nuisance) -> int | None:
        same = (
            _equal(each.unknown, nuisance.unknown) and _equal(each.among, nuisance.among) for each in self.nuisances
        )
        return next((at for at, found in enumerate(same) if found), None)

    @property
    def task(self) -> Task:
        if not isinstance(self.first, FoldTask):
            return self.first
        return replace(self.first, job=replace(self.first.job, nuisances=self.nuisances))


def _pooled(batch: Batch) -> Work[list[Any]]:
    """The batch's results, from as few tasks as will give them."""
    pools: list[_Pool] = []
    homes: list[tuple[int, list[int]]] = []
    for task in batch.tasks:
        home = next((at for at, pool in enumerate(pools) if pool.takes(task)), len(pools))
        if home == len(pools):
            pools.append(_Pool(task))
        homes.append((home, pools[home].add(task)))
    arrived: list[Any] = []
    results: list[Any] = []

    def pass_on(_: int, result: Any) -> None:
        arrived.append(result)
        while len(results) < len(homes) and homes[len(results)][0] < len(arrived):
            home, places = homes[len(results)]
            results.append(_share(arrived[home], places) if places else arrived[home])
            if batch.on_result:
                batch.on_result(len(results) - 1, results[-1])

    yield Batch(batch.label, [pool.task for pool in pools], pass_on)
    return results


def _share(folds: dict[int, FoldFits], places: list[int]) -> dict[int, FoldFits]:
    return {
        fold: FoldFits(
            each.rows_trained,
            {name: values[places] for name, values in each.predictions.items()},
            {name: [tunings[at] for at in places] for name, tunings in each.tunings.items()},
        )
        for fold, each in folds.items()
    }


def _alike(first: FoldTask, second: FoldTask) -> bool:
    """Whether they differ in nothing but their targets."""

    def settings(task: FoldTask) -> tuple[object, ...]:
        return task.folds, task.job.stream, task.job.split.seed, task.job.split.gap, task.job.nuisances[0].probability

    def arrays(task: FoldTask) -> tuple[Any, ...]:
        job, split, own = task.job, task.job.split, task.job.nuisances[0]
        return split.folds, split.clusters, split.times, split.cells, own.among, job.weights, job.x

    return (
        settings(first) == settings(second)
        and is_same(first.job.nuisances[0].learner, second.job.nuisances[0].learner)
        and all(map(_equal, arrays(first), arrays(second)))
    )


def _equal(first: Any, second: Any) -> bool:
    return first is second or np.array_equal(first, second)
