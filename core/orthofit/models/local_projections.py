"""Local projections: the partially linear effect on the outcome now, and in each of the next periods."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from orthofit.arrays import Floats
from orthofit.crossfit import Key, Nuisance
from orthofit.data.periods import shifted, shifted_rows
from orthofit.data.sample import Sample, Variable
from orthofit.errors import Finding, NotEstimableError, SettingError
from orthofit.inference.solver import Score
from orthofit.learners.learner_spec import LearnerSpec
from orthofit.models.base import Fitted, Model, Parameter
from orthofit.models.pliv import PartiallyLinearIV
from orthofit.models.plr import PartiallyLinear
from orthofit.options import declared
from orthofit.render.numbers import readable
from orthofit.report.phrases import counted, level_text, set_text, wald_text

if TYPE_CHECKING:
    from orthofit.engine.estimation import Estimation

_FEWEST_ROWS = 30
"""At the longest horizon."""

_LONG_PANEL = 30
"""With fixed effects and fewer periods, the bias of order 1 / T (Nickell 1981) is worth a warning."""


@dataclass(frozen=True)
class LocalProjections(Model):
    """Each horizon is a partially linear model of its own, on the rows whose later outcome is known (Jordà 2005)."""

    horizons: int = declared(
        8, "Horizons", "The effect is traced for this many periods.", "whole", bounds=(0, 120), selects_model=True
    )
    control_lags: int = declared(
        2,
        "Lags as controls",
        "This many earlier values of the outcome, the treatment and the controls are adjusted for.",
        "whole",
        bounds=(0, 60),
        selects_model=True,
    )

    key, rank, label, title = "lp", 6, "Local projections", "local-projection model"
    question = "The response over the following periods"
    description = "Local projections: the effect of a shock now, at each horizon."
    effect_name, short_name, axis = "impulse response", "LP", "Periods after the shock"
    designs, optional_roles, follow_ups = ("series", "panel"), ("instruments",), ("stability",)
    omits = ("gap", "score_intervals", "instruments_disagree")

    def arranged(self, sample: Sample) -> Sample:
        """With the leads, and the lags as further controls."""
        if sample.time is None:
            raise SettingError(
                "Local projections need the column that holds the time, since lags never follow row order."
            )
        units = None if sample.unit is None else sample.unit.codes
        steps = range(-self.control_lags, self.horizons + 1)
        rows = {by: shifted_rows(sample.time, units, by) for by in steps}
        now = np.column_stack([sample.y, sample.d, sample.x])
        # A control that never changes within a unit is its own lag.
        moving = np.flatnonzero(
            ((now != now[rows.get(-1, rows[0])]) & (rows.get(-1, rows[0]) >= 0)[:, None]).any(axis=0)
        )
        variables = [(sample.outcome, *sample.treatments, *sample.controls)[at] for at in moving]
        lags = range(1, self.control_lags + 1)
        sample = replace(
            sample,
            x=np.column_stack([sample.x, *(shifted(now[:, moving], rows[-lag]) for lag in lags)]),
            controls=(*sample.controls, *(_lagged(each, lag) for lag in lags for each in variables)),
            leads=np.column_stack([shifted(sample.y, rows[by]) for by in range(self.horizons + 1)]),
        )
        lacking = np.any([rows[by] < 0 for by in steps if by <= 0], axis=0)
        if (fewest := min(np.count_nonzero((rows[by] >= 0) & ~lacking) for by in steps)) < _FEWEST_ROWS:
            raise NotEstimableError(
                f"Only {counted(int(fewest), 'row')} would have all {self.control_lags} lags and an outcome "
                f"{self.horizons} periods later, and {_FEWEST_ROWS} are needed. Use fewer horizons or lags."
            )
        return sample.dropping(lacking, f"Without {counted(self.control_lags, 'earlier period')} for the lags")

    def _horizons(self, sample: Sample) -> Iterator[tuple[int, Sample, Floats]]:
        """Each one's sample, in which a row with no later outcome has no weight, and which rows have one."""
        assert sample.leads is not None
        for horizon, lead in enumerate(sample.leads.T):
            known = ~np.isnan(lead)
            weights = known * (1.0 if sample.weights is None else sample.weights)
            yield horizon, replace(sample, y=np.where(known, lead, sample.y), weights=weights), known * 1.0

    def nuisances(self, sample: Sample, outcome: LearnerSpec, treatment: LearnerSpec) -> dict[Key, Nuisance]:
        return {
            _at(key, horizon): replace(each, label=f"{each.label}, horizon {horizon}", among=known > 0)
            if horizon
            else each
            for horizon, own, known in self._horizons(sample)
            for key, each in Model.nuisances(self, own, outcome, treatment).items()
        }

    def with_fixed_effects(self, sample: Sample, fitted: Fitted) -> Fitted:
        return {
            _at(key, horizon): values
            for horizon, own, _ in self._horizons(sample)
            for key, values in Model.with_fixed_effects(self, own, _of(fitted, horizon)).items()
        }

    def scores(self, sample: Sample, fitted: Fitted) -> list[Score]:
        each = _one_horizon(sample)
        return [_among(each.scores(own, _of(fitted, at))[0], known) for at, own, known in self._horizons(sample)]

    def moments(self, sample: Sample, fitted: Fitted) -> list[Score]:
        each = _one_horizon(sample)
        return [_among(each.moments(own, _of(fitted, at))[0], known) for at, own, known in self._horizons(sample)]

    def parameters(self, sample: Sample) -> tuple[Parameter, ...]:
        (treatment,) = sample.treatments
        return tuple(
            Parameter(f"{treatment.name}, horizon {at}", str(at), 0, treatment.change, at)
            for at in range(self.horizons + 1)
        )

    def baselines(self, sample: Sample) -> dict[str, list[Sample]]:
        parts = [replace(own, weights=sample.weights).dropping(known == 0) for _, own, known in self._horizons(sample)]
        label = [*super().baselines(sample)][-1]
        return {label: parts}

    def findings(self, sample: Sample, fitted: Fitted) -> Iterator[Finding]:
        periods = len(np.unique(sample.time.index)) if sample.time else 0
        if sample.declared_effects and periods < _LONG_PANEL:
            yield Finding(
                "short_panel",
                "warning",
                f"With fixed effects and only {periods} periods, responses are biased towards zero, the more so at "
                "long horizons.",
                "Rely on the first few horizons, or use a longer panel.",
            )

    def headline(self, result: "Estimation", place: int) -> str:
        found, outcome = result.estimates, result.sample.outcome.name
        peak = int(np.abs(found.theta).argmax())

        def told(row: int) -> str:
            return f"{readable(found.theta[row])} ({level_text(found.level)} interval: {set_text(found, row)})"

        sentence = f"{result.parameters[0].change} is estimated to change {outcome} by {told(0)} in the same period"
        if peak:
            sentence += f", and most of all by {told(peak)} after {counted(peak, 'period')}"
        test = result.estimates.joint_test()
        unclear = self.horizons and not result.sample.instruments and test.p_value > 1 - found.level
        return sentence + "." + f" The data are also consistent with no response ({wald_text(test)})." * bool(unclear)

    def assumption(self, sample: Sample) -> str:
        shock = sample.listed("instrument" if sample.instruments else "treatment")
        only = f", and acts only through {sample.listed('treatment')}" * bool(sample.instruments)
        return f", given the controls and the recent past, {shock} is unrelated to other shocks, past or future{only}"

    def method_sentences(self) -> list[str]:
        return [
            f"Each of horizons 0 to {self.horizons} is a local projection (Jordà 2005), with "
            f"{counted(self.control_lags, 'lag')} of the outcome, the treatment and the controls."
        ]


def _one_horizon(sample: Sample) -> Model:
    return PartiallyLinearIV() if sample.instruments else PartiallyLinear()


def _lagged(variable: Variable, lag: int) -> Variable:
    return replace(variable, name=f"{variable.name} (lag {lag})", source=f"{variable.source} (lag {lag})")


def _at(key: Key, horizon: int) -> Key:
    """At horizon 0 every row counts, and the keys are the usual ones."""
    return key._replace(group=horizon or None)


def _of(fitted: Fitted, horizon: int) -> Fitted:
    return {_at(key, 0): values for key, values in fitted.items() if key.group == (horizon or None)}


def _among(score: Score, known: Floats) -> Score:
    return Score(score.instrument * known[:, None], score.regressor * known[:, None], score.response * known)
