"""Cross-fitting: the only loop over folds."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias

import numpy as np

from orthofit.arrays import Floats, Ints, Mask
from orthofit.errors import NotEstimableError
from orthofit.folds import Split
from orthofit.learners.base import Fit, Training, TrainingSet, Tuning
from orthofit.learners.linear.moments import take_rows
from orthofit.learners.recipe import Recipe
from orthofit.learners.stacking import stack_weights
from orthofit.numerics.products import row_chunks
from orthofit.work import Batch, Tick, Work


@dataclass(frozen=True, eq=False)
class Nuisance:
    """A conditional mean to learn."""

    label: str
    target: Floats
    recipe: Recipe
    probability: bool = False
    among: Mask | None = None
    """The rows that it is learned from; it is predicted for all."""


@dataclass(frozen=True, eq=False)
class Member:
    """One learner's part in a nuisance."""

    name: str
    prediction: Floats
    weight: float
    tunings: list[Tuning]
    """One for each fold."""


@dataclass(frozen=True, eq=False)
class Learned:
    prediction: Floats
    """For each row, from the models that never saw it."""
    members: list[Member]
    rows_trained: list[int]


Predictions: TypeAlias = dict[str, Learned]


def cross_fit(
    x: Floats,
    weights: Floats | None,
    nuisances: dict[str, Nuisance],
    splits: Sequence[Split],
    on_split: Callable[[Predictions], None] | None = None,
) -> Work[list[Predictions]]:
    """Every nuisance on every split. `on_split` is told each split's predictions as they arrive."""
    groups = list(_groups(nuisances))
    tasks = [
        partial(_learn, x, weights, [nuisances[key] for key in keys], split, stream)
        for split in splits
        for stream, keys in enumerate(groups)
    ]
    learned: list[Predictions] = [{} for _ in splits]

    def collect(position: int, results: list[Learned]) -> None:
        repeat, group = divmod(position, len(groups))
        learned[repeat].update(zip(groups[group], results, strict=True))
        if on_split and group == len(groups) - 1:
            on_split(learned[repeat])

    yield Batch("Cross-fitting", tasks, collect)
    return learned


def _groups(nuisances: dict[str, Nuisance]) -> Iterator[list[str]]:
    """The nuisances that are learned together."""
    groups: dict[object, list[str]] = {}
    for key, nuisance in nuisances.items():
        shared = (id(nuisance.recipe), id(nuisance.among), nuisance.probability)
        groups.setdefault(shared if nuisance.recipe.shares_targets else key, []).append(key)
    yield from groups.values()


def _learn(
    x: Floats, weights: Floats | None, nuisances: list[Nuisance], split: Split, stream: int, tick: Tick
) -> list[Learned]:
    first = nuisances[0]
    usable = usable_rows(first.among, weights)
    sets = split.training_sets(usable, stream)
    _check_enough_rows(sets, first.label)
    targets = np.column_stack([nuisance.target for nuisance in nuisances])
    training = Training(x, targets, sets, weights, split.clusters, first.probability)
    members, held_out = first.recipe.members(training), split.held_out()
    predictions = np.empty((len(nuisances), len(members), len(x)))
    tunings = []
    for place, learner in enumerate(members.values()):
        fits = learner.fit_sets(replace(training, tick=partial(_tick_member, tick, place, len(members))))
        for rows, fold_fits in zip(held_out, fits, strict=True):
            predictions[:, place, rows] = predict(fold_fits, x, rows)
        tunings.append([[fit.tuning for fit in target_fits] for target_fits in zip(*fits, strict=True)])
    if first.probability:
        predictions.clip(0.0, 1.0, out=predictions)
    results = []
    for target, (nuisance, each) in enumerate(zip(nuisances, predictions, strict=True)):
        shares = _shares(each, nuisance, weights, usable)
        parts = [
            Member(name, each[place], float(shares[place]), tunings[place][target])
            for place, name in enumerate(members)
        ]
        results.append(Learned(each[0] if len(parts) == 1 else shares @ each, parts, [rows.size for rows in sets]))
    return results


def usable_rows(among: Mask | None, weights: Floats | None) -> Mask | None:
    """None stands for every row."""
    if weights is None or weights.all():
        return among
    return weights > 0 if among is None else among & (weights > 0)


def predict(fits: Sequence[Fit], x: Floats, rows: Ints) -> Floats:
    """Fits × rows, with no more than a slice of the controls copied at a time."""
    values = np.empty((len(fits), len(rows)))
    for chunk in row_chunks(len(rows), x.shape[1] // 4):
        block = take_rows(x, rows[chunk])
        for place, fit in enumerate(fits):
            values[place, chunk] = fit.predict(block)
    return values


def _shares(predictions: Floats, nuisance: Nuisance, weights: Floats | None, usable: Mask | None) -> Floats:
    if len(predictions) == 1:
        return np.ones(1)
    rows = slice(None) if usable is None else usable
    errors = (predictions - nuisance.target)[:, rows]
    return stack_weights(errors, None if weights is None else weights[rows], nuisance.recipe.tolerance)


def _tick_member(tick: Tick, place: int, count: int, share: float) -> None:
    tick((place + share) / count)


def _check_enough_rows(sets: list[TrainingSet], label: str) -> None:
    for fold, rows in enumerate(sets):
        if rows.size < 2:
            raise NotEstimableError(
                f"Outside fold {fold + 1} there are only {rows.size} rows from which to learn {label}. "
                "Use more data, or folds that spread those rows more evenly."
            )
