"""Finding a cutoff: a value of a running variable at which a treatment switches, or its share or its amount jumps."""

from dataclasses import dataclass

import numpy as np

from orthofit.arrays import Floats
from orthofit.data.column import LEADING_NUMBER, Column
from orthofit.data.identifiers import is_named_as_label

_FEWEST_ON_A_SIDE = 3
"""Of the running variable's values. A line through fewer cannot tell a jump from a slope."""

_WINDOWS = (2, 4, 8, 16, 32)
"""Each side's window holds the running variable's values divided by one of these."""

_CLEAR = 5.0
"""A t-statistic that chance will not give, even at the best of many places."""

_LEAST_SHARE, _LEAST_AMOUNT = 0.1, 0.5
"""The smallest jump that counts: in the share of a two-valued column, and in standard deviations of any other."""


@dataclass(frozen=True)
class Cutoff:
    """A jump between two neighbouring values of a running variable."""

    below: float
    above: float
    jump: float
    """How much higher the treatment's mean is just above than just below."""
    is_sharp: bool
    """Whether the side alone decides the treatment."""


@dataclass(frozen=True, eq=False)
class _Profile:
    """The treatment at each value of the running variable, in rising order. Rows that share a value are one point."""

    places: Floats
    means: Floats
    counts: Floats

    def cutoff(self, at: int, jump: float, is_sharp: bool) -> Cutoff:
        return Cutoff(float(self.places[at - 1]), float(self.places[at]), jump, is_sharp)


def cutoff_in(column: Column, treatment: Floats) -> Cutoff | None:
    """The cutoff in a column of numbers, even if it is typed as a category. Rows with a gap are passed over."""
    if is_named_as_label(column.name):
        return None  # Groups are often numbered arm by arm.
    numbers = column.values
    if column.kind == "category":
        numbers = column.by_level([float(each) if LEADING_NUMBER.fullmatch(each) else np.nan for each in column.levels])
    known = np.isfinite(numbers) & np.isfinite(treatment)
    return find_cutoff(numbers[known], treatment[known])


def find_cutoff(running: Floats, treatment: Floats) -> Cutoff | None:
    """The clearest cutoff, if there is one. Neither array may have gaps.

    A column that has one value on either side is no running variable: it is the treatment again, or the amount of it.
    """
    places, codes, counts = np.unique(running, return_inverse=True, return_counts=True)
    if len(places) < 4 or not (span := float(np.ptp(treatment))):
        return None
    scaled = (treatment - treatment.min()) / span
    profile = _Profile(places, np.bincount(codes, scaled) / counts, counts.astype(float))
    has_two_values = bool(((scaled == 0) | (scaled == 1)).all())
    changes = np.flatnonzero(np.diff(profile.means)) + 1
    if has_two_values and len(changes) == 1 and np.ptp(profile.means) == 1:
        at, jump = int(changes[0]), profile.means[-1] - profile.means[0]
        return profile.cutoff(at, float(jump * span), is_sharp=True) if 1 < at < len(places) - 1 else None
    least = _LEAST_SHARE if has_two_values else _LEAST_AMOUNT * float(scaled.std())
    for width in sorted({max(len(places) // part, _FEWEST_ON_A_SIDE) for part in _WINDOWS}):
        if (
            2 * width <= len(places)
            and abs(jump := _sure_jump(profile, at := _likeliest(profile, width), width)) > least
        ):
            return profile.cutoff(at, jump * span, is_sharp=False)
    return None


def _likeliest(profile: _Profile, width: int) -> int:
    """The first value above the largest step. Steps over two distances are combined so that a steady slope cancels."""
    sums, counts = (np.append(0, each.cumsum()) for each in (profile.means * profile.counts, profile.counts))
    half = width // 2
    at = np.arange(width, len(profile.places) - width + 1)

    def mean(first: int, last: int) -> Floats:
        return np.asarray((sums[at + last] - sums[at + first]) / (counts[at + last] - counts[at + first]))

    near, far = mean(0, half) - mean(-half, 0), mean(half, 2 * half) - mean(-2 * half, -half)
    return int(at[np.abs(3 * near - far).argmax()])


def _sure_jump(profile: _Profile, at: int, width: int) -> float:
    """The jump between straight lines on the two sides, or 0 if chance or a steep curve could have made it."""
    jump, se = _jump(profile, at, width)
    # With few points the standard error is itself uncertain.
    if abs(jump) <= _CLEAR * (1 + 3 / (width - 2)) * se:
        return 0.0
    # Seen from closer, a curve flattens out and a jump stays.
    closer, closest = (_jump(profile, at, max(width // part, 2))[0] / jump for part in (3, 10))
    return jump if closer > 3 / 4 and closest > 1 / 2 else 0.0


def _jump(profile: _Profile, at: int, width: int) -> tuple[float, float]:
    """The least gap between the two sides' lines, from the last value below to the first above, and its error."""
    ends, variance = profile.places[at - 1 : at + 1], 0.0
    heights = []
    for side in (slice(at - width, at), slice(at, at + width)):
        places, means, counts = profile.places[side], profile.means[side], profile.counts[side]
        centre, level, span = np.average(places, weights=counts), np.average(means, weights=counts), np.ptp(places)
        apart, reach = (places - centre) / span, (ends - centre) / span
        spread = counts @ apart**2
        slope = counts @ (apart * means) / spread
        heights.append(level + slope * reach)
        noise = counts @ (means - level - slope * apart) ** 2 / max(width - 2, 1)
        variance += noise * (1 / counts.sum() + reach.mean() ** 2 / spread)
    gaps = heights[1] - heights[0]
    return (float(gaps[np.abs(gaps).argmin()]) if gaps.prod() > 0 else 0.0), float(np.sqrt(variance))
