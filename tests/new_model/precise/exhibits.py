"""What is said of the precision-weighted slope."""

from typing import ClassVar

from orthofit.report.exhibit import Exhibit
from orthofit.report.presentation import Presentation
from orthofit.report.section import Section

from .model import PrecisionWeighted, precision


def precision_exhibit(fit, _):
    weights = precision(fit.sample, fit.fitted[0])
    ratio = weights.max() / weights.min()
    return Exhibit("Precision", f"The most precise row counts {ratio:.0f} times as much as the least precise.")


class PrecisionPresentation(Presentation, model=PrecisionWeighted):
    short_name, diagnostics = "weighted slope", ()
    sections: ClassVar = {"precision": Section("Diagnostics", "Precision", precision_exhibit)}

    def method_sentences(self):
        return ["Each row is weighted by its group's size over the learned variance of one person's outcome."]
