"""Difference in differences: a doubly robust effect for each cohort and period, and averages of those."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from orthofit.arrays import Floats, Ints, Mask
from orthofit.crossfit import Key, Nuisance
from orthofit.data.sample import Sample, Variable
from orthofit.data.structure import with_unit_and_time_effects
from orthofit.errors import Finding, Fix, NotEstimableError, SettingError, quoted, removal
from orthofit.inference.solver import Score
from orthofit.learners.learner_spec import LearnerSpec
from orthofit.models import did_exhibits
from orthofit.models.adoption import Cell, adoption_of
from orthofit.models.base import Family, Fitted, Model, Parameter
from orthofit.models.propensity import least_credible, near_certain
from orthofit.models.two_arms import MOST_STRANDED, TwoArms
from orthofit.numerics.averages import effective_count, group_means, totals
from orthofit.options import declared

if TYPE_CHECKING:
    from orthofit.engine.estimation import Estimation

_FEWEST_TO_LEARN_FROM = 5
"""Rows from which an outcome's trend is learned. With fewer, some training set would hold next to none."""

_FEWEST_FOR_PROPENSITY = 10
"""On each side. A smaller cohort is adjusted for by the outcome's trend alone."""

_MOST_LEARNED_CELLS, _MOST_LEVELS = 2000, 500
_FEWEST_TO_KEEP_WHOLE = 20
"""In cross-sections of fewer units, folds of whole units would hold out whole cohorts."""


@dataclass(frozen=True, eq=False)
class _Effect:
    """One cell's estimate. Its influence terms, times the rows' weights, sum to its error."""

    cell: Cell
    theta: float
    from_treated: Floats
    from_compared: Floats
    outcome_weights: Floats
    n_compared: float
    """Their effective number."""


