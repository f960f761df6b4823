"""Checks on the hyperparameters that the tree learners share. None always asks for the default."""

import math
from numbers import Integral, Real
from typing import Literal, TypeAlias

from orthofit.errors import SettingError
from orthofit.options import check_between, check_whole

MaxFeatures: TypeAlias = int | float | Literal["sqrt", "log2"] | None


def check_count(name: str, value: object, most: float = math.inf) -> None:
    if value is not None:
        check_whole(name, value, 1, most)


def check_share(name: str, value: object) -> None:
    if value is not None:
        check_between(name, value, 0)
        check_between(name, value, 0, 1, closed=True)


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
