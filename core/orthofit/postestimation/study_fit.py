"""A finished fit as the reports and the follow-ups see it: with its labels, its other outcomes and its refits."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np

from orthofit.data.sample import Sample
from orthofit.engine.estimation import Estimation
from orthofit.errors import SettingError, quoted
from orthofit.inference.estimates import Estimates, side_by_side
from orthofit.postestimation.baselines import baselines
from orthofit.postestimation.outcomes import OutcomeFamily
from orthofit.work import Work, complete

T = TypeVar("T")


@dataclass(frozen=True)
class Replay:
    """Whether a saved analysis gave the numbers that it was saved with."""

    reproduced: bool
    """Whether every estimate and standard error agrees."""
    version: str
    """The release that saved it."""
    message: str
    """The verdict as a sentence."""


@dataclass(frozen=True, eq=False, repr=False)
class StudyFit(Estimation):
    """The estimation of the outcome in focus. `DMLResult` shows users a part of this."""

    labels: Mapping[str, str] = field(default_factory=dict)
    """What tables and charts call each column, if not by its name."""
    replay: Replay | None = None
    """Whether a saved analysis gave the numbers that it was saved with; None for any other fit."""
    outcomes: tuple[Self, ...] = ()
    """If there are several outcomes, each one's fit as it was made."""
    refits: dict[Hashable, Any] = field(default_factory=dict)
    """The answers of follow-ups that had to fit again. Copies with another level or other labels share them."""
    _plain: Sample | None = None
    """The sample under the columns' own names, once `sample` has labels."""

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"refits": {}}

    @classmethod
    def of(cls, fit: Estimation) -> Self:
        """The same fit, with all that has been worked out of it so far."""
        result = cls(fit.sample, fit.spec, fit.splits, fit.nuisances, fit.predictions)
        vars(result).update(vars(fit))
        return result

    def labelled(self, labels: Mapping[str, str]) -> Self:
        """Give columns other names in tables, charts and findings."""
        if labels == self.labels:
            return self
        plain = self._plain or self.sample
        sample = plain.labelled(labels)
        renamed = self.model.nuisances(sample, self.spec.outcome_learner, self.spec.treatment_learner)
        nuisances = {key: replace(each, label=renamed[key].label) for key, each in self.nuisances.items()}
        return self.restated(sample=sample, nuisances=nuisances, labels=labels, _plain=plain)

    @property
    def unlabelled(self) -> Self:
        """The same result under the columns' own names."""
        return self.labelled({})

    @property
    def outcome_columns(self) -> tuple[str, ...]:
        """The column of every outcome, in the order given and whatever its label."""
        samples = [each.sample for each in self.outcomes] or [self._plain or self.sample]
        return tuple(sample.outcome.source for sample in samples)

    @cached_property
    def by_outcome(self) -> tuple[Self, ...]:
        """Each outcome's fit alone, in the order given, with this one's level, covariance and labels."""
        own = (each.restated(spec=self.spec.fitted_as(each.spec.model)) for each in self.outcomes)
        return tuple(each.labelled(self.labels) for each in own) or (self,)

    @cached_property
    def outcome_family(self) -> OutcomeFamily:
        """The estimates of all the outcomes together, with their correlation."""
        return OutcomeFamily(self.by_outcome)

    def for_outcome(self, outcome: str | int) -> Self:
        """One outcome's fit, by its column or its position, as if it had been the only one."""
        return self.by_outcome[place_among(self.outcome_columns, outcome, "outcome")]

    def with_focus(self, outcome: str | int) -> Self:
        """The fit with that outcome in focus, and the others kept."""
        return self.for_outcome(outcome).restated(outcomes=self.outcomes, replay=self.replay)

    @cached_property
    def focus(self) -> int:
        """The place of the parameter that the specification's follow-ups are about."""
        plain, wanted = self.unlabelled, self.spec.follow_ups.focus
        names = [(each.name, plain.sample.treatments[each.treatment].source) for each in plain.parameters]
        return next((place for place, own in enumerate(names) if wanted in own), 0)

    def place_of(self, treatment: str | int | None) -> int:
        """The position of a parameter that is given by its name or its position. None means the one in focus."""
        return self.focus if treatment is None else place_among(self.names, treatment, "treatment")

    def chosen_place(self, treatment: str | int | None = None) -> int | None:
        """Like `place_of`, but None if neither the caller nor the specification has singled out a parameter."""
        return None if treatment is None and self.spec.follow_ups.focus is None else self.place_of(treatment)

    def cached(self, refit: Callable[..., Work[T]], *arguments: Hashable) -> Work[T]:
        """Do a follow-up that fits again only once, however the level or the labels change afterwards."""
        key = refit, arguments, self.spec.inference.vcov, self.spec.inference.lags
        if key not in self.refits:
            self.refits[key] = yield from refit(self.unlabelled, *arguments)
        return self.refits[key]

    def baselines(self) -> dict[str, Estimates]:
        """What plain regressions say of the same question, by label, with this fit's level and covariance."""
        found, inference = {}, self.spec.inference
        for label, fits in complete(self.cached(baselines)).items():
            restated = (fit.restated(spec=replace(fit.spec, inference=inference)) for fit in fits)
            found[label] = side_by_side([fit.estimates for fit in restated])
        return found


def place_among(names: Sequence[str], wanted: str | int, noun: str) -> int:
    """The position that a name or a position stands for, or a refusal that lists the names."""
    if wanted in names:
        return names.index(str(wanted))
    if isinstance(wanted, int | np.integer) and 0 <= wanted < len(names):
        return int(wanted)
    raise SettingError(f"There is no {noun} {wanted!r}. The {noun}s are {quoted(names)}.")
