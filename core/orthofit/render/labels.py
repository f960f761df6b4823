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


@dataclass(frozen=True)
class Label:
    """Lines of text, centred on a place in the unit square."""

    x: float
    y: float
    text: str
    role: Role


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


def _wording(mark: Mark) -> str:
    return mark.inline if isinstance(mark, Line) else mark.text if isinstance(mark, Rule | Text) else ""


def _candidates(mark: Mark, shapes: list[Shape], x: Scale, y: Scale, half: Floats, gap: Floats) -> Floats:
    """Centres for a mark's label, the best first."""
    if isinstance(mark, Text):
        place = np.concatenate([x.unit(mark.x), y.unit(mark.y)])
        around = [place + _SIDES * (half + reach * gap) for reach in (1.6, 4.5)]
        return np.vstack(around) if inside(place) else np.empty((0, 2))
    paths = [path for shape in shapes if isinstance(shape, Strokes) for path in shape.paths]
    if not paths:
        return np.empty((0, 2))
    if isinstance(mark, Line):
        return _along(max(paths, key=len), 0.5 + 0.06 * np.array(sorted(range(-7, 8), key=abs)))
    across = 0 if mark.axis == "x" else 1  # type: ignore[attr-defined]
    places = np.empty((12, 2, 2))
    places[..., across] = paths[0][0, across] + np.array([1, -1]) * (half + 0.7 * gap)[across]
    places[..., 1 - across] = np.linspace(1 - half[1 - across], half[1 - across], 12)[:, None]
    return places.reshape(-1, 2)


def place_labels(drawn: list[tuple[Mark, list[Shape]]], x: Scale, y: Scale, size: Floats) -> list[Label]:
    # A line's label can slide along it, so those choose last.
    wanted = sorted((pair for pair in drawn if _wording(pair[0])), key=lambda pair: isinstance(pair[0], Line))
    inks = [_obstacles(shapes) for _, shapes in drawn] if wanted else []
    labels, centres, halves = [], np.empty((0, 2)), np.empty((0, 2))
    for mark, shapes in wanted:
        text = wrap(_wording(mark), 0.5 * size[0] / FONT, 3)
        half = (text_size(text) + 2) / size / 2
        places = _candidates(mark, shapes, x, y, half, 5 / size)
        if not len(places):
            continue
        fitted = np.clip(places, half, 1 - half)
        ink = np.vstack(
            [np.empty((0, 2)), *(i for i, (m, _) in zip(inks, drawn, strict=True) if m is not mark)]
        )
        covered = (np.abs(fitted[:, None] - ink) < half + 2 / size).all(axis=2).sum(axis=1)
        clashes = (np.abs(fitted[:, None] - centres) < half + halves).all(axis=2).sum(axis=1)
        pushed = np.abs((fitted - places) * size).sum(axis=1)
        best = np.argmin(1e4 * clashes + 3 * np.sqrt(covered) + pushed + 0.15 * np.arange(len(places)))
        labels.append(Label(*fitted[best].tolist(), text, mark.role))
        centres, halves = np.vstack([centres, fitted[best]]), np.vstack([halves, half])
    return labels
