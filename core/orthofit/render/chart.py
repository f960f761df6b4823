"""A chart, described once for SVG, Matplotlib and pgfplots. Marks are drawn in the order given."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal, TypeAlias

from numpy.typing import ArrayLike

Role: TypeAlias = Literal["primary", "secondary", "tertiary", "quaternary", "quinary", "danger", "muted", "ink"]
SERIES: tuple[Role, ...] = ("primary", "secondary", "tertiary", "quaternary", "quinary")


@dataclass(frozen=True)
class Axis:
    """Category i stands at position i; on the y axis the first is at the top. A limit of None is fitted."""

    label: str = ""
    _: KW_ONLY
    log: bool = False
    categories: tuple[str, ...] = ()
    limits: tuple[float | None, float | None] = (None, None)
    integer: bool = False
    named: tuple[tuple[float, str], ...] = ()
    """For the x axis: places in rising order, with their names. As many as there is room for replace the numbers."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Mark:
    """A label puts the mark in the legend. `row_level` says that it shows individual rows of the data."""

    role: Role = "primary"
    label: str = ""
    row_level: bool = False


@dataclass(frozen=True, eq=False)
class Points(Mark):
    x: ArrayLike
    y: ArrayLike
    _: KW_ONLY
    radius: float = 3.5
    alpha: float = 1.0
    hollow: bool = False
    tooltips: tuple[str, ...] = ()
    rows: tuple[int, ...] = ()
    """Each point's row number in the file, if the points are rows that can be left out."""


@dataclass(frozen=True, eq=False)
class Intervals(Mark):
    """Horizontal intervals. An infinite end becomes an arrow; a NaN estimate leaves the point out."""

    y: ArrayLike
    estimate: ArrayLike
    lower: ArrayLike
    upper: ArrayLike
    _: KW_ONLY
    tooltips: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Line(Mark):
    """NaN breaks the line. `inline` is written on the line itself, as on a contour."""

    x: ArrayLike
    y: ArrayLike
    _: KW_ONLY
    dashed: bool = False
    width: float = 2.0
    inline: str = ""


@dataclass(frozen=True, eq=False)
class Band(Mark):
    x: ArrayLike
    lower: ArrayLike
    upper: ArrayLike


@dataclass(frozen=True, eq=False)
class Bars(Mark):
    """A histogram, with one more edge than heights. Mirrored bars hang below the axis."""

    edges: ArrayLike
    heights: ArrayLike
    _: KW_ONLY
    mirrored: bool = False


@dataclass(frozen=True, eq=False)
class Cells(Mark):
    """A grid in which `shade[j, i]`, from 0 (blank) to 1, fills the cell at x index i and y index j."""

    x_edges: ArrayLike
    y_edges: ArrayLike
    shade: ArrayLike


@dataclass(frozen=True, eq=False)
class Rule(Mark):
    """A reference line across the chart, where `axis` has the value `at`, with `text` beside it."""

    axis: Literal["x", "y"]
    at: float
    text: str = ""
    _: KW_ONLY
    dashed: bool = True
    role: Role = "muted"


@dataclass(frozen=True, eq=False)
class Text(Mark):
    """A note beside a place, moved to whichever side of it is free."""

    x: float
    y: float
    text: str
    _: KW_ONLY
    role: Role = "ink"


@dataclass(frozen=True, eq=False)
class Chart:
    """`description` is the text alternative. `aspect` is the plot's height over its width."""

    title: str
    description: str
    x: Axis
    y: Axis
    marks: tuple[Mark, ...]
    _: KW_ONLY
    aspect: float | None = None
