"""The doubly robust effect of one cohort in one period: what is learned for it, and how its rows are weighted."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from orthofit.arrays import Floats, Mask
from orthofit.crossfit.nuisances import Fitted, Key, Nuisance
from orthofit.inference.propensity import clipped
from orthofit.learners.learner_spec import LearnerSpec
from orthofit.models.arms.model import TwoArms
from orthofit.models.base import Conventions
from orthofit.models.did.adoption import FEWEST_TO_LEARN_FROM, Adoption, Cell
from orthofit.models.did.control_slopes import ControlSlopes
from orthofit.numerics.averages import effective_count, group_means, totals

_FEWEST_FOR_PROPENSITY = 10
"""Rows needed in each of the two groups. A smaller cohort is adjusted for by the outcome's trend alone."""


@dataclass(frozen=True, eq=False)
class CellEffect:
    """One cell's estimate. Its influence terms, times the rows' weights, sum to its error."""

    cell: Cell
    theta: float
    from_treated: Floats
    from_compared: Floats
    outcome_weights: Floats
    n_compared: float
    """The effective number of clusters or rows in the comparison group."""


@dataclass(frozen=True, eq=False)
class Tilt:
    """A propensity whose odds weight `rows` to resemble the rows of `target`."""

    key: Key
    target: Mask
    rows: Mask


@dataclass(frozen=True, eq=False)
class CellDesign:
    """The nuisances of one cell."""

    adoption: Adoption
    cell: Cell
    slopes: ControlSlopes | None
    """None unless the controls' changes are adjusted for."""

    @property
    def _learns_changes(self) -> bool:
        return self.slopes is not None and len(self.slopes.places) < len(self.adoption.changing_controls)

    @property
    def features(self) -> Floats:
        adoption, cell, x = self.adoption, self.cell, self.adoption.controls(self.cell)
        if self.slopes is None:
            return x
        # A value that only treated units have is adjusted for by its slope, and would leave them no like units.
        if alike := [place for place in self.slopes.places if not np.ptp(x[cell.compared, place])]:
            x = np.where(np.isin(np.arange(x.shape[1]), alike), 0.0, x)
        learned = ~np.isin(adoption.changing_controls, self.slopes.places)
        before, now = (adoption.changing_values(cell, period)[:, learned] for period in (cell.base, cell.period))
        return np.column_stack([x, now, now - before]) if learned.any() else x

    def nuisances(self, outcome: LearnerSpec, treatment: LearnerSpec) -> Iterator[tuple[Key, Nuisance]]:
        adoption, cell, y = self.adoption, self.cell, self.outcome
        learn = partial(Nuisance, rows=cell.rows, x=self.features)
        what = f"{adoption.sample.outcome.name}, {adoption.labels[cell.base]} to {adoption.labels[cell.period]}"
        label = f"change in {what}" if adoption.is_panel else what
        # The treated's own means serve only to carry their effect over to the treated rows of the base period.
        needs_own = adoption.is_pooled and not adoption.make_up_changes
        for treated, compared, sign in adoption.sides(cell):
            yield self.outcome_key(sign, False), learn(label, y, outcome, among=compared)
            if needs_own and self._enough(treated, FEWEST_TO_LEARN_FROM):
                yield self.outcome_key(sign, True), learn(label, y, outcome, among=treated)
        for tilt in self.tilts:
            among = tilt.target | tilt.rows
            label = f"being in cohort {adoption.labels[cell.cohort]}, of {among.sum():,}"
            yield tilt.key, learn(label, tilt.target.astype(float), treatment, True, among)

    def outcome_key(self, sign: float, is_treated: bool) -> Key:
        return Key("outcome", 0, (self.cell.cohort, self.cell.period, sign, is_treated))

    @property
    def outcome(self) -> Floats:
        """The learners' target. It leaves out the units' levels, which would distract them and cancel in the end."""
        adoption, cell = self.adoption, self.cell
        y = adoption.values(cell, adoption.sample.y if self.slopes is None else self.slopes.outcome)
        if adoption.is_panel or adoption.is_pooled or not adoption.sample.controls:
            return y
        return y - adoption.unit_levels[adoption.row_at[adoption.unit.codes[cell.rows], cell.base]]

    @cached_property
    def tilts(self) -> list[Tilt]:
        """The propensities that are learned, if any. The first is for the compared rows in the cell's own period.

        Where the make-up changes, each of the other three means is weighted to resemble the treated rows of that
        period (Sant'Anna and Xu 2023). Otherwise one propensity serves both periods, and every cell with those rows.
        """
        adoption, cell = self.adoption, self.cell
        if not adoption.sample.controls:
            return []
        group = cell.cohort, cell.signature, cell.period if self._learns_changes else None
        pairs = [(cell.treated, cell.compared)]
        if adoption.make_up_changes:
            (target, compared, _), (treated_before, compared_before, _) = adoption.sides(cell)
            pairs = [(target, rows) for rows in (compared, compared_before, treated_before)]
        if not all(self._enough(rows, _FEWEST_FOR_PROPENSITY) for pair in pairs for rows in pair):
            return []
        return [Tilt(Key("treatment", 0, (*group, place)), *pair) for place, pair in enumerate(pairs)]

    def _enough(self, rows: Mask, least: int) -> bool:
        """Folds that keep units whole need several of them, however many rows each has."""
        adoption, own = self.adoption, self.cell.rows[rows]
        whole = not adoption.is_panel and adoption.folds_keep_units_whole
        return len(own) >= least and not (whole and adoption.independent(own) < FEWEST_TO_LEARN_FROM)


