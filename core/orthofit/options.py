"""Checks of numeric and named settings."""

import math
from collections.abc import Collection
from numbers import Integral, Real

import numpy as np

from orthofit.arrays import Floats
from orthofit.errors import SettingError, quoted


def check_whole(name: str, value: object, least: int, most: float = math.inf) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        bounds = f"of at least {least}" if most == math.inf else f"from {least} to {most:,}"
        raise SettingError(f"{name} must be a whole number {bounds}, not {value!r}.")


def check_between(name: str, value: object, low: float, high: float = math.inf, closed: bool = False) -> None:
    """A finite number above `low` and below `high`; if closed, the ends are allowed."""
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not (math.isfinite(number) and (low <= number <= high if closed else low < number < high)):
        bounds = f"{'of at least' if closed else 'above'} {low:g}" if low > -math.inf else "that is finite"
        if high < math.inf:
            bounds += f" and {'at most' if closed else 'below'} {high:g}"
        raise SettingError(f"{name} must be a number {bounds}, not {value!r}.")


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise SettingError(f"{name} must be one of {quoted(choices, most=20)}, not {value!r}.")


def penalty_grid(name: str, value: object) -> Floats:
    """One penalty or several, as a checked array."""
    grid = np.atleast_1d(np.asarray(value))
    if grid.dtype.kind not in "iuf" or grid.ndim > 1 or not grid.size or not np.all(np.isfinite(grid) & (grid >= 0)):
        raise SettingError(f"{name} must be one or more finite numbers, none negative, not {value!r}.")
    return grid.astype(float)
