"""The arms that a treatment or an instrument puts rows in, and what is shown of their adjusted means."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from orthofit.arrays import Ints
from orthofit.data.column import number_label
from orthofit.data.sample import Sample, Variable
from orthofit.render.numbers import readable
from orthofit.report.exhibit import Exhibit
from orthofit.report.intervals import entries_of, forest, interval_table
from orthofit.report.section import Section

if TYPE_CHECKING:
    from orthofit.result import DMLResult

MOST_NUMBERED_ARMS = 10
"""A numeric treatment with more values than this is a dose."""


def arms_of(sample: Sample) -> tuple[Ints, list[str]]:
    """Each row's arm, with 0 for the reference, and the arms' levels. An instrument, if there is one, defines them."""
    columns = sample.observed("instrument" if sample.instruments else "treatment")
    codes = sum(place * (each.values == each.values.max()) for place, each in enumerate(columns, 1))
    levels = [columns[0].variable.reference or "0", *(each.variable.level or "1" for each in columns)]
    return np.asarray(codes, dtype=np.intp), levels


def with_numbered_arms(sample: Sample) -> Sample:
    """A numeric treatment with a few values, as contrasts with the lowest. Any other is left as it is."""
    if len(sample.treatments) > 1 or sample.treatments[0].level is not None:
        return sample
    values = np.unique(sample.d)
    if not 2 < len(values) <= MOST_NUMBERED_ARMS:
        return sample
    base, *others = map(number_label, values.tolist())
    contrasts = tuple(Variable(f"{level} vs {base}", sample.treatments[0].source, level, base) for level in others)
    return replace(sample, d=(sample.d == values[1:]).astype(float), treatments=contrasts)


def has_several_arms(sample: Sample) -> bool:
    """Whether the treatment is one column with more than two levels."""
    treatments = with_numbered_arms(sample).treatments
    return len(treatments) > 1 and len({(each.source, each.reference) for each in treatments}) == 1


def arm_means(result: "DMLResult", _: int) -> Exhibit:
    found, sample = result.family("arms"), result.sample
    entries, column = entries_of(found), sample.listed("treatment")
    means = ", ".join(f"{readable(theta)} with {name}" for name, theta in zip(found.names, found.theta, strict=True))
    reading = (
        f"Had {result.model.everyone.lower()} been given the same level of {column}, the mean of "
        f"{sample.outcome.name} would be {means}. These intervals can overlap even where a contrast is clear."
    )
    tables = [interval_table("Adjusted mean of each arm", column, entries, tested=False)]
    if "contrasts" in result.families:
        pairs = result.family("contrasts")
        tables.append(interval_table("Every pair of arms", column, entries_of(pairs), simultaneous=True))
    chart = forest("Adjusted mean of each arm", f"Mean of {sample.outcome.name}", entries, null=False)
    return Exhibit("Arms", reading, (chart,), tuple(tables))


ARM_MEANS = Section("Estimates", "Arms", arm_means, lambda fit: "arms" in fit.families)
