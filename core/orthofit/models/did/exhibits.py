"""How a difference in differences is worded, and which sections and findings it has."""

from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar

from orthofit.checks.dependence import undeclared_clusters
from orthofit.engine.estimation import Estimation
from orthofit.errors import Finding
from orthofit.inference.estimates import Caption
from orthofit.models.did.adoption import adoption_of
from orthofit.models.did.cohort_exhibits import cohort_findings, cohorts, timing, two_way
from orthofit.models.did.cohorts import CohortEffects, two_by_two_counts
from orthofit.models.did.departures import departures
from orthofit.models.did.earlier_periods import earlier_cells, earlier_period_findings, model_of
from orthofit.models.did.event_study import base_period, base_times, event_study
from orthofit.models.did.model import SharedControls
from orthofit.models.did.raw_trends import raw_trends
from orthofit.render.chart import Rule
from orthofit.report.phrases import counted
from orthofit.report.presentation import Presentation
from orthofit.report.section import Section

_WINDOW = "periods_before", "periods_after", "composition"


def _has_event_times(fit: Estimation) -> bool:
    """Whether there are several, or a window was asked for. So a narrow window cannot take away its own options."""
    adoption, model = adoption_of(fit.sample), model_of(fit)
    return not model.window.is_whole or len({*map(adoption.since, model.cells(fit.sample))}) > 1


class PolicyChangePresentation(Presentation[CohortEffects], model=CohortEffects):
    """Adds the event study, the cohorts and the checks of parallel trends."""

    short_name, diagnostics, checks = "DiD", (), (undeclared_clusters,)
    whom = " in the treated units' treated periods"
    sections: ClassVar = {
        "event_study": Section("Estimates", "Event study", event_study, _has_event_times, _WINDOW),
        "raw_trends": Section("Estimates", "Raw trends", raw_trends, printed=False),
        "cohorts": Section(
            "Estimates", "Effects by cohort", cohorts, lambda fit: len(fit.families["cohorts"].parameters) > 1
        ),
        "timing": Section("Estimates", "Who is treated when", timing),
        "two_way": Section("Estimates", "Two-way OLS compared", two_way),
        "base_period": Section(
            "Sensitivity", "Choice of base period", base_period, lambda fit: "all_earlier" in fit.families
        ),
        "trends": Section(
            "Sensitivity", "Departures from parallel trends", departures, options=("magnitudes", *_WINDOW)
        ),
    }

    def caption(self, family: str, usual: Caption) -> Caption:
        if family == "event_study":
            heading, base = "Periods since treatment began", base_times(self.fit)[-1]
            return replace(usual, heading=heading, rules=(Rule("x", -0.5, "Treatment begins"),), zero_at=base)
        if family == "window_mean":
            return replace(usual, title="Mean effect in the window", heading="Since treatment began")
        if family == "cohorts":
            return replace(usual, title="Effects by cohort", heading="First treated")
        return replace(usual, title="Choice of base period", heading="Measured")

    def findings(self) -> Iterator[Finding]:
        yield from cohort_findings(adoption_of(self.sample), self.model.treated_cells(self.sample))
        yield from earlier_period_findings(self.fit)

    def assumption(self) -> str:
        like = " with the same controls" if self.sample.controls else ""
        periods = self.model.anticipation
        when = f"more than {counted(periods, 'period')} before" if periods else "before"
        return (
            f", without the treatment, {self.sample.outcome.name} would have moved in parallel in treated units and in "
            f"untreated ones{like}, and nobody reacted {when} it began"
        )

    def balance_sentences(self) -> list[str]:
        sentences = ["Each cohort is compared with its comparison units in its base period."]
        cells = self.model.fitted_cells(self.sample, self.fit.fitted[0])
        if not all(cells.fit(cell).tilts for cell in cells.treated):
            sentences.append(
                "Where either has too few units for a propensity, the weights stay as they are, and only the outcome's "
                "trend is adjusted for the controls."
            )
        return sentences

    def method_sentences(self) -> list[str]:
        model = self.model
        others = "not yet treated" if model.comparison == "not_yet" else "never treated"
        earlier = f" less {model.anticipation} for anticipation" if model.anticipation else ""
        sentences = [
            f"Each cohort is compared with units {others}, in each period against the last one before its treatment"
            f"{earlier}, by a doubly robust score (Sant'Anna and Zhao 2020). The estimate is the average over treated "
            "unit-periods (Callaway and Sant'Anna 2021)."
        ]
        if model.changing_controls == "adjust":
            sentences.append("The changes of controls that vary over time are adjusted for too.")
        if earlier_cells(self.fit):
            sentences.append(
                "Departures from parallel trends are bounded by multiples of the largest change before treatment "
                "(Rambachan and Roth 2023), with a union of intervals over the periods that it could lie in."
            )
        return sentences


class TwoByTwoPresentation(PolicyChangePresentation, model=SharedControls):
    """The wording where one function of the controls serves both groups and both periods."""

    def findings(self) -> Iterator[Finding]:
        yield from super().findings()
        if self.sample.controls:
            fewest = min(two_by_two_counts(self.sample))
            yield Finding(
                "controls_shared",
                "note",
                f"One group has only {fewest:,} rows in one period, too few to learn how the controls act there alone.",
                f"They are taken to act on {self.sample.outcome.name} in the same way in both groups and both periods.",
            )

    def balance_sentences(self) -> list[str]:
        return ["The groups are compared in the earlier period. Only regression adjusts them, so no weights change."]

    def assumption(self) -> str:
        return f"{super().assumption()}, and the controls act alike in both groups and periods"

    def method_sentences(self) -> list[str]:
        return [
            "The treatment's coefficient is that of a partially linear model with fixed effects for the two groups "
            "and the two periods."
        ]
