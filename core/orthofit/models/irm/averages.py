"""Doubly robust average effects between arms: whose effect is wanted, on which scale, and its scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from orthofit.arrays import Floats, Mask
from orthofit.crossfit.nuisances import TREATMENT, Fitted
from orthofit.data.sample import Sample
from orthofit.errors import Fix, NotEstimableError
from orthofit.inference.confounding import OF_OUTCOME, OF_WEIGHTS, ComparedMeans, Confounding, SensitivityTerms
from orthofit.inference.effects import Effects, Parameter, unchanged
from orthofit.inference.estimates import as_ratios
from orthofit.inference.mean_curve import as_means
from orthofit.inference.propensity import EXTREME, Weighting
from orthofit.inference.solver import Score
from orthofit.models.arms.levels import arms_of, check_treated_level_known, with_numbered_arms
from orthofit.models.arms.model import MOST_STRANDED, WITH_EXPERIMENTS, TwoArms, outcomes
from orthofit.models.arms.varying import ArmRegression, corrected, needs_correcting
from orthofit.models.base import ParameterSet
from orthofit.models.irm import scales
from orthofit.models.plr.model import partialled_terms
from orthofit.models.requirements import Requirements
from orthofit.numerics.averages import mean
from orthofit.options import declared
from orthofit.reasons import Reason

TRIM = 0.1
"""The trimmed sample keeps propensities from TRIM to 1 − TRIM (Crump, Hotz, Imbens and Mitnik 2009)."""


class _Words(NamedTuple):
    """How an estimand is worded."""

    effect: str
    whom: str
    """The end of the headline."""
    everyone: str = "All rows"
    """The population, as a chart's label."""


