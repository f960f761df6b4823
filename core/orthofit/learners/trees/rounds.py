"""The rounds of boosting, for many fits at once.

Each fit runs one or more *lanes*. A lane holds an inner fold out, chooses its splits on the other rows and
keeps two sets of leaf values: a trial set from those rows alone, whose held-out loss says when to stop, and
a final set from all the training rows. Stopping early thus needs no second pass.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import combinations

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.learners.trees.binning import Codes
from orthofit.learners.trees.sampling import padded
from orthofit.learners.trees.shallow import WORD, ShallowTrees, grow_shallow
from orthofit.learners.trees.splits import Grid, best_splits, gather, histograms, pack
from orthofit.numerics.averages import totals
from orthofit.work import Tick

BLOCKS = 8
"""Rows are shuffled into this many blocks, and each tree chooses its splits on some of them."""

LEAST_PROGRESS = 5e-5
"""The share by which held-out loss must fall for the rounds to go on."""

NEGLIGIBLE_LOSS = 1e-8
"""As a share of the starting loss. Past it, the rounds would only chase rounding error."""

MOST_LOG_ODDS = 30.0
MOST_STEP = 4.0
"""In log odds. Newton's step overshoots from a probability near 0 or 1."""

RIDGE_ROWS = 5.0
"""Leaves are shrunk as if they held this many more rows with nothing left to learn."""


@dataclass(frozen=True)
class Plan:
    """Settings with every default resolved. Fits with equal plans can run side by side."""

    rounds: int
    patience: int | None
    learning_rate: float
    depth: int
    min_samples_leaf: int
    candidates: int
    blocks: int
    shift: int
    lanes: int
    probability: bool


@dataclass(frozen=True, eq=False)
class Lane:
    """Row numbers, and a value for each row of the whole sample."""

    searched: Ints
    held_out: Ints
    target: Floats
    start: Floats


@dataclass(frozen=True, eq=False)
class Ensemble:
    trees: ShallowTrees
    values: Floats
    """Trees × leaves."""


def logistic(score: Floats) -> Floats:
    chance = np.clip(score, -MOST_LOG_ODDS, MOST_LOG_ODDS)
    np.negative(chance, out=chance)
    np.exp(chance, out=chance)
    chance += 1
    return np.reciprocal(chance, out=chance)


@dataclass(eq=False)
class _Lanes:
    """The lanes still running, along the first axis. Searched rows come first, then held-out ones."""

    codes: Codes
    target: Floats
    weight: Floats
    trial: Floats
    final: Floats
    promise: Floats
    """For each column, the gain that it has lately offered."""
    idle: Floats
    """For each column, the rounds since it was last tried."""

    def keep(self, lanes: Ints) -> None:
        for field in fields(self):
            setattr(self, field.name, getattr(self, field.name)[lanes])


