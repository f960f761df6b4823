"""Ratios that vary with some columns: each arm's mean is log-linear in them, or logistic for an odds ratio."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from orthofit.arrays import Floats
from orthofit.data.sample import Sample
from orthofit.errors import NotEstimableError
from orthofit.inference.effects import Effects, are_groups
from orthofit.inference.estimates import as_ratios
from orthofit.inference.solver import Score, linearised_in, solve
from orthofit.models.irm.scales import FEWEST_EVENTS, linked

_LONGEST_STEP = 2.0
"""Of Newton's method, on the log scale."""


def varying_ratios(sample: Sample, means: Sequence[Score], scale: str, basis: Floats) -> Effects:
    """The arms' means on the scale of `linked`, as linear functions of the basis. In groups these are exact."""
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
    return replace(found, outcome_weights=mean.outcome_weights)


def _check_events(sample: Sample, means: Sequence[Score], scale: str, groups: Floats) -> None:
    counted = groups * (sample.row_weights > 0)[:, None]
    kinds = [sample.y > 0, sample.y == 0] if scale == "odds" else [sample.y > 0]
    fewest = min(((events & (mean.outcome_weights != 0)) @ counted).min() for mean in means for events in kinds)
    if fewest < FEWEST_EVENTS:
        raise NotEstimableError(
            f"In one group, an arm has fewer than {FEWEST_EVENTS} events of '{sample.outcome.name}', so an interval "
            "for its ratio would not cover. Merge that group with another, or estimate the difference instead."
        )
