"""The exact values behind a chart's marks, for a page to show under the pointer or the keyboard."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from orthofit.arrays import Floats
from orthofit.render.chart import Axis, Band, Bars, Chart, Intervals, Line, Mark, Points
from orthofit.render.scene import Scene
from orthofit.render.shapes import inside

_MOST_ON_A_LINE = 120
_NOT_FINITE = {"inf": "∞", "-inf": "−∞", "nan": "–"}


def _floats(values: ArrayLike) -> Floats:
    return np.ravel(np.asarray(values, dtype=float))


def _values(mark: Mark, chart: Chart) -> tuple[Floats, Floats, list[tuple[str, Floats, Axis | None]]] | None:
    """Where each reading stands, and its values: each with a name, and the axis that may give it a category."""
    across, up = chart.x.label or "x", chart.y.label or "y"
    match mark:
        case Points() | Line():
            x, y = _floats(mark.x), _floats(mark.y)
            return x, y, [(across, x, chart.x), (up, y, chart.y)]
        case Intervals():
            x, y = _floats(mark.estimate), _floats(mark.y)
            ends = [("From", _floats(mark.lower), None), ("To", _floats(mark.upper), None)]
            return x, y, [(up, y, chart.y), ("Estimate", x, None), *ends]
        case Band():
            x, lower, upper = _floats(mark.x), _floats(mark.lower), _floats(mark.upper)
            return x, upper, [(across, x, chart.x), ("From", lower, None), ("To", upper, None)]
        case Bars():
            edges, heights = _floats(mark.edges), _floats(mark.heights)
            ends = [(f"{across} from", edges[:-1], None), ("To", edges[1:], None)]
            return (edges[:-1] + edges[1:]) / 2, -heights if mark.mirrored else heights, [*ends, (up, heights, None)]
    return None


def _written(values: Floats) -> list[float | str]:
    return values.tolist() if np.isfinite(values).all() else [_NOT_FINITE.get(str(at), at) for at in values.tolist()]


def readings(chart: Chart, scene: Scene, pixels: Callable[[Floats], Floats]) -> list[dict[str, Any]]:
    """Plain values for each series that is in view. Those whose points name their rows come first.

    Marks that differ only in place, such as the intervals of a forest plot, make one series.
    """
    series: dict[object, dict[str, Any]] = {}
    for mark in sorted(chart.marks, key=lambda mark: not len(getattr(mark, "rows", ()))):
        if not (found := _values(mark, chart)):
            continue
        x, y, values = found
        units = np.column_stack([scene.x.unit(x), scene.y.unit(y)])
        kept = np.flatnonzero(inside(units))
        if isinstance(mark, Line | Band):
            kept = kept[:: 1 + len(kept) // _MOST_ON_A_LINE]
        elif isinstance(mark, Points) and not chart.y.categories:
            kept = kept[np.argsort(x[kept], kind="stable")]
        if not len(kept):
            continue
        label = mark.label or getattr(mark, "inline", "")
        categories = [(axis.categories, own) for _, own, axis in values if axis and axis.categories]
        values = [each for each in values if not (each[2] and each[2].categories)]
        tips, rows = getattr(mark, "tooltips", ()), getattr(mark, "rows", ())
        headings = [
            ", ".join(
                filter(
                    None,
                    (label, *(names[round(own[at])] for names, own in categories if -0.5 < own[at] < len(names) - 0.5)),
                )
            )
            if categories
            else tips[at]
            if tips
            else ""
            for at in kept.tolist()
        ]
        names = [name for name, _, _ in values]
        empty: dict[str, Any] = {
            "label": label,
            "names": names,
            "values": [[] for _ in names],
            "x": [],
            "y": [],
            "tips": [],
            "rows": [],
        }
        own = series.setdefault((type(mark), label, bool(len(rows))), empty)
        left, top = pixels(units[kept]).round(1).T.tolist()
        numbers = np.asarray(rows)[kept].tolist() if len(rows) else []
        for key, more in (("x", left), ("y", top), ("tips", headings), ("rows", numbers)):
            own[key] += more
        for column, (_, exact, _) in zip(own["values"], values, strict=True):
            column += _written(exact[kept])
    return list(series.values())
