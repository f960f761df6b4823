"""Doubly robust effects of a two-valued treatment, without and with a two-valued instrument."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from orthofit.arrays import Floats, Mask
from orthofit.crossfit import Nuisance
from orthofit.data.sample import Sample, Variable
from orthofit.errors import NotEstimableError
from orthofit.inference.solver import Score
from orthofit.learners.recipe import Recipe
from orthofit.models.base import Exposure, Fitted, Model, as_indicator
from orthofit.models.fixed_effects import with_group_means
from orthofit.models.partially_linear import partialled_exposure
from orthofit.numerics.averages import mean
from orthofit.options import check_between, check_choice

DEFAULT_CLIP = 0.01
TRIM = 0.1
"""The trimmed sample keeps propensities from TRIM to 1 − TRIM (Crump, Hotz, Imbens and Mitnik 2009)."""

_LEAST_JUDGING = 0.05
"""Propensities are kept this far from 0 and 1 in judging a stack, so that one row cannot choose it."""

ESTIMANDS = {
    "ate": "average treatment effect",
    "att": "average effect on the treated",
    "overlap": "overlap-weighted average effect",
    "trimmed": "average effect in the trimmed sample",
}


@dataclass(frozen=True)
class TwoArms(Model):
    """Rows fall into two arms with a probability, the propensity, that depends on the controls."""

    clip: float = DEFAULT_CLIP

    propensity_key: ClassVar[str]

    def __post_init__(self) -> None:
        check_between("clip", self.clip, 0, 0.49, closed=True)

    @abstractmethod
    def assignment(self, sample: Sample) -> tuple[Variable, Floats]:
        """What puts a row in arm 0 or arm 1."""

    def nuisances(self, sample: Sample, outcome: Recipe, treatment: Recipe) -> dict[str, Nuisance]:
        variable, arm = self.assignment(sample)
        nuisances = {self.propensity_key: Nuisance(variable.name, arm, treatment, probability=True)}
        for side, (where, among) in enumerate(self._arms(sample)):
            label = f"{sample.outcome.name} {where}"
            nuisances[f"y|{side}"] = Nuisance(label, sample.y, outcome, among=among, counterpart=~among)
        return nuisances

    def _arms(self, sample: Sample) -> list[tuple[str, Mask]]:
        variable, arm = self.assignment(sample)
        levels = (variable.reference or "0", variable.level or "1")
        return [(f"where {variable.source} is {level}", arm == side) for side, level in enumerate(levels)]

    def features(self, sample: Sample) -> Floats:
        """A unit's share in arm 1 carries what its level says of the propensity (Arkhangelsky and Imbens 2024)."""
        effects = sample.fixed_effects if any(effect.grouping for effect in sample.fixed_effects) else ()
        arm = self.assignment(sample)[1]
        return with_group_means(super().features(sample), [arm], [each.codes for each in effects], sample.weights)

    def with_fixed_effects(self, sample: Sample, fitted: Fitted) -> Fitted:
        """Both arms of a level are shifted alike."""
        surprise = self.outcome_residual(sample, fitted)
        shift = surprise - sample.within(surprise)
        return {**fitted, **{key: fitted[key] + shift for key in ("y|0", "y|1")}}

    @property
    def limits(self) -> tuple[float, float]:
        """What propensities are clipped to."""
        return self.clip, 1 - self.clip

    def propensity(self, fitted: Fitted) -> Floats:
        return fitted[self.propensity_key].clip(max(self.limits[0], 1e-12), min(self.limits[1], 1 - 1e-12))

    def emphasis(self, fitted: Fitted) -> dict[str, Floats]:
        e = fitted[self.propensity_key].clip(_LEAST_JUDGING, 1 - _LEAST_JUDGING)
        return {"y|0": self._wanted(e) / (1 - e), "y|1": self._wanted(e) / e}

    def _wanted(self, propensity: Floats) -> Floats:
        """How common rows with this propensity are in the population in question, relative to the sample."""
        return np.ones_like(propensity)

    def clipped_count(self, fitted: Fitted) -> int:
        (low, high), e = self.limits, fitted[self.propensity_key]
        return int(np.count_nonzero((e >= high) | ((e <= low) & (low > 0))))

    def outcome_weights(self, sample: Sample, fitted: Fitted) -> Floats:
        """What each row's outcome counts for in the estimate, negative in arm 0."""
        return self.population(sample, fitted)[1] * self.inverse_weights(sample, fitted)

    def inverse_weights(self, sample: Sample, fitted: Fitted) -> Floats:
        """One over the probability of the row's own arm, negative in arm 0."""
        arm, e = self.assignment(sample)[1], self.propensity(fitted)
        return arm / e - (1 - arm) / (1 - e)

    def population(self, sample: Sample, fitted: Fitted) -> tuple[Floats, Floats]:
        """Each row's weight in the population whose effect is wanted, and its mean given the controls."""
        everyone = np.ones(sample.n)
        return everyone, everyone

    def outcome_residual(self, sample: Sample, fitted: Fitted) -> Floats:
        """The outcome less its prediction in the row's own arm."""
        return self._surprise(sample, sample.y, _outcomes(fitted))

    def _surprise(self, sample: Sample, values: Floats, arms: tuple[Floats, Floats]) -> Floats:
        return values - np.where(self.assignment(sample)[1], arms[1], arms[0])

    def _contrast(self, sample: Sample, fitted: Fitted, values: Floats, arms: tuple[Floats, Floats]) -> Floats:
        """Each row's doubly robust difference between the arms."""
        correction = self.outcome_weights(sample, fitted) * self._surprise(sample, values, arms)
        return self.population(sample, fitted)[0] * (arms[1] - arms[0]) + correction

    def _left_over(self, fitted: Fitted, values: Floats, arms: tuple[Floats, Floats]) -> Floats:
        return values - arms[0] - fitted[self.propensity_key] * (arms[1] - arms[0])


