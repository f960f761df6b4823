"""Quantile effects: how a two-valued treatment moves each part of the outcome's distribution."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from orthofit.arrays import Floats
from orthofit.crossfit.known import KNOWN
from orthofit.crossfit.nuisances import TREATMENT, Key, Nuisance
from orthofit.data.sample import Sample
from orthofit.data.steps import Roles
from orthofit.errors import Finding, Fix, NotEstimableError, SettingError, counted
from orthofit.inference.estimates import WaldTest
from orthofit.inference.order_statistics import quantiles
from orthofit.inference.solver import Score
from orthofit.inference.tied_quantiles import TiedScore
from orthofit.learners.learner_spec import LearnerSpec
from orthofit.models.arms.levels import arms_of
from orthofit.models.arms.model import TwoArms
from orthofit.models.arms.randomised import effects_in
from orthofit.models.base import Fitted, Parameter, ParameterSet
from orthofit.models.quantile.scores import quantile_score
from orthofit.numerics.averages import mean
from orthofit.options import declared
from orthofit.render.chart import Axis, Band, Chart, Line, Mark, Role
from orthofit.render.numbers import readable
from orthofit.report.exhibit import Exhibit
from orthofit.report.intervals import entries_of, interval_table
from orthofit.report.phrases import level_text, set_text, wald_text
from orthofit.report.section import Section

if TYPE_CHECKING:
    from orthofit.engine.estimation import Estimation
    from orthofit.result import DMLResult

_FEWEST_VALUES = 10
"""An outcome with fewer has quantiles that only jump from one value to the next."""

_FEWEST_BEYOND = 5
"""Rows of each arm that must lie beyond a quantile."""


def equal_effects(result: "Estimation") -> WaldTest:
    """The test that the treatment shifts every quantile alike."""
    return result.derived(lambda solved: solved.mapped(np.diff)).joint_test()


def distributions(result: "DMLResult", _: int) -> Exhibit:
    found, sample, levels = result.family("quantiles"), result.sample, arms_of(result.sample)[1]
    at, column = [each.at or 0.0 for each in result.parameters], sample.treatments[0].source
    roles: tuple[Role, Role] = ("secondary", "primary")
    marks: list[Mark] = []
    for arm, (level, role) in enumerate(zip(levels, roles, strict=True)):
        own = slice(arm * len(at), (arm + 1) * len(at))
        marks.append(Band(at, found.ci_lower[own], found.ci_upper[own], role=role))
        marks.append(Line(at, found.theta[own], role=role, label=f"{column} is {level}"))
    reading = (
        f"The quantiles of {sample.outcome.name}, had all rows been given the same level of {column}. The effects are "
        "the gaps between them. They compare two distributions, and do not follow any one row, whose rank may change."
    )
    chart = Chart("Quantiles in each arm", reading, Axis("Quantile level"), Axis(sample.outcome.name), tuple(marks))
    table = interval_table("Quantiles in each arm", "Arm and level", entries_of(found), tested=False)
    return Exhibit("Quantiles in each arm", reading, (chart,), (table,))


@dataclass(frozen=True)
class QuantileEffects(TwoArms):
    """Each arm's distribution is learned only at a first guess at each quantile (Kallus, Mao and Uehara 2024)."""

    quantile_levels: tuple[float, ...] = declared(
        (0.1, 0.25, 0.5, 0.75, 0.9),
        "Quantile levels",
        "Where in the outcome's distribution the effect is estimated; 0.5 is the median.",
        "numbers",
        bounds=(0.01, 0.99),
        selects_model=True,
    )

    key, rank, label, title = "quantile", 8, "Quantile effects", "quantile model"
    question = "The effect on low, middle and high outcomes"
    description = "Quantile effects: how the whole distribution moves, and not just its mean."
    effect_name, short_name, axis = "quantile treatment effect", "QTE", "Quantile level"
    designs, two_valued, learned_first = ("rows", "experiment"), ("treatment",), (TREATMENT,)
    weighs_by_propensity, omits = False, ("residuals", "score_intervals")
    sections: ClassVar = {
        "distributions": Section("Estimates", "Quantiles in each arm", distributions),
        **TwoArms.sections,
    }

    def __post_init__(self) -> None:
        super().__post_init__()
        levels = tuple(sorted(set(self.quantile_levels))) or QuantileEffects.quantile_levels
        object.__setattr__(self, "quantile_levels", levels)

    @classmethod
    def suits(cls, roles: Roles, levels: Mapping[str, int]) -> bool:
        return super().suits(roles, levels) and not levels.get(roles.outcome)

    def prepared(self, sample: Sample) -> Sample:
        sample = super().prepared(sample)
        if (count := len(np.unique(sample.y))) < _FEWEST_VALUES:
            raise SettingError(
                f"Quantile effects need an outcome with at least {_FEWEST_VALUES} values, and "
                f"'{sample.outcome.name}' has {count}. Estimate the average effect instead.",
                [Fix("Estimate the average effect", settings=(("model", "irm"),))],
            )
        fewest = int(np.bincount(arms_of(sample)[0], None if sample.weights is None else sample.weights > 0).min())
        fine = tuple(at for at in self.quantile_levels if round(fewest * min(at, 1 - at), 9) >= _FEWEST_BEYOND)
        if far := [f"{at:g}" for at in self.quantile_levels if at not in fine]:
            raise NotEstimableError(
                f"The smaller arm has {counted(fewest, 'row')}, so fewer than {_FEWEST_BEYOND} lie beyond the "
                f"quantile at {' or '.join(far)}. Choose levels nearer 0.5.",
                [Fix("Leave out those levels", settings=(("quantile_levels", fine or (0.5,)),))],
            )
        return sample

    def _places(self) -> list[tuple[Key, int, float]]:
        """The key, the arm and the level of each quantile."""
        return [(Key("outcome", 0, (arm, at)), arm, at) for arm in (0, 1) for at in self.quantile_levels]

    def outcome_nuisances(self, sample: Sample, learner: LearnerSpec) -> dict[Key, Nuisance]:
        """`second_stage` gives them their targets."""
        rows, name = self.rows_by_arm(sample), sample.outcome.name
        # These chances are never divided by, so the automatic learner can fit them as means, which is far quicker.
        chance = not learner.adaptive
        return {
            key: Nuisance(f"{name} up to its {at:g} quantile {rows[arm][0]}", sample.y, learner, chance, rows[arm][1])
            for key, arm, at in self._places()
        }

    def second_stage(self, sample: Sample, nuisances: dict[Key, Nuisance], first: Fitted) -> dict[Key, Nuisance]:
        weights = self.arm_weights(sample, first) * (1.0 if sample.weights is None else sample.weights)
        guesses = np.concatenate([quantiles(sample.y, self.quantile_levels, each) for each in weights])
        return nuisances | {
            key: replace(nuisances[key], target=(sample.y <= guess) * 1.0)
            for (key, _, _), guess in zip(self._places(), guesses, strict=True)
        }

    def emphasis(self, fitted: Fitted) -> dict[Key, Floats]:
        return {}

    def with_fixed_effects(self, sample: Sample, fitted: Fitted) -> Fitted:
        """Both arms of a level are shifted alike, at each quantile."""
        guessed, shifted = self.second_stage(sample, self.outcome_nuisances(sample, KNOWN), fitted), dict(fitted)
        for at in self.quantile_levels:
            keys = [key for key, _, own in self._places() if own == at]
            residual = self.in_own_arm(sample, [guessed[key].target - fitted[key] for key in keys])
            shifted |= {key: fitted[key] + effects_in(sample, residual) for key in keys}
        return shifted

    def residuals(self, sample: Sample, fitted: Fitted) -> tuple[Floats, Floats]:
        """The outcome's mean is not learned, so it is only centred."""
        return sample.y - mean(sample.y, sample.weights), sample.d - fitted[TREATMENT][:, None]

    def outcome_residual(self, sample: Sample, fitted: Fitted) -> Floats:
        return self.residuals(sample, fitted)[0]

    def scores(self, sample: Sample, fitted: Fitted) -> list[Score]:
        weights = [each / mean(each, sample.weights) for each in self.arm_weights(sample, fitted)]
        return [quantile_score(sample, weights[arm], fitted[key], at) for key, arm, at in self._places()]

    def combine(self, sample: Sample, coefficients: Floats) -> Floats:
        untreated, treated = _exact(sample, coefficients).reshape(2, -1)
        return _exact(sample, treated - untreated)

    def parameters(self, sample: Sample) -> tuple[Parameter, ...]:
        (own,) = sample.treatments
        return tuple(
            Parameter(f"{own.name}, quantile {at:g}", f"{at:g}", 0, own.change, at) for at in self.quantile_levels
        )

    def families(self, sample: Sample) -> dict[str, ParameterSet]:
        levels = arms_of(sample)[1]
        each = (Parameter(f"{levels[arm]}, {at:g}", at=at, levels=(levels[arm], None)) for _, arm, at in self._places())
        return {"quantiles": ParameterSet(tuple(each), partial(self.scores, sample), partial(_exact, sample))}

    def baselines(self, sample: Sample) -> dict[str, list[Sample]]:
        return {}

    def overlap_remedies(self, propensity: Floats, weights: Floats | None) -> list[Fix]:
        settings = (("model", "irm"), ("estimand", "overlap"))
        return [Fix("Switch to the overlap-weighted average effect", settings=settings)]

    def result_findings(self, result: "Estimation") -> Iterator[Finding]:
        yield from super().result_findings(result)
        solutions = zip(self._places(), result.solved[0].solutions, strict=True)
        if tied := sorted({at for (_, _, at), found in solutions if isinstance(found.score, TiedScore)}):
            yield Finding(
                "heaped_outcome",
                "note",
                f"Many rows have the very same value of '{result.sample.outcome.name}' at the quantile "
                f"{' and '.join(f'{at:g}' for at in tied)}, where an effect can only be zero or a jump.",
                "The intervals allow for that. The average effect can show a shift that is smaller than one step.",
            )

    def headline(self, result: "Estimation", place: int) -> str:
        found, levels = result.estimates, self.quantile_levels
        middle = int(np.abs(np.array(levels) - 0.5).argmin())
        name = "median" if levels[middle] == 0.5 else f"{levels[middle]:g} quantile"
        sentence = (
            f"{result.parameters[0].change} is estimated to change the {name} of {result.sample.outcome.name} by "
            f"{readable(found.theta[middle])} ({level_text(found.level)} interval: {set_text(found, middle)})."
        )
        if len(levels) == 1:
            return sentence
        test = equal_effects(result)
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


def _exact(sample: Sample, values: Floats) -> Floats:
    """Without rounding error, since a tied quantile is one of the outcome's values. The imaginary part is kept."""
    decimals = -math.ceil(math.log10(max(1e-12 * np.ptp(sample.y), 1e-14 * np.abs(sample.y).max())))
    return values - values.real + np.array([round(each, decimals) + 0.0 for each in values.real.tolist()])
