"""Whom to treat: a short rule that half of the rows choose, and the other half judge (Athey and Wager 2021)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from orthofit.arrays import Floats, Ints, Mask
from orthofit.checks.modifiers import check_modifier
from orthofit.checks.roles import LEAST_IN_ARM
from orthofit.crossfit.nuisances import TREATMENT
from orthofit.data.column import Column
from orthofit.data.inputs import named_columns
from orthofit.data.sample import Sample
from orthofit.engine.estimation import Estimation
from orthofit.errors import DataError, NotEstimableError, SettingError, quoted
from orthofit.inference.covariance import Covariance
from orthofit.inference.estimates import Estimates, side_by_side
from orthofit.inference.parameters import Parameters
from orthofit.inference.solver import Score, solve
from orthofit.models.arms.model import OUTCOME_IN_ARMS
from orthofit.models.arms.treated_level import check_treated_level_known
from orthofit.numerics.averages import mean
from orthofit.postestimation.metalearners import EffectLearning
from orthofit.postestimation.policy_tree import Binned, best_tree
from orthofit.spec.settings import MOST_GROUPS, FollowUps
from orthofit.work import Work

LEAST_IN_LEAF = 20
LEAST_CLUSTERS = 5
_MOST_COLUMNS = 50

_SPLIT_PRICE = 0.5
"""What a split below the first must add to the total gain, in standard errors of that total. Noise seldom adds more."""

_HALVING_STREAM = 2
"""Keeps the halves' random numbers apart from those of the folds and the placebo."""


@dataclass(frozen=True)
class Condition:
    """That a number lies above `above` and at or below `at_most`, or that a level is (or is not) among `levels`."""

    column: str
    text: str
    above: float = -math.inf
    at_most: float = math.inf
    levels: tuple[str, ...] = ()
    negated: bool = False

    @classmethod
    def of(cls, binned: Binned, bins: Mask) -> "Condition":
        """That a column is in one of these bins."""
        column, name = binned.column, binned.column.name
        if binned.cuts:
            edges, held = (-math.inf, *binned.cuts, math.inf), np.flatnonzero(bins)
            ends = {"above": edges[held[0]], "at most": edges[held[-1] + 1]}
            words = " and ".join(f"{word} {column.label(end)}" for word, end in ends.items() if math.isfinite(end))
            return cls(name, f"{name} is {words}", ends["above"], ends["at most"])
        # Rare and unseen levels have no name, so their side is told by what it is not.
        negated = bool(bins[-1])
        levels = tuple(level for level, held in zip(binned.levels, bins, strict=False) if held != negated)
        others = [level for level in binned.levels if level not in levels]
        plainer = negated and len(others) <= len(levels) and len(column.levels) == len(binned.levels)
        if plainer:
            levels, negated = tuple(others), False
        denial = f"neither {' nor '.join(levels)}" if len(levels) > 1 else f"not {levels[0]}"
        return cls(name, f"{name} is {denial if negated else ' or '.join(levels)}", levels=levels, negated=negated)

    def holds(self, column: Column) -> Mask:
        """For each row of a complete column."""
        if not self.levels:
            if column.kind == "category":
                raise DataError(f"The rule compares '{self.column}' with a number, but it was given as text.")
            return (column.values > self.above) & (column.values <= self.at_most)
        column = column.as_category()
        return np.isin(column.levels, self.levels)[column.values.astype(np.intp)] != self.negated


@dataclass(frozen=True)
class Group:
    """One leaf of the rule."""

    conditions: tuple[Condition, ...]
    treated: bool
    share: float
    """Of the judging rows, by weight."""
    gain: Estimates | None
    """Of treating one of its judging rows, less the cost. None if it has too few for an interval."""

    @property
    def text(self) -> str:
        """Its conditions in words."""
        return " and ".join(each.text for each in self.conditions) or "everyone"


