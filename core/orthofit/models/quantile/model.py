"""Quantile effects: how a two-valued treatment moves each part of the outcome's distribution."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import numpy as np

from orthofit.arrays import Floats
from orthofit.crossfit.nuisances import TREATMENT, Fitted, Key, Nuisance
from orthofit.data.sample import Sample
from orthofit.errors import Fix, NotEstimableError, SettingError, counted
from orthofit.inference.effects import Effects, Parameter
from orthofit.inference.mean_curve import as_means
from orthofit.inference.solver import Score
from orthofit.learners.learner_spec import LearnerSpec
from orthofit.models.arms.blocks import effects_in
from orthofit.models.arms.levels import arms_of
from orthofit.models.arms.model import TwoArms
from orthofit.models.arms.randomised import normalised
from orthofit.models.arms.varying import small_levels
from orthofit.models.base import Menu, ParameterSet
from orthofit.models.quantile.scores import FEWEST_BEYOND, quantile_score, varying_quantile
from orthofit.models.requirements import Requirements
from orthofit.numerics.averages import mean, quantiles
from orthofit.options import declared
from orthofit.reasons import Reason

_FEWEST_VALUES = 10
"""An outcome with fewer has quantiles that only jump from one value to the next."""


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

    key, title, effect_name = "quantile", "quantile model", "quantile treatment effect"
    menu = Menu(
        "Quantile effects",
        "The effect on low, middle and high outcomes",
        "Quantile effects: how the whole distribution moves, and not just its mean.",
        rank=8,
    )
    requires = Requirements(("rows", "experiment"), "two values", numeric_outcome=True)
    refusals: ClassVar = dict.fromkeys(("row_effects", "policy", "sensitivity"), Reason.NOT_A_MEAN)

    def __post_init__(self) -> None:
        super().__post_init__()
        levels = tuple(sorted(set(self.quantile_levels))) or QuantileEffects.quantile_levels
        object.__setattr__(self, "quantile_levels", levels)

    def prepare(self, sample: Sample) -> Sample:
        sample = super().prepare(sample)
        if (count := len(np.unique(sample.y))) < _FEWEST_VALUES:
            raise SettingError(
                f"Quantile effects need an outcome with at least {_FEWEST_VALUES} values, and "
                f"'{sample.outcome.name}' has {count}. Estimate the average effect instead.",
                [Fix("Estimate the average effect", settings=(("model", "irm"),))],
            )
        fewest = int(np.bincount(arms_of(sample)[0], sample.row_weights > 0).min())
        fine = tuple(at for at in self.quantile_levels if round(fewest * min(at, 1 - at), 9) >= FEWEST_BEYOND)
        if far := [f"{at:g}" for at in self.quantile_levels if at not in fine]:
            raise NotEstimableError(
                f"The smaller arm has {counted(fewest, 'row')}, so fewer than {FEWEST_BEYOND} lie beyond the "
                f"quantile at {' or '.join(far)}. Choose levels nearer 0.5.",
                [Fix("Leave out those levels", settings=(("quantile_levels", fine or (0.5,)),))],
            )
        return sample

    def places(self) -> list[tuple[Key, int, float]]:
        """The key, the arm and the level of each quantile."""
        return [(Key("outcome", 0, (arm, at)), arm, at) for arm in (0, 1) for at in self.quantile_levels]

    def outcome_nuisances(self, sample: Sample, learner: LearnerSpec) -> dict[Key, Nuisance]:
        """In each arm, the chance of an outcome at or below a first guess at each quantile."""
        rows, name = self.rows_by_arm(sample), sample.outcome.name
        # These chances are never divided by, so the automatic learner can fit them as means, which is far quicker.
        chance = not learner.adaptive
        return {
            key: Nuisance(
                f"{name} up to its {at:g} quantile {rows[arm][0]}",
                sample.y,
                learner,
                chance,
                rows[arm][1],
                depends_on=(TREATMENT,),
                target_from=partial(self._below_first_guess, sample, arm, at),
                pilot_only=True,
            )
            for key, arm, at in self.places()
        }

    def _below_first_guess(self, sample: Sample, arm: int, level: float, fitted: Fitted) -> Floats:
        weights = self.arm_weights(sample, fitted)[arm] * sample.row_weights
        return (sample.y <= quantiles(sample.y, level, weights)).astype(float)

    def with_fixed_effects(self, sample: Sample, fitted: Fitted) -> Fitted:
        """Both arms of a level are shifted alike, at each quantile."""
        shifted = dict(fitted)
        for at in self.quantile_levels:
            keys = [key for key, _, own in self.places() if own == at]
            below = (self._below_first_guess(sample, arm, at, fitted) for arm in (0, 1))
            residual = self.in_own_arm(sample, [each - fitted[key] for key, each in zip(keys, below, strict=True)])
            shifted |= {key: fitted[key] + effects_in(sample, residual) for key in keys}
        return shifted

    def residuals(self, sample: Sample, fitted: Fitted) -> tuple[Floats, Floats]:
        """The outcome's mean is not learned, so it is only centred."""
        return sample.y - mean(sample.y, sample.weights), sample.d - fitted[TREATMENT][:, None]

    def _scores(self, sample: Sample, fitted: Fitted) -> list[Score]:
        weights = normalised(sample, self.arm_weights(sample, fitted))
        return [quantile_score(sample, weights[arm], fitted[key], at) for key, arm, at in self.places()]

    def effects(self, sample: Sample, fitted: Fitted) -> Effects:
        def differences(coefficients: Floats) -> Floats:
            untreated, treated = _exact(sample, coefficients).reshape(2, -1)
            return _exact(sample, treated - untreated)

        def varying(basis: Floats) -> Effects:
            weights, scores = normalised(sample, self.arm_weights(sample, fitted)), []
            for _, arm, level in self.places():
                prognosis = np.mean([fitted[key] for key, own, _ in self.places() if own == arm], axis=0)
                # A small block's level is largely its own rows' outcomes, which would mix their groups.
                prognosis = sample.within(prognosis) if small_levels(sample) else prognosis
                scores += varying_quantile(sample, weights[arm], prognosis, level, basis)
            return Effects(scores, differences)

        found = self.in_arms(sample, fitted, self._scores(sample, fitted))
        return replace(found, combine=differences, varying=varying, noise=None)

    def parameters(self, sample: Sample) -> tuple[Parameter, ...]:
        (own,) = sample.treatments
        return tuple(
            Parameter(f"{own.name}, quantile {at:g}", f"{at:g}", 0, own.change, at) for at in self.quantile_levels
        )

    def parameter_sets(self, sample: Sample) -> dict[str, ParameterSet]:
        levels = arms_of(sample)[1]
        each = (Parameter(f"{levels[arm]}, {at:g}", at=at, levels=(levels[arm], None)) for _, arm, at in self.places())

        def effects(fitted: Fitted) -> Effects:
            return Effects(self._scores(sample, fitted), partial(_exact, sample), as_means)

        return {"quantiles": ParameterSet(tuple(each), effects)}

    def baselines(self, sample: Sample) -> dict[str, list[Sample]]:
        return {}

    def overlap_remedies(self, propensity: Floats, weights: Floats | None) -> list[Fix]:
        settings = (("model", "irm"), ("estimand", "overlap"))
        return [Fix("Switch to the overlap-weighted average effect", settings=settings)]


def _exact(sample: Sample, values: Floats) -> Floats:
    """Round off floating-point error, since a tied quantile is one of the outcome's values.

    The imaginary part, which carries the derivative, is kept.
    """
    decimals = -math.ceil(math.log10(max(1e-12 * np.ptp(sample.y), 1e-14 * np.abs(sample.y).max())))
    return values - values.real + np.array([round(each, decimals) + 0.0 for each in values.real.tolist()])
