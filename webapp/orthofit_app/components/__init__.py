"""The few components that Panel lacks, or whose stock form cannot be used with a screen reader.

Each is a `JSComponent` whose script stands beside this file. They know nothing of the app's state.
"""

from orthofit_app.components.displays import Box, ColumnTable, Figures, Group, Notice, Notices, Offer
from orthofit_app.components.inputs import Chips, Choice, Menus, Slider, Switch

__all__ = [
    "Box",
    "Chips",
    "Choice",
    "ColumnTable",
    "Figures",
    "Group",
    "Menus",
    "Notice",
    "Notices",
    "Offer",
    "Slider",
    "Switch",
]
