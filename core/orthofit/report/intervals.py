"""The table and the forest plot of any set of estimates."""

from orthofit.inference.displays import (
    Entry,
    curve,
    entries_of,
    forest,
    interval_cell,
    interval_table,
    labelled_entries,
)
from orthofit.inference.effects import Parameter
from orthofit.inference.estimates import Estimates

__all__ = [
    "Entry",
    "baseline_entries",
    "curve",
    "entries_of",
    "forest",
    "interval_cell",
    "interval_table",
    "labelled_entries",
]


def baseline_entries(parameter: Parameter, baselines: dict[str, Estimates]) -> list[Entry]:
    """What regressions say of the same treatment, if the parameter is an effect in the outcome's units."""
    return labelled_entries(baselines, parameter.treatment, "muted") if parameter.change else []
