"""Dates and times in the usual spellings, read by the positions of their digits."""

import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from orthofit.arrays import Floats
from orthofit.data.cells import Cells, shapes_of
from orthofit.data.column import SECONDS_A_DAY, coded, new_codebook
from orthofit.data.options import DateOrder

_MONTHS = b"january february march april may june july august september october november december".split()
_TIME = (
    rb"(?:(?:T|,?\s+|:)(?P<hour>99?):(?P<minute>99)(?::(?P<second>99)(?:[.,](?P<micro>9{1,6})9*)?)?"
    rb"\s*(?P<half>[ap]m)?\s*(?:Z|UTC|GMT|(?P<side>[-+])(?P<zone_hour>99):?(?P<zone_minute>99)?)?)?"
)
_PATTERNS = [
    re.compile(rb"\s*%b%b\s*" % (date, _TIME), re.IGNORECASE)
    for date in (
        rb"(?P<year>9999)(?P<gap>[-/.])(?P<month>99?)(?P=gap)(?P<day>99?)",
        rb"(?P<year>9999)[-M](?P<month>99)",
        rb"(?P<first>99?)(?P<gap>[-/.])(?P<middle>99?)(?P=gap)(?P<year>9999|99)",
        rb"(?P<day>99?)[-/. ]*(?P<name>[a-z]{3,9})[-/., ]*(?P<year>9999|99)",
        rb"(?P<name>[a-z]{3,9})[-. ]+(?P<day>99?)(?:st|nd|rd|th)?[-, ]+(?P<year>9999)",
    )
]
_CENTURY_PIVOT = 69


@lru_cache(maxsize=4096)
def date_shape(shape: bytes) -> re.Match[bytes] | None:
    for pattern in _PATTERNS:
        if len(shape) < 60 and (match := pattern.fullmatch(shape)):
            return match if "name" not in pattern.groupindex or _month(match["name"]) else None
    return None


def _month(name: bytes) -> int:
    return next((number for number, month in enumerate(_MONTHS, 1) if month.startswith(name.lower())), 0)


@dataclass(frozen=True, eq=False)
class Dates:
    cells: Cells
    shapes: dict[bytes, re.Match[bytes]]

    @classmethod
    def of(cls, cells: Cells) -> "Dates":
        return cls(cells, {shape: match for shape in cells.shapes if b"9" in shape and (match := date_shape(shape))})

    @property
    def count(self) -> int:
        return sum(self.cells.shapes[shape] for shape in self.shapes)

    @property
    def needs_order(self) -> bool:
        return any("first" in match.re.groupindex for match in self.shapes.values())

    @property
    def has_short_years(self) -> bool:
        return any(len(match["year"]) == 2 for match in self.shapes.values())

    @property
    def spans_years(self) -> bool:
        """Whether cells such as 2012-13 show that those like them are no months."""
        if any("day" in match.re.groupindex or "first" in match.re.groupindex for match in self.shapes.values()):
            return False
        return bool(self.cells.parsed or np.count_nonzero(~np.isnan(self.values("ymd"))) < self.count)

    def proven_order(self) -> DateOrder | None:
        """The order under which more of the cells are real dates."""
        if not self.needs_order:
            return None
        day_first, month_first = (np.isnan(self.values(order)).sum() for order in ("dmy", "mdy"))
        if day_first != month_first:
            return "dmy" if day_first < month_first else "mdy"
        # No country puts the month first between points.
        return "dmy" if all(match.groupdict().get("gap") == b"." for match in self.shapes.values()) else None

    def values(self, order: DateOrder) -> Floats:
        """Days since 1970, and NaN for every cell that is not a real date."""
        return np.concatenate([self._piece_values(piece, order) for piece in self.cells.texts])

    def _piece_values(self, piece: bytes, order: DateOrder) -> Floats:
        codebook = new_codebook()
        codes = coded(shapes_of(piece), codebook)
        characters = np.frombuffer(piece, np.uint8)
        starts = np.concatenate([[0], np.flatnonzero(characters == 0) + 1])
        days = np.full(len(codes), np.nan)
        for shape, code in codebook.items():
            if match := self.shapes.get(shape):
                rows = np.flatnonzero(codes == code)
                digits = characters[starts[rows, None] + np.arange(len(shape))] - 48.0
                days[rows] = _days(match, digits, order)
        return days


def _days(match: re.Match[bytes], digits: Floats, order: DateOrder) -> Floats:
    found = match.groupdict()

    def number(group: str) -> Floats:
        start, end = match.span(group) if found.get(group) else (0, 0)
        return (digits[:, start:end] * 10.0 ** np.arange(end - start)[::-1]).sum(axis=1)

    year, month, day = (
        number("year"),
        number("month") + ("name" in found and _month(found["name"])),
        number("day") + ("day" not in found and "first" not in found),
    )
    if "first" in found:
        parts = dict(zip(order, (number("first"), number("middle"), year), strict=True))
        year, month, day = parts["y"], parts["m"], parts["d"]
    if len(found["year"]) == 2:
        year = year + np.where(year < _CENTURY_PIVOT, 2000, 1900)
    hour, minute, second = number("hour"), number("minute"), number("second")
    if found["half"]:
        hour = hour % 12 + 12 * (found["half"].lower() == b"pm")
    offset = (number("zone_hour") * 60 + number("zone_minute")) * (-1 if found["side"] == b"-" else 1)
    months = ((year - 1970) * 12 + month - 1).astype(np.int64).astype("datetime64[M]")
    start, end = (first.astype("datetime64[D]").astype(np.int64) for first in (months, months + np.timedelta64(1, "M")))
    real = (month >= 1) & (month <= 12) & (day >= 1) & (day <= end - start) & (hour <= 24) & (minute < 60)
    seconds = (start + day - 1) * SECONDS_A_DAY + hour * 3600 + (minute - offset) * 60 + second
    micro = number("micro") * 10.0 ** (6 - len(found["micro"] or b""))
    return np.where(real, (seconds * 1e6 + micro) / (SECONDS_A_DAY * 1e6), np.nan)
