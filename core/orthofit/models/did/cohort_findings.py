"""The findings about cohorts that are too small, or have nobody to be compared with."""

from collections.abc import Iterator, Sequence

import numpy as np

from orthofit.errors import Finding, quoted
from orthofit.models.did.adoption import Adoption, Cell


def cohort_findings(found: Adoption, cells: Sequence[Cell]) -> Iterator[Finding]:
    """Yield the concerns about an average of these treated cells."""
    sample = found.sample
    if sample.clustering is None:
        yield Finding(
            "too_few_units",
            "warning",
            f"'{found.unit.name}' has a single treated or a single untreated unit, so the interval takes the "
            "rows as independent. It leaves out any shock that hit a whole group in one period.",
            "Read it as the least uncertainty that there can be.",
        )
    used = np.zeros(found.row_at.shape, bool)
    for cell in cells:
        used[found.unit.codes[cell.rows[cell.treated]], cell.period] = True
    if left := int(np.count_nonzero(sample.d[:, 0] * found.weights * ~used[found.unit.codes, found.period])):
        yield Finding(
            "treated_without_comparison",
            "note",
            f"{left:,} of {int(sample.d.sum()):,} treated rows have too few untreated units to compare with, "
            "or no row in the period before treatment.",
            "The estimate is an average over the others.",
        )
    lone = sorted({cell.cohort for cell in cells if found.independent(cell.rows[cell.treated]) < 2})
    if lone:
        starts = quoted(found.labels[cohort] for cohort in lone)
        yield Finding(
            "tiny_cohorts",
            "note",
            f"Only one unit or cluster began treatment in {'each of ' if len(lone) > 1 else ''}{starts}.",
            "Such a unit counts in the average. Its own interval takes its noise from the units compared with it, "
            "scaled by its size and by its own noise before treatment.",
        )
