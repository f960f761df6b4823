"""Comparing the means of arms by their ratio or their odds ratio, in all rows or as it varies with some columns."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from orthofit.arrays import Floats
from orthofit.data.sample import Sample
from orthofit.errors import Fix, NotEstimableError, SettingError, counted
from orthofit.inference.effects import Effects, are_groups
from orthofit.inference.estimates import as_ratios
from orthofit.inference.solver import Score, linearised_in, solve
from orthofit.models.arms.levels import arms_of
from orthofit.numerics.averages import column_totals
from orthofit.render.numbers import readable

SCALES = {"difference": "Difference", "ratio": "Ratio (risk ratio, or percentage lift)", "odds": "Odds ratio"}

FEWEST_EVENTS = 5
"""With fewer in an arm, the logarithm of its mean is far from normal."""

_CLEAR = 2.0
"""If a mean is within this many standard errors of zero, no bounded interval for a ratio to it can cover."""

_DIFFERENCE = Fix("Estimate the difference instead", settings=(("scale", "difference"),))

_LONGEST_STEP = 2.0
"""The most that one step of Newton's method may move a mean, on the log scale."""


def linked(scale: str, means: Floats) -> Floats:
    """The means on the scale where arms are compared by subtraction."""
    if scale == "difference":
        return means
    if means.real.min() <= 0 or (scale == "odds" and means.real.max() >= 1):
        raise NotEstimableError(
            f"An arm's adjusted mean is not {'between 0 and 1' if scale == 'odds' else 'above zero'}, so there is no "
            "ratio to report. Estimate the difference instead.",
            [_DIFFERENCE],
        )
    return np.log(means / (1 - means) if scale == "odds" else means)


def link_and_slope(scale: str, mean: float) -> tuple[float, float]:
    """The log or the log odds of one mean, and its derivative. A mean that is out of range gives an infinite value."""
    if mean <= 0:
        return -math.inf, 0.0
    if scale == "ratio":
        return math.log(mean), 1 / mean
    return (math.log(mean / (1 - mean)), 1 / (mean * (1 - mean))) if mean < 1 else (math.inf, 0.0)


def with_events(sample: Sample, scale: str) -> Sample:
    """Code a yes-or-no outcome as 0 and 1, and refuse an arm that has too few events."""
    outcome = sample.outcome
    if scale == "odds" and outcome.level is None:
        raise SettingError(
            f"An odds ratio needs an outcome with two values, unlike '{outcome.name}'. Choose another scale.",
            [_DIFFERENCE],
        )
    if scale == "odds" or outcome.is_indicator:
        sample = replace(sample, y=(sample.y == sample.y.max()) * 1.0, outcome=replace(outcome, step=1.0))
    (codes, levels), weighted = arms_of(sample), sample.row_weights > 0
    kinds = {f"is {outcome.level}" if sample.outcome.is_indicator else "is above zero": sample.y > 0}
    if scale == "odds":
        kinds[f"is {outcome.reference}"] = sample.y == 0
    for words, events in kinds.items():
        counts = np.bincount(codes[events & weighted], minlength=len(levels))
        if counts.min() < FEWEST_EVENTS:
            raise NotEstimableError(
                f"Where '{sample.treatments[0].source}' is {levels[counts.argmin()]}, '{outcome.name}' {words} in only "
                f"{counted(int(counts.min()), 'row')}, and a ratio needs {FEWEST_EVENTS} such events in each arm. "
                "Estimate the difference instead, whose interval allows for rare events.",
                [_DIFFERENCE],
            )
    return sample


def check_means(sample: Sample, scale: str, scores: Sequence[Score]) -> None:
    """Refuse a mean that is not clearly in range. Weights or clusters can leave it resting on few events."""
    for level, score in zip(arms_of(sample)[1], scores, strict=True):
        found = solve(score, sample.weights)
        theta, se = float(found.theta[0]), float(np.linalg.norm(column_totals(sample.clusters, found.influence)))
        if (min(theta, 1 - theta) if scale == "odds" else theta) < _CLEAR * se:
            raise NotEstimableError(
                f"Where '{sample.treatments[0].source}' is {level}, the adjusted mean of '{sample.outcome.name}' is "
                f"{readable(theta)} (standard error {readable(se, 2)}), which is not clearly "
                f"{'between 0 and 1' if scale == 'odds' else 'above zero'}, so an interval for a ratio would not "
                "cover. Estimate the difference instead.",
                [_DIFFERENCE],
            )


def varying_ratios(sample: Sample, means: Sequence[Score], scale: str, basis: Floats) -> Effects:
    """Each arm's mean is log-linear in the basis, or logistic for an odds ratio. For groups that is exact."""
    if are_groups(basis):
        _check_events(sample, means, scale, basis)
    scores = [_on_linked_scale(sample, each, scale, basis) for each in means]
    return Effects(scores, lambda linked_means: linked_means[1:] - linked_means[0], as_ratios)


def _on_linked_scale(sample: Sample, mean: Score, scale: str, basis: Floats) -> Score:
    """The quasi-likelihood score of a regression of the arm's doubly robust outcomes on the basis."""
    share = mean.regressor[:, 0]

    def score(index: Floats) -> tuple[Floats, Floats]:
        fitted = np.exp(index) if scale == "ratio" else 1 / (1 + np.exp(-index))
        return mean.response - share * fitted, share * (fitted if scale == "ratio" else fitted * (1 - fitted))

    start = linked(scale, solve(mean, sample.weights).theta)[0]
    found = linearised_in(basis, score, start, _LONGEST_STEP, sample.weights)
    return replace(found, outcome_weights=mean.outcome_weights, earlier=mean.earlier)


def _check_events(sample: Sample, means: Sequence[Score], scale: str, groups: Floats) -> None:
    counted = groups * (sample.row_weights > 0)[:, None]
    kinds = [sample.y > 0, sample.y == 0] if scale == "odds" else [sample.y > 0]
    fewest = min(((events & (mean.outcome_weights != 0)) @ counted).min() for mean in means for events in kinds)
    if fewest < FEWEST_EVENTS:
        raise NotEstimableError(
            f"In one group, an arm has fewer than {FEWEST_EVENTS} events of '{sample.outcome.name}', so an interval "
            "for its ratio would not cover. Merge that group with another, or estimate the difference instead."
        )
