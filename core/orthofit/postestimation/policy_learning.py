"""Half of the rows choose a rule for whom to treat, and the other half judge it (Athey and Wager 2021)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from orthofit.arrays import Floats, Ints, Mask
from orthofit.checks.roles import LEAST_IN_ARM
from orthofit.data.column import Column
from orthofit.engine.estimation import Estimation
from orthofit.errors import NotEstimableError
from orthofit.inference.covariance import Covariance
from orthofit.inference.estimates import Caption, Estimates, side_by_side
from orthofit.inference.parameters import Parameters
from orthofit.inference.solver import EarlierStep, Score, Solution, solve
from orthofit.models.arms.levels import arms_of
from orthofit.models.arms.varying import ArmRegression, small_levels
from orthofit.numerics.averages import mean
from orthofit.postestimation.policy import NOT_ANALYSED, Condition, Group, Policy, arm_text, decisions
from orthofit.postestimation.policy_scores import RowGains
from orthofit.postestimation.policy_tree import Binned, Leaf, best_tree
from orthofit.sampling.groups import Clustering
from orthofit.spec.settings import FollowUps

LEAST_IN_LEAF = 20
LEAST_CLUSTERS = 5

_SPLIT_PRICE = 0.5
"""What a split below the first must add to the total gain, in standard errors of that total. Noise seldom adds more."""

_BLOCKS_TO_HALVE = 20

_HALVING_STREAM = 2
"""Keeps the halves' random numbers apart from those of the folds and the placebo."""


def learn_policy(
    estimation: Estimation,
    found: RowGains,
    columns: Sequence[Column],
    options: FollowUps,
    costs: Mapping[str, float],
) -> Policy:
    """Choose the rule on one half of the rows, and judge it on the other. Arm 0 is the reference, and gains nothing."""
    sample, arms, weights = estimation.sample, tuple(costs), estimation.sample.row_weights
    sign, prices = -1 if options.lower_is_better else 1, np.array([*costs.values()])[:, None]
    gains = sign * np.array([np.zeros(sample.n), *(each.response for each in found.scores)]) - prices
    choosing, judging = _halves(estimation)
    binned = [Binned.of(each, weights > 0) for each in columns]
    leaves = _chosen_leaves(binned, choosing, gains, weights, options.policy_depth)
    inside = [_rows_in(leaf, binned) for leaf in leaves]
    chooser, judge = (_Half.of(estimation, half, gains, found, inside, sign) for half in (choosing, judging))
    # Leaves × arms: the mean gains, as the choosing rows saw them.
    promise = np.array([[mean(each, weights[choosing] * own[choosing]) for each in chooser.gains] for own in inside])

    groups, curve = [], []
    chosen, treated_so_far = np.zeros(sample.n, np.intp), np.zeros(sample.n, np.intp)
    for place in np.argsort(-promise[:, 1:].max(axis=1), kind="stable").tolist():
        rows, arm, treatment = inside[place], int(promise[place].argmax()), 1 + int(promise[place, 1:].argmax())
        chosen[rows], treated_so_far[rows] = arm, treatment
        group = Group(
            conditions=tuple(Condition.of(binned[column], bins) for column, bins in leaves[place].items()),
            treated=arm > 0,
            share=mean(rows[judging].astype(float), weights[judging]),
            gain=judge.gain("", rows * treatment, among=rows) if _enough(estimation, rows & judging) else None,
            arm=arms[arm],
            treatment=arms[treatment],
        )
        groups.append(group)
        curve.append(judge.gain(group.text, treated_so_far))

    used, axis = np.unique(chosen), f"Gain in {sample.outcome.name} for each row"
    comparisons = _against_single_arms(judge, chosen, arms)
    return Policy(
        groups=tuple(groups),
        gains=replace(comparisons, caption=Caption("Gain for each row", "Comparison", axis)),
        curve=replace(side_by_side(curve), caption=Caption("Gain as more groups are treated", "Last group", axis)),
        supported=len(used) > 1 and all(_enough(estimation, (chosen == arm) & judging) for arm in used),
        treat=decisions(sample.as_input(chosen, NOT_ANALYSED), arms),
        judging=sample.as_input(judging, False),
        n_choosing=int(choosing.sum()),
        columns=tuple(each.name for each in columns),
        options=options,
        costs=costs,
    )


def _halves(estimation: Estimation) -> tuple[Mask, Mask]:
    """The rows that choose and those that judge. They share no cluster; in a time series, the earlier ones choose."""
    sample, rng = estimation.sample, np.random.default_rng([estimation.spec.crossfit.seed, 0, _HALVING_STREAM])
    small = None if sample.clusters is not None else small_levels(sample)
    if small and small.codes.max() + 1 >= _BLOCKS_TO_HALVE:
        # The rows of a small block share its level, so the judges would not be new to the rule if they were parted.
        sample = sample.clustered_by(Clustering.of(small.name, small.codes))
    halves = sample.sampling.halves(arms_of(sample)[0], rng, in_time_order=estimation.covariance.kind == "newey_west")
    choosing, judging = (half & (sample.row_weights > 0) for half in halves)
    if not (_enough(estimation, choosing) and _enough(estimation, judging)):
        clusters = "" if sample.clusters is None else f", and {LEAST_CLUSTERS} clusters"
        raise NotEstimableError(
            "There are too few data to choose a rule on one half and judge it on the other: each half needs "
            f"{LEAST_IN_ARM} rows in every arm{clusters}."
        )
    return choosing, judging


