"""The rows, controls and clusters that a difference in differences uses."""

from dataclasses import replace

import numpy as np

from orthofit.data.sample import Sample
from orthofit.errors import Finding, Fix, NotEstimableError, SettingError, quoted, removal
from orthofit.models.did.adoption import adoption_of
from orthofit.models.fixed_effects import with_level_indicators
from orthofit.numerics.averages import group_means

_MOST_LEVELS = 500


def adoption_sample(sample: Sample, anticipation: int) -> Sample:
    """Drop the units that are never seen before their treatment, and the controls that differencing takes out."""
    sample = with_indicators(sample)
    adoption = adoption_of(sample)
    early = np.append(adoption.bases(anticipation) < 0, False)[adoption.row_cohort]
    if (early | (adoption.row_cohort == adoption.n_periods)).all():
        raise NotEstimableError(
            f"No unit is seen both before and after '{sample.treatments[0].source}' begins"
            f"{', once anticipation is allowed for' if anticipation else ''}. The treatment must be 1 only in a "
            "unit's treated periods: if this column marks the treated group, multiply it by one for 'after'."
        )
    sample = _without_markers(sample.dropping(early, "In units treated from the start"))
    adoption = adoption_of(sample)
    _check_units_whole(sample)
    treated = np.count_nonzero(adoption.cohort < adoption.cohort.max())
    is_alone = min(treated, len(adoption.cohort) - treated) < 2
    if not adoption.is_panel and is_alone and sample.clustering and sample.clustering.implied:
        return sample.with_sampling(clusterings=())
    if adoption.is_panel and sample.weights is not None:
        return sample.with_sampling(weights=group_means(adoption.unit.codes, sample.weights))
    return sample


def _without_markers(sample: Sample) -> Sample:
    """Drop controls that only mark the period, which add nothing, or the treated group, which leave no overlap."""
    adoption, markers, clocks = adoption_of(sample), set(), set()
    treated = adoption.row_cohort < adoption.cohort.max()
    one_in_period, one_of_side = adoption.row_at.max(axis=0), np.array([treated.argmin(), treated.argmax()])
    for variable, column in zip(sample.controls, sample.x.T, strict=True):
        if (column == column[one_in_period][adoption.period]).all():
            clocks.add(variable.name)
        elif (column == column[one_of_side][treated * 1]).all():
            markers.add(variable.name)
    if not (markers or clocks):
        return sample
    sample = sample.without_controls(markers | clocks)
    note = Finding(
        "control_marks_group",
        "note",
        f"{quoted(sorted(markers))} only tells the treated group from the other, so it is not used as a control.",
        "Differencing takes out its level. Any trend that goes with it cannot be told from the effect.",
    )
    return sample.noting(note) if markers else sample


def _check_units_whole(sample: Sample) -> None:
    """A unit's change is one observation, so clusters cannot hold its periods apart."""
    adoption = adoption_of(sample)
    for each in sample.sampling.clusterings:
        divides = (each.codes != each.codes[adoption.first_rows][adoption.unit.codes]).any()
        if divides and (each.codes == each.codes[adoption.peers]).all() and not adoption.is_pooled:
            settings = (("roles.cluster", None), ("roles.second_cluster", None))
            raise SettingError(
                f"The clusters of '{each.name}' divide some units of '{adoption.unit.name}', whose changes over time "
                "belong together. Cluster by a column that is the same in all of a unit's rows, or by none.",
                [Fix(f"Cluster by '{adoption.unit.name}' instead", settings=settings)],
            )


def with_indicators(sample: Sample) -> Sample:
    """Turn absorbed categories back into controls. Differencing takes out their levels, but not their trends."""
    adoption = adoption_of(sample)
    for effect in (each for each in sample.fixed_effects if each.grouping):
        if effect.name in (adoption.unit.name, adoption.time.name):
            continue
        if (count := int(effect.codes.max()) + 1) > _MOST_LEVELS:
            raise SettingError(
                f"The control '{effect.name}' has {count:,} levels, and each would need a trend of its own; the "
                f"limit is {_MOST_LEVELS}. Remove it, or group it into broader levels.",
                [removal(*effect.sources)],
            )
        sample = with_level_indicators(sample, effect.name, effect.sources[0], effect.codes)
    return replace(sample, fixed_effects=()) if sample.fixed_effects else sample
