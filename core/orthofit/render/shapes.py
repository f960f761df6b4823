"""Marks reduced to three shapes, clipped to the unit square, which is all that a backend must draw."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from orthofit.arrays import Floats, Mask
from orthofit.render.chart import Band, Bars, Cells, Intervals, Line, Mark, Points, Role, Rule, Text
from orthofit.render.scales import Scale

_SHADES = 12
_SLACK = 1e-9
_ARROW = np.array([[0.0, 0.0], [9, 4.5], [9, -4.5]])  # pixels, pointing left


@dataclass(frozen=True, eq=False)
class Dots:
    xy: Floats
    role: Role
    radius: float
    alpha: float = 1.0
    hollow: bool = False
    tooltips: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Strokes:
    paths: list[Floats]
    role: Role
    width: float
    dashed: bool = False


@dataclass(frozen=True, eq=False)
class Fills:
    """`tiled` polygons meet edge to edge, and must show no seams."""

    paths: list[Floats]
    role: Role
    alpha: float
    tiled: bool = False


Shape: TypeAlias = Dots | Strokes | Fills


def flattened(*parts: ArrayLike) -> Floats:
    return np.concatenate([np.ravel(np.asarray(part, dtype=float)) for part in parts])


def _heights(bars: Bars) -> Floats:
    return np.nan_to_num(flattened(bars.heights), posinf=0, neginf=0) * (-1 if bars.mirrored else 1)


def extent(mark: Mark) -> tuple[Floats, Floats]:
    """The x and y values that should be in view."""
    match mark:
        case Points() | Line() | Text():
            return flattened(mark.x), flattened(mark.y)
        case Intervals():
            return flattened(mark.estimate, mark.lower, mark.upper), flattened(mark.y)
        case Band():
            return flattened(mark.x), flattened(mark.lower, mark.upper)
        case Bars():
            return flattened(mark.edges), flattened(_heights(mark), 0)
        case Cells():
            return flattened(mark.x_edges), flattened(mark.y_edges)
        case Rule():
            at, nothing = flattened(mark.at), flattened([])
            return (at, nothing) if mark.axis == "x" else (nothing, at)
    raise TypeError(f"A chart cannot draw a {type(mark).__name__}.")


def inside(xy: Floats) -> Mask:
    return np.asarray((np.abs(xy - 0.5) <= 0.5 + _SLACK).all(axis=-1))


def _runs(xy: Floats, keep: Mask) -> list[Floats]:
    bounds = np.flatnonzero(np.diff(keep, prepend=False, append=False)).reshape(-1, 2)
    return [xy[start:stop] for start, stop in bounds if stop - start > 1]


def _with_crossings(xy: Floats) -> Floats:
    """The path with a vertex wherever it crosses the line of an edge, so that clipping bends nothing."""
    for axis, edge in [(0, 0), (0, 1), (1, 0), (1, 1)]:
        gap = xy[:, axis] - edge
        at = np.flatnonzero(np.sign(gap[:-1]) * np.sign(gap[1:]) < 0)
        crossings = xy[at] + (gap[at] / (gap[at] - gap[at + 1]))[:, None] * (xy[at + 1] - xy[at])
        crossings[:, axis] = edge
        xy = np.insert(xy, at + 1, crossings, axis=0)
    return xy


def _boxes(left: Floats, right: Floats, bottom: Floats, top: Floats) -> list[Floats]:
    corners = np.stack([left, bottom, right, bottom, right, top, left, top], axis=1).reshape(-1, 4, 2)
    corners = corners.clip(0, 1)
    return list(corners[(np.abs(corners[:, 2] - corners[:, 0]) > 0).all(axis=1)])


def _dots(mark: Points, x: Scale, y: Scale) -> Dots:
    xy = np.column_stack([x.unit(mark.x), y.unit(mark.y)])
    kept = np.flatnonzero(inside(xy))
    tooltips = tuple(mark.tooltips[i] for i in kept) if mark.tooltips else ()
    return Dots(xy[kept], mark.role, mark.radius, mark.alpha, mark.hollow, tooltips)


def _intervals(mark: Intervals, x: Scale, y: Scale, size: Floats) -> Iterator[Shape]:
    lines, arrows = [], []
    arrow = _ARROW / size
    for level, lower, upper in zip(y.unit(mark.y), x.unit(mark.lower), x.unit(mark.upper), strict=True):
        if np.isnan([lower, upper]).any() or not 0 <= level <= 1:
            continue
        ends = sorted([lower, upper])
        if ends[0] < 0:
            arrows.append(arrow + np.array([0, level]))
        if ends[1] > 1:
            arrows.append(np.array([1, level]) - arrow)
        # The line stops inside an arrowhead, which keeps its point.
        stops = [end if 0 <= end <= 1 else np.clip(end, arrow[1, 0], 1 - arrow[1, 0]) for end in ends]
        lines.append(np.column_stack([stops, [level, level]]))
    yield Strokes(lines, mark.role, 2.2)
    yield Fills(arrows, mark.role, 1.0)
    yield _dots(Points(mark.estimate, mark.y, role=mark.role, radius=4.5, tooltips=mark.tooltips), x, y)


def _band(mark: Band, x: Scale, y: Scale) -> Fills:
    edges = np.column_stack([x.unit(mark.x), y.unit(mark.lower), y.unit(mark.upper)]).clip(-1e9, 1e9)
    runs = _runs(edges, ~np.isnan(edges).any(axis=1))
    outlines = [np.vstack([run[:, :2], run[::-1, ::2]]) for run in runs]
    return Fills([_with_crossings(outline).clip(0, 1) for outline in outlines], mark.role, 0.18)


def _bars(mark: Bars, x: Scale, y: Scale) -> Iterator[Shape]:
    edges, tops, ground = x.unit(mark.edges), y.unit(_heights(mark)), y.unit(0)
    outline = np.column_stack([edges.repeat(2), flattened(ground, tops.repeat(2), ground)]).clip(0, 1)
    yield Fills([outline], mark.role, 0.35)
    # Empty bins have no outline, or it would read as a few observations.
    filled = np.pad(_heights(mark) != 0, 1)
    yield Strokes(_runs(outline, (filled[:-1] | filled[1:]).repeat(2)), mark.role, 1.2)


def _cells(mark: Cells, x: Scale, y: Scale) -> Iterator[Shape]:
    across, up = x.unit(mark.x_edges), y.unit(mark.y_edges)
    shades = np.ceil(np.nan_to_num(np.asarray(mark.shade, dtype=float)).clip(0, 1) * _SHADES)
    for shade in range(_SHADES, 0, -1):
        # Neighbours of one shade along a row merge into one box.
        rows, cuts = np.nonzero(np.diff(shades == shade, axis=1, prepend=False, append=False))
        if rows.size:
            boxes = _boxes(across[cuts[::2]], across[cuts[1::2]], up[rows[::2]], up[rows[::2] + 1])
            yield Fills(boxes, mark.role, shade / _SHADES, tiled=True)


def shapes_of(mark: Mark, x: Scale, y: Scale, size: Floats) -> list[Shape]:
    """The shapes that draw a mark. `size` is the plot's width and height in pixels."""
    match mark:
        case Points():
            return [_dots(mark, x, y)]
        case Line():
            xy = np.column_stack([x.unit(mark.x), y.unit(mark.y)])
            xy = _with_crossings(np.where(np.isfinite(xy), xy, np.nan))
            return [Strokes(_runs(xy, inside(xy)), mark.role, mark.width, mark.dashed)]
        case Rule():
            at = (x if mark.axis == "x" else y).unit(mark.at)[0]
            xy = np.array([[at, 0], [at, 1]])[:, :: 1 if mark.axis == "x" else -1]
            return [Strokes(_runs(xy, inside(xy)), mark.role, 1.2, mark.dashed)]
        case Intervals():
            return list(_intervals(mark, x, y, size))
        case Band():
            return [_band(mark, x, y)]
        case Bars():
            return list(_bars(mark, x, y))
        case Cells():
            return list(_cells(mark, x, y))
    return []
