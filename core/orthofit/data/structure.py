"""How the rows hang together: units, times, blocks and fixed effects, and what each kind of data makes of them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from orthofit.arrays import Ints, Mask
from orthofit.data.clocks import BULK
from orthofit.data.column import Column
from orthofit.data.counted_rows import weight_findings
from orthofit.data.design_matrix import unit_mean_weights
from orthofit.data.periods import Periods
from orthofit.data.sample import FixedEffect, Past, Sample
from orthofit.data.time_columns import time_question
from orthofit.data.time_parts import joined_time
from orthofit.errors import NotEstimableError, SettingError, quoted
from orthofit.numerics.averages import is_nested
from orthofit.sampling.groups import Clustering

_FEWEST_CLUSTERS = 5
"""A fixed effect with fewer levels, such as sex, is not a sample of groups, so errors are not clustered by it."""


def with_structure(sample: Sample, columns: Mapping[str, Sequence[Column]]) -> Sample:
    """Add the weights, second clusters, unit, time, blocks and fixed effects to a sample.

    `columns` are in the sample's rows, under each role's noun. Other roles are passed over.
    """

    def groups(role: str) -> Clustering | None:
        return next(map(Clustering.of_column, columns.get(role, ())), None)

    if weights := next(iter(columns.get("weights", ())), None):
        sample = sample.with_sampling(weights=unit_mean_weights(weights, sample.row_name), weights_name=weights.name)
        sample = sample.noting(*weight_findings(weights, sample.y))
    declared = [_effect(Clustering.of_column(column)) for column in columns.get("fixed effect", ())]
    times = [*columns.get("time", ()), *columns.get("part of the time", ())]
    time = Periods.of(joined_time(times[0], times[1:])) if times else None
    second, blocks = groups("second cluster"), groups("blocks")
    if second:
        sample = sample.clustered_by(*sample.sampling.named_clusterings, second)
    sample = sample.with_sampling(unit=groups("unit"), time=time, blockings=(blocks,) if blocks else ())
    return _with_effects(sample, declared).noting(*(time.findings if time else ()))


def _effect(groups: Clustering) -> FixedEffect:
    return FixedEffect(groups.name, groups.codes, (), grouping=True, labels=groups.labels)


def _with_effects(sample: Sample, declared: list[FixedEffect]) -> Sample:
    others = (each for each in sample.fixed_effects if all(each.name != own.name for own in declared))
    return replace(sample, fixed_effects=(*declared, *others))


def apply_design(sample: Sample, design: str, effects: str, adjusts_for_past: bool) -> Sample:
    """Add the fixed effects and clusters that this kind of data implies. `effects` is the option of that name."""
    if sample.design:
        return sample
    if design == "panel" and effects == "both" and _is_one_series(sample):
        design, sample = "series", sample.with_sampling(unit=None)
    if sample.time and design not in ("panel", "experiment"):
        sample.time.check_distances()
    over_time = design in ("panel", "series")
    sample = replace(sample.with_sampling(design=design), past=Past() if over_time and adjusts_for_past else None)
    if design == "series":
        return _as_series(sample)
    if design == "panel":
        if sample.unit is None and not sample.declared_effects:
            raise SettingError("For the same units over time, say which column is the unit, or name the fixed effects.")
        sample = with_unit_and_time_effects(sample, effects)
        sample = without_singletons(sample) if sample.declared_effects else sample
    if design == "experiment":
        return _clustered_by_unit(sample)
    first = next((Clustering(each.name, each.codes, each.labels) for each in sample.declared_effects), None)
    usual = sample.unit or (first if first and len(first.labels) >= _FEWEST_CLUSTERS else None)
    if usual and not sample.sampling.named_clusterings:
        sample = sample.clustered_by(replace(usual.take(np.arange(sample.n)), implied=True))
    return sample


def _clustered_by_unit(sample: Sample) -> Sample:
    """Cluster an experiment by its unit, unless the user's own clusters already hold each unit whole."""
    unit, named = sample.unit, sample.sampling.named_clusterings
    if unit is None or len(named) > 1 or (named and is_nested(unit.codes, named[0].codes)):
        return sample
    return sample.clustered_by(*named, replace(unit, implied=True))


def _is_one_series(sample: Sample) -> bool:
    """Whether the time alone tells the rows apart, so that any fixed effects are seasons or eras."""
    if sample.time is None or (len(sample.unit.labels) > 1 if sample.unit else not sample.declared_effects):
        return False
    return len(np.unique(sample.time.index)) >= BULK * sample.n


def _as_series(sample: Sample) -> Sample:
    if sample.time is None and sample.table is not None:
        raise time_question(sample, "A time series needs")
    if sample.time is None:
        # Arrays that are declared a series have no other time than their order.
        positions = np.arange(sample.n) if sample.present is None else np.flatnonzero(sample.present)
        sample = sample.with_sampling(time=Periods.of(Column("row", "number", positions.astype(float))))
    return without_singletons(sample) if sample.declared_effects else sample


def with_unit_and_time_effects(sample: Sample, which: str = "both") -> Sample:
    """Add the unit and the time as fixed effects, unless a named effect has the same levels or finer ones."""
    implied = []
    if sample.unit and which in ("both", "unit"):
        implied.append(_effect(sample.unit))
    if sample.time and which in ("both", "time"):
        periods = Clustering.of(sample.time.name, sample.time.index)
        written = Clustering.of_column(sample.time.column)
        labels = written.labels[written.codes[np.unique(periods.codes, return_index=True)[1]]]
        implied.append(_effect(replace(periods, labels=labels)))
    named = sample.declared_effects
    further = [each for each in implied if not any(is_nested(own.codes, each.codes) for own in named)]
    return _with_effects(sample, [*named, *further])


def without_singletons(sample: Sample) -> Sample:
    """Drop rows that are alone in a level of a fixed effect. They are fitted exactly, and only inflate the count."""
    alone = _singletons([effect.codes for effect in sample.declared_effects])
    names = quoted(effect.name for effect in sample.declared_effects).replace("' and '", "' or '")
    if alone.all():
        raise NotEstimableError(
            f"Every row is alone in its level of {names}, so the fixed effects leave nothing to compare. "
            "Choose columns whose levels recur, such as the unit and the year."
        )
    return sample.dropping(alone, f"Singletons, alone in their level of {names}")


def _singletons(effects: list[Ints]) -> Mask:
    """Mark the singletons. Dropping one can leave another row alone, so the search repeats until none is new."""
    alone = np.zeros(len(effects[0]), bool)
    while True:
        more = np.any([(np.bincount(codes, ~alone) == 1)[codes] for codes in effects], axis=0) & ~alone
        if not more.any():
            return alone
        alone |= more
