"""Ways to deal out a treatment again as it was first assigned, so that it keeps its dependence and has no effect.

Each draws donors: for every row, the row whose value it is to take.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.numerics.averages import is_nested, places_in_groups
from orthofit.sampling.design import Sampling
from orthofit.sampling.groups import Clustering, crossed, intersection, meets_most, ranks

_FEWEST_TO_SHIFT = 20
"""Among fewer periods, a treatment that all units share has too few shifts to be a placebo."""


@dataclass(frozen=True, eq=False)
class Swap:
    """A random permutation of the rows, or of whole groups of them."""

    n: int
    groups: Clustering | None = None
    within: Clustering | None = None
    """The blocks that no row or group leaves."""
    periods: Ints | None = None
    """Each row's period, if a group takes over another's whole path."""
    restarts: bool = False
    """Whether each path also starts at a random period, which breaks up any movement that the groups share."""

    def donors(self, rng: np.random.Generator) -> Ints:
        blocks = np.zeros(self.n, np.intp) if self.within is None else self.within.codes
        if self.groups is None:
            return _permutation_within(blocks, rng)
        groups = self.groups.codes
        partners = _permutation_within(blocks[np.unique(groups, return_index=True)[1]], rng)
        periods = wanted = np.zeros(self.n, np.intp) if self.periods is None else ranks(self.periods)
        if self.restarts:
            count = periods.max() + 1
            wanted = (periods + rng.integers(count, size=len(partners))[groups]) % count
        return _counterparts(groups, periods, partners[groups], wanted, rng)

    def __str__(self) -> str:
        text = f"shuffled among whole groups of {self.groups.name}" if self.groups else "shuffled among the rows"
        if self.within:
            text += f" within each level of {self.within.name}"
        if self.periods is not None:
            text += ", as paths over time that start at random periods" if self.restarts else ", as paths over time"
        return text


@dataclass(frozen=True, eq=False)
class Shift:
    """A circular shift in time. It is by a quarter to three quarters of the span, to be far from the real path."""

    periods: Ints

    def donors(self, rng: np.random.Generator) -> Ints:
        periods, one_group = ranks(self.periods), np.zeros(len(self.periods), np.intp)
        count = int(periods.max()) + 1
        step = rng.integers(max(count // 4, 1), 3 * count // 4, endpoint=True)
        return _counterparts(one_group, periods, one_group, (periods + step) % count, rng)

    def __str__(self) -> str:
        return "shifted in time, so that its end wraps round to the start"


def observational_shuffle(sampling: Sampling, values: Floats, effects: Sequence[Ints], serial: bool) -> Swap | Shift:
    """A shuffle of values (rows × columns) that were not randomised, so that their dependence is read from the data.

    `effects` are the levels of the fixed effects, and `serial` says whether the errors take the rows as one series.
    """
    n, time = len(values), sampling.time
    if sampling.is_series or (serial and sampling.unit is None):
        return Shift(sampling.periods(n))
    if time and len(np.unique(time.index)) >= _FEWEST_TO_SHIFT and _is_constant(values, time.index):
        return Shift(time.index)
    if not (groupings := sampling.groupings):
        return Swap(n)
    if whole := next((each for each in groupings if _is_constant(values, each.codes)), None):
        return Swap(n, whole)
    usual = sampling.unit or sampling.clusterings[0]
    if time is None:
        # A fixed effect that cuts across the groups, such as the year, lines their rows up as a time would.
        across = (each for each in effects if not (is_nested(each, usual.codes) or is_nested(usual.codes, each)))
        return Swap(n, usual, periods=next(across, None))
    in_step = (each for each in groupings if not is_nested(each.codes, time.index))
    paths = next((each for each in in_step if _is_constant(values, intersection(each.codes, time.index))), usual)
    return Swap(n, paths, periods=time.index, restarts=not any(is_nested(each, time.index) for each in effects))


def trial_shuffle(sampling: Sampling, values: Floats) -> Swap:
    """A shuffle that repeats the experiment's own draw: of the same groups, within the same blocks."""
    n = len(values)
    for groups in [sampling.assigned] if sampling.assigned else sampling.groupings:
        around = [each for each in sampling.blockings if is_nested(groups.codes, each.codes)]
        # Blocks that cut across the groups, as periods do, line their rows up.
        across = crossed([*(each for each in sampling.blockings if each not in around), sampling.period_groups])
        if across is None:
            was_drawn = sampling.unit is not None and groups.name == sampling.unit.name
        else:
            was_drawn = meets_most(groups, across) and _is_constant(values, intersection(groups.codes, across.codes))
        if sampling.assigned or was_drawn:
            periods = None if across is None else across.codes
            if periods is not None and sampling.time:
                periods = intersection(sampling.time.index, periods)  # This puts them in time order.
            return Swap(n, groups, crossed(around), periods)
    return Swap(n, within=sampling.assignment_strata)


def adoption_shuffle(sampling: Sampling, starts: Floats) -> Swap:
    """A shuffle of the dates of adoption. A row's date goes with its unit or with the unit's cluster.

    Two groups could only trade dates, which would mirror the real effect. Their standard errors take smaller clusters
    or single rows as independent, and so those are dealt out between the groups.
    """
    assert sampling.unit and sampling.time
    n, unit = len(starts), sampling.unit
    if any(is_nested(unit.codes, each.codes) for each in sampling.clusterings):
        return Swap(n, next(each for each in sampling.groupings if is_nested(each.codes, starts)))
    by_period = Swap(n, within=sampling.period_groups)
    smaller = next((each for each in sampling.clusterings if is_nested(each.codes, unit.codes)), None)
    if smaller is None:
        return by_period
    return replace(by_period, groups=smaller) if is_nested(smaller.codes, sampling.time.index) else Swap(n, smaller)


def _is_constant(values: Floats, groups: Ints) -> bool:
    return all(is_nested(groups, column) for column in values.T)


def _in_random_order(keys: Ints, rng: np.random.Generator) -> Ints:
    """The positions sorted by their keys, with ties broken at random."""
    shuffled = rng.permutation(len(keys))
    return shuffled[np.argsort(keys[shuffled], kind="stable")]


def _permutation_within(blocks: Ints, rng: np.random.Generator) -> Ints:
    donors = np.empty(len(blocks), np.intp)
    donors[np.argsort(blocks, kind="stable")] = _in_random_order(blocks, rng)
    return donors


def _counterparts(groups: Ints, periods: Ints, partners: Ints, wanted: Ints, rng: np.random.Generator) -> Ints:
    """For each row, a row of its partner group in the wanted period.

    A partner that was not seen then gives its latest earlier period, or else its first. One with too few rows in that
    period gives them again in turn.
    """
    span = np.int64(periods.max() + 1)
    keys = groups * span + periods
    cells, sizes = np.unique(keys, return_counts=True)
    starts, turns = sizes.cumsum() - sizes, places_in_groups(keys)
    latest = np.searchsorted(cells, partners * span + wanted, "right") - 1
    cell = np.maximum(latest, np.searchsorted(cells, partners * span))
    return _in_random_order(keys, rng)[starts[cell] + turns % sizes[cell]]
