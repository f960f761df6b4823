"""The arms that a treatment or an instrument puts rows in."""

from dataclasses import replace

import numpy as np

from orthofit.arrays import Ints
from orthofit.data.column import number_label
from orthofit.data.sample import Sample, Variable
from orthofit.models.requirements import is_one_category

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
    return is_one_category(with_numbered_arms(sample))