def _enough(estimation: Estimation, rows: Mask) -> bool:
    """Whether these rows can give an interval that covers."""
    (codes, levels), ways = arms_of(estimation.sample), estimation.covariance.groupings
    in_arms = np.bincount(codes[rows], minlength=len(levels))
    return bool(in_arms.min() >= LEAST_IN_ARM) and all(len(np.unique(way[rows])) >= LEAST_CLUSTERS for way in ways)


def _chosen_leaves(binned: list[Binned], choosing: Mask, gains: Floats, weights: Floats, depth: int) -> list[Leaf]:
    rows = np.flatnonzero(choosing)
    gains, weights = gains[:, rows], weights[rows]
    differences = (one - other for other, one in combinations(gains, 2))
    noise = max(float(np.linalg.norm(weights * (each - mean(each, weights)))) for each in differences)
    least = max(LEAST_IN_LEAF, len(rows) // 100)
    return best_tree(binned, rows, weights * gains[1:], depth, least, _SPLIT_PRICE * noise)


def _rows_in(leaf: Leaf, binned: list[Binned]) -> Mask:
    rows = np.ones(len(binned[0].codes), bool)
    for column, bins in leaf.items():
        rows &= bins[binned[column].codes]
    return rows


@dataclass(frozen=True, eq=False)
class _Half:
    """The choosing or the judging rows, with the analysis's kind of standard error."""

    rows: Mask
    gains: Floats
    """Arms × these rows."""
    outcome_weights: Floats
    """How far each of those gains moves with its row's outcome."""
    weights: Floats | None
    covariance: Covariance
    level: float
    correction: tuple[Solution, Floats] | None
    """With fixed effects: the regression that keeps the leaves' gains apart, and how each gain moves with it."""

    @classmethod
    def of(
        cls, estimation: Estimation, rows: Mask, gains: Floats, found: RowGains, leaves: list[Mask], sign: int
    ) -> "_Half":
        spec, sample, gains, correction = estimation.spec, estimation.sample, gains[:, rows], None
        if sample.fixed_effects:
            regression = ArmRegression(sample, np.array(leaves, float).T, rows)
            by_arm = [sign * regression.moves(score, arm, 0) for arm, score in enumerate(found.scores, 1)]
            correction = fit, moves = regression.fit(found.residual), np.array([0 * by_arm[0], *by_arm])
            gains = gains + moves @ fit.theta
        own = replace(sample, x=sample.x[:, :0]).dropping(~rows)
        on_outcome = np.array([np.zeros(len(rows)), *(each.outcome_weights for each in found.scores)])[:, rows]
        return cls(rows, gains, on_outcome, own.weights, spec.covariance(own), spec.inference.level, correction)

    def gain(self, name: str, given: Ints, instead_of: int = 0, among: Mask | None = None) -> Estimates:
        """The mean gain, over all rows or among some, of giving each row its arm instead of one arm to all."""
        arms = given[self.rows]
        if (arms == instead_of).all():
            freedom = np.full(1, np.inf) if self.covariance.kind == "jackknife" else None
            return Estimates((name,), np.zeros(1), np.zeros((1, 1)), self.level, freedom=freedom)

        def change(by_arm: Floats) -> Floats:
            return np.asarray(by_arm[arms, np.arange(len(arms))] - by_arm[instead_of])

        counted = np.ones((len(arms), 1)) if among is None else among[self.rows, None].astype(float)
        score = Score(counted, counted, change(self.gains), change(self.outcome_weights))
        if self.correction:
            fit, moves = self.correction
            score = replace(score, earlier=(EarlierStep(fit, change(moves)),))
        return Parameters.of([solve(score, self.weights)]).estimates((name,), self.covariance, self.level)


def _against_single_arms(judge: _Half, chosen: Ints, arms: tuple[str, ...]) -> Estimates:
    """The rule against each arm for everyone, and then each other arm for everyone against the reference."""
    if len(arms) == 2:
        rivals, plain = ["treating no one", "treating everyone"], ["Treating everyone against no one"]
    else:
        rivals = [f"giving everyone {arm_text(level)}" for level in arms]
        plain = [f"Giving everyone {arm_text(level)} against {arm_text(arms[0])}" for level in arms[1:]]
    of_rule = [judge.gain(f"The rule against {rival}", chosen, arm) for arm, rival in enumerate(rivals)]
    return side_by_side(of_rule + [judge.gain(name, np.full_like(chosen, arm)) for arm, name in enumerate(plain, 1)])
