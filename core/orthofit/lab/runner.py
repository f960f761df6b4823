"""The Monte Carlo loop. A replication depends only on the seed and its number, never on where it runs."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from orthofit.errors import NotEstimableError
from orthofit.inference.estimates import Estimates
from orthofit.lab.performance import Performance
from orthofit.lab.simulation import Simulation
from orthofit.options import check_whole
from orthofit.work import Batch, Progress, Tick, Work, complete

if TYPE_CHECKING:
    from concurrent.futures import Executor

MOST_REPLICATIONS = 100_000


class Contender(NamedTuple):
    label: str
    target: float


@dataclass(frozen=True)
class Contest:
    """The estimators compared, by key, and what they are judged against."""

    contenders: Mapping[str, Contender]
    effect: float
    """The true average effect."""
    level: float
    notes: tuple[str, ...] = ()
    reading: Callable[[Mapping[str, Performance]], str] = lambda _: ""
    """What to say of the performances so far."""


class Scenario(ABC):
    """A picklable source of data sets with a known effect."""

    @abstractmethod
    def contest(self) -> Contest: ...

    @abstractmethod
    def attempts(self, seed: int, replication: int) -> list[Work[Estimates]]:
        """One for each contender, all on the same fresh data set."""

    def run(
        self,
        replications: int = 200,
        seed: int = 0,
        *,
        executor: "Executor | None" = None,
        progress: Progress | None = None,
    ) -> Simulation:
        """Run every estimator on each of many data sets.

        Parameters
        ----------
        replications, seed : int
            The number of data sets, and their seed.
        executor : concurrent.futures.Executor, optional
            Runs the fits in parallel.
        progress : callable, optional
            Told how far the work has come.

        Returns
        -------
        Simulation
        """
        return complete(replicate(self, replications, seed), executor, progress)


def replicate(
    scenario: Scenario, replications: int, seed: int, on_update: Callable[[Simulation], None] | None = None
) -> Work[Simulation]:
    """`on_update` is told the simulation so far after each replication."""
    check_whole("The number of replications", replications, 1, MOST_REPLICATIONS)
    check_whole("The seed", seed, 0)
    contest = scenario.contest()
    found = np.full((4, len(contest.contenders), replications), np.nan)
    refusals: dict[int, str] = {}

    def so_far(done: int) -> Simulation:
        theta, se, lower, upper = found[..., :done]
        performances = {
            key: Performance(
                label,
                target,
                contest.level,
                theta[place],
                se[place],
                lower[place],
                upper[place],
                refusals.get(place, ""),
            )
            for place, (key, (label, target)) in enumerate(contest.contenders.items())
        }
        return Simulation(performances, contest.effect, contest.notes, contest.reading(performances))

    def collect(replication: int, answers: list[tuple[float, ...] | str]) -> None:
        for place, answer in enumerate(answers):
            if isinstance(answer, str):
                refusals.setdefault(place, answer)
            else:
                found[:, place, replication] = answer
        if on_update:
            on_update(so_far(replication + 1))

    yield Batch("Simulating", [partial(_answers, scenario, seed, each) for each in range(replications)], collect)
    return so_far(replications)


def _answers(scenario: Scenario, seed: int, replication: int, tick: Tick) -> list[tuple[float, ...] | str]:
    """Each contender's estimate, standard error and interval, or its refusal."""
    attempts = scenario.attempts(seed, replication)
    answers: list[tuple[float, ...] | str] = []
    for attempt in attempts:
        try:
            found = complete(attempt, progress=lambda share, _: tick((len(answers) + share) / len(attempts)))
            answers.append(tuple(float(each[0]) for each in (found.theta, found.se, found.ci_lower, found.ci_upper)))
        except NotEstimableError as refusal:
            answers.append(str(refusal))
    return answers
