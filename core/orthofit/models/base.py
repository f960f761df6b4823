"""What a causal model tells the engine."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import ClassVar, TypeAlias

from orthofit.arrays import Floats
from orthofit.crossfit import Nuisance
from orthofit.data.sample import Sample
from orthofit.errors import SettingError, quoted
from orthofit.inference.solver import Score
from orthofit.learners.recipe import Recipe
from orthofit.models.fixed_effects import with_group_means

Fitted: TypeAlias = Mapping[str, Floats]
"""Each nuisance's held-out predictions."""


@dataclass(frozen=True, eq=False)
class Exposure:
    """What hidden confounding acts on: the outcome's residual, and terms that average to E[α²] (α: Riesz weights)."""

    residual: Floats
    riesz_terms: Floats


class Model(ABC):
    title: ClassVar[str]
    instrumented: ClassVar[bool] = False
    one_treatment: ClassVar[bool] = True

    def prepared(self, sample: Sample) -> Sample:
        """The sample as the model needs it, or a refusal."""
        if self.instrumented != bool(sample.instruments):
            wrong = "needs an instrument" if self.instrumented else "takes no instrument"
            raise SettingError(f"The {self.title} {wrong}. Change the model or the instruments.")
        if self.one_treatment and len(sample.treatments) > 1:
            raise SettingError(
                f"The {self.title} takes one treatment, but got {quoted(each.name for each in sample.treatments)}. "
                "Keep one comparison, or use the partially linear model."
            )
        return sample

    @property
    @abstractmethod
    def effect_name(self) -> str: ...

    @property
    @abstractmethod
    def short_name(self) -> str: ...

    @property
    def everyone(self) -> str:
        """The rows whose effect is estimated, as a chart's label."""
        return "All rows"

    @property
    def confounded(self) -> str:
        """What `cf_d`, a hidden confounder's strength in the treatment, is a share of."""
        return "the treatment's leftover variance"

    @property
    def trims(self) -> bool:
        """Whether some rows are given no part in the estimate."""
        return False

    @abstractmethod
    def nuisances(self, sample: Sample, outcome: Recipe, treatment: Recipe) -> dict[str, Nuisance]: ...

    def features(self, sample: Sample) -> Floats:
        """What the learners are given: the controls and their means within the units of each fixed effect."""
        groupings = [effect.codes for effect in sample.fixed_effects if effect.grouping]
        numbers = [column for column, each in zip(sample.x.T, sample.controls, strict=True) if each.level is None]
        return with_group_means(sample.x, numbers, groupings, sample.weights)

    @abstractmethod
    def with_fixed_effects(self, sample: Sample, fitted: Fitted) -> Fitted:
        """The predictions, shifted level by level so that the residuals hold no fixed effect."""

    def interacted(self, sample: Sample, score: Score, basis: Floats) -> Score:
        """The score of an effect that is linear in the basis."""
        return score.interacted(basis)

    def emphasis(self, fitted: Fitted) -> dict[str, Floats]:
        """For a nuisance that is learned from some rows and used on others: how many of those each row stands for."""
        return {}

    def like_peers(self) -> "Model":
        """With any convention of other packages that the default departs from, so as to reproduce their numbers."""
        return self

    @abstractmethod
    def score(self, sample: Sample, fitted: Fitted) -> Score: ...

    @abstractmethod
    def residuals(self, sample: Sample, fitted: Fitted) -> tuple[Floats, Floats]:
        """The outcome and the treatments, less what the controls alone predict."""

    def moments(self, sample: Sample, fitted: Fitted) -> Score:
        """The score with a column for each instrument, before they are combined."""
        return self.score(sample, fitted)

    def exposure(self, sample: Sample, fitted: Fitted, theta: Floats, treatment: int) -> Exposure:
        raise SettingError(
            f"Bounds on hidden confounding do not apply to the {self.title}, which rests on its instrument instead."
        )


def as_indicator(sample: Sample, role: str, title: str) -> Sample:
    """The sample with its one two-valued treatment or instrument coded 0 and 1."""
    field, variables = ("d", sample.treatments) if role == "treatment" else ("z", sample.instruments)
    values = getattr(sample, field)
    if len(variables) > 1 or not ((values == values.max()) | (values == values.min())).all():
        raise SettingError(
            f"The {title} needs one {role} with two values, unlike {quoted(each.name for each in variables)}. "
            "Use a partially linear model, or cut the column at a threshold."
        )
    coded = (values == values.max()).astype(float)
    return replace(sample, d=coded) if field == "d" else replace(sample, z=coded)
