"""What is said of the effect on compliers."""

import numpy as np

from orthofit.models.arms.exhibits import ArmsPresentation
from orthofit.models.late.model import LocalAverage
from orthofit.numerics.averages import mean


class CompliersPresentation(ArmsPresentation[LocalAverage], model=LocalAverage):
    """Says whose effect it is, and how many rows are compliers."""

    @property
    def whom(self) -> str:
        return f" among those whose treatment follows {self.sample.instruments[0].source}"

    def assumption(self) -> str:
        return f"{super().assumption()}, and moves everyone's treatment the same way"

    def instrument_sentences(self) -> list[str]:
        compliers = abs(mean(self.fit.effects[0].scores[0].regressor[:, 0], self.sample.weights))
        sentences = [f"About {compliers:.0%} of rows are compliers."]
        if any(np.ptp(self.sample.d[among]) == 0 for _, among in self.model.rows_by_arm(self.sample)):
            sentences.append(
                "Compliance is one-sided: in one arm everyone has the same treatment, so nothing is fitted there."
            )
        return sentences
