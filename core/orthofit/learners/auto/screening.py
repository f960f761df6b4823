"""Which of many controls deserve a closer look."""

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.learners.auto.controls import REACH, Controls
from orthofit.learners.auto.search import Search
from orthofit.learners.auto.span import Rows, Span, best
from orthofit.learners.auto.terms import Factor, Term
from orthofit.numerics.products import dots, gram, mix

FEW_ROWS = 1600
"""Enough for the steps that only point the way."""


def faint_lines(search: Search, controls: int) -> tuple[float, list[Term]]:
    """Lines that were barely found suggest fainter ones: their chi-squared in all, and the likeliest of them.

    The noise that those add is unrelated between targets, so with several it costs precision and brings no bias.
    """
    rows, strengths = search.rows, search.span.strengths() / search.span.design_effects()
    chance = 2 * np.log(controls) + 4 * len(rows.targets)
    missed, barely = (float(strengths[(strengths > chance) & (strengths < top * chance)].sum()) for top in (5, 3))
    count = int(min(0.45 * barely, rows.count / 8, controls / 8))
    if len(rows.targets) == 1 or controls < rows.count / 2 or not count:
        return missed / 2, []
    return missed / 2, [(Factor(each),) for each in best(search.span.gains(rows.variables), count).tolist()]


def linear_slopes(controls: Controls, rows: Rows, span: Span) -> Floats:
    """Of the whitened targets on the tame variables; roughly, where there are many."""
    values = rows.centred(rows.variables[controls.tame])
    pulls = dots(mix(span.whitener, rows.targets * rows.root), values)
    kept = best((pulls**2).sum(axis=0), min(60, rows.count // 3))
    slopes = np.zeros_like(pulls)
    slopes[:, kept] = np.linalg.solve(gram(values[kept].T) + 10 * np.eye(len(kept)), pulls[:, kept].T).T
    return slopes


def ranked_controls(controls: Controls, rows: Rows, span: Span, slopes: Floats) -> Ints:
    """Those likeliest to bend or interact: by slope, by curvature, and by their link with the residuals' size."""
    values = rows.variables[controls.tame].clip(-REACH, REACH)
    size = np.sqrt((span.residuals**2).sum(axis=0, keepdims=True))
    signals = np.vstack([span.residuals, (size - size.mean()) / max(size.std(), 1e-9)])
    scores = 8 * np.log1p(rows.count * (slopes**2).sum(axis=0) / 8)
    for shape in (np.square, lambda v: np.abs(np.abs(v) - 0.9), lambda v: v * (np.abs(v) - 1.6)):
        features = rows.centred(shape(values))
        statistics = (dots(features, signals) ** 2).sum(axis=1) / np.maximum((features**2).sum(axis=1), 1e-6)
        scores += np.maximum(statistics - len(signals), 0) * controls.continuous
    some = best(scores, min(1000, 4 * 10**8 // (len(scores) * min(rows.count, FEW_ROWS))))
    scores[some] += _pair_scores(values[some, :FEW_ROWS], (span.residuals * rows.root)[:, :FEW_ROWS])
    return best(scores, 16 if rows.count < 3000 else 24)


def _pair_scores(values: Floats, residuals: Floats) -> Floats:
    """For each variable, how far its best product with another stands out from chance."""
    noise = dots(values**2 * (residuals**2).mean(axis=0), values**2)
    statistics = sum(dots(values * each, values) ** 2 for each in residuals) / np.maximum(noise, 1e-6)
    return 3 * np.maximum(statistics.max(axis=1) - 4 * np.log(len(values)), 0)


def steering(ranked: Ints, slopes: Floats) -> Ints:
    """The controls that a direction may load on."""
    steep = best((slopes**2).sum(axis=0), 24)
    return np.array(list(dict.fromkeys([*ranked.tolist(), *steep.tolist()])), dtype=np.intp)
