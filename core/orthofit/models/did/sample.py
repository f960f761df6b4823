"""The rows, controls and clusters that a difference in differences uses."""

from dataclasses import replace

import numpy as np

from orthofit.data.sample import Sample, Variable
from orthofit.errors import Finding, Fix, NotEstimableError, SettingError, quoted, removal
from orthofit.models.did.adoption import adoption_of
from orthofit.numerics.averages import group_means

_MOST_LEVELS = 500


def arranged_for_adoption(sample: Sample, anticipation: int) -> Sample:
    """Drop the units that are never seen before their treatment, and the controls that differencing takes out."""
    sample = with_indicators(sample)
    found = adoption_of(sample)
    early = np.append(found.bases(anticipation) < 0, False)[found.row_cohort]
    if (early | (found.row_cohort == found.n_periods)).all():
        raise NotEstimableError(
            f"No unit is seen both before and after '{sample.treatments[0].source}' begins"
            f"{', once anticipation is allowed for' if anticipation else ''}. The treatment must be 1 only in a "
            "unit's treated periods: if this column marks the treated group, multiply it by one for 'after'."
        )
    sample = _without_markers(sample.dropping(early, "In units treated from the start"))
    found = adoption_of(sample)
    _check_units_whole(sample)
    treated = np.count_nonzero(found.cohort < found.cohort.max())
    is_alone = min(treated, len(found.cohort) - treated) < 2
    if not found.is_panel and is_alone and sample.clustering and sample.clustering.implied:
        return sample.with_sampling(clusterings=())
    if found.is_panel and sample.weights is not None:
        return sample.with_sampling(weights=group_means(found.unit.codes, sample.weights))
    return sample


def _without_markers(sample: Sample) -> Sample:
    """A flag for the treated group would leave no like units to compare, and one for the period adds nothing."""
    found, markers, clocks = adoption_of(sample), set(), set()
    treated = found.row_cohort < found.cohort.max()
    one_in_period, one_of_side = found.row_at.max(axis=0), np.array([treated.argmin(), treated.argmax()])
    for variable, column in zip(sample.controls, sample.x.T, strict=True):
        if (column == column[one_in_period][found.period]).all():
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
    found = adoption_of(sample)
    peers = found.row_at[found.unit.codes, found.period]
    for each in sample.sampling.clusterings:
        divides = (each.codes != each.codes[found.first_rows][found.unit.codes]).any()
        if divides and (each.codes == each.codes[peers]).all() and not found.is_pooled:
            settings = (("roles.cluster", None), ("roles.second_cluster", None))
            raise SettingError(
                f"The clusters of '{each.name}' divide some units of '{found.unit.name}', whose changes over time "
                "belong together. Cluster by a column that is the same in all of a unit's rows, or by none.",
                [Fix(f"Cluster by '{found.unit.name}' instead", settings=settings)],
            )


def with_indicators(sample: Sample) -> Sample:
    """Differencing takes out any category's level, so one that was absorbed can only matter through its trend."""
    found, columns, variables = adoption_of(sample), [], []
    for effect in (each for each in sample.fixed_effects if each.grouping):
        if effect.name in (found.unit.name, found.time.name):
            continue
        if (count := int(effect.codes.max()) + 1) > _MOST_LEVELS:
            raise SettingError(
                f"The control '{effect.name}' has {count:,} levels, and each would need a trend of its own; the "
                f"limit is {_MOST_LEVELS}. Remove it, or group it into broader levels.",
                [removal(*effect.sources)],
            )
        columns.append(effect.codes[:, None] == np.arange(1, count))
        variables += [
            Variable(f"{effect.name} (level {at})", effect.sources[0], str(at), "0") for at in range(1, count)
        ]
    if not sample.fixed_effects:
        return sample
    return replace(
        sample, x=np.column_stack([sample.x, *columns]), controls=(*sample.controls, *variables), fixed_effects=()
    )
