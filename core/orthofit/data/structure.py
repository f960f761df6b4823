"""How the rows hang together: units, times, blocks and fixed effects, and what each kind of data makes of them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from orthofit.arrays import Ints, Mask
from orthofit.data.column import Column
from orthofit.data.periods import Periods
from orthofit.data.sample import Clustering, FixedEffect, Sample
from orthofit.errors import NotEstimableError, SettingError, quoted

STRUCTURAL_ROLES = ("second cluster", "fixed effect", "unit", "time", "blocks")

_FEWEST_CLUSTERS = 5
"""A fixed effect with fewer levels, such as sex, is a kind of row and no sample of groups to cluster by."""


def with_structure(sample: Sample, columns: Mapping[str, Sequence[Column]]) -> Sample:
    """The sample with its complete columns of those roles."""

    def groups(role: str) -> Clustering | None:
        return next(map(Clustering.of_column, columns.get(role, ())), None)

    if not any(columns.get(role) for role in STRUCTURAL_ROLES):
        return sample
    declared = [_effect(Clustering.of_column(column)) for column in columns.get("fixed effect", ())]
    return replace(
        _with_effects(sample, declared),
        second_clustering=groups("second cluster"),
        unit=groups("unit"),
        blocks=groups("blocks"),
        time=next(map(Periods.of, columns.get("time", ())), None),
    )


def _effect(groups: Clustering) -> FixedEffect:
    return FixedEffect(groups.name, groups.codes, (), grouping=True, labels=groups.labels)


def _with_effects(sample: Sample, declared: list[FixedEffect]) -> Sample:
    others = (each for each in sample.fixed_effects if all(each.name != own.name for own in declared))
    return replace(sample, fixed_effects=(*declared, *others))


def arranged(sample: Sample, design: str) -> Sample:
    """With the fixed effects and clusters that this kind of data implies, unless the user has named others."""
    if sample.design:
        return sample
    sample = replace(sample, design=design)
    if sample.second_clustering and (sample.clustering is None or sample.clustering.implied):
        sample = replace(sample, clustering=sample.second_clustering, second_clustering=None)
    if design == "panel":
        sample = without_singletons(_with_panel_effects(sample))
    first = next((Clustering(each.name, each.codes, each.labels) for each in sample.declared_effects), None)
    usual = sample.unit or (first if first and len(first.labels) >= _FEWEST_CLUSTERS else None)
    if usual and (sample.clustering is None or sample.clustering.implied):
        sample = replace(sample, clustering=replace(usual.take(np.arange(sample.n)), implied=True))
    return sample


def _with_panel_effects(sample: Sample) -> Sample:
    if sample.declared_effects:
        return sample
    return with_unit_and_time_effects(sample)


def with_unit_and_time_effects(sample: Sample) -> Sample:
    if sample.unit is None:
        raise SettingError("For the same units over time, say which column is the unit, or name the fixed effects.")
    times = [Clustering.of_column(sample.time.column)] if sample.time else []
    return _with_effects(sample, [_effect(each) for each in (sample.unit, *times)])


def without_singletons(sample: Sample) -> Sample:
    """A row that is alone in a level of a fixed effect is fitted exactly, and only makes the sample look larger."""
    alone = _singletons([effect.codes for effect in sample.declared_effects])
    names = quoted(effect.name for effect in sample.declared_effects).replace("' and '", "' or '")
    if alone.all():
        raise NotEstimableError(
            f"Every row is alone in its level of {names}, so the fixed effects leave nothing to compare. "
            "Choose columns whose levels recur, such as the unit and the year."
        )
    return sample.dropping(alone, f"Singletons, alone in their level of {names}")


def _singletons(effects: list[Ints]) -> Mask:
    """Dropping one can leave another alone."""
    alone = np.zeros(len(effects[0]), bool)
    while True:
        more = np.any([(np.bincount(codes, ~alone) == 1)[codes] for codes in effects], axis=0) & ~alone
        if not more.any():
            return alone
        alone |= more
