"""Concerns that the sample alone raises, before any fit."""

from collections.abc import Iterator

import numpy as np

from orthofit.arrays import Floats
from orthofit.checks.control_advice import reviewed_findings
from orthofit.data.column import Column
from orthofit.data.copies import count_of_repeats, matches, widening
from orthofit.data.missing_codes import code_text, may_be_code, suspected_codes
from orthofit.data.sample import Sample, Variable
from orthofit.errors import Finding, counted
from orthofit.numerics.averages import effective_count

FEW_ROWS = 50
_SLIGHTLY_WIDER = 0.1


def sample_findings(sample: Sample) -> list[Finding]:
    return [*reviewed_findings(sample), *_duplicate_rows(sample), *_few_rows(sample), *_codes(sample)]


def _duplicate_rows(sample: Sample) -> Iterator[Finding]:
    """For arrays. A table has further columns to tell copies by, and a question is asked of it before the fit."""
    least = max(5, sample.n // 50)
    if sample.table is not None or sample.clusters is not None or count_of_repeats(sample.y) < least:
        return
    hashes, by_chance = matches(sample.y, sample.x, sample.d, sample.z)
    if (found := count_of_repeats(hashes)) >= least + 3 * by_chance:
        wider = widening(hashes)
        yield Finding(
            "duplicate_rows",
            "warning" if wider > _SLIGHTLY_WIDER else "note",
            f"{found:,} of {sample.n:,} rows match another row in every column used. That does no harm if they are "
            f"different units, as is common with rounded or imputed values. If they are the same units again, "
            f"intervals should be roughly {wider:.0%} wider.",
            "In that case keep one row of each, or cluster by whatever identifies the unit.",
        )


def _codes(sample: Sample) -> Iterator[Finding]:
    """For arrays, which hold numbers that their owner has already prepared. A file's codes are settled beforehand."""
    if sample.rows is not None:
        return
    columns: list[tuple[str, Variable, Floats]] = [(each.role, *each[2:]) for each in sample.observed()]
    ends = sample.control_ranges
    whole = np.flatnonzero((ends * 100 == np.round(ends * 100)).any(axis=0) & (np.abs(ends) != 1).any(axis=0))
    columns += [("control", sample.controls[at], sample.x[:, at]) for at in whole if any(map(may_be_code, ends[:, at]))]
    for role, variable, values in columns:
        if codes := suspected_codes(column := Column(variable.name, "number", values)):
            remedy = "If it is one, remove or fill those rows first: it is being analysed as a number."
            yield Finding("missing_code", "warning", code_text(column, role, codes), remedy)


def _few_rows(sample: Sample) -> Iterator[Finding]:
    worth = sample.n if sample.weights is None else effective_count(sample.weights)
    if worth < FEW_ROWS:
        yield Finding(
            "few_rows",
            "warning",
            f"The sample is worth only {counted(round(worth), 'row')}, and the intervals rest on large-sample theory.",
            "Treat a borderline result as inconclusive.",
        )