@dataclass(frozen=True)
class DifferenceInDifferences(Model):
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
    calibrated: bool = False
    """Whether propensities are clipped where the compared units stop bearing them out."""
    as_peers: bool = False
    """With no correction for few units, and propensities clipped at both ends."""

    key, rank, label, title = "did", 5, "Difference in differences", "difference-in-differences model"
    question = "The effect on the treated, by difference in differences"
    description = "Their change since the period before treatment, against that of like units without it."
    effect_name, short_name = "average effect on the treated", "DiD"
    designs, two_valued, follow_ups = ("policy",), ("treatment",), ("stability",)
    sections = did_exhibits.SECTIONS
    omits = (
        *("residuals", "balance", "overlap", "influence", "gap", "score_intervals"),
        *("influential_rows", "treated_in_groups", "clusters_divided", "serial_dependence"),
    )

    def with_calibrated_tails(self) -> Model:
        return replace(self, calibrated=True)

    def like_peers(self) -> Model:
        return replace(self, as_peers=True)

    def arranged(self, sample: Sample) -> Sample:
        """Units never seen before their treatment go, and cross-sections of very few units are unclustered."""
        sample = _with_indicators(self.prepared(sample))
        found = adoption_of(sample)
        early = found.row_cohort <= self.anticipation
        if (early | (found.row_cohort == found.n_periods)).all():
            raise NotEstimableError(
                f"No unit is seen both before and after '{sample.treatments[0].source}' begins"
                f"{', once anticipation is allowed for' * bool(self.anticipation)}. The treatment must be 1 only in a "
                "unit's treated periods: if this column marks the treated group, multiply it by one for 'after'."
            )
        sample = sample.dropping(early, "In units treated from the start")
        found = adoption_of(sample)
        _check_units_whole(sample)
        treated = np.count_nonzero(found.cohort < found.cohort.max())
        if (
            not found.is_panel
            and sample.clustering
            and sample.clustering.implied
            and min(treated, len(found.cohort) - treated) < 2
        ):
            return replace(sample, clustering=None)
        if found.is_panel and sample.weights is not None:
            return replace(sample, weights=group_means(found.unit.codes, sample.weights))
        return sample

    def prepared(self, sample: Sample) -> Sample:
        return sample if "adoption" in sample.worked_out else super().prepared(sample)

    def fold_groups(self, sample: Sample) -> tuple[Ints | None, Ints | None]:
        found = adoption_of(sample)
        ranks = np.unique(found.cohort, return_inverse=True)[1][found.unit.codes] % 128
        if sample.controls and (found.is_panel or len(found.cohort) >= _FEWEST_TO_KEEP_WHOLE):
            return sample.clusters, ranks
        return None, 2 * ranks + (found.period >= found.row_cohort.min())

    def cells(self, sample: Sample) -> list[Cell]:
        """Those with a treated unit, and enough to compare it with."""
        if self not in sample.worked_out:
            sample.worked_out[self] = self._usable(sample)
        return sample.worked_out[self]

    def _usable(self, sample: Sample) -> list[Cell]:
        found, weights = adoption_of(sample), _weights(sample)
        least = _FEWEST_TO_LEARN_FROM if sample.controls else 2

        def enough(cell: Cell, treated: Mask, compared: Mask) -> bool:
            own, others = (cell.rows[side & (weights[cell.rows] > 0)] for side in (treated, compared))
            return (
                len(own) >= (1 if found.is_panel else least) and len(others) >= least and found.independent(others) > 1
            )

        every = found.cells(self.comparison == "not_yet", self.anticipation)
        cells = [cell for cell in every if all(enough(cell, *side[:2]) for side in found.sides(cell))]
        if not any(cell.period >= cell.cohort for cell in cells):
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

    def nuisances(self, sample: Sample, outcome: LearnerSpec, treatment: LearnerSpec) -> dict[Key, Nuisance]:
        found, cells, nuisances = adoption_of(sample), self.cells(sample), {}
        for cell in cells if sample.controls else ():
            learn = partial(Nuisance, rows=cell.rows, x=found.controls(cell))
            y, cohort = found.outcome(cell), f"being in cohort {found.labels[cell.cohort]}"
            what = f"{sample.outcome.name}, {found.labels[cell.base]} to {found.labels[cell.period]}"
            for key, among in self._outcome_keys(sample, cell).items():
                nuisances[key] = learn(f"change in {what}" if found.is_panel else what, y, outcome, among=among)
            if propensity := _propensity_key(cell):
                among = cell.treated | cell.compared
                label = f"{cohort}, of {among.sum():,}"
                nuisances[propensity] = learn(label, cell.treated.astype(float), treatment, True, among)
        return nuisances

    def _outcome_keys(self, sample: Sample, cell: Cell) -> dict[Key, Mask]:
        """A panel needs only the comparison's trend; cross-sections need each group's mean in each period."""
        found = adoption_of(sample)
        return {
            Key("outcome", 0, (cell.cohort, cell.period, sign, is_treated)): rows
            for treated, compared, sign in found.sides(cell)
            for is_treated, rows in ((False, compared), (True, treated))[: 1 if found.is_panel else 2]
        }

    def _odds(self, fitted: Fitted, cell: Cell, weights: Floats) -> Floats:
        key = _propensity_key(cell) if fitted else None
        if key is None:
            return np.ones(len(cell.rows))
        e = fitted[key].clip(TwoArms.clip if self.as_peers else 1e-12, 1 - TwoArms.clip)
        if self.calibrated:
            e = e.clip(max=1 - least_credible(1 - e, cell.compared, weights * (cell.treated | cell.compared)))
        return e / (1 - e)

    def _effect(self, sample: Sample, fitted: Fitted, cell: Cell) -> _Effect:
        found, w = adoption_of(sample), _weights(sample)[cell.rows]
        y, odds, none = found.outcome(cell), self._odds(fitted, cell, w), np.zeros(len(w))
        theta, terms, loadings, counts = 0.0, np.zeros((2, len(w))), none.copy(), []
        for treated, compared, sign in found.sides(cell):
            untreated, own = (
                fitted.get(Key("outcome", 0, (cell.cohort, cell.period, sign, side))) for side in (False, True)
            )
            untreated = none if untreated is None else untreated
            own = untreated if own is None else own
            # Three weighted means: of the modelled gap, and of each group's residuals.
            parts = (
                (cell.treated, own - untreated, 0, sign),
                (treated, y - own, 0, sign),
                (compared * odds, y - untreated, 1, -sign),
            )
            for place, (tilt, values, side, direction) in enumerate(parts):
                share = tilt / np.dot(w, tilt)
                centre = (w * share) @ values
                theta += direction * centre
                terms[side] += direction * share * (values - centre)
                loadings += direction * share * (place > 0)
            by = w * compared * odds
            counts.append(effective_count(by if sample.clusters is None else totals(sample.clusters[cell.rows], by)))
        return _Effect(cell, theta, terms[0], terms[1], loadings, min(counts))

    def _average(self, sample: Sample, effects: Sequence[_Effect]) -> Score:
        """The score of the cells' mean, weighted by their treated units, whose numbers are estimated too."""
        found, w = adoption_of(sample), _weights(sample)
        count, pooled, treated, compared, noise = np.zeros((5, sample.n))
        for each in effects:
            cell = each.cell
            members = cell.rows[cell.treated] if found.is_panel else np.flatnonzero(found.row_cohort == cell.cohort)
            size = w[members].sum()
            count[members] += 1
            pooled[members] += each.theta
            treated[cell.rows] += size * each.from_treated
            # As a jackknife would, since a mean of few units lies closer to them than the truth does.
            compared[cell.rows] += size * each.from_compared / (1 if self.as_peers else 1 - 1 / max(each.n_compared, 2))
            noise[cell.rows] += size * each.outcome_weights
        ones = np.broadcast_to(1.0, (sample.n, 1))
        if self.as_peers or found.independent(np.flatnonzero(count * w)) > 1:
            return Score(ones, count[:, None], pooled + treated + compared, noise)
        # A lone treated unit shows no spread, so it is given that of one compared unit (Conley and Taber 2011).
        stretch = sample.n / (w @ count) * np.sqrt(1 + np.mean([each.n_compared for each in effects]))
        return Score(ones, ones, (w @ pooled) / (w @ count) + stretch * compared, noise * (count == 0))

    def _scores(self, sample: Sample, groups: Sequence[Sequence[Cell]], fitted: Fitted) -> list[Score]:
        return [self._average(sample, [self._effect(sample, fitted, cell) for cell in cells]) for cells in groups]

    def treated_cells(self, sample: Sample) -> list[Cell]:
        return [cell for cell in self.cells(sample) if cell.period >= cell.cohort]

    def scores(self, sample: Sample, fitted: Fitted) -> list[Score]:
        return self._scores(sample, [self.treated_cells(sample)], fitted)

    def families(self, sample: Sample) -> dict[str, Family]:
        by_time: dict[Parameter, list[Cell]] = {}
        by_cohort: dict[Parameter, list[Cell]] = {}
        for cell in sorted(self.cells(sample), key=lambda cell: cell.period - cell.cohort):
            since = cell.period - cell.cohort
            by_time.setdefault(Parameter(f"{since:+d}".replace("+0", "0"), at=since), []).append(cell)
        for cell in self.treated_cells(sample):
            by_cohort.setdefault(Parameter(adoption_of(sample).labels[cell.cohort]), []).append(cell)
        return {
            key: Family(tuple(groups), partial(self._scores, sample, [*groups.values()]))
            for key, groups in (("event_study", by_time), ("cohorts", by_cohort))
        }

    def residuals(self, sample: Sample, fitted: Fitted) -> tuple[Floats, Floats]:
        """What the units' and the periods' effects leave."""
        two_way = with_unit_and_time_effects(sample)
        return two_way.within(sample.y), two_way.within(sample.d)

    def arms(self, sample: Sample, fitted: Fitted) -> None:
        return None

    def baselines(self, sample: Sample) -> dict[str, list[Sample]]:
        return {"Two-way OLS": [with_unit_and_time_effects(sample)]}

    def check(self, sample: Sample, splits: Sequence[Fitted]) -> None:
        found, cells = adoption_of(sample), self.treated_cells(sample)
        if found.independent(np.concatenate([cell.rows[cell.treated] for cell in cells])) < 2:
            raise NotEstimableError(
                "The estimate would rest on one treated unit or cluster, whose effect cannot be told from whatever "
                "else set it apart. Use data with at least two that have untreated units to compare with."
            )
        stranded = sum(
            np.count_nonzero(
                near_certain(splits[0][key][cell.treated], cell.treated.sum() / (cell.treated | cell.compared).sum())
            )
            for cell in cells
            if sample.controls and (key := _propensity_key(cell))
        )
        if (share := stranded / sum(np.count_nonzero(cell.treated) for cell in cells)) > MOST_STRANDED:
            raise NotEstimableError(
                f"Overlap fails for '{sample.treatments[0].name}': given the controls, {share:.0%} of the treated have "
                "hardly any like units to compare with, so an interval would not cover. Remove any control that marks "
                "the treated group or its timing, or keep only the kinds of unit that both groups have."
            )

    def findings(self, sample: Sample, fitted: Fitted) -> Iterator[Finding]:
        found, cells = adoption_of(sample), self.treated_cells(sample)
        if sample.clustering is None:
            yield Finding(
                "too_few_units",
                "warning",
                f"'{found.unit.name}' has a single treated or a single untreated unit, so the interval takes the "
                "rows as independent. It leaves out any shock that hit a whole group in one period.",
                "Read it as the least uncertainty that there can be.",
            )
        used = np.zeros(found.row_at.shape, bool)
        for cell in cells:
            used[found.unit.codes[cell.rows[cell.treated]], cell.period] = True
        if left := int(np.count_nonzero((sample.d[:, 0] == 1) & ~used[found.unit.codes, found.period])):
            yield Finding(
                "treated_without_comparison",
                "note",
                f"{left:,} of {int(sample.d.sum()):,} treated rows have too few untreated units to compare with, or no "
                "row in the period before treatment.",
                "The estimate is an average over the others.",
            )
        if small := [
            *dict.fromkeys(
                found.labels[cell.cohort] for cell in cells if found.independent(cell.rows[cell.treated]) < 2
            )
        ]:
            yield Finding(
                "tiny_cohorts",
                "note",
                f"Only one unit or cluster began treatment in {quoted(small)}.",
                "It counts in the average. An interval of its own takes it to be as noisy as the units compared "
                "with it.",
            )

    def result_findings(self, result: "Estimation") -> Iterator[Finding]:
        return did_exhibits.earlier_trends_finding(result)

    def whom(self, sample: Sample) -> str:
        return " in the treated units' treated periods"

    def assumption(self, sample: Sample) -> str:
        like = " with the same controls" * bool(sample.controls)
        when = f"more than {self.anticipation} period{'s' * (self.anticipation > 1)} " * bool(self.anticipation)
        return (
            f", without the treatment, {sample.outcome.name} would have moved in parallel in treated units and in "
            f"untreated ones{like}, and nobody reacted {when}before it began"
        )

    def method_sentences(self) -> list[str]:
        others = "not yet treated" if self.comparison == "not_yet" else "never treated"
        return [
            f"Each cohort is compared with units {others}, in each period against the last one before its treatment"
            f"{f' less {self.anticipation} for anticipation' * bool(self.anticipation)}, by a doubly robust score "
            "(Sant'Anna and Zhao 2020). The estimate is the average over treated unit-periods (Callaway and "
            "Sant'Anna 2021)."
        ]


