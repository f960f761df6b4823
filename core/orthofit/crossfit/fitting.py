"""Cross-fitting: the only loop over folds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from orthofit.arrays import Floats, Ints, Mask
from orthofit.crossfit.nuisances import Key, Member, Nuisance, NuisanceFit, Predictions
from orthofit.errors import NotEstimableError, counted
from orthofit.learners.across_arms import InArm, with_arms
from orthofit.learners.base import Fit, Training, TrainingSet, Tuning
from orthofit.learners.linear.moments import take_rows
from orthofit.learners.stacking import pooled_errors, stack_weights
from orthofit.numerics.products import row_chunks
from orthofit.sampling.folds import Split
from orthofit.work import Batch, Tick, Work

_BEYOND_ARM = 0.25
"""How far past one arm's range its means may go among the other arm's rows, as a share of that range."""


def cross_fit(
    x: Floats,
    weights: Floats | None,
    nuisances: dict[Key, Nuisance],
    splits: Sequence[Split],
    on_split: Callable[[Predictions], None] | None = None,
) -> Work[list[Predictions]]:
    """Every nuisance on every split. `on_split` is told each split's predictions as they arrive."""
    groups = _groups(nuisances)
    # One or three costly tasks are each cut in two by folds, so that a second core is never left idle.
    odd = len(groups) * len(splits) in (1, 3) and splits[0].n_folds > 1
    halves = 2 if odd and all(nuisance.learner.costly for nuisance in nuisances.values()) else 1
    jobs = [
        _Job(x if first.x is None else first.x, first.own(weights), [first, *others], first.own_split(split), stream)
        for split in splits
        for stream, (first, *others) in enumerate([nuisances[key] for key in keys] for keys in groups)
    ]
    learned: list[Predictions] = [{} for _ in splits]
    arrived: dict[int, FoldFits] = {}

    def collect(position: int, folds: dict[int, FoldFits]) -> None:
        arrived.update(folds)
        folds.clear()  # The driver keeps every result, and these are as large as the predictions.
        job, (repeat, group) = jobs[position // halves], divmod(position // halves, len(groups))
        if len(arrived) == job.split.n_folds:
            learned[repeat].update(zip(groups[group], job.assemble(arrived), strict=True))
            arrived.clear()
            if on_split and group == len(groups) - 1:
                on_split(learned[repeat])

    tasks = [FoldTask(job, range(half, job.split.n_folds, halves)) for job in jobs for half in range(halves)]
    yield Batch("Cross-fitting", tasks, collect)
    for nothing in learned if on_split and not groups else ():
        on_split(nothing)  # type: ignore[misc]
    return learned


def _groups(nuisances: dict[Key, Nuisance]) -> list[list[Key]]:
    """The nuisances that are learned together."""
    groups: dict[Key, list[Key]] = {}
    for key, nuisance in nuisances.items():
        groups.setdefault(next((first for first in groups if nuisance.shares_work(nuisances[first])), key), []).append(
            key
        )
    return list(groups.values())


@dataclass(frozen=True, eq=False)
class FoldFits:
    """What the models of one fold predict, and how they were tuned."""

    rows_trained: int
    predictions: dict[str, Floats]
    """For each member: nuisances × held-out rows."""
    tunings: dict[str, list[Tuning]]


@dataclass(frozen=True, eq=False)
class _Job:
    """Nuisances that are learned together, on one split."""

    x: Floats
    weights: Floats | None
    nuisances: list[Nuisance]
    split: Split
    stream: int

    @property
    def _across_arms(self) -> bool:
        first = self.nuisances[0]
        return first.is_arm and first.learner.adaptive and len(self.nuisances) > 1

    def learn(self, folds: range, tick: Tick) -> dict[int, FoldFits]:
        first, held_out = self.nuisances[0], self.split.held_out()
        for each in self.nuisances if self._across_arms else [first]:
            sets = self.split.training_sets(usable_rows(each.among, self.weights), self.stream)
            _check_enough_rows(sets, each.label)
        if self._across_arms:
            sets = self.split.training_sets(usable_rows(None, self.weights), self.stream)
        targets = np.column_stack([each.unknown for each in ([first] if self._across_arms else self.nuisances)])
        own = [sets[fold] for fold in folds]
        training = Training(self.x, targets, own, self.weights, self.split.clusters, first.probability)
        if self._across_arms:
            training, codings = with_arms(training, np.array([arm.among for arm in self.nuisances]))
        members, results = first.learner.members(training), {fold: FoldFits(sets[fold].size, {}, {}) for fold in folds}
        for place, (name, learner) in enumerate(members.items()):
            fitted = learner.fit_sets(replace(training, tick=partial(_tick_member, tick, place, len(members))))
            if self._across_arms:
                fitted = [[InArm(fit, coding) for coding in codings] for (fit,) in fitted]
            for fold, fits in zip(folds, fitted, strict=True):
                results[fold].predictions[name] = predict(fits, self.x, held_out[fold])
                results[fold].tunings[name] = [fit.tuning for fit in fits]
        return results

    def assemble(self, by_fold: dict[int, FoldFits]) -> list[NuisanceFit]:
        folds, held_out = [by_fold[fold] for fold in range(len(by_fold))], self.split.held_out()
        members = {each: self._members(folds, held_out, target) for target, each in enumerate(self.nuisances)}
        # Targets that one search served get one set of weights, or the errors that they share would not cancel.
        joint = self.nuisances[0].learner.adaptive and not self._across_arms
        groups = [members] if joint else [{each: own} for each, own in members.items()]
        return [fit for group in groups for fit in stacked(group, [fold.rows_trained for fold in folds], self.weights)]

    def _members(self, folds: list[FoldFits], held_out: list[Ints], target: int) -> list[Member]:
        nuisance, names = self.nuisances[target], list(folds[0].predictions)
        each = np.empty((len(names), len(self.x)))
        for rows, fold in zip(held_out, folds, strict=True):
            for place, name in enumerate(names):
                each[place][rows] = fold.predictions[name][target]
        if nuisance.probability:
            each.clip(0.0, 1.0, out=each)
        elif nuisance.learner.adaptive:
            each.clip(*_plausible(nuisance, self.weights), out=each)
        if nuisance.offset is not None:
            each += nuisance.offset
        return [
            Member(name, each[place], 1.0, [fold.tunings[name][target] for fold in folds])
            for place, name in enumerate(names)
        ]


@dataclass(frozen=True, eq=False)
class FoldTask:
    """Some folds of a job. `sharing` joins the tasks of several fits that differ only in their targets."""

    job: _Job
    folds: range

    def __call__(self, tick: Tick) -> dict[int, FoldFits]:
        return self.job.learn(self.folds, tick)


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


def stacked(
    members: dict[Nuisance, list[Member]], rows_trained: list[int], weights: Floats | None
) -> list[NuisanceFit]:
    """For nuisances with the same rows, the one mixture of their members with the least weighted error."""
    first = next(iter(members))
    if len(members[first]) == 1:
        return [NuisanceFit(own[0].prediction, own, rows_trained) for own in members.values()]
    usable = usable_rows(first.among, weights)
    rows = slice(None) if usable is None else usable
    errors = np.array([[(member.prediction - each.target)[rows] for member in own] for each, own in members.items()])
    if weights is not None:
        errors *= np.sqrt(weights[rows])
    shares = stack_weights(pooled_errors(errors), first.learner.tolerance).tolist()
    weighted = (
        [replace(each, weight=share) for each, share in zip(own, shares, strict=True)] for own in members.values()
    )
    return [NuisanceFit(np.dot(shares, [each.prediction for each in own]), own, rows_trained) for own in weighted]


def _plausible(nuisance: Nuisance, weights: Floats | None) -> tuple[float, float]:
    """A mean cannot lie far outside all that was observed. Like the stack's weights, this reads every fold."""
    usable = usable_rows(nuisance.among, weights)
    seen = nuisance.unknown if usable is None else nuisance.unknown[usable]
    margin = seen.std() if nuisance.among is None else max(seen.std(), _BEYOND_ARM * np.ptp(seen))
    return seen.min() - margin, seen.max() + margin


def _tick_member(tick: Tick, place: int, count: int, share: float) -> None:
    tick((place + share) / count)


def _check_enough_rows(sets: list[TrainingSet], label: str) -> None:
    for fold, rows in enumerate(sets):
        if rows.size < 2:
            raise NotEstimableError(
                f"Outside fold {fold + 1} the data have only {counted(rows.size, 'row')} from which to learn {label}. "
                "Use more data, or folds that spread those rows more evenly."
            )
