"""Placing text inside a plot, clear of the edges, the marks and other text."""

from dataclasses import dataclass

import numpy as np

from orthofit.arrays import Floats
from orthofit.render.chart import Line, Mark, Role, Rule, Text
from orthofit.render.scales import Scale
from orthofit.render.shapes import Dots, Shape, Strokes, inside
from orthofit.render.text import em_width, wrap

FONT = 12.0  # pixels
LEADING = 1.2 * FONT
_SIDES = np.array([[1, 0], [1, 1], [0, 1], [-1, 0], [-1, 1], [1, -1], [0, -1], [-1, -1]])
_MOST_OBSTACLES = 1500
_NEAR = 12  # pixels


@dataclass(frozen=True)
class Label:
    """Lines of text, centred on a place in the unit square."""

    x: float
    y: float
    text: str
    role: Role
    on_line: bool


def text_size(text: str) -> Floats:
    return np.array([FONT * em_width(text), LEADING * (text.count("\n") + 1)])


def _along(path: Floats, shares: Floats) -> Floats:
    travelled = np.concatenate([[0], np.hypot(*np.diff(path, axis=0).T).cumsum()])
    return np.column_stack([np.interp(shares * travelled[-1], travelled, values) for values in path.T])


def _obstacles(shapes: list[Shape]) -> Floats:
    """Points that stand for the ink on the plot."""
    found = [np.empty((0, 2))]
    for shape in shapes:
        if isinstance(shape, Dots):
            found.append(shape.xy[:: 1 + len(shape.xy) // _MOST_OBSTACLES].repeat(3, axis=0))
        elif isinstance(shape, Strokes):
            found += [_along(path, np.linspace(0, 1, 60)) for path in shape.paths]
    return np.vstack(found)


def _beside_rule(start: Floats, across: int, half: Floats, gap: Floats) -> Floats:
    places = np.empty((12, 2, 2))
    places[..., across] = start[across] + np.array([1, -1]) * (half + 0.7 * gap)[across]
    places[..., 1 - across] = np.linspace(1 - half[1 - across], half[1 - across], 12)[:, None]
    return places.reshape(-1, 2)


def _candidates(mark: Text | Rule | Line, anchor: Floats, half: Floats, gap: Floats) -> Floats:
    """Centres for a mark's label, the best first. The anchor is the mark's place or path."""
    if isinstance(mark, Text):
        return np.vstack([anchor + _SIDES * (half + reach * gap) for reach in (1.4, 4, 8)])
    if isinstance(mark, Rule):
        return _beside_rule(anchor[0], "xy".index(mark.axis), half, gap)
    return _along(anchor, 0.5 + 0.06 * np.array(sorted(range(-7, 8), key=abs)))


def _anchor(mark: Mark, shapes: list[Shape], x: Scale, y: Scale) -> Floats:
    """What a label belongs to, which is nothing if the mark is out of view."""
    if isinstance(mark, Text):
        place = np.column_stack([x.unit(mark.x), y.unit(mark.y)])
        return place[inside(place)]
    paths = [path for shape in shapes if isinstance(shape, Strokes) for path in shape.paths]
    return max(paths, key=len, default=np.empty((0, 2)))


def _distances(centres: Floats, half: Floats, points: Floats, size: Floats) -> Floats:
    """Pixels from the edge of each label to each point."""
    return np.linalg.norm((np.abs(centres[:, None] - points) - half).clip(0) * size, axis=2)


def place_labels(
    drawn: list[tuple[Mark, list[Shape]]], x: Scale, y: Scale, size: Floats
) -> tuple[list[Label], list[Strokes]]:
    """The labels, and a leader line for each note that could be mistaken for another's."""
    # A line's label can slide along it, so those choose last.
    wanted = [(m, m.text, s) for m, s in drawn if isinstance(m, Text | Rule) and m.text]
    inline = [(m, m.inline, s) for m, s in drawn if isinstance(m, Line) and m.inline]
    inks = {mark: _obstacles(shapes) for mark, shapes in drawn if wanted or inline}
    nothing = np.empty((0, 2))
    noted = np.vstack([nothing, *(_anchor(m, s, x, y) for m, _, s in wanted if isinstance(m, Text))])
    labels, leaders, centres, halves = [], [], nothing, nothing
    for mark, wording, shapes in (*wanted, *inline):
        anchor = _anchor(mark, shapes, x, y)
        if not len(anchor):
            continue
        text = wrap(wording, 0.5 * size[0] / FONT, 3)
        half = (text_size(text) + 2) / size / 2
        places = _candidates(mark, anchor, half, 5 / size)
        fitted = np.clip(places, half, 1 - half)
        ink = np.vstack([nothing, *(points for other, points in inks.items() if other is not mark)])
        covered = (_distances(fitted, half, ink, size) < 3).sum(axis=1)
        clashes = (np.abs(fitted[:, None] - centres) < half + halves).all(axis=2).sum(axis=1)
        pushed = np.abs((fitted - places) * size).sum(axis=1)
        best = fitted[np.argmin(1e4 * clashes + 3 * np.sqrt(covered) + pushed + 0.15 * np.arange(len(places)))]
        labels.append(Label(best[0], best[1], text, mark.role, isinstance(mark, Line)))
        centres, halves = np.vstack([centres, best]), np.vstack([halves, half])
        if isinstance(mark, Text):
            reach = _distances(best[None], half, anchor, size).item()
            if reach > _NEAR or (_distances(best[None], half, noted, size) < reach + _NEAR / 2).sum() > 1:
                leaders.append(Strokes([np.vstack([anchor, anchor.clip(best - half, best + half)])], "muted", 0.8))
    return labels, leaders
