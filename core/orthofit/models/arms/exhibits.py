"""What is said and shown of any comparison of arms, and of an experiment itself."""

from collections.abc import Iterator
from typing import ClassVar, TypeVar

import numpy as np

from orthofit.crossfit.nuisances import Key
from orthofit.errors import Finding, NotEstimableError
from orthofit.inference.displays import Entry, forest
from orthofit.models.arms.levels import arms_of
from orthofit.models.arms.model import TwoArms
from orthofit.models.arms.randomised import chances, without_controls
from orthofit.models.arms.trial_checks import attrition, imbalance, imbalance_findings
from orthofit.postestimation.study_fit import StudyFit
from orthofit.render import numbers
from orthofit.render.table import Cell, Table, columns
from orthofit.report.exhibit import Exhibit
from orthofit.report.phrases import counted, p_text
from orthofit.report.presentation import Presentation
from orthofit.report.section import Section

A = TypeVar("A", bound=TwoArms)


def randomisation(result: StudyFit, _: int) -> Exhibit:
    """How the arms were assigned, how balanced they are, and how many outcomes each lost."""
    sample, (codes, levels), shares = result.sample, arms_of(result.sample), chances(result.sample)
    assigned, within = sample.sampling.assigned, []
    if sample.blocks:
        within.append(f"{counted(len(sample.blocks.labels), 'block')} of {sample.blocks.name}")
    if sample.time:
        within.append(f"each period of {sample.time.name}")
    where = f" within {' and '.join(within)}" if within else ""
    units = f"clusters of {assigned.name}, which were assigned as wholes" if assigned else "rows"
    sentences = [f"Arms are taken as drawn at random{where}, so each one's chance is its share of the {units}."]
    if found := imbalance(sample):
        verdict = "more than chance would give" if found.p_value < 0.05 else "which chance could give"
        sentences.append(
            f"The least balanced control is {found.control} (z = {found.z:.1f}), {verdict} "
            f"({p_text(found.p_value)}, allowing for the number of controls)."
        )
    spans = (" to ".join(dict.fromkeys(f"{end:.1%}" for end in (each.min(), each.max()))) for each in shares)
    counts = {"Rows analysed": np.bincount(codes).tolist()}
    if assigned:
        counts["Clusters"] = [len(np.unique(assigned.codes[codes == arm])) for arm in range(len(levels))]
    rows = tuple(zip(levels, *(map(numbers.count, each) for each in counts.values()), spans, strict=True))
    tables = [Table("Assignment", columns("Arm", *counts, "Chance"), rows)]
    if loss := attrition(result.unlabelled.sample):
        cells = tuple(
            (level, numbers.count(int(drawn)), numbers.count(int(lost)), numbers.percent(lost / drawn))
            for level, drawn, lost in zip(levels, loss.assigned, loss.lost, strict=True)
        )
        tables.append(Table("Attrition by arm", columns("Arm", "Assigned", "Outcome missing", "Share lost"), cells))
        if share := loss.lost.sum() / loss.assigned.sum():
            test = f"test of equal attrition in every arm: {p_text(loss.p_value)}"
            sentences.append(f"The outcome is missing for {share:.1%} of those assigned ({test}).")
        else:
            sentences.append("No outcome is missing.")
    return Exhibit("Randomisation", " ".join(sentences), tables=tuple(tables))


def precision(result: StudyFit, focus: int) -> Exhibit:
    """An experiment's estimates with and without its controls."""
    sample, own = result.sample, result.estimates
    means = {key: without_controls(sample, each) for key, each in result.nuisances.items() if each.among is not None}
    plain = result.estimates_with(means)
    # A ratio's interval is made on the log scale, where its width does not depend on the estimate.
    kept = own.se / plain.se * (plain.theta / own.theta if own.null else 1.0)
    change = f"narrowed the interval by {1 - kept[focus]:.0%}, as much as {kept[focus] ** -2 - 1:.0%} more rows would"
    if kept[focus] > 0.995:
        change = "did not narrow the interval"
    reading = (
        f"For {own.names[focus]}, the controls {change}. After a random draw they are not needed to remove bias, "
        "so the two estimates should be close."
    )
    rows: tuple[tuple[Cell, ...], ...] = tuple(
        (
            name,
            *numbers.aligned(plain.theta[row], plain.se[row], own.theta[row], own.se[row]),
            numbers.percent(1 - kept[row]),
        )
        for row, name in enumerate(own.names)
    )
    heads = columns("Effect", "Without controls", "Std. error", "With controls", "Std. error", "Narrower by")
    entries = [Entry("Without controls", plain, focus, "muted"), Entry("With controls", own, focus)]
    chart = forest("With and without the controls", f"Estimate for {own.names[focus]}", entries)
    return Exhibit("What the controls add", reading, (chart,), (Table("What the controls add", heads, rows),))


def _randomised(result: StudyFit) -> bool:
    return result.sample.sampling.is_randomised


class ArmsPresentation(Presentation[A], model=TwoArms):
    """What the doubly robust models share: warnings about overlap, and an experiment's sections."""

    sections: ClassVar = {
        "precision": Section(
            "Estimates", "What the controls add", precision, lambda fit: _randomised(fit) and fit.sample.controls
        ),
        "randomisation": Section("Diagnostics", "Randomisation", randomisation, _randomised),
    }

    def findings(self) -> Iterator[Finding]:
        if self.model.is_randomised:
            yield from imbalance_findings(self.sample, "panel" in self.model.requires.designs)
        else:
            yield from self.clipping_findings()
        # Whoever accepts poor overlap gets the refusal as a warning.
        try:
            if self.model.accept_poor_overlap:
                self.model.check_overlap(self.sample, self.fit.fitted)
        except NotEstimableError as refusal:
            remedy = "It is estimated only because poor overlap was accepted, so do not rely on its interval."
            yield Finding("poor_overlap", "warning", str(refusal), remedy, refusal.fixes)

    def clipping_findings(self) -> Iterator[Finding]:
        model, sample, fitted = self.model, self.sample, self.fit.fitted[0]
        if count := model.n_clipped(fitted):
            yield Finding(
                "clipped_propensities",
                "warning" if count > sample.n / 100 else "note",
                f"{count:,} of {sample.n:,} propensities were clipped to between {model.limits[0]:g} and "
                f"{model.limits[1]:g}; for those rows the estimate leans on the outcome model.",
                "Compare with an estimate that gives such rows little weight.",
                tuple(model.overlap_remedies(fitted[Key(model.assigned)], sample.weights)[:1]),
            )

    def assumption(self) -> str:
        if not self.model.is_randomised:
            return super().assumption()
        strata = self.sample.sampling.assignment_strata
        within = f" within each {strata.name}" if strata else ""
        drawn = f"{self.sample.listed(self.model.assigned)} was drawn at random{within}"
        if self.sample.instruments:
            drawn += f" and affects {self.sample.outcome.name} only through {self.sample.listed('treatment')}"
        return f" the controls were measured before assignment, dropping out is unrelated to the arm, and {drawn}"

    def method_sentences(self) -> list[str]:
        if self.model.is_randomised:
            return [
                "The score is doubly robust. Each arm's chance is its share of the rows or clusters that were "
                "assigned, within any blocks and periods, and is not learned."
            ]
        clipped = f"with propensities clipped to [{self.model.limits[0]:g}, {self.model.limits[1]:g}]"
        calibrated = " and calibrated in their tails" if self.model.calibrated else ""
        return [f"The score is doubly robust, {clipped}{calibrated}."]
