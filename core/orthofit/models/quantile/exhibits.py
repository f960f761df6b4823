"""What is said and shown of quantile effects."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from orthofit.engine.estimation import Estimation
from orthofit.errors import Finding
from orthofit.inference.estimates import Caption, WaldTest
from orthofit.inference.tied_quantiles import TiedScore
from orthofit.models.arms.exhibits import ArmsPresentation
from orthofit.models.arms.levels import arms_of
from orthofit.models.quantile.model import QuantileEffects
from orthofit.postestimation.study_fit import StudyFit
from orthofit.render.numbers import readable
from orthofit.report.captions import captioned_family
from orthofit.report.exhibit import Exhibit
from orthofit.report.phrases import level_text, set_text, wald_text
from orthofit.report.section import Section


def equal_effects(result: Estimation) -> WaldTest:
    """The test that the treatment shifts every quantile alike."""
    return result.derived(lambda solved: solved.mapped(np.diff)).joint_test()


def distributions(result: StudyFit, _: int) -> Exhibit:
    found, sample = captioned_family(result, "quantiles"), result.sample
    column = sample.treatments[0].source
    reading = (
        f"The quantiles of {sample.outcome.name}, had all rows been given the same level of {column}. The effects are "
        "the gaps between them. They compare two distributions, and do not follow any one row, whose rank may change."
    )
    return Exhibit(found.caption.title, reading, (found.chart,), (found.table,))


class QuantilePresentation(ArmsPresentation[QuantileEffects], model=QuantileEffects):
    """Leads with the middle quantile's effect, and draws each arm's quantiles."""

    short_name, axis, diagnostics = "QTE", "Quantile level", ("overlap",)
    sections: ClassVar = {
        "distributions": Section("Estimates", "Quantiles in each arm", distributions),
        **ArmsPresentation.sections,
    }

    def caption(self, family: str, usual: Caption) -> Caption:
        arms = tuple(f"{self.sample.treatments[0].source} is {level}" for level in arms_of(self.sample)[1])
        outcome = self.sample.outcome.name
        return Caption("Quantiles in each arm", "Arm and level", outcome, across=self.axis, series=arms)

    def findings(self) -> Iterator[Finding]:
        yield from super().findings()
        solutions = zip(self.model.places(), self.fit.solved[0].solutions, strict=True)
        if tied := sorted({at for (_, _, at), found in solutions if isinstance(found.score, TiedScore)}):
            yield Finding(
                "heaped_outcome",
                "note",
                f"Many rows have the very same value of '{self.sample.outcome.name}' at the quantile "
                f"{' and '.join(f'{at:g}' for at in tied)}, where an effect can only be zero or a jump.",
                "The intervals allow for that. The average effect can show a shift that is smaller than one step.",
            )

    def headline(self, place: int) -> str:
        found, levels = self.fit.estimates, self.model.quantile_levels
        middle = int(np.abs(np.array(levels) - 0.5).argmin())
        name = "median" if levels[middle] == 0.5 else f"{levels[middle]:g} quantile"
        sentence = (
            f"{self.fit.parameters[0].change} is estimated to change the {name} of {self.sample.outcome.name} by "
            f"{readable(found.theta[middle])} ({level_text(found.level)} interval: {set_text(found, middle)})."
        )
        if len(levels) == 1:
            return sentence
        test = equal_effects(self.fit)
        verdict = "it differs along" if test.p_value < 1 - found.level else "it could be the same throughout"
        return (
            f"{sentence} The effect is {readable(found.theta[0])} at the {levels[0]:g} quantile and "
            f"{readable(found.theta[-1])} at {levels[-1]:g}; {verdict} the distribution ({wald_text(test)})."
        )

    def method_sentences(self) -> list[str]:
        return [
            *super().method_sentences(),
            "Each arm's distribution is learned at a weighted first estimate of each quantile (Kallus, Mao and Uehara "
            "2024), and its density there comes from the spacing of nearby quantiles. Where outcomes are tied, the "
            "interval comes from inverting that of the distribution function.",
        ]
