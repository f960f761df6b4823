"""Straight lines through the whole of a time series, under what the learners found.

A block of time can hold an era unlike any other, such as a war, and a learner that never saw it has to extrapolate.
Its errors there are large in the outcome and the treatment alike, and pass for an effect. A few slopes cannot overfit,
so they are fitted on all rows. A learner's departures from them count only as far as they hold up in held-out blocks.
"""

from collections.abc import Mapping

import numpy as np

from orthofit.arrays import Floats
from orthofit.crossfit import Key, Nuisance
from orthofit.data.sample import Sample
from orthofit.folds import Split
from orthofit.numerics.absorption import within
from orthofit.numerics.products import dots, gram

_ROWS_PER_SLOPE = 5
"""With fewer, the slopes themselves would overfit, and the learners are left to it."""

_ROUNDING = 1e-9


def slopes_fitted(sample: Sample, split: Split) -> int:
    """How many straight lines go under the learners on this split; 0 for none."""
    count = sample.x.shape[1]
    return count if split.on_straight_lines and count * _ROWS_PER_SLOPE <= sample.n else 0


def on_straight_lines(
    sample: Sample, nuisances: Mapping[Key, Nuisance], fitted: Mapping[Key, Floats]
) -> dict[Key, Floats]:
    """Each mean as least squares on the controls, plus a share, from 0 to 1, of the learner's departure from that."""
    return {
        key: fitted[key] if each.probability else _blended(sample, each, fitted[key]) for key, each in nuisances.items()
    }


def _blended(sample: Sample, nuisance: Nuisance, prediction: Floats) -> Floats:
    weights = np.ones(sample.n) if sample.weights is None else sample.weights
    weights = weights if nuisance.among is None else weights * nuisance.among
    levels = [effect.codes for effect in sample.fixed_effects] or [np.zeros(sample.n, np.intp)]
    x, pair = (within(each, levels, weights) for each in (sample.x, np.column_stack([nuisance.target, prediction])))
    sizes = np.sqrt(weights @ x**2 / weights.sum())
    x = x / np.where(sizes > _ROUNDING * np.ptp(sample.control_ranges, axis=0), sizes, np.inf)
    products = gram(x * np.sqrt(weights)[:, None])
    slopes = np.linalg.lstsq(products, dots(x.T, (pair * weights[:, None]).T), rcond=_ROUNDING**1.25)[0].astype(float)
    left, departure = (pair - dots(x, slopes.T)).T
    size = weights @ departure**2
    share = np.clip(weights @ (left * departure) / size, 0, 1) if size > _ROUNDING**2 * (weights @ left**2) else 0.0
    return nuisance.target - left + share * departure
