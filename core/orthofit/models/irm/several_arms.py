"""The interactive model for a treatment with more than two levels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.crossfit.nuisances import Key
from orthofit.data.sample import Role, Sample
from orthofit.errors import Fix, NotEstimableError, SettingError
from orthofit.inference.propensity import least_credible, near_certain
from orthofit.inference.solver import Score
from orthofit.models.arms.levels import arms_of
from orthofit.models.arms.model import LEAST_JUDGING, MOST_STRANDED, outcomes
from orthofit.models.arms.randomised import normalised
from orthofit.models.base import Fitted, Parameter, ParameterSet
from orthofit.models.irm.model import Interactive
from orthofit.numerics.averages import effective_count, mean
from orthofit.render import numbers
from orthofit.render.chart import SERIES, Axis, Chart, Line
from orthofit.render.table import Table, columns
from orthofit.report.exhibit import Exhibit
from orthofit.report.section import Section

if TYPE_CHECKING:
    from orthofit.result import DMLResult


def _key(arm: int) -> Key:
    """Of an arm's propensity. The reference has no column among the treatments."""
    return Key("treatment", arm - 1) if arm else Key("treatment", 0, "reference")


def _propensities(fitted: Fitted) -> Floats:
    """Arms × rows, unclipped. Each is learned against all the others, so they need not add up to 1."""
    return np.array([fitted[_key(arm)] for arm in range(len(outcomes(fitted)))])


def _stranded(sample: Sample, fitted: Fitted) -> Floats:
    """For each arm, the share of all rows with hardly any counterparts in it."""
    unlikely = (near_certain(1 - each, 1 - mean(each, sample.weights)) for each in _propensities(fitted))
    return np.array([mean(each.astype(float), sample.weights) for each in unlikely])


def overlap_by_arm(result: "DMLResult", _: int) -> Exhibit:
    sample, fitted, model = result.sample, result.fitted[0], result.model
    assert isinstance(model, SeveralArms)
    (codes, levels), stranded, chances = arms_of(sample), _stranded(sample, fitted), _propensities(fitted)
    weights = model.arm_weights(sample, fitted) * (1.0 if sample.weights is None else sample.weights)
    counts, effective = np.bincount(codes), np.array([effective_count(each) for each in weights])
    rows = tuple(
        (level, numbers.count(int(count)), numbers.count(round(worth)), numbers.percent(share))
        for level, count, worth, share in zip(levels, counts, effective, stranded, strict=True)
    )
    weakest, below = (effective / counts).argmin(), np.linspace(0.01, 0.99, 50)
    reading = (
        f"Once weighted to resemble all rows, the weakest arm ({levels[weakest]}) is worth "
        f"{effective[weakest] / counts[weakest]:.0%} of its rows. At most {stranded.max():.0%} of all rows have hardly "
        "any counterparts in an arm. A line that starts at the left edge marks rows that almost never get that level."
    )
    lines = tuple(
        Line(np.quantile(each, below), below, label=level, role=SERIES[arm % len(SERIES)], dashed=arm >= len(SERIES))
        for arm, (level, each) in enumerate(zip(levels, chances, strict=True))
    )
    axes = Axis("Estimated chance of the arm", limits=(0, 1)), Axis("Share of rows with a lower chance", limits=(0, 1))
    table = Table("Overlap by arm", columns("Arm", "Rows", "Effective sample size", "Without counterparts"), rows)
    return Exhibit("Overlap by arm", reading, (Chart("Overlap by arm", reading, *axes, lines),), (table,))


@dataclass(frozen=True)
class SeveralArms(Interactive):
    """Each level's doubly robust mean over all rows, and its contrast with the reference level."""

    two_valued: ClassVar[tuple[Role, ...]] = ()
    several_treatments = True
    sections: ClassVar = {
        **Interactive.sections,
        "arm_overlap": Section(
            "Diagnostics", "Overlap by arm", overlap_by_arm, lambda fit: fit.sample.design != "experiment"
        ),
    }

    @property
    def by_means(self) -> bool:
        return True

    def prepared(self, sample: Sample) -> Sample:
        if self.estimand != "ate":
            raise SettingError(
                f"With more than two arms every mean is over all rows, so the estimand '{self.estimand}' does not "
                "apply. Ask for the average effect, or filter the treatment to two levels.",
                [Fix("Switch to the average treatment effect", settings=(("estimand", "ate"),))],
            )
        return super().prepared(sample)

    def propensity_keys(self, count: int) -> dict[int, Key]:
        return {arm: _key(arm) for arm in range(count)}

    def fold_groups(self, sample: Sample) -> tuple[Ints | None, Ints | None]:
        return sample.clusters, arms_of(sample)[0]

    def emphasis(self, fitted: Fitted) -> dict[Key, Floats]:
        chances = _propensities(fitted)
        return {Key("outcome", 0, arm): 1 / e.clip(2 * LEAST_JUDGING / len(chances)) for arm, e in enumerate(chances)}

    def arm_weights(self, sample: Sample, fitted: Fitted) -> Floats:
        chances = _propensities(fitted)
        members = arms_of(sample)[0] == np.arange(len(chances))[:, None]
        for chance, own in zip(chances, members, strict=True) if self.calibrated else ():
            chance.clip(least_credible(chance, own, sample.weights), out=chance)
        weights = members / chances.clip(max(self.limits[0], 1e-12), self.limits[1])
        return normalised(sample, weights) if self.is_randomised else weights

    def residuals(self, sample: Sample, fitted: Fitted) -> tuple[Floats, Floats]:
        chances = _propensities(fitted)
        chances = chances / chances.sum(axis=0).clip(1e-12)
        return sample.y - (chances * outcomes(fitted)).sum(axis=0), sample.d - chances[1:].T

    def families(self, sample: Sample) -> dict[str, ParameterSet]:
        levels = arms_of(sample)[1]
        pairs = list(combinations(range(len(levels)), 2))
        parameters = tuple(
            Parameter(f"{levels[arm]} vs {levels[base]}", treatment=arm - 1, levels=(levels[arm], levels[base]))
            for base, arm in pairs
        )

        def contrasts(means: Floats) -> Floats:
            against = np.append(0, self.combine(sample, means))
            return np.array([against[arm] - against[base] for base, arm in pairs])

        scores: partial[list[Score]] = partial(self.mean_scores, sample)
        return super().families(sample) | {"contrasts": ParameterSet(parameters, scores, contrasts, self.reported)}

    def arms(self, sample: Sample, fitted: Fitted) -> None:
        return None

    def check_overlap(self, sample: Sample, splits: Sequence[Fitted]) -> None:
        shares = np.median([_stranded(sample, fitted) for fitted in splits], axis=0)
        if shares.max() > MOST_STRANDED:
            raise NotEstimableError(
                f"Overlap fails for '{sample.treatments[0].source}': {shares.max():.0%} of rows have hardly any "
                f"counterparts where it is {arms_of(sample)[1][shares.argmax()]}, so an interval for that arm's mean "
                "would not cover. Merge or filter out that level, or use the partially linear model.",
                [Fix("Use the partially linear model", settings=(("model", "plr"),))],
            )

    def n_clipped(self, fitted: Fitted) -> int:
        return int(np.count_nonzero((_propensities(fitted) < self.limits[0]).any(axis=0)))

    def overlap_remedies(self, propensity: Floats, weights: Floats | None) -> list[Fix]:
        return []
