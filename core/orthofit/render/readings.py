"""The exact values behind a chart's marks, for a page to show under the pointer or the keyboard."""

from collections.abc import Callable
from typing import Any

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.render.chart import Axis, Band, Bars, Chart, Intervals, Line, Mark, Points
from orthofit.render.scene import Scene
from orthofit.render.shapes import flattened, inside

_MOST_ON_A_LINE = 120
_NOT_FINITE = {"inf": "∞", "-inf": "−∞", "nan": "–"}


def _values(mark: Mark, chart: Chart) -> tuple[Floats, Floats, list[tuple[str, Floats, Axis | None]]] | None:
    """Where each reading stands, and its values: each with a name, and the axis that may give it a category."""
    across, up = chart.x.label or "x", chart.y.label or "y"
    match mark:
        case Points() | Line():
            x, y = flattened(mark.x), flattened(mark.y)
            return x, y, [(across, x, chart.x), (up, y, chart.y)]
        case Intervals():
            x, y = flattened(mark.estimate), flattened(mark.y)
            ends = [("From", flattened(mark.lower), None), ("To", flattened(mark.upper), None)]
            return x, y, [(up, y, chart.y), ("Estimate", x, None), *ends]
        case Band():
            x, lower, upper = flattened(mark.x), flattened(mark.lower), flattened(mark.upper)
            return x, upper, [(across, x, chart.x), ("From", lower, None), ("To", upper, None)]
        case Bars():
            edges, heights = flattened(mark.edges), flattened(mark.heights)
            ends = [(f"{across} from", edges[:-1], None), ("To", edges[1:], None)]
            return (edges[:-1] + edges[1:]) / 2, -heights if mark.mirrored else heights, [*ends, (up, heights, None)]
    return None


def _written(values: Floats) -> list[float | str]:
    return values.tolist() if np.isfinite(values).all() else [_NOT_FINITE.get(str(at), at) for at in values.tolist()]


def _shown(mark: Mark, chart: Chart, x: Floats, units: Floats) -> Ints:
    """The readings that are in view, in the order in which the arrow keys reach them."""
    kept = np.flatnonzero(inside(units))
    if isinstance(mark, Line | Band):
        return kept[:: 1 + len(kept) // _MOST_ON_A_LINE]
    return kept if chart.y.categories else kept[np.argsort(x[kept], kind="stable")]


def _series(mark: Mark, chart: Chart, scene: Scene, pixels: Callable[[Floats], Floats]) -> dict[str, Any] | None:
    if not (found := _values(mark, chart)):
        return None
    x, y, values = found
    units = np.column_stack([scene.x.unit(x), scene.y.unit(y)])
    if not (kept := _shown(mark, chart, x, units).tolist()):
        return None
    label, rows = mark.label or getattr(mark, "inline", ""), getattr(mark, "rows", ())
    categories = [(dict(enumerate(axis.categories)), own) for _, own, axis in values if axis and axis.categories]
    numbers = [(name, own) for name, own, axis in values if not (axis and axis.categories)]
    if isinstance(mark, Points) and mark.tooltips:
        # They say it all, and a point that is pinned to the chart's edge does not stand at its values.
        tips, numbers = [mark.tooltips[at] for at in kept], []
    else:
        named = ((label, *(names.get(round(own[at]), "") for names, own in categories)) for at in kept)
        tips = [", ".join(filter(None, parts)) for parts in named] if categories else []
    left, top = pixels(units[kept]).round(1).T.tolist()
    return {
        **{"label": label, "names": [name for name, _ in numbers], "x": left, "y": top, "tips": tips},
        "values": [_written(own[kept]) for _, own in numbers],
        "rows": [rows[at] for at in kept] if rows else [],
    }


def readings(chart: Chart, scene: Scene, pixels: Callable[[Floats], Floats]) -> list[dict[str, Any]]:
    """Plain values for each series that is in view. Those whose points name their rows come first.

    Marks that differ only in place, such as the intervals of a forest plot, make one series.
    """
    series: dict[object, dict[str, Any]] = {}
    for mark in sorted(chart.marks, key=lambda mark: not getattr(mark, "rows", ())):
        if not (own := _series(mark, chart, scene, pixels)):
            continue
        kind = type(mark), own["label"], *own["names"], bool(own["rows"]), bool(own["tips"])
        if (joined := series.setdefault(kind, own)) is not own:
            for key in ("x", "y", "tips", "rows"):
                joined[key] += own[key]
            joined["values"] = [first + more for first, more in zip(joined["values"], own["values"], strict=True)]
    return list(series.values())
