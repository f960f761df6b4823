"""The arms that a treatment or an instrument puts rows in, and which of them is the treated one."""

from dataclasses import replace

import numpy as np

from orthofit.arrays import Ints
from orthofit.data.column import number_label
from orthofit.data.reference_levels import reference_by_words
from orthofit.data.sample import Sample, Variable
from orthofit.data.steps import Reference
from orthofit.errors import DataError, Fix, quoted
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


def check_treated_level_known(sample: Sample, purpose: str) -> None:
    """Refuse to guess which of two levels is the treated one, since the effect on the treated is about those rows.

    `purpose` is the subject of the message's first sentence, such as "The effect on the treated".
    """
    treatment = sample.treatments[0]
    name, levels = treatment.source, (str(treatment.level), str(treatment.reference))
    # Surveys code yes and no as 1 and 2, but numbers in an array have been prepared by their owner.
    if not treatment.reference_is_guess or (sample.table is None and levels == ("2", "1")):
        return
    how = "Say which is the treated level; the other becomes the reference."
    if sample.table is None:
        how = "Give the treatment as True for the treated and False for the rest."
    by_words = reference_by_words(levels, name)
    doubt = "do not say" if by_words is None else "have words that suggest one answer, and codes that suggest the other"
    answers = [treated_are(name, *pair) for pair in (levels, levels[::-1])]
    raise DataError(
        f"{purpose} depends on who is treated, and the levels of '{name}' ('{levels[1]}' and '{levels[0]}') {doubt}. "
        f"{how}",
        answers[::-1] if by_words == 0 else answers,
    )


def check_untreated_level_known(sample: Sample, purpose: str) -> None:
    """Refuse to guess which of any number of arms is the untreated one."""
    treatment, levels = sample.treatments[0], arms_of(sample)[1]
    if len(levels) == 2:
        check_treated_level_known(sample, purpose)
    elif treatment.reference_is_guess:
        name = treatment.source
        raise DataError(
            f"{purpose} depends on which arm is untreated, and the levels of '{name}' ({quoted(levels)}) do not say. "
            "Choose the reference level or, in the library, give a cost for each level.",
            [_choosing_reference(f"The untreated are '{level}'", name, level) for level in levels],
        )


def treated_are(column: str, treated: str, untreated: str) -> Fix:
    """The answer that one level of a treatment is the treated one."""
    return _choosing_reference(f"The treated are '{treated}'", column, untreated)


def _choosing_reference(label: str, column: str, level: str) -> Fix:
    return Fix(label, additions=(("preparation.references", Reference(column, level)),))
