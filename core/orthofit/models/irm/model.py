"""The interactive model: doubly robust average effects of a two-valued treatment."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np

from orthofit.arrays import Floats
from orthofit.crossfit.nuisances import TREATMENT
from orthofit.data.design_matrix import MOST_ARMS
from orthofit.data.sample import Role, Sample
from orthofit.data.steps import Roles
from orthofit.errors import Finding, Fix, NotEstimableError
from orthofit.inference.estimates import Estimates, Ratios
from orthofit.inference.propensity import EXTREME
from orthofit.inference.solver import Score
from orthofit.models.arms.levels import ARM_MEANS, arms_of, has_several_arms, with_numbered_arms
from orthofit.models.arms.model import MOST_STRANDED, TwoArms, outcomes
from orthofit.models.arms.treated_level import check_treated_level_known
from orthofit.models.base import FOLLOW_UPS, Fitted, Model, Parameter, ParameterSet, SensitivityTerms
from orthofit.models.irm import scales
from orthofit.models.plr.model import partialled_terms
from orthofit.numerics.averages import mean
from orthofit.options import declared
from orthofit.report.section import Section

if TYPE_CHECKING:
    from orthofit.engine.estimation import Estimation

TRIM = 0.1
"""The trimmed sample keeps propensities from TRIM to 1 − TRIM (Crump, Hotz, Imbens and Mitnik 2009)."""


class _Words(NamedTuple):
    effect: str
    whom: str
    everyone: str = "All rows"


_ESTIMANDS = {
    "ate": _Words("average treatment effect", " on average"),
    "att": _Words("average effect on the treated", " among the treated", "All treated rows"),
    "overlap": _Words("overlap-weighted average effect", " among rows that could have gone either way"),
    "trimmed": _Words(
        "average effect in the trimmed sample",
        f" among rows with a propensity from {TRIM} to {1 - TRIM}",
        "All rows kept",
    ),
}


@dataclass(frozen=True)
class Interactive(TwoArms):
    """Effects may differ freely between rows, and are averaged over the population that `estimand` names."""

    estimand: str = declared(
        "ate",
        "Whose effect",
        "Everyone's, that of the treated, or that of rows that could have gone either way.",
        "choice",
        {name: words.effect.capitalize() for name, words in _ESTIMANDS.items()},
        selects_model=True,
    )
    clips_both_ends: bool = False
    """Even for the ATT, as DoubleML does."""
    scale: str = declared(
        "difference",
        "Compare by",
        "The arms' means can be subtracted or divided. An odds ratio needs an outcome with two values.",
        "choice",
        scales.SCALES,
        selects_model=True,
        applies=lambda spec: spec.value("estimand") != "overlap",
    )
    of_risks: bool = False
    """Whether the outcome is a yes or a no."""

    key, rank, label, title = "irm", 1, "Interactive (ATE, ATT)", "interactive model"
    question = "The average effect (ATE or ATT)"
    description = "Each arm against the untreated, doubly robust. Effects may differ freely."
    two_valued: ClassVar[tuple[Role, ...]] = ("treatment",)
    follow_ups = tuple(FOLLOW_UPS)
    sections: ClassVar[Mapping[str, Section]] = {"arms": ARM_MEANS, **TwoArms.sections, "e_value": scales.E_VALUE}

    @property
    def by_means(self) -> bool:
        """Whether the estimates are functions of the arms' means, and not the root of one score."""
        return self.scale != "difference"

    def __post_init__(self) -> None:
        """Narrows what the class declares to what these options leave."""
        super().__post_init__()
        ratio, usual = self.scale != "difference", ("stability", "placebo") if self.by_means else type(self).follow_ups
        idle = ("sensitivity",) * self.is_randomised
        object.__setattr__(self, "follow_ups", tuple(each for each in usual if each not in idle))
        object.__setattr__(self, "omits", ("overlap",) * self.is_randomised + ("residuals", "score_intervals") * ratio)

    @property
    def limited_by(self) -> str:
        if self.scale != "difference":
            return " on the scale of a ratio"
        return " with more than two arms" if self.by_means else " of a randomised experiment"

    @classmethod
    def suits(cls, roles: Roles, levels: Mapping[str, int]) -> bool:
        counts = [levels.get(name, 0) for name in roles.treatments]
        return len(counts) == 1 and 2 <= counts[0] <= MOST_ARMS and cls.takes(roles.special)

    def variant(self, sample: Sample) -> Model:
        from orthofit.models.irm.several_arms import SeveralArms  # It is a subclass of this one.

        kind = SeveralArms if has_several_arms(sample) else Interactive
        of_risks = self.scale != "difference" and sample.outcome.is_indicator
        suited = replace(kind(**asdict(self)), of_risks=of_risks, is_randomised=sample.design == "experiment")
        return self if suited == self else suited

    def arranged(self, sample: Sample) -> Sample:
        return super().arranged(with_numbered_arms(sample))

    def prepared(self, sample: Sample) -> Sample:
        sample = super().prepared(sample)
        if self.estimand == "att":
            check_treated_level_known(sample, "The effect on the treated")
        return sample if self.scale == "difference" else scales.with_events(sample, self.scale)

    @property
    def limits(self) -> tuple[float, float]:
        """The ATT never divides by the propensity, and raising a small one gives weight to rows unlike any treated."""
        low, high = super().limits
        return 0.0 if self.estimand == "att" and not self.clips_both_ends else low, high

    def with_calibrated_tails(self) -> Model:
        """The other estimands already give the tails little or no weight."""
        return super().with_calibrated_tails() if self.estimand in ("ate", "att") else self

    def credible_range(self, sample: Sample, propensity: Floats) -> tuple[float, float]:
        low, high = super().credible_range(sample, propensity)
        return 0.0 if self.estimand == "att" else low, high

    def like_peers(self) -> Model:
        return replace(self, clips_both_ends=True) if self.estimand == "att" else self

    def prevalence(self, propensity: Floats) -> Floats:
        if self.estimand == "ate":
            return super().prevalence(propensity)
        return propensity if self.estimand == "att" else propensity * (1 - propensity)

    def kept(self, sample: Sample, fitted: Fitted) -> np.ndarray | bool:
        return self.estimand != "trimmed" or np.abs(self.propensity(sample, fitted) - 0.5) <= 0.5 - TRIM

    def population(self, sample: Sample, fitted: Fitted) -> tuple[Floats, Floats]:
        if self.estimand == "ate":
            return super().population(sample, fitted)
        trimmed = self.estimand == "trimmed"
        expected = (
            np.asarray(self.kept(sample, fitted), float)
            if trimmed
            else self.prevalence(self.propensity(sample, fitted))
        )
        weight = sample.d[:, 0] if self.estimand == "att" else expected
        if not (size := mean(weight, sample.weights)):
            raise NotEstimableError(
                f"No row has a propensity between {TRIM} and {1 - TRIM}, so trimming leaves nothing. "
                "Ask for the overlap-weighted effect instead."
            )
        return weight / size, expected / size

    def residuals(self, sample: Sample, fitted: Fitted) -> tuple[Floats, Floats]:
        return self.residualise(fitted, sample.y, outcomes(fitted)), sample.d - fitted[TREATMENT][:, None]

    def mean_scores(self, sample: Sample, fitted: Fitted) -> list[Score]:
        """For each arm, its doubly robust mean over the population in question."""
        ones, share = np.ones((sample.n, 1)), self.population(sample, fitted)[0]
        return [
            Score(ones, share[:, None], share * predicted + weights * (sample.y - predicted), weights)
            for predicted, weights in zip(outcomes(fitted), self.arm_weights(sample, fitted), strict=True)
        ]

    def scores(self, sample: Sample, fitted: Fitted) -> list[Score]:
        if self.by_means:
            return self.mean_scores(sample, fitted)
        if self.estimand == "overlap":
            # Partialling out weights each row by e(1 − e), and is orthogonal to errors in those weights.
            u, v = self.residuals(sample, fitted)
            return [Score(v, v, u)]
        contrast, share = self.contrast(sample, fitted, sample.y, outcomes(fitted)), self.population(sample, fitted)[0]
        return [Score(np.ones((sample.n, 1)), share[:, None], contrast, self.outcome_weights(sample, fitted))]

    def combine(self, sample: Sample, coefficients: Floats) -> Floats:
        if not self.by_means:
            return coefficients
        linked = scales.linked(self.scale, coefficients)
        return linked[1:] - linked[0]

    def reported(self, found: Estimates) -> Estimates:
        return found if self.scale == "difference" else Ratios.of(found)

    def parameters(self, sample: Sample) -> tuple[Parameter, ...]:
        if self.scale == "difference":
            return super().parameters(sample)
        lead = f"{sample.treatments[0].name}: " * (len(sample.treatments) == 1)
        return tuple(
            Parameter(f"{lead}{each.level} vs {each.reference}", treatment=place)
            for place, each in enumerate(sample.treatments)
        )

    def families(self, sample: Sample) -> dict[str, ParameterSet]:
        means = tuple(Parameter(level, levels=(level, None)) for level in arms_of(sample)[1])
        return {} if self.estimand == "overlap" else {"arms": ParameterSet(means, partial(self.mean_scores, sample))}

    def baselines(self, sample: Sample) -> dict[str, list[Sample]]:
        """Least squares gives differences, which cannot stand beside a ratio."""
        return super().baselines(sample) if self.scale == "difference" else {}

    def check(self, sample: Sample, splits: Sequence[Fitted]) -> None:
        super().check(sample, splits)
        if self.scale != "difference":
            scales.check_means(sample, self.scale, self.mean_scores(sample, splits[0]))

    def headline(self, result: "Estimation", place: int) -> str:
        return "" if self.scale == "difference" else scales.ratio_headline(result, place)

    def sensitivity_terms(self, sample: Sample, fitted: Fitted, theta: Floats, treatment: int) -> SensitivityTerms:
        if self.estimand == "overlap":
            return partialled_terms(self.moments(sample, fitted)[0], sample.weights, theta, treatment)
        e, (weight, expected) = self.propensity(sample, fitted), self.population(sample, fitted)
        squared = self.outcome_weights(sample, fitted) ** 2
        terms = 2 * weight * expected / (e * (1 - e)) - squared
        residual = self.outcome_residual(sample, fitted)
        return SensitivityTerms(residual, terms if mean(terms, sample.weights) > 0 else squared)

    def stranded(self, propensity: Floats, weights: Floats | None) -> float:
        if self.estimand == "att":
            return mean(propensity * (propensity > 1 - EXTREME), weights) / mean(propensity, weights)
        return super().stranded(propensity, weights) if self.estimand == "ate" else 0.0

    def overlap_remedies(self, propensity: Floats, weights: Floats | None) -> list[Fix]:
        others = [Interactive(estimand=estimand) for estimand in ("overlap", "trimmed", "att")]
        return [
            Fix(f"Switch to the {other.effect_name}", settings=(("estimand", other.estimand),))
            for other in others
            if other.stranded(propensity, weights) <= MOST_STRANDED
        ]

    def findings(self, sample: Sample, fitted: Fitted) -> Iterator[Finding]:
        yield from super().findings(sample, fitted) if self.is_randomised or self.estimand in ("ate", "att") else ()

    @property
    def effect_name(self) -> str:
        if self.scale == "difference":
            return _ESTIMANDS[self.estimand].effect
        return self._ratio_name + {"att": " among the treated", "trimmed": " in the trimmed sample"}.get(
            self.estimand, ""
        )

    @property
    def _ratio_name(self) -> str:
        return "odds ratio" if self.scale == "odds" else "risk ratio" if self.of_risks else "ratio of means"

    @property
    def short_name(self) -> str:
        whose = self.estimand.upper() if len(self.estimand) == 3 else self.estimand
        return whose if self.scale == "difference" else self._ratio_name + f", {whose}" * (self.estimand != "ate")

    @property
    def everyone(self) -> str:
        return _ESTIMANDS[self.estimand].everyone

    @property
    def confounded(self) -> str:
        return super().confounded if self.estimand == "overlap" else "the inverse-propensity weights' mean square"

    def whom(self, sample: Sample) -> str:
        return _ESTIMANDS[self.estimand].whom * (self.scale == "difference" or self.estimand != "ate")

    def method_sentences(self) -> list[str]:
        trimming = f"Rows with a propensity outside [{TRIM}, {1 - TRIM}] are left out (Crump et al. 2009)."
        means = "Each arm's mean is over the same rows, and the estimates are functions of those means."
        return [
            *super().method_sentences() * (self.estimand != "overlap"),
            *[trimming] * (self.estimand == "trimmed"),
            *[means] * self.by_means,
            *["E-values follow VanderWeele and Ding (2017)."] * (self.scale != "difference"),
        ]
