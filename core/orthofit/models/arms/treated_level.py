"""The question of which level is the treated one, for an answer that depends on it."""

from orthofit.data.reference_levels import reference_by_words
from orthofit.data.sample import Sample
from orthofit.data.steps import Reference
from orthofit.errors import DataError, Fix, quoted
from orthofit.models.arms.levels import arms_of


def check_treated_level_known(sample: Sample, purpose: str) -> None:
    """Refuse to guess. With the levels swapped, the effect on the treated is about other people, and not just negated.

    `purpose` is the subject of the message's first sentence, such as "The effect on the treated".
    """
    treatment = sample.treatments[0]
    name, levels = treatment.source, (str(treatment.level), str(treatment.reference))
    # Surveys code yes and no as 1 and 2, but numbers in an array have been prepared by their owner.
    if not treatment.reference_is_guess or (sample.table is None and levels == ("2", "1")):
        return
    how = (
        "Give the treatment as True for the treated and False for the rest."
        if sample.table is None
        else "Say which is the treated level; the other becomes the reference."
    )
    by_words = reference_by_words(levels, name)
    doubt = "do not say" if by_words is None else "have words that suggest one answer, and codes that suggest the other"
    answers = [treated_are(name, *pair) for pair in (levels, levels[::-1])]
    raise DataError(
        f"{purpose} depends on who is treated, and the levels of '{name}' ('{levels[1]}' and '{levels[0]}') {doubt}. "
        f"{how}",
        answers[::-1] if by_words == 0 else answers,
    )


def check_untreated_level_known(sample: Sample, purpose: str) -> None:
    """The same for any number of arms. With more than two, the question is which one is the reference."""
    treatment, levels = sample.treatments[0], arms_of(sample)[1]
    if len(levels) == 2:
        check_treated_level_known(sample, purpose)
    elif treatment.reference_is_guess:
        name = treatment.source
        raise DataError(
            f"{purpose} depends on which arm is untreated, and the levels of '{name}' ({quoted(levels)}) do not say. "
            "Choose the reference level or, in the library, give a cost for each level.",
            [
                Fix(f"The untreated are '{level}'", additions=(("preparation.references", Reference(name, level)),))
                for level in levels
            ],
        )


def treated_are(column: str, treated: str, untreated: str) -> Fix:
    """The answer that one level of a treatment is the treated one."""
    return Fix(f"The treated are '{treated}'", additions=(("preparation.references", Reference(column, untreated)),))
