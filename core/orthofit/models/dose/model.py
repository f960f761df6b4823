"""Dose–response: the mean outcome along a numeric treatment, as a spline with the controls partialled out."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from orthofit.arrays import Floats
from orthofit.crossfit.nuisances import OUTCOME, Fitted, Key, Nuisance
from orthofit.data.sample import Sample
from orthofit.errors import Fix, NotEstimableError, SettingError
from orthofit.inference.effects import Effects, Parameter
from orthofit.inference.mean_curve import as_mean_curve
from orthofit.learners.learner_spec import LearnerSpec
from orthofit.models.base import Menu, Model, shifted_by_level
from orthofit.models.dose.scores import CurveRegression, curve_scores, height_and_shape
from orthofit.models.dose.spline import FEWEST_NEAR, doses_of
from orthofit.models.dose.varying import varying_curve
from orthofit.models.requirements import Requirements
from orthofit.options import declared
from orthofit.reasons import Reason
from orthofit.render.numbers import readable


@dataclass(frozen=True)
class DoseResponse(Model):
    """Y = f(D, X) + noise, averaged over X. Each term of a spline in D is partialled out, as a treatment would be."""

    doses: tuple[float, ...] = declared(
        (),
        "Doses",
        "Where the curve is estimated. Leave empty for round numbers across the range that the data support.",
        "numbers",
        selects_model=True,
        advanced=True,
    )

    key, title, effect_name = "dose", "partially linear spline model", "dose–response curve"
    menu = Menu(
        "Dose–response curve",
        "The outcome at each dose, as a curve",
        "Dose–response: the effect need not be the same for every further unit.",
        rank=7,
    )
    requires = Requirements(("rows", "panel"), "number")
    refusals: ClassVar = {
        "row_effects": Reason.SEVERAL_EFFECTS,
        "policy": Reason.SEVERAL_EFFECTS,
        "sensitivity": Reason.EXACT_DOSE,
    }

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "doses", tuple(sorted(set(self.doses))))

    def prepare(self, sample: Sample) -> Sample:
        if sample.treatments[0].level is not None:
            raise SettingError(
                f"A dose–response curve needs a numeric treatment with more than two values, unlike "
                f"'{sample.treatments[0].source}'. Compare its arms instead.",
                [Fix("Compare the arms", settings=(("model", "irm"),))],
            )
        sample = super().prepare(sample)
        found, name, asked = doses_of(sample), sample.treatments[0].name, np.array(self.doses)
        if len(lacking := asked[~found.support(asked)]):
            raise NotEstimableError(
                f"The data do not support a dose of {' or '.join(f'{each:g}' for each in lacking[:6])}: fewer than "
                f"{FEWEST_NEAR} rows have '{name}' near it, or beyond it. Most lie from {readable(found.usual[0])} to "
                f"{readable(found.usual[1])}.",
                [Fix("Use the doses that the data support", settings=(("doses", ()),))],
            )
        if not self.doses and len(found.grid()) < 2:
            raise NotEstimableError(
                f"Fewer than two doses of '{name}' have {FEWEST_NEAR} rows near them, so there is no curve to draw. "
                "Use the partially linear model.",
                [Fix("Use the partially linear model", settings=(("model", "plr"),))],
            )
        return sample

    def _at(self, sample: Sample) -> Floats:
        return np.array(self.doses) if self.doses else doses_of(sample).grid()

    def _targets(self, sample: Sample) -> dict[Key, Floats]:
        terms = doses_of(sample).terms.T
        return {OUTCOME: sample.y} | {Key("treatment", 0, place or None): each for place, each in enumerate(terms)}

    def nuisances(self, sample: Sample, outcome: LearnerSpec, treatment: LearnerSpec) -> dict[Key, Nuisance]:
        return super().nuisances(sample, outcome, treatment) | {
            key: Nuisance(f"curve term {key.group} of {sample.treatments[0].name}", values, treatment)
            for key, values in self._targets(sample).items()
            if key.group
        }

    def with_fixed_effects(self, sample: Sample, fitted: Fitted) -> Fitted:
        return shifted_by_level(sample, fitted, self._targets(sample))

    def effects(self, sample: Sample, fitted: Fitted) -> Effects:
        outcome, *terms = (target - fitted[key] for key, target in self._targets(sample).items())
        doses, at = doses_of(sample), self._at(sample)
        regression = CurveRegression.of(sample, doses.terms, outcome, np.column_stack(terms))
        points = doses.spline.at(at)

        def curve(coefficients: Floats) -> Floats:
            average = height_and_shape(coefficients, points.shape[1])
            return average[0] + points @ average[1:]

        scores = curve_scores(sample, doses.terms, regression)
        return Effects(scores, curve, as_mean_curve, varying=partial(varying_curve, sample, regression, at))

    def parameters(self, sample: Sample) -> tuple[Parameter, ...]:
        name = sample.treatments[0].name
        return tuple(Parameter(f"{name} = {at:.10g}", f"{at:.10g}", at=at) for at in self._at(sample).tolist())

    def baselines(self, sample: Sample) -> dict[str, list[Sample]]:
        return {}
