"""Charts as SVG. It has no ids, styles or scripts, so any number can share a page."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from orthofit.arrays import Floats
from orthofit.render.chart import Chart
from orthofit.render.labels import FONT, LEADING, Label, text_size
from orthofit.render.palette import COLOURS, SANS, themed_colour
from orthofit.render.readings import readings
from orthofit.render.scene import TICK_GAP, Scene, compose
from orthofit.render.shapes import Dots, Fills, Shape, Strokes
from orthofit.render.text import markup, wrap

_TITLE_FONT = 14
_SWATCH = np.array([16.0, 10.0])
_LEGEND_ROW = 19
_SQUARE = np.array([[0.0, 0], [1, 0], [1, 1], [0, 1]])


@dataclass(frozen=True, eq=False)
class _Pen:
    """Draws the unit square into the box whose bottom left corner is `origin`."""

    colour: Callable[[str], str]
    origin: Floats
    size: Floats

    def pixels(self, xy: Floats) -> Floats:
        return self.origin + xy * self.size * [1, -1]

    def path(self, paths: list[Floats], closing: str = "") -> str:
        template = "".join("M" + "%.1f %.1f " * len(path) + closing for path in paths)
        return template % tuple(self.pixels(np.vstack(paths)).ravel().tolist())

    def lines(self, paths: list[Floats], role: str, style: str = "") -> str:
        return f'<path d="{self.path(paths)}" fill="none" stroke="{self.colour(role)}"{style}/>' if paths else ""

    def text(self, x: float, y: float, text: str, role: str, anchor: str = "middle", style: str = "") -> str:
        """Lines of text, centred vertically on `y`."""
        lines = text.splitlines()
        first = y + 0.35 * FONT - LEADING * (len(lines) - 1) / 2
        return "".join(
            f'<text x="{x:.1f}" y="{first + LEADING * index:.1f}" text-anchor="{anchor}" '
            f'fill="{self.colour(role)}"{style}>{markup(line)}</text>'
            for index, line in enumerate(lines)
        )

    def dots(self, dots: Dots) -> str:
        colour = self.colour(dots.role)
        if dots.hollow:
            style = f'fill="none" stroke="{colour}" stroke-width="1.4" stroke-opacity="{dots.alpha:g}"'
        else:
            style = f'fill="{colour}" fill-opacity="{dots.alpha:g}"'
        endings = [f"><title>{markup(tip)}</title></circle>" for tip in dots.tooltips] or ["/>"] * len(dots.xy)
        circles = (
            f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{dots.radius:g}"{ending}'
            for (x, y), ending in zip(self.pixels(dots.xy).tolist(), endings, strict=True)
        )
        return f"<g {style}>{''.join(circles)}</g>"

    def shape(self, shape: Shape) -> str:
        if isinstance(shape, Dots):
            return self.dots(shape)
        if isinstance(shape, Strokes):
            dashes = ' stroke-dasharray="5 4"' if shape.dashed else ""
            return self.lines(shape.paths, shape.role, f' stroke-width="{shape.width:g}"{dashes}')
        if not shape.paths:
            return ""
        style = f'fill-opacity="{shape.alpha:.2f}"' + (' shape-rendering="crispEdges"' if shape.tiled else "")
        return f'<path d="{self.path(shape.paths, "Z")}" fill="{self.colour(shape.role)}" {style}/>'


def _sample(shape: Shape) -> Shape:
    if isinstance(shape, Dots):
        return Dots(np.array([[0.5, 0.5]]), shape.role, max(shape.radius, 3), max(shape.alpha, 0.5), shape.hollow)
    return replace(shape, paths=[_SQUARE if isinstance(shape, Fills) else np.array([[0, 0.5], [1, 0.5]])])


def _legend(scene: Scene, pen: _Pen, top: float, width: float) -> tuple[str, float]:
    """The legend, and where it ends."""
    lengths = [_SWATCH[0] + 6 + text_size(label)[0] + 12 for label in scene.legend]
    x = start = scene.left if scene.left + sum(lengths) <= width else 2.0
    drawn = ""
    for (label, shape), length in zip(scene.legend.items(), lengths, strict=True):
        if x > start and x + length > width + 12:
            x, top = start, top + _LEGEND_ROW
        middle = top + _LEGEND_ROW / 2
        swatch = _Pen(pen.colour, np.array([x, middle + _SWATCH[1] / 2]), _SWATCH)
        drawn += swatch.shape(_sample(shape)) + pen.text(x + _SWATCH[0] + 6, middle, label, "ink", "start")
        x += length
    return drawn, top + _LEGEND_ROW if drawn else top


def _axes(scene: Scene, pen: _Pen, named: tuple[bool, bool], width: float) -> tuple[str, float]:
    """Grid, ticks and titles, and where they end. Names of categories are darker than numbers."""
    (left, bottom), (across, up) = pen.origin, scene.size
    xs, ys = scene.x.unit(scene.x.ticks), scene.y.unit(scene.y.ticks)
    grid = [np.array([[x, 0], [x, 1]]) for x in xs if scene.grid[0]]
    grid += [np.array([[0, y], [1, y]]) for y in ys if scene.grid[1]]
    ticks = [np.array([[x, 0], [x, -4 / up]]) for x in xs]
    parts = [pen.lines(grid, "grid"), pen.lines([_SQUARE[:2], *ticks], "muted")]
    x_role, y_role = ("ink" if has_names else "muted" for has_names in named)
    depth = 0.0
    for x, label in zip(xs, scene.x.labels, strict=True):
        length, height = text_size(label)
        centre = min(left + x * across, width - length / 2)
        parts.append(pen.text(centre, bottom + 7 + height / 2, label, x_role))
        depth = max(depth, height)
    for y, label in zip(ys, scene.y.labels, strict=True):
        parts.append(pen.text(left - TICK_GAP, bottom - y * up, label, y_role, "end"))
    turned = ' transform="rotate(-90)"'
    parts.append(pen.text(up / 2 - bottom, 2 + text_size(scene.y.title)[1] / 2, scene.y.title, "ink", style=turned))
    end = bottom + 7 + depth + 5
    title_height = text_size(scene.x.title)[1] if scene.x.title else 0
    parts.append(pen.text(left + across / 2, end + title_height / 2, scene.x.title, "ink"))
    return "".join(parts), end + title_height + 4


def _label(label: Label, pen: _Pen) -> str:
    x, y = pen.pixels(np.array([label.x, label.y])).tolist()
    paper = pen.colour("paper")
    halo = f' stroke="{paper}" stroke-width="3" stroke-opacity="0.8" paint-order="stroke"'
    text = pen.text(x, y, label.text, label.role, style=halo)
    if not label.on_line:
        return text
    # The line stops well short of its label, or it would read as a minus sign.
    width, height = text_size(label.text) + np.array([8, 0])
    box = f'x="{x - width / 2:.1f}" y="{y - height / 2:.1f}" width="{width:.1f}" height="{height:.1f}"'
    return f'<rect {box} rx="4" fill="{paper}"/>{text}'


def chart_svg(chart: Chart, width: int = 640, *, themed: bool = False, titled: bool = True) -> str:
    """`themed` takes colours from the page's CSS variables. Otherwise the picture stands alone, on white."""
    return _drawn(chart, width, themed, titled)[0]


