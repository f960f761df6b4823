"""Cross-fitting: the only loop over folds."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from orthofit.arrays import Floats
from orthofit.crossfit.dependencies import ancestors, generations
from orthofit.crossfit.jobs import FoldFits, FoldTask, job_for
from orthofit.crossfit.nuisances import Key, Nuisance, Predictions, predicted, usable_rows
from orthofit.learners.base import TrainingSet
from orthofit.learners.split import Split
from orthofit.work import Batch, Work, ignore, together

_LABEL = "Cross-fitting"

_ROWS_TO_HALVE = 10_000
"""Beside cheap jobs, a costly one on fewer rows is soon done, and its halves would repeat too much of its work."""


def cross_fit(
    x: Floats,
    weights: Floats | None,
    nuisances: dict[Key, Nuisance],
    splits: Sequence[Split],
    on_split: Callable[[Predictions], None] = ignore,
) -> Work[list[Predictions]]:
    """Every nuisance on every split. `on_split` is told each split's predictions as they arrive."""
    if nuisances and not any(each.depends_on for each in nuisances.values()):
        return (yield from _independent(x, weights, nuisances, splits, on_split))
    first, *later = generations(nuisances) or [{}]
    learned = yield from _independent(x, weights, first, splits, ignore)
    for children in later:
        works = [_nested(x, weights, nuisances, list(children), *each) for each in zip(splits, learned, strict=True)]
        learned = yield from together(works, _LABEL)
    learned = [{key: each[key] for key in nuisances} for each in learned]
    for each in learned:
        on_split(each)
    return learned


def _independent(
    x: Floats,
    weights: Floats | None,
    nuisances: dict[Key, Nuisance],
    splits: Sequence[Split],
    on_split: Callable[[Predictions], None],
) -> Work[list[Predictions]]:
    """Nuisances that depend on no others, all in one batch."""
    groups = _groups(nuisances)
    halved = _is_worth_halving([nuisances[keys[0]].learner.costly for keys in groups] * len(splits), len(x))
    learned: list[Predictions] = [{} for _ in splits]
    tasks, homes = [], []
    for split, predictions in zip(splits, learned, strict=True):
        for stream, keys in enumerate(groups):
            job = job_for(x, weights, [nuisances[key] for key in keys], split, stream)
            pieces = min(2 if halved and job.nuisances[0].learner.costly else 1, job.split.n_folds)
            tasks += [FoldTask(job, range(piece, job.split.n_folds, pieces)) for piece in range(pieces)]
            homes += [(predictions, keys)] * pieces
    arrived: dict[int, FoldFits] = {}

    def collect(position: int, folds: dict[int, FoldFits]) -> None:
        arrived.update(folds)
        folds.clear()  # The driver keeps every result, and these are as large as the predictions.
        job, (predictions, keys) = tasks[position].job, homes[position]
        if len(arrived) == job.split.n_folds:
            predictions.update(zip(keys, job.assemble(arrived), strict=True))
            arrived.clear()
            if len(predictions) == len(nuisances):
                on_split(predictions)

    yield Batch(_LABEL, tasks, collect)
    return learned


def _is_worth_halving(costly: list[bool], rows: int) -> bool:
    """Whether to cut each costly job in two by folds, as one or three of them would leave a second core idle."""
    return sum(costly) in (1, 3) and (all(costly) or rows >= _ROWS_TO_HALVE)


def _groups(nuisances: dict[Key, Nuisance]) -> list[list[Key]]:
    """The nuisances that are learned together."""
    groups: dict[Key, list[Key]] = {}
    for key, nuisance in nuisances.items():
        leader = next((first for first in groups if nuisance.shares_work(nuisances[first])), key)
        groups.setdefault(leader, []).append(key)
    return list(groups.values())


def _nested(
    x: Floats, weights: Floats | None, nuisances: dict[Key, Nuisance], keys: list[Key], split: Split, known: Predictions
) -> Work[Predictions]:
    """Add one generation of dependent nuisances to what is known on this split.

    Each fold's models learn from targets and weights made by cross-fitting their ancestors within that fold's training
    set. The members of a stack are then weighed against the target that the parents' held-out predictions give.
    """
    parents = ancestors((nuisances[key] for key in keys), nuisances)
    inner = [_within(split, rows, weights) for rows in split.training_sets(usable_rows(None, weights))]
    pilots = yield from together([cross_fit(x, kept, parents, [own]) for own, kept in inner], _LABEL)
    tasks, jobs = [], {}
    for key in keys:
        child, stream = nuisances[key], len(nuisances) + list(nuisances).index(key)
        jobs[key] = job_for(x, weights, [child.given(predicted(known))], split, stream)
        # A nuisance of only some rows numbers its own folds, and may lack some.
        for place, fold in enumerate(np.unique(child.own(split.folds))):
            job = job_for(x, inner[fold][1], [child.given(predicted(pilots[fold][0]))], split, stream)
            tasks.append(FoldTask(job, range(place, place + 1)))
    results = iter((yield Batch(_LABEL, tasks)))
    return known | {
        key: job.assemble({fold: next(results)[fold] for fold in range(job.split.n_folds)})[0]
        for key, job in jobs.items()
    }


def _within(split: Split, training: TrainingSet, weights: Floats | None) -> tuple[Split, Floats | None]:
    """Folds of one training set, and weights that are 0 outside it. The rows outside are predicted as fold 0."""
    if split.n_folds == 1:
        return split, weights
    folds, inside = np.zeros_like(split.folds), np.zeros(len(split.folds))
    for part in training.parts:
        inside[part.rows] = 1.0
    for fold, (_, held_out) in enumerate(training.inner_folds(), 1):
        folds[held_out.rows] = fold
    folds = np.unique(folds, return_inverse=True)[1]
    return replace(split, folds=folds, seed=training.seed, cells=None), inside if weights is None else inside * weights
