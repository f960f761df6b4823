"""The interactive model: doubly robust average effects of a two-valued treatment."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from orthofit.arrays import Floats
from orthofit.crossfit import TREATMENT
from orthofit.data.sample import Sample
from orthofit.errors import Finding, Fix, NotEstimableError
from orthofit.inference.solver import Score
from orthofit.models.base import FOLLOW_UPS, Fitted, Model, SensitivityTerms
from orthofit.models.plr import partialled_terms
from orthofit.models.propensity import EXTREME
from orthofit.models.two_arms import MOST_STRANDED, TwoArms, outcomes
from orthofit.numerics.averages import mean
from orthofit.options import declared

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

    key, rank, label, title = "irm", 1, "Interactive (ATE, ATT)", "interactive model"
    question = "The average effect (ATE or ATT)"
    description = "Treated against untreated, doubly robust. Effects may differ freely."
    two_valued = ("treatment",)
    follow_ups = tuple(FOLLOW_UPS)

    @property
    def limits(self) -> tuple[float, float]:
        """The ATT never divides by the propensity, and raising a small one gives weight to rows unlike any treated."""
        low, high = super().limits
        return 0.0 if self.estimand == "att" and not self.clips_both_ends else low, high

    def like_peers(self) -> Model:
        return replace(self, clips_both_ends=True) if self.estimand == "att" else self

    def prevalence(self, propensity: Floats) -> Floats:
        if self.estimand == "ate":
            return super().prevalence(propensity)
        return propensity if self.estimand == "att" else propensity * (1 - propensity)

    def kept(self, sample: Sample, fitted: Fitted) -> np.ndarray | bool:
        return self.estimand != "trimmed" or np.abs(self.propensity(fitted) - 0.5) <= 0.5 - TRIM

    def population(self, sample: Sample, fitted: Fitted) -> tuple[Floats, Floats]:
        if self.estimand == "ate":
            return super().population(sample, fitted)
        trimmed = self.estimand == "trimmed"
        expected = np.asarray(self.kept(sample, fitted), float) if trimmed else self.prevalence(self.propensity(fitted))
        weight = sample.d[:, 0] if self.estimand == "att" else expected
        if not (size := mean(weight, sample.weights)):
            raise NotEstimableError(
                f"No row has a propensity between {TRIM} and {1 - TRIM}, so trimming leaves nothing. "
                "Ask for the overlap-weighted effect instead."
            )
        return weight / size, expected / size

    def residuals(self, sample: Sample, fitted: Fitted) -> tuple[Floats, Floats]:
        return self.residualise(fitted, sample.y, outcomes(fitted)), sample.d - fitted[TREATMENT][:, None]

    def scores(self, sample: Sample, fitted: Fitted) -> list[Score]:
        if self.estimand == "overlap":
            # Partialling out weights each row by e(1 − e), and is orthogonal to errors in those weights.
            u, v = self.residuals(sample, fitted)
            return [Score(v, v, u)]
        contrast, share = self.contrast(sample, fitted, sample.y, outcomes(fitted)), self.population(sample, fitted)[0]
        return [Score(np.ones((sample.n, 1)), share[:, None], contrast, self.outcome_weights(sample, fitted))]

    def sensitivity_terms(self, sample: Sample, fitted: Fitted, theta: Floats, treatment: int) -> SensitivityTerms:
        if self.estimand == "overlap":
            return partialled_terms(self.moments(sample, fitted)[0], sample.weights, theta, treatment)
        e, (weight, expected) = self.propensity(fitted), self.population(sample, fitted)
        squared = self.outcome_weights(sample, fitted) ** 2
        terms = 2 * weight * expected / (e * (1 - e)) - squared
        residual = self.outcome_residual(sample, fitted)
        return SensitivityTerms(residual, terms if mean(terms, sample.weights) > 0 else squared)

    def stranded(self, propensity: Floats, weights: Floats | None) -> float:
        if self.estimand == "att":
            return mean(propensity * (propensity > 1 - EXTREME), weights) / mean(propensity, weights)
        return super().stranded(propensity, weights) if self.estimand == "ate" else 0.0

    def ways_out(self, propensity: Floats, weights: Floats | None) -> list[Fix]:
        others = [Interactive(estimand=estimand) for estimand in ("overlap", "trimmed", "att")]
        return [
            Fix(f"Switch to the {other.effect_name}", settings=(("estimand", other.estimand),))
            for other in others
            if other.stranded(propensity, weights) <= MOST_STRANDED
        ]

    def findings(self, sample: Sample, fitted: Fitted) -> Iterator[Finding]:
        yield from super().findings(sample, fitted) if self.estimand in ("ate", "att") else ()

    @property
    def effect_name(self) -> str:
        return _ESTIMANDS[self.estimand].effect

    @property
    def short_name(self) -> str:
        return self.estimand.upper() if len(self.estimand) == 3 else self.estimand

    @property
    def everyone(self) -> str:
        return _ESTIMANDS[self.estimand].everyone

    @property
    def confounded(self) -> str:
        return super().confounded if self.estimand == "overlap" else "the inverse-propensity weights' mean square"

    def whom(self, sample: Sample) -> str:
        return _ESTIMANDS[self.estimand].whom

    def method_sentences(self) -> list[str]:
        trimming = f"Rows with a propensity outside [{TRIM}, {1 - TRIM}] are left out (Crump et al. 2009)."
        return super().method_sentences() * (self.estimand != "overlap") + [trimming] * (self.estimand == "trimmed")
