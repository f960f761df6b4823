"""Recognising rows that only add up the others, as a row for the whole country does in each year of a panel."""

from collections.abc import Iterator

import numpy as np

from orthofit.data.steps import RowFilter
from orthofit.errors import Fix, counted
from orthofit.io.footers import levels_named_total
from orthofit.recognition.proposal import Proposal, Stage, rule
from orthofit.recognition.scan import Scan

_KEEP = Fix(
    "They are no totals",
    settings=(("as_stated", True),),
    follows="All rows count, and no design is read from the table.",
)


@rule(Stage.TOTALS, "", lambda scan: scan.outcome.kind == "number")
def totals(scan: Scan) -> Iterator[Proposal]:
    """Rows that are named as totals, and whose outcomes add up to those of the rest."""
    for column in scan.table.columns[:3]:
        if not (codes := levels_named_total(column)):
            continue
        is_total, outcome = np.isin(scan.values(column), codes), scan.values(scan.outcome)
        rest = outcome[~is_total].sum()
        # Subtotals beside a grand total count the rest twice.
        adds_up = np.isclose(outcome[is_total].sum(), [rest, 2 * rest], rtol=0.01, atol=0).any()
        if adds_up and 0 < (count := int(is_total.sum())) < scan.n / 2:
            without = RowFilter(column.name, "is not", tuple(column.levels[at] for at in codes))
            leave_out = Fix(
                "They are totals", additions=(("preparation.filters", without),), follows="The totals are left out."
            )
            seen = (
                f"'{column.name}' names a total in {counted(count, 'row')}, whose '{scan.outcome.name}' adds up to "
                "that of the other rows."
            )
            yield Proposal("totals", seen, (leave_out, _KEEP))
