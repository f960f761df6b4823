"""What is said and shown of average effects between arms."""

from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar

import numpy as np

from orthofit.errors import Finding
from orthofit.inference.displays import entries_of, interval_table
from orthofit.inference.estimates import Caption
from orthofit.models.arms.exhibits import ArmsPresentation
from orthofit.models.arms.levels import arms_of
from orthofit.models.irm.averages import ESTIMANDS, TRIM, AverageEffects
from orthofit.models.irm.model import SeveralArms, propensities, stranded_by_arm
from orthofit.models.irm.ratio_exhibits import E_VALUE, ratio_headline
from orthofit.numerics.averages import effective_count
from orthofit.postestimation.study_fit import StudyFit
from orthofit.render import numbers
from orthofit.render.chart import SERIES, Axis, Chart, Line
from orthofit.render.numbers import readable
from orthofit.render.table import Table, columns
from orthofit.report.captions import captioned_family
from orthofit.report.exhibit import Exhibit
from orthofit.report.presentation import presentation
from orthofit.report.section import Section


def arm_means(result: StudyFit, _: int) -> Exhibit:
    """The mean outcome had everyone been given each arm and, with several arms, every pair's contrast."""
    found, sample = captioned_family(result, "arms"), result.sample
    column = sample.listed("treatment")
    means = ", ".join(f"{readable(theta)} with {name}" for name, theta in zip(found.names, found.theta, strict=True))
    reading = (
        f"Had {presentation(result).everyone.lower()} been given the same level of {column}, the mean of "
        f"{sample.outcome.name} would be {means}. These intervals can overlap even where a contrast is clear."
    )
    tables = [found.table]
    if "contrasts" in result.families:
        pairs = captioned_family(result, "contrasts")
        tables.append(interval_table(pairs.caption.title, column, entries_of(pairs), simultaneous=True))
    return Exhibit("Arms", reading, (found.chart,), tuple(tables))


_ARM_MEANS = Section("Estimates", "Arms", arm_means, lambda fit: "arms" in fit.families)


def overlap_by_arm(result: StudyFit, _: int) -> Exhibit:
    """For several arms, how well each one's rows can stand for all rows."""
    sample, fitted, model = result.sample, result.fitted[0], result.model
    assert isinstance(model, SeveralArms)
    (codes, levels), stranded, chances = arms_of(sample), stranded_by_arm(sample, fitted), propensities(fitted)
    weights = model.arm_weights(sample, fitted) * sample.row_weights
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


def _has_learned_arms(fit: StudyFit) -> bool:
    return len(fit.sample.treatments) > 1 and not fit.sample.sampling.is_randomised


class AveragesPresentation(ArmsPresentation[AverageEffects], model=AverageEffects):
    """Words the estimand and the scale, and adds the arms' means and any E-values."""

    sections: ClassVar = {
        "arms": _ARM_MEANS,
        **ArmsPresentation.sections,
        "e_value": E_VALUE,
        "arm_overlap": Section("Diagnostics", "Overlap by arm", overlap_by_arm, _has_learned_arms),
    }

    @property
    def diagnostics(self) -> tuple[str, ...]:
        suited = {"gap": True, "residuals": self.model.scale == "difference", "overlap": not self.model.is_randomised}
        return tuple(key for key, suits in suited.items() if suits)

    def caption(self, family: str, usual: Caption) -> Caption:
        title = "Adjusted mean of each arm" if family == "arms" else "Every pair of arms"
        return replace(usual, title=title, heading=self.sample.listed("treatment"))

    def clipping_findings(self) -> Iterator[Finding]:
        if self.model.estimand in ("ate", "att"):
            yield from super().clipping_findings()

    @property
    def short_name(self) -> str:
        estimand = self.model.estimand
        whose = estimand.upper() if estimand in ("ate", "att") else estimand
        if self.model.scale == "difference":
            return whose
        return self.model.ratio_name if estimand == "ate" else f"{self.model.ratio_name}, {whose}"

    @property
    def everyone(self) -> str:
        return ESTIMANDS[self.model.estimand].everyone

    @property
    def whom(self) -> str:
        is_plain_ratio = self.model.scale != "difference" and self.model.estimand == "ate"
        return "" if is_plain_ratio else ESTIMANDS[self.model.estimand].whom

    def headline(self, place: int) -> str:
        return "" if self.model.scale == "difference" else ratio_headline(self.fit, place)

    def method_sentences(self) -> list[str]:
        sentences = [] if self.model.estimand == "overlap" else super().method_sentences()
        if self.model.estimand == "trimmed":
            sentences.append(f"Rows with a propensity outside [{TRIM}, {1 - TRIM}] are left out (Crump et al. 2009).")
        if self.model.by_means:
            sentences.append("Each arm's mean is over the same rows, and the estimates are functions of those means.")
        if self.model.scale != "difference":
            sentences.append("E-values follow VanderWeele and Ding (2017).")
        return sentences