@dataclass(frozen=True, eq=False, repr=False)
class Policy:
    """A rule for whom to treat, and its value on rows that had no part in choosing it.

    A gain is the mean change in the outcome over all rows, treated or not, less the cost of those treated. If lower
    outcomes are better, a fall counts as a gain.

    Attributes
    ----------
    groups : tuple of Group
        The rule's leaves, from the most promising to the least as the choosing rows saw them.
    gains : Estimates
        Of the rule over treating no one, of the rule over treating everyone, and of everyone over no one.
    curve : Estimates
        The gain over treating no one of treating the first group, the first two, and so on.
    supported : bool
        Whether both sides of the rule have enough judging rows in each arm, and enough clusters, for a verdict.
    treat : array of bool
        Whether the rule treats each row, in the input's order. False where a row was not analysed.
    judging : array of bool
        Which rows judged it, in the same order.
    n_choosing : int
        How many rows chose it.
    columns : tuple of str
        Those that it could depend on.
    options : FollowUps
        With the depth, the cost and the direction that were asked for.
    added_controls : tuple of str
        The columns that were adjusted for in a new fit, because the controls did not determine them.
    """

    groups: tuple[Group, ...]
    gains: Estimates
    curve: Estimates
    supported: bool
    treat: Mask
    judging: Mask
    n_choosing: int
    columns: tuple[str, ...]
    options: FollowUps
    added_controls: tuple[str, ...] = ()

    @property
    def is_constant(self) -> bool:
        """Whether it treats everyone, or no one."""
        return len(self.groups) == 1

    @property
    def better(self) -> bool:
        """Whether the intervals of its gain over treating everyone and over treating no one both lie above zero."""
        return self.supported and bool((self.gains.ci_lower[:2] > 0).all())

    @property
    def share_treated(self) -> float:
        """Of the judging rows, by weight."""
        return sum(each.share for each in self.groups if each.treated)

    @property
    def rule(self) -> str:
        """The rule as a sentence."""
        if self.is_constant:
            return "Treat everyone." if self.groups[0].treated else "Treat no one."
        where = ", or where ".join(each.text for each in self._named)
        return f"Treat where {where}." if self._named[0].treated else f"Treat everyone except where {where}."

    @property
    def _named(self) -> list[Group]:
        """The treated groups or, if those are more, the others. The sentence and `assign` both go by these."""
        treated, spared = ([each for each in self.groups if each.treated == side] for side in (True, False))
        return spared if not treated or 0 < len(spared) < len(treated) else treated

    def assign(self, columns: Any) -> Mask:
        """Apply the rule to new rows.

        Parameters
        ----------
        columns : DataFrame, dict or array
            With the columns that the rule names, and no gaps in them. Unnamed ones go by their order.

        Returns
        -------
        array of bool
            Whether to treat each row.
        """
        needed = {each.column for group in self.groups for each in group.conditions}
        count, given = named_columns(columns, self.columns, needed)
        named = np.zeros(count, bool)
        for group in self._named:
            named |= np.all([each.holds(given[each.column]) for each in group.conditions], axis=0)
        return named if self._named[0].treated else ~named

    def __repr__(self) -> str:
        verdict = "It beats" if self.better else "It is not shown to beat"
        return f"<Policy: {self.rule} {verdict} treating all or none.>"


def has_two_arms(sample: Sample) -> bool:
    """Whether there is one treatment, and it has two values."""
    return len(sample.treatments) == 1 and sample.treatments[0].level is not None


def effect_scores(estimation: Estimation) -> Work[Score]:
    """Its response is each row's doubly robust score for going from the lower arm to the upper."""
    scores = [each.scores[0] for each in estimation.effects]
    first = scores[0]
    plain_mean = (first.instrument == 1).all() and (first.regressor == 1).all()
    if plain_mean and np.array_equal(estimation.solved[0].gradient, [[1.0]]):
        return replace(first, response=np.mean([each.response for each in scores], axis=0))
    job = EffectLearning.after(estimation, estimation.spec.outcome_learner, held_out=True)
    yield from job.learn((TREATMENT, *OUTCOME_IN_ARMS))
    try:
        job.weighting.check_fit(job.sample, [job.known])
    except NotEstimableError:
        raise NotEstimableError(
            f"Overlap fails for '{job.sample.treatments[0].name}': many rows have hardly any counterparts in the other "
            "arm, so the data cannot say whether to treat them. Keep only rows that could have gone either way."
        ) from None
    return job.doubly_robust_score()


def check_rule(estimation: Estimation, columns: Sequence[Column], options: FollowUps) -> None:
    """Refuse a rule that cannot be had, before anything is learned."""
    _check_columns(estimation.sample, columns)
    if not has_two_arms(estimation.sample):
        raise SettingError(
            f"A rule for whom to treat needs one treatment with two values, unlike "
            f"{quoted(each.name for each in estimation.sample.treatments)}. Keep one comparison, or cut the column at "
            "a threshold."
        )
    estimation.require("policy")
    if options.cost:
        check_treated_level_known(estimation.sample, "A rule with a cost of treating")


def _check_columns(sample: Sample, columns: Sequence[Column]) -> None:
    if not 0 < len(columns) <= _MOST_COLUMNS:
        raise SettingError(f"A rule is chosen from 1 to {_MOST_COLUMNS} columns, not {len(columns):,}.")
    if len({each.name for each in columns}) < len(columns):
        raise SettingError(f"A rule's columns need different names, unlike {quoted(each.name for each in columns)}.")
    for column in columns:
        if column.kind == "category" and (count := len(np.unique(column.values))) > MOST_GROUPS:
            raise SettingError(f"'{column.name}' has {count:,} levels, and a rule takes {MOST_GROUPS}. Merge them.")
        check_modifier(sample, column.name, column.values, ordered=column.kind != "category")