def _outcomes(fitted: Fitted) -> tuple[Floats, Floats]:
    return fitted["y|0"], fitted["y|1"]


@dataclass(frozen=True)
class Interactive(TwoArms):
    estimand: str = "ate"
    clips_both_ends: bool = False
    """Even for the ATT, as DoubleML does."""

    title = "interactive model"
    propensity_key = "d0"

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "estimand", str(self.estimand).lower())
        check_choice("estimand", self.estimand, ESTIMANDS)

    @property
    def effect_name(self) -> str:
        return ESTIMANDS[self.estimand]

    @property
    def short_name(self) -> str:
        return self.estimand.upper() if len(self.estimand) == 3 else self.estimand

    @property
    def everyone(self) -> str:
        return {"att": "All treated rows", "trimmed": "All rows kept"}.get(self.estimand, super().everyone)

    @property
    def confounded(self) -> str:
        return super().confounded if self.estimand == "overlap" else "the inverse-propensity weights' mean square"

    @property
    def trims(self) -> bool:
        return self.estimand == "trimmed"

    @property
    def limits(self) -> tuple[float, float]:
        """The ATT never divides by the propensity, and raising a small one gives weight to rows unlike any treated."""
        low, high = super().limits
        return 0.0 if self.estimand == "att" and not self.clips_both_ends else low, high

    def _wanted(self, propensity: Floats) -> Floats:
        if self.estimand == "ate":
            return super()._wanted(propensity)
        return propensity if self.estimand == "att" else propensity * (1 - propensity)

    def like_peers(self) -> Model:
        return replace(self, clips_both_ends=True) if self.estimand == "att" else self

    def prepared(self, sample: Sample) -> Sample:
        return as_indicator(super().prepared(sample), "treatment", self.title)

    def assignment(self, sample: Sample) -> tuple[Variable, Floats]:
        return sample.treatments[0], sample.d[:, 0]

    def population(self, sample: Sample, fitted: Fitted) -> tuple[Floats, Floats]:
        e = self.propensity(fitted)
        if self.estimand == "ate":
            return super().population(sample, fitted)
        if self.estimand == "att":
            weight, expected = sample.d[:, 0], e
        elif self.estimand == "overlap":
            weight = expected = e * (1 - e)
        else:
            weight = expected = (np.abs(e - 0.5) <= 0.5 - TRIM).astype(float)
        size = mean(weight, sample.weights)
        if size == 0:
            raise NotEstimableError(
                f"No row has a propensity between {TRIM} and {1 - TRIM}, so trimming leaves nothing. "
                "Ask for the overlap-weighted effect instead."
            )
        return weight / size, expected / size

    def residuals(self, sample: Sample, fitted: Fitted) -> tuple[Floats, Floats]:
        return self._left_over(fitted, sample.y, _outcomes(fitted)), sample.d - fitted["d0"][:, None]

    def score(self, sample: Sample, fitted: Fitted) -> Score:
        if self.estimand == "overlap":
            # Partialling out weights each row by e(1 − e), and is orthogonal to errors in those weights.
            u, v = self.residuals(sample, fitted)
            return Score(v, v, u)
        contrast = self._contrast(sample, fitted, sample.y, _outcomes(fitted))
        share = self.population(sample, fitted)[0]
        return Score(np.ones((sample.n, 1)), share[:, None], contrast, self.outcome_weights(sample, fitted))

    def exposure(self, sample: Sample, fitted: Fitted, theta: Floats, treatment: int) -> Exposure:
        if self.estimand == "overlap":
            return partialled_exposure(self.score(sample, fitted), sample.weights, theta, treatment)
        e, (weight, expected) = self.propensity(fitted), self.population(sample, fitted)
        squared = self.outcome_weights(sample, fitted) ** 2
        terms = 2 * weight * expected / (e * (1 - e)) - squared
        residual = self.outcome_residual(sample, fitted)
        return Exposure(residual, terms if mean(terms, sample.weights) > 0 else squared)


