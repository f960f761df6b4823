"""Local projections: the partially linear effect on the outcome now, and in each of the next periods."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from orthofit.arrays import Floats
from orthofit.crossfit.nuisances import Fitted, Key, Nuisance
from orthofit.data.past import changing_columns, lacking_lags, rows_at, with_lags, with_trend
from orthofit.data.paths import Path, persists
from orthofit.data.periods import shifted
from orthofit.data.persistence import follows_from_past
from orthofit.data.sample import Sample
from orthofit.data.shared_patterns import with_shared_patterns
from orthofit.data.time_columns import time_question
from orthofit.errors import Fix, NotEstimableError, counted
from orthofit.inference.confounding import Confounding
from orthofit.inference.effects import Effects, Parameter
from orthofit.inference.solver import Score, solve
from orthofit.learners.learner_spec import LearnerSpec
from orthofit.models.base import Menu, Model
from orthofit.models.lp import nickell_bias
from orthofit.models.lp.lasting_states import check_states
from orthofit.models.lp.nickell_bias import FEWEST_PERIODS, corrections, lasting_effect, periods_each
from orthofit.models.pliv.model import WITH_INSTRUMENT, PartiallyLinearIV
from orthofit.models.plr.model import PartiallyLinear, partialled_terms
from orthofit.models.requirements import INSTRUMENTS, Requirements
from orthofit.options import declared
from orthofit.reasons import Reason

_FEWEST_ROWS = 30
"""The rows that are needed at the longest horizon."""


@dataclass(frozen=True)
class LocalProjections(Model):
    """Each horizon is a partially linear model of its own, on the rows whose later outcome is known (Jordà 2005)."""

    horizons: int = declared(
        8, "Horizons", "The effect is traced for this many periods.", "whole", bounds=(0, 120), selects_model=True
    )
    control_lags: int = declared(
        2,
        "Lags as controls",
        "This many earlier values of the outcome, the treatment and the controls are adjusted for. A panel with "
        "unit effects gets more if it needs them.",
        "whole",
        bounds=(0, 60),
        selects_model=True,
    )

    has_instrument: bool = False

    key, title, effect_name = "lp", "local-projection model", "impulse response"
    menu = Menu(
        "Local projections",
        "The response over the following periods",
        "Local projections: the effect of a shock now, at each horizon.",
        rank=6,
    )
    requires = Requirements(("series", "panel"), optional_roles=(INSTRUMENTS,))

    @property
    def refusals(self) -> Mapping[str, Reason]:
        if self.has_instrument:
            return WITH_INSTRUMENT
        return dict.fromkeys(("row_effects", "policy"), Reason.SEVERAL_EFFECTS)

    def for_sample(self, sample: Sample) -> Model:
        return replace(self, has_instrument=bool(sample.instruments))

    def prepare(self, sample: Sample) -> Sample:
        """The sample with the leads, and with the lags and any trend as further controls."""
        if sample.leads is not None:
            return sample
        if sample.time is None:
            raise time_question(sample, "Local projections need")
        sample = super().prepare(sample)
        corrected = bool(sample.past and lasting_effect(sample))
        if corrected:
            nickell_bias.check_correctable(sample, self.horizons)
        lags = nickell_bias.enough_lags(sample, max(self.control_lags, 1)) if corrected else self.control_lags
        self._check_length(sample, lags, corrected)
        is_series = sample.past and sample.unit is None
        sample = with_shared_patterns(sample) if is_series else sample
        path = Path(sample) if is_series else None
        if path and not lags and path.outcome_persists and persists(path.assigned):
            raise NotEstimableError(
                "The outcome and the treatment are both persistent, so without their lags as controls, any drift that "
                "they happen to share would pass for an effect.",
                [Fix("Adjust for two lags", settings=(("control_lags", 2),))],
            )
        instruments = bool(sample.past) and (path is None or persists(path.assigned[:, 1:]))
        leads = np.column_stack([shifted(sample.y, rows_at(sample, by)) for by in range(self.horizons + 1)])
        past = sample.past and replace(sample.past, corrected=corrected)
        sample = with_lags(replace(sample, leads=leads, past=past), lags, changing_columns(sample, instruments))
        sample = with_trend(sample) if path and path.both_trend else sample
        if follows_from_past(sample):
            raise NotEstimableError(
                f"'{sample.listed('instrument' if sample.instruments else 'treatment')}' follows exactly from the "
                "fixed effects, the trend and the earlier periods, so it holds no shock whose response could be traced."
            )
        return sample

    def _check_length(self, sample: Sample, lags: int, corrected: bool) -> None:
        """Refuse the horizons that the data cannot answer, and offer those before them."""
        complete = ~lacking_lags(sample, lags)
        for horizon in range(self.horizons + 1):
            rows = complete & (rows_at(sample, horizon) >= 0)
            having = f"{counted(lags, 'lag')} and an outcome {counted(horizon, 'period')} later"
            if rows.sum() < _FEWEST_ROWS:
                problem = f"Only {counted(int(rows.sum()), 'row')} would have {having}, and {_FEWEST_ROWS} are needed."
            elif corrected and sample.unit and (each := periods_each(sample.unit.codes[rows])) < FEWEST_PERIODS:
                problem = (
                    f"A unit has only about {counted(int(each), 'period')} with {having}. With under {FEWEST_PERIODS}, "
                    "the bias that unit effects cause beside lags (Nickell 1981) cannot be corrected."
                )
            else:
                continue
            if not horizon:
                assert sample.time is not None
                advice = "Use fewer lags, or data with more periods and fewer gaps."
                raise NotEstimableError(f"{problem} The time is read as {sample.time.summary}. {advice}")
            fix = Fix(f"Stop at horizon {horizon - 1}", settings=(("horizons", horizon - 1),))
            raise NotEstimableError(f"{problem} Horizons up to {horizon - 1} can be estimated.", [fix])

    def _horizons(self, sample: Sample) -> Iterator[tuple[int, Sample, Floats]]:
        """Yield each horizon, its sample, and which rows have an outcome that much later. The rest get no weight."""
        assert sample.leads is not None
        for horizon, lead in enumerate(sample.leads.T):
            known = ~np.isnan(lead)
            own = replace(sample, y=np.where(known, lead, sample.y))
            yield horizon, own.with_sampling(weights=known * sample.row_weights), known * 1.0

    def nuisances(self, sample: Sample, outcome: LearnerSpec, treatment: LearnerSpec) -> dict[Key, Nuisance]:
        nuisances = {}
        for horizon, own, known in self._horizons(sample):
            for key, each in super().nuisances(own, outcome, treatment).items():
                label = f"{each.label}, horizon {horizon}"
                nuisances[_key_at(key, horizon)] = replace(each, label=label, among=known > 0) if horizon else each
        return nuisances

    def with_fixed_effects(self, sample: Sample, fitted: Fitted) -> Fitted:
        return {
            _key_at(key, horizon): values
            for horizon, own, _ in self._horizons(sample)
            for key, values in Model.with_fixed_effects(self, own, _fitted_at(fitted, horizon)).items()
        }

    def effects(self, sample: Sample, fitted: Fitted) -> Effects:
        needed, scores, moments = corrections(sample), list[Score](), list[Score]()
        for horizon, own, known in self._horizons(sample):
            found = _one_horizon(own, fitted, horizon)
            both = [*found.scores, *(found.by_instrument() if sample.instruments else ())]
            if needed:
                (theta,) = solve(both[0], own.weights).theta
                both = [needed[horizon].applied(each, theta) for each in both]
            score, *by_instrument = (_among(each, known) for each in both)
            scores.append(score)
            moments += by_instrument
        varying, confounding = partial(self._varying, sample, fitted), partial(self._confounding, sample, fitted)
        return Effects(scores, moments=moments, varying=varying, confounding=confounding)

    def _confounding(self, sample: Sample, fitted: Fitted, _: Floats, horizon: int) -> Confounding:
        """A horizon is bounded as a partially linear model, on the rows whose later outcome is known."""
        own = next(each for at, each, _known in self._horizons(sample) if at == horizon)
        (score,) = _one_horizon(own, fitted, horizon).scores
        (terms,) = partialled_terms(score, own.weights, solve(score, own.weights).theta, 0).parts
        return Confounding([replace(terms, weights=own.weights)])

    def _varying(self, sample: Sample, fitted: Fitted, basis: Floats) -> Effects:
        needed, scores = corrections(sample), []
        if needed:
            check_states(sample, basis)
        for horizon, own, known in self._horizons(sample):
            (score,) = _one_horizon(own, fitted, horizon).linear_in(basis).scores
            scores.append(_among(nickell_bias.beyond_lags(own, score, basis) if needed else score, known))
        return Effects(nickell_bias.corrected_terms(sample, scores, basis) if needed else scores)

    def parameters(self, sample: Sample) -> tuple[Parameter, ...]:
        (treatment,) = sample.treatments
        return tuple(
            Parameter(f"{treatment.name}, horizon {at}", str(at), 0, treatment.change, at)
            for at in range(self.horizons + 1)
        )

    def baselines(self, sample: Sample) -> dict[str, list[Sample]]:
        """Each horizon by OLS or, with an instrument, by two-stage least squares."""
        *_, label = super().baselines(sample)
        parts = [replace(sample, y=own.y).dropping(known == 0) for _, own, known in self._horizons(sample)]
        return {label: parts}


def _one_horizon(sample: Sample, fitted: Fitted, horizon: int) -> Effects:
    model = PartiallyLinearIV() if sample.instruments else PartiallyLinear()
    return model.effects(sample, _fitted_at(fitted, horizon))


def _key_at(key: Key, horizon: int) -> Key:
    """At horizon 0 every row counts, and the keys are the usual ones."""
    return key._replace(group=horizon or None)


def _fitted_at(fitted: Fitted, horizon: int) -> Fitted:
    """One horizon's predictions, under the usual keys."""
    return {_key_at(key, 0): values for key, values in fitted.items() if key.group == (horizon or None)}


def _among(score: Score, known: Floats) -> Score:
    return Score(score.instrument * known[:, None], score.regressor * known[:, None], score.response * known)
