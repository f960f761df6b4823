"""A chart laid out at a width: all that SVG, Matplotlib and pgfplots have in common."""

import math
from dataclasses import dataclass, replace

import numpy as np

from orthofit.arrays import Floats
from orthofit.render.chart import Axis, Bars, Cells, Chart, Intervals
from orthofit.render.labels import FONT, LEADING, Label, place_labels, text_size
from orthofit.render.scales import Scale, fit_scale, with_ticks
from orthofit.render.shapes import Shape, extent, shapes_of
from orthofit.render.text import clean, em_width, wrap

TICK_GAP = 8.0
_RIGHT = 14.0
_NAME_SHARE = 0.36  # of the width, for the names of categories


@dataclass(frozen=True, eq=False)
class Scene:
    """Lengths are in pixels. `grid` says whether the x and the y axis have grid lines."""

    x: Scale
    y: Scale
    left: float
    size: Floats
    grid: tuple[bool, bool]
    shapes: list[Shape]
    labels: list[Label]
    legend: dict[str, Shape]


def _numeric(chart: Chart, axis: Axis, values: list[Floats], length: float, across: bool) -> Scale:
    bars = [] if across else [mark for mark in chart.marks if isinstance(mark, Bars)]
    scale = fit_scale(axis, np.concatenate([[], *values]), grounded=bool(bars))
    return with_ticks(scale, axis, length / FONT, across=across, unsigned=any(bar.mirrored for bar in bars))


def _categorical(axis: Axis, room: float, stride: int = 1) -> Scale:
    names = tuple(wrap(name, room / FONT, 3) for name in axis.categories[::stride])
    count = len(axis.categories)
    return Scale(-0.5, count - 0.5, False, axis.label, tuple(range(0, count, stride)), names)


def _vertical(chart: Chart, values: list[Floats], width: float) -> tuple[Scale, float]:
    if not chart.y.categories:
        height = (chart.aspect or (0.5 if width > 480 else 0.68)) * (width - 60)
        return _numeric(chart, chart.y, values, height, across=False), height
    scale = _categorical(chart.y, _NAME_SHARE * width)
    count = len(chart.y.categories)
    levels = {level for mark in chart.marks if isinstance(mark, Intervals) for level in extent(mark)[1]}
    row = max(
        max(text_size(name)[1] for name in scale.labels) + 6,
        min(42, 240 / count),
        13 * len(levels) / count + 8,
        (chart.aspect or 0) * (width - 60) / count,
    )
    return replace(scale, start=scale.end, end=scale.start), row * count


def _named(axis: Axis, length: float) -> Scale:
    scale = fit_scale(axis, np.array([place for place, _ in axis.named]))
    names = {place: wrap(name, 8, 2) for place, name in axis.named}
    room, ticks = max(text_size(name)[0] for name in names.values()) + 2 * FONT, list[float]()
    for place in names:
        if not ticks or (place - ticks[-1]) / (scale.end - scale.start) * length >= room:
            ticks.append(place)
    return replace(scale, ticks=tuple(ticks), labels=tuple(names[place] for place in ticks))


def _horizontal(chart: Chart, values: list[Floats], length: float) -> Scale:
    if chart.x.named:
        return _named(chart.x, length)
    if not chart.x.categories:
        return _numeric(chart, chart.x, values, length, across=True)
    slot = length / len(chart.x.categories)
    needed = FONT * min(3.5, max(map(em_width, chart.x.categories))) + 6
    stride = math.ceil(needed / slot)
    return _categorical(chart.x, slot * stride - 6, stride)


def compose(chart: Chart, width: float) -> Scene:
    extents = [extent(mark) for mark in chart.marks]
    y, height = _vertical(chart, [up for _, up in extents], width)
    y = replace(y, title=wrap(y.title, (height + 2 * LEADING) / FONT, 3))
    names = max((text_size(label)[0] for label in y.labels), default=0)
    left = names + TICK_GAP + (text_size(y.title)[1] + 10 if y.title else 2)
    size = np.array([max(width - left - _RIGHT, 40), height])
    x = _horizontal(chart, [across for across, _ in extents], size[0])
    x = replace(x, title=wrap(x.title, (size[0] + _RIGHT) / FONT, 3))
    drawn = [(mark, shapes_of(mark, x, y, size)) for mark in chart.marks]
    keys = [(mark.label, shapes[0]) for mark, shapes in drawn if shapes and clean(mark.label)]
    legend: dict[str, Shape] = {}
    for label, shape in keys:
        legend.setdefault(wrap(label, (width - 60) / FONT, 1), shape)
    labels, leaders = place_labels(drawn, x, y, size)
    tiled = any(isinstance(mark, Cells) for mark in chart.marks)
    rows = bool(chart.y.categories)
    return Scene(
        x,
        y,
        left,
        size,
        grid=(rows and not tiled and not chart.x.categories, not rows and not tiled),
        shapes=[*(shape for _, shapes in drawn for shape in shapes), *leaders],
        labels=labels,
        legend=legend,
    )


def legend_columns(scene: Scene) -> int:
    """For a legend that is set as a grid across the plot."""
    return max(1, int(scene.size[0] // (max(text_size(label)[0] for label in scene.legend) + 40)))
