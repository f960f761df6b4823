"""A treatment that is the interaction of two discrete controls or fixed effects, such as group × after.

A flexible learner would find the interaction and leave nothing to compare. The design assumes instead that each of the
two shifts the outcome on its own. So they are absorbed as fixed effects, and the learners never see them.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np

from orthofit.arrays import Floats, Ints, Mask
from orthofit.data.clocks import is_year
from orthofit.data.column_names import TIME, suggests
from orthofit.data.controls import categories_in
from orthofit.data.sample import FixedEffect, Observed, Sample
from orthofit.errors import Finding, quoted
from orthofit.numerics.averages import is_nested
from orthofit.sampling.groups import Clustering, ranks

_FIRST_LOOK = 500
"""This many rows of each arm are tried first, which rules out most pairs of columns cheaply."""

_ROWS_PER_CELL = 2
"""Any treatment at all is a function of two columns that give every row a cell of its own."""

_LEVELS_TO_CLUSTER = 10


def with_interactions_absorbed(sample: Sample, is_learned: bool = True) -> Sample:
    """Absorb the two factors of any two-valued treatment or instrument that is such an interaction.

    Least squares finds no interactions. It needs this only where two groups would otherwise be its two clusters.
    """
    if not (is_learned or _has_two_implied_clusters(sample)):
        return sample
    for column in sample.observed("treatment", "instrument"):
        names: list[str] = []
        # A triple difference is an interaction in several ways.
        while column.variable.level is not None and (pair := interacting(sample, column.values)):
            sample, names = with_additive(sample, pair), [*names, *(each.name for each in pair)]
        if names:
            sample = sample.noting(_note(sample, column, names))
    return sample


def interacting(sample: Sample, values: Floats) -> tuple[FixedEffect, FixedEffect] | None:
    """Two discrete controls or effects that the learners can see, and that decide the values only together."""
    on = values == values.max()
    if on.all():
        return None
    arms = [rows[:: max(len(rows) // _FIRST_LOOK, 1)] for rows in (np.flatnonzero(on), np.flatnonzero(~on))]
    few, flags = np.concatenate(arms), [*_flags(sample, arms)]
    factors = [
        each
        for each in (*flags, *_categories(sample, bool(flags)))
        if not (is_nested(each.codes[few], on[few]) and is_nested(each.codes, on))
    ]
    for first, second in combinations(factors, 2):
        count = int(second.codes.max()) + 1
        if _ROWS_PER_CELL * count * (int(first.codes.max()) + 1) > sample.n:
            continue
        if all(is_nested(first.codes[rows] * count + second.codes[rows], on[rows]) for rows in (few, slice(None))):
            return first, second
    for flag in (each for each in flags if each in factors):
        if periods := _ready_made_periods(sample, flag, on):
            return flag, periods
    return None


def _effect(name: str, values: Floats) -> FixedEffect:
    return FixedEffect(name, ranks(values), (name,))


def _by_source(sample: Sample) -> dict[str, list[int]]:
    places: dict[str, list[int]] = {}
    for place, each in enumerate(sample.controls):
        places.setdefault(each.source, []).append(place)
    return places


def _is_flag(column: Floats) -> bool:
    return bool(np.ptp(column) and ((column == column.min()) | (column == column.max())).all())


def _flags(sample: Sample, arms: list[Ints]) -> Iterator[FixedEffect]:
    """The two-valued controls that are the same throughout one arm, as a factor of a product is."""
    steady = np.any([np.ptp(sample.x[rows], axis=0) == 0 for rows in arms], axis=0)
    for source, (place, *others) in _by_source(sample).items():
        if not others and steady[place] and _is_flag(sample.x[:, place]):
            yield _effect(source, sample.x[:, place])


def _categories(sample: Sample, with_times: bool) -> Iterator[FixedEffect]:
    """Categories, fixed effects and perhaps years. Other numbers are left out, since a step in one is a threshold."""
    yield from (each for each in sample.fixed_effects if not (each.additive or _is_held_out_whole(sample, each)))
    absorbed, categories = {name for each in sample.fixed_effects for name in each.sources}, categories_in(sample)
    for source, places in _by_source(sample).items():
        if source in absorbed:
            continue
        if source in categories:
            yield categories[source]
        elif with_times and _may_be_time(source, sample.x[:200, places[0]]):
            yield _effect(source, sample.x[:, places[0]])


def _may_be_time(name: str, values: Floats) -> bool:
    return bool(
        (values == np.floor(values)).all() and ((is_year(values) & (values >= 1800)).all() or suggests(name, TIME))
    )


def _is_held_out_whole(sample: Sample, effect: FixedEffect) -> bool:
    """A learner cannot know the treatment of a level that it never trained on."""
    if sample.clustering is None or _has_two_implied_clusters(sample):
        return False
    return bool(effect.codes.max() > 1) and is_nested(effect.codes, sample.clustering.codes)


def _has_two_implied_clusters(sample: Sample) -> bool:
    return bool(sample.clustering and sample.clustering.implied and len(sample.clustering.labels) == 2)


def _ready_made_periods(sample: Sample, flag: FixedEffect, on: Mask) -> FixedEffect | None:
    """Indicators that exclude each other, such as one for each year, and that mark the group's treated rows."""
    group, codes, names = flag.codes == flag.codes[on.argmax()], np.zeros(sample.n, np.intp), []
    for source, (place, *others) in _by_source(sample).items():
        marked = sample.x[:, place] > sample.control_ranges[0, place]
        if not others and on[marked & group].all() and (marked & group).any() and _is_flag(sample.x[:, place]):
            if codes[marked].any():
                return None
            names.append(source)
            codes[marked] = len(names)
    if len(names) < 2 or ((codes > 0) & group != on).any():
        return None
    return FixedEffect(" + ".join(names), codes, tuple(names))


def with_additive(sample: Sample, effects: tuple[FixedEffect, ...]) -> Sample:
    """The sample with these as fixed effects that are hidden from the learners, and with clusters to suit."""
    names = {each.name for each in effects}
    rest = sample.without_controls([name for each in effects for name in each.sources])
    hidden = {each.name: replace(each, grouping=True, additive=True) for each in effects}
    kept = [hidden.pop(each.name) if each.name in names else each for each in rest.fixed_effects]
    ways = () if _has_two_implied_clusters(sample) else sample.sampling.clusterings
    finest = max(effects, key=lambda each: each.codes.max())
    if not ways and finest.codes.max() + 1 >= _LEVELS_TO_CLUSTER:
        ways = (replace(Clustering.of(finest.name, finest.codes), implied=True),)
    return replace(rest, fixed_effects=(*kept, *hidden.values())).clustered_by(*ways)


def _note(sample: Sample, column: Observed, names: list[str]) -> Finding:
    shocks = " The interval leaves out any shock that hit a whole group at once." if sample.clustering is None else ""
    return Finding(
        "interaction_of_controls",
        "note",
        f"The {column} is an interaction of {quoted(dict.fromkeys(names))}, so this is a difference in differences. "
        f"It assumes that each of those shifts {sample.outcome.name} by the same amount whatever the other is, as "
        "with parallel trends.",
        f"They are absorbed as fixed effects, and only the other controls are learned.{shocks}",
    )
