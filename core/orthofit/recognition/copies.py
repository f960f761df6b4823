"""Recognising that many of a table's separate rows are copies of one another."""

from collections.abc import Iterator

import numpy as np

from orthofit.data.column import Column
from orthofit.data.copies import copied_rows, count_of_repeats, matches, numbers_rows, widening
from orthofit.errors import Fix, counted
from orthofit.recognition.proposal import Proposal, Stage, rule
from orthofit.recognition.scan import Scan

_LEAST_WIDENING = 0.05
"""Copies that would widen the interval by less are not worth a question."""

_MOST_COLUMNS = 40


@rule(Stage.COPIES, "copied rows")
def copies(scan: Scan) -> Iterator[Proposal]:
    """Rows that match in every column, far more often than chance would have it. Clusters allow for them already."""
    roles, design = scan.roles, scan.spec.design
    if design.design not in ("rows", "experiment") or design.repeated_rows != "ask" or roles.cluster or roles.unit:
        return
    if not count_of_repeats(scan.sampled(scan.outcome)):
        return
    columns = [*scan.assigned, *list(scan.glances)[:_MOST_COLUMNS]]
    counters = [each for each in columns if each in scan.glances and not scan.glances[each].repeats]
    columns = [each for each in columns if each not in counters or not _may_number_rows(scan, each)]
    hashes, by_chance = matches(scan.sampled(scan.outcome), np.array([*map(scan.sampled, columns)]).T)
    if count_of_repeats(hashes) < 4 + 3 * by_chance:
        return
    hashes = matches(scan.values(scan.outcome), *(scan.values(each)[:, None] for each in columns))[0]
    wider = widening(hashes)
    if wider < _LEAST_WIDENING or (count := int(copied_rows(scan.table.columns, scan.rows).sum())) < scan.n / 50:
        return
    leave_out = Fix(
        "They are copies",
        settings=(("repeated_rows", "drop"),),
        follows=f"The {counted(count, 'repeat')} are left out, and the interval is about {wider:.0%} wider.",
    )
    keep = Fix("Each is an observation of its own", settings=(("repeated_rows", "keep"),), follows="All rows count.")
    seen = f"{count:,} of the {scan.n:,} rows match an earlier row in every column."
    yield Proposal("copies", seen, (leave_out, keep), "Are they copies?")


def _may_number_rows(scan: Scan, column: Column) -> bool:
    return scan.glances[column].is_whole and numbers_rows(column.take(scan.rows[: len(scan.some)]))
