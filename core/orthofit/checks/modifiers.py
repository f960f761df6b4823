"""The refusal of effects that vary with something the outcome or the treatment decides."""

import numpy as np

from orthofit.arrays import Floats
from orthofit.data.sample import Sample
from orthofit.errors import SettingError


def check_modifier(sample: Sample, name: str, values: Floats, ordered: bool = True) -> None:
    """`values` are numbers or, if not `ordered`, the codes of groups."""
    if not np.ptp(values) or name in sample.control_names:
        return
    for _, _, variable, own in sample.observed("outcome", "treatment"):
        if name == variable.source or _follows(values, own, ordered) or (ordered and _follows(own, values, True)):
            raise circular(name, variable.source)


def circular(name: str, source: str) -> SettingError:
    return SettingError(
        f"'{name}' comes from the outcome or a treatment ('{source}'), so effects that vary with it would not be "
        "causal. Choose a column that was fixed before the treatment."
    )


def _follows(values: Floats, source: Floats, ordered: bool) -> bool:
    """Whether the values are a monotone function of the source or, for groups, intervals of it."""
    order = np.argsort(source, kind="stable")
    steps, tied = np.diff(values[order]), np.diff(source[order]) == 0
    if steps[tied].any():
        return False
    if ordered:
        return bool((steps >= 0).all() or (steps <= 0).all())
    return bool(np.count_nonzero(steps) < len(np.unique(values)))