def learn_policy(estimation: Estimation, scores: Score, columns: Sequence[Column], options: FollowUps) -> Policy:
    """Choose the rule on one half of the rows, and judge it on the other."""
    sample = estimation.sample
    weights = np.ones(sample.n) if sample.weights is None else sample.weights
    gains = scores.response * (-1 if options.lower_is_better else 1) - options.cost
    choosing, judging = (half & (weights > 0) for half in _halves(estimation))
    if not (_enough(estimation, choosing) and _enough(estimation, judging)):
        raise NotEstimableError(
            f"There are too few data to choose a rule on one half and judge it on the other: each half needs "
            f"{LEAST_IN_ARM} rows in either arm{f', and {LEAST_CLUSTERS} clusters' * (sample.clusters is not None)}."
        )
    rows, binned = np.flatnonzero(choosing), [Binned.of(each, weights > 0) for each in columns]
    noise = float(np.linalg.norm(weights[rows] * (gains[rows] - mean(gains[rows], weights[rows]))))
    least = max(LEAST_IN_LEAF, len(rows) // 100)
    leaves = best_tree(binned, rows, (weights * gains)[rows], options.policy_depth, least, _SPLIT_PRICE * noise)
    judge, everyone = _Judge.of(estimation, judging, gains, scores), np.ones(sample.n, bool)
    inside = [np.all([everyone, *(bins[binned[at].codes] for at, bins in leaf.items())], axis=0) for leaf in leaves]
    promise = np.array([mean(gains[own & choosing], weights[own & choosing]) for own in inside])
    order = np.argsort(-promise, kind="stable").tolist()
    groups = tuple(
        Group(
            tuple(Condition.of(binned[place], bins) for place, bins in leaves[at].items()),
            bool(promise[at] > 0),
            mean(inside[at][judging] * 1.0, weights[judging]),
            judge.gain("", inside[at] * 1.0, inside[at]) if _enough(estimation, inside[at] & judging) else None,
        )
        for at in order
    )
    treat, reached = (
        np.asarray(np.array(inside)[promise > 0].any(axis=0)),
        np.cumsum(np.array(inside)[order], axis=0, dtype=float),
    )
    compared = {
        "The rule against treating no one": treat * 1.0,
        "The rule against treating everyone": treat - 1.0,
        "Treating everyone against no one": everyone * 1.0,
    }
    return Policy(
        groups,
        side_by_side([judge.gain(name, change.astype(float)) for name, change in compared.items()]),
        side_by_side([judge.gain(group.text, change) for group, change in zip(groups, reached, strict=True)]),
        _enough(estimation, treat & judging) and _enough(estimation, ~treat & judging),
        sample.as_input(treat, False),
        sample.as_input(judging, False),
        len(rows),
        tuple(each.name for each in columns),
        options,
    )


@dataclass(frozen=True, eq=False)
class _Judge:
    """The judging rows, with the analysis's kind of standard error."""

    rows: Mask
    gains: Floats
    noise: Floats
    weights: Floats | None
    covariance: Covariance
    level: float

    @classmethod
    def of(cls, estimation: Estimation, rows: Mask, gains: Floats, scores: Score) -> "_Judge":
        spec, own = estimation.spec, replace(estimation.sample, x=estimation.sample.x[:, :0]).dropping(~rows)
        noise = np.ones(len(rows)) if scores.outcome_weights is None else scores.outcome_weights
        return cls(rows, gains[rows], noise[rows], own.weights, spec.covariance(own), spec.inference.level)

    def gain(self, name: str, change: Floats, among: Mask | None = None) -> Estimates:
        """The mean gain, over all rows or among some, of treating where the change is 1 and sparing where it is −1."""
        own = change[self.rows]
        if not own.any():
            return Estimates((name,), np.zeros(1), np.zeros((1, 1)), self.level, freedom=self._no_freedom)
        counted = np.ones((len(own), 1)) if among is None else among[self.rows, None].astype(float)
        solution = solve(Score(counted, counted, own * self.gains, own * self.noise), self.weights)
        return Parameters.of([solution]).estimates((name,), self.covariance, self.level)

    @property
    def _no_freedom(self) -> Floats | None:
        return np.full(1, np.inf) if self.covariance.kind == "jackknife" else None


def _halves(estimation: Estimation) -> tuple[Mask, Mask]:
    """The rows that choose and those that judge. They share no cluster; in a time series, the earlier ones choose."""
    sample, rng = estimation.sample, np.random.default_rng([estimation.spec.crossfit.seed, 0, _HALVING_STREAM])
    return sample.sampling.halves(_arms(sample), rng, in_time_order=estimation.covariance.kind == "newey_west")


def _arms(sample: Sample) -> Ints:
    return (sample.d[:, 0] == sample.d.max()).astype(np.intp)


def _enough(estimation: Estimation, rows: Mask) -> bool:
    """Whether these rows can give an interval that covers."""
    ways = estimation.covariance.groupings
    in_arms = np.bincount(_arms(estimation.sample)[rows], minlength=2)
    return bool(in_arms.min() >= LEAST_IN_ARM) and all(len(np.unique(way[rows])) >= LEAST_CLUSTERS for way in ways)