@dataclass(frozen=True, eq=False)
class CellFit:
    """A cell with its nuisances' predictions."""

    design: CellDesign
    cell: Cell
    """The design's own cell, or one subgroup's part of it."""
    fitted: Fitted
    conventions: Conventions

    @cached_property
    def weights(self) -> Floats:
        return self.design.adoption.weights[self.cell.rows]

    @property
    def tilts(self) -> list[Tilt]:
        """The design's propensities, unless nothing at all was learned for the cells."""
        return self.design.tilts if self.fitted else []

    def propensity(self, tilt: Tilt) -> Floats:
        """The propensity of all the cell's rows, clipped as the weights use it."""
        limits = TwoArms.clip if self.conventions.as_peers else 0.0, 1 - TwoArms.clip
        weights = self.weights * (tilt.target | tilt.rows)
        outside = tilt.rows if self.conventions.calibrated else None
        return clipped(self.fitted[tilt.key], limits, weights, outside=outside)

    @cached_property
    def _odds(self) -> Floats:
        odds = np.ones(len(self.weights))
        for tilt in self.tilts:
            e = self.propensity(tilt)
            odds = np.where(tilt.rows, e / (1 - e), odds)
        return odds

    @cached_property
    def shares(self) -> list[tuple[Floats, Floats, float]]:
        """For each mean that is differenced: what the treated and the compared rows count for in it, and its sign."""
        adoption, cell, w, tilt = self.design.adoption, self.cell, self.weights, self._odds
        if not (adoption.is_panel or adoption.is_pooled):
            # Each unit counts for as much in the base as in the cell's own period, so its level cancels exactly.
            units, own = adoption.unit.codes[cell.rows], adoption.in_period(cell)
            counted = w * tilt * (cell.treated | cell.compared)
            now, before = (totals(units, counted * rows)[units] for rows in (own, ~own))
            tilt = np.where(own, tilt, tilt * now / np.where(before > 0, before, 1.0))
        return [
            (treated * tilt / (w @ (treated * tilt)), compared * tilt / (w @ (compared * tilt)), sign)
            for treated, compared, sign in adoption.sides(cell)
        ]

    @cached_property
    def modelled(self) -> tuple[Floats, Floats]:
        """For each row: what its group's mean leaves of its outcome, and the effect that the means imply for it."""
        design = self.design
        residual, gap = design.outcome, np.zeros(len(self.weights))
        for treated, compared, sign in design.adoption.sides(self.cell) if self.fitted else ():
            untreated = self.fitted[design.outcome_key(sign, False)]
            own = self.fitted.get(design.outcome_key(sign, True), untreated)
            residual, gap = residual - treated * own - compared * untreated, gap + sign * (own - untreated)
        return residual, gap

    def from_base(self, values: Floats) -> Floats:
        """The values less their unit's mean in the base period, unless they are changes already or are pooled."""
        adoption = self.design.adoption
        if adoption.is_panel or adoption.is_pooled:
            return values
        treated, compared, _ = self.shares[1]
        return values - group_means(adoption.unit.codes[self.cell.rows], values, self.weights * (treated + compared))

    def difference(self, values: Floats, gap: Floats | None = None) -> CellEffect:
        """The weighted difference in differences of any values, plus the treated's mean of a modelled gap."""
        cell, clusters, w = self.cell, self.design.adoption.sample.clusters, self.weights
        theta, terms, loadings, counts = 0.0, np.zeros((2, len(w))), np.zeros(len(w)), []
        values, parts = self.from_base(values), []
        for treated, compared, sign in self.shares:
            parts += [(treated, values, 0, sign), (compared, values, 1, -sign)]
            loadings += sign * (treated - compared)
            by_cluster = w * compared if clusters is None else totals(clusters[cell.rows], w * compared)
            counts.append(effective_count(by_cluster))
        if gap is not None and gap.any():
            # Other packages average it over the treated of both periods, which presumes that their make-up is steady.
            over = cell.treated / (w @ cell.treated) if self.conventions.as_peers else self.shares[0][0]
            parts.append((over, gap, 0, 1.0))
        for share, each, side, direction in parts:
            centre = (w * share) @ each
            theta += direction * centre
            terms[side] += direction * share * (each - centre)
        return CellEffect(cell, theta, terms[0], terms[1], loadings, min(counts))

    @property
    def imbalance(self) -> Floats:
        """How far the effect falls for a unit rise in each of the design's slopes."""
        adoption, slopes = self.design.adoption, self.design.slopes
        columns = (adoption.sample.x[:, place] for place in (slopes.places if slopes else ()))
        return np.array([self.difference(adoption.values(self.cell, each)).theta for each in columns])

    @property
    def effect(self) -> CellEffect:
        return self.difference(*self.modelled)