def chart_with_readings(chart: Chart, width: int) -> tuple[str, str]:
    """For a page that shows values itself: a themed SVG with no tooltips of its own, and `readings` as JSON."""
    svg, scene, pen = _drawn(chart, width, themed=True, titled=False)
    name = markup(chart.title)
    svg = re.sub("<title>.*?</title>", "", svg, flags=re.DOTALL).replace("<svg ", f'<svg aria-label="{name}" ', 1)
    return svg, json.dumps(readings(chart, scene, pen.pixels), separators=(",", ":"))


def _drawn(chart: Chart, width: int, themed: bool, titled: bool) -> tuple[str, Scene, _Pen]:
    margin = 10 if titled and not themed else 0
    room = width - 2 * margin
    scene = compose(chart, room)
    pen = _Pen(themed_colour if themed else COLOURS.__getitem__, np.zeros(2), scene.size)
    title = wrap(chart.title, room / (1.08 * _TITLE_FONT), 3).splitlines() if titled else []
    bold = f' font-size="{_TITLE_FONT}" font-weight="600"'
    heading = "".join(pen.text(2, 10 + 18 * i, line, "ink", "start", bold) for i, line in enumerate(title))
    legend, top = _legend(scene, pen, 18 * len(title) + 5 if title else 0, room)
    pen = replace(pen, origin=np.array([scene.left, top + 12 + scene.size[1]]))
    axes, bottom = _axes(scene, pen, (bool(chart.x.categories), bool(chart.y.categories)), room)
    labels = "".join(_label(label, pen) for label in scene.labels)
    height = round(bottom) + 2 * margin
    ground = "" if themed else f'<rect width="{width}" height="{height}" fill="{COLOURS["paper"]}"/>'
    svg = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
        f'height="{height}" role="img" font-family="{SANS}" font-size="{FONT:g}" stroke-linejoin="round" '
        f'style="max-width:100%;height:auto"><title>{markup(chart.title)}</title>'
        f'<desc>{markup(chart.description)}</desc>{ground}<g transform="translate({margin} {margin})">'
        f"{heading}{legend}{axes}{''.join(map(pen.shape, scene.shapes))}{labels}</g></svg>"
    )
    return svg, scene, pen


def svg_aspect(svg: str) -> float:
    """Height over width of what `chart_svg` wrote."""
    width, height = re.findall(r'viewBox="0 0 (\d+) (\d+)"', svg)[0]
    return int(height) / int(width)
