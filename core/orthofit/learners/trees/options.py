"""Checks on the options that the tree learners share."""

import math
from numbers import Integral, Real
from typing import Literal, TypeAlias

from orthofit.errors import SettingError

MaxFeatures: TypeAlias = int | float | Literal["sqrt", "log2"] | None


def check_count(name: str, value: object, most: float = math.inf, *, optional: bool = False) -> None:
    if value is None and optional:
        return
    if isinstance(value, bool) or not isinstance(value, Integral) or not 1 <= int(value) <= most:
        bounds = "of at least 1" if most == math.inf else f"from 1 to {most}"
        raise SettingError(f"{name} must be a whole number {bounds}, not {value!r}.")


def check_share(name: str, value: object, *, optional: bool = False) -> None:
    if value is None and optional:
        return
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) <= 1:
        raise SettingError(f"{name} must be a number above 0 and at most 1, not {value!r}.")


def check_max_features(value: object) -> None:
    if isinstance(value, Integral):
        check_count("max_features", value)
    elif isinstance(value, Real):
        check_share("max_features, as a share of the controls,", value)
    elif value not in (None, "sqrt", "log2"):
        raise SettingError(f"max_features must be a count, a share, 'sqrt' or 'log2', not {value!r}.")


def candidate_count(max_features: MaxFeatures, columns: int, default: float) -> int:
    """How many columns a split may choose among."""
    if max_features is None:
        count = default
    elif isinstance(max_features, str):
        count = math.sqrt(columns) if max_features == "sqrt" else math.log2(columns)
    else:
        count = max_features if isinstance(max_features, Integral) else max_features * columns
    return min(max(int(count), 1), columns)
