"""The refusal of a column that the controls or the fixed effects determine, with the remedies that are safe.

Removing the control always lifts this refusal. That is right only if the control restates the column. If the control
caused it, as a test score decides a scholarship, removing it leaves the confounding in and gives a wrong number.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.checks.running_variables import RunningVariable, running_variable
from orthofit.data.controls import categories_in
from orthofit.data.sample import FixedEffect, Observed, Sample
from orthofit.errors import Fix, NotEstimableError, quoted, removal
from orthofit.numerics.averages import is_nested

NOTHING_LEFT = {
    "outcome": "so no effect could show",
    "treatment": "so nothing is left to compare",
    "instrument": "so it has no variation of its own",
}

_MOST_KINDS = 3
"""A category with no more levels than this is taken for the arms themselves, and one with more for groups of rows."""

_FINE_ENOUGH = 20
"""A step function with this many steps is a rounded copy. One with fewer is a rule with cutoffs."""

_MOST_FLAT = 0.1
"""The share of a control's values that rounding may merge into the least or the greatest value of its copy."""

_ROUNDING = 1e-3
"""The share of a column's range by which a saved copy of it may differ."""


def determined_by_controls(sample: Sample, column: Observed, how: str, places: Sequence[int]) -> NotEstimableError:
    """`places` are those of the controls that it is a function of, and `how` says what kind of function."""
    sources = tuple(dict.fromkeys(sample.controls[place].source for place in places))
    cause = f"The {column} is determined by the controls: it is {how} {quoted(sources)}, {NOTHING_LEFT[column.role]}."
    groups = categories_in(sample).get(sources[0]) if len(sources) == 1 else None
    if running := running_variable(sample, sources, column):
        return _at_cutoff(cause, running, is_category=groups is not None)
    if groups and groups.codes.max() >= _MOST_KINDS:
        return _given_to_groups(sample, column, cause, groups)
    if column.role == "outcome" or _restates(sample.x[:, places], column.values):
        those = "that control" if len(sources) == 1 else "those controls"
        return NotEstimableError(f"{cause} Remove {those}, or choose another {column.role}.", [removal(*sources)])
    if len(sources) == 1:
        return NotEstimableError(
            f"{cause} If a cutoff in '{sources[0]}' decided it, only rows just either side of the cutoff are alike. "
            f"Leaving '{sources[0]}' out would then give a biased estimate, and Orthofit does not estimate that "
            "design, a regression discontinuity, yet. If it only numbers the rows, or is a finer measure of the "
            f"{column.role} itself, it is not a control."
        )
    return NotEstimableError(
        f"{cause} Leaving those controls out would pass off their own effects as that of the {column.role}. Choose "
        f"another {column.role}, unless they are only parts of it, and so are not controls."
    )


def determined_by_effects(sample: Sample, column: Observed, effect: FixedEffect | None) -> NotEstimableError:
    """`effect` is the one within whose levels the column is constant; None if it takes several together."""
    why = NOTHING_LEFT[column.role]
    if effect is None:
        names = quoted(name for each in sample.fixed_effects for name in each.sources or (each.name,))
        return NotEstimableError(
            f"The {column} is a sum of the effects of {names}, {why}. Leaving one of them out would only pass off its "
            f"effect as something else. Choose another {column.role}."
        )
    if running := running_variable(sample, effect.sources or (effect.name,), column):
        cause = f"The {column} never varies within a level of '{effect.name}', {why}."
        return _at_cutoff(cause, running, is_category=True)
    if not effect.sources:
        implied = effect.name in [each.name for each in (sample.unit, sample.time) if each]
        setting = " The setting 'effects' says which of the unit's and the time's are kept." if implied else ""
        return NotEstimableError(
            f"The {column} never varies within a level of '{effect.name}'. Fixed effects compare each level only with "
            f"itself, {why}. Choose a {column.role} that changes. Or drop that fixed effect and cluster by it, if the "
            f"controls hold everything else that sets the levels apart.{setting}"
        )
    cause = f"The {column} is determined by the controls: it never varies within a level of '{effect.name}', {why}."
    return _given_to_groups(sample, column, cause, effect)


def _at_cutoff(cause: str, running: RunningVariable, is_category: bool) -> NotEstimableError:
    """The values cannot tell a cutoff from groups that were numbered arm by arm, or from a grade of the treatment."""
    other = (
        "its numbers are mere labels of groups, which then belong under clusters"
        if is_category
        else f"'{running.name}' merely numbers the rows, or measures the {running.decided.role} itself more finely"
    )
    return NotEstimableError(f"{cause} {running} It is no cutoff if {other}.")


def _given_to_groups(sample: Sample, column: Observed, cause: str, groups: FixedEffect) -> NotEstimableError:
    """Without the control, the rows of each group would count as separate evidence, unless they are clustered."""
    fix, clustering = removal(*groups.sources), sample.clustering
    clustered = clustering is not None and not clustering.implied and not _is_finer(clustering.codes, groups.codes)
    if clustered or groups.codes.max() < _MOST_KINDS:
        return NotEstimableError(f"{cause} Remove it from the controls, or choose another {column.role}.", [fix])
    fixes: list[Fix] = []
    if len(groups.sources) == 1:
        fixes = [replace(fix, label=f"Cluster by '{groups.name}' instead", settings=(("roles.cluster", groups.name),))]
    return NotEstimableError(
        f"{cause} Remove it from the controls and cluster by it, or choose another {column.role}.", fixes
    )


def _is_finer(clusters: Ints, groups: Ints) -> bool:
    """Whether the clusters are parts of the groups, as pupils are of schools."""
    return bool(clusters.max() > groups.max()) and is_nested(clusters, groups)


def _restates(controls: Floats, values: Floats) -> bool:
    """Whether the controls only say the same again: in other units, as the amount of it, or as the other arms."""
    many_flags = sum(len(np.unique(each)) == 2 for each in controls.T) >= _MOST_KINDS  # They mark groups.
    return not many_flags and all(_is_amount_of(each, values) or _is_recoding_of(each, values) for each in controls.T)


def _is_amount_of(control: Floats, values: Floats) -> bool:
    """Whether it has one value throughout an arm, as cigarettes a day have among those who do not smoke."""
    arms = values == values.min(), values == values.max()
    return bool((arms[0] | arms[1]).all()) and any(np.ptp(control[arm]) == 0 for arm in arms)


def _is_recoding_of(control: Floats, values: Floats) -> bool:
    """Whether the two rise or fall together through about as many values. Rounding may have merged some."""
    ordered = values[np.argsort(control)]
    rounding = _ROUNDING * np.ptp(values)
    monotone = (np.diff(ordered) >= -rounding).all() or (np.diff(ordered) <= rounding).all()
    count = len(np.unique(control))
    # A benefit that is nil up to some income, and then rises with it, has a cutoff and is no recoding.
    flat = max(len(np.unique(control[values == end])) for end in (values.min(), values.max()))
    return bool(monotone and len(np.unique(values)) >= min(count, _FINE_ENOUGH) and flat <= max(2, _MOST_FLAT * count))
