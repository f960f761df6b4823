"""A treatment that was given to groups which only the controls identify, as a village's size identifies the village."""

import numpy as np

from orthofit.arrays import Floats
from orthofit.checks.groupings import MOST_SORTED, Grouping, Screen, clustered, groupings_of, some_rows
from orthofit.data.copies import count_of_repeats, row_hashes
from orthofit.data.sample import Sample
from orthofit.errors import Finding
from orthofit.models.plr.interactions import interacting
from orthofit.numerics.averages import is_nested
from orthofit.numerics.least_squares import Regression
from orthofit.sampling.assignment import is_given_to_groups, is_grouped
from orthofit.sampling.groups import ranks

_ALL_CONTROLS = "identical controls"
_FEWEST_CELLS = 20
"""Any rule that is written in a few categories gives one treatment to each of their combinations."""

_LEAST_LEFT = 0.7
"""The share of the groups' differences in treatment that a straight line in the controls must leave unexplained."""


def with_evident_clusters(sample: Sample, keeps_copies: bool) -> Sample:
    """Cluster by such groups, if there are any. A category is passed over, since adjusting for it leaves nothing."""
    groups = _groups_given(sample)
    if groups is None or not (groups.is_ordered or groups.name == _ALL_CONTROLS):
        return sample
    if keeps_copies and is_nested(groups.codes, sample.y):  # The user has said that these rows are separate.
        return sample
    return clustered(sample, groups, _seen(sample, groups))


def treated_in_groups(sample: Sample) -> Finding | None:
    """The warning for a sample that has such groups, and is not clustered by them."""
    if (groups := _groups_given(sample)) is None:
        return None
    is_column = groups.name != _ALL_CONTROLS
    return Finding(
        "treated_in_groups",
        "warning",
        f"{_seen(sample, groups)} Taken as independent rows, they give too narrow an interval, and a learner can "
        "memorise them.",
        f"Cluster by '{groups.name}'." if is_column else "Cluster by whatever identifies the group.",
        (groups.fix,) if is_column else (),
    )


def _seen(sample: Sample, groups: Grouping) -> str:
    what = "rows with identical controls" if groups.name == _ALL_CONTROLS else f"'{groups.name}'"
    name = sample.observed("instrument", "treatment")[0].variable.name
    return f"'{name}' never varies within each of the {groups.count:,} groups of {what}."


def _groups_given(sample: Sample) -> Grouping | None:
    if sample.clustering:
        return None
    values = sample.observed("instrument", "treatment")[0].values
    few = some_rows(sample.n)
    screen = Screen(few, lambda codes: is_nested(codes + 1, np.where(codes < 0, 0, values[few])))
    controls = groupings_of(sample, screen, controls_only=True)
    alike = [each for each in controls if is_given_to_groups(each.codes, values, each.is_ordered)]
    # The coarsest groups are the safest.
    return min(alike, key=lambda each: each.count, default=None) or _identical_controls(sample, values)


def _identical_controls(sample: Sample, values: Floats) -> Grouping | None:
    if sample.n > MOST_SORTED or not sample.controls or not count_of_repeats(row_hashes(sample.x[some_rows(sample.n)])):
        return None
    codes = ranks(row_hashes(sample.x))
    if not (is_grouped(codes, _FEWEST_CELLS) and is_given_to_groups(codes, values, is_ordered=False)):
        return None
    # A treatment that follows from one control, a sum of them or two of them crossed was assigned by a rule.
    cells = np.unique(codes, return_index=True)[1]
    controls, given = (each[cells] - each[cells].mean(axis=0) for each in (sample.x, values[:, None]))
    spare = len(cells) - 1 - sample.x.shape[1]
    if spare < 5 or Regression(controls).residuals(given).var() * len(cells) / spare < _LEAST_LEFT * given.var():
        return None
    if any(is_nested(ranks(column), values) for column in sample.x.T):
        return None
    is_crossed = len(np.unique(values)) == 2 and interacting(sample, values)
    return None if is_crossed else Grouping(_ALL_CONTROLS, codes, False, True)
