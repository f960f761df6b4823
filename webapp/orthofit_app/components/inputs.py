"""Widgets. Their `items` are (value, text, tooltip) triples, and all text is shown as text."""

import param
from panel.custom import JSComponent
from panel.widgets.base import WidgetBase


class Chips(JSComponent, WidgetBase):  # type: ignore[misc]
    """Tick boxes that wrap like words. Shift-click ticks a range. The value may hold more than is listed."""

    value = param.List(default=[])
    items = param.List(default=[])

    _esm = "chips.js"


class Choice(JSComponent, WidgetBase):  # type: ignore[misc]
    """One of a few, all in view. Panel's radio groups have no label, and its tabs build every page at once."""

    value = param.String(default="")
    items = param.List(default=[])
    look = param.String(default="radio", regex="radio|tabs|pills")
    locked = param.Boolean(default=False)
    answer = param.String(default="", doc="The value to mark as the right answer.")

    _esm = "choice.js"


class Menus(JSComponent, WidgetBase):  # type: ignore[misc]
    """A list in the order chosen: a menu for each entry from `start` on, and an empty one for adding another."""

    value = param.List(default=[])
    items = param.List(default=[])
    start = param.Integer(default=0)
    hint = param.String(default="")

    _esm = "menus.js"


class Slider(JSComponent, WidgetBase):  # type: ignore[misc]
    """The value is a place among `stops`. The handle of Panel's slider has no accessible name."""

    value = param.Integer(default=0)
    stops = param.List(default=[])
    hint = param.String(default="")

    _esm = "slider.js"


class Switch(JSComponent, WidgetBase):  # type: ignore[misc]
    """A tick box. The label of Panel's is not tied to its box."""

    value = param.Boolean(default=False)
    hint = param.String(default="")

    _esm = "switch.js"
