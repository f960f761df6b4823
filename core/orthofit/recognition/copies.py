"""Recognising that many of a table's separate rows are copies of one another."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from orthofit.arrays import Floats
from orthofit.data.column import Column
from orthofit.data.copies import copied_rows, count_of_repeats, matches, numbers_rows, widening
from orthofit.errors import Fix, counted
from orthofit.recognition.proposal import Proposal, Stage, rule
from orthofit.recognition.scan import Scan
from orthofit.sampling.groups import dense_ranks

_LEAST_WIDENING = 0.05
"""Copies that would widen the interval by less are not worth a question."""

_COMMON = 0.7
"""The mean rank of the repeated rows by how common their values are. For true copies it is about a half."""

_MOST_COLUMNS, _MOST_RANKED = 40, 5000


def _applies(scan: Scan) -> bool:
    roles, design = scan.roles, scan.spec.design
    return (
        design.design in ("rows", "experiment") and design.repeated_rows == "ask" and not (roles.cluster or roles.unit)
    )


@rule(Stage.COPIES, "copied rows", _applies)
def copies(scan: Scan) -> Iterator[Proposal]:
    """Rows that match in every column, far more often than chance would have it. Clusters allow for them already."""
    if not count_of_repeats(scan.sampled(scan.outcome)):
        return
    columns = [*scan.assigned, *list(scan.glances)[:_MOST_COLUMNS]]
    counters = [each for each in columns if each in scan.glances and not scan.glances[each].repeats]
    columns = [each for each in columns if each not in counters or not _may_number_rows(scan, each)]
    # Shuffling the column with the most values parts nearly all true copies, and leaves the matches of chance.
    richest, *rest = sorted(map(scan.sampled, (scan.outcome, *columns)), key=_count_of_values, reverse=True)
    hashes, by_chance = matches(richest, np.array(rest).T)
    if count_of_repeats(hashes) < 4 + 3 * by_chance:
        return
    hashes = matches(scan.values(scan.outcome), *(scan.values(each)[:, None] for each in columns))[0]
    kinds = scan.n - count_of_repeats(hashes)
    if kinds < scan.n / 4 and _count_of_values(richest) < kinds / 2:
        return  # A few short lists of values make a few kinds of row, which are bound to recur.
    if _only_common_rows_match(scan, [scan.outcome, *columns], hashes):
        return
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


def _count_of_values(values: Floats) -> int:
    return len(np.unique(values))


def _only_common_rows_match(scan: Scan, columns: list[Column], hashes: NDArray[np.uint64]) -> bool:
    """Different people match where their values are common ones, such as no earnings. Copying spares no kind of row."""
    _, firsts, counts = np.unique(hashes, return_index=True, return_counts=True)
    firsts, counts = firsts[:_MOST_RANKED], counts[:_MOST_RANKED]
    codes = (dense_ranks(scan.values(column)[firsts]) + 1 for column in columns)
    commonness = np.sum([np.log(np.bincount(each)[each]) for each in codes], axis=0)
    ordered, repeated = np.sort(commonness), commonness[counts > 1]
    places = np.searchsorted(ordered, repeated, "left") + np.searchsorted(ordered, repeated, "right")
    return bool(len(repeated) and np.average(places, weights=counts[counts > 1] - 1) > 2 * _COMMON * len(ordered))


def _may_number_rows(scan: Scan, column: Column) -> bool:
    return scan.glances[column].is_whole and numbers_rows(column.take(scan.rows[: len(scan.some)]))
