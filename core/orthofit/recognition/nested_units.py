"""Recognising a unit that takes two columns to name, as a county does whose numbers start again in each state."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from orthofit.arrays import Floats
from orthofit.data.column import Column
from orthofit.data.steps import Derived
from orthofit.errors import Fix
from orthofit.recognition.layout_search import layout_of
from orthofit.recognition.pairs import CLEAR, are_alike, chance_of_match, pairs_sharing
from orthofit.recognition.proposal import SEPARATE_ROWS, Proposal, Stage, rule
from orthofit.recognition.scan import Scan
from orthofit.recognition.series import may_be_one_series
from orthofit.recognition.times import columns_of_times, times_in

_MOST_TRIED = 6
_MOST_REPEATS = 0.05
"""Of the repeats that chance would give."""


def _applies(scan: Scan) -> bool:
    roles = scan.roles
    return scan.spec.design.design not in ("experiment", "series") and not (roles.unit or roles.fixed_effects)


@rule(Stage.UNIT, "", _applies)
def nested_units(scan: Scan) -> Iterator[Proposal]:
    """Two labels that identify the rows together with a time, where no single label does."""
    times = [time for time in times_in(scan) if time.evidence][:2]
    if not times or may_be_one_series(scan):
        return
    # A measure that happens to tell the units apart is a poor name for them, and so are the groups that they are in.
    layout = layout_of(scan)
    if layout and layout.identifies_rows and scan.glances[layout.unit].label_rank:
        return
    labels = [each.column for each in scan.labels if each.label_rank and each.column not in columns_of_times(scan)]
    for first, second in combinations(sorted(labels[:_MOST_TRIED], key=scan.table.columns.index), 2):
        if any(_name_units(scan, first, second, time.sampled) for time in times):
            step = Derived(scan.unused_name(f"{first.name} / {second.name}"), first.name, "pair", other=second.name)
            fix = Fix(
                "Each pair is one unit",
                tuple(scan.controls[each] for each in (first, second) if each in scan.controls),
                (("roles.unit", step.name),),
                (("preparation.derived", step),),
                follows=f"The unit is a new column, '{step.name}'.",
            )
            seen = f"Together, '{first.name}' and '{second.name}' name units that recur over time."
            yield Proposal("panel", seen, (fix, SEPARATE_ROWS))
            return


def _name_units(scan: Scan, first: Column, second: Column, periods: Floats) -> bool:
    """Whether rows that share both labels are alike in their outcome, and hardly ever share a period."""
    same = pairs_sharing(scan.sampled(first), scan.sampled(second))
    expected = len(same[0]) * chance_of_match(periods)
    if expected < CLEAR**2 or np.count_nonzero(periods[same[0]] == periods[same[1]]) > _MOST_REPEATS * expected:
        return False
    return are_alike(same, scan.sampled(scan.outcome))
