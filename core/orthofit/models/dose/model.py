"""Dose–response: the mean outcome along a numeric treatment, as a spline with the controls partialled out."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from orthofit.arrays import Floats
from orthofit.crossfit.nuisances import OUTCOME, Key, Nuisance
from orthofit.data.sample import Sample
from orthofit.data.steps import Roles
from orthofit.errors import Finding, Fix, NotEstimableError, SettingError
from orthofit.inference.estimates import Estimates, WaldTest
from orthofit.inference.mean_curve import MeanCurve
from orthofit.inference.parameters import Parameters
from orthofit.inference.solver import Score
from orthofit.learners.learner_spec import LearnerSpec
from orthofit.models.base import Fitted, Model, Parameter
from orthofit.models.dose.exhibits import support_exhibit, within_reach
from orthofit.models.dose.scores import curve_scores, height_and_shape
from orthofit.models.dose.spline import FEWEST_NEAR, Spline, doses_of
from orthofit.options import declared
from orthofit.render.numbers import readable
from orthofit.report.phrases import level_text, set_text, wald_text
from orthofit.report.section import Section

if TYPE_CHECKING:
    from orthofit.engine.estimation import Estimation

_OUT_OF_REACH = 0.5
"""If more rows than this could hardly have had a dose, the curve there is mostly the model's."""


def straight_line(result: "Estimation") -> WaldTest:
    """The test that every term of the average curve but the dose itself is zero."""
    count = doses_of(result.sample).terms.shape[1]
    bends = result.derived(lambda solved: Parameters.of(solved.solutions, lambda own: height_and_shape(own, count)[2:]))
    return bends.joint_test()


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

    key, rank, label, title = "dose", 7, "Dose–response curve", "partially linear spline model"
    question = "The outcome at each dose, as a curve"
    description = "Dose–response: the effect need not be the same for every further unit."
    effect_name, short_name, axis = "dose–response curve", "dose", "{treatment}"
    designs, follow_ups, omits = ("rows", "panel"), ("stability",), ("residuals", "score_intervals")
    sections: ClassVar = {"dose_support": Section("Diagnostics", "Support for the curve", support_exhibit)}

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "doses", tuple(sorted(set(self.doses))))

    @classmethod
    def suits(cls, roles: Roles, levels: Mapping[str, int]) -> bool:
        return super().suits(roles, levels) and [levels.get(name) for name in roles.treatments] == [0]

    def prepared(self, sample: Sample) -> Sample:
        if sample.treatments[0].level is not None:
            raise SettingError(
                f"A dose–response curve needs a numeric treatment with more than two values, unlike "
                f"'{sample.treatments[0].source}'. Compare its arms instead.",
                [Fix("Compare the arms", settings=(("model", "irm"),))],
            )
        sample = super().prepared(sample)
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
        return {
            key: target - sample.within(target - fitted[key] * bool(sample.controls))
            for key, target in self._targets(sample).items()
        }

    def scores(self, sample: Sample, fitted: Fitted) -> list[Score]:
        outcome, *terms = (target - fitted[key] for key, target in self._targets(sample).items())
        return curve_scores(sample, doses_of(sample).terms, outcome, np.column_stack(terms))

    def combine(self, sample: Sample, coefficients: Floats) -> Floats:
        if (key := (Spline, self.doses)) not in sample.cache:
            sample.cache[key] = doses_of(sample).spline.at(self._at(sample))
        terms = sample.cache[key]
        curve = height_and_shape(coefficients, terms.shape[1])
        return curve[0] + terms @ curve[1:]

    def reported(self, found: Estimates) -> Estimates:
        return MeanCurve(**found.parts)

    def parameters(self, sample: Sample) -> tuple[Parameter, ...]:
        name = sample.treatments[0].name
        return tuple(Parameter(f"{name} = {at:.10g}", f"{at:.10g}", at=at) for at in self._at(sample).tolist())

    def baselines(self, sample: Sample) -> dict[str, list[Sample]]:
        return {}

    def result_findings(self, result: "Estimation") -> Iterator[Finding]:
        if (reach := within_reach(result)).min() < _OUT_OF_REACH:
            yield Finding(
                "dose_out_of_reach",
                "warning",
                f"Judging by their controls, only {reach.min():.0%} of rows could have had "
                f"{result.names[reach.argmin()]}, so the curve there is extrapolated for the other rows.",
                "Rely on the middle of the curve.",
            )

    def headline(self, result: "Estimation", place: int) -> str:
        found, test = result.estimates, straight_line(result)
        last = len(found.names) - 1
        turns = [row for row in (int(found.theta.argmax()), int(found.theta.argmin())) if 0 < row < last]
        bends = test.p_value < 1 - found.level
        told = [
            f"{readable(found.theta[row])} at {found.names[row]} "
            f"({f'{level_text(found.level)} interval: ' * (not row)}{set_text(found, row)})"
            for row in sorted({0, last, *turns[: int(bends)]})
        ]
        listed = " and ".join(filter(None, [", ".join(told[:-1]), told[-1]]))
        verdict = "A straight line does not fit" if bends else "The data are consistent with a straight line"
        if last and (flat := found.joint_test()).p_value >= 1 - found.level and not bends:
            verdict, test = "The data are consistent with a flat straight line, which would mean no effect", flat
        return (
            f"Had all rows been given the same dose, the mean of {result.sample.outcome.name} is estimated to be "
            f"{listed}. {verdict} ({wald_text(test)})."
        )

    def method_sentences(self) -> list[str]:
        return [
            "The response is a natural cubic spline in the dose, with knots at its quantiles, and each of its terms is "
            "partialled out. Its shape varies with the dose that the controls predict, and is averaged over all rows. "
            "Given enough rows, they are weighted by the inverse of their dose's density given the controls."
        ]
