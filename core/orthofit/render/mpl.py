"""Charts on Matplotlib axes, in the data's own coordinates so that they can be drawn on further."""

from typing import TYPE_CHECKING, Any

import numpy as np

from orthofit.arrays import Floats
from orthofit.render.chart import Chart
from orthofit.render.labels import FONT, Label
from orthofit.render.palette import COLOURS
from orthofit.render.scene import Scene, compose, legend_columns
from orthofit.render.shapes import Dots, Shape, Strokes
from orthofit.render.text import wrap

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

_PIXELS_PER_INCH = 96
_POINTS = 72 / _PIXELS_PER_INCH
_WIDTH = 640
_SURROUND = 100  # pixels above and below the plot
# Dollar signs in a name are not mathematics.
_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False, "fontsize": FONT * _POINTS}


def _new_axes(figsize: tuple[float, float]) -> "Axes":
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError("Figures need Matplotlib. Install it with: pip install matplotlib") from error
    return pyplot.subplots(figsize=figsize, layout="constrained")[1]


def _draw(ax: "Axes", scene: Scene, shape: Shape, alpha: float | None, layer: float) -> "Artist":
    from matplotlib.collections import PolyCollection

    def data(xy: Floats) -> Floats:
        return np.column_stack([scene.x.value(xy[:, 0]), scene.y.value(xy[:, 1])])

    colour = COLOURS[shape.role]
    if isinstance(shape, Dots):
        x, y = data(shape.xy).T
        return ax.scatter(
            x,
            y,
            s=(2 * shape.radius * _POINTS) ** 2,
            facecolors="none" if shape.hollow else colour,
            edgecolors=colour if shape.hollow else "none",
            alpha=shape.alpha if alpha is None else alpha,
            zorder=layer,
        )
    paths = [data(path) for path in shape.paths]
    if isinstance(shape, Strokes):
        gap = np.full((1, 2), np.nan)
        x, y = np.vstack([part for path in paths for part in (gap, path)] or [gap])[1:].T
        style = "--" if shape.dashed else "-"
        return ax.plot(x, y, style, color=colour, linewidth=shape.width * _POINTS, zorder=layer)[0]
    fills = PolyCollection(
        paths, facecolors=colour, alpha=shape.alpha, linewidths=0, antialiaseds=not shape.tiled, zorder=layer
    )
    return ax.add_collection(fills)


def _set_axes(ax: "Axes", scene: Scene) -> None:
    ax.set(xscale="log" if scene.x.log else "linear", yscale="log" if scene.y.log else "linear")
    for axis, scale, gridded in zip((ax.xaxis, ax.yaxis), (scene.x, scene.y), scene.grid, strict=True):
        axis.set_ticks(scale.ticks, scale.labels, **_TEXT)
        axis.set_ticks([], minor=True)
        axis.set_label_text(scale.title, color=COLOURS["ink"], **_TEXT)
        axis.grid(gridded)
    ax.set(xlim=scene.x.value([0, 1]), ylim=scene.y.value([0, 1]), axisbelow=True)
    ax.spines[["top", "right", "left"]].set_visible(False)
    ax.spines["bottom"].set_color(COLOURS["muted"])
    ax.tick_params(color=COLOURS["muted"], labelcolor=COLOURS["ink"], grid_color=COLOURS["grid"], left=False)


def _add_label(ax: "Axes", scene: Scene, label: Label) -> None:
    halo = {"facecolor": COLOURS["paper"], "edgecolor": "none"}
    clearing = {"pad": 3} if label.on_line else {"pad": 0.5, "alpha": 0.7}
    x, y = scene.x.value(label.x).item(), scene.y.value(label.y).item()
    ax.text(x, y, label.text, color=COLOURS[label.role], ha="center", va="center", bbox=halo | clearing, **_TEXT)


def _add_legend(ax: "Axes", scene: Scene, artists: dict[Shape, "Artist"]) -> float:
    """Sets the legend above the plot, and returns its height in points."""
    if not scene.legend:
        return 0
    columns = legend_columns(scene)
    legend = ax.legend(
        [artists[shape] for shape in scene.legend.values()],
        ["?"] * len(scene.legend),  # Matplotlib may drop a label that starts with an underscore
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=columns,
        frameon=False,
        borderaxespad=0,
        fontsize=_TEXT["fontsize"],
    )
    for text, label in zip(legend.get_texts(), scene.legend, strict=True):
        text.set(text=label, **_TEXT)
    return 15 * -(-len(scene.legend) // columns)


def chart_axes(
    chart: Chart,
    ax: "Axes | None" = None,
    *,
    figsize: tuple[float, float] | None = None,
    alpha: float | None = None,
) -> "Axes":
    """Draws on `ax`, or on a new figure of `figsize` inches. `alpha` is the opacity of the markers."""
    if ax is None:
        width = figsize[0] * _PIXELS_PER_INCH if figsize else _WIDTH
    else:
        width = 1.2 * ax.bbox.width / ax.figure.dpi * _PIXELS_PER_INCH
    scene = compose(chart, width)
    if ax is None:
        ax = _new_axes(figsize or (width / _PIXELS_PER_INCH, (scene.size[1] + _SURROUND) / _PIXELS_PER_INCH))
    artists = {shape: _draw(ax, scene, shape, alpha, 1 + i / 1000) for i, shape in enumerate(scene.shapes)}
    _set_axes(ax, scene)
    for label in scene.labels:
        _add_label(ax, scene, label)
    heading: dict[str, Any] = _TEXT | {
        "fontsize": 10.5,
        "fontweight": "bold",
        "color": COLOURS["ink"],
        "x": 0,
        "ha": "left",
    }
    ax.set_title(wrap(chart.title, scene.size[0] / 16, 3), pad=8 + _add_legend(ax, scene, artists), **heading)
    return ax