@dataclass(frozen=True)
class LocalAverage(TwoArms):
    title = "LATE model"
    instrumented = True
    propensity_key = "z0"
    effect_name = "local average treatment effect"
    short_name = "LATE"

    def prepared(self, sample: Sample) -> Sample:
        return as_indicator(as_indicator(super().prepared(sample), "treatment", self.title), "instrument", self.title)

    def assignment(self, sample: Sample) -> tuple[Variable, Floats]:
        return sample.instruments[0], sample.z[:, 0]

    def nuisances(self, sample: Sample, outcome: Recipe, treatment: Recipe) -> dict[str, Nuisance]:
        nuisances, d = super().nuisances(sample, outcome, treatment), sample.d[:, 0]
        for side, (where, among) in enumerate(self._arms(sample)):
            # Under one-sided compliance, take-up in one arm is known and is not fitted.
            if np.ptp(d[among]) > 0:
                nuisances[f"d|{side}"] = Nuisance(f"{sample.treatments[0].name} {where}", d, treatment, True, among)
        return nuisances

    def with_fixed_effects(self, sample: Sample, fitted: Fitted) -> Fitted:
        """Take-up is shifted as the outcome is, so that their ratio is unharmed."""
        arms = self._take_up(sample, fitted)
        surprise = self._surprise(sample, sample.d[:, 0], arms)
        shifted = {f"d|{side}": arm + surprise - sample.within(surprise) for side, arm in enumerate(arms)}
        return {**super().with_fixed_effects(sample, fitted), **shifted}

    def _take_up(self, sample: Sample, fitted: Fitted) -> tuple[Floats, Floats]:
        first_rows = (sample.z.argmin(), sample.z.argmax())
        without, given = (fitted.get(f"d|{side}", sample.d[row]) for side, row in enumerate(first_rows))
        return without, given

    def residuals(self, sample: Sample, fitted: Fitted) -> tuple[Floats, Floats]:
        v = self._left_over(fitted, sample.d[:, 0], self._take_up(sample, fitted))
        return self._left_over(fitted, sample.y, _outcomes(fitted)), v[:, None]

    def score(self, sample: Sample, fitted: Fitted) -> Score:
        compliance = self._contrast(sample, fitted, sample.d[:, 0], self._take_up(sample, fitted))
        contrast = self._contrast(sample, fitted, sample.y, _outcomes(fitted))
        return Score(np.ones((sample.n, 1)), compliance[:, None], contrast, self.outcome_weights(sample, fitted))
