"""Which of many controls deserve a closer look."""

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.learners.auto.controls import CLIP_SD, Controls
from orthofit.learners.auto.floors import COARSE_FLOOR, FLOOR
from orthofit.learners.auto.orthogonal_basis import OrthogonalBasis, Rows, top_indices
from orthofit.learners.auto.search import TermSearch
from orthofit.learners.auto.terms import Term, straight_lines
from orthofit.numerics.products import dots, gram, mix

FEW_ROWS = 1600
"""Enough for the steps that only point the way."""

_CHANCE_PER_TARGET = 4
"""Chance gives the best of p lines a gain of about 2 log p. This is a margin on top of that, for each target."""

_WEAK_WITHIN, _BARELY_WITHIN = 5, 3
"""Multiples of that gain, below which a line hints at missed signal, and at missed lines.

Chosen on the tuning designs.
"""

_MISSED_SHARE, _LINES_PER_GAIN, _MOST_WEAK_SHARE = 0.5, 0.45, 1 / 8
"""The signal and the lines missed per unit of those lines' gain, and the most lines per row or control.

Chosen on the tuning designs.
"""

_MOST_SLOPES, _ROWS_PER_SLOPE, _SLOPE_RIDGE = 60, 3, 10
"""Slopes only point the way, so they come from a small regression, steadied by a penalty worth ten rows."""

_SLOPE_DAMPING = 8
"""Beyond this gain a slope counts by its logarithm, so that straight controls do not crowd out curved ones."""

_EVEN_KINK, _ODD_ROOT = 0.9, 1.6
"""In standard deviations: where the W-shaped test of curvature turns, and the S-shaped one crosses zero.

The second is √(8/π), rounded: that shape is then uncorrelated with a normal control. The first was chosen on the tuning
designs.
"""

_MOST_PAIRED, _PAIR_BUDGET = 1000, 4 * 10**8
"""Caps on the time of the screen of pairs: controls, and multiplications."""

_PAIR_WEIGHT = 3
"""How much a product's excess gain counts, beside slope and curvature. Chosen on the tuning designs."""

_FEW_RANKED, _MANY_RANKED, _MANY_RANKED_FROM = 16, 24, 3000
"""The controls that may bend or interact, below and from so many rows. They cap the search's time."""

_MOST_STEEP = 24
"""The steepest controls may join a direction even if they show no bend. This caps their number."""


def missed_lines(search: TermSearch, controls: int) -> tuple[float, list[Term]]:
    """Lines that were barely found suggest fainter ones: their chi-squared in all, and the likeliest of them.

    The noise that those add is unrelated between targets, so with several it costs precision and brings no bias.
    """
    rows, wald_statistics = search.rows, search.span.wald_statistics() / search.span.design_effects()
    chance = 2 * np.log(controls) + _CHANCE_PER_TARGET * len(rows.targets)
    found = wald_statistics[wald_statistics > chance]
    missed, barely = (float(found[found < top * chance].sum()) for top in (_WEAK_WITHIN, _BARELY_WITHIN))
    count = int(min(_LINES_PER_GAIN * barely, _MOST_WEAK_SHARE * min(rows.count, controls)))
    if len(rows.targets) == 1 or controls < rows.count / 2 or not count:
        return _MISSED_SHARE * missed, []
    return _MISSED_SHARE * missed, straight_lines(top_indices(search.span.gains(rows.variables), count))


def linear_slopes(controls: Controls, rows: Rows, span: OrthogonalBasis) -> Floats:
    """Targets × controls: the whitened targets' slopes on the light-tailed variables, or 0 if not among the largest."""
    values = rows.centred(rows.variables[controls.light_tailed])
    cross = dots(mix(span.whitener, rows.targets * rows.root), values)
    kept = top_indices((cross**2).sum(axis=0), min(_MOST_SLOPES, rows.count // _ROWS_PER_SLOPE))
    slopes = np.zeros_like(cross)
    slopes[:, kept] = np.linalg.solve(gram(values[kept].T) + _SLOPE_RIDGE * np.eye(len(kept)), cross[:, kept].T).T
    slopes[:, list(controls.arms)] = 0.0
    return slopes


def ranked_controls(controls: Controls, rows: Rows, span: OrthogonalBasis, slopes: Floats) -> Ints:
    """The controls likeliest to bend or interact: by slope, curvature, products, and link with the residuals' size."""
    values = rows.variables[controls.light_tailed].clip(-CLIP_SD, CLIP_SD)
    size = np.sqrt((span.residuals**2).sum(axis=0, keepdims=True))
    signals = np.vstack([span.residuals, (size - size.mean()) / max(size.std(), FLOOR)])
    scores = _SLOPE_DAMPING * np.log1p(rows.count * (slopes**2).sum(axis=0) / _SLOPE_DAMPING)
    for shape in (np.square, lambda v: np.abs(np.abs(v) - _EVEN_KINK), lambda v: v * (np.abs(v) - _ODD_ROOT)):
        features = rows.centred(shape(values))
        statistics = (dots(features, signals) ** 2).sum(axis=1) / np.maximum((features**2).sum(axis=1), COARSE_FLOOR)
        scores += np.maximum(statistics - len(signals), 0) * controls.continuous
    some = top_indices(scores, min(_MOST_PAIRED, _PAIR_BUDGET // (len(scores) * min(rows.count, FEW_ROWS))))
    scores[some] += _pair_scores(values[some, :FEW_ROWS], (span.residuals * rows.root)[:, :FEW_ROWS])
    return top_indices(scores, _FEW_RANKED if rows.count < _MANY_RANKED_FROM else _MANY_RANKED)


def _pair_scores(values: Floats, residuals: Floats) -> Floats:
    """For each variable, how far its best product with another stands out from chance."""
    noise = dots(values**2 * (residuals**2).mean(axis=0), values**2)
    statistics = sum(dots(values * each, values) ** 2 for each in residuals) / np.maximum(noise, COARSE_FLOOR)
    # Chance gives the best of p² products a gain of about 2 log p².
    return _PAIR_WEIGHT * np.maximum(statistics.max(axis=1) - 4 * np.log(len(values)), 0)


def index_controls(ranked: Ints, slopes: Floats) -> Ints:
    """The controls that a direction may load on: the `ranked` ones, and those with the steepest slopes."""
    steep = top_indices((slopes**2).sum(axis=0), _MOST_STEEP)
    return np.array(list(dict.fromkeys([*ranked.tolist(), *steep.tolist()])), dtype=np.intp)
