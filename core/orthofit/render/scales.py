"""Limits and ticks of an axis, at any scale."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from orthofit.arrays import Floats
from orthofit.render.chart import Axis
from orthofit.render.numbers import typeset
from orthofit.render.text import em_width

_PADDING = 0.05
_RESOLUTION = 1e-13  # a span this small beside its values is rounding error
_MOST_DIGITS = 7


@dataclass(frozen=True)
class Scale:
    """An axis that runs from `start` to `end`, which are logarithms if `log`."""

    start: float
    end: float
    log: bool
    title: str
    ticks: tuple[float, ...] = ()
    labels: tuple[str, ...] = ()

    def unit(self, values: ArrayLike) -> Floats:
        """Positions from 0 at the start to 1 at the end."""
        return (_straightened(values, self.log) - self.start) / (self.end - self.start)

    def value(self, units: ArrayLike) -> Floats:
        straight = self.start + np.asarray(units, dtype=float) * (self.end - self.start)
        return 10.0**straight if self.log else straight


def _straightened(values: ArrayLike, log: bool) -> Floats:
    array = np.atleast_1d(np.asarray(values, dtype=float))
    if not log:
        return array
    with np.errstate(divide="ignore"):
        return np.log10(np.maximum(array, 0))


def fit_scale(axis: Axis, values: Floats, *, grounded: bool = False) -> Scale:
    """Limits with some room around the values, but none beyond a zero that bars stand on."""
    straight = _straightened(values, axis.log)
    straight = straight[np.isfinite(straight)]
    low, high = (float(straight.min()), float(straight.max())) if straight.size else (0.0, 1.0)
    first, last = _straightened([math.nan if at is None else at for at in axis.limits], axis.log).tolist()
    if math.isfinite(first):
        low, high = first, max(high, first)
    if math.isfinite(last):
        low, high = low if math.isfinite(first) else min(low, last), last
    if abs(high - low) <= _RESOLUTION * max(abs(high), 1 if axis.log else 0):
        margin = 0.5 if axis.log else abs(high) / 10 or 1
        return Scale(low - margin, high + margin, axis.log, axis.label)
    margin = _PADDING * (high - low)
    start = low if math.isfinite(first) or (grounded and low == 0) else low - margin
    return Scale(start, high if math.isfinite(last) else high + margin, axis.log, axis.label)


def _power(exponent: int) -> str:
    return typeset(f"1e{exponent}").removeprefix("1×")


def _linear(scale: Scale, count: int, integer: bool, unsigned: bool) -> Scale:
    """At most about `count` round values. A shared offset or power of ten moves into the title."""
    low, high = sorted(scale.value([0, 1]).tolist())
    rough = max((high - low) / count, 1 if integer else 0)
    power = math.floor(math.log10(rough))
    multiple = next(m for m in (1, 2, 5, 10) if m * 10.0**power >= rough * (1 - 1e-9))
    multiple, power = (1, power + 1) if multiple == 10 else (multiple, power)
    step = multiple * 10.0**power
    # Whole multiples of 10**power, so that no label shows rounding error.
    whole = [multiple * i for i in range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)]
    ticks = tuple(n * 10.0**power for n in whole)
    offset, remarks = 0, []
    if whole and len(str(abs(whole[0]))) > _MOST_DIGITS:
        offset = round(whole[0], -2)
        remarks.append(f"offset by {_scaled(offset, power)}")
    size = power + len(str(max((abs(n - offset) for n in whole), default=0))) - 1
    factor = 0 if -5 < size < 6 else size - size % 3
    if factor:
        remarks.insert(0, "×" + _power(factor))
    labels = tuple(_scaled(abs(n) if unsigned else n - offset, power - factor) for n in whole)
    title = f"{scale.title} ({', '.join(remarks)})".lstrip() if remarks else scale.title
    return replace(scale, ticks=ticks, labels=labels, title=title)


def _scaled(whole: int, power: int) -> str:
    return typeset(f"{whole * 10.0**power:,.{max(0, -power)}f}") if whole else "0"


def _logarithmic(scale: Scale, count: int) -> Scale:
    low, high = sorted([scale.start, scale.end])
    stride = math.ceil((high - low) / count)
    multiples = (1, 2, 5) if 3 * (high - low) <= count + 1 else (1, 3) if 2 * (high - low) <= count else (1,)
    found = [
        (multiple, power)
        for power in range(math.floor(low), math.ceil(high) + 1)
        for multiple in multiples
        if power % stride == 0 and low - 1e-9 <= power + math.log10(multiple) <= high + 1e-9
    ]
    plain = all(-5 < power < 6 for _, power in found)
    return replace(
        scale,
        ticks=tuple(m * 10.0**power for m, power in found),
        labels=tuple(_scaled(m, p) if plain else (f"{m}×" if m > 1 else "") + _power(p) for m, p in found),
    )


def with_ticks(scale: Scale, axis: Axis, length: float, *, across: bool, unsigned: bool = False) -> Scale:
    """As many ticks as sit comfortably along `length` ems. Labels that run `across` need their width."""
    sparsest = None
    for count in range(max(4, min(10, round(length / (4.5 if across else 3)))), 0, -1):
        if scale.log and abs(scale.end - scale.start) >= 1:
            ticked = _logarithmic(scale, count)
        else:
            ticked = _linear(scale, count, axis.integer, unsigned)
        if len(ticked.ticks) < 2:
            break
        sparsest = ticked
        needed = max(map(em_width, ticked.labels)) + 1 if across else 1.6
        if length * np.abs(np.diff(ticked.unit(ticked.ticks))).min() >= needed:
            break
    return sparsest or ticked