ESTIMANDS = {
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
class AverageEffects(TwoArms):
    """Effects may differ freely between rows, and are averaged over the population that `estimand` names."""

    estimand: str = declared(
        "ate",
        "Whose effect",
        "Everyone's, that of the treated, or that of rows that could have gone either way.",
        "choice",
        {name: words.effect.capitalize() for name, words in ESTIMANDS.items()},
        selects_model=True,
    )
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

    title = "interactive model"
    requires = Requirements(WITH_EXPERIMENTS, "levels")

    @property
    def refusals(self) -> Mapping[str, Reason]:
        return {"sensitivity": Reason.RANDOMISED} if self.is_randomised else {}

    @property
    def by_means(self) -> bool:
        """Whether the estimates are functions of the arms' means, and not the root of one score."""
        return self.scale != "difference"

    def prepare(self, sample: Sample) -> Sample:
        sample = super().prepare(with_numbered_arms(sample))
        if self.estimand == "att":
            check_treated_level_known(sample, "The effect on the treated")
        return sample if self.scale == "difference" else scales.with_events(sample, self.scale)

    @property
    def limits(self) -> tuple[float, float]:
        """The ATT never divides by the propensity, and raising a small one gives weight to rows unlike any treated."""
        low, high = super().limits
        return 0.0 if self.estimand == "att" and not self.conventions.as_peers else low, high

    @property
    def calibrated(self) -> bool:
        """Only the ATE and the ATT need it. The other estimands already give the tails little or no weight."""
        return super().calibrated and self.estimand in ("ate", "att")

    @property
    def divides_by_propensity(self) -> bool:
        return self.estimand != "att"

    def prevalence(self, propensity: Floats) -> Floats:
        if self.estimand == "ate":
            return super().prevalence(propensity)
        return propensity if self.estimand == "att" else propensity * (1 - propensity)

    def _kept(self, propensity: Floats) -> Mask | None:
        """The rows of the trimmed sample; None for any other estimand."""
        return np.abs(propensity - 0.5) <= 0.5 - TRIM if self.estimand == "trimmed" else None

    def population(self, sample: Sample, propensity: Floats) -> tuple[Floats, Floats]:
        if self.estimand == "ate":
            return super().population(sample, propensity)
        kept = self._kept(propensity)
        expected = self.prevalence(propensity) if kept is None else kept.astype(float)
        weight = sample.d[:, 0] if self.estimand == "att" else expected
        if not (size := mean(weight, sample.weights)):
            raise NotEstimableError(
                f"No row has a propensity between {TRIM} and {1 - TRIM}, so trimming leaves nothing. "
                "Ask for the overlap-weighted effect instead."
            )
        return weight / size, expected / size

    def residuals(self, sample: Sample, fitted: Fitted) -> tuple[Floats, Floats]:
        return self.residualise(fitted, sample.y, outcomes(fitted)), sample.d - fitted[TREATMENT][:, None]

    def _differences(self, sample: Sample, fitted: Fitted, weighting: Weighting) -> list[Score]:
        """For each other arm, the doubly robust score of its difference from the reference."""
        ones, share, means = np.ones((sample.n, 1)), weighting.share[:, None], outcomes(fitted)
        return [
            Score(ones, share, self.contrast(sample, weighting, sample.y, means, arm), weighting.signed(arm))
            for arm in range(1, len(means))
        ]

    def against_reference(self, means: Floats) -> Floats:
        """Each other arm's mean against the first's: their difference, or the logarithm of their ratio."""
        linked = scales.linked(self.scale, means)
        return linked[1:] - linked[0]

    def effects(self, sample: Sample, fitted: Fitted) -> Effects:
        weighting = self.weighting(sample, fitted)
        confounding = partial(self._confounding, sample, fitted, weighting)
        if self.by_means:
            scores = _mean_scores(sample, fitted, weighting)
        elif self.estimand == "overlap":
            # Partialling out weights each row by e(1 − e), and is orthogonal to errors in those weights.
            u, v = self.residuals(sample, fitted)
            scores = [Score(v, v, u)]
            confounding = partial(partialled_terms, scores[0], sample.weights)
        else:
            scores = self._differences(sample, fitted, weighting)
        is_difference = self.scale == "difference"
        is_for_everyone = self.estimand != "overlap" and (weighting.share == 1).all()
        return replace(
            self.in_arms(sample, fitted, scores),
            varying=partial(self._varying, sample, fitted, scores),
            combine=self.against_reference if self.by_means else unchanged,
            scale=unchanged if is_difference else as_ratios,
            confounding=confounding,
            row_scores=partial(self._differences, sample, fitted, weighting) if is_for_everyone else None,
            kept=self._kept(weighting.chances[1]),
            compares_means=is_difference,
        )

    def _varying(self, sample: Sample, fitted: Fitted, scores: list[Score], basis: Floats) -> Effects:
        if needs_correcting(sample):
            regression = ArmRegression(sample, basis)
            fit, first = regression.fit(self.outcome_residual(sample, fitted)), 0 if self.by_means else 1
            scores = [
                corrected(each, fit, regression.moves(each, arm, None if self.by_means else 0))
                for arm, each in enumerate(scores, first)
            ]
        if self.scale != "difference":
            return scales.varying_ratios(sample, scores, self.scale, basis)
        return Effects(scores, self.against_reference if self.by_means else unchanged).linear_in(basis)

    def parameters(self, sample: Sample) -> tuple[Parameter, ...]:
        if self.scale == "difference":
            return super().parameters(sample)
        lead = f"{sample.treatments[0].name}: " if len(sample.treatments) == 1 else ""
        return tuple(
            Parameter(f"{lead}{each.level} vs {each.reference}", treatment=place)
            for place, each in enumerate(sample.treatments)
        )

    def parameter_sets(self, sample: Sample) -> dict[str, ParameterSet]:
        means = tuple(Parameter(level, levels=(level, None)) for level in arms_of(sample)[1])
        return {} if self.estimand == "overlap" else {"arms": ParameterSet(means, partial(self._arm_means, sample))}

    def _arm_means(self, sample: Sample, fitted: Fitted) -> Effects:
        return Effects(_mean_scores(sample, fitted, self.weighting(sample, fitted)), scale=as_means)

    def baselines(self, sample: Sample) -> dict[str, list[Sample]]:
        """Least squares gives differences, which cannot stand beside a ratio."""
        return super().baselines(sample) if self.scale == "difference" else {}

    def check_fit(self, sample: Sample, splits: Sequence[Fitted]) -> None:
        super().check_fit(sample, splits)
        if self.scale != "difference":
            scales.check_means(sample, self.scale, self._arm_means(sample, splits[0]).scores)

    def _confounding(self, sample: Sample, fitted: Fitted, weighting: Weighting, _: Floats, place: int) -> Confounding:
        arm, weights = place + 1, weighting.share * weighting.expected_share
        squared = weighting.signed(arm) ** 2
        # These terms average to E[α²] even if the propensities are a little wrong, but they can be negative.
        terms = 2 * weights * (1 / weighting.chances[arm] + 1 / weighting.chances[0]) - squared
        residual, explained = self.confounded_residual(sample, fitted, arm)
        part = SensitivityTerms(residual, terms if mean(terms, sample.weights) > 0 else squared)
        means = ComparedMeans((arm, 0), partial(scales.link_and_slope, self.scale), self.estimand == "att")
        return Confounding([part], OF_WEIGHTS, None if self.scale == "difference" else means, explained)

    def confounded_residual(self, sample: Sample, fitted: Fitted, arm: int) -> tuple[Floats, str]:
        """The outcome's residual for bounding this arm's contrast, and what its variance is called."""
        return self.outcome_residual(sample, fitted), OF_OUTCOME

    def stranded(self, propensity: Floats, weights: Floats | None) -> float:
        if self.estimand == "att":
            return mean(propensity * (propensity > 1 - EXTREME), weights) / mean(propensity, weights)
        return super().stranded(propensity, weights) if self.estimand == "ate" else 0.0

    def overlap_remedies(self, propensity: Floats, weights: Floats | None) -> list[Fix]:
        others = [AverageEffects(estimand=estimand) for estimand in ("overlap", "trimmed", "att")]
        return [
            Fix(f"Switch to the {other.effect_name}", settings=(("estimand", other.estimand),))
            for other in others
            if other.stranded(propensity, weights) <= MOST_STRANDED
        ]

    @property
    def effect_name(self) -> str:
        if self.scale == "difference":
            return ESTIMANDS[self.estimand].effect
        whose = {"att": " among the treated", "trimmed": " in the trimmed sample"}
        return self.ratio_name + whose.get(self.estimand, "")

    @property
    def ratio_name(self) -> str:
        return "odds ratio" if self.scale == "odds" else "risk ratio" if self.of_risks else "ratio of means"


def _mean_scores(sample: Sample, fitted: Fitted, weighting: Weighting) -> list[Score]:
    """For each arm, the score of its doubly robust mean over the population in question."""
    ones, share = np.ones((sample.n, 1)), weighting.share
    return [
        Score(ones, share[:, None], share * predicted + weights * (sample.y - predicted), weights)
        for predicted, weights in zip(outcomes(fitted), weighting.by_arm, strict=True)
    ]
