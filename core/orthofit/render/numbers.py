"""How numbers are written in tables and in prose."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

DECIMALS = 4
_MOST_DECIMALS = 8
_LARGE = 1e5
"""From here on, decimals beyond three figures of the standard error are left out."""
_TOO_LARGE = 1e12
_MISSING = "–"
_STAR_LEVELS = (0.1, 0.05, 0.01)
STARS_NOTE = "* p < 0.1, ** p < 0.05, *** p < 0.01."


@dataclass(frozen=True)
class Number:
    """A table cell: the exact value (or an interval's two ends), and what a reader sees.

    The text is plain ("-1.2e-08", "(0.31)", "<0.001", "2.5**"); each format typesets it in its own way.
    """

    value: float | tuple[float, float]
    text: str

    @property
    def typeset(self) -> tuple[str, str]:
        """The number as it is printed, and its significance stars."""
        digits = self.text.rstrip("*")
        return typeset(digits), self.text[len(digits) :]


def decimals_for(values: Iterable[float]) -> int | None:
    """Decimals for an estimate, its standard error and its interval; None asks for scientific notation.

    The standard error comes second and sets the precision, so an estimate that happens to be near zero
    changes nothing. Without one, the largest value sets it.
    """
    sizes = [abs(float(value)) for value in values]
    usable = [size for size in sizes if 0 < size < math.inf]
    if not usable:
        return DECIMALS
    unit = sizes[1] if len(sizes) > 1 and sizes[1] in usable else max(usable)
    # The usual decimals if they show two figures; otherwise enough for three.
    needed = DECIMALS if unit >= 10.0 ** (1 - DECIMALS) else 2 - math.floor(math.log10(unit))
    if max(usable) >= _LARGE:
        needed = min(needed, max(0, 2 - math.floor(math.log10(unit))))
    return None if needed > _MOST_DECIMALS or max(usable) >= _TOO_LARGE else needed


def _written(value: float, decimals: int | None, grouping: str = "") -> str:
    if math.isnan(value):
        return _MISSING
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    if decimals is None:
        return f"{value:z.{DECIMALS}e}" if value else "0"
    return f"{value:z{grouping}.{decimals}f}"


def fixed(value: float, decimals: int | None = DECIMALS) -> Number:
    """A value to that many decimals. With fewer than usual, thousands are marked."""
    grouping = "," if decimals is not None and decimals < DECIMALS else ""
    return Number(float(value), _written(value, decimals, grouping))


def aligned(*values: float) -> tuple[Number, ...]:
    """An estimate, its standard error and any others in the same units, to the same decimals."""
    decimals = decimals_for(values)
    return tuple(fixed(value, decimals) for value in values)


def count(value: int) -> Number:
    return Number(int(value), f"{int(value):,}")


def percent(share: float, decimals: int = 1) -> Number:
    return Number(float(share), _written(100 * share, decimals) + ("%" if math.isfinite(share) else ""))


def p_value(p: float) -> Number:
    return Number(float(p), "<0.001" if p < 0.001 else _written(p, DECIMALS))


def interval(lower: Number, upper: Number) -> Number:
    if isinstance(lower.value, tuple) or isinstance(upper.value, tuple):
        raise TypeError("The ends of an interval must be single numbers.")
    opening = "(" if math.isinf(lower.value) else "["
    closing = ")" if math.isinf(upper.value) else "]"
    return Number((lower.value, upper.value), f"{opening}{lower.text}, {upper.text}{closing}")


def bracketed(cell: Number) -> Number:
    """A standard error as it stands under its estimate."""
    return Number(cell.value, f"({cell.text})")


def starred(cell: Number, p: float) -> Number:
    return Number(cell.value, cell.text + "*" * sum(bool(p < level) for level in _STAR_LEVELS))


_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def typeset(text: str) -> str:
    """A number's plain text with a true minus sign and a power of ten."""
    powered = re.sub(r"(?<=\d)e([+-]?\d+)", lambda m: "×10" + str(int(m[1])).translate(_SUPERSCRIPTS), text)
    return powered.replace("-", "−")


def readable(value: float, figures: int = 3) -> str:
    """For a sentence: 9,142 or 0.0312 or −1.25×10⁻⁷. Whole digits are never rounded away."""
    if value == 0 or not math.isfinite(value):
        return typeset(_written(value, 0))
    scientific = f"{value:.{figures - 1}e}"
    power = int(scientific.partition("e")[2])
    if not -6 < power < 12:
        return typeset(scientific)
    return typeset(_written(value, max(0, figures - 1 - power), ","))


def as_typed(value: float) -> float:
    """A value without the digits that single precision adds, as when it holds 23.1 as 23.100000381469727."""
    is_long = float(f"{value:.14g}") != value and not float(value).is_integer()
    return float(str(np.float32(value))) if is_long and float(np.float32(value)) == value else value


def exact(value: float) -> str:
    """For a tooltip: six figures, without trailing zeros."""
    return re.sub(r"(\.\d*?)0*(?=×|$)", lambda match: match[1].rstrip("."), readable(value, 6))


def rounded(value: float, figures: int = 4) -> Number:
    """`readable` as a cell, for columns whose rows have unlike units."""
    return Number(float(value), readable(value, figures))


def p_text(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def level_text(level: float) -> str:
    return f"{100 * level:.6g}%"


def range_text(low: float, high: float, unit: str = "") -> str:
    """Two numbers, with enough figures to tell them apart."""
    figures = next((n for n in range(3, 9) if readable(low, n) != readable(high, n)), 9)
    return f"{readable(low, figures)}{unit} to {readable(high, figures)}{unit}"
