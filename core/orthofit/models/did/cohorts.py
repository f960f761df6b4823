"""Difference in differences: a doubly robust effect for each cohort and period, and averages of those."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from orthofit.arrays import Floats, Ints, Mask
from orthofit.crossfit.nuisances import Fitted, Key, Nuisance
from orthofit.data.sample import Sample
from orthofit.data.structure import with_unit_and_time_effects
from orthofit.errors import Fix, NotEstimableError, SettingError
from orthofit.inference.effects import Effects, Parameter
from orthofit.inference.propensity import near_certain
from orthofit.inference.solver import Score
from orthofit.learners.learner_spec import LearnerSpec
from orthofit.models.arms.model import MOST_STRANDED
from orthofit.models.base import Model, ParameterSet
from orthofit.models.did.adoption import Cell, adoption_of, earlier_by_cohort
from orthofit.models.did.cell_effects import FEWEST_TO_LEARN_FROM, CellDesign, CellFit
from orthofit.models.did.changing_controls import check_changing_controls, check_separable
from orthofit.models.did.control_slopes import ControlSlopes, control_slopes
from orthofit.models.did.few_treated import CellSums
from orthofit.models.did.sample import arranged_for_adoption
from orthofit.models.requirements import Requirements
from orthofit.numerics.averages import totals
from orthofit.numerics.products import dots
from orthofit.options import declared
from orthofit.reasons import Reason

_MOST_LEARNED_CELLS = 2000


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

    title, effect_name = "difference-in-differences model", "average effect on the treated"
    requires = Requirements(("policy",), "two values")
    refusals: ClassVar = dict.fromkeys(("row_effects", "policy"), Reason.TREATED_ONLY) | dict.fromkeys(
        ("subgroups", "sensitivity"), Reason.PENDING
    )

    def prepare(self, sample: Sample) -> Sample:
        return arranged_for_adoption(super().prepare(sample), self.anticipation)

    def fold_groups(self, sample: Sample) -> tuple[Ints | None, Ints | None]:
        found = adoption_of(sample)
        ranks = np.unique(found.cohort, return_inverse=True)[1][found.unit.codes] % 128
        if found.folds_keep_units_whole:
            return sample.clusters, ranks
        return None, 2 * ranks + (found.period >= found.row_cohort.min())

    def cells(self, sample: Sample) -> list[Cell]:
        """Those with a treated unit, and enough to compare it with."""
        if (key := (Cell, self.comparison, self.anticipation)) not in sample.cache:
            sample.cache[key] = self._usable(sample)
        return sample.cache[key]

    def _usable(self, sample: Sample) -> list[Cell]:
        found = adoption_of(sample)
        least = FEWEST_TO_LEARN_FROM if sample.controls else 2

        def enough(cell: Cell, treated: Mask, compared: Mask) -> bool:
            own, others = (cell.rows[side & (found.weights[cell.rows] > 0)] for side in (treated, compared))
            return (
                len(own) >= (least if found.is_pooled else 1) and len(others) >= least and found.independent(others) > 1
            )

        every = found.cells(self.comparison == "not_yet", self.anticipation)
        cells = [cell for cell in every if all(enough(cell, *side[:2]) for side in found.sides(cell))]
        if not any(cell.is_treated for cell in cells):
            never = self.comparison == "never"
            raise NotEstimableError(
                f"No treated period has at least {least} "
                f"{'units that are never treated' if never else 'untreated units'} "
                "to compare with, that are also seen in the period before treatment. "
                + ("Compare with units not yet treated." if never else "Add units that were treated later or never."),
                [Fix("Compare with units not yet treated", settings=(("comparison", "not_yet"),))] * never,
            )
        if sample.controls and len(cells) > _MOST_LEARNED_CELLS:
            raise SettingError(
                f"There are {len(cells):,} pairs of cohort and period, and with controls the limit is "
                f"{_MOST_LEARNED_CELLS:,}. Use coarser periods or a shorter span, or leave out the controls."
            )
        return cells

    def _slopes(self, sample: Sample) -> ControlSlopes | None:
        found = adoption_of(sample)
        return control_slopes(found) if self.changing_controls == "adjust" and len(found.changing_controls) else None

    def _design(self, sample: Sample, cell: Cell) -> CellDesign:
        return CellDesign(adoption_of(sample), cell, self._slopes(sample))

    def _fit(self, sample: Sample, fitted: Fitted, cell: Cell) -> CellFit:
        return CellFit(self._design(sample, cell), fitted, self.conventions.calibrated, self.conventions.as_peers)

    def nuisances(self, sample: Sample, outcome: LearnerSpec, treatment: LearnerSpec) -> dict[Key, Nuisance]:
        designs = [self._design(sample, cell) for cell in self.cells(sample) if sample.controls]
        return dict(pair for design in designs for pair in design.nuisances(outcome, treatment))

    def sums(self, sample: Sample, fitted: Fitted) -> CellSums:
        """For any weighted sum of the cells' effects."""
        return CellSums(adoption_of(sample), self.cells(sample), lambda cell: self._fit(sample, fitted, cell).effect)

    def _average(self, sums: CellSums, fitted: Fitted, cells: Sequence[Cell], from_all_earlier: bool = False) -> Score:
        """The score of the cells' mean, weighted by their treated units, whose numbers are estimated too."""
        found, sample = sums.found, sums.found.sample
        w, earlier = found.weights, earlier_by_cohort(sums.cells) if from_all_earlier else {}
        count, pooled, treated, compared, noise = np.zeros((5, sample.n))
        coefficients, plain = dict[Cell, Floats](), self.conventions.plain_errors

        def add(cell: Cell, rows: Ints, times: Floats | float) -> None:
            """The cell's effect, so many times for each of those treated rows."""
            each, size = sums.effect(cell), np.sum(w[rows] * times)
            pooled[rows] += times * each.theta
            treated[cell.rows] += size * each.from_treated
            # As a jackknife would, since a mean of few units lies closer to them than the truth does.
            compared[cell.rows] += size * each.from_compared / (1 if plain else 1 - 1 / max(each.n_compared, 2))
            noise[cell.rows] += size * each.outcome_weights
            coefficients[cell] = np.array([size])

        for cell in cells:
            add(cell, members := found.members(cell), 1.0)
            count[members] += 1
        for cohort, own in earlier.items():
            if len(rows := np.flatnonzero(count * (found.row_cohort == cohort))):
                for cell in own:
                    add(cell, rows, -count[rows] / (len(own) + 1))
        if (slopes := self._slopes(sample)) and len(slopes.places):
            moves = sum(size * self._fit(sample, fitted, cell).imbalance for cell, size in coefficients.items())
            treated -= dots(slopes.influence, np.atleast_2d(moves))[:, 0]
        ones = np.broadcast_to(1.0, (sample.n, 1))
        if plain or sample.clusters is None or found.independent(np.flatnonzero(count * w)) > 1:
            return Score(ones, count[:, None], pooled + treated + compared, noise)
        # A lone treated cluster shows no spread, so the compared clusters' terms are stretched to its modelled noise.
        lone = sums.estimates({cell: size / (w @ count) for cell, size in coefficients.items()}, 0.95)
        jackknifed = totals(sample.clusters, w * compared) / (w.sum() - totals(sample.clusters, w))
        stretch = lone.se[0] / (np.sqrt(jackknifed @ jackknifed) or 1.0)
        return Score(ones, ones, lone.theta[0] + stretch * compared, noise * (count == 0), float(lone.df[0]))

    def _averages(self, sample: Sample, groups: Sequence[Sequence[Cell]], fitted: Fitted) -> Effects:
        sums = self.sums(sample, fitted)
        return Effects([self._average(sums, fitted, cells) for cells in groups])

    def treated_cells(self, sample: Sample) -> list[Cell]:
        return [cell for cell in self.cells(sample) if cell.is_treated]

    def effects(self, sample: Sample, fitted: Fitted) -> Effects:
        return self._averages(sample, [self.treated_cells(sample)], fitted)

    def parameter_sets(self, sample: Sample) -> dict[str, ParameterSet]:
        found, treated = adoption_of(sample), self.treated_cells(sample)
        by_time: dict[Parameter, list[Cell]] = {}
        by_cohort: dict[Parameter, list[Cell]] = {}
        for cell in sorted(self.cells(sample), key=found.since):
            since = found.since(cell)
            by_time.setdefault(Parameter(f"{since:+d}".replace("+0", "0"), at=since), []).append(cell)
        for cell in treated:
            by_cohort.setdefault(Parameter(found.labels[cell.cohort]), []).append(cell)
        families = {
            key: ParameterSet(tuple(groups), partial(self._averages, sample, [*groups.values()]))
            for key, groups in (("event_study", by_time), ("cohorts", by_cohort))
        }
        if not {cell.cohort for cell in treated}.isdisjoint(earlier_by_cohort(self.cells(sample))):
            name = Parameter("From all earlier periods")
            families["all_earlier"] = ParameterSet((name,), partial(self._from_all_earlier, sample))
        return families

    def _from_all_earlier(self, sample: Sample, fitted: Fitted) -> Effects:
        sums = self.sums(sample, fitted)
        return Effects([self._average(sums, fitted, self.treated_cells(sample), from_all_earlier=True)])

    def residuals(self, sample: Sample, fitted: Fitted) -> tuple[Floats, Floats]:
        """What the units' and the periods' effects leave."""
        two_way = with_unit_and_time_effects(sample)
        return two_way.within(sample.y), two_way.within(sample.d)

    def baselines(self, sample: Sample) -> dict[str, list[Sample]]:
        return {"Two-way OLS": [with_unit_and_time_effects(sample)]}

    def check_fit(self, sample: Sample, splits: Sequence[Fitted]) -> None:
        found, cells = adoption_of(sample), self.treated_cells(sample)
        if found.independent(np.concatenate([cell.rows[cell.treated] for cell in cells])) < 2:
            raise NotEstimableError(
                "The estimate would rest on one treated unit or cluster, whose effect cannot be told from whatever "
                "else set it apart. Use data with at least two that have untreated units to compare with."
            )
        if self.changing_controls != "base" and len(found.changing_controls):
            check_separable(found)
        if self.changing_controls == "ask" and len(found.changing_controls):
            check_changing_controls(self.sums(sample, splits[0]), partial(self._fit, sample, splits[0]))
        self.check_overlap(sample, splits[0])

    def check_overlap(self, sample: Sample, fitted: Fitted) -> None:
        found, stranded, treated = adoption_of(sample), 0, 0
        for cell in self.treated_cells(sample):
            treated += int(np.count_nonzero(cell.treated & found.in_period(cell)))
            for tilt in self._design(sample, cell).tilts[:1]:
                rate, rows = tilt.target.sum() / (tilt.target | tilt.rows).sum(), tilt.target & found.in_period(cell)
                stranded += int(np.count_nonzero(near_certain(fitted[tilt.key][rows], rate)))
        if (share := stranded / treated) <= MOST_STRANDED:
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
    periods = np.unique(sample.time.index, return_inverse=True)[1]
    return np.bincount(2 * periods + sample.unit.codes, minlength=4).tolist() if periods.max() == 1 else []
