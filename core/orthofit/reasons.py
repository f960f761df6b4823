"""The few statistical reasons why a model cannot answer a follow-up question."""

from enum import Enum

from orthofit.errors import SettingError

FOLLOW_UPS = {
    "subgroups": "Effects that vary with a column",
    "row_effects": "Effects for each row",
    "policy": "Rules for whom to treat",
    "sensitivity": "Bounds on hidden confounding",
    "stability": "Fits on other splits",
    "placebo": "Placebo fits",
}


class Reason(Enum):
    """Each value is the sentence that the user reads."""

    COMPLIERS = (
        "An instrument shows the effect only for those whose treatment it moves, and the data do not say who they are."
    )
    INSTRUMENT = "The estimate rests on its instrument, and does not assume that the controls hold every confounder."
    NO_INSTRUMENT = "This analysis has no instrument, so there is no weak instrument for an interval to allow for."
    RANDOMISED = "Random assignment already rules out hidden confounding."
    NO_SPLITS = "Least squares is fitted once on all rows, so there are no folds and no held-out predictions."
    TREATED_ONLY = "Parallel trends show the effect only for treated units, and only on average."
    NOT_A_MEAN = "Quantile effects compare two distributions, so they are not an average of the rows' own effects."
    SEVERAL_EFFECTS = "Each row has several effects here, one for every arm, dose or horizon, and not a single one."
    NOT_LINEAR = "The bounds hold only for an estimate that is a weighted sum of the outcome's conditional means."
    EXACT_DOSE = "The mean at one exact dose puts unlimited weight on the rows near it, so no bound would be finite."
    NEEDS_TIME = "This model follows the outcome after a change at a known time, which this kind of data does not mark."
    STAGGERED = "Where a policy begins and stays on, this model would compare units with others already treated."
    NEEDS_ARMS = "That needs a few arms to compare, and this analysis treats the treatment as an amount."
    SEPARATE_ROWS = "This model cannot take a trend, or a unit's own level, out of the curve that it estimates."
    NO_PROPENSITY = "The groups are too small to learn a propensity, so the controls adjust only the outcome."


class NotApplicableError(SettingError):
    """A question that has no answer in this kind of analysis, whatever the data.

    Parameters
    ----------
    subject : str
        A sentence that says what was asked.
    reason : Reason
        Why it has no answer. It is kept as the attribute `reason`.
    """

    def __init__(self, subject: str, reason: Reason) -> None:
        super().__init__(f"{subject} {reason.value}")
        self.reason = reason
