"""Straight lines through the whole of a time series, under what the learners found.

A block of time can hold an era unlike any other, such as a war, and a learner that never saw it has to extrapolate.
Its errors there are large in the outcome and the treatment alike, and pass for an effect. A few slopes cannot overfit,
so they are fitted on all rows. A learner's departures from them count only as far as they hold up in held-out blocks.
"""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from orthofit.arrays import Floats
from orthofit.crossfit.nuisances import Key, Nuisance
from orthofit.data.sample import Sample
from orthofit.learners.split import Split
from orthofit.numerics.least_squares import Regression

_ROWS_PER_SLOPE = 5
"""With fewer, the slopes themselves would overfit, and the learners are left to it."""

_ROUNDING = 1e-9


def has_straight_lines(sample: Sample, split: Split) -> bool:
    """Whether least squares goes under the learners on this split. It always does to adjust for the past."""
    if split.n_folds > 1 and sample.past and any(each.from_past for each in sample.controls):
        return sample.x.shape[1] * 2 <= sample.n
    return split.on_straight_lines and sample.x.shape[1] * _ROWS_PER_SLOPE <= sample.n


def needs_no_learner(sample: Sample, split: Split) -> bool:
    """Without any controls of the user's, the straight lines are the whole of each mean."""
    own = sample.without_past() if sample.past else sample
    return has_straight_lines(sample, split) and not own.controls


def on_straight_lines(
    sample: Sample, nuisances: Mapping[Key, Nuisance], fitted: Mapping[Key, Floats]
) -> dict[Key, Floats]:
    """Each mean as least squares on the controls, plus a share, from 0 to 1, of the learner's departure from that."""
    by_rows, blended = defaultdict(list), dict(fitted)
    for key, each in nuisances.items():
        if not each.probability:
            by_rows[None if each.among is None else each.among.tobytes()].append(key)
    for keys in by_rows.values():
        weights, among = sample.row_weights, nuisances[keys[0]].among
        weights = weights if among is None else weights * among
        own = sample if among is None else sample.with_sampling(weights=weights)
        lines = Regression(own.centred(sample.x), own.weights)
        for key in keys:
            target = nuisances[key].target
            left, departure = lines.residuals(own.centred(np.column_stack([target, fitted[key]]))).T
            blended[key] = target - _unexplained(left, departure, weights)
    return blended


def _unexplained(left: Floats, departure: Floats, weights: Floats) -> Floats:
    size = weights @ departure**2
    share = np.clip(weights @ (left * departure) / size, 0, 1) if size > _ROUNDING**2 * (weights @ left**2) else 0.0
    return left - share * departure
