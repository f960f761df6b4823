"""Weighted means and centred cross-products of the controls and targets."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.learners.base import Part, Training, TrainingSet
from orthofit.numerics.products import GRAM_ORDER, gram, row_chunks


@dataclass(frozen=True, eq=False)
class Moments:
    """Of the controls, followed by the targets."""

    count: int
    weight: float
    mean: Floats
    scatter: Floats


def moments_of(x: Floats, targets: Floats, weights: Floats | None, rows: Ints) -> Moments:
    p, width = x.shape[1], x.shape[1] + targets.shape[1]
    # Measuring from a typical value keeps the digits of timestamps, and makes constants exactly zero.
    few = rows[:: max(1, len(rows) // 5)]
    origin = np.sort(np.hstack([x[few], targets[few]]), axis=0)[len(few) // 2]
    chunks = row_chunks(len(rows), width)
    buffer = np.empty((chunks[0].stop, width + 1), order=GRAM_ORDER)
    total = np.zeros((width + 1, width + 1))
    for chunk in chunks:
        taken = rows[chunk]
        block = buffer[: len(taken)]
        np.subtract(take_rows(x, taken), origin[:p], out=block[:, :p])
        np.subtract(take_rows(targets, taken), origin[p:], out=block[:, p:width])
        block[:, width] = 1.0
        if weights is not None:
            block *= np.sqrt(weights[taken])[:, None]
        total += gram(block)
    weight, sums = total[width, width], total[width, :width]
    return Moments(len(rows), weight, origin + sums / weight, total[:width, :width] - np.outer(sums, sums / weight))


def take_rows(matrix: Floats, rows: Ints) -> Floats:
    """matrix[rows], by the route that is quick for the matrix's memory order."""
    if matrix.flags.c_contiguous:
        return matrix.take(rows, axis=0)
    return matrix.T.take(rows, axis=1).T if matrix.flags.f_contiguous else matrix[rows]


def pooled(parts: Sequence[Moments]) -> Moments:
    """Parts are added rather than subtracted from a total, so a held-out outlier cannot cost digits."""
    if len(parts) == 1:
        return parts[0]
    weights = np.array([part.weight for part in parts])
    offsets = np.array([part.mean for part in parts]) - parts[0].mean
    shift = weights @ offsets / weights.sum()
    scatter = gram((offsets - shift) * np.sqrt(weights)[:, None])
    for part in parts:
        scatter += part.scatter
    return Moments(sum(part.count for part in parts), weights.sum(), parts[0].mean + shift, scatter)


def set_moments(training: Training, rows: TrainingSet) -> Moments:
    """Each part's rows are read once, however many training sets and learners use them."""

    def of_part(part: Part) -> Moments:
        return training.shared(
            (Moments, part), lambda: moments_of(training.x, training.targets, training.weights, part.rows)
        )

    return pooled([of_part(part) for part in rows.parts])
