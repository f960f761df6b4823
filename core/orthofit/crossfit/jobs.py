"""Nuisances that are learned together on one split: what a worker is sent, and how its answers are put together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from orthofit.arrays import Floats, Ints, Mask
from orthofit.crossfit.nuisances import Member, Nuisance, NuisanceFit, usable_rows
from orthofit.errors import NotEstimableError, counted
from orthofit.learners.across_arms import InArm, arm_codings, with_arms
from orthofit.learners.base import Fit, Training, TrainingSet, Tuning
from orthofit.learners.linear.moments import take_rows
from orthofit.learners.split import Split
from orthofit.learners.stacking import pooled_errors, stack_weights
from orthofit.numerics.products import row_chunks
from orthofit.work import Tick

_BEYOND_ARM = 0.25
"""How far past one arm's range its means may go among the other arm's rows, as a share of that range."""


@dataclass(frozen=True, eq=False)
class FoldFits:
    """What the models of one fold predict, and how they were tuned."""

    rows_trained: int
    predictions: dict[str, Floats]
    """For each member: nuisances × held-out rows."""
    tunings: dict[str, list[Tuning]]


@dataclass(frozen=True, eq=False)
class Job:
    """Targets that are learned from the same rows, with the same weights."""

    x: Floats
    weights: Floats | None
    nuisances: list[Nuisance]
    split: Split
    stream: int

    def learn(self, folds: range, tick: Tick) -> dict[int, FoldFits]:
        training, held_out = self._training(folds), self.split.held_out()
        members = self.nuisances[0].learner.members(training)
        results = {fold: FoldFits(rows.size, {}, {}) for fold, rows in zip(folds, training.sets, strict=True)}
        for place, (name, learner) in enumerate(members.items()):
            fitted = learner.fit_sets(replace(training, tick=partial(_tick_member, tick, place, len(members))))
            for fold, fits in zip(folds, self._by_nuisance(fitted), strict=True):
                results[fold].predictions[name] = predict(fits, self.x, held_out[fold])
                results[fold].tunings[name] = [fit.tuning for fit in fits]
        return results

    def _training(self, folds: range) -> Training:
        return self._training_on(self.nuisances, self._sets(self.nuisances[0], folds))

    def _training_on(self, nuisances: list[Nuisance], sets: list[TrainingSet]) -> Training:
        targets, weights = np.column_stack([each.unknown for each in nuisances]), self.weights
        if weights is not None and not weights.all() and np.isin(weights, (0, 1)).all():
            weights = None  # These only choose rows, and not every learner takes weights.
        return Training(self.x, targets, sets, weights, self.split.clusters, nuisances[0].probability)

    def _sets(self, nuisance: Nuisance, folds: range) -> list[TrainingSet]:
        """The training sets of those folds, or a refusal if one is too small."""
        sets = self.split.training_sets(usable_rows(nuisance.among, self.weights), self.stream)
        for fold in folds:
            if sets[fold].size < 2:
                raise NotEstimableError(
                    f"Outside fold {fold + 1} the data have only {counted(sets[fold].size, 'row')} from which to learn "
                    f"{nuisance.label}. Use more data, or folds that spread those rows more evenly."
                )
        return [sets[fold] for fold in folds]

    def _by_nuisance(self, fitted: list[list[Fit]]) -> list[list[Fit]]:
        return fitted

    def assemble(self, by_fold: dict[int, FoldFits]) -> list[NuisanceFit]:
        folds, held_out = [by_fold[fold] for fold in range(len(by_fold))], self.split.held_out()
        members = {each: self._members(folds, held_out, target) for target, each in enumerate(self.nuisances)}
        groups = [members] if self._shares_stack_weights() else [{each: own} for each, own in members.items()]
        return [fit for group in groups for fit in stacked(group, [fold.rows_trained for fold in folds], self.weights)]

    def _shares_stack_weights(self) -> bool:
        """Targets that one search served get one set of weights, or the errors that they share would not cancel."""
        return self.nuisances[0].learner.adaptive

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


class ArmsJob(Job):
    """The arms' means of one target, learned from all rows as one function of the controls and the arm."""

    @property
    def _arms(self) -> Mask:
        return np.array([arm.among for arm in self.nuisances])

    def _training(self, folds: range) -> Training:
        for arm in self.nuisances:
            self._sets(arm, folds)
        pooled = replace(self.nuisances[0], among=None)
        return with_arms(self._training_on([pooled], self._sets(pooled, folds)), self._arms)

    def _by_nuisance(self, fitted: list[list[Fit]]) -> list[list[Fit]]:
        codings = arm_codings(self._arms)
        return [[InArm(fit, coding) for coding in codings] for (fit,) in fitted]

    def _shares_stack_weights(self) -> bool:
        return False


def job_for(x: Floats, weights: Floats | None, nuisances: list[Nuisance], split: Split, stream: int) -> Job:
    """The job of nuisances that share their work. Their functions stay behind, since those may hold the sample."""
    first = nuisances[0]
    kind = ArmsJob if first.is_arm and first.learner.adaptive and len(nuisances) > 1 else Job
    plain = [replace(each, stacking_weights=None, target_from=None, weights_from=None) for each in nuisances]
    return kind(x if first.x is None else first.x, first.row_weights(weights), plain, first.own_split(split), stream)


@dataclass(frozen=True, eq=False)
class FoldTask:
    """Some folds of a job. `sharing` joins the tasks of several fits that differ only in their targets."""

    job: Job
    folds: range

    def __call__(self, tick: Tick) -> dict[int, FoldFits]:
        return self.job.learn(self.folds, tick)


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
