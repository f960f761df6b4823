"""Components that show many things at once, each with buttons. A Panel object for every button would be too slow.

Whatever is called `html` here must come from `views.html.h` or from a renderer of the core, which escape text.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import param
from panel.custom import Child, Children, JSComponent


@dataclass(frozen=True)
class Offer:
    """A button. `name` is what a screen reader calls it, if the label alone would be ambiguous."""

    label: str
    deed: Callable[[], object]
    css: str = ""
    name: str = ""
    detail: str = ""
    """What will follow from pressing it, shown under the label."""


@dataclass(frozen=True)
class Notice:
    css: str
    html: str
    offers: tuple[Offer, ...] = ()
    alert: bool = False


class Notices(JSComponent):  # type: ignore[misc]
    """Messages with buttons. A press is sent as the message's HTML and the label, so that it cannot go astray."""

    items = param.List(default=[])

    _esm = "notices.js"

    @staticmethod
    def items_of(notices: list[Notice]) -> list[dict[str, Any]]:
        return [
            {
                **{"css": each.css, "html": str(each.html), "alert": each.alert},
                "buttons": [[offer.label, offer.css, offer.name, offer.detail] for offer in each.offers],
            }
            for each in notices
        ]


class Box(JSComponent):  # type: ignore[misc]
    """A container that CSS alone lays out.

    Among Panel's own layouts, any change has Bokeh lay out the whole page again, which made each answer take two to
    five times as long. Within this one, it stops at the nearest box.
    """

    objects = Children()

    _esm = "box.js"
    _render_policy = "manual"


class Group(JSComponent):  # type: ignore[misc]
    """A folding group. Panel's card does not tell a screen reader whether it is open."""

    title = param.String(default="")
    note = param.String(default="")
    open = param.Boolean(default=False)
    body = Child()

    _esm = "group.js"


class Figures(JSComponent):  # type: ignore[misc]
    """Charts that answer the pointer and the keyboard, and tables, with their downloads.

    A press is sent as [verb, place of the block, format], or as ["leave out", place, row].
    """

    blocks = param.List(default=[])
    formats = param.List(default=[], doc="The name and label of each format of table.")
    room = param.Integer(default=720, doc="The width to draw charts at. The browser sets it.")
    rows_can_go = param.Boolean(default=False, doc="Whether a point that names its row offers to leave it out.")

    _esm = "figures.js"


class ColumnTable(JSComponent):  # type: ignore[misc]
    """A row for each column of the data. A change is sent as ["type", "label" or "fix", the column, the entry]."""

    rows = param.List(default=[])
    labels = param.List(default=[], doc="Apart from the rows, so that typing one does not redraw the table.")
    kinds = param.List(default=[])

    _esm = "column_table.js"

    def show_types(self) -> None:
        """Put each menu back to the type in force, after a change that may have been refused."""
        self._send_msg("types")
