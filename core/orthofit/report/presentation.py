"""How a model's results are worded, shown and checked. Each model's `exhibits.py` subclasses `Presentation`."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, Generic, TypeVar, cast

from orthofit.checks.findings import ROW_BY_ROW_CHECKS, Check
from orthofit.engine.estimation import Estimation
from orthofit.errors import Finding
from orthofit.inference.estimates import Caption
from orthofit.models.base import Model
from orthofit.report.section import Section

M = TypeVar("M", bound=Model)

PRESENTATIONS: dict[type[Model], type["Presentation[Any]"]] = {}


class Presentation(Generic[M]):
    """The wording of one fit. A subclass names its model, as in `class Words(Presentation[Mine], model=Mine)`."""

    method: ClassVar[tuple[str, str]] = ("Double ML", "double/debiased machine learning (Chernozhukov et al. 2018)")
    """The estimator's short name, and its description in the methods paragraph."""
    sections: ClassVar[Mapping[str, Section]] = {}
    """Its own exhibits, which follow the estimate."""
    checks: ClassVar[tuple[Check, ...]] = ROW_BY_ROW_CHECKS
    """The shared checks that suit it, besides those that every fit gets."""

    def __init_subclass__(cls, model: type[Model] | None = None) -> None:
        super().__init_subclass__()
        if model:
            PRESENTATIONS[model] = cls

    def __init__(self, fit: Estimation) -> None:
        self.fit, self.sample, self.model = fit, fit.sample, cast(M, fit.model)

    @property
    def diagnostics(self) -> tuple[str, ...]:
        """The keys of the shared sections that it has, among those that only suit some models."""
        return "gap", "residuals", "overlap"

    def findings(self) -> Iterator[Finding]:
        """Yield the model's own concerns about this fit."""
        return iter(())

    @property
    def short_name(self) -> str:
        """The quantity estimated, for the head of a column."""
        return self.fit.model.key.upper()

    @property
    def axis(self) -> str:
        """If the parameters lie along a curve, what their `at` measures."""
        return ""

    @property
    def everyone(self) -> str:
        """The rows whose effect is estimated, as a chart's label."""
        return "All rows"

    @property
    def whom(self) -> str:
        """The end of the headline, such as " among the treated"."""
        return ""

    def headline(self, place: int) -> str:
        """A parameter's own sentence or, for a curve, that of them all. Empty leaves it to the usual wording."""
        return ""

    def caption(self, family: str, usual: Caption) -> Caption:
        """The words for the table and the chart of one of the model's further sets of estimates."""
        return usual

    def assumption(self) -> str:
        """What must hold for the estimate to be causal, after "This is causal only if"."""
        sample = self.sample
        treatments, outcome = sample.listed("treatment"), sample.outcome.name
        effects = " and ".join(effect.name for effect in sample.declared_effects)
        if effects and not sample.instruments:
            return (
                f" whatever else affects both {treatments} and {outcome} is fixed within each "
                f"{effects.replace(' and ', ' or ')} or is "
                "among the controls, and none of those was itself affected by the treatment"
            )
        if sample.instruments:
            return (
                f", given the controls, {sample.listed('instrument')} is as good as randomly assigned and affects "
                f"{outcome} only through {treatments}"
            )
        return (
            f" the controls include everything that affects both {treatments} and {outcome}, and none of them was "
            "itself affected by the treatment"
        )

    def method_sentences(self) -> list[str]:
        """What the methods paragraph says of the score."""
        return []

    def balance_sentences(self) -> list[str]:
        """What is said of which rows the controls are compared in, and of how those are weighted."""
        return []

    def instrument_sentences(self) -> list[str]:
        """What is said of the instrument, beyond its strength."""
        return []


def presentation(fit: Estimation) -> Presentation[Any]:
    """The presentation of the fit's model or, if it has none, of the nearest model that it inherits from."""
    return next((PRESENTATIONS[kind] for kind in type(fit.model).__mro__ if kind in PRESENTATIONS), Presentation)(fit)
