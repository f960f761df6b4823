"""The interactive model, in which effects may differ freely between rows."""

from dataclasses import asdict, replace

from orthofit.data.sample import Sample
from orthofit.models.arms.levels import has_several_arms
from orthofit.models.base import Menu, Model
from orthofit.models.irm.averages import AverageEffects
from orthofit.models.irm.several_arms import SeveralArms


class Interactive(AverageEffects):
    """Average effects between two arms or, if the sample has more, between each arm and the reference."""

    key = "irm"
    menu = Menu(
        "Interactive (ATE, ATT)",
        "The average effect (ATE or ATT)",
        "Each arm against the untreated, doubly robust. Effects may differ freely.",
        rank=1,
    )

    def for_sample(self, sample: Sample) -> Model:
        of_risks = self.scale != "difference" and sample.outcome.is_indicator
        kind = _Several if has_several_arms(sample) else Interactive
        return replace(kind(**asdict(self)), of_risks=of_risks, is_randomised=sample.design == "experiment")


class _Several(SeveralArms, Interactive):
    """The same model, under the same key, for more than two arms."""
