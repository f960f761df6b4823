"""A typed column, whether it came from a file, a data frame or an array."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from orthofit.arrays import Floats, Ints, Mask
from orthofit.errors import DataError

Kind: TypeAlias = Literal["number", "category", "date"]

SECONDS_A_DAY = 86_400
_MOST_LEVELS_SORTED = 20_000


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    kind: Kind
    values: Floats
    """Numbers, days since 1970, or positions in `levels`. NaN where there is no value."""
    levels: tuple[str, ...] = ()
    strays: Ints = field(default_factory=lambda: np.empty(0, np.intp))
    """Positions of cells that hold something, but not a value of this kind."""
    stray_texts: tuple[str, ...] = ()
    """What the first few of those cells hold."""
    doubt: str | None = None
    """Why the column cannot be used until the user says how to read it."""
    parents: tuple[str, ...] = ()
    """For a derived column, the columns it was computed from."""

    @property
    def missing(self) -> Mask:
        return np.isnan(self.values)

    def take(self, rows: Ints) -> "Column":
        return Column(self.name, self.kind, self.values[rows], self.levels, parents=self.parents)

    def check_readable(self, row_name: Callable[[int], str]) -> None:
        """Refuse a column that could only be used by guessing."""
        if self.doubt:
            raise DataError(self.doubt)
        if len(self.strays):
            cells = [
                f"'{text}' in {row_name(at)}" for at, text in zip(self.strays, self.stray_texts, strict=False)
            ]
            more = len(self.strays) - len(cells)
            raise DataError(
                f"'{self.name}' holds {self.kind}s, except for {', '.join(cells)}"
                f"{f' and {more:,} more cells' if more else ''}. "
                "Correct those cells, treat them as missing, or make the column a category."
            )

    def label(self, value: float) -> str:
        """One value as the user would write it."""
        if np.isnan(value):
            return ""
        if self.kind == "category":
            return self.levels[int(value)]
        if self.kind == "date":
            moment = np.datetime64(round(value * SECONDS_A_DAY), "s")
            return str(moment).removesuffix("T00:00:00").replace("T", " ")
        return number_label(value)

    def as_category(self) -> "Column":
        """The same column with each distinct value as a level, and no unused levels."""
        present = ~self.missing
        if self.kind == "category":
            codes = self.values[present].astype(np.intp)
            used = np.bincount(codes, minlength=len(self.levels)) > 0
            if used.all():
                return self
            distinct, codes = np.flatnonzero(used), (np.cumsum(used) - 1)[codes]
        else:
            distinct, codes = np.unique(self.values[present], return_inverse=True)
        values = np.full(len(self.values), np.nan)
        values[present] = codes
        return replace(self, kind="category", values=values, levels=tuple(map(self.label, distinct.tolist())))

    def two_values(self) -> tuple[float, float] | None:
        """The lower and higher value, if there are exactly two."""
        start = self.values[:64]
        if not len(start) or len(set(start[~np.isnan(start)].tolist())) > 2:
            return None
        low, high = np.fmin.reduce(self.values), np.fmax.reduce(self.values)
        if not low < high or np.any((self.values > low) & (self.values < high)):
            return None
        return float(low), float(high)


def number_label(value: float) -> str:
    return repr(float(value) + 0.0).removesuffix(".0")


def level_key(label: str) -> str:
    """What two spellings of one level have in common."""
    return unicodedata.normalize("NFC", " ".join(label.split()).casefold())


def new_codebook() -> defaultdict[Any, int]:
    """Gives each new item the next code."""
    return defaultdict(count().__next__)


def coded(items: Sequence[Hashable], codebook: defaultdict[Any, int]) -> Ints:
    return np.fromiter(map(codebook.__getitem__, items), np.intp, len(items))


def category_column(
    name: str, codes: Ints, labels: Sequence[str], absent: Mask | None = None, keep_order: bool = False
) -> Column:
    """Merge the labels that differ only in case or padding. Blank and `absent` labels are missing."""
    keys = list(map(level_key, labels))
    if absent is not None:
        for position in np.flatnonzero(absent).tolist():
            keys[position] = ""
    first_spelling = dict(zip(reversed(keys), reversed(labels), strict=True))
    order = list(filter(None, dict.fromkeys(keys)))
    if not keep_order and len(order) <= _MOST_LEVELS_SORTED:
        order.sort(key=_numbers_first)
    positions: dict[str, float] = dict(zip(order, count())) | {"": np.nan}
    recoded = np.fromiter(map(positions.__getitem__, keys), float, len(keys))
    levels = tuple(map(str.strip, map(first_spelling.__getitem__, order)))
    return Column(name, "category", recoded[codes], levels)


def _numbers_first(key: str) -> tuple[float, str]:
    try:
        return (float(key) if key[-1].isdigit() else np.inf), key
    except ValueError:
        return np.inf, key


def days_since_1970(moments: NDArray[np.datetime64]) -> Floats:
    return (moments.astype("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "D")
