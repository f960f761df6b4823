"""Difference in differences: a doubly robust effect for each cohort and period, and averages of those."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np

from orthofit.arrays import Floats, Ints
from orthofit.crossfit.nuisances import Fitted, Key, Nuisance
from orthofit.data.sample import Sample
from orthofit.data.structure import with_unit_and_time_effects
from orthofit.errors import Fix, NotEstimableError, SettingError
from orthofit.inference.effects import Effects, Parameter
from orthofit.learners.learner_spec import LearnerSpec
from orthofit.models.arms.model import MOST_STRANDED
from orthofit.models.base import Model, ParameterSet
from orthofit.models.did.adoption import Cell, adoption_of, earlier_by_cohort
from orthofit.models.did.balance import base_period_arms, stranded_share
from orthofit.models.did.cell_effects import CellDesign
from orthofit.models.did.changing_controls import check_changing_controls, check_separable
from orthofit.models.did.confounding import treated_trends, trend_confounding
from orthofit.models.did.control_slopes import ControlSlopes, control_slopes
from orthofit.models.did.fitted_cells import FittedCells
from orthofit.models.did.modifiers import modifier_rules
from orthofit.models.did.sample import adoption_sample, with_indicators
from orthofit.models.did.varying import varying_effects
from orthofit.models.did.window import Window, span_text
from orthofit.models.requirements import Requirements
from orthofit.options import declared
from orthofit.reasons import Reason
from orthofit.sampling.groups import ranks

_MOST_LEARNED_CELLS = 2000
_LIMIT: dict[str, Any] = {"bounds": (0, 1_000_000), "unset": "All", "refit": False}


@dataclass(frozen=True)
class CohortEffects(Model):
    """Sant'Anna and Zhao's (2020) score in each of Callaway and Sant'Anna's (2021) cells, cross-fitted."""

    comparison: str = declared(
        "not_yet",
        "Compare with",
        "Units that are treated later add precision, if nobody reacts before their treatment begins.",
        "choice",
        {"not_yet": "All units not yet treated", "never": "Units that are never treated"},
        selects_model=True,
    )
    anticipation: int = declared(
        0,
        "Periods of anticipation",
        "How many periods before its treatment a unit may already react to it.",
        "whole",
        bounds=(0, 1000),
        selects_model=True,
    )
    changing_controls: str = declared(
        "ask",
        "Changing controls",
        "Adjust for changes that the treatment cannot have caused, such as a second policy. Hold a control that it may "
        "affect at its value before treatment.",
        "choice",
        {
            "ask": "Hold them, but ask if it matters",
            "base": "Hold them at their values before treatment",
            "adjust": "Adjust for their changes too",
        },
        advanced=True,
    )
    periods_before: int | None = declared(
        None,
        "Periods before",
        "How far back the event study goes, with its test and the bounds on departures. The estimate does not change.",
        "whole",
        **_LIMIT,
    )
    periods_after: int | None = declared(
        None,
        "Periods after",
        "How far the event study goes past the first treated period, which is 0. The estimate does not change.",
        "whole",
        **_LIMIT,
    )
    composition: str = declared(
        "all",
        "Cohorts shown",
        "With the same cohorts in each period of the event study, a change over time cannot come from who is counted. "
        "The estimate does not change.",
        "choice",
        {
            "all": "All in each period",
            "balanced": "The same throughout",
            "balanced_after": "The same once treated",
        },
        refit=False,
    )
    magnitudes: tuple[float, ...] = declared(
        (0.5, 1.0, 1.5, 2.0),
        "Sizes of departure",
        "Multiples of the largest change before treatment to give bounds for. Those for 0 and 1 are always given.",
        "numbers",
        bounds=(0, 1000),
        refit=False,
    )

    title, effect_name = "difference-in-differences model", "average effect on the treated"
    requires = Requirements(("policy",), "two values")
    refusals: ClassVar = dict.fromkeys(("row_effects", "policy"), Reason.TREATED_ONLY)

    def prepare(self, sample: Sample) -> Sample:
        return adoption_sample(super().prepare(sample), self.anticipation)

    def fold_groups(self, sample: Sample) -> tuple[Ints | None, Ints | None]:
        adoption = adoption_of(sample)
        # Strata must fit in one byte, even when doubled below.
        strata = ranks(adoption.cohort)[adoption.unit.codes] % 128
        if adoption.folds_keep_units_whole:
            return sample.clusters, strata
        return None, 2 * strata + (adoption.period >= adoption.row_cohort.min())

    def cells(self, sample: Sample) -> list[Cell]:
        """The cells that have a treated unit, and enough others to compare it with."""
        if (key := (Cell, self.comparison, self.anticipation)) not in sample.cache:
            sample.cache[key] = self._usable(sample)
        return sample.cache[key]

    def _usable(self, sample: Sample) -> list[Cell]:
        adoption = adoption_of(sample)
        cells = [*filter(adoption.is_usable, adoption.cells(self.comparison == "not_yet", self.anticipation))]
        if not any(cell.is_treated for cell in cells):
            never = self.comparison == "never"
            raise NotEstimableError(
                f"No treated period has at least {adoption.fewest_compared} "
                f"{'units that are never treated' if never else 'untreated units'} "
                "to compare with, that are also seen in the period before treatment. "
                + ("Compare with units not yet treated." if never else "Add units that were treated later or never."),
                [Fix("Compare with units not yet treated", settings=(("comparison", "not_yet"),))] if never else [],
            )
        if sample.controls and len(cells) > _MOST_LEARNED_CELLS:
            raise SettingError(
                f"There are {len(cells):,} pairs of cohort and period, and with controls the limit is "
                f"{_MOST_LEARNED_CELLS:,}. Use coarser periods or a shorter span, or leave out the controls."
            )
        return cells

    def _slopes(self, sample: Sample) -> ControlSlopes | None:
        adjusts = self.changing_controls == "adjust" and len(adoption_of(sample).changing_controls)
        return control_slopes(sample) if adjusts else None

    def nuisances(self, sample: Sample, outcome: LearnerSpec, treatment: LearnerSpec) -> dict[Key, Nuisance]:
        adoption, slopes = adoption_of(sample), self._slopes(sample)
        designs = [CellDesign(adoption, cell, slopes) for cell in self.cells(sample) if sample.controls]
        return dict(pair for design in designs for pair in design.nuisances(outcome, treatment))

    def fitted_cells(self, sample: Sample, fitted: Fitted) -> FittedCells:
        """The cells with one split's predictions."""
        return FittedCells(adoption_of(sample), self.cells(sample), self._slopes(sample), fitted, self.conventions)

    def treated_cells(self, sample: Sample) -> list[Cell]:
        return [cell for cell in self.cells(sample) if cell.is_treated]

    @property
    def window(self) -> Window:
        return Window(self.periods_before, self.periods_after, self.composition)

    def event_cells(self, sample: Sample) -> dict[int, list[Cell]]:
        """The cells behind each time of the event study. It is empty if the window is."""
        return self.window.cells_by_time(adoption_of(sample), self.cells(sample))

    def treated_event_cells(self, sample: Sample) -> dict[int, list[Cell]]:
        """The same, from the first treated period on."""
        return {since: cells for since, cells in self.event_cells(sample).items() if since >= 0}

    def check_window(self, sample: Sample) -> None:
        """Only what needs the window refuses an empty one, so the estimate stands while the window is changed."""
        if not self.event_cells(sample):
            raise self.window.refusal(adoption_of(sample), self.cells(sample))

    def effects(self, sample: Sample, fitted: Fitted) -> Effects:
        cells = self.fitted_cells(sample, fitted)
        return Effects(
            [cells.average(cells.treated)],
            varying=partial(varying_effects, cells),
            modifiers=modifier_rules(cells.adoption, cells.treated, with_indicators if sample.controls else None),
            confounding=lambda *_: trend_confounding(cells),
            confounding_nuisances=partial(treated_trends, cells),
            arms=partial(base_period_arms, cells),
            by_cluster=True,
        )

    def _averages(self, sample: Sample, groups: Sequence[Sequence[Cell]], fitted: Fitted) -> Effects:
        return Effects([*map(self.fitted_cells(sample, fitted).average, groups)])

    def parameter_sets(self, sample: Sample) -> dict[str, ParameterSet]:
        adoption, treated = adoption_of(sample), self.treated_cells(sample)
        by_cohort: dict[Parameter, list[Cell]] = {}
        for cell in treated:
            by_cohort.setdefault(Parameter(adoption.labels[cell.cohort]), []).append(cell)
        times = tuple(Parameter(f"{since:+d}" if since else "0", at=since) for since in self.event_cells(sample))
        sets = {
            "event_study": ParameterSet(times, partial(self._event_study, sample)),
            "cohorts": ParameterSet(tuple(by_cohort), partial(self._averages, sample, [*by_cohort.values()])),
        }
        if not self.window.is_whole and (after := self.treated_event_cells(sample)):
            name = Parameter(span_text([*after]).capitalize())
            sets["window_mean"] = ParameterSet((name,), partial(self._window_mean, sample))
        if not {cell.cohort for cell in treated}.isdisjoint(earlier_by_cohort(self.cells(sample))):
            name = Parameter("From all earlier periods")
            sets["all_earlier"] = ParameterSet((name,), partial(self._from_all_earlier, sample))
        return sets

    def _event_study(self, sample: Sample, fitted: Fitted) -> Effects:
        self.check_window(sample)
        return self._averages(sample, [*self.event_cells(sample).values()], fitted)

    def _window_mean(self, sample: Sample, fitted: Fitted) -> Effects:
        """Each of the window's treated event times counts alike, however many units it has."""
        each = self._averages(sample, [*self.treated_event_cells(sample).values()], fitted)
        return Effects(each.scores, lambda effects: effects.mean(keepdims=True))

    def _from_all_earlier(self, sample: Sample, fitted: Fitted) -> Effects:
        cells = self.fitted_cells(sample, fitted)
        return Effects([cells.average(cells.treated, from_all_earlier=True)])

    def residuals(self, sample: Sample, fitted: Fitted) -> tuple[Floats, Floats]:
        """What the units' and the periods' effects leave."""
        two_way = with_unit_and_time_effects(sample)
        return two_way.within(sample.y), two_way.within(sample.d)

    def baselines(self, sample: Sample) -> dict[str, list[Sample]]:
        return {"Two-way OLS": [with_unit_and_time_effects(sample)]}

    def check_fit(self, sample: Sample, splits: Sequence[Fitted]) -> None:
        adoption, cells = adoption_of(sample), self.treated_cells(sample)
        if adoption.independent(np.concatenate([cell.rows[cell.treated] for cell in cells])) < 2:
            raise NotEstimableError(
                "The estimate would rest on one treated unit or cluster, whose effect cannot be told from whatever "
                "else set it apart. Use data with at least two that have untreated units to compare with."
            )
        if self.changing_controls != "base" and len(adoption.changing_controls):
            check_separable(adoption)
        if self.changing_controls == "ask" and len(adoption.changing_controls):
            check_changing_controls(self.fitted_cells(sample, splits[0]))
        self.check_overlap(sample, splits[0])

    def check_overlap(self, sample: Sample, fitted: Fitted) -> None:
        if (share := stranded_share(self.fitted_cells(sample, fitted))) <= MOST_STRANDED:
            return
        # With one start and no later period, fixed effects compare the same rows, but extrapolate along the controls.
        regression = Fix(
            "Use fixed effects, taking the controls to act alike in both groups",
            settings=(("design", "panel"), ("model", "plr")),
        )
        raise NotEstimableError(
            f"Overlap fails for '{sample.treatments[0].name}': given the controls, {share:.0%} of the treated have "
            "hardly any like units to compare with, so an interval would not cover. Keep only the kinds of unit "
            "that both groups have. Remove a control only if it does no more than mark the treated group.",
            [regression] if two_by_two_counts(sample) else [],
        )


def two_by_two_counts(sample: Sample) -> list[int]:
    """The rows of each group in each period, if there are just two of each. Otherwise nothing."""
    if sample.unit is None or sample.time is None or len(sample.unit.labels) != 2:
        return []
    periods = ranks(sample.time.index)
    return np.bincount(2 * periods + sample.unit.codes, minlength=4).tolist() if periods.max() == 1 else []
