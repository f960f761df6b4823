"""The refusal of subgroups that could not each be given an interval that covers."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from orthofit.arrays import Floats, Mask
from orthofit.checks.modifiers import check_modifier
from orthofit.checks.roles import LEAST_IN_ARM
from orthofit.data.inputs import Labels
from orthofit.engine.estimation import Estimation
from orthofit.errors import NotEstimableError, SettingError, quoted
from orthofit.inference.solver import Score, solve
from orthofit.models.requirements import is_one_category
from orthofit.numerics.averages import totals
from orthofit.spec.settings import MOST_GROUPS

_LEAST_CLUSTERS = 5
_LEAST_FIRST_STAGE_F = 10


class SmallGroupsError(NotEstimableError):
    """Some subgroups, whose `levels` it holds, have too little data for an interval."""

    def __init__(self, name: str, levels: Sequence[str], lack: str) -> None:
        super().__init__(
            f"In '{name}', {lack} for {quoted(levels)}, so an interval there would not cover. "
            "Merge that group with another, or divide the rows into fewer groups."
        )
        self.levels = levels


def check_groups(estimation: Estimation, groups: Labels, place: int) -> None:
    """Refuse groups that are too many, come from the outcome or the treatment, or cannot each give an interval."""
    estimation.require("subgroups")
    count = len(groups.levels)
    if count > MOST_GROUPS:
        raise SettingError(
            f"'{groups.name}' has {count:,} groups, and the limit is {MOST_GROUPS}. Merge them, or use quantiles."
        )
    check_modifier(estimation.sample, groups.name, groups.codes.astype(float), ordered=False)
    if rules := estimation.effects[0].modifiers:
        for lack, enough in rules.group_sizes(groups.codes, count).needs.items():
            _require(groups, enough, lack)
    else:
        _check_each_group(estimation, groups, estimation.parameters[place].treatment)


def _require(groups: Labels, enough: Mask, lack: str) -> None:
    if not enough.all():
        short = [level for level, fine in zip(groups.levels, enough, strict=True) if not fine]
        raise SmallGroupsError(groups.name, short, lack)


def _check_each_group(estimation: Estimation, groups: Labels, treatment: int) -> None:
    sample, score, count = estimation.sample, estimation.effects[0].scores[0], len(groups.levels)
    counted, require = estimation.counted, partial(_require, groups)

    def total(values: np.ndarray) -> Floats:
        return totals(groups.codes, values, count)

    rows = "rows" if sample.row_weights.all() else "rows with a weight above zero"
    require(total(counted) >= LEAST_IN_ARM, f"there are fewer than {LEAST_IN_ARM} {rows}")
    for _, _, variable, values in (sample.observed("treatment")[treatment], *sample.observed("instrument")):
        if variable.level is not None:
            given = total(counted & (values == values.max()))
            fewer = np.minimum(given, total(counted) - given)
            require(fewer >= LEAST_IN_ARM, f"an arm of '{variable.name}' has fewer than {LEAST_IN_ARM} rows")
    if is_one_category(sample):
        reference = total(counted & ~sample.d.any(axis=1))
        require(reference >= LEAST_IN_ARM, f"the reference arm has fewer than {LEAST_IN_ARM} rows")
    spread = np.abs(
        sample.d[:, treatment] - sample.d[np.unique(groups.codes, return_index=True)[1], treatment][groups.codes]
    )
    require(total(spread) > 0, "the treatment does not vary")
    if estimation.covariance.clusters is not None:
        pairs = np.unique((estimation.covariance.clusters.astype(np.int64) * count + groups.codes)[counted])
        clusters = np.bincount((pairs % count).astype(np.intp), minlength=count)
        require(clusters >= _LEAST_CLUSTERS, f"there are fewer than {_LEAST_CLUSTERS} clusters")
    if sample.instruments:
        first_stage = Score(score.instrument, score.instrument, score.regressor[:, 0])
        solution = solve(first_stage.interacted(np.eye(count)[groups.codes]), sample.weights)
        strong = solution.theta**2 >= _LEAST_FIRST_STAGE_F * solution.vcov(estimation.covariance).diagonal()
        require(strong, f"the instrument is weak (first-stage F below {_LEAST_FIRST_STAGE_F})")
