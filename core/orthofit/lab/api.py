"""The lab's calls for scripts."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from orthofit.lab.experiment import Experiment
from orthofit.lab.planted import LEARNERS, plant
from orthofit.lab.simulation import Simulation
from orthofit.lab.stepper import Walkthrough, walk_through
from orthofit.lab.world import World
from orthofit.result import DMLResult, fit_of
from orthofit.work import Progress, complete

if TYPE_CHECKING:
    from concurrent.futures import Executor


def simulate(
    design: World,
    methods: Sequence[str] | None = None,
    learner: Any = "lasso",
    *,
    treatment_learner: Any = None,
    replications: int = 200,
    seed: int = 0,
    executor: "Executor | None" = None,
    progress: Progress | None = None,
) -> Simulation:
    """Each method on each of many data sets. Replication r is `design.draw(seed, r)`.

    Parameters
    ----------
    design : World
        The simulated world: a `Design`, or one of the other designs.
    methods : sequence of str, optional
        Keys of `METHODS`. By default, the design's usual ones.
    learner, treatment_learner : str, list or estimator
        As for the estimators.
    replications : int, default 200
        The number of data sets.
    seed : int, default 0
        The seed of the data.
    executor : concurrent.futures.Executor, optional
        Runs the fits in parallel.
    progress : callable, optional
        Told how far the work has come.

    Returns
    -------
    Simulation
        Each method's bias and coverage.

    Examples
    --------
    >>> from orthofit.lab import Design
    >>> simulate(Design(n=100), ["ols"], replications=3).replications
    3
    """
    experiment = Experiment(design, methods, learner, treatment_learner)
    return experiment.run(replications, seed, executor=executor, progress=progress)


def planted_test(
    result: DMLResult,
    effect: float | None = None,
    learners: Sequence[Any] = LEARNERS,
    *,
    truth: Any = "auto",
    treatment: str | int = 0,
    replications: int = 100,
    seed: int = 0,
    executor: "Executor | None" = None,
    progress: Progress | None = None,
) -> Simulation:
    """Bias and coverage of each learner on your own controls, with an effect that is known.

    The test cannot reveal hidden confounding.

    Parameters
    ----------
    result : DMLResult
        Gives the controls, the model and the covariance.
    effect : float, optional
        The effect to plant. By default, the one that `truth` finds in the data.
    learners : sequence
        Those to compare, each as for the estimators.
    truth : str, list or estimator, default "auto"
        The learner that finds how the controls confound.
    treatment : str or int, default 0
        Which one, if there are several.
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
    planting = plant(result.sample, result.spec, effect, learners, truth, fit_of(result).place_of(treatment))
    return complete(planting, executor, progress).run(replications, seed, executor=executor, progress=progress)


def step_through(
    result: DMLResult,
    treatment: str | int = 0,
    *,
    executor: "Executor | None" = None,
    progress: Progress | None = None,
) -> Walkthrough:
    """The result's data, cross-fitted with the lasso one fold at a time.

    Parameters
    ----------
    result : DMLResult
        Gives the data and the folds.
    treatment : str or int, default 0
        Which one, if there are several.
    executor : concurrent.futures.Executor, optional
        Runs the fits in parallel.
    progress : callable, optional
        Told how far the work has come.

    Returns
    -------
    Walkthrough
        Its `steps()` has an exhibit for each step.
    """
    return complete(walk_through(result.sample, result.spec, fit_of(result).place_of(treatment)), executor, progress)