def _check_units_whole(sample: Sample) -> None:
    """In a panel a unit's changes are one observation, which cannot lie in two clusters."""
    found = adoption_of(sample)
    for each in filter(None, (sample.clustering, sample.second_clustering)) if found.is_panel else ():
        if (each.codes != each.codes[found.first_rows][found.unit.codes]).any():
            raise SettingError(
                f"The clusters of '{each.name}' divide some units of '{found.unit.name}', whose changes over time "
                "belong together. Cluster by a column that is the same in all of a unit's rows, or by none."
            )


def _weights(sample: Sample) -> Floats:
    return np.broadcast_to(1.0, sample.n) if sample.weights is None else sample.weights


def _propensity_key(cell: Cell) -> Key | None:
    """A cohort's cells share a propensity for as long as their rows are the same. None if it is not learned."""
    if min(np.count_nonzero(cell.treated), np.count_nonzero(cell.compared)) < _FEWEST_FOR_PROPENSITY:
        return None
    return Key("treatment", 0, (cell.cohort, cell.signature))


def _with_indicators(sample: Sample) -> Sample:
    """Differencing takes out any category's level, so one that was absorbed can only matter through its trend."""
    found, columns, variables = adoption_of(sample), [], []
    for effect in (each for each in sample.fixed_effects if each.grouping):
        if effect.name in (found.unit.name, found.time.name):
            continue
        if (count := int(effect.codes.max()) + 1) > _MOST_LEVELS:
            raise SettingError(
                f"The control '{effect.name}' has {count:,} levels, and each would need a trend of its own; the "
                f"limit is {_MOST_LEVELS}. Remove it, or group it into broader levels.",
                [removal(*effect.sources)],
            )
        columns.append(effect.codes[:, None] == np.arange(1, count))
        variables += [
            Variable(f"{effect.name} (level {at})", effect.sources[0], str(at), "0") for at in range(1, count)
        ]
    if not sample.fixed_effects:
        return sample
    return replace(
        sample, x=np.column_stack([sample.x, *columns]), controls=(*sample.controls, *variables), fixed_effects=()
    )
