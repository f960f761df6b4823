"""The interactive model, in which effects may differ freely between rows."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from itertools import combinations

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.crossfit.nuisances import Fitted, Key, Nuisance
from orthofit.data.sample import Sample
from orthofit.errors import Fix, NotEstimableError, SettingError
from orthofit.inference.confounding import OF_OUTCOME
from orthofit.inference.effects import Effects, Parameter
from orthofit.inference.propensity import clipped, near_certain
from orthofit.learners.learner_spec import LearnerSpec
from orthofit.models.arms.levels import arms_of, has_several_arms
from orthofit.models.arms.model import LEAST_JUDGING, MOST_STRANDED, outcomes
from orthofit.models.base import Menu, Model, ParameterSet
from orthofit.models.irm.averages import AverageEffects
from orthofit.numerics.averages import mean
from orthofit.reasons import Reason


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
        kind = SeveralArms if has_several_arms(sample) else Interactive
        return replace(kind(**asdict(self)), of_risks=of_risks, is_randomised=sample.sampling.is_randomised)


class SeveralArms(Interactive):
    """The interactive model for more than two arms. Each has a propensity of its own."""

    @property
    def refusals(self) -> Mapping[str, Reason]:
        return {**super().refusals, "row_effects": Reason.SEVERAL_EFFECTS}

    @property
    def by_means(self) -> bool:
        return True

    def prepare(self, sample: Sample) -> Sample:
        if self.estimand != "ate":
            raise SettingError(
                f"With more than two arms every mean is over all rows, so the estimand '{self.estimand}' does not "
                "apply. Ask for the average effect, or filter the treatment to two levels.",
                [Fix("Switch to the average treatment effect", settings=(("estimand", "ate"),))],
            )
        return super().prepare(sample)

    def propensity_keys(self, count: int) -> dict[int, Key]:
        return {arm: propensity_key(arm) for arm in range(count)}

    def fold_groups(self, sample: Sample) -> tuple[Ints | None, Ints | None]:
        return sample.clusters, arms_of(sample)[0]

    def stacking_weights(self, arm: int, fitted: Fitted) -> Floats:
        return 1 / fitted[propensity_key(arm)].clip(2 * LEAST_JUDGING / len(outcomes(fitted)))

    def effects(self, sample: Sample, fitted: Fitted) -> Effects:
        further = partial(self._outcomes_outside_arms, sample) if self.conventions.as_peers else None
        return replace(super().effects(sample, fitted), arms=None, confounding_nuisances=further)

    def _outcomes_outside_arms(self, sample: Sample, learner: LearnerSpec) -> dict[Key, Nuisance]:
        x = np.column_stack([arms_of(sample)[0], self.features(sample)])
        return {
            _outside_key(arm): Nuisance(f"{sample.outcome.name} except {where}", sample.y, learner, among=~rows, x=x)
            for arm, (where, rows) in enumerate(self.rows_by_arm(sample))
        }

    def confounded_residual(self, sample: Sample, fitted: Fitted, arm: int) -> tuple[Floats, str]:
        """Only the two arms compared can bias their contrast, so the other arms' rows count for nothing.

        DoubleML counts every row. For each of the two arms, it fits all the others as one function of the controls and
        the arm's number, and it averages the two squared residuals.
        """
        codes, residual = arms_of(sample)[0], self.outcome_residual(sample, fitted)
        if not self.conventions.as_peers:
            return residual * np.isin(codes, (0, arm)), f"{OF_OUTCOME} in the two arms"
        pair = [np.where(codes == each, residual, sample.y - fitted[_outside_key(each)]) for each in (0, arm)]
        return np.sqrt(np.mean(np.square(pair), axis=0)), OF_OUTCOME

    def chances(self, sample: Sample, fitted: Fitted) -> Floats:
        codes, chances = arms_of(sample)[0], propensities(fitted)
        for arm, chance in enumerate(chances):
            chances[arm] = clipped(chance, self.limits, sample.weights, codes == arm if self.calibrated else None)
        return chances

    def residuals(self, sample: Sample, fitted: Fitted) -> tuple[Floats, Floats]:
        chances = propensities(fitted)
        chances = chances / chances.sum(axis=0).clip(1e-12)
        return sample.y - (chances * outcomes(fitted)).sum(axis=0), sample.d - chances[1:].T

    def parameter_sets(self, sample: Sample) -> dict[str, ParameterSet]:
        levels = arms_of(sample)[1]
        pairs = list(combinations(range(len(levels)), 2))
        parameters = tuple(
            Parameter(f"{levels[arm]} vs {levels[base]}", treatment=arm - 1, levels=(levels[arm], levels[base]))
            for base, arm in pairs
        )

        def contrasts(means: Floats) -> Floats:
            against = np.append(0, self.against_reference(means))
            return np.array([against[arm] - against[base] for base, arm in pairs])

        def effects(fitted: Fitted) -> Effects:
            return replace(self.effects(sample, fitted), combine=contrasts)

        return super().parameter_sets(sample) | {"contrasts": ParameterSet(parameters, effects)}

    def check_overlap(self, sample: Sample, splits: Sequence[Fitted]) -> None:
        shares = np.median([stranded_by_arm(sample, fitted) for fitted in splits], axis=0)
        if shares.max() > MOST_STRANDED:
            raise NotEstimableError(
                f"Overlap fails for '{sample.treatments[0].source}': {shares.max():.0%} of rows have hardly any "
                f"counterparts where it is {arms_of(sample)[1][shares.argmax()]}, so an interval for that arm's mean "
                "would not cover. Merge or filter out that level, or use the partially linear model.",
                [Fix("Use the partially linear model", settings=(("model", "plr"),))],
            )

    def n_clipped(self, fitted: Fitted) -> int:
        return int(np.count_nonzero((propensities(fitted) < self.limits[0]).any(axis=0)))

    def overlap_remedies(self, propensity: Floats, weights: Floats | None) -> list[Fix]:
        return []


def _outside_key(arm: int) -> Key:
    """The key of the outcome's mean among the rows of all other arms."""
    return Key("outcome", 0, ("outside", arm))


def propensity_key(arm: int) -> Key:
    """The key of an arm's propensity. The reference has no column among the treatments."""
    return Key("treatment", arm - 1) if arm else Key("treatment", 0, "reference")


def propensities(fitted: Fitted) -> Floats:
    """Arms × rows, unclipped. Each is learned against all the others, so they need not add up to 1."""
    return np.array([fitted[propensity_key(arm)] for arm in range(len(outcomes(fitted)))])


def stranded_by_arm(sample: Sample, fitted: Fitted) -> Floats:
    """For each arm, the share of all rows with hardly any counterparts in it."""
    unlikely = (near_certain(1 - each, 1 - mean(each, sample.weights)) for each in propensities(fitted))
    return np.array([mean(each.astype(float), sample.weights) for each in unlikely])