class _Booster:
    def __init__(self, plan: Plan, codes: Codes, weights: Floats, lanes: Sequence[Lane]) -> None:
        self.plan = plan
        blocks = padded([lane.searched[block::BLOCKS] for lane in lanes for block in range(BLOCKS)], WORD)
        self.searched = BLOCKS * blocks.shape[1]
        held_out = padded([lane.held_out for lane in lanes], WORD)
        rows = np.hstack([blocks.reshape(len(lanes), -1), held_out])
        present = rows >= 0
        weight = np.where(present, weights[rows], 0)
        weight *= (present.sum(axis=1) / weight.sum(axis=1))[:, None]
        target = np.where(present, [lane.target[own] for lane, own in zip(lanes, rows, strict=True)], 0)
        start = np.where(present, [lane.start[own] for lane, own in zip(lanes, rows, strict=True)], 0)
        local = np.empty((len(lanes), len(codes), rows.shape[1]), np.uint8)
        for own, table in zip(rows, local, strict=True):
            codes.take(own, axis=1, out=table, mode="wrap")
        idle = np.ones(local.shape[:2])
        self.lanes = _Lanes(local, target, weight, start, start.copy(), np.zeros(idle.shape), idle)
        choices = list(combinations(range(BLOCKS), plan.blocks))
        self.samples = [np.array(choices[turn * 29 % len(choices)]) for turn in range(len(choices))]
        self.slope, self.curvature = self._derivatives(start)
        if plan.candidates < len(codes):
            self._screen()

    def keep(self, lanes: Ints) -> None:
        self.lanes.keep(lanes)
        self.slope, self.curvature = self.slope[lanes], self.curvature[lanes]

    def held_out_loss(self) -> Floats:
        lanes, held = self.lanes, slice(self.searched, None)
        target, score = lanes.target[:, held], lanes.trial[:, held]
        if self.plan.probability:
            return -np.einsum("lr,lr->l", np.log(logistic((2 * target - 1) * score)), lanes.weight[:, held])
        return np.einsum("lr,lr->l", self.slope[:, held], target - score)

    def add_trees(self, turn: int) -> Ensemble:
        lanes = self.lanes
        count, columns, rows = lanes.codes.shape
        lane = np.arange(count)[:, None]
        trees = self._grow(turn)
        leaf = trees.leaves(lanes.codes.reshape(-1, rows), lane * columns).astype(np.intp)
        leaf += lane << self.plan.depth
        sums = self._leaf_sums(leaf, self.slope, self.curvature, slice(self.searched))
        values = self._steps(*sums)
        lanes.trial += gather(values, leaf)
        self.slope, self.curvature = self._derivatives(lanes.trial)
        if self.plan.patience:
            slope, curvature = self._derivatives(lanes.final)
            values = self._steps(*self._leaf_sums(leaf, slope, curvature, slice(None)))
            lanes.final += gather(values, leaf)
        return Ensemble(trees, values.reshape(count, -1))

    def _derivatives(self, score: Floats) -> tuple[Floats, Floats]:
        weight = self.lanes.weight
        mean = logistic(score) if self.plan.probability else score
        slope = self.lanes.target - mean
        slope *= weight
        return slope, weight * mean * (1 - mean) if self.plan.probability else weight

    def _leaf_sums(self, leaf: Ints, slope: Floats, curvature: Floats, rows: slice) -> list[Floats]:
        flat = leaf[:, rows].ravel()
        return [totals(flat, v[:, rows].ravel(), len(leaf) << self.plan.depth) for v in (slope, curvature)]

    def _steps(self, slope: Floats, curvature: Floats) -> Floats:
        if not self.plan.probability:
            return self.plan.learning_rate * slope / (curvature + RIDGE_ROWS)
        return self.plan.learning_rate * np.clip(slope / (curvature + RIDGE_ROWS / 4), -MOST_STEP, MOST_STEP)

    def _packed(self, blocks: Ints) -> tuple[Floats, Floats]:
        weight, slope = (
            values[:, : self.searched].reshape(len(values), BLOCKS, -1)[:, blocks].reshape(len(values), -1)
            for values in (self.lanes.weight, self.slope)
        )
        if not self.plan.probability:
            # Wild residuals are capped for the choice of splits only, and less so as rows accumulate.
            rows = np.maximum(weight.sum(axis=1, keepdims=True), 1)
            cap = weight * (2 * np.abs(slope).sum(axis=1, keepdims=True) * rows**-0.75)
            np.clip(slope, -cap, cap, out=slope)
        return pack(weight, slope, math.ceil(self.plan.min_samples_leaf * len(blocks) / BLOCKS))

    def _screen(self) -> None:
        """Rate every column by its best single split."""
        lanes, grid = self.lanes, Grid(4, 0)
        root = np.zeros(self.searched, np.intp)
        for lane, (packed, least) in enumerate(zip(*self._packed(np.arange(BLOCKS)), strict=True)):
            sums = histograms(grid.cells(lanes.codes[lane, :, : self.searched]), root, packed, 1, grid.width)
            lanes.promise[lane] = best_splits(sums, np.array([least]), grid).gains[0]

    def _grow(self, turn: int) -> ShallowTrees:
        plan, lanes = self.plan, self.lanes
        count, columns, _ = lanes.codes.shape
        lane = np.arange(count)[:, None]
        # Columns that lately offered much are tried often, and the rest once they have waited long enough.
        priority = (lanes.promise + 0.1 * lanes.promise.mean(axis=1, keepdims=True)) * lanes.idle
        chosen = np.argsort(-priority, axis=1, kind="stable")[:, : plan.candidates]
        sample = self.samples[turn % len(self.samples)]
        blocks = lanes.codes[:, :, : self.searched].reshape(count, columns, BLOCKS, -1)
        codes = blocks[lane, chosen.T[:, :, None], sample].reshape(plan.candidates, count, -1)
        packed, least = self._packed(sample)
        trees, promise = grow_shallow(codes, packed, least, plan.depth, Grid(plan.shift, turn))
        lanes.promise[lane, chosen] = (lanes.promise[lane, chosen] + promise) / 2
        lanes.idle[lane, chosen] = 0
        lanes.idle += 1
        return ShallowTrees(chosen[lane, trees.column], trees.threshold)


def boost(plan: Plan, codes: Codes, weights: Floats, lanes: Sequence[Lane], tick: Tick) -> list[Ensemble]:
    """One ensemble for each run of `plan.lanes` lanes: their mean, cut where their pooled loss was least."""
    booster = _Booster(plan, codes, weights, lanes)
    fits = len(lanes) // plan.lanes
    running = np.arange(fits)
    history: list[tuple[Ints, Ensemble]] = []
    least = booster.held_out_loss().reshape(fits, -1).sum(axis=1)
    mark, marked, kept = least.copy(), np.zeros(fits, np.intp), np.zeros(fits, np.intp)
    negligible = NEGLIGIBLE_LOSS * least
    for turn in range(1, plan.rounds + 1):
        history.append((running, booster.add_trees(turn)))
        tick(max(turn / plan.rounds, 1 - math.exp(-turn / 100)))
        if not plan.patience:
            kept[:] = turn
            continue
        loss = np.full(fits, np.inf)
        loss[running] = booster.held_out_loss().reshape(len(running), -1).sum(axis=1)
        better, progress = loss < least * (1 - 1e-7), loss < mark * (1 - LEAST_PROGRESS)
        least[better], kept[better] = loss[better], turn
        mark[progress], marked[progress] = loss[progress], turn
        going = ((turn - marked < plan.patience) & (least > negligible))[running]
        if not going.any():
            break
        if not going.all():
            booster.keep(np.flatnonzero(going.repeat(plan.lanes)))
            running = running[going]
    return _collect(history, kept, plan.lanes)


def _collect(history: list[tuple[Ints, Ensemble]], kept: Ints, lanes: int) -> list[Ensemble]:
    owner = np.concatenate([running for running, _ in history]).repeat(lanes)
    column = np.vstack([added.trees.column for _, added in history])
    threshold = np.vstack([added.trees.threshold for _, added in history])
    values = np.vstack([added.values for _, added in history]) / lanes
    owned = [np.flatnonzero(owner == fit)[: rounds * lanes] for fit, rounds in enumerate(kept)]
    return [Ensemble(ShallowTrees(column[own], threshold[own]), values[own]) for own in owned]
