"""The columns that a policy change's effect may vary with, and the subgroups that are large enough."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from orthofit.arrays import Floats, Ints, Mask
from orthofit.data.column import Column
from orthofit.data.sample import Sample
from orthofit.errors import SettingError
from orthofit.inference.effects import GroupSizes, ModifierRules
from orthofit.models.did.adoption import Adoption, Cell
from orthofit.models.did.cross_sections import unit_level_controls
from orthofit.numerics.averages import is_nested

LEAST_COMPARED = 0.8
"""The share of the treated rows that must have a comparison. Without the others, this would be a different average."""

_FEWEST_CLUSTERS, _FEWEST_ROWS = 5, 10
"""What a subgroup needs among its treated, and again among its untreated. Rows count only if there are no clusters."""


def modifier_rules(
    adoption: Adoption, cells: Sequence[Cell], refitted: Callable[[Sample], Sample] | None
) -> ModifierRules:
    """The rules for an average of these cells."""
    return ModifierRules(partial(_before_treatment, adoption, cells), partial(_group_sizes, adoption, cells), refitted)


def subgroup_cells(adoption: Adoption, cells: Sequence[Cell], subgroup: Mask) -> list[Cell]:
    """The usable parts of the cells, in which a subgroup's treated units are compared with its own untreated ones."""
    return [*filter(adoption.is_usable, (adoption.part(cell, subgroup) for cell in cells))]


def _before_treatment(adoption: Adoption, cells: Sequence[Cell], column: Column) -> Column:
    """A column that describes whole units and changes over time is held at its value before any was treated."""
    values, units = column.values, adoption.unit.codes
    if not np.ptp(values):
        return column
    if is_nested(adoption.period, values):
        raise SettingError(
            f"'{column.name}' depends only on the period, so it does not tell units apart. The event study shows how "
            "the effect changes over time."
        )
    peers = adoption.peers
    describes_units = adoption.is_panel or unit_level_controls(values[:, None], peers)[0]
    if describes_units and not is_nested(units, values[peers]):
        period = min(cell.base for cell in cells)
        values = values[adoption.rows_for(period)[units]]
        column = Column(f"{column.name} in {adoption.labels[period]}", column.kind, values, column.levels)
        if column.kind == "category":
            used, codes = np.unique(values, return_inverse=True)
            levels = tuple(column.levels[int(code)] for code in used)
            column = replace(column, values=codes.astype(float), levels=levels)
    if not np.ptp(values):
        raise SettingError(
            f"'{column.name}' is the same in every unit. Choose a column that differed before treatment."
        )
    if is_nested(adoption.row_cohort, values):
        raise SettingError(
            f"'{column.name}' depends only on when a unit's treatment began, so no untreated unit is like a treated "
            "one in it. The effects by cohort compare each cohort with all the untreated units."
        )
    return column


def _group_sizes(adoption: Adoption, cells: Sequence[Cell], codes: Ints, count: int) -> GroupSizes:
    """Each subgroup's treated units or rows, and what any of them lacks."""
    sample, weights = adoption.sample, adoption.weights
    least, noun = _FEWEST_ROWS, "rows in a period"
    if sample.clustering:
        least, noun = _FEWEST_CLUSTERS, "units" if sample.clustering.implied else "clusters"

    def rows_of(parts: Sequence[Cell]) -> Floats:
        """How often each row is in those cells, by period (their own, then any base), arm (treated first) and row."""
        times = np.zeros((1 if adoption.is_panel else 2, 2, sample.n))
        for part in parts:
            times[..., part.rows] += [side[:2] for side in adoption.sides(part)]
        return times * (weights > 0)

    def fewest(sides: Floats) -> int:
        return min(adoption.independent(np.flatnonzero(side)) for side in sides)

    every, sizes = rows_of(cells), []
    for subgroup in (codes == code for code in range(count)):
        parts = subgroup_cells(adoption, cells, subgroup)
        own, used = every * subgroup, rows_of(parts)
        in_usable_cells = rows_of([part.whole or part for part in parts]) * subgroup
        is_compared = weights @ in_usable_cells[0, 0] >= LEAST_COMPARED * (weights @ own[0, 0])
        # Treated units that have no comparison still count as treated, so that the refusal names what is lacking.
        treated, compared = fewest((used if is_compared else own)[:, 0]), fewest(used[:, 1])
        sizes.append((np.count_nonzero(used[0, 0]), treated, compared, is_compared))
    counts, treated_sizes, compared_sizes, are_compared = np.array(sizes).T
    needs = {
        f"there are fewer than {least} treated {noun}": treated_sizes >= least,
        f"there are fewer than {least} untreated {noun} to compare with": compared_sizes >= least,
        f"over {1 - LEAST_COMPARED:.0%} of the treated rows have too few comparisons in their group": are_compared > 0,
    }
    return GroupSizes(counts, "Treated units" if adoption.is_panel else "Treated rows", needs)
