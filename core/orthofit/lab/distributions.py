"""Sampling distributions as piles of dots, one pile for each estimator."""

import math
from collections.abc import Sequence

import numpy as np

from orthofit.lab.performance import Performance
from orthofit.numerics.averages import places_in_groups
from orthofit.render.chart import Axis, Chart, Line, Mark, Points, Text
from orthofit.render.numbers import readable
from orthofit.report.phrases import counted, level_text

MOST_DOTS = 500
_BINS = 90
_FLOOR, _HEIGHT, _RISE = 0.36, 0.76, 0.07
"""In rows: how far below its name a pile stands, its greatest height, and the most that one dot adds."""


def distributions_chart(performances: Sequence[Performance], effect: float) -> Chart:
    low, high = _limits(performances, effect)
    marks: list[Mark] = []
    for row, one in enumerate(performances):
        floor = row + _FLOOR + _RISE
        marks.append(Line([low, high], [floor, floor], role="muted", width=0.5))
        marks += _pile(one, row, low, high) if one.answered.any() else [Text(low, row, "Refused every time")]
    others = {one.target for one in performances} - {effect}
    truths = {effect: "ATE" if others else "True effect", **dict.fromkeys(others, "Variance-weighted effect")}
    for at, label in truths.items():
        span = [-0.5, len(performances) - 0.5]
        marks.append(Line([at, at], span, role="ink", width=1.4, dashed=at != effect, label=label))
    count = len(performances[0].estimates)
    readings = "; ".join(
        f"{one.label}: bias {readable(one.bias, 2)}, coverage {one.coverage:.0%}"
        if one.answered.any()
        else f"{one.label}: refused"
        for one in performances
    )
    return Chart(
        "Sampling distributions",
        f"Estimates from {counted(count, 'data set')}, with a true effect of {readable(effect)}. {readings}.",
        Axis(f"Estimate (one dot for each {_counted_dots(count)})", limits=(low, high)),
        Axis(categories=tuple(one.label for one in performances)),
        tuple(marks),
        aspect=max(0.33, 0.105 * len(performances)),
    )


def _counted_dots(count: int) -> str:
    return "data set" if count <= MOST_DOTS else f"of the first {MOST_DOTS} data sets"


def _limits(performances: Sequence[Performance], effect: float) -> tuple[float, float]:
    """Round ends that hold nearly every estimate, and that seldom move as more arrive."""
    ends = [effect, *(one.target for one in performances)]
    for one in (one for one in performances if one.answered.any()):
        lower, middle, upper = np.quantile(one.estimates[one.answered], [0.16, 0.5, 0.84])
        reach = 3.6 * max((upper - lower) / 2, float(np.median(one.standard_errors[one.answered])))
        ends += [middle - reach, middle + reach]
    step = 2.0 ** math.floor(math.log2((max(ends) - min(ends) or abs(effect) or 1.0) / 8))
    return step * math.floor(min(ends) / step - 0.2), step * math.ceil(max(ends) / step + 0.2)


def _pile(one: Performance, row: int, low: float, high: float) -> list[Mark]:
    """Estimates beyond the axis stand at its ends."""
    shown = np.flatnonzero(one.answered[:MOST_DOTS])
    width = (high - low) / _BINS
    bins = ((one.estimates[shown] - low) / width).clip(0, _BINS - 1).astype(np.intp)
    heights = places_in_groups(bins)
    x, y = low + (bins + 0.5) * width, row + _FLOOR - heights * min(_RISE, _HEIGHT / heights.max(initial=1))
    hit, interval = one.covers(one.target)[shown], f"{level_text(one.level)} interval"
    return [
        Points(x[hit], y[hit], radius=2.6, label=f"{interval} covers"),
        Points(x[~hit], y[~hit], radius=2, hollow=True, role="secondary", label="Misses"),
    ]
