"""Charts as pgfplots. Coordinates run from 0 to 1, since TeX cannot hold the data's own magnitudes."""

from dataclasses import replace

from orthofit.arrays import Floats
from orthofit.render.chart import Axis, Chart
from orthofit.render.labels import FONT, LEADING, Label
from orthofit.render.palette import COLOURS
from orthofit.render.scales import Scale
from orthofit.render.scene import compose, legend_columns
from orthofit.render.shapes import Dots, Fills, Shape
from orthofit.render.tex import spelt, tex

_WIDTH = 620  # pixels
_POINTS = 0.74  # to a pixel
_TALLEST = 560  # points; a taller plot is shrunk to fit the page


def _text(text: str) -> str:
    return "{" + r"\\".join(map(tex, text.split("\n"))) + "}"


def _coordinates(xy: Floats) -> list[str]:
    return [f"({x:.4f},{y:.4f})" for x, y in xy.tolist()]


def _style(shape: Shape, points: float) -> str:
    colour = "of" + shape.role
    if isinstance(shape, Fills):
        return f"draw opacity=0,fill={colour},fill opacity={shape.alpha:.2f}"
    if isinstance(shape, Dots):
        paint = f"mark=o,draw opacity={shape.alpha:g}" if shape.hollow else "mark=*,draw opacity=0"
        size = f"mark size={shape.radius * points:.2f}pt"
        return f"{colour},only marks,{paint},fill opacity={shape.alpha:g},{size}"
    return f"{colour},line join=round,line width={shape.width * points:.2f}pt" + (",dashed" if shape.dashed else "")


def _shape(shape: Shape, points: float) -> str:
    style = _style(shape, points)
    if isinstance(shape, Dots):
        listed = "\n".join(_coordinates(shape.xy))
        return listed and rf"\path[{style}] plot coordinates {{{listed}}};"
    closing = "--cycle" if isinstance(shape, Fills) else ""
    paths = "\n".join("\n--".join(_coordinates(path)) + closing for path in shape.paths)
    return paths and rf"\draw[{style}] {paths};"


def _label(label: Label) -> str:
    clearing = "inner xsep=3pt" if label.on_line else "fill opacity=0.7,text opacity=1"
    style = f"align=center,inner sep=1pt,fill=white,{clearing},text=of{label.role}"
    return rf"\node[{style}] at ({label.x:.4f},{label.y:.4f}) {_text(label.text)};"


def _axis(name: str, scale: Scale, gridded: bool, align: str) -> list[str]:
    return [
        f"{name}min=0,{name}max=1,{name}majorgrids={str(gridded).lower()}",
        f"{name}tick={{{','.join(f'{tick:.5f}' for tick in scale.unit(scale.ticks))}}}",
        f"{name}ticklabels={{{','.join(map(_text, scale.labels))}}}",
        f"{name}ticklabel style={{align={align}}},{name}label style={{align=center}}",
        f"{name}label={_text(scale.title)}",
    ]


def _spelt(axis: Axis) -> Axis:
    """Spell out an axis's names for LaTeX before the layout, which must know how long they are."""
    named = tuple((place, spelt(name)) for place, name in axis.named)
    return replace(axis, label=spelt(axis.label), categories=tuple(map(spelt, axis.categories)), named=named)


def chart_pgf(chart: Chart) -> str:
    scene = compose(replace(chart, x=_spelt(chart.x), y=_spelt(chart.y)), _WIDTH)
    points = min(_POINTS, _TALLEST / scene.size[1])
    width, height = scene.size * points
    options = [
        f"scale only axis,width={width:.1f}pt,height={height:.1f}pt,clip=false,scaled ticks=false",
        "axis x line*=bottom,axis y line*=left,y axis line style={draw=none},ytick style={draw=none}",
        "x axis line style={ofmuted},xtick style={ofmuted},tick align=outside,major tick length=3pt",
        "grid style={ofgrid}",
        *_axis("x", scene.x, scene.grid[0], "center"),
        *_axis("y", scene.y, scene.grid[1], "right"),
    ]
    body = []
    if scene.legend:
        options.append(f"legend columns={legend_columns(scene)},legend cell align=left")
        options.append("legend style={at={(0,1)},anchor=south west,draw=none,column sep=4pt}")
    for label, shape in scene.legend.items():
        kind = "area legend," if isinstance(shape, Fills) else ""
        body.append(rf"\addlegendimage{{{kind}{_style(shape, points)}}}\addlegendentry{{{_text(label)}}}")
    # Drawn after the axis, straight on to the page: pgfplots would hold every point in memory, and slowly.
    marks = [_shape(shape, points) for shape in scene.shapes]
    marks += map(_label, scene.labels)
    font = rf"\sffamily\fontsize{{{FONT * points:.2f}}}{{{LEADING * points:.2f}}}\selectfont"
    lines = [
        rf"\begin{{tikzpicture}}[font={font}]",
        *(rf"\definecolor{{of{role}}}{{HTML}}{{{code[1:].upper()}}}" for role, code in COLOURS.items()),
        "\\begin{axis}[\n" + ",\n".join(options) + "]",
        *body,
        r"\end{axis}",
        rf"\begin{{scope}}[x={width:.1f}pt,y={height:.1f}pt]",
        *filter(None, marks),
        r"\end{scope}",
        r"\end{tikzpicture}",
    ]
    return "\n".join(lines)
